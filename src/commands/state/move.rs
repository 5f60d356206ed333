use std::collections::HashSet;
use std::path::PathBuf;
use std::str::FromStr;

use clap::ArgGroup;
use suture_engine::BackendUrl;
use suture_engine::base::names::StackRef;
use suture_engine::base::text::{all_bullets, count};
use suture_engine::json::Style;
use suture_engine::keys::SecretsError;
use suture_engine::ops::Moved;
use suture_engine::state::select::{Filter, Selector, select, select_as_pulumi};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId};
use suture_engine::tasks::{self, MoveRequest, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::flags::Place;
use crate::app::placeholder::{BadValue, filled_in};
use crate::app::selection::{Chooser, Copies, FilterArgs};
use crate::write::{Edit, Report, Session, WriteFlags};

/// Move resources to another stack, project or backend
///
/// Each resource takes its descendants, its pending operations, its snippet and a copy of its provider along, and its
/// secrets are encrypted with the destination's key. Edges between what moves and what stays are removed and listed.
/// Both stacks are written, or neither is.
#[derive(clap::Args)]
#[command(
    visible_alias = "mv",
    group = ArgGroup::new("stacks").args(["source", "dest", "dest_backend"]).required(true).multiple(true),
    after_long_help = "\
Examples:
  suture state move --dest net --create-dest core
  suture state move --source net --dest dev '*' --provider eu=eu --yes
  suture state move --dest organization/data/dev orders --dest-passphrase-file data.txt"
)]
pub struct Args {
    /// URNs, names or globs in the source
    selectors: Vec<Selector>,

    /// The stack to take them from [default: the selected one]
    #[arg(long, value_name = "STACK")]
    source: Option<StackRef>,

    /// The stack to put them in [default: the selected one]
    #[arg(long, value_name = "STACK")]
    dest: Option<StackRef>,

    /// The destination's backend, if it is not the source's
    #[arg(long, value_name = "URL")]
    dest_backend: Option<BackendUrl>,

    /// Create the destination if it does not exist
    #[arg(long)]
    create_dest: bool,

    /// Also move their ancestors, and so all that is under those
    #[arg(long)]
    include_parents: bool,

    /// Leave this resource and its descendants in the source; may be repeated. In a URN, `*` stops at a colon and `**` does not
    #[arg(long, value_name = "URN")]
    exclude: Vec<Selector>,

    /// Put them under this resource of the destination instead of its root
    #[arg(long, value_name = "SELECTOR")]
    parent: Option<Selector>,

    /// Use the destination's provider NEW for the source's OLD; if there is none, copy OLD under that name
    #[arg(long, value_name = "OLD=NEW")]
    provider: Vec<ProviderPair>,

    /// Use the destination's provider of the same name although its inputs differ
    #[arg(long)]
    force: bool,

    /// Read the source's passphrase from this file
    #[arg(long, value_name = "FILE")]
    source_passphrase_file: Option<PathBuf>,

    /// Read the destination's passphrase from this file
    #[arg(long, value_name = "FILE")]
    dest_passphrase_file: Option<PathBuf>,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(Clone)]
struct ProviderPair {
    old: Selector,
    new: Selector,
}

impl FromStr for ProviderPair {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = pair.ok_or("write the two providers' names or URNs as OLD=NEW")?;
        Ok(Self { old: Selector::new(old), new: filled_in(new)? })
    }
}

/// One of the two stacks.
struct Side {
    context: Context,
    target: Target,
}

impl Side {
    fn new(context: &Context, stack: &Option<StackRef>, backend: &Option<BackendUrl>) -> Result<Self> {
        let context = context.at(Place { stack: stack.clone(), backend: backend.clone(), state_file: None });
        Ok(Self { target: Target::Stack(context.stack()?), context })
    }

    fn chooser<'a>(&'a self, document: &'a Document) -> Chooser<'a> {
        Chooser { context: &self.context, target: &self.target, document }
    }
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let [source, destination] = self.sides(context)?;
        // A stack that was picked from a list must not be asked for again.
        for (named, side) in [(&mut self.source, &source), (&mut self.dest, &destination)] {
            *named = Some(side.target.to_string().parse()?);
        }
        Ok(vec![source.target, destination.target])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let [from, to] = &self.sides(session.context)?;
        let request = self.request(session, from, to)?;
        let (source, destination) = (from.context.stack()?, to.context.stack()?);
        let moved = tasks::move_resources(session.transaction, &source, &destination, &request).map_err(refusal)?;

