//! The model reader takes any bytes.

#![no_main]

use representer::oracle::files::check_model_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_model_file(bytes).unwrap();
});
