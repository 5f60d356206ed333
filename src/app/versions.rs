//! What the commands that name a stack's versions share.

use suture_engine::history::Timeline;
use suture_engine::state::Document;
use suture_engine::store::Stack;
use suture_engine::tasks::TaskError;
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
