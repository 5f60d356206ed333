//! What is left for programs to do after a split or a rename: which stacks must follow, and in what order.

use std::collections::HashMap;

use super::{Fleet, StackReference, StackReferences};
use crate::ops::{Moved, Withheld};
use crate::state::secrets::{SecretsProvider, provider_of};
use crate::state::urn::Urn;
use crate::storage::StorageError;
use crate::store::{Backend, Stack};
use crate::tasks::{Applied, Done};
use crate::transaction::{Target, Transaction};

/// The stacks that a change concerns, beyond their states.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Handover {
    /// Each stack that was asked about and has readers, with the stacks that read it through a stack reference.
    pub readers: Vec<(Stack, Vec<Stack>)>,
    /// The stacks that could not be read, any of which may be a reader too.
    pub unread: Vec<Stack>,
    /// Why the stacks of a backend could not be listed, so that none of its readers is known.
    pub unlisted: Option<StorageError>,
    /// The order in which to update the stacks. It is empty if any will do.
    pub order: Vec<Stack>,
    /// Pairs of a stack and one that it must now read, but whose passphrase is another.
    pub other_passphrases: Vec<(Stack, Stack)>,
}

/// A move, from the first stack to the second.
type Leg<'a> = (&'a Stack, &'a Stack, &'a Moved);
/// The first stack reads the second, or for another reason is to be updated after it.
type Need = (Stack, Stack);

impl Handover {
    /// For the moves of a plan. Other stacks are read only if stack outputs are concerned, and `progress` is then told
    /// how many are done, and of how many.
    pub fn after_moves(applied: &Applied, transaction: &Transaction, progress: impl FnMut(usize, usize)) -> Self {
        let legs = applied.done.iter().filter_map(|(from, done)| match done {
            Done::Moved { to, moved } => Some((from.stack()?, to, &**moved)),
            _ => None,
        });
        let legs: Vec<Leg<'_>> = legs.collect();
        let with_outputs: Vec<&Leg<'_>> = legs.iter().filter(|(.., moved)| concerns_outputs(moved)).collect();
        let mut handover = Self::default();
        let sources = distinct(with_outputs.iter().filter(|_| !applied.skips_readers).map(|(from, ..)| *from));
        let mut needs = handover.find_readers(&sources, transaction, progress);

        let wired = wired(&legs);
        // The source's readers have its passphrase, so it speaks for them.
        let exported = with_outputs.iter().map(|(from, to, _)| ((*from).clone(), (*to).clone()));
        for (user, owner) in wired.iter().cloned().chain(exported) {
            let is_known = |(a, b): &Need| (a, b) == (&user, &owner) || (b, a) == (&user, &owner);
            if !handover.other_passphrases.iter().any(is_known) && passphrases_differ(transaction, [&user, &owner]) {
                handover.other_passphrases.push((user, owner));
            }
        }

        // The source's next update drops the outputs, so by then its readers must read the destination.
        needs.retain(|(_, read)| !sources.contains(read));
        for (from, to, _) in &with_outputs {
            let readers = handover.readers.iter().filter(|(read, _)| read == *from).flat_map(|(_, readers)| readers);
            for reader in readers {
                needs.extend([(reader.clone(), (*to).clone()), ((*from).clone(), reader.clone())]);
            }
        }
        if !wired.is_empty() || !handover.readers.is_empty() {
            let readers = handover.readers.iter().flat_map(|(_, readers)| readers);
            let stacks = legs.iter().map(|leg| leg.1).chain(readers).chain(legs.iter().map(|leg| leg.0));
            handover.order = ordered(distinct(stacks), &wired, &needs);
        }
        handover
    }

    /// For a stack that gets another name, under which its readers no longer find it.
    pub fn after_rename(from: &Stack, transaction: &Transaction, progress: impl FnMut(usize, usize)) -> Self {
        let mut handover = Self::default();
        let needs = handover.find_readers(std::slice::from_ref(from), transaction, progress);
        handover.order = ordered(distinct(handover.readers.iter().flat_map(|(_, readers)| readers)), &[], &needs);
        handover
    }

