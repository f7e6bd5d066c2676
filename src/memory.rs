//! Asks the system for memory before it is needed, since a failed allocation ends the process.

use crate::error::{Error, Result};

/// Less than this is not worth asking about.
const SMALL: usize = 16_000_000;

/// Whether this much more can be had. The pages are reserved and given back, never touched.
pub(crate) fn is_available(bytes: usize) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = bytes < SMALL || probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    is_granted
}

pub(crate) fn require(bytes: usize, what: &str) -> Result<()> {
    if is_available(bytes) {
        return Ok(());
    }
    Err(Error::Memory(format!(
        "{what} needs another {} MB, which the system will not give; use fewer rows, or a machine with more memory",
        bytes.div_ceil(1_000_000)
    )))
}

/// Follows something that grows, and makes sure of the room for it to go on.
#[derive(Default)]
pub(crate) struct Growth {
    checked: usize,
}

impl Growth {
    /// Vectors double as they grow, and what is read is then converted once.
    pub fn reach(&mut self, bytes: usize, what: impl FnOnce() -> String) -> Result<()> {
        if bytes < SMALL.max(self.checked + self.checked / 4) {
            return Ok(());
        }
        self.checked = bytes;
        require(2 * bytes, &what())
    }
}
