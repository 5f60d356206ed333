//! The user's own `pulumi`, which alone can run their program and its providers.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use suture_engine::BackendUrl;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::signals;
use crate::cli::arguments::is_flag_variable;
use crate::ui::Ui;

pub struct Pulumi {
    program: PathBuf,
    ui: Ui,
}

impl Pulumi {
    /// Looks on PATH. `purpose` is what needs it, such as `--rehearse`.
    pub fn find(context: &Context, purpose: &str) -> Result<Self> {
        let environment = context.environment();
        let name = format!("pulumi{}", std::env::consts::EXE_SUFFIX);
        let folders = std::env::split_paths(environment.raw("PATH").unwrap_or_default());
        let mut candidates = folders
            .filter(|folder| !folder.as_os_str().is_empty())
            .map(|folder| environment.directory().join(folder).join(&name));
        match candidates.find(|path| platform::is_executable(path)) {
            Some(program) => Ok(Self { program, ui: context.ui }),
            None => Err(Failure::new(format!("{purpose} runs the Pulumi CLI, and there is no `pulumi` on PATH"))
                .hint("install it, or add its folder to PATH")),
        }
    }

    /// A command on `backend` that asks no questions, in our working directory and with the user's variables, but not those for flags.
    pub fn command(&self, backend: &BackendUrl) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--non-interactive").env("PULUMI_BACKEND_URL", backend.as_given()).stdin(Stdio::null());
        // They are meant for the user's own commands, and would point ours at another stack or at part of this one.
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_flag_variable(name)) {
            command.env_remove(name);
        }
        command
    }

    /// The major and minor number of its version, if it tells them.
    pub fn version(&self, backend: &BackendUrl) -> Option<(u32, u32)> {
        let output = self.capture(self.command(backend).arg("version").env("PULUMI_SKIP_UPDATE_CHECK", "true")).ok()?;
        let text = String::from_utf8(output.stdout).ok()?;
        let mut numbers = text.trim().trim_start_matches('v').split('.').map(str::parse);
        Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    /// Runs a command that is safe to cut short, and keeps what it prints. A signal to us stops it too.
    pub fn capture(&self, command: &mut Command) -> Result<Output> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let output = signals::stopping_child(self.ui, command, signals::Stop::Interrupt, Child::wait_with_output);
        output.map_err(|error| self.cannot_run(error))
    }

    fn cannot_run(&self, error: io::Error) -> Failure {
        Failure::io(format_args!("run {}", self.program.display()), error)
    }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::PermissionsExt;

    use super::Path;

    pub fn is_executable(path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    }
}

#[cfg(not(unix))]
mod platform {
    pub fn is_executable(path: &super::Path) -> bool {
        path.is_file()
    }
}
