//! The spellings that Pulumi takes and clap does not: `--yes=true`, `--stack ""`, `--page-size -1` and repeated flags.

use std::any::TypeId;
use std::ffi::{OsStr, OsString};

use clap::{Arg, ArgAction, Command};
use suture_engine::base::names::StackRef;

use super::Variables;

/// Pulumi's flags with a value, of which the last counts and an empty one means the default. Our own stay strict:
/// `--under "$UNSET"` must not select everything, nor `--state-file "$UNSET"` the live stack.
const LENIENT: &[&str] = &[
    "color",
    "copy-config-from",
    "cwd",
    "dependency-edge-color",
    "dest",
    "dot-fragment",
    "file",
    "memprofilerate",
    "organization",
    "otel-traces",
    "output",
    "page",
    "page-size",
    "parent-edge-color",
    "profiling",
    "project",
    "secrets-provider",
    "source",
    "stack",
    "tag",
    "target",
    "tracing",
    "tracing-header",
    "verbose",
    "version",
];

/// A command's words as clap reads them.
pub struct Line {
    pub(super) words: Vec<OsString>,
    /// The flags that variables gave.
    pub(super) from_variables: Vec<String>,
}

impl Line {
    /// `typed` is without the program's name. Whatever is not understood stays as it is, for clap to refuse.
    pub fn read(definitions: &Command, typed: impl IntoIterator<Item = OsString>, variables: &Variables) -> Self {
        let mut reader = Reader { verb: definitions, globals: Vec::new(), pieces: Vec::new(), positionals: 0 };
        let mut typed = typed.into_iter().peekable();
        let mut after_verb = 0;
        while let Some(word) = typed.next_if(|word| word != "--") {
            if let Some(flags) = reader.flags_in(&word) {
                for (flag, attached) in flags {
                    let mut values = Vec::from_iter(attached.map(OsString::from));
                    while values.len() < values_of(flag)
                        && let Some(value) = typed.next_if(|next| !reader.is_whole_flag(next))
                    {
                        values.push(value);
                    }
                    reader.add_flag(flag, values);
                }
            } else if reader.add_word(word) {
                after_verb = reader.pieces.len();
            }
        }

        let typed_pieces = reader.pieces.len();
        let from_variables = reader.add_variables(variables);
        // At the end they could be taken for the value that a flag lacks.
        let added = reader.pieces.len() - typed_pieces;
        reader.pieces[after_verb..].rotate_right(added);
        Self { words: reader.pieces.into_iter().flat_map(|piece| piece.words).chain(typed).collect(), from_variables }
    }
}

/// How many of the following words a flag takes.
pub(super) fn values_of(flag: &Arg) -> usize {
    if !flag.get_action().takes_values() || flag.is_require_equals_set() {
        return 0;
    }
    flag.get_num_args().map_or(1, |range| range.min_values())
}

struct Reader<'a> {
    /// The innermost command so far.
    verb: &'a Command,
    /// What it inherits.
    globals: Vec<&'a Arg>,
    pieces: Vec<Piece<'a>>,
    positionals: usize,
}

/// A flag with its values, or one other word. A flag that is off or overridden has no words.
struct Piece<'a> {
    flag: Option<&'a Arg>,
    words: Vec<OsString>,
}

impl Piece<'_> {
    fn is(&self, flag: &Arg) -> bool {
        self.flag.is_some_and(|own| own.get_id() == flag.get_id())
    }
}

