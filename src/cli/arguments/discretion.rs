//! Usage errors end up in logs, and a command that was mistyped may have a secret in any of its words.

use std::error::Error;
use std::ffi::OsString;

use clap::Command;
use clap::error::{ContextKind, ContextValue, ErrorKind};

const WITHHELD: &str = "…";

pub fn may_hold_secret(words: &[OsString]) -> bool {
    let takes_secret = |word: &str| matches!(word, "set" | "seal" | "--secret") || word.starts_with("--secret=");
    words.iter().any(|word| takes_secret(&word.to_string_lossy()))
}

/// The error with the names of our own arguments, but with nothing that the user typed.
pub fn without_words(mut error: clap::Error, definitions: &Command) -> clap::Error {
    let typed = match error.kind() {
        ErrorKind::UnknownArgument => ContextKind::InvalidArg,
        ErrorKind::InvalidSubcommand => ContextKind::InvalidSubcommand,
        _ => ContextKind::InvalidValue,
    };
    if !matches!(error.get(typed), Some(ContextValue::String(word)) if !word.is_empty()) {
        return error;
    }
    // A value's parser may quote the value in its reason, which only a new error is rid of. A pointer's never does.
    let argument = error.get(ContextKind::InvalidArg).cloned().unwrap_or(ContextValue::None);
    if error.source().is_some() && argument.to_string() != "<POINTER>" {
        error = clap::Error::new(ErrorKind::ValueValidation).with_cmd(definitions);
        error.insert(ContextKind::InvalidArg, argument);
    }
    error.insert(typed, ContextValue::String(WITHHELD.to_owned()));
    error.remove(ContextKind::Suggested);
    super::add_tip(&mut error, "the word is not repeated here, since it may be a secret");
    if error.kind() == ErrorKind::UnknownArgument {
        super::add_tip(&mut error, "quote a value that has spaces; if it starts with `-`, put it last, after `--`");
    }
    error
}
