//! What the commands that name a stack's versions share.

use suture_engine::base::text::bullets;
use suture_engine::history::{self, Source, Timeline, Version};
use suture_engine::state::Document;
use suture_engine::state::secrets::provider_of;
use suture_engine::store::Stack;
use suture_engine::transaction::{Target, TransactionError};

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets;
use crate::write::Session;

/// Fails only for a stack that has left no trace.
pub fn timeline(context: &Context, stack: &Stack) -> Result<Timeline> {
    let timeline = Timeline::of(stack)?;
    timeline.unreadable().iter().for_each(|problem| context.ui.warn(problem));
    if timeline.versions().is_empty() {
        Target::Stack(stack.clone()).check_exists()?;
    }
    Ok(timeline)
}

pub fn load(context: &Context, stack: &Stack, name: &str) -> Result<Document> {
    timeline(context, stack)?.find(name)?.document(&context.limits()).map_err(unusable)
}

/// The usual advice on a damaged checkpoint is no help with a copy.
pub fn unusable(error: TransactionError) -> Failure {
    match error.is_damage() || matches!(error, TransactionError::Journal { .. }) {
        true => Failure::new(error.to_string()).hint("`suture state log` shows which versions can be read"),
        false => error.into(),
    }
}

/// What bringing `version` back, as `restored`, would put out of step outside the stack's own state.
pub fn hazards(
    session: &Session<'_>,
    stack: &Stack,
    timeline: &Timeline,
    version: &Version,
    restored: &Document,
) -> Result<Vec<String>> {
    let present = session.transaction.loaded(&session.target()?)?.readable().and_then(|live| provider_of(live).ok()?);
    let present = present.or_else(|| secrets::settings(session.context, stack.id()).ok()??.secrets_provider());
    let has_other_key =
        present.zip(provider_of(restored).ok().flatten()).is_some_and(|(present, earlier)| present != earlier);
    let other_key = "that version has another key than the stack has now, and its secrets open only with that one";
    Ok(other_stacks(stack, timeline, version).into_iter().chain(has_other_key.then(|| other_key.to_owned())).collect())
}

/// Going back on one side of a move leaves resources in both stacks, or in neither.
fn other_stacks(stack: &Stack, timeline: &Timeline, version: &Version) -> Option<String> {
    let later =
        timeline.versions().iter().filter(|other| other.source == Source::Journal && other.time >= version.time);
    let records: Vec<_> = later.filter_map(|other| other.record.as_deref()).collect();
    let is_undone = |id| records.iter().any(|record| record.undoes.as_ref() == Some(id));
    let undoes_one = |undoes: Option<_>| records.iter().any(|record| Some(&record.id) == undoes);
    let shared = records.iter().filter(|record| {
        let mut stacks = record.files.iter().filter_map(|file| file.stack);
        stacks.any(|index| Some(index) != record.stack_index(stack.id()))
            && !is_undone(&record.id)
            && !undoes_one(record.undoes.as_ref())
    });
    let shared: Vec<String> = shared.map(|record| history::summary(record)).collect();
    (!shared.is_empty()).then(|| {
        format!(
            "these later changes involved other stacks, which stay as they are, so a resource may end up in two stacks \
             or in none; `suture state undo` goes back on all:{}",
            bullets(shared.iter())
        )
    })
}
