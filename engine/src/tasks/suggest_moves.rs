//! Infers a plan for several stacks, whose programs have passed resources between them.

use schemars::JsonSchema;
use serde::Serialize;

use super::{MoveRequest, Plan, Step, TaskError};
use crate::pulumi::Pulumi;
use crate::state::Document;
use crate::state::select::Selector;
use crate::state::urn::Urn;
use crate::store::Stack;
use crate::suggest::moves::{Side, transfers, with_outputs_of};
use crate::suggest::{Suggestion, suggest};
use crate::transaction::{Target, Transaction};

/// A plan for several stacks: first the moves, then the edits within each.
#[derive(Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reshuffle {
    /// They must run in this order.
    pub moves: Vec<SuggestedMove>,
    /// For each stack, in the order in which they were given, what is left after the moves.
    pub stacks: Vec<StackSuggestion>,
}

/// Resources that the source's program has dropped and the destination's has gained.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SuggestedMove {
    /// The full name of the stack that has them.
    pub source: String,
    /// The full name of the stack that is to get them.
    pub destination: String,
    /// The destination does not exist.
    pub create_destination: bool,
    /// Each takes its descendants along.
    pub urns: Vec<Urn>,
    /// The descendants that do not go with them.
    pub exclude: Vec<Urn>,
}

/// The edits within one of several stacks.
#[derive(Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StackSuggestion {
    /// Its full name.
    pub stack: String,
    /// As for a single stack.
    #[serde(flatten)]
    pub suggestion: Suggestion,
}

/// Previews the stacks of a dry run's `transaction`, makes the moves that this shows in it, and previews them again.
/// A stack that does not exist counts as empty.
pub fn suggest_moves(transaction: &mut Transaction, pulumi: &Pulumi<'_>) -> Result<Reshuffle, TaskError> {
    let stacks: Vec<Stack> = transaction.targets().filter_map(|target| target.stack().cloned()).collect();
    let targets: Vec<Target> = stacks.iter().cloned().map(Target::Stack).collect();
    for (stack, target) in stacks.iter().zip(&targets) {
        if !transaction.exists(target)? {
            transaction.create_stack(stack)?;
        }
    }
    let documents = |transaction: &Transaction| -> Result<Vec<Document>, TaskError> {
        targets.iter().map(|target| Ok(transaction.document(target)?.clone())).collect()
    };

    let before = documents(transaction)?;
    let lend = |(stack, document): (&Stack, &Document)| {
        let project = stack.id().project.as_ref().map_or("", |project| project.as_str());
        with_outputs_of(document, &Urn::root(stack.id().name.as_str(), project), &Vec::from_iter(&before))
    };
    let sides = previewed(pulumi, &targets, &before, &Vec::from_iter(stacks.iter().zip(&before).map(lend)))?;

    let mut moves = Vec::new();
    for transfer in transfers(&sides) {
        let (from, to) = (&targets[transfer.from], &stacks[transfer.to]);
        let (urns, exclude) = transfer.selection(transaction.document(from)?);
        let selectors = |urns: &[Urn]| urns.iter().map(|urn| Selector::new(urn.as_str())).collect();
        let mut request = MoveRequest { exclude: selectors(&exclude), ..MoveRequest::default() };
        request.which.selectors = selectors(&urns);
        let step = Step::Move { to: to.clone(), request };
        Plan::of(from.clone(), step).apply_with(transaction, pulumi, &()).map_err(|stopped| *stopped.error)?;
        let create_destination = !transaction.loaded(&targets[transfer.to])?.exists();
        moves.push(SuggestedMove {
            source: from.to_string(),
            destination: to.to_string(),
            create_destination,
            urns,
            exclude,
        });
    }

    let after = documents(transaction)?;
    let within = |(stack, side): (&Stack, Side)| {
        Ok(StackSuggestion { stack: stack.to_string(), suggestion: suggest(&side.document, &side.preview)? })
    };
    let stacks = stacks.iter().zip(previewed(pulumi, &targets, &after, &after)?).map(within);
    Ok(Reshuffle { moves, stacks: stacks.collect::<Result<_, TaskError>>()? })
}

/// Each of `documents`, while stack references find the other stacks as they are in `shown`.
fn previewed(
    pulumi: &Pulumi<'_>,
    targets: &[Target],
    documents: &[Document],
    shown: &[Document],
) -> Result<Vec<Side>, TaskError> {
    let others: Vec<_> = targets.iter().zip(shown.iter().map(Some)).collect();
    let side = |(target, document): (&Target, &Document)| {
        Ok(Side { preview: pulumi.preview_among(target, document, &others)?, document: document.clone() })
    };
    targets.iter().zip(documents).map(side).collect()
}
