//! Large amounts of memory. They are asked for in advance, since a failed allocation ends the process.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result};

/// Less than this is not worth asking about.
const SMALL: usize = 16_000_000;
/// Two huge pages.
const HUGE: usize = 4 << 20;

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

/// Many numbers, at first zero. Where it can, it takes huge pages: a fault on every small page costs
/// more than computing a kernel entry for each of its numbers.
pub(crate) enum Slab<T> {
    Mapped(MmapMut),
    Plain(Vec<T>),
}

impl<T: Pod> Slab<T> {
    pub fn zeros(count: usize) -> Self {
        let bytes = count * size_of::<T>();
        let Some(Ok(map)) = (bytes >= HUGE).then(|| MmapMut::map_anon(bytes)) else {
            return Self::Plain(vec![T::zeroed(); count]);
        };
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Self::Mapped(map)
    }
}

impl<T: Pod> Deref for Slab<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Mapped(map) => bytemuck::cast_slice(map),
            Self::Plain(values) => values,
        }
    }
}

impl<T: Pod> DerefMut for Slab<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
            Self::Plain(values) => values,
        }
    }
}

impl<T: Pod + Serialize> Serialize for Slab<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.deref().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Slab<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Plain)
    }
}
