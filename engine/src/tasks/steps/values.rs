//! The steps that change values.

use super::{Done, Exposed, Job, PatchKind};
use crate::base::text::count;
use crate::edit::{Patch, changes_structure};
use crate::state::secrets::ciphertexts;
use crate::tasks::{Copies, Selection, TaskError, secrets, summarised};
use crate::transaction::Sealing;

pub(super) fn patch(job: &mut Job<'_>, which: &Selection, patch: &Patch, kind: &PatchKind) -> Result<Done, TaskError> {
    let entries = job.select(which, Copies::Live)?;
    let (transaction, applied) = (&*job.transaction, &mut *job.applied);
    let document = transaction.document(job.target)?;
    let key = secrets::key_for_edits(transaction.keyring(), job.target, document);
    let changed = patch.changed_records(document, &entries, &key, transaction.limits())?;
    drop(key);
    for (id, new) in &changed {
        let old = &document[*id];
        applied.has_sealed_secret |= !ciphertexts(old).eq(ciphertexts(new));
        applied.changes_urns |= old.urn() != new.urn();
        if changes_structure(old, new) && applied.patched.iter().all(|(known, _)| known != job.target) {
            applied.patched.push((job.target.clone(), document.clone()));
        }
    }
    if !changed.is_empty() {
        let names = summarised(changed.iter().map(|(id, _)| document[*id].name()));
        Patch::store(job.document_mut()?, &changed)?;
        job.transaction.describe(match kind {
            PatchKind::Set(pointer) => format!("set {pointer} in {names}"),
            PatchKind::Unset(pointer) => format!("unset {pointer} in {names}"),
            PatchKind::Other => format!("patch {names}"),
        });
    }
    Ok(Done::Patched(kind.clone(), changed.len()))
}

pub(super) fn seal(job: &mut Job<'_>, what: &Exposed, history: bool) -> Result<Done, TaskError> {
    let what = match what {
        Exposed::At(which, pointer) => Sealing::At { entries: &job.select(which, Copies::All)?, pointer },
        Exposed::Containing(text) => Sealing::Containing(text),
        Exposed::Found => Sealing::Found,
    };
    let sealed = job.transaction.seal(job.target, what, history)?;
    job.applied.has_sealed_secret = true;
    if !sealed.is_empty() {
        let mut names: Vec<&str> = sealed.iter().map(|(urn, _)| urn.name()).collect();
        names.dedup();
        job.transaction.describe(format!("seal {} in {}", count(sealed.len(), "value"), summarised(names.into_iter())));
    }
    Ok(Done::Sealed(sealed.len()))
}
