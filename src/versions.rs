//! What the commands that name a stack's versions share.

use suture_engine::apply::{ApplyError, Target};
use suture_engine::backend::Stack;
use suture_engine::checkpoint::Document;
use suture_engine::history::Timeline;

use crate::context::Context;
use crate::failure::{Failure, Result};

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
pub fn unusable(error: ApplyError) -> Failure {
    match error.is_damage() || matches!(error, ApplyError::Journal { .. }) {
        true => Failure::new(error.to_string()).hint("`suture state log` shows which versions can be read"),
        false => error.into(),
    }
}
