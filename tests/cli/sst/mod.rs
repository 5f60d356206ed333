//! SST's stages on a local home. The remote homes are in `remote`.

mod cases;
mod keys;
mod locks;
mod real;
mod stages;

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{PASSPHRASE, Run, Sandbox, State, deployment_of, files_under};

const CONFIG: &str = r#"export default $config({
  app() { return { name: "shop", home: "local" }; },
  async run() {},
});
"#;

/// The app `shop` in place of the sandbox's project. Commands mean its stage `dev`, and are given no passphrase.
struct App {
    sandbox: Sandbox,
}

/// The id of an update that began this many seconds into 2024.
fn update_id(seconds: u64) -> String {
    format!("{:012x}0123456789ab", !((1_704_067_200 + seconds) * 1000) & 0xFFFF_FFFF_FFFF)
}

impl App {
    fn with(state: &State) -> Self {
        let mut sandbox = Sandbox::new();
        fs::rename(sandbox.project(), sandbox.path("pulumi-shop")).unwrap();
        sandbox.write("sst.config.ts", CONFIG);
        sandbox.set_env("XDG_CONFIG_HOME", sandbox.path("config"));
        sandbox.set_env("PULUMI_BACKEND_URL", "sst+local://");
        sandbox.set_env("PULUMI_STACK", "shop/dev");
        let app = Self { sandbox };
        app.put("app/shop/dev.json", state.checkpoint());
        app.put("passphrase/shop/dev.json", PASSPHRASE);
        app
    }

    fn run(&self, words: &str) -> Run {
        self.sandbox.words(words)
    }

    /// Runs in the Pulumi project of the same name, on the sandbox's `file://` backend.
    fn run_in_pulumi_project(&self, words: &str) -> Run {
        let run = self.run(words).cwd("../pulumi-shop").env("PULUMI_BACKEND_URL", self.sandbox.backend_url());
        run.env("PULUMI_STACK", "dev")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.sandbox.path("config/sst/state").join(name)
    }

    /// Writes in place, as SST does.
    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        self.sandbox.write(self.path(name), content);
    }

    fn text(&self, name: &str) -> String {
        self.sandbox.read(self.path(name))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }

    /// The files below a folder of the home, which for updates means newest first.
    fn files(&self, folder: &str) -> Vec<String> {
        let name = |path: PathBuf| path.strip_prefix(self.path("")).unwrap().display().to_string();
        files_under(&self.path(folder)).into_iter().map(name).collect()
    }

    fn resources(&self, stage: &str) -> Vec<Value> {
        let checkpoint = self.json(&format!("app/shop/{stage}.json"));
        deployment_of(&checkpoint)["resources"].as_array().cloned().unwrap_or_default()
    }

    /// Without the root.
    fn names(&self, stage: &str) -> Vec<String> {
        let name = |resource: &Value| resource["urn"].as_str().unwrap().rsplit("::").next().unwrap().to_owned();
        self.resources(stage).iter().skip(1).map(name).collect()
    }

    /// What a deploy of `dev` leaves.
    fn deployed(&self, seconds: u64, checkpoint: &str) {
        let (id, time) = (update_id(seconds), format!("2024-01-01T00:00:{seconds:02}Z"));
        let update = json!({
            "id": id, "version": "4.17.0", "command": "deploy", "errors": null, "timeStarted": time, "timeCompleted": time,
        });
        self.put("app/shop/dev.json", checkpoint);
        self.put(&format!("snapshot/shop/dev/{id}.json"), checkpoint);
        self.put(&format!("update/shop/dev/{id}.json"), update.to_string());
    }

    /// Locks `dev` as a deploy does, and returns the lock's id.
    fn lock_as_sst(&self) -> String {
        let id = update_id(59);
        let lock = json!({
            "created": "2024-01-01T01:00:59.123456789+01:00", "updateID": id, "runID": "", "command": "deploy", "ignore": true,
        });
        self.put("lock/shop/dev.json", lock.to_string());
        id
    }

    fn is_unlocked(&self) -> bool {
        self.files("lock").is_empty() && self.files(".pulumi/locks").iter().all(|name| name.ends_with(".tmp"))
    }
}

fn web_and_db() -> State {
    State::new().custom("web").custom("db")
}
