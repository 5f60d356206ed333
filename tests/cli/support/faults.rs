//! Stops or fails the real binary at a storage call, through the engine's `fault-injection` feature.
//!
//! A call is named by its number in the process, or by text in its description, such as `promote stacks/`.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Outcome, Run, Running, Sandbox, wait_until};

/// A process that waits just before a storage call.
pub struct Paused {
    pub process: Running,
    /// Such as `promote stacks/shop/dev.json`.
    pub call: String,
    marker: PathBuf,
}

impl Paused {
    pub fn kill(mut self) {
        self.process.kill();
    }

    pub fn resume(self) -> Outcome {
        fs::remove_file(&self.marker).unwrap();
        self.process.wait()
    }
}

impl Sandbox {
    /// Starts `run` and holds it before `call`. Returns `None` if it ends without making that call.
    pub fn pause_at(&self, call: impl Display, run: Run) -> Option<Paused> {
        let (run, marker) = self.faulty("pause", call, run);
        let mut process = run.spawn();
        let reached = || fs::read_to_string(&marker).ok().filter(|call| !call.is_empty());
        wait_until("it pauses or ends", || reached().is_some() || !process.is_running());
        reached().map(|call| Paused { process, call, marker })
    }

    /// Runs `run` with `fault` (`fail`, `outage`, `lost-answer` or `panic`) at `call`, and returns that call's
    /// description with the outcome. Returns `None` if it ends without making that call.
    pub fn fail_at(&self, fault: &str, call: impl Display, run: Run) -> Option<(String, Outcome)> {
        let (run, marker) = self.faulty(fault, call, run);
        let outcome = run.run();
        fs::read_to_string(marker).ok().map(|call| (call, outcome))
    }

    fn faulty(&self, fault: &str, call: impl Display, run: Run) -> (Run, PathBuf) {
        static MARKERS: AtomicUsize = AtomicUsize::new(0);
        let marker = self.path(format!("fault-{}", MARKERS.fetch_add(1, Ordering::Relaxed)));
        (run.env("SUTURE_FAULT", format!("{fault}:{call}")).env("SUTURE_FAULT_FILE", &marker), marker)
    }
}
