//! A data file as a stream of UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::limits::{unzipped, with_short_lines};
use crate::error::{Error, Place, Result};
use crate::memory;

/// The layout is found from this many lines, or from as many as pass this many bytes.
pub(super) const HEAD_LINES: usize = 200;
const HEAD_BYTES: u64 = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) struct Source {
    pub place: Place,
    /// The first lines, which `stream` yields as well.
    pub head: Vec<u8>,
    pub line_end: u8,
    pub stream: Box<dyn BufRead + Send + Sync>,
}

impl Source {
    /// `-` is the standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new(Place::file("standard input"), io::stdin());
        }
        let place = Place::file(path.display());
        let file = File::open(path).map_err(|error| unreadable(&place, error))?;
        Self::new(place, file)
    }

    pub fn new(place: Place, bytes: impl Read + Send + Sync + 'static) -> Result<Self> {
        let (mut rest, mut head) =
            (BufReader::with_capacity(1 << 16, with_short_lines(decoded(&place, bytes)?)), Vec::new());
        let failure = |error| unreadable(&place, error);
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(failure)?;
        let line_end = if head.contains(&b'\r') && !head.trim_ascii_end().contains(&b'\n') { b'\r' } else { b'\n' };
        if !head.contains(&0) {
            rest.read_until(line_end, &mut head).map_err(failure)?;
        }
        if head.contains(&0) {
            return Err(place.error("this is not a text file; save the data as CSV, or in the LIBSVM format"));
        }
        if head.trim_ascii().is_empty() {
            return Err(place.error("the file is empty"));
        }
        let stream = Box::new(Cursor::new(head.clone()).chain(rest));
        let lines = head.split_inclusive(|&byte| byte == line_end).scan(0, |count, line| {
            *count += usize::from(!line.trim_ascii().is_empty());
            (*count <= HEAD_LINES).then_some(line.len())
        });
        head.truncate(lines.sum());
        Ok(Self { place, head, line_end, stream })
    }
}

/// Unzips and transcodes.
fn decoded(place: &Place, bytes: impl Read + Send + Sync + 'static) -> Result<impl Read + Send + Sync + 'static> {
    let mut bytes = BufReader::new(bytes);
    let is_gzip = bytes.fill_buf().map_err(|error| unreadable(place, error))?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read + Send + Sync> = if is_gzip { Box::new(unzipped(bytes)) } else { Box::new(bytes) };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}

/// The text of a model file. Of a file that starts like no model, just the opening.
pub(super) fn read_model(path: &Path) -> Result<Vec<u8>> {
    let (place, mut text) = (Place::file(path.display()), Vec::new());
    let failure = |error| unreadable(&place, error);
    let mut stream = decoded(&place, File::open(path).map_err(failure)?)?;
    stream.by_ref().take(1000).read_to_end(&mut text).map_err(failure)?;
    if [&b"{"[..], b"svm_type"].iter().any(|start| text.trim_ascii_start().starts_with(start)) {
        stream.read_to_end(&mut text).map_err(failure)?;
    }
    memory::require(2 * text.len(), "loading the model")?;
    Ok(text)
}

pub(super) fn unreadable(place: &Place, source: io::Error) -> Error {
    Error::Io { action: format!("read {place}"), source }
}

pub(super) fn as_text<'a>(bytes: &'a [u8], place: &Place, line: u64) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| place.line(line).error("the text is not UTF-8; save the file as UTF-8"))
}

/// A user's text for a message: escaped, and cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
