//! Finding and starting the Pulumi CLI.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::rc::Rc;

use super::{Cloud, PulumiError};
use crate::base::names::StackId;
use crate::keys::Keyring;
use crate::state::Limits;
use crate::store::{Installation, Stack};
use crate::transaction::Target;
use crate::{BackendUrl, Environment};

/// Pulumi reads each of its flags from a variable with this prefix.
const FLAG_PREFIX: &str = "PULUMI_OPTION_";

/// What Pulumi is run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    Preview,
    Rehearsal,
    Refresh,
    /// Reading a few objects from the cloud.
    Lookup,
}

/// What a front end does while Pulumi runs. The defaults suit a program with no terminal and no signal handler.
pub trait Supervisor {
    /// Told before each run, which takes seconds.
    fn starting(&self, _run: Run, _stack: &StackId) {}

    /// Whether a passphrase may be asked for, since Pulumi itself cannot ask here.
    fn may_prompt(&self) -> bool {
        false
    }

    /// Runs a command that is safe to cut short.
    fn output(&self, command: &mut Command) -> io::Result<Output> {
        command.output()
    }

    /// Makes a folder with `make`, which is removed when the result is dropped.
    fn scratch_folder(&self, make: &dyn Fn() -> io::Result<tempfile::TempDir>) -> io::Result<Box<dyn AsRef<Path>>> {
        Ok(Box::new(make()?))
    }

    /// Runs one write to a scratch folder.
    fn writing(&self, write: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
        write()
    }
}

impl Supervisor for () {}

/// The Pulumi CLI on `PATH`, and what it needs to run on copies of the user's stacks.
pub struct Pulumi<'a> {
    program: Option<PathBuf>,
    pub(super) environment: &'a Environment,
    pub(super) keyring: &'a Keyring,
    pub(super) supervisor: Box<dyn Supervisor>,
    /// The limits for the states that are read on the way.
    pub limits: Limits,
    /// Where a loose file's other stacks are, if not in the backend that Pulumi would use.
    pub backend: Option<BackendUrl>,
    /// What the cloud has answered, which several of these may share.
    pub cloud: Rc<Cloud>,
}

impl<'a> Pulumi<'a> {
    /// It need not be installed until it is run.
    pub fn new(environment: &'a Environment, keyring: &'a Keyring, supervisor: impl Supervisor + 'static) -> Self {
        let name = format!("pulumi{}", std::env::consts::EXE_SUFFIX);
        let folders = std::env::split_paths(environment.raw("PATH").unwrap_or_default());
        let folders = folders.filter(|folder| !folder.as_os_str().is_empty());
        let program = folders.map(|it| environment.directory().join(it).join(&name)).find(|path| is_executable(path));
        Self {
            program,
            environment,
            keyring,
            supervisor: Box::new(supervisor),
            limits: Limits::default(),
            backend: None,
            cloud: Rc::default(),
        }
    }

    /// The CLI to run on `target`: that of its framework if there is one, else the one on `PATH`. `purpose` is what
    /// needs it.
    pub fn require(&self, target: &Target, purpose: &str) -> Result<PathBuf, PulumiError> {
        let own = installation_of(target).map(|it| it.program).filter(|program| is_executable(program));
        own.or_else(|| self.program.clone()).ok_or_else(|| PulumiError::NotInstalled { purpose: purpose.to_owned() })
    }

    /// As [`Pulumi::require`], for work that runs the target's program.
    pub fn require_for_program(&self, target: &Target, purpose: &str) -> Result<PathBuf, PulumiError> {
        match target.stack().filter(|stack| stack.framework().is_some()) {
            Some(stack) => Err(PulumiError::ProgramOutOfReach { stack: stack.id().clone(), runner: stack.runner() }),
            None => self.require(target, purpose),
        }
    }

    /// The major and minor number of its version, if it tells them.
    pub fn version(&self, backend: &BackendUrl) -> Option<(u32, u32)> {
        let mut command = self.command(self.program.as_deref()?, backend);
        let output = self.capture(command.arg("version").env("PULUMI_SKIP_UPDATE_CHECK", "true")).ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let mut numbers = text.trim().trim_start_matches('v').split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// A command on `backend` that asks no questions.
    pub(super) fn command(&self, program: &Path, backend: &BackendUrl) -> Command {
        let mut command = Command::new(program);
        // Those for flags are meant for the user's own commands, and would point ours at another stack or at part of one.
        let is_for_a_flag =
            |name: &std::ffi::OsStr| name.to_string_lossy().to_ascii_uppercase().starts_with(FLAG_PREFIX);
        command.env_clear().envs(self.environment.all().filter(|(name, _)| !is_for_a_flag(name)));
        command.arg("--non-interactive").env("PULUMI_BACKEND_URL", backend.as_given()).stdin(Stdio::null());
        command
    }

    pub(super) fn capture(&self, command: &mut Command) -> Result<Output, PulumiError> {
        let action = format!("run {}", command.get_program().display());
        self.supervisor.output(command.stdout(Stdio::piped()).stderr(Stdio::piped())).map_err(PulumiError::io(action))
    }
}

pub(super) fn installation_of(target: &Target) -> Option<Installation> {
    target.stack().and_then(Stack::framework)?.installation()
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(path: &Path) -> bool {
    path.is_file()
}
