//! What verbs did for references inside secrets before the transaction did it.

use std::collections::BTreeSet;

use suture_engine::apply::Target;
use suture_engine::checkpoint::Document;
use suture_engine::names::StackId;
use suture_engine::ops;
use suture_engine::urn::Urn;

use super::Session;
use crate::failure::Result;

#[allow(dead_code, reason = "the last callers are going")]
impl Session<'_> {
    pub fn follow_renames(&mut self, _: &Target, _: bool) -> Result<()> {
        Ok(())
    }

    pub fn mark_settled(&mut self, _: &Target) -> Result<()> {
        Ok(())
    }
}

/// Gives the state the URNs of `to`. If any changed, returns what those inside its secrets are to become.
#[allow(dead_code, reason = "the last callers are going")]
pub fn rehome<'a>(document: &mut Document, to: &'a StackId) -> Result<Option<impl Fn(&Urn) -> Option<Urn> + use<'a>>> {
    let home = |urn: &Urn| urn.parts().map(|parts| (parts.stack.to_owned(), parts.project.to_owned()));
    let homes: BTreeSet<_> = ops::rehome(document, to)?.keys().filter_map(home).collect();
    Ok((!homes.is_empty()).then_some(move |urn: &Urn| homes.contains(&home(urn)?).then(|| ops::rehomed(urn, to))))
}
