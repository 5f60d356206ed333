//! Questions. One that cannot be read or is cancelled is an error, and never consent.

use std::io;

use dialoguer::{Confirm, FuzzySelect, Input, Password};
use suture_engine::keys::{Passphrase, PassphrasePurpose};

use super::{Ui, safe};
use crate::app::failure::{Failure, Result};

const PICKER_HEIGHT: usize = 15;

fn answered<T>(answer: dialoguer::Result<Option<T>>) -> Result<T> {
    match answer {
        Ok(answer) => answer.ok_or_else(|| Failure::new("cancelled")),
        Err(dialoguer::Error::IO(error)) => Err(Failure::io("read the answer", error)),
    }
}

/// Ask only if [`Ui::is_interactive`].
impl Ui {
    pub fn confirm(self, question: &str) -> Result<bool> {
        answered(Confirm::new().with_prompt(safe(question)).default(false).wait_for_newline(true).interact_opt())
    }

    /// A short menu. Returns the index of the choice.
    pub fn choose(self, question: &str, choices: &[impl AsRef<str>]) -> Result<usize> {
        self.menu(question, choices)?.ok_or_else(|| Failure::new("cancelled"))
    }

    /// A long list, narrowed by typing. Returns the index of the choice.
    pub fn pick(self, question: &str, choices: &[impl AsRef<str>]) -> Result<usize> {
        let choices = choices.iter().map(|choice| safe(choice.as_ref()));
        answered(
            FuzzySelect::new()
                .with_prompt(safe(question))
                .items(choices)
                .default(0)
                .max_length(PICKER_HEIGHT)
                .interact_opt(),
        )
    }

    pub fn ask(self, question: &str) -> Result<String> {
        answered(Input::new().with_prompt(safe(question)).interact_text().map(Some))
    }

    /// Unlike other questions, a passphrase may be asked for while stdout is redirected.
    pub fn passphrase_prompt(self) -> Option<PassphrasePrompt> {
        self.may_prompt.then_some(PassphrasePrompt)
    }
}

pub struct PassphrasePrompt;

impl suture_engine::keys::PassphrasePrompt for PassphrasePrompt {
    fn ask(&self, stack: &str, purpose: PassphrasePurpose) -> io::Result<Passphrase> {
        let (prompt, stack) = (Password::new().allow_empty_password(true), safe(stack));
        let prompt = match purpose {
            PassphrasePurpose::Unlock => prompt.with_prompt(format!("Passphrase of {stack}")),
            PassphrasePurpose::Retry => prompt.with_prompt(format!("That was wrong. Passphrase of {stack}")),
            PassphrasePurpose::Choose => {
                prompt.with_prompt(format!("New passphrase for {stack}")).with_confirmation("Once more", "They differ.")
            }
        };
        prompt.interact().map(Passphrase::from).map_err(io::Error::from)
    }
}
