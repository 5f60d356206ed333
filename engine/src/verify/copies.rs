//! Rules about entries that share a URN.

use foldhash::HashSet;

use super::check::{Check, Place};
use super::{Anchor, Code, Fix};
use crate::state::{EntryId, Field};

pub(super) fn check(check: &mut Check<'_>) {
    check.shared_urns().iter().for_each(|copies| check_copies(check, copies));
}

fn check_copies(check: &mut Check<'_>, copies: &[EntryId]) {
    let document = check.document;
    let place = |id: EntryId, field: Field| Place::of_field(Anchor::Entry(id), &document[id], field);
    let (live, old): (Vec<EntryId>, Vec<EntryId>) = copies.iter().partition(|id| document[**id].is_live());
    let Some(&first) = live.first() else { return };
    let name = document[first].name();

    if live.len() > 1 {
        let ids: Vec<&str> = live.iter().map(|id| document[*id].id().unwrap_or("none")).collect();
        let message = format!("{name} is live {} times, with the ids {}", live.len(), ids.join(", "));
        let places: Vec<Place> = live.iter().rev().map(|id| place(*id, Field::Urn)).collect();
        check.report_all(Code::DuplicateUrn, &places, message, Fix::Repair);
    } else if first != copies[0] {
        let message = format!("an old copy of {name} comes before the live one, which older Pulumi versions refuse");
        check.report(Code::LiveCopyNotFirst, place(first, Field::Urn), message, Fix::Repair);
    }

    // Deleting a provider, or a resource that is only read or is retained, touches nothing in the cloud.
    let is_harmless = |id: EntryId| {
        document[id].is_provider() || document[id].has(Field::External) || document[id].has(Field::RetainOnDelete)
    };
    let live_ids: HashSet<&str> = live.iter().filter_map(|id| document[*id].id()).collect();
    for id in old.into_iter().filter(|id| !is_harmless(*id)) {
        if let Some(shared) = document[id].id().filter(|id| live_ids.contains(id)) {
            let message = format!(
                "an old copy of {name} has the live one's id, {shared}, so the next update deletes the real object"
            );
            let fix = Fix::Delete(document[id].clone());
            check.report(Code::SharedId, place(id, Field::Id), message, fix);
        }
    }
}
