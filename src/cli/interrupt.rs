//! Ctrl-C: a fit is asked to stop and keep its best model; anything else ends at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static IS_OVER: AtomicBool = AtomicBool::new(false);

pub(super) fn listen() {
    // If a handler is already there, Ctrl-C is its business.
    let _ = ctrlc::set_handler(|| {
        let was_asked_before = FLAG.get().is_none_or(|flag| flag.swap(true, Ordering::Relaxed));
        if was_asked_before || IS_OVER.load(Ordering::Relaxed) {
            std::process::exit(super::INTERRUPTED.into());
        }
    });
}

/// From now on the first Ctrl-C only sets this flag.
pub(super) fn defer() -> Arc<AtomicBool> {
    FLAG.get_or_init(Arc::default).clone()
}

/// From now on Ctrl-C ends the program at once again.
pub(super) fn stop_deferring() {
    IS_OVER.store(true, Ordering::Relaxed);
}

pub(super) fn was_asked() -> bool {
    FLAG.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}
