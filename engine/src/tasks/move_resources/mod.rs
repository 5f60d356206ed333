//! Moves resources from one stack to another, with their secrets.

mod keys;

use std::collections::HashSet;
use std::path::PathBuf;

use self::keys::Providers;
use super::{TaskError, summarised};
use crate::ops::{Move, MoveKeys, MoveOptions, Moved, ProviderChoice};
use crate::state::secrets::set_provider;
use crate::state::select::{Filter, SelectError, Selector, select};
use crate::state::urn::Urn;
use crate::state::{Document, EntryId, graph};
use crate::store::Stack;
use crate::transaction::{Target, Transaction};

/// What is to move, and how. The default moves nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MoveRequest {
    /// The source's entries that move, each with its descendants.
    pub entries: Vec<EntryId>,
    /// More entries, which a pattern matched. Providers among them, and what is under an excluded entry, are passed over.
    pub matched: Vec<EntryId>,
    /// Entries that stay, with their descendants.
    pub excluded: Vec<EntryId>,
    /// Also move the ancestors, and so their other descendants.
    pub include_parents: bool,
    /// The destination's entry under which the topmost resources land, instead of its root.
    pub parent: Option<EntryId>,
    /// Pairs of a provider in the source and the destination's that stands for it, or a name to copy it under.
    pub providers: Vec<(Selector, Selector)>,
    /// Use the destination's provider of the same URN even if its inputs differ.
    pub force: bool,
    /// Create the destination if it does not exist.
    pub create_destination: bool,
    /// Holds the source's passphrase, in place of Pulumi's variables.
    pub source_passphrase_file: Option<PathBuf>,
    /// Holds the destination's passphrase, in place of Pulumi's variables.
    pub destination_passphrase_file: Option<PathBuf>,
}

/// Moves resources between two of the transaction's stacks.
///
/// Their secrets are encrypted with the destination's key, which is made if it has none. No key is opened unless a
/// secret's value matters.
pub fn move_resources(
    transaction: &mut Transaction,
    from: &Stack,
    to: &Stack,
    request: &MoveRequest,
) -> Result<Moved, TaskError> {
    if from == to {
        return Err(TaskError::SameStack(from.id().clone()));
    }
    let targets = [from, to].map(|stack| Target::Stack(stack.clone()));
    if request.create_destination && !transaction.exists(&targets[1])? {
        transaction.create_stack(to)?;
    }
    let keyring = transaction.keyring().clone();
    let (source, destination) = transaction.documents_mut(&targets[0], &targets[1])?;

    let mut options = MoveOptions::new(to.id().clone());
    options.excluded.clone_from(&request.excluded);
    options.excluded.sort_unstable();
    options.excluded.dedup();
    options.include_parents = request.include_parents;
    options.parent = request.parent;
    options.force = request.force;
    let chosen = chosen(source, request);
    let detached = Move::detach_excluded(source, &chosen, &options)?;
    for (old, new) in &request.providers {
        options.providers.push(provider_choice(source, destination, old, new).map_err(TaskError::ProviderChoice)?);
    }
    let mut providers = Providers::find(&keyring, &targets, source, destination)?;
    options.shares_key = providers.are_one();
    let plan = Move::plan(source, destination, &chosen, &options)?;

    providers.establish(transaction, to, request, &plan)?;
    let keys = providers.open(&keyring, &targets, request, &plan)?;
    let keys = MoveKeys { source: keys.first().map(AsRef::as_ref), destination: keys.get(1).map(AsRef::as_ref) };
    let (source, destination) = transaction.documents_mut(&targets[0], &targets[1])?;
    let mut moved = plan.apply(source, destination, keys)?;
    // A destination that took its key from its settings file now names it, as it would after an update.
    set_provider(destination, providers.destination.as_ref());
    transaction.note_move(&targets[0], &targets[1], moved.entries.iter().copied())?;

    moved.detached = detached.into_values().collect();
    moved.detached.sort_unstable();
    let names = summarised(moved.resources.iter().map(|(urn, _)| urn.name()));
    transaction.describe(format!("move {names} from {from} to {to}"));
    Ok(moved)
}

/// The entries to move, in the order of the file.
fn chosen(source: &Document, request: &MoveRequest) -> Vec<EntryId> {
    let mut chosen = request.matched.clone();
    // If there are only providers, they are kept so that the refusal can say why they cannot move.
    if !request.entries.iter().chain(&chosen).all(|id| source[*id].is_provider()) {
        let staying: HashSet<EntryId> = graph::descendants(source, &request.excluded).into_iter().collect();
        chosen.retain(|id| !source[*id].is_provider() && !staying.contains(id));
    }
    chosen.extend(&request.entries);
    chosen.sort_unstable_by_key(|id| source.position(*id));
    chosen.dedup();
    chosen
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
