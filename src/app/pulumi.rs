//! How the user's `pulumi` runs under this command: what is said meanwhile, and what a signal does to it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};

use suture_engine::base::names::StackId;
use suture_engine::pulumi::{Run, Supervisor};
use tempfile::TempDir;

use crate::app::context::Context;
use crate::app::signals::{self, Cleanup};
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct RefreshFlag {
    /// Have Pulumi read the real objects, on a scratch copy, before anything is written
    ///
    /// This is the default, except with --state-file: a state names the code that its providers run, and a loose file
    /// may be anyone's. --refresh=false works offline.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    refresh: Option<bool>,
}

impl RefreshFlag {
    pub fn is_on(&self, context: &Context) -> bool {
        self.refresh.unwrap_or(context.place.state_file.is_none())
    }

    pub fn is_given(&self) -> bool {
        self.refresh == Some(true)
    }
}

impl Supervisor for Ui {
    fn starting(&self, run: Run, stack: &StackId) {
        let doing = match run {
            Run::Preview => "Previewing a copy of",
            Run::Rehearsal => "Rehearsing",
            Run::Refresh => "Refreshing a copy of",
            Run::Lookup => "Asking the cloud about",
        };
        self.status(format_args!("{doing} {stack} with Pulumi…"));
    }

    fn may_prompt(&self) -> bool {
        self.is_interactive()
    }

    fn output(&self, command: &mut Command) -> io::Result<Output> {
        signals::stopping_child(*self, command, signals::Stop::Interrupt, Child::wait_with_output)
    }

    fn scratch_folder(&self, make: &dyn Fn() -> io::Result<TempDir>) -> io::Result<Box<dyn AsRef<Path>>> {
        let (made, path) = std::sync::mpsc::channel::<PathBuf>();
        let cleanup = signals::on_signal(*self, move || drop(path.try_recv().map(std::fs::remove_dir_all)));
        let folder = signals::before_cleanup(|| make().inspect(|folder| drop(made.send(folder.path().into()))))?;
        Ok(Box::new(ScratchFolder { folder, _cleanup: cleanup }))
    }

    fn writing(&self, write: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
        signals::before_cleanup(write)
    }
}

/// It is removed when it is dropped, and when a signal ends the process.
struct ScratchFolder {
    folder: TempDir,
    _cleanup: Cleanup,
}

impl AsRef<Path> for ScratchFolder {
    fn as_ref(&self) -> &Path {
        self.folder.path()
    }
}
