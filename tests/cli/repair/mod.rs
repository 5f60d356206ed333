//! `state repair` and `state pending`.

mod corpus;
mod damaged;
mod guided;
mod integrity;
mod interrupted;
mod judged;
mod killed;
mod offers;
mod pending;

use crate::support::{Outcome, Run, Sandbox, Terminal};

impl Sandbox {
    fn repair(&self, flags: &[&str]) -> Run {
        self.suture(["state", "repair"]).args(flags)
    }

    fn pending(&self, words: &[&str]) -> Run {
        self.suture(["state", "pending"]).args(words)
    }

    /// Runs a command that suture printed, as a shell would read it.
    #[track_caller]
    fn follow(&self, command: &str) -> Outcome {
        let words = shlex::split(command).unwrap();
        assert_eq!(words[0], "suture");
        let run = self.suture(&words[1..]).args(["--yes"]).passphrase();
        if command.contains("--recreate-providers") { run.with_pulumi().ok() } else { run.ok() }
    }

    /// The creates and deletes in the demo cloud since the last call, as `create NAME`, sorted.
    fn take_cloud_log(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.path("cloud/.log")).unwrap_or_default();
        self.write(self.path("cloud/.log"), "");
        let lines = log.lines().filter(|line| line.starts_with("create ") || line.starts_with("delete "));
        let mut operations: Vec<String> = lines.map(|line| line.rsplit_once(' ').unwrap().0.to_owned()).collect();
        operations.sort();
        operations
    }

    /// The state and the cloud must hold the same objects, one for each resource.
    #[track_caller]
    fn expect_state_and_cloud_agree(&self) {
        self.expect_valid();
        let resources = self.resources("dev");
        let is_in_cloud = |it: &&serde_json::Value| {
            it["type"].as_str().unwrap().starts_with("demo:") || it["inputs"]["label"].is_string()
        };
        let mut ids: Vec<&str> = resources.iter().filter(is_in_cloud).map(|it| it["id"].as_str().unwrap()).collect();
        ids.sort_unstable();
        assert_eq!(ids, self.cloud_objects());
        assert!(resources.iter().all(|resource| resource["delete"] != true && resource["pendingReplacement"] != true));
    }

    /// The commands for the first finding that a repair leaves.
    #[track_caller]
    fn commands_left(&self) -> Vec<String> {
        let outcome = self.repair(&["--yes", "--json"]).code(10).json();
        let choices = outcome["repair"]["left"][0]["choices"].as_array().unwrap();
        choices.iter().map(|choice| choice["command"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    fn expect_valid(&self) {
        self.suture(["state", "verify", "--strict"]).ok();
    }

    /// The id of each copy of a resource, with `†` after one that awaits deletion.
    fn ids_of(&self, name: &str) -> Vec<String> {
        let entries = self.names("dev").into_iter().zip(self.resources("dev"));
        let mark = |copy: &serde_json::Value| if copy["delete"] == true { "†" } else { "" };
        let copies = entries.filter(|(other, _)| other == name);
        copies.map(|(_, copy)| format!("{}{}", copy["id"].as_str().unwrap(), mark(&copy))).collect()
    }
}

impl Terminal {
    /// Answers a menu with its Nth choice. Number 0 leaves the matter for now.
    #[track_caller]
    fn choose(&mut self, question: &str, number: usize) -> &mut Self {
        self.expect(question).expect("leave it for now").send(&Self::DOWN.repeat(number)).send(Self::ENTER)
    }

    #[track_caller]
    fn agree(&mut self, question: &str) -> &mut Self {
        self.expect(question).send_line("y")
    }
}
