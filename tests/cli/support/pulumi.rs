//! The real Pulumi CLI, with the programs and the provider in tests/fixtures/programs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::{env, fs};

use suture_engine::base::names::StackId;
use suture_engine::workspace::{SelectionReader, Workspace};
use suture_engine::{BackendUrl, Environment};

use super::{Outcome, Run, Running, Sandbox, files_under, fixture_path};

/// The one object of `interrupted-create/cloud` that `healthy` does not know.
const LEAKED_OBJECT: &str = "cloud/cluster-7fb09ff0.json";

/// A path among the tools that the scripts in .ci install.
#[track_caller]
pub fn tool(relative: &str) -> PathBuf {
    let path = PathBuf::from(env::var_os("SUTURE_TEST_TOOLS").unwrap_or("/opt/suture-ci".into())).join(relative);
    assert!(path.exists(), "{} is missing: run .ci/install-*, with SUTURE_TEST_TOOLS set as now", path.display());
    path
}

impl Run {
    /// Lets the command run `pulumi` on the fixtures' programs. That takes their passphrase, so it is set too.
    pub fn with_pulumi(self) -> Self {
        // The venv comes first, because Pulumi's folder has a Python of its own.
        let folders =
            [tool("venv/bin"), tool("pulumi/bin"), fixture_path("programs/bin"), "/usr/bin".into(), "/bin".into()];
        self.env("PATH", env::join_paths(folders).unwrap())
            .env("PYTHONPATH", fixture_path("programs/lib"))
            .env("PYTHONDONTWRITEBYTECODE", "1")
            // Pulumi runs `pip list`, which would look for a newer pip on the network.
            .env("PIP_DISABLE_PIP_VERSION_CHECK", "1")
            .passphrase()
    }

    /// Switches on edits to the shop program, such as `rename,retype`.
    pub fn step(self, steps: &str) -> Self {
        self.env("STEP", steps)
    }
}

impl Sandbox {
    /// With `dev` freshly deployed. `fixture("healthy")` is the same stack for much less work.
    #[track_caller]
    pub fn deployed() -> Self {
        let sandbox = Self::new();
        sandbox.pulumi(["stack", "init", "dev"]).ok();
        sandbox.up("").ok();
        sandbox
    }

    /// Any Pulumi command, with the fixtures' passphrase, on `dev` unless another stack is selected or named.
    pub fn pulumi(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.select_dev_by_default();
        self.program(tool("pulumi/bin/pulumi")).with_pulumi().args(["--non-interactive"]).args(arguments)
    }

    /// `pulumi up` of the shop program with these steps.
    pub fn up(&self, steps: &str) -> Run {
        self.pulumi(["up", "--yes", "--skip-preview"]).step(steps)
    }

    /// Expects `dev` to match the shop program with these steps.
    #[track_caller]
    pub fn expect_no_changes(&self, steps: &str) -> Outcome {
        self.pulumi(["preview", "--expect-no-changes", "--diff"]).step(steps).ok()
    }

    /// Starts `up`, and returns when it hangs in an operation such as `create:cache`, holding the lock.
    #[track_caller]
    pub fn hang(&self, steps: &str, operation: &str) -> Running {
        let marker = self.path(format!("cloud/.hung-{}", operation.replacen(':', "-", 1)));
        let mut up = self.up(steps).env("DEMO_HANG", operation).spawn();
        up.wait_until(&format!("{operation} hung"), || marker.exists());
        fs::remove_file(marker).unwrap();
        up
    }

    /// The ids of the objects in the fake cloud, sorted.
    pub fn cloud_objects(&self) -> Vec<String> {
        let id = |path: &PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(".json")?.to_owned());
        files_under(&self.path("cloud")).iter().filter_map(id).collect()
    }

    /// Gives the fake cloud the objects of the fixture `healthy`, which a refresh needs.
    pub fn fill_cloud(&self) {
        self.copy_fixture("interrupted-create/cloud", "cloud");
        fs::remove_file(self.path(LEAKED_OBJECT)).unwrap();
    }

    // Pulumi 3.125 does not read PULUMI_STACK.
    fn select_dev_by_default(&self) {
        let environment = Environment::new(self.project()).with("HOME", self.path("home"));
        let backend = BackendUrl::new(self.backend_url());
        if let Ok(workspace) = Workspace::discover(&environment)
            && workspace.project().is_some()
            && let Ok(None) = workspace.selected_stack(&backend)
        {
            workspace.select(&backend, &StackId::legacy("dev".parse().unwrap()), SelectionReader::Old).unwrap();
        }
    }
}
