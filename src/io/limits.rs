//! How large a file may be. Each limit is far above what real data needs, and is met before much is held.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) const MAX_LINE_BYTES: usize = 64_000_000;
pub(super) const MAX_COLUMNS: usize = 1_000_000;
/// Beyond [`FREE_BYTES`], a gzipped file may grow by this factor. Tables grow by 3 to 50.
const MAX_EXPANSION: u64 = 300;
const FREE_BYTES: u64 = 32_000_000;

/// How much to read at once.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub rows: usize,
    pub bytes: usize,
}

impl Limit {
    pub const NONE: Self = Self { rows: usize::MAX, bytes: usize::MAX };

    /// Whether another row may follow these.
    pub fn allows(self, rows: usize, bytes: usize) -> bool {
        rows < self.rows && bytes < self.bytes
    }
}

/// Shows each piece of a stream to a function, which may refuse it.
struct Watched<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8]) -> Result<(), String>> Read for Watched<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(&buffer[..count]).map_err(io::Error::other)?;
        Ok(count)
    }
}

pub(super) fn unzipped(zipped: impl Read + Send + Sync) -> impl Read + Send + Sync {
    let (taken, mut given) = (Arc::new(AtomicU64::new(0)), 0);
    let counter = taken.clone();
    let counted = Watched(zipped, move |piece: &[u8]| {
        counter.fetch_add(piece.len() as u64, Ordering::Relaxed);
        Ok(())
    });
    Watched(flate2::read::MultiGzDecoder::new(counted), move |piece: &[u8]| {
        given += piece.len() as u64;
        if given > FREE_BYTES.max(MAX_EXPANSION * taken.load(Ordering::Relaxed)) {
            return Err(format!(
                "it unzips to over {MAX_EXPANSION} times its size, which is the limit; if it is sound, unzip it first"
            ));
        }
        Ok(())
    })
}

/// Refuses a line that is too long.
pub(super) fn with_short_lines(text: impl Read + Send + Sync) -> impl Read + Send + Sync {
    let mut length = 0;
    Watched(text, move |piece: &[u8]| {
        length = piece.iter().rev().position(|byte| b"\n\r".contains(byte)).unwrap_or(length + piece.len());
        if length > MAX_LINE_BYTES {
            return Err(format!(
                "a line is longer than the limit of {} MB; put each row on a line of its own",
                MAX_LINE_BYTES / 1_000_000
            ));
        }
        Ok(())
    })
}
