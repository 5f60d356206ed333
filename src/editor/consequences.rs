//! What a change by hand may have done unawares.

use suture_engine::state::secrets::provider_of;
use suture_engine::state::{Document, Field, Resource};

use crate::write::Report;
use crate::write::consequences::{changes_structure, new_warnings};

/// If the structure changed, adds the warnings that `verify` would newly give, and those that no rule could.
pub fn warn_of_consequences(before: &Document, after: &Document, report: &mut Report) {
    if has_same_structure(before, after) {
        return;
    }
    report.warnings.extend(new_warnings(before, after));

    for (_, resource) in before.entries().filter(|(id, _)| after.position(*id).is_none()) {
        if resource.has(Field::Protect) {
            report.warn(format!("this removes {}, which is protected", resource.name()));
        }
    }
    if provider_of(before).is_ok_and(|old| old.is_some() && provider_of(after).ok() != Some(old)) {
        report.warn("this changes the secrets provider, and no secret is encrypted again");
    }
    if !after.renames_since(before).is_empty() {
        report.change_the_program();
    }
}

/// Whether at most values and options differ, and nothing that ties resources together.
fn has_same_structure(before: &Document, after: &Document) -> bool {
    let is_same = |(old, new): (&Resource, &Resource)| !changes_structure(old, new);
    before.ids() == after.ids()
        && before.frame().raw() == after.frame().raw()
        && before.resources().zip(after.resources()).all(is_same)
}
