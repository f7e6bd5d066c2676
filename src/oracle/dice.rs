//! One source of choices for seeded tests, shrinking tests and fuzzers.

use crate::numeric::scramble;

/// Turns bytes into choices. Smaller bytes give simpler choices, and after the last they are all 0.
#[derive(Clone, Debug)]
pub struct Dice<'a> {
    bytes: &'a [u8],
    /// Supplies bytes without end, in place of `bytes`.
    state: Option<u64>,
}

impl<'a> Dice<'a> {
    /// Choices from a fuzzer's or a property test's bytes.
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        Self { bytes, state: None }
    }

    /// Choices that depend on the seed alone.
    pub fn from_seed(seed: u64) -> Self {
        Self { bytes: &[], state: Some(scramble(seed)) }
    }

    fn byte(&mut self) -> u8 {
        match &mut self.state {
            Some(state) => {
                *state = state.wrapping_add(1);
                scramble(*state) as u8
            }
            None => self.bytes.split_off_first().copied().unwrap_or(0),
        }
    }

    /// A whole number below `count`, which is at most 256.
    pub fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) * count / 256
    }

    /// One of the choices.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// A number from 0 to 1.
    pub fn share(&mut self) -> f64 {
        f64::from(u16::from_be_bytes([self.byte(), self.byte()])) / f64::from(u16::MAX)
    }

    /// A number from −1 to 1.
    pub fn signed(&mut self) -> f64 {
        self.share() * self.pick(&[1.0, -1.0])
    }

    /// `10^p`, for `p` between the two powers.
    pub fn magnitude(&mut self, least: f64, greatest: f64) -> f64 {
        10_f64.powf(least + (greatest - least) * self.share())
    }
}
