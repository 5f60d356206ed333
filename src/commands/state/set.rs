use std::path::{Path, PathBuf};

use jsonptr::PointerBuf;
use suture_engine::edit::{Patch, PatchError};
use suture_engine::json::quote;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Input, PatchKind, Step};
use suture_engine::transaction::Target;
use zeroize::Zeroizing;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

/// Set one value in one or many resources
///
/// Objects on the way to it are made as needed, and `-` at the end of a pointer appends to a list. A value that was
/// secret stays secret, and a pointer can lead into a secret. If a `urn` or a provider's `id` changes, references follow.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state set web /inputs/size '\"large\"'
  suture state set '*' --type 'aws:s3*' /retainOnDelete true
  vault read -field=token secret/ci | suture state set east /inputs/token - --string --secret --yes")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// Where in the resource, as a JSON pointer such as /inputs/tags/team
    #[arg(value_parser = parse_pointer)]
    pointer: PointerBuf,

    /// The value as JSON, or `-` to read it from stdin
    #[arg(value_name = "JSON", required_unless_present = "file", allow_negative_numbers = true)]
    value: Option<String>,

    /// Read the value from a file
    #[arg(long, value_name = "PATH", conflicts_with = "value")]
    file: Option<PathBuf>,

    /// Take the value as text, not JSON; from a file or stdin, without its last line break
    #[arg(long)]
    string: bool,

    /// Encrypt the value
    #[arg(long)]
    secret: bool,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let given = self.value.as_deref().unwrap_or_default();
        let file = self.file.clone().or_else(|| (given == "-").then(|| "-".into()));
        let read = file.as_deref().map(|path| read_value(context, path)).transpose()?;
        let input = if read.is_some() || self.secret { Input::Private } else { Input::None };
        let text = read
            .as_ref()
            .map_or(given, |text| text.strip_suffix('\n').map_or(text, |line| line.strip_suffix('\r').unwrap_or(line)));
        let json = Zeroizing::new(if self.string { quote(text) } else { text.to_owned() });
        let patch = Patch::set(self.pointer.clone(), &json, self.secret).map_err(|error| {
            let hint = matches!(error, PatchError::Syntax(_)).then(|| "for plain text, pass --string".to_owned());
            let failure = Failure { hints: hint.into_iter().collect(), ..error.into() };
            failure.within(file.as_deref().map_or_else(|| "the value".to_owned(), files::name))
        })?;
        let (which, kind) = (self.filter.of([&self.selector]), PatchKind::Set(self.pointer.clone()));
        Ok((context.target()?, Step::Patch { which, patch, kind, input }))
    }
}

fn read_value(context: &Context, path: &Path) -> Result<Zeroizing<String>> {
    let text = files::read_text(path, &context.limits())?;
    if text.is_empty() && !files::is_regular(path) {
        let message = format!("{} is empty, so whatever was to write the value may have failed", files::name(path));
        return Err(Failure::new(message).hint("for an empty string, give '' as the value, with --string"));
    }
    Ok(text)
}
