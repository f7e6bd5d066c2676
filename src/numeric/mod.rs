//! Arithmetic that knows nothing of kernel machines.

mod digits;
pub(crate) mod linalg;
mod root;
mod sum;

pub(crate) use digits::{rounded, to_digits};
pub(crate) use root::increasing_root;
pub(crate) use sum::{Sum, TASK_ROWS, total};

/// The largest relative error of one rounding in `f64`.
pub(crate) const ROUNDING: f64 = f64::EPSILON / 2.0;

/// The closed interval from `low` to `high`. Either end may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The left end.
    pub low: f64,
    /// The right end.
    pub high: f64,
}

impl Interval {
    /// The interval from `low` to `high`.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// The interval that holds `value` alone.
    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The interval between two numbers, in either order.
    pub fn between(one: f64, other: f64) -> Self {
        Self::new(one.min(other), one.max(other))
    }

    /// Whether `value` lies in the interval. NaN never does.
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The point of the interval that is nearest to `value`.
    pub fn clamp(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }

    /// The image under multiplication by a non-zero `factor`.
    pub fn scaled(self, factor: f64) -> Self {
        Self::between(self.low * factor, self.high * factor)
    }

    /// Whether both ends are finite.
    pub fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    // Several sums let the compiler use vector instructions.
    let length = left.len().min(right.len());
    let ((left, left_rest), (right, right_rest)) = (left[..length].as_chunks::<8>(), right[..length].as_chunks::<8>());
    let add = |sums: [f64; 8], (l, r): (&[f64; 8], &[f64; 8])| std::array::from_fn(|k| sums[k] + l[k] * r[k]);
    let sums = left.iter().zip(right).fold([0.0; 8], add);
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(|(l, r)| l * r)).sum()
}

pub(crate) fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(t, s)| *t += factor * s);
}

pub(crate) fn max_abs(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| largest.max(value.abs()))
}

/// A power of two, by which the values divide exactly and into the range of `f32`.
pub(crate) fn scale_for_f32(values: &[f64]) -> f64 {
    2_f64.powi(max_abs(values).log2().clamp(-1000.0, 1000.0) as i32)
}

pub(crate) fn gather<T: Copy>(values: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&i| values[i]).collect()
}

/// The positions and values of the entries that are not zero.
pub(crate) fn non_zeros(values: impl IntoIterator<Item = f64>) -> (Vec<usize>, Vec<f64>) {
    values.into_iter().enumerate().filter(|&(_, value)| value != 0.0).unzip()
}

/// Mixes the bits of `word`, the same way on every platform and in every run.
pub(crate) fn scramble(word: u64) -> u64 {
    let product = u128::from(word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    let folded = u128::from((product >> 64) as u64 ^ product as u64) * 0xd1b5_4a32_d192_ed03;
    (folded >> 64) as u64 ^ folded as u64
}

/// A hash of a number and the non-zero entries of a row.
pub(crate) fn fingerprint(first: f64, entries: impl Iterator<Item = (usize, f64)>) -> u64 {
    let mix = |state: u64, (column, value): (usize, f64)| {
        scramble(state.wrapping_add(column as u64).rotate_left(23) ^ value.to_bits())
    };
    entries.fold(scramble((first + 0.0).to_bits()), mix)
}
