//! Secrets whose values a file holds as `plaintext`, whether or not Pulumi would find them there.

use foldhash::HashSet;
use jsonptr::PointerBuf;

use super::records::signed_objects;
use super::{Census, Records};
use crate::json::Node;
use crate::state::urn::Urn;
use crate::state::{Document, Resource, Secret, Signed};

/// A secret that holds its value in the clear and cannot be encrypted as it stands.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{pointer}: {reason}", .urn.as_ref().map(|urn| format!("{urn} at ")).unwrap_or_default())]
#[non_exhaustive]
pub struct Unsealable {
    pub urn: Option<Urn>,
    /// From the resource, or without one from the top of the file.
    pub pointer: PointerBuf,
    pub reason: &'static str,
}

impl crate::Diagnostic for Unsealable {}

/// The special values of `record` that have a `plaintext`, well-formed or not.
pub(crate) fn unencrypted_in(record: &Resource) -> Vec<Node<'_>> {
    let mut nodes: Vec<Node<'_>> = match record.is_irregular() {
        true => signed_objects(record.node()),
        false => record.signed_values().map(|(node, _)| node).collect(),
    };
    nodes.retain(has_plaintext);
    nodes
}

/// Likewise for what lies outside every record, as the resources do when `resources` is misspelt.
pub(crate) fn unencrypted_outside_records(document: &Document) -> Vec<Node<'_>> {
    let mut nodes = signed_objects(document.frame());
    nodes.retain(has_plaintext);
    let pending = document.pending_nodes().filter_map(|operation| operation.field("resource"));
    let in_records: HashSet<usize> = pending.flat_map(signed_objects).map(|node| node.span().start).collect();
    nodes.retain(|node| !in_records.contains(&node.span().start));
    nodes
}

fn has_plaintext(value: &Node<'_>) -> bool {
    value.field("plaintext").is_some_and(|text| !matches!(text.raw(), "null" | r#""""#))
}

/// Refuses a state in which `seal` would leave a secret's value readable, or would hide a fault from
/// every rule by encrypting it.
pub fn check_sealable(document: &Document) -> Result<(), Unsealable> {
    for record in document.records() {
        check_record(record)?;
    }
    match unencrypted_outside_records(document).first() {
        Some(node) => Err(Unsealable {
            urn: None,
            pointer: document.frame().pointer_to(node.span().start),
            reason: "an unencrypted secret is outside every resource, so a key on the way to it may be misspelt",
        }),
        None => Ok(()),
    }
}

fn check_record(record: &Resource) -> Result<(), Unsealable> {
    for node in unencrypted_in(record) {
        let fault = match Signed::read(node) {
            Some(Signed::Secret(secret @ Secret::Plaintext(_))) => secret.fault(),
            Some(Signed::Malformed(reason)) => Some(reason),
            _ => Some("a special value has a `plaintext` that Pulumi does not read"),
        };
        if let Some(reason) = fault {
            let pointer = record.node().pointer_to(node.span().start);
            return Err(Unsealable { urn: Some(record.urn().clone()), pointer, reason });
        }
    }
    Ok(())
}

/// Whether there are secrets and each is an unencrypted `null`, as Pulumi exports them under a wrong passphrase.
pub(crate) fn are_all_null(records: &impl Records) -> bool {
    let is_null = |node: Node<'_>| node.string_field("plaintext").is_some_and(|text| text.trim() == "null");
    let census = Census::of(records);
    census.encrypted == 0 && census.plaintext > 0 && records.each().flat_map(unencrypted_in).all(is_null)
}

/// Whether this is an export that was made with `--show-secrets`.
pub(crate) fn is_revealed(document: &Document) -> bool {
    matches!(Census::of(document), Census { encrypted: 0, plaintext: 1.., .. })
}
