//! How a command ends.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::bullets;
use suture_engine::{Diagnostic, ErrorKind, Remedy};

use crate::app::failure_code::FailureCode;
use crate::ui::Ui;
use crate::ui::hints::{hint, selector};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Done = 0,
    Failed = 1,
    Usage = 2,
    NoSuchStack = 6,
    CheckFailed = 10,
    TryAgain = 75,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// An error ready to be shown: what is wrong and where, whether anything was written, and what to run next.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub hints: Vec<String>,
    pub exit: Exit,
    /// Said after the message, by commands that might have written.
    pub aftermath: Option<&'static str>,
    pub code: FailureCode,
    /// Whether a command on many stacks must stop, rather than go on to the next.
    pub is_fatal: bool,
}

/// What a command that fails prints with `--json`.
#[derive(Serialize, JsonSchema)]
pub struct FailureOutput {
    error: ShownFailure,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownFailure {
    code: FailureCode,
    /// For people to read. It may have several lines.
    pub message: String,
    /// What to do next.
    hints: Vec<String>,
    /// What became of the state, if the command might have written.
    aftermath: Option<&'static str>,
    exit_code: u8,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        let (exit, code) = (Exit::Failed, FailureCode::Failed);
        Self { message: message.into(), hints: Vec::new(), exit, aftermath: None, code, is_fatal: false }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(message).exit(Exit::Usage)
    }

    /// `action` reads like "read plan.txt".
    pub fn io(action: impl std::fmt::Display, error: std::io::Error) -> Self {
        Self::new(format!("cannot {action}: {error}"))
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    #[must_use]
    pub fn exit(self, exit: Exit) -> Self {
        let code = match exit {
            Exit::Usage => FailureCode::Usage,
            Exit::NoSuchStack => FailureCode::NoSuchStack,
            Exit::CheckFailed => FailureCode::CheckFailed,
            Exit::Done | Exit::Failed | Exit::TryAgain => self.code,
        };
        Self { exit, code, ..self }
    }

    #[must_use]
    pub fn code(self, code: FailureCode) -> Self {
        Self { code, ..self }
    }

    /// Says where it happened, such as in which file or on which line.
    #[must_use]
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// States what became of the user's data, unless that is known already.
    #[must_use]
    pub fn aftermath(self, aftermath: &'static str) -> Self {
        Self { aftermath: self.aftermath.or(Some(aftermath)), ..self }
    }

    pub fn report(&self, ui: Ui) -> Exit {
        ui.error(&self.message);
        self.aftermath.into_iter().for_each(|aftermath| ui.status(aftermath));
        self.hints.iter().for_each(|hint| ui.hint(hint));
        self.exit
    }

    /// Reports the failure that ends the command. Standard output holds one JSON value, so a result comes first.
    pub fn conclude(&self, ui: Ui) -> Exit {
        if ui.json && !ui.has_printed() {
            // If that fails, the report below is all that can be said.
            let _ = ui.print_json(&self.output());
        }
        self.report(ui)
    }

    pub fn output(&self) -> FailureOutput {
        FailureOutput { error: self.shown() }
    }

    pub fn shown(&self) -> ShownFailure {
        let (message, hints) = (self.message.clone(), self.hints.clone());
        ShownFailure { code: self.code, message, hints, aftermath: self.aftermath, exit_code: self.exit as u8 }
    }
}

impl<E: Diagnostic> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::of(&error)
    }
}

impl Failure {
    /// An error of the engine, with its causes and remedies.
    pub fn of(error: &impl Diagnostic) -> Self {
        let mut message = error.with_causes();
        let remedies = error.remedies();
        if let Some(Remedy::NarrowSelection(candidates)) = remedies.first() {
            message += &format!(":{}", bullets(candidates.iter().map(selector)));
        }
        let exit = match error.kind() {
            ErrorKind::Usage => Exit::Usage,
            ErrorKind::NoSuchStack => Exit::NoSuchStack,
            ErrorKind::TryAgain => Exit::TryAgain,
            _ => Exit::Failed,
        };
        let code = FailureCode::of(error.kind(), &remedies);
        Self { hints: remedies.iter().map(hint).collect(), exit, code, ..Self::new(message) }
    }
}
