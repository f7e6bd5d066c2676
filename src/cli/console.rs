//! Results on the standard output; progress and warnings on the standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::error::{Error, Result};
use crate::solver::Progress;

const BAR_LENGTH: u64 = 1000;

/// Text that cannot act on a terminal, nor reverse the text around it.
pub(super) fn harmless(text: &str) -> String {
    let acts = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().flat_map(|c| if acts(c) { c.escape_debug().collect() } else { vec![c] }).collect()
}

pub(super) fn say(kind: &str, message: &dyn Display) {
    // With no way left to print, the exit status alone must do.
    let _ = writeln!(io::stderr(), "{kind}: {}", harmless(&message.to_string()));
}

pub(super) fn unwritable(source: io::Error) -> Error {
    Error::Io { action: "write the output".into(), source }
}

/// A closed pipe is no error here: the exit status must still tell of the result.
pub(super) fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unwritable(error)),
        _ => Ok(()),
    }
}

/// A bar that shows only on a terminal. In a fit it fills as the gap falls, by orders of magnitude.
pub(super) struct Bar(ProgressBar);

impl Bar {
    pub fn new(is_quiet: bool) -> Self {
        let bar = if is_quiet { ProgressBar::hidden() } else { ProgressBar::new(BAR_LENGTH) };
        if let Ok(style) = ProgressStyle::with_template("{prefix} [{bar:30}] {msg}  {elapsed}") {
            bar.set_style(style.progress_chars("=> "));
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }

    pub fn follower(&self, tol: f64) -> Arc<dyn Fn(Progress) + Send + Sync> {
        let bar = self.0.clone();
        Arc::new(move |progress| {
            let Some((stage, share, message)) = describe(progress, tol) else { return };
            let floor = if bar.prefix() == stage { bar.position() } else { 0 };
            bar.set_prefix(stage);
            bar.set_position(floor.max((share * BAR_LENGTH as f64) as u64));
            bar.set_message(message);
        })
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.clear();
    }
}

/// What is going on, the share of it that is done, and the details.
fn describe(progress: Progress, tol: f64) -> Option<(&'static str, f64, String)> {
    Some(match progress {
        Progress::Fitting { relative_gap, finished, machines } => {
            let share = (finished as f64 + (relative_gap.ln() / tol.ln()).clamp(0.0, 1.0)) / machines as f64;
            ("fitting", share, format!("{progress}, goal {tol:.0e}"))
        }
        Progress::Fitted { .. } => return None,
        // The number of trials is not known in advance, so the bar only approaches its end.
        Progress::Searching { trials, .. } => ("searching", trials as f64 / (trials + 25) as f64, progress.to_string()),
        Progress::Refitting { finished, total } => ("refitting", finished as f64 / total as f64, progress.to_string()),
    })
}
