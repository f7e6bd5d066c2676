//! A data file as a stream of UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, Place, Result};

/// The layout is found from this many lines, or from as many as pass this many bytes.
const HEAD_LINES: usize = 200;
const HEAD_BYTES: usize = 1 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) struct Source {
    pub place: Place,
    /// The first lines, which `stream` yields as well.
    pub head: Vec<u8>,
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

    /// Unzips and transcodes.
    pub fn decode(
        place: &Place,
        bytes: impl Read + Send + Sync + 'static,
    ) -> Result<impl Read + Send + Sync + 'static> {
        let mut bytes = BufReader::new(bytes);
        let is_gzip = bytes.fill_buf().map_err(|error| unreadable(place, error))?.starts_with(&GZIP_MAGIC);
        let bytes: Box<dyn Read + Send + Sync> =
            if is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }

    pub fn new(place: Place, bytes: impl Read + Send + Sync + 'static) -> Result<Self> {
        let (mut rest, mut head) = (BufReader::with_capacity(1 << 16, Self::decode(&place, bytes)?), Vec::new());
        for _ in 0..HEAD_LINES {
            if rest.read_until(b'\n', &mut head).map_err(|error| unreadable(&place, error))? == 0
                || head.len() > HEAD_BYTES
            {
                break;
            }
        }
        if head.trim_ascii().is_empty() {
            return Err(place.error("the file is empty"));
        }
        if head.contains(&0) {
            return Err(place.error("this is not a text file; save the data as CSV, or in the LIBSVM format"));
        }
        Ok(Self { place, stream: Box::new(Cursor::new(head.clone()).chain(rest)), head })
    }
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