    /// Returns all the references of the stacks' backends.
    fn find_readers(
        &mut self,
        stacks: &[Stack],
        transaction: &Transaction,
        mut progress: impl FnMut(usize, usize),
    ) -> Vec<Need> {
        let mut needs = Vec::new();
        for backend in distinct(stacks.iter().map(Stack::backend)) {
            let references = match references_in(&backend, transaction, &mut progress) {
                Ok(references) => references,
                Err(error) => {
                    self.unlisted = Some(error);
                    continue;
                }
            };
            for stack in stacks.iter().filter(|stack| *stack.backend() == backend) {
                let readers = distinct(references.readers_of(stack.id()).into_iter().map(|it| &it.reader));
                self.readers.extend((!readers.is_empty()).then(|| (stack.clone(), readers)));
            }
            self.unread.extend(references.unread.into_iter().map(|(stack, _)| stack));
            needs.extend(references.found.into_iter().map(|it| (it.reader, backend.stack(it.read))));
        }
        needs
    }
}

fn concerns_outputs(moved: &Moved) -> bool {
    !moved.outputs.is_empty() || moved.withheld_outputs.iter().any(|(_, why)| *why != Withheld::Unopened)
}

/// The stacks that the transaction has are not read again.
fn references_in(
    backend: &Backend,
    transaction: &Transaction,
    progress: impl FnMut(usize, usize),
) -> Result<StackReferences, StorageError> {
    let (mut fleet, mut at_hand) = (Fleet::of(backend, transaction.limits())?, Vec::new());
    fleet.retain(|stack, _| match transaction.loaded(&Target::Stack(stack.clone())) {
        Ok(loaded) => {
            at_hand.extend(StackReference::all_in(loaded).into_iter().flatten());
            false
        }
        Err(_) => true,
    });
    let mut references = fleet.references(progress);
    references.found.extend(at_hand);
    Ok(references)
}

/// Which stack needs a value of which, for the edges that were cut. Either end may have moved on in a later step.
fn wired(legs: &[Leg<'_>]) -> Vec<Need> {
    let new_urns: Vec<HashMap<&Urn, &Urn>> =
        legs.iter().map(|(.., moved)| moved.resources.iter().map(|(old, new)| (old, new)).collect()).collect();
    let mut needs = Vec::new();
    for (index, (source, _, moved)) in legs.iter().enumerate() {
        let home = |urn: &Urn| {
            let (mut stack, mut urn) = (*source, urn);
            for ((from, to, _), new_urns) in legs.iter().zip(&new_urns).skip(index) {
                if let Some(new) = new_urns.get(urn).filter(|_| *from == stack) {
                    (stack, urn) = (to, new);
                }
            }
            stack.clone()
        };
        for edge in moved.cut.iter().filter(|edge| !edge.inputs.is_empty()) {
            let need = (home(edge.from.urn()), home(&edge.to));
            if need.0 != need.1 && !needs.contains(&need) {
                needs.push(need);
            }
        }
    }
    needs
}

/// Each stack after those that it needs. In a cycle the `hard` needs win, and then the order that is given.
fn ordered(mut waiting: Vec<Stack>, hard: &[Need], soft: &[Need]) -> Vec<Stack> {
    let mut order = Vec::new();
    while !waiting.is_empty() {
        let is_free = |stack: &Stack, needs: &[Need]| {
            !needs.iter().any(|(user, needed)| user == stack && needed != stack && waiting.contains(needed))
        };
        let next = (waiting.iter().position(|stack| is_free(stack, hard) && is_free(stack, soft)))
            .or_else(|| waiting.iter().position(|stack| is_free(stack, hard)));
        order.push(waiting.remove(next.unwrap_or(0)));
    }
    order
}

/// Whether it is known that no one passphrase opens both stacks. Nothing is asked.
fn passphrases_differ(transaction: &Transaction, stacks: [&Stack; 2]) -> bool {
    let keyring = transaction.keyring();
    let key_of = |stack: &Stack| {
        let provider = provider_of(transaction.document(&Target::Stack(stack.clone())).ok()?).ok()??;
        matches!(provider, SecretsProvider::Passphrase { .. }).then(|| stack.key_request(provider))
    };
    let [Some(first), Some(second)] = stacks.map(key_of) else { return false };
    first.provider != second.provider && keyring.passphrases_differ(&first, &second)
}

fn distinct<'a, T: Clone + PartialEq + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut found = Vec::new();
    for item in items {
        if !found.contains(item) {
            found.push(item.clone());
        }
    }
    found
}
