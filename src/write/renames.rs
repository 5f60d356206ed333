//! References inside secrets follow changed URNs once, however many edits changed them.

use std::collections::BTreeSet;

use suture_engine::apply::Target;
use suture_engine::checkpoint::Document;
use suture_engine::names::StackId;
use suture_engine::ops;
use suture_engine::urn::Urn;

use super::Session;
use crate::failure::Result;
use crate::secrets;

/// For each target, the last snapshot whose secrets agreed with its URNs, if that is not the one that was loaded.
#[derive(Default)]
pub struct Settled(Vec<(Target, Document)>);

impl Session<'_> {
    /// Makes the references inside the target's secrets follow the URNs that entries have changed so far.
    ///
    /// Every write ends with this. An edit calls it only if it takes secrets elsewhere, or brings some in.
    pub fn follow_renames(&mut self, target: &Target, open_secrets: bool) -> Result<()> {
        let settled = self.report.settled.0.iter().find(|(known, _)| known == target).map(|(_, document)| document);
        let earlier = settled.or(self.transaction.loaded(target)?.readable());
        let (Some(earlier), Ok(now)) = (earlier, self.transaction.document(target)) else { return Ok(()) };
        let renames = now.renames_since(earlier);
        if !renames.is_empty() {
            let document = self.transaction.document_mut(target)?;
            secrets::follow(
                self.context,
                target,
                document,
                &|urn| renames.get(urn).cloned(),
                open_secrets,
                self.report,
            )?;
            self.mark_settled(target)?;
        }
        Ok(())
    }

    /// Says that the target's secrets agree with its URNs as they are now, so that only later renames are followed.
    pub fn mark_settled(&mut self, target: &Target) -> Result<()> {
        let snapshot = self.transaction.document(target)?.clone();
        self.report.settled.0.retain(|(known, _)| known != target);
        self.report.settled.0.push((target.clone(), snapshot));
        Ok(())
    }

    pub(super) fn follow_all_renames(&mut self, open_secrets: bool) -> Result<()> {
        let targets: Vec<Target> = self.transaction.targets().cloned().collect();
        targets.iter().try_for_each(|target| self.follow_renames(target, open_secrets))
    }
}

/// Gives the state the URNs of `to`. If any changed, returns what those inside its secrets are to become.
pub fn rehome<'a>(document: &mut Document, to: &'a StackId) -> Result<Option<impl Fn(&Urn) -> Option<Urn> + use<'a>>> {
    let home = |urn: &Urn| urn.parts().map(|parts| (parts.stack.to_owned(), parts.project.to_owned()));
    let homes: BTreeSet<_> = ops::rehome(document, to)?.keys().filter_map(home).collect();
    Ok((!homes.is_empty()).then_some(move |urn: &Urn| homes.contains(&home(urn)?).then(|| ops::rehomed(urn, to))))
}
