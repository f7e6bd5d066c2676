//! Every built-in loss obeys every law.

#![no_main]

use representer::oracle::laws::{Probe, check_probe};
use representer::oracle::{Dice, random_loss};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut dice = Dice::from_bytes(bytes);
    let loss = random_loss(&mut dice, 4.0).build().unwrap();
    check_probe(loss.as_ref(), &Probe::new(loss.as_ref(), &mut dice)).unwrap();
});
