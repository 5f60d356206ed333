//! A progress bar for long transfers, and the warnings of remote services.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use suture_engine::{Direction, Observer};

use super::{Ui, safe};

/// A transfer that is over by then needs no bar.
const DELAY: Duration = Duration::from_millis(500);

pub struct Transfers {
    ui: Ui,
    /// One transfer is shown at a time.
    current: Mutex<Option<Transfer>>,
}

struct Transfer {
    object: String,
    began: Instant,
    bar: Option<ProgressBar>,
}

impl Transfers {
    pub fn new(ui: Ui) -> Self {
        Self { ui, current: Mutex::default() }
    }

    fn current(&self) -> MutexGuard<'_, Option<Transfer>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// indicatif draws on stderr, and only if that is a terminal.
fn bar(object: &str, direction: Direction, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{msg} [{wide_bar}] {bytes}/{total_bytes}, {bytes_per_sec}",
        None => "{msg} {bytes}, {bytes_per_sec}",
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
    let verb = if direction == Direction::Upload { "Uploading" } else { "Downloading" };
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(style).with_message(format!("{verb} {}", safe(object)))
}

impl Observer for Transfers {
    fn transferring(&self, object: &str, direction: Direction, done: u64, total: Option<u64>) {
        let mut current = self.current();
        let transfer =
            current.get_or_insert_with(|| Transfer { object: object.to_owned(), began: Instant::now(), bar: None });
        if transfer.object == object && transfer.began.elapsed() >= DELAY {
            transfer.bar.get_or_insert_with(|| bar(object, direction, total)).set_position(done);
        }
    }

    fn transferred(&self, object: &str) {
        if let Some(Transfer { bar: Some(bar), .. }) = self.current().take_if(|transfer| transfer.object == object) {
            bar.finish_and_clear();
        }
    }

    fn warn(&self, message: &str) {
        self.ui.warn(message);
    }
}
