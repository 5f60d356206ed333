mod keys;

use std::collections::HashSet;
use std::path::PathBuf;
use std::str::FromStr;

use clap::ArgGroup;
use suture_engine::BackendUrl;
use suture_engine::base::names::StackRef;
use suture_engine::base::text::{all_bullets, count};
use suture_engine::ops::{Move, MoveOptions, Moved, ProviderChoice};
use suture_engine::state::select::{Filter, SelectError, Selector, select, select_as_pulumi};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId, graph};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};
use crate::app::flags::Place;
use crate::app::placeholder::{BadValue, filled_in};
use crate::app::selection::{Chooser, Copies, FilterArgs};
use crate::commands::stack::init;
use crate::write::{Edit, Report, Session, WriteFlags, summarised};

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
        let stack = to.context.stack()?;
        let is_new = !session.transaction.exists(&to.target)?;
        if is_new && self.create_dest {
            init::create(session, &stack)?;
        }
        let source = session.transaction.document(&from.target)?;
        let destination = session.transaction.document(&to.target).map_err(|error| match Failure::from(error) {
            failure if failure.exit == Exit::NoSuchStack => failure.hint("to create it, pass --create-dest"),
            failure => failure,
        })?;

        let mut options = MoveOptions::new(stack.id().clone());
        options.excluded = self.excluded(source)?;
        let chosen = self.choose(&from.chooser(source), &options.excluded, session.report)?;
        (options.include_parents, options.force) = (self.include_parents, self.force);
        options.parent = self
            .parent
            .as_ref()
            .map(|parent| one(&to.chooser(destination), parent, &FilterArgs::default()))
            .transpose()?;

        let (source, destination) = session.transaction.documents_mut(&from.target, &to.target)?;
        let detached = Move::detach_excluded(source, &chosen, &options)?;
        options.providers =
            self.provider.iter().map(|pair| pair.resolve(source, destination)).collect::<Result<_>>()?;
        let mut providers = keys::Providers::find([from, to], [source, destination])?;
        options.shares_key = providers.are_one();
        let plan = Move::plan(source, destination, &chosen, &options)?;

        // Outside its project, a stack may have a key in a settings file that we cannot see.
        let may_get_key = self.create_dest || crate::app::secrets::settings_path(&to.context, stack.id())?.is_some();
        if may_get_key && (plan.secrets().total() > 0 || self.dest_passphrase_file.is_some()) {
            providers.establish(session, &stack, self.dest_passphrase_file.as_deref())?;
        }
        let keys = providers.open(self, session, [from, to], &plan)?;
        let (source, destination) = session.transaction.documents_mut(&from.target, &to.target)?;
        let moved = plan.apply(source, destination, keys.borrowed())?;
        providers.name_in(destination);
        session.transaction.note_move(&from.target, &to.target, moved.entries.iter().copied())?;

        if !detached.is_empty() {
            let mut urns: Vec<&Urn> = detached.values().collect();
            urns.sort_unstable();
            let meaning = "these stay while an ancestor leaves, so they get new URNs under the source's root";
            session.report.warn(format!("{meaning}:{}", all_bullets(urns)));
        }
        warn_of(&moved, session.report);
        session.report.program_hints.insert("move the code of these resources as well, then check that `pulumi preview` shows no changes in either stack");
        let (names, route) =
            (moved.resources.iter().map(|(urn, _)| urn.name()), format!("from {} to {}", from.target, to.target));
        session.done(
            format!("move {} {route}", summarised(names)),
            format!("Successfully moved {} {route}", count(moved.resources.len(), "resource")),
        );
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

    fn excluded(&self, source: &Document) -> Result<Vec<EntryId>> {
        let mut excluded = Vec::new();
        for selector in &self.exclude {
            excluded.extend(select_as_pulumi(source, selector).map_err(|it| Failure::from(it).within("--exclude"))?);
        }
        excluded.sort_unstable();
        excluded.dedup();
        Ok(excluded)
    }

    fn choose(&self, chooser: &Chooser<'_>, excluded: &[EntryId], report: &mut Report) -> Result<Vec<EntryId>> {
        let (document, selectors) = (chooser.document, &self.selectors);
        let mut selected = chooser.many(selectors, &self.filter, Copies::All)?;
        report.is_indirect |= selected.is_indirect;
        // By the way, a pattern catches providers, which are copied if in use, and what is under an excluded resource.
        if selected.is_indirect && !selected.entries.iter().all(|id| document[*id].is_provider()) {
            let matches = selectors.iter().flat_map(|selector| select(document, Some(selector), &Filter::default()));
            let named: HashSet<EntryId> =
                matches.filter(|found| !found.is_pattern).flat_map(|found| found.entries).collect();
            let staying: HashSet<EntryId> = graph::descendants(document, excluded).into_iter().collect();
            selected.entries.retain(|id| named.contains(id) || !(document[*id].is_provider() || staying.contains(id)));
        }
        Ok(selected.entries)
    }
}

fn one(chooser: &Chooser<'_>, selector: &Selector, filter: &FilterArgs) -> Result<EntryId> {
    let selected =
        chooser.one(Some(selector), filter, Copies::Live).map_err(|failure| failure.within(chooser.target))?;
    Ok(selected.entries[0])
}

impl ProviderPair {
    fn resolve(&self, source: &Document, destination: &Document) -> Result<(Urn, ProviderChoice)> {
        let old = provider(source, &self.old, "pulumi:providers:*")
            .map_err(|error| Failure::from(error).within("--provider"))?;
        let is_name = !self.new.as_str().contains("::") && !self.new.as_str().contains('*');
        let choice = match provider(destination, &self.new, source[old].resource_type()) {
            Ok(new) => ProviderChoice::Existing(new),
            Err(error) if is_name && !matches!(error, SelectError::Ambiguous { .. }) => {
                ProviderChoice::CopyAs(self.new.as_str().to_owned())
            }
            Err(error) => return Err(Failure::from(error).within("--provider")),
        };
        Ok((source[old].urn().clone(), choice))
    }
}

/// The one provider of this type that `selector` means, live if it has a live copy.
fn provider(document: &Document, selector: &Selector, resource_type: &str) -> Result<EntryId, SelectError> {
    let mut filter = Filter::default();
    filter.resource_type = resource_type.parse().ok();
    let entries = select(document, Some(selector), &filter)?.entries;
    let urn = document[entries[0]].urn();
    if entries.iter().any(|id| document[*id].urn() != urn) {
        return Err(SelectError::ambiguous(document, selector, &entries));
    }
    Ok(document.live_copy(urn).unwrap_or(entries[0]))
}

fn warn_of(moved: &Moved, report: &mut Report) {
    let forced = |(urn, inputs): &(Urn, Vec<String>)| format!("{} ({})", urn.name(), inputs.join(", "));
    let names = |urns: &[Urn]| urns.iter().map(|urn| urn.name().to_owned()).collect::<Vec<_>>();
    for (items, meaning) in [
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
