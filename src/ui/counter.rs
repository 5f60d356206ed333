//! Progress through many quick steps. A job that is over soon shows nothing.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::Ui;

const BAR_DELAY: Duration = Duration::from_millis(500);
/// Without a terminal there is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

pub struct Counter {
    ui: Ui,
    doing: &'static str,
    /// When the job began, or the last line was written.
    since: Instant,
    bar: Option<ProgressBar>,
}

impl Counter {
    pub fn new(ui: Ui, doing: &'static str) -> Self {
        Self { ui, doing, since: Instant::now(), bar: None }
    }

    pub fn show(&mut self, done: usize, total: usize) {
        if done == total {
            self.bar = None;
        } else if io::stderr().is_terminal() && self.since.elapsed() >= BAR_DELAY {
            let new = || super::progress::bar(total).with_message(self.doing);
            self.bar.get_or_insert_with(new).set_position(done as u64);
        } else if self.since.elapsed() >= LINE_INTERVAL {
            self.since = Instant::now();
            self.ui.status(format_args!("{} ({done} of {total} done)", self.doing));
        }
    }

    /// Takes the bar away while `work` prints or asks.
    pub fn suspend<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(work),
            None => work(),
        }
    }
}
