use std::collections::HashSet;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::names::StackRef;
use suture_engine::history::Source;
use suture_engine::keys::with_secrets_opened;
use suture_engine::state::Document;
use suture_engine::state::select::{Filter, SelectError, Selector, select_all};
use suture_engine::state::urn::Urn;
use suture_engine::store::Stack;
use suture_engine::tasks::{TaskError, secrets};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::{files, versions};
use crate::commands::Verb;
use crate::ui::FormatFlag;
use crate::ui::diff::{self, Detail, Sides, StateChange};
use crate::ui::values::Secrets;

/// Show what differs between two versions, files or stacks
///
/// Each side is a file (`-` is stdin), a version from `state log`, a stack, or STACK@VERSION, tried in that order.
/// Renames are recognised by id. Layout, key order and the manifest are no differences.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state diff
  suture state diff 3f9a12c4 --only orders-db
  suture state diff live edited.json --exit-code
  suture state diff staging prod@bak")]
pub struct Args {
    /// The old side [default: the newest version that differs from the present state]
    #[arg(value_name = "A")]
    old: Option<String>,

    /// The new side [default: the present state]
    #[arg(value_name = "B")]
    new: Option<String>,

    /// Exit with 10 if they differ
    #[arg(long)]
    exit_code: bool,

    /// Decrypt the secrets, compare their values and show those that differ
    #[arg(long)]
    show_secrets: bool,

    /// Only the resources that this selects, on either side; may be repeated
    #[arg(long, value_name = "SELECTOR")]
    only: Vec<Selector>,

    #[command(flatten)]
    format: FormatFlag,
}

/// The `--json` output.
#[derive(Serialize, JsonSchema)]
pub struct DiffOutput {
    pub from: String,
    pub to: String,
    pub differs: bool,
    #[serde(flatten)]
    pub change: StateChange,
}

struct Side {
    title: String,
    /// Whose key opens its secrets.
    target: Target,
    document: Document,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let new = self
            .new
            .as_deref()
            .map_or_else(|| Side::read(context, context.target()?), |it| Side::named(context, it))?;
        let differs = |old: &Document| !self.compare(String::new(), old, &new.document, Secrets::Masked).is_empty();
        let old = match &self.old {
            Some(typed) => Side::named(context, typed)?,
            None => Side::preceding(context, &new, differs)?,
        };
        for selector in &self.only {
            selected(&new.document, selector).or_else(|miss| selected(&old.document, selector).map_err(|_| miss))?;
        }
        let (old, new, secrets) = match self.show_secrets {
            true => (old.revealed(context)?, new.revealed(context)?, Secrets::Shown),
            false => match with_secrets_opened([&old.document, &new.document], context.keyring(), |side, key| {
                [&old, &new][side].target.key_request(key)
            }) {
                Some([before, after]) => {
                    (Side { document: before, ..old }, Side { document: after, ..new }, Secrets::Masked)
                }
                None => (old, new, Secrets::Masked),
            },
        };
        context.audit(&old.target, self.show_secrets && old.target != new.target);
        context.audit(&new.target, self.show_secrets);
        let change = self.compare(format!("{} -> {}", old.title, new.title), &old.document, &new.document, secrets);
        let differs = !change.is_empty();
        if context.ui.json {
            context.ui.print_json(&DiffOutput { from: old.title, to: new.title, differs, change })?;
        } else if differs {
            context.ui.print(|out, palette| change.write(out, palette))?;
        } else {
            context.ui.print_line(format_args!("{}: no differences", change.target))?;
        }
        context.ui.heading(if differs { "The states differ" } else { "The states do not differ" });
        Ok(if differs && self.exit_code { Exit::CheckFailed } else { Exit::Done })
    }
}

impl Args {
    fn compare(&self, title: String, old: &Document, new: &Document, secrets: Secrets) -> StateChange {
        let sides = Sides { title, before: Some(old), after: Some(new) };
        let mut change = diff::compare(&[sides], secrets, Detail::Full).swap_remove(0);
        if !self.only.is_empty() {
            let found = self.only.iter().flat_map(|selector| [old, new].map(|side| selected(side, selector)));
            change.narrow(&found.flatten().flatten().collect::<HashSet<Urn>>());
        }
        change
    }
}

