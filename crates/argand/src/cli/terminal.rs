//! All that the program shows: progress and warnings on standard error, results on standard output.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use crate::Progress;

/// Work that is over sooner shows no bar, which would only flicker.
const PATIENCE: Duration = Duration::from_millis(250);

pub(super) struct Terminal {
    json: bool,
    quiet: bool,
    bar: ProgressBar,
    /// Until the bar is shown, when the work began.
    waiting_since: Mutex<Option<Instant>>,
}

impl Terminal {
    pub(super) fn new(json: bool, quiet: bool) -> Self {
        Self {
            json,
            quiet,
            bar: ProgressBar::hidden(),
            waiting_since: Mutex::new((!quiet).then(Instant::now)),
        }
    }

    fn show_bar(&self) {
        if let Ok(mut waiting) = self.waiting_since.try_lock()
            && waiting.take_if(|since| since.elapsed() > PATIENCE).is_some()
        {
            // This draws nothing unless standard error is a terminal.
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
    }

    /// A line on standard error. If that is closed there is nobody to tell.
    pub(super) fn tell(&self, kind: &str, message: impl Display) {
        self.bar.finish_and_clear();
        let _ = writeln!(io::stderr(), "{kind}: {}", message.to_string().replace(char::is_control, " "));
    }

    pub(super) fn warn(&self, warnings: impl IntoIterator<Item = impl Display>) {
        warnings.into_iter().for_each(|warning| self.tell("warning", warning));
    }

    /// The choices that were made while a model was loaded.
    pub(super) fn note(&self, notes: impl IntoIterator<Item = impl Display>) {
        notes.into_iter().filter(|_| !self.quiet).for_each(|note| self.tell("note", note));
    }

    /// The result, as JSON or as text.
    pub(super) fn answer(&self, json: &impl Serialize, text: impl Display) -> io::Result<()> {
        match (self.json, self.quiet) {
            (true, _) => self.print(serde_json::to_string_pretty(json)? + "\n"),
            (false, quiet) => self.print(if quiet { String::new() } else { text.to_string() }),
        }
    }

    /// A reader that has stopped reading, such as `head`, is no failure.
    pub(super) fn print(&self, text: impl Display) -> io::Result<()> {
        self.bar.finish_and_clear();
        match write!(io::stdout(), "{text}").and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome,
        }
    }
}

impl Progress for Terminal {
    fn begin(&self, task: &str, total: u64) {
        let template = if total == 0 {
            "{msg:28} {spinner} {elapsed}"
        } else {
            "{msg:28} {bar:30} {percent:>3}%  {eta} left"
        };
        self.bar.set_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(task.to_owned());
        self.show_bar();
    }

    fn advance(&self, steps: u64) {
        self.show_bar();
        self.bar.inc(steps);
    }
}
