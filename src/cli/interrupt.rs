//! Ctrl-C: a fit is asked to stop and keep its best model; anything else ends at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use super::INTERRUPTED;
use crate::model::Model;
use crate::solver::{Checkpoint, Options};

/// How long a fit has to stop by itself. The rest of a second is for saving.
const GRACE: Duration = Duration::from_millis(300);
const POLL: Duration = Duration::from_millis(20);

static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
static IS_OVER: AtomicBool = AtomicBool::new(false);

pub(super) fn listen() {
    // If a handler is already there, Ctrl-C is its business.
    let _ = ctrlc::set_handler(|| {
        let was_asked_before = FLAG.get().is_none_or(|flag| flag.swap(true, Ordering::Relaxed));
        if was_asked_before || IS_OVER.load(Ordering::Relaxed) {
            std::process::exit(INTERRUPTED.into());
        }
    });
}

/// Runs `work`, which the first Ctrl-C from now on only asks to stop. If it is slow to, `rescue`
/// gets its latest model, and the program ends.
pub(super) fn deferring<T>(
    options: &Options,
    work: impl FnOnce(&Options) -> T,
    rescue: impl FnOnce(Model) + Send,
) -> T {
    let checkpoint = Arc::new(Checkpoint::default());
    let interrupt = Some(FLAG.get_or_init(Arc::default).clone());
    let options = Options { interrupt, checkpoint: Some(checkpoint.clone()), ..options.clone() };
    let (working, done) = mpsc::channel::<()>();
    let is_done_within = move |time| done.recv_timeout(time) != Err(mpsc::RecvTimeoutError::Timeout);
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while !was_asked() {
                if is_done_within(POLL) {
                    return;
                }
            }
            if !is_done_within(GRACE) {
                if let Some(model) = checkpoint.model() {
                    rescue(model);
                }
                std::process::exit(INTERRUPTED.into());
            }
        });
        let outcome = work(&options);
        drop(working);
        outcome
    })
}

/// From now on Ctrl-C ends the program at once again.
pub(super) fn stop_deferring() {
    IS_OVER.store(true, Ordering::Relaxed);
}

pub(super) fn was_asked() -> bool {
    FLAG.get().is_some_and(|flag| flag.load(Ordering::Relaxed))
}