fn selected(document: &Document, selector: &Selector) -> Result<Vec<Urn>, SelectError> {
    Ok(select_all(document, Some(selector), &Filter::default())?.iter().map(|id| document[*id].urn().clone()).collect())
}

impl Side {
    fn read(context: &Context, target: Target) -> Result<Self> {
        context.warn_of_unfinished(&target);
        let document = target.load(&context.limits())?.document()?.clone();
        Ok(Self {
            title: target.stack_id().map_or_else(|| target.to_string(), |id| context.stack_name(id)),
            target,
            document,
        })
    }

    fn of_version(context: &Context, stack: Stack, name: &str, document: Document) -> Self {
        Self { title: format!("{}@{name}", context.stack_name(stack.id())), target: Target::Stack(stack), document }
    }

    fn named(context: &Context, typed: &str) -> Result<Self> {
        let path = Path::new(typed);
        if files::is_stdin(path) || (path.exists() && !path.is_dir()) {
            return Ok(Self { title: files::name(path), ..Self::read(context, context.file_target(path)?)? });
        }
        let version_of = |stack: Stack, name: &str| {
            versions::load(context, &stack, name).map(|document| Self::of_version(context, stack, name, document))
        };
        if let Some((stack, name)) = typed.split_once('@') {
            let stack = if stack.is_empty() { context.stack()? } else { context.resolve(&stack.parse()?)? };
            return version_of(stack, name);
        }
        let selected = context.selected_stack().ok().flatten();
        let miss = match selected.map(|stack| versions::timeline(context, &stack).map(|timeline| (stack, timeline))) {
            Some(Ok((stack, timeline))) => match timeline.find(typed) {
                Ok(version) => {
                    let document = version.document(&context.limits()).map_err(TaskError::of_version)?;
                    return Ok(Self::of_version(context, stack, version.name.as_str(), document));
                }
                Err(error) => Some(Failure::from(error)),
            },
            Some(Err(failure)) => Some(failure),
            None => None,
        };
        let stack = typed.parse::<StackRef>().ok().and_then(|reference| context.resolve(&reference).ok());
        match stack {
            Some(stack) if stack.checkpoint()?.is_some() => Self::read(context, Target::Stack(stack)),
            _ => {
                let unknown = format!("there is no file or stack {typed:?}");
                Err(miss.map_or_else(
                    || Failure::new(&unknown),
                    |miss| Failure { message: format!("{unknown}, and {}", miss.message), ..miss },
                ))
            }
        }
    }

    /// The state before the last change that meant something.
    fn preceding(context: &Context, present: &Self, differs: impl Fn(&Document) -> bool) -> Result<Self> {
        let stack = match &present.target {
            Target::Stack(stack) => stack,
            Target::File(path) => return Self::read(context, Target::File(path.with_added_extension("bak"))),
            _ => return Err(Failure::usage("name a state to compare standard input with")),
        };
        let timeline = versions::timeline(context, stack)?;
        // A `.bak` may be from the middle of one of Pulumi's runs, so it is the last resort.
        let sources: [&[Source]; 2] =
            [&[Source::Journal, Source::History, Source::Backup], &[Source::Previous, Source::Retained]];
        let earlier =
            sources.iter().flat_map(|sources| timeline.versions().iter().filter(|it| sources.contains(&it.source)));
        let mut earlier = earlier.filter_map(|version| Some((version, version.document(&context.limits()).ok()?)));
        Ok(match earlier.find(|(_, document)| differs(document)) {
            Some((version, document)) => Self::of_version(context, stack.clone(), version.name.as_str(), document),
            None => Self::of_version(context, stack.clone(), "live", present.document.clone()),
        })
    }

    fn revealed(self, context: &Context) -> Result<Self> {
        Ok(Self {
            document: secrets::revealed(context.keyring(), &self.target, &self.document, self.document.clone())?,
            ..self
        })
    }
}
