//! Moves resources from one stack to another, with their secrets.

mod keys;

use std::collections::HashSet;
use std::path::PathBuf;

use jsonptr::PointerBuf;

use self::keys::Providers;
use super::steps::Job;
use super::{Chooser, Copies, Done, Selected, Selection, StepError, TaskError, summarised, within};
use crate::ops::{Move, MoveKeys, MoveOptions, NewOutput, ProviderChoice};
use crate::state::secrets::set_provider;
use crate::state::select::{Filter, SelectError, Selector, select, select_as_pulumi};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, graph};
use crate::store::Stack;
use crate::transaction::Target;
use crate::{Diagnostic, ErrorKind, Remedy};

/// What is to move, and how. By default the user is asked what.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MoveRequest {
    /// The source's resources that move, each with its descendants. Providers that a pattern matches are passed over.
    pub which: Selection,
    /// Resources that stay, with their descendants. In a URN, `*` stops at a colon and `**` does not.
    pub exclude: Vec<Selector>,
    /// Also move the ancestors, and so their other descendants.
    pub include_parents: bool,
    /// The destination's resource under which the topmost resources land, instead of its root.
    pub parent: Option<Selector>,
    /// Pairs of a provider in the source and the destination's that stands for it, or a name to copy it under.
    pub providers: Vec<(Selector, Selector)>,
    /// Use the destination's provider of the same URN even if its inputs differ.
    pub force: bool,
    /// Stack outputs for the destination, besides those that come from the moved resources.
    pub outputs: Vec<OutputRequest>,
    /// Leave it to the caller to know which stacks read the source. See [`Handover`](super::fleet::Handover).
    pub skips_readers: bool,
    /// Create the destination if it does not exist.
    pub create_destination: bool,
    /// Holds the source's passphrase, in place of Pulumi's variables.
    pub source_passphrase_file: Option<PathBuf>,
    /// Holds the destination's passphrase, in place of Pulumi's variables.
    pub destination_passphrase_file: Option<PathBuf>,
}

/// A stack output to give the destination.
#[derive(Clone, Debug)]
pub struct OutputRequest {
    /// Its name there.
    pub name: String,
    /// A resource of the source, and the place of the value in it. By default, the source's stack output of this name.
    pub value: Option<(Selector, PointerBuf)>,
}

/// Secrets are encrypted with the destination's key, which is made if it has none. No key is opened unless a secret's
/// value matters.
pub(super) fn run(job: &mut Job<'_>, to: &Stack, request: &MoveRequest) -> Result<Done, TaskError> {
    let targets = [job.target.clone(), Target::Stack(to.clone())];
    if targets[0] == targets[1] {
        return Err(TaskError::SameStack(to.id().clone()));
    }
    let (chosen, mut options) = resolve(job, to, request)?;
    let transaction = &mut *job.transaction;
    let keyring = transaction.keyring().clone();
    let (source, destination) = transaction.documents_mut(&targets[0], &targets[1])?;
    let detached = Move::detach_excluded(source, &chosen, &options)?;
    for (old, new) in &request.providers {
        options.providers.push(provider_choice(source, destination, old, new).map_err(TaskError::ProviderChoice)?);
    }
    let mut providers = Providers::find(&keyring, &targets, source, destination)?;
    options.shares_key = providers.are_one();
    let mut plan = Move::plan(source, destination, &chosen, &options)?;

    providers.establish(transaction, to, request, &plan)?;
    let mut keys = providers.open(&keyring, &targets, request, &plan)?;
    if plan.has_unopened_outputs()
        && let Some(key) = providers.source_at_hand(&keyring, &targets[0])
    {
        let (source, destination) = transaction.documents_mut(&targets[0], &targets[1])?;
        plan.choose_outputs(source, destination, &options, Some(&*key))?;
        providers.establish(transaction, to, request, &plan)?;
        keys = providers.open(&keyring, &targets, request, &plan)?;
    }
    let keys = MoveKeys { source: keys.first().map(AsRef::as_ref), destination: keys.get(1).map(AsRef::as_ref) };
    let (source, destination) = transaction.documents_mut(&targets[0], &targets[1])?;
    let mut moved = plan.apply(source, destination, keys)?;
    // A destination that took its key from its settings file now names it, as it would after an update.
    set_provider(destination, providers.destination.as_ref());
    transaction.note_move(&targets[0], &targets[1], moved.entries.iter().copied())?;

    moved.detached = detached.into_values().collect();
    moved.detached.sort_unstable();
    let names = summarised(moved.resources.iter().map(|(urn, _)| urn.name()));
    transaction.describe(format!("move {names} from {} to {to}", job.target));
    Ok(Done::Moved { to: to.clone(), moved: Box::new(moved) })
}

