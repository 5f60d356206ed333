//! Runs a program, and checks what came of it.

use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Once};
use std::{fmt, fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT};
use tempfile::NamedTempFile;

use super::{PASSPHRASE, comes_true};

/// A command that has not started. Its standard input is empty unless one is given.
#[must_use]
pub struct Run {
    command: Command,
    stdin: Option<Vec<u8>>,
}

impl Run {
    pub(super) fn new(program: impl AsRef<OsStr>, directory: &Path) -> Self {
        stop_ignoring_signals();
        let mut command = Command::new(program);
        command.env_clear().current_dir(directory);
        Self { command, stdin: None }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn env_remove(mut self, name: &str) -> Self {
        self.command.env_remove(name);
        self
    }

    /// Puts the fixtures' passphrase in the environment.
    pub fn passphrase(self) -> Self {
        self.env("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE)
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.stdin = Some(input.as_ref().to_vec());
        self
    }

    /// A relative path starts at the project folder.
    pub fn cwd(mut self, directory: impl AsRef<Path>) -> Self {
        let directory = self.command.get_current_dir().unwrap().join(directory);
        self.command.current_dir(directory);
        self
    }

    pub fn into_command(self) -> Command {
        self.command
    }

    #[track_caller]
    pub fn spawn(mut self) -> Running {
        let words = [self.command.get_program()].into_iter().chain(self.command.get_args());
        let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
        // Files never fill up, and nobody waits for an orphan to close them.
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        self.command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        self.command.stdin(if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = self.command.spawn().unwrap_or_else(|error| panic!("cannot start {line}: {error}"));
        if let (Some(mut pipe), Some(input)) = (child.stdin.take(), self.stdin) {
            thread::spawn(move || pipe.write_all(&input));
        }
        Running { line, child, stdout, stderr }
    }

    #[track_caller]
    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    /// Runs it, and expects success.
    #[track_caller]
    pub fn ok(self) -> Outcome {
        self.run().ok()
    }

    /// Runs it, and expects this exit code.
    #[track_caller]
    pub fn code(self, code: i32) -> Outcome {
        self.run().code(code)
    }
}

/// Under `nohup` or in a script's background job, the tests' children would ignore the signals that they are sent.
fn stop_ignoring_signals() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [SIGHUP, SIGINT, SIGQUIT] {
            signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
        }
    });
}

/// A process that is killed, with all that it started, when this is dropped.
pub struct Running {
    line: String,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits for something that must happen before the process ends.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, mut condition: impl FnMut() -> bool) {
        comes_true(|| condition() || !self.is_running());
        assert!(condition(), "waited in vain until {what}\n{:?}", self.kill());
    }

    /// Waits for text on standard error.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let path = self.stderr.path().to_owned();
        self.wait_until(&format!("it said {text:?}"), || read(&path).contains(text));
    }

    /// Sends a signal such as `"TERM"` to the process alone.
    pub fn signal(&self, name: &str) {
        kill(pid(self.id()), format!("SIG{name}").parse::<Signal>().unwrap()).unwrap();
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let has_ended = comes_true(|| !self.is_running());
        let outcome = self.kill();
        assert!(has_ended, "the process hung\n{outcome:?}");
        outcome
    }

    /// Sends SIGKILL to the process, then to its descendants. Pulumi's plugins each lead a group of their own.
    pub fn kill(&mut self) -> Outcome {
        if self.is_running() {
            for process in family(self.id()) {
                // It may have ended by itself.
                kill(pid(process), Signal::SIGKILL).ok();
            }
        }
        let status = self.child.wait().unwrap();
        Outcome::new(self.line.clone(), status, read(self.stdout.path()), read(self.stderr.path()))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

fn pid(id: u32) -> Pid {
    Pid::from_raw(id.try_into().unwrap())
}

/// A process and, where there is a /proc, its descendants. Parents come first.
fn family(root: u32) -> Vec<u32> {
    let with_parent = |entry: fs::DirEntry| -> Option<(u32, u32)> {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        Some((id, status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?))
    };
    let processes: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![root];
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(processes.iter().filter(|(_, parent)| *parent == member).map(|(id, _)| id));
        next += 1;
    }
    family
}

/// A finished command. A failed check prints all of it.
#[derive(Clone)]
pub struct Outcome {
    line: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub(super) fn new(line: String, status: ExitStatus, stdout: String, stderr: String) -> Self {
        Self { line, status, stdout, stderr }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.code(0)
    }

    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit code {code}\n{self:?}");
        self
    }

    /// Expects the text on either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.has(text), "expected {text:?}\n{self:?}");
        self
    }

    /// Expects the text on neither stream.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.has(text), "did not expect {text:?}\n{self:?}");
        self
    }

    /// Standard output, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON: {error}\n{self:?}"),
        }
    }

    fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, status, stdout, stderr } = self;
        write!(f, "$ {line}\n{status}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
