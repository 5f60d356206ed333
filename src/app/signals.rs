//! INT, QUIT, TERM and HUP. Before the commit point they unlock and end the process; after it they wait.

use std::collections::BTreeMap;
use std::io;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use suture_engine::transaction::Interrupt;

use crate::ui::Ui;

static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::default);

/// The handle that a signal stops. Only commands with something to clean up need a handler, so the first call installs it.
pub fn interrupt(ui: Ui) -> Interrupt {
    static INSTALL: std::sync::Once = std::sync::Once::new();
    INSTALL.call_once(|| {
        if let Err(error) = platform::install(ui) {
            ui.warn(format_args!("cannot handle signals, so an interruption would leave a lock behind: {error}"));
        }
    });
    INTERRUPT.clone()
}

type Cleanups = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

fn cleanups() -> MutexGuard<'static, Cleanups> {
    static CLEANUPS: Mutex<Cleanups> = Mutex::new(BTreeMap::new());
    CLEANUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it withdraws what was given to [`on_signal`].
#[must_use]
pub struct Cleanup(u64);

/// A signal ends the process without running destructors, so it calls `clean_up` instead, the latest first.
pub fn on_signal(ui: Ui, clean_up: impl FnOnce() + Send + 'static) -> Cleanup {
    interrupt(ui);
    let mut cleanups = cleanups();
    let key = cleanups.last_key_value().map_or(0, |(last, _)| last + 1);
    cleanups.insert(key, Box::new(clean_up));
    Cleanup(key)
}

/// Runs `work` wholly before a signal's cleanups, or never, so that it cannot bring back what they remove.
pub fn before_cleanup<T>(work: impl FnOnce() -> T) -> T {
    let _held = cleanups();
    work()
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        cleanups().remove(&self.0);
    }
}

/// How a child is asked to end, before it is killed.
#[derive(Clone, Copy)]
pub enum Stop {
    /// Twice: Pulumi cancels at the first and ends its plugins at the second. A kill would leave them running.
    Interrupt,
    Terminate,
}

/// Starts `command` and calls `wait` on it. If a signal ends us meanwhile, it ends the child first.
pub fn stopping_child<T>(
    ui: Ui,
    command: &mut Command,
    how: Stop,
    wait: impl FnOnce(Child) -> io::Result<T>,
) -> io::Result<T> {
    // This comes first, because the child may be well under way before `spawn` returns.
    let (running, process) = std::sync::mpsc::channel();
    let _stopper = on_signal(ui, move || process.recv().into_iter().for_each(|id| platform::stop(id, how, &process)));
    let outcome = command.spawn().and_then(|child| {
        let _ = running.send(child.id());
        wait(child)
    });
    drop(running);
    outcome
}

static CHILD_HAS_KEYBOARD: AtomicBool = AtomicBool::new(false);

/// Dropping it takes the keyboard back.
#[must_use]
pub struct LentKeyboard(());

/// A terminal sends Ctrl-C and Ctrl-\ to us too, while the user means them for the program that they are working in.
pub fn leave_keyboard_to_child() -> LentKeyboard {
    CHILD_HAS_KEYBOARD.store(true, Ordering::SeqCst);
    LentKeyboard(())
}

impl Drop for LentKeyboard {
    fn drop(&mut self) {
        CHILD_HAS_KEYBOARD.store(false, Ordering::SeqCst);
    }
}

/// Call before ending. If a signal stopped the work, its handler ends the process, and this never returns.
pub fn yield_to_handler() {
    platform::yield_to_handler();
}

#[cfg(unix)]
mod platform {
    use std::io::{self, IsTerminal};
    use std::process::Command;
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::mpsc::{Receiver, RecvTimeoutError};
    use std::time::Duration;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::Signals;
    use suture_engine::transaction::Stopped;

    use super::{CHILD_HAS_KEYBOARD, INTERRUPT, Stop};
    use crate::ui::Ui;

    /// Time for a command whose transaction was committed to print its result and end by itself.
    const GRACE: Duration = Duration::from_secs(5);

    /// Time for a child to end after each signal.
    const PATIENCE: Duration = Duration::from_secs(3);

    static IS_IN_GRACE: AtomicBool = AtomicBool::new(false);

    pub fn install(ui: Ui) -> io::Result<()> {
        let wanted = [SIGINT, SIGQUIT, SIGTERM, SIGHUP].into_iter().filter(|signal| !is_ignored(*signal));
        let mut signals = Signals::new(wanted)?;
        let wait = move || signals.forever().for_each(|signal| handle(signal, ui));
        std::thread::Builder::new().spawn(wait).map(drop)
    }

    /// Whether whoever started us asked for that, as `nohup` does.
    fn is_ignored(signal: i32) -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        if let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) {
            return u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & (1 << (signal - 1)) != 0);
        }
        // Only Linux has that file. A child inherits what is ignored, so elsewhere a shell tries the signal on itself.
        let trial = Command::new("/bin/sh").args(["-c", &format!("ulimit -c 0; kill -{signal} $$")]).output();
        trial.is_ok_and(|trial| trial.status.success())
    }

    fn handle(signal: i32, ui: Ui) {
        if matches!(signal, SIGINT | SIGQUIT) && CHILD_HAS_KEYBOARD.load(Ordering::SeqCst) {
            return;
        }
        let stopped = INTERRUPT.stop();
        if stopped == Stopped::AfterCommit {
            IS_IN_GRACE.store(true, Ordering::SeqCst);
            std::thread::sleep(GRACE);
        }
        // Held to the end, so that the work cannot go on to start something else.
        let mut cleanups = super::cleanups();
        std::mem::take(&mut *cleanups).into_values().rev().for_each(|clean_up| clean_up());
        if io::stderr().is_terminal() {
            // A prompt hides the cursor.
            let _ = dialoguer::console::Term::stderr().show_cursor();
        }
        ui.status("");
        ui.status(match stopped {
            Stopped::NothingWritten => "Interrupted. Nothing was written.",
            Stopped::AfterCommit => "Interrupted after a change was written; `suture state log` shows it.",
        });
        // QUIT would leave a core dump, with any secrets' values in it.
        let _ = signal_hook::low_level::emulate_default_handler(if signal == SIGQUIT { SIGINT } else { signal });
    }

    pub fn stop(id: u32, how: Stop, ended: &Receiver<u32>) {
        let Ok(id) = id.try_into() else { return };
        let signals: &[Signal] = match how {
            Stop::Interrupt => &[Signal::SIGINT, Signal::SIGINT, Signal::SIGKILL],
            Stop::Terminate => &[Signal::SIGTERM, Signal::SIGKILL],
        };
        let runs_after = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let mut is_running = runs_after(Duration::ZERO);
        for signal in signals {
            is_running = is_running && kill(Pid::from_raw(id), *signal).is_ok() && runs_after(PATIENCE);
        }
    }

    pub fn yield_to_handler() {
        while INTERRUPT.is_requested() && !IS_IN_GRACE.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// Elsewhere an interruption is a kill, which the journal also covers.
#[cfg(not(unix))]
mod platform {
    pub fn install(_: crate::ui::Ui) -> std::io::Result<()> {
        Ok(())
    }

    pub fn stop(_: u32, _: super::Stop, _: &std::sync::mpsc::Receiver<u32>) {}

    pub fn yield_to_handler() {}
}
