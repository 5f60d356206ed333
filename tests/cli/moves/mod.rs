//! Moves between stacks, and everything that needs a key.

mod crashes;
mod examples;
mod import;
mod keys;
mod outputs;
mod planted;
mod pulumi;
mod sealing;
mod secrets;
mod split;
mod state_move;

use std::fs;

use serde_json::Value;

use crate::support::{NET_PASSPHRASE, Outcome, PASSPHRASE, Run, Sandbox, files_under};

/// The values of the fixtures' secrets, and the passphrases.
const CONFIDENTIAL: [&str; 5] = ["hunter2", "provider-token-123", "net-key-789", PASSPHRASE, NET_PASSPHRASE];

impl Sandbox {
    /// `two-passphrases`, with each passphrase in a file: `dev.txt` and `net.txt`.
    fn with_two_keys() -> Self {
        let sandbox = Self::fixture("two-passphrases");
        sandbox.write("dev.txt", PASSPHRASE);
        sandbox.write("net.txt", format!("{NET_PASSPHRASE}\n"));
        sandbox
    }

    /// One resource of a stack, with its secrets shown.
    #[track_caller]
    fn shown(&self, stack: &str, passphrase: &str, name: &str) -> Value {
        self.words(&format!("state get {name} -s {stack} --show-secrets --json")).key(passphrase).ok().json()
    }

    /// Expects `run` to end with `code` and to leave the backend as it was.
    #[track_caller]
    pub fn refuses(&self, run: Run, code: i32) -> Outcome {
        let before = self.snapshot();
        let outcome = run.code(code);
        assert_eq!(self.snapshot(), before);
        discreet(outcome)
    }

    #[track_caller]
    fn expect_nothing_confidential_on_disk(&self) {
        for file in ["backend", "home", "tmp"].into_iter().flat_map(|folder| files_under(&self.path(folder))) {
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
            assert_eq!(CONFIDENTIAL.iter().find(|word| text.contains(*word)), None, "{}", file.display());
        }
    }
}

impl Run {
    fn key(self, passphrase: &str) -> Self {
        self.env("PULUMI_CONFIG_PASSPHRASE", passphrase)
    }
}

#[track_caller]
fn discreet(outcome: Outcome) -> Outcome {
    CONFIDENTIAL.into_iter().fold(outcome, Outcome::never_says)
}
