//! Progress through a counted job: a bar on a terminal, and otherwise a line for each step.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Ui, safe};

pub struct Progress {
    ui: Ui,
    bar: Mutex<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(ui: Ui) -> Self {
        Self { ui, bar: Mutex::default() }
    }

    /// Says what is being done now. Once all is done, it shows nothing.
    pub fn show(&self, doing: &str, done: usize, total: usize) {
        if done == total {
            return self.clear();
        } else if !io::stderr().is_terminal() {
            return self.ui.status(format_args!("{doing} ({done} of {total} done)"));
        }
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = bar.get_or_insert_with(|| self::bar(total));
        bar.set_position(done as u64);
        bar.set_message(safe(doing).into_owned());
    }

    /// Makes room for a message or a question.
    pub fn clear(&self) {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

/// It goes from the screen when it is dropped.
pub(super) fn bar(total: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {wide_msg}").expect("the template is valid");
    ProgressBar::new(total as u64).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear)
}