        warn_of(&moved, session.report);
        session.report.program_hints.insert("move the code of these resources as well, then check that `pulumi preview` shows no changes in either stack");
        let resources = count(moved.resources.len(), "resource");
        session.report.results.push(format!("Successfully moved {resources} from {source} to {destination}"));
        Ok(())
    }
}

impl Args {
    fn sides(&self, context: &Context) -> Result<[Side; 2]> {
        if context.place.state_file.is_some() {
            return Err(Failure::usage("a move needs two stacks, not --state-file"));
        }
        let sides = [Side::new(context, &self.source, &None)?, Side::new(context, &self.dest, &self.dest_backend)?];
        if sides[0].target == sides[1].target {
            let failure = Failure::usage(format!("{} is both the source and the destination", sides[0].target));
            return Err(failure.hint("within one stack, use `suture state reparent`"));
        }
        Ok(sides)
    }

    /// Resolves the selectors, which may ask the user.
    fn request(&self, session: &mut Session<'_>, from: &Side, to: &Side) -> Result<MoveRequest> {
        let source = session.transaction.document(&from.target)?;
        let empty = Document::empty_export(&Style::indented());
        let destination = match session.transaction.document(&to.target).map_err(Failure::from) {
            Err(failure) if failure.exit == Exit::NoSuchStack && self.create_dest => &empty,
            Err(failure) if failure.exit == Exit::NoSuchStack => {
                return Err(failure.hint("to create it, pass --create-dest"));
            }
            destination => destination?,
        };

        let mut request = MoveRequest::default();
        for selector in &self.exclude {
            let excluded = select_as_pulumi(source, selector).map_err(|it| Failure::from(it).within("--exclude"))?;
            request.excluded.extend(excluded);
        }
        let selected = from.chooser(source).many(&self.selectors, &self.filter, Copies::All)?;
        session.report.is_indirect |= selected.is_indirect;
        if selected.is_indirect {
            let found = self.selectors.iter().flat_map(|selector| select(source, Some(selector), &Filter::default()));
            let named: HashSet<EntryId> = found.filter(|it| !it.is_pattern).flat_map(|it| it.entries).collect();
            (request.entries, request.matched) = selected.entries.into_iter().partition(|id| named.contains(id));
        } else {
            request.entries = selected.entries;
        }
        if let Some(parent) = &self.parent {
            let parent = to.chooser(destination).one(Some(parent), &FilterArgs::default(), Copies::Live);
            request.parent = Some(parent.map_err(|failure| failure.within(&to.target))?.entries[0]);
        }
        request.providers = self.provider.iter().map(|pair| (pair.old.clone(), pair.new.clone())).collect();
        request.include_parents = self.include_parents;
        request.force = self.force;
        request.create_destination = self.create_dest;
        request.source_passphrase_file = self.source_passphrase_file.clone();
        request.destination_passphrase_file = self.dest_passphrase_file.clone();
        Ok(request)
    }
}

fn refusal(error: TaskError) -> Failure {
    match error {
        TaskError::ProviderChoice(_) => Failure::from(error).within("--provider"),
        TaskError::TwoKeys(SecretsError::NoPassphrase { .. } | SecretsError::WrongPassphrase { .. }) => Failure::from(
            error,
        )
        .hint("if the two stacks have different passphrases, pass --source-passphrase-file and --dest-passphrase-file"),
        error => error.into(),
    }
}

fn warn_of(moved: &Moved, report: &mut Report) {
    let forced = |(urn, inputs): &(Urn, Vec<String>)| format!("{} ({})", urn.name(), inputs.join(", "));
    let names = |urns: &[Urn]| urns.iter().map(|urn| urn.name().to_owned()).collect::<Vec<_>>();
    for (items, meaning) in [
        (
            moved.detached.iter().map(ToString::to_string).collect(),
            "these stay while an ancestor leaves, so they get new URNs under the source's root",
        ),
        (
            moved.cut.iter().map(ToString::to_string).collect(),
            "these edges would cross stacks, and are removed; give the programs the values that they carried",
        ),
        (
            moved.crossing.iter().map(ToString::to_string).collect(),
            "these references name a resource in the other stack, until the next update",
        ),
        (
            names(&moved.kept_providers),
            "these providers move with their parent, and a copy stays under the source's root for their other users",
        ),
        (
            moved.forced_providers.iter().map(forced).collect(),
            "these providers of the destination are used although inputs differ, and must reach the same objects",
        ),
    ] {
        if !items.is_empty() {
            report.warn(format!("{meaning}:{}", all_bullets(&items)));
        }
    }
}
