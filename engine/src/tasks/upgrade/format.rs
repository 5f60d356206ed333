//! Format versions 0 to 2, read as Pulumi reads them and written as version 3.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::UpgradeError;
use crate::json::{Node, field_matches};
use crate::state::secrets::Census;
use crate::state::{Document, Envelope, Field, Resource};
use crate::transaction::{Target, Transaction};

const CURRENT: u8 = 3;

/// The inputs that a provider had filled in, which version 2 gave up.
const DEFAULTS: &str = "defaults";

/// The deployment's later fields, each with the first version in which Pulumi reads it.
const LATER_FIELDS: [(&str, u8); 5] =
    [("pending_operations", 2), ("secrets_providers", 3), ("metadata", 3), ("snippets", 3), ("extensions", 3)];

/// What an upgrade of a state's format did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatChange {
    pub from: u8,
    /// The keys that were removed with a value in them. Pulumi ignores them in the old version.
    pub dropped: BTreeSet<&'static str>,
}

/// Brings one of the transaction's states to the current format, unless it has that already.
pub fn upgrade_state(transaction: &mut Transaction, target: &Target) -> Result<Option<FormatChange>, UpgradeError> {
    let mut document = transaction.document(target)?.clone();
    let Some(migration) = migrate(&mut document)? else { return Ok(None) };
    // Pulumi reads the result as it read the original, so any error that shows only now was there before.
    transaction.tolerate_new_errors();
    transaction.replace(target, document)?;
    transaction.describe(format!("upgrade {target} from format version {}", migration.from));
    Ok(Some(migration))
}

/// Brings a state to the current format, unless it is there. It then means to Pulumi just what it meant before, so a
/// field from a later version goes, as it would come to life. Keys that no version knows stay.
pub(crate) fn migrate(document: &mut Document) -> Result<Option<FormatChange>, UpgradeError> {
    let from = document.version();
    match from {
        CURRENT.. => return Ok(None),
        0 if document.envelope() != Envelope::Bare => return Err(UpgradeError::Unversioned),
        // Dropping `secrets_providers` would lose their key.
        _ if Census::of(document).encrypted > 0 => return Err(UpgradeError::HasSecrets(from)),
        0 => *document = document.with_deployment_of(document),
        _ => {}
    }
    let mut migration = FormatChange { from, dropped: BTreeSet::new() };
    for (name, _) in LATER_FIELDS.into_iter().filter(|(_, since)| *since > from) {
        if let Some(value) = document.deployment_field(name) {
            migration.dropped.extend((!value.is_empty()).then_some(name));
            document.set_deployment_field(name, None);
        }
    }
    document.edit_records(|record| with_property_dependencies(&migration.pruned(record), from));
    document.set_envelope_field("version", Node::parse(&CURRENT.to_string()).ok());
    Ok(Some(migration))
}

impl FormatChange {
    fn pruned(&mut self, record: &Resource) -> Resource {
        let from = self.from;
        let unread = |key: &str| match Field::named(key) {
            Some(field) => (field.since_version() > from).then(|| field.name()),
            None => field_matches(key, DEFAULTS).then_some(DEFAULTS),
        };
        record.spliced(|root, splice| {
            let is_dropped = |_, key: Option<Node<'_>>, value: Node<'_>| {
                let name = key.and_then(|key| unread(&key.as_str()?));
                self.dropped.extend(name.filter(|_| !value.is_empty()));
                name.is_some()
            };
            splice.edit_children(root, is_dropped, &[]);
        })
    }
}

/// Old versions do not say which input needs which dependency, so each is taken to need them all.
fn with_property_dependencies(record: &Resource, from: u8) -> Resource {
    // Pulumi's step from version 1 makes an empty list `null`.
    let list = record.field(Field::Dependencies).filter(|list| from == 2 || !list.is_empty());
    let list = list.map_or(Value::Null, |list| list.to_value());
    let inputs = record.properties(Field::Inputs);
    let sorted: BTreeMap<_, _> = inputs.iter().map(|input| (input.name(), list.clone())).collect();
    if sorted.is_empty() {
        return record.clone();
    }
    record.with_field(Field::PropertyDependencies, Node::parse(&Value::from_iter(sorted).to_string()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn migrated(text: &str) -> (String, Vec<&'static str>) {
        let mut document = Document::parse(text).unwrap();
        let migration = migrate(&mut document).unwrap().unwrap();
        assert_eq!(migrate(&mut document).unwrap(), None);
        (document.to_text().trim().to_owned(), migration.dropped.into_iter().collect())
    }

    #[test]
    fn version_0_is_wrapped_and_keeps_its_spelling() {
        let old = r#"{"stack":"s","latest":{"resources":[{"urn":"u","inputs":{"b":1.0,"a":2},"Defaults":{"n":1},"x":0,"provider":"p"}]}}"#;
        let new = r#"{"version":3,"checkpoint":{"stack":"s","latest":{"resources":[{"urn":"u","inputs":{"b":1.0,"a":2},"propertyDependencies":{"a":null,"b":null},"x":0}]}}}"#;
        assert_eq!(migrated(old), (new.to_owned(), vec!["defaults", "provider"]));
    }

    #[test]
    fn pending_operations_exist_from_version_2() {
        let record = r#"{"urn":"u","inputs":{"a":1},"dependencies":["d"],"provider":"p""#;
        let export = |version, end| {
            format!(r#"{{"version":{version},"deployment":{{"pending_operations":[{{"resource":{record}{end}}}]}}}}"#)
        };
        let expected = export(3, r#","propertyDependencies":{"a":["d"]}}"#);
        assert_eq!(migrated(&export(2, r#","retainOnDelete":true}"#)), (expected, vec!["retainOnDelete"]));
        let expected = r#"{"version":3,"deployment":{}}"#.to_owned();
        assert_eq!(migrated(&export(1, "}")), (expected, vec!["pending_operations"]));
    }

    #[test]
    fn a_current_state_under_a_wrong_version_is_not_stripped() {
        let secret = r#"{"4dabf18193072939515e22adb298388d":"1b47061264138c4ac30d75fd1eb44270","ciphertext":"v1:a:b"}"#;
        let refusal = |version: &str| {
            let text =
                format!(r#"{{{version}"deployment":{{"resources":[{{"urn":"u","inputs":{{"k":{secret}}}}}]}}}}"#);
            migrate(&mut Document::parse(text).unwrap()).unwrap_err()
        };
        assert!(matches!(refusal(""), UpgradeError::Unversioned));
        assert!(matches!(refusal(r#""version":2,"#), UpgradeError::HasSecrets(2)));
    }
}