impl<'a> Reader<'a> {
    fn flags(&self) -> impl Iterator<Item = &'a Arg> {
        self.verb.get_arguments().chain(self.globals.iter().copied()).filter(|flag| flag.get_long().is_some())
    }

    /// The flags that a word such as `--stack=dev` or `-ysdev` gives, with the value that is attached to the last.
    fn flags_in(&self, word: &OsStr) -> Option<Vec<(&'a Arg, Option<String>)>> {
        let word = word.to_str()?;
        if let Some(long) = word.strip_prefix("--") {
            let (name, value) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value.into())));
            return Some(vec![(self.flags().find(|flag| flag.get_long() == Some(name))?, value)]);
        }
        let mut letters = word.strip_prefix('-')?.chars();
        let mut flags = Vec::new();
        loop {
            let letter = letters.next()?;
            let flag = self.flags().find(|flag| flag.get_short() == Some(letter))?;
            let rest = letters.as_str();
            if rest.is_empty() {
                flags.push((flag, None));
                return Some(flags);
            } else if rest.starts_with('=') || values_of(flag) > 0 {
                flags.push((flag, Some(rest.strip_prefix('=').unwrap_or(rest).to_owned())));
                return Some(flags);
            }
            flags.push((flag, None));
        }
    }

    /// A value may start with `-`, but in `--id $UNSET --yes` there is none.
    fn is_whole_flag(&self, word: &OsStr) -> bool {
        let is_whole = word.len() == "-y".len() || word.as_encoded_bytes().starts_with(b"--");
        ["--", "--help", "-h"].iter().any(|known| word == *known) || (is_whole && self.flags_in(word).is_some())
    }

    fn add_flag(&mut self, flag: &'a Arg, values: Vec<OsString>) {
        let name = flag.get_long().unwrap_or_default();
        let is_switch = matches!(flag.get_action(), ArgAction::SetTrue);
        let is_lenient = matches!(flag.get_action(), ArgAction::Set) && LENIENT.contains(&name);
        if is_switch || is_lenient || flag.is_require_equals_set() {
            for earlier in self.pieces.iter_mut().filter(|piece| piece.is(flag)) {
                earlier.words.clear();
            }
        }
        let mut word = OsString::from(format!("--{name}"));
        let words = match values.as_slice() {
            [value] if is_switch && truth_of(value) == Some(true) => vec![word],
            [value] if is_switch && truth_of(value) == Some(false) => Vec::new(),
            [value] if is_lenient && value.is_empty() => Vec::new(),
            [value] => {
                word.extend([OsStr::new("="), value]);
                vec![word]
            }
            _ => [vec![word], values].concat(),
        };
        self.pieces.push(Piece { flag: Some(flag), words });
    }

    /// Returns whether the word names a command.
    fn add_word(&mut self, word: OsString) -> bool {
        let verb = if self.positionals == 0 { self.verb.find_subcommand(&word) } else { None };
        if let Some(verb) = verb {
            self.globals.extend(self.verb.get_arguments().filter(|flag| flag.is_global_set()));
            self.verb = verb;
        } else if word.is_empty() && self.next_is_optional_stack() {
            return false;
        } else {
            self.positionals += 1;
        }
        self.pieces.push(Piece { flag: None, words: vec![word] });
        verb.is_some()
    }

    fn next_is_optional_stack(&self) -> bool {
        let next = self.verb.get_positionals().nth(self.positionals);
        next.is_some_and(|it| !it.is_required_set() && it.get_value_parser().type_id() == TypeId::of::<StackRef>())
    }

    /// Returns the flags that were added.
    fn add_variables(&mut self, variables: &Variables) -> Vec<String> {
        let mut added = Vec::new();
        if variables.is_empty() || self.verb.is_subcommand_required_set() {
            return added;
        }
        let flags: Vec<&Arg> = self.flags().collect();
        for flag in flags {
            let values = variables.values(self.verb, flag);
            if values.is_empty() || self.pieces.iter().any(|piece| piece.is(flag)) {
                continue;
            }
            for values in values.chunks(values_of(flag).max(1)) {
                self.add_flag(flag, values.to_vec());
            }
            added.extend(flag.get_long().map(str::to_owned));
        }
        added
    }
}

fn truth_of(value: &OsStr) -> Option<bool> {
    match value.to_str()?.to_ascii_lowercase().as_str() {
        "1" | "t" | "true" => Some(true),
        "0" | "f" | "false" => Some(false),
        _ => None,
    }
}
