//! The production solver agrees with the references.

#![no_main]

use representer::oracle::{Case, Dice, check_agreement};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_agreement(&Case::new(&mut Dice::from_bytes(bytes))).unwrap();
});
