//! `PULUMI_OPTION_<FLAG>`, which gives a flag that the command line leaves out.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgAction, Command};

use crate::app::flags::{VARIABLE_PREFIX, variable_of};

/// Windows knows no case in names.
fn is_flag_variable(name: &OsStr) -> bool {
    name.to_string_lossy().to_ascii_uppercase().starts_with(VARIABLE_PREFIX)
}

/// The flags' variables that are set to something.
#[derive(Default)]
pub struct Variables(BTreeMap<OsString, OsString>);

impl Variables {
    pub fn inherited() -> Self {
        Self::new(std::env::vars_os())
    }

    pub fn new(all: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self(all.into_iter().filter(|(name, value)| is_flag_variable(name) && !value.is_empty()).collect())
    }

    /// Without those for the flags of `command`.
    pub fn except(mut self, command: &Command) -> Self {
        for flag in command.get_arguments().filter_map(Arg::get_long) {
            self.0.remove(OsStr::new(&variable_of(flag)));
        }
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The values that `verb` gets for `flag`. A flag that may be repeated has them in one row of CSV.
    pub(super) fn values(&self, verb: &Command, flag: &Arg) -> Vec<OsString> {
        let name = flag.get_long().unwrap_or_default();
        let Some(value) = self.0.get(OsStr::new(&variable_of(name))) else { return Vec::new() };
        match flag.get_action() {
            _ if is_meant_for_others(verb.get_name(), name) => Vec::new(),
            ArgAction::Append => value.to_str().and_then(fields).unwrap_or_else(|| vec![value.clone()]),
            ArgAction::Set | ArgAction::SetTrue => vec![value.clone()],
            _ => Vec::new(),
        }
    }
}

/// People set these for other commands. Ours of the same name would run providers, or leave a backend as it is.
fn is_meant_for_others(verb: &str, flag: &str) -> bool {
    matches!((verb, flag), (_, "refresh") | ("upgrade", "stack"))
}

fn fields(row: &str) -> Option<Vec<OsString>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(row.as_bytes());
    let fields = reader.records().next()?.ok()?;
    Some(fields.iter().map(OsString::from).collect())
}
