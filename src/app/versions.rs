//! What the commands that name a stack's versions share.

use suture_engine::base::text::bullets;
use suture_engine::history::Timeline;
use suture_engine::state::Document;
use suture_engine::store::Stack;
use suture_engine::tasks::{Hazard, TaskError};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;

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
    Ok(timeline(context, stack)?.find(name)?.document(&context.limits()).map_err(TaskError::of_version)?)
}

pub fn warning(hazard: &Hazard) -> String {
    match hazard {
        Hazard::OtherStacks(changes) => format!(
            "these later changes involved other stacks, which stay as they are, so a resource may end up in two stacks \
             or in none; `suture state undo` goes back on all:{}",
            bullets(changes.iter())
        ),
        Hazard::OtherKey => {
            "that version has another key than the stack has now, and its secrets open only with that one".to_owned()
        }
        Hazard::Forgets { newer, urns } => {
            format!("the newer version {newer} has these too, which will be forgotten:{}", bullets(urns.iter()))
        }
    }
}
