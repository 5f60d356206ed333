//! Takes over what a refresh learned from the cloud.

use crate::state::{Document, Field, Resource};

/// Gives each custom resource the id, inputs and outputs that it has in `refreshed`, which Pulumi made from this
/// document, and removes those that are gone. Nothing else is taken: Pulumi also rewrites times, order and edges,
/// and drops pending operations and the fields that it does not know. References to what is gone stay, so the result
/// is for comparing and not for writing.
pub fn absorb(document: &mut Document, refreshed: &Document) {
    let mut gone = Vec::new();
    for id in document.ids().to_vec() {
        let old = &document[id];
        if !old.has(Field::Custom) || old.is_provider() || old.has(Field::PendingReplacement) {
            continue;
        }
        let copies = refreshed.copies(old.urn());
        // A provider may answer with another id, and then only the live copy is recognisable.
        let is_same = |new: &&Resource| new.is_live() == old.is_live() && (old.is_live() || new.id() == old.id());
        match copies.iter().map(|copy| &refreshed[*copy]).find(is_same) {
            Some(new) => {
                let take = |record: Resource, field: Field| record.with_field(field, new.field(field));
                document.replace(id, [Field::Id, Field::Inputs, Field::Outputs].into_iter().fold(old.clone(), take));
            }
            None => gone.push(id),
        }
    }
    document.remove(&gone);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::state;

    #[test]
    fn only_what_the_cloud_said_is_taken() {
        let mut document = state(r#"C a(id=1,dep=C,inputs:{"x":1}) a(id=0,delete) b c(pending=creating)"#);
        absorb(&mut document, &state(r#"b(modified:"now") a(id=2,inputs:{"x":2})"#));
        assert_eq!(document.to_text(), state(r#"C a(id=2,dep=C,inputs:{"x":2}) b c(pending=creating)"#).to_text());
    }
}
