//! The variables and working directory that the engine may consult.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::names::{StackId, StackRef};
use crate::{BackendUrl, Observer};

/// A snapshot of a process environment, so that callers and tests decide what the engine sees.
#[derive(Clone)]
pub struct Environment {
    variables: BTreeMap<OsString, OsString>,
    directory: PathBuf,
    /// Whether the system may be asked for what the variables leave out.
    is_inherited: bool,
    observer: Option<Arc<dyn Observer>>,
    /// The backends opened with this environment or a copy of it. The user chose their hosts, which makes them trusted.
    backends: Arc<Mutex<Vec<BackendUrl>>>,
    /// The folders that were named for stacks of other projects, with this environment or a copy of it.
    programs: Arc<Mutex<Vec<(StackRef, PathBuf)>>>,
}

impl Environment {
    /// An environment with nothing of the process's: no variables, user, home or temporary folder. `directory` should be absolute.
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            variables: BTreeMap::new(),
            directory: directory.into(),
            is_inherited: false,
            observer: None,
            backends: Arc::default(),
            programs: Arc::default(),
        }
    }

    /// This process's variables, with `directory` as the working directory.
    pub fn inherited(directory: impl Into<PathBuf>) -> Self {
        Self { variables: std::env::vars_os().collect(), is_inherited: true, ..Self::new(directory) }
    }

    /// Sets one variable.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Sets who hears of long transfers and of services' warnings.
    #[must_use]
    pub fn with_observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.observer = Some(observer);
        self
    }

    /// Who is told of transfers, if anyone.
    pub fn observer(&self) -> Option<&Arc<dyn Observer>> {
        self.observer.as_ref()
    }

    pub(crate) fn note_backend(&self, url: &BackendUrl) {
        let mut backends = self.backends.lock().unwrap_or_else(PoisonError::into_inner);
        if !backends.contains(url) {
            backends.push(url.clone());
        }
    }

    #[cfg(feature = "net")]
    pub(crate) fn backends(&self) -> Vec<BackendUrl> {
        self.backends.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn note_program(&self, stack: StackRef, folder: PathBuf) {
        self.programs.lock().unwrap_or_else(PoisonError::into_inner).push((stack, folder));
    }

    /// The folder that was last named for the stack's program, if any.
    pub(crate) fn program_of(&self, stack: &StackId) -> Option<PathBuf> {
        let programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let is_meant =
            |named: &StackRef| named.name == stack.name && (stack.project.is_none() || named.project == stack.project);
        programs.iter().rfind(|(named, _)| is_meant(named)).map(|(_, folder)| folder.clone())
    }

    /// Every variable, as a child process is to get it.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// Every variable whose name and value are text.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    /// The folder in which relative paths start.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The variable if it is set, even to nothing.
    pub fn raw(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    /// The variable if it is set to something.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.raw(name).and_then(OsStr::to_str).filter(|value| !value.is_empty())
    }

    /// Pulumi's reading of a switch: `1`, or `true` in any case.
    pub fn is_true(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// `PULUMI_HOME`, or `.pulumi` in the user's home folder.
    pub(crate) fn pulumi_home(&self) -> Option<PathBuf> {
        match self.get("PULUMI_HOME") {
            Some(home) => Some(self.directory.join(home)),
            None => self.user_home().map(|home| home.join(".pulumi")),
        }
    }

    /// `HOME`, or in an inherited environment the home folder of the process's user.
    pub fn user_home(&self) -> Option<PathBuf> {
        match self.get("HOME") {
            Some(home) => Some(home.into()),
            None if self.is_inherited => std::env::home_dir(),
            None => None,
        }
    }

    /// `TMPDIR`, or in an inherited environment the system's folder for temporary files.
    pub(crate) fn temp_folder(&self) -> Option<PathBuf> {
        match self.get("TMPDIR") {
            Some(folder) => Some(self.directory.join(folder)),
            None if self.is_inherited => Some(std::env::temp_dir()),
            None => None,
        }
    }

    /// The process's user in an inherited environment, and `USER` in any other.
    pub(crate) fn user_name(&self) -> Option<String> {
        if self.is_inherited { whoami::username().ok() } else { self.get("USER").map(str::to_owned) }
    }
}

// Variables hold passphrases and tokens, so they stay out of debug output.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").field("directory", &self.directory).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_environment_finds_nothing_of_the_process() {
        let empty = Environment::new("/");
        assert_eq!((empty.user_home(), empty.pulumi_home(), empty.user_name()), (None, None, None));
        assert_eq!((empty.iter().count(), empty.raw("PATH"), empty.temp_folder()), (0, None, None));

        let given = empty.with("HOME", "/home/ada").with("USER", "ada");
        assert_eq!(given.pulumi_home(), Some("/home/ada/.pulumi".into()));
        assert_eq!(given.user_name().as_deref(), Some("ada"));
    }
}