/// Finds what the request names, which may ask the user, and creates the destination if that is wanted.
fn resolve(job: &mut Job<'_>, to: &Stack, request: &MoveRequest) -> Result<(Vec<EntryId>, MoveOptions), TaskError> {
    let target = Target::Stack(to.clone());
    job.document()?;
    if request.create_destination && !job.transaction.exists(&target)? {
        job.transaction.create_stack(to)?;
    }
    let destination = job.transaction.document(&target).map_err(|error| match error.kind() {
        ErrorKind::NoSuchStack => TaskError::from(error).or_try(Remedy::CreateDestination),
        _ => error.into(),
    })?;

    let (source, mut options) = (job.chooser()?, MoveOptions::new(to.id().clone()));
    for selector in &request.exclude {
        options.excluded.extend(select_as_pulumi(source.document, selector).map_err(TaskError::Exclusion)?);
    }
    options.excluded.sort_unstable();
    options.excluded.dedup();
    options.include_parents = request.include_parents;
    options.force = request.force;
    let Selected { mut entries, is_indirect } = source.many(&request.which, Copies::All)?;
    if is_indirect {
        pass_over(source.document, &mut entries, &request.which.selectors, &options.excluded);
    }
    if let Some(parent) = &request.parent {
        let chooser = Chooser { target: &target, document: destination, user: job.user };
        options.parent = Some(chooser.one(&parent.clone().into(), Copies::Live).map_err(within(&target))?.entries[0]);
    }
    options.outputs = request.outputs.iter().map(|output| new_output(&source, output)).collect::<Result<_, _>>()?;
    options.source_as_read = job.transaction.loaded(job.target)?.readable().cloned();
    job.applied.is_indirect |= is_indirect;
    job.applied.skips_readers |= request.skips_readers;
    Ok((entries, options))
}

fn new_output(source: &Chooser<'_>, OutputRequest { name, value }: &OutputRequest) -> Result<NewOutput, TaskError> {
    let (entry, pointer) = match (value, source.document.root()) {
        (Some((selector, pointer)), _) => {
            let found = source.one(&selector.clone().into(), Copies::Live);
            (found.map_err(within(format_args!("the output {name}")))?.entries[0], pointer.clone())
        }
        (None, Some(root)) => (root, PointerBuf::from_tokens(["outputs", name])),
        (None, None) => return Err(StepError::NoStackOutputs.into()),
    };
    Ok(NewOutput { name: name.clone(), entry, pointer })
}

/// Takes out the providers, and what is under an excluded entry, unless a selector names them.
fn pass_over(source: &Document, entries: &mut Vec<EntryId>, selectors: &[Selector], excluded: &[EntryId]) {
    // If there are only providers, they are kept so that the refusal can say why they cannot move.
    if entries.iter().all(|id| source[*id].is_provider()) {
        return;
    }
    let found = selectors.iter().flat_map(|selector| select(source, Some(selector), &Filter::default()));
    let named: HashSet<EntryId> = found.filter(|it| !it.is_pattern).flat_map(|it| it.entries).collect();
    let staying: HashSet<EntryId> = graph::descendants(source, excluded).into_iter().collect();
    entries.retain(|id| named.contains(id) || (!source[*id].is_provider() && !staying.contains(id)));
}

fn provider_choice(
    source: &Document,
    destination: &Document,
    old: &Selector,
    new: &Selector,
) -> Result<(Urn, ProviderChoice), SelectError> {
    let old = &source[provider(source, old, "pulumi:providers:*")?];
    let is_name = !new.as_str().contains("::") && !new.as_str().contains('*');
    let choice = match provider(destination, new, old.resource_type()) {
        Ok(new) => ProviderChoice::Existing(new),
        Err(error) if !is_name || matches!(error, SelectError::Ambiguous { .. }) => return Err(error),
        Err(_) => ProviderChoice::CopyAs(new.as_str().to_owned()),
    };
    Ok((old.urn().clone(), choice))
}

/// The one provider of this type that `selector` means, live if it has a live copy.
fn provider(document: &Document, selector: &Selector, resource_type: &str) -> Result<EntryId, SelectError> {
    let filter = Filter { resource_type: resource_type.parse().ok(), ..Filter::default() };
    let entries = select(document, Some(selector), &filter)?.entries;
    let urn = document[entries[0]].urn();
    if entries.iter().any(|id| document[*id].urn() != urn) {
        return Err(SelectError::ambiguous(document, selector, &entries));
    }
    Ok(document.live_copy(urn).unwrap_or(entries[0]))
}
