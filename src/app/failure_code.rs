//! The stable names of failures, for `--json`.

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::{ErrorKind, Remedy};

/// A code keeps its meaning. A later release may add codes, for cases that are `failed` now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureCode {
    /// Any other failure or refusal.
    Failed,
    /// The command's words are wrong.
    Usage,
    /// The stack does not exist.
    NoSuchStack,
    /// A selector matches nothing.
    NoSuchResource,
    /// A selector matches several resources where one is needed.
    Ambiguous,
    /// There is no terminal to ask on, and no `--yes`.
    NeedsConfirmation,
    /// The change would remove a protected resource.
    Protected,
    /// The change would remove a resource that others need.
    HasDependents,
    /// The change would give a state a new integrity error.
    NewErrors,
    /// A passphrase is needed, and none was given.
    NoPassphrase,
    /// The passphrase does not open the key.
    WrongPassphrase,
    /// Someone else holds the lock.
    Locked,
    /// The state or our lock changed underneath us.
    Changed,
    /// A state is damaged, or beyond a limit.
    Unreadable,
    /// The backend could not be reached, or refused a call.
    Storage,
    /// A transaction must be recovered.
    Unfinished,
    /// The Pulumi CLI is missing, or failed.
    Pulumi,
    /// A check said no before there was a result.
    CheckFailed,
    /// A bug in suture.
    Crashed,
}

impl FailureCode {
    pub fn of(kind: ErrorKind, remedies: &[Remedy]) -> Self {
        let is_locked = remedies.iter().any(|remedy| matches!(remedy, Remedy::WaitForLock | Remedy::StopHolder));
        match kind {
            ErrorKind::TryAgain if is_locked => Self::Locked,
            ErrorKind::TryAgain => Self::Changed,
            ErrorKind::Usage => Self::Usage,
            ErrorKind::NoSuchStack => Self::NoSuchStack,
            ErrorKind::NoSuchResource => Self::NoSuchResource,
            ErrorKind::Ambiguous => Self::Ambiguous,
            ErrorKind::Protected => Self::Protected,
            ErrorKind::HasDependents => Self::HasDependents,
            ErrorKind::NewErrors => Self::NewErrors,
            ErrorKind::NoPassphrase => Self::NoPassphrase,
            ErrorKind::WrongPassphrase => Self::WrongPassphrase,
            ErrorKind::Unreadable => Self::Unreadable,
            ErrorKind::Storage => Self::Storage,
            ErrorKind::Unfinished => Self::Unfinished,
            ErrorKind::Pulumi => Self::Pulumi,
            _ => Self::Failed,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_every_code() {
        let (manual, schema) = (include_str!("../../docs/usage.md"), schemars::schema_for!(FailureCode).to_value());
        for code in schema["oneOf"].as_array().unwrap() {
            let [name, meaning] = ["const", "description"].map(|key| code[key].as_str().unwrap());
            let row = format!("| `{name}` | {} |", meaning.trim_end_matches('.'));
            assert!(manual.contains(&row), "docs/usage.md lacks {row}");
        }
    }
}
