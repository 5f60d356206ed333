//! A private machine for one test.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Run, State, files_under, fixture_path};

/// A temporary folder with `home`, `tmp`, a file backend in `backend`, and the project `shop`, where commands start.
///
/// Commands see no variable of the test's own. `PULUMI_STACK` is `dev`, and there is no passphrase.
pub struct Sandbox {
    root: PathBuf,
    variables: BTreeMap<String, OsString>,
    _folder: TempDir,
}

impl Sandbox {
    /// With an empty backend.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("suture-test-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut sandbox = Self { root, variables: BTreeMap::new(), _folder: folder };
        for name in ["backend", "home/.pulumi", "tmp", "cloud"] {
            fs::create_dir_all(sandbox.path(name)).unwrap();
        }
        for (name, folder) in
            [("HOME", "home"), ("PULUMI_HOME", "home/.pulumi"), ("TMPDIR", "tmp"), ("DEMO_CLOUD", "cloud")]
        {
            sandbox.set_env(name, sandbox.path(folder));
        }
        sandbox.set_env("PULUMI_BACKEND_URL", sandbox.backend_url());
        for (name, value) in [
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PULUMI_STACK", "dev"),
            // These keep Pulumi and the cloud SDKs off the network.
            ("PULUMI_SKIP_UPDATE_CHECK", "true"),
            ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ] {
            sandbox.set_env(name, value);
        }
        sandbox.copy_fixture("programs/shop", "shop");
        sandbox
    }

    /// With a copy of a backend in tests/fixtures, and of the settings files and cloud that come with it.
    pub fn fixture(name: &str) -> Self {
        let sandbox = Self::new();
        assert!(fixture_path(name).is_dir(), "there is no fixture {name}");
        sandbox.copy_fixture(&format!("{name}/.pulumi"), "backend/.pulumi");
        sandbox.copy_fixture(&format!("{name}/cloud"), "cloud");
        if let Ok(settings) = fs::read(fixture_path(name).join("Pulumi.net.yaml")) {
            sandbox.write("Pulumi.net.yaml", settings);
        }
        sandbox
    }

    /// With one stack.
    pub fn with(state: &State) -> Self {
        Self::new().and(state)
    }

    /// With one more stack.
    pub fn and(self, state: &State) -> Self {
        self.write_checkpoint(&state.qualified_name(), state.checkpoint());
        self
    }

    /// Sets a variable for every later command.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    pub fn unset_env(&mut self, name: &str) {
        self.variables.remove(name);
    }

    pub fn suture(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.program(env!("CARGO_BIN_EXE_suture")).args(arguments)
    }

    /// Runs suture with the words of `line`, none of which may hold a space.
    pub fn words(&self, line: &str) -> Run {
        self.suture(line.split_whitespace())
    }

    /// Any program, in the sandbox's environment and project folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Run {
        self.variables.iter().fold(Run::new(program, &self.project()), |run, (name, value)| run.env(name, value))
    }

    /// A path from the sandbox's root.
    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn project(&self) -> PathBuf {
        self.path("shop")
    }

    pub fn backend(&self) -> PathBuf {
        self.path("backend")
    }

    /// A path below the backend's `.pulumi` folder.
    pub fn stored(&self, key: &str) -> PathBuf {
        self.backend().join(".pulumi").join(key)
    }

    pub fn backend_url(&self) -> String {
        format!("file://{}", self.backend().display())
    }

    /// Writes a file and its folders. A relative path starts at the project folder, as it does for commands.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes an executable shell script, such as a stand-in for an editor.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // A child writes it: another thread's fork could inherit our descriptor, and make the script "busy".
        let write = self.program("sh").args(["-c", r#"cat >"$0" && chmod +x "$0""#]).args([&path]);
        write.stdin(format!("#!/bin/sh\n{body}\n")).ok();
        path
    }

    /// Reads a text file. A relative path starts at the project folder.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.project().join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Copies a folder of tests/fixtures to a path from the sandbox's root.
    pub fn copy_fixture(&self, from: &str, to: &str) {
        let from = fixture_path(from);
        for file in files_under(&from) {
            self.write(self.path(to).join(file.strip_prefix(&from).unwrap()), fs::read(&file).unwrap());
        }
    }
}
