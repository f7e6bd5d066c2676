//! The LIBSVM reader takes any bytes.

#![no_main]

use representer::io::Format;
use representer::oracle::files::check_data_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_data_file(bytes, Format::Libsvm).unwrap();
});
