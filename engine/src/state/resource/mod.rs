//! One resource record.

mod edit;
mod scan;
mod views;

use std::sync::Arc;

use serde_json::{Map, Value};
use triomphe::ThinArc;

pub(super) use self::scan::Reader;
use super::packed_span::PackedSpan;
use super::{Field, Reference, Signed, Site, UNKNOWN_VALUE};
use crate::json::excerpt::Excerpt;
use crate::json::scan::{DEEPEST, Scanner};
use crate::json::{Kind, Member, Node, SyntaxError};
use crate::state::urn::{ProviderRef, ROOT_TYPE, Urn};

/// A resource record: its text, and the few fields that place it in the graph. It is cheap to clone, and an edit
/// gives a new record. Any JSON value loads; what is wrong with it is for `verify` to say.
#[derive(Clone)]
pub struct Resource(ThinArc<Record, Reference>);

#[derive(Clone, Default)]
struct Record {
    text: Excerpt,
    urn: Urn,
    urn_span: PackedSpan,
    resource_type: Excerpt,
    id: Excerpt,
    /// Shared with other records, since a stack has few.
    provider: Option<Arc<ProviderRef>>,
    /// One bit for each [`Field`] whose value is not empty.
    set: u64,
    /// Where each signed object starts. Most records have none.
    signed: Option<ThinArc<(), usize>>,
    is_provider: bool,
    has_byte_string: bool,
    /// Has an unknown or repeated key, or a value of the wrong shape.
    is_irregular: bool,
}

impl Record {
    fn signed(&self) -> &[usize] {
        self.signed.as_ref().map_or(&[], |starts| &starts.slice)
    }

    fn set_signed(&mut self, starts: impl ExactSizeIterator<Item = usize>) {
        self.signed = (starts.len() > 0).then(|| ThinArc::from_header_and_iter((), starts));
    }
}

impl Resource {
    /// Reads one record's JSON text.
    pub fn parse(text: impl Into<String>) -> Result<Self, SyntaxError> {
        let text = crate::base::text::wiped_on_drop(text.into());
        let mut scanner = Scanner::new(&text, 0, DEEPEST);
        let resource = Reader::new(&text).record(&mut scanner).and_then(|resource| scanner.end().map(|()| resource));
        resource.map_err(|_| scanner.error())
    }

    pub(crate) fn from_value(value: &Value) -> Self {
        Self::from_checked(value.to_string())
    }

    /// A component with no properties.
    pub(crate) fn component(urn: &Urn, parent: Option<&Urn>) -> Self {
        let own_type = urn.parts().map_or("", |parts| parts.own_type());
        Self::from_value(&serde_json::json!({ "urn": urn, "custom": false, "type": own_type })).with_parent(parent)
    }

    /// The record as it is written.
    pub fn text(&self) -> &str {
        &self.record().text
    }

    pub(crate) fn node(&self) -> Node<'_> {
        Node::whole(&self.record().text)
    }

    /// Empty if the record has none.
    pub fn urn(&self) -> &Urn {
        &self.record().urn
    }

    /// The last part of its URN.
    pub fn name(&self) -> &str {
        self.record().urn.name()
    }

    /// The `type` field, empty if the record has none.
    pub fn resource_type(&self) -> &str {
        &self.record().resource_type
    }

    /// The id of its object in the cloud.
    pub fn id(&self) -> Option<&str> {
        Some(&*self.record().id).filter(|id| !id.is_empty())
    }

    /// The URN of its parent.
    pub fn parent(&self) -> Option<&Urn> {
        self.references().iter().find(|reference| reference.site == Site::Parent).map(|reference| &reference.urn)
    }

    /// Absent also when the field has no `::` to split at.
    pub fn provider(&self) -> Option<&ProviderRef> {
        self.record().provider.as_deref()
    }

    /// Whether a flag is true, or another field is not empty.
    pub fn has(&self, field: Field) -> bool {
        self.record().set & field.bit() != 0
    }

    /// Whether this is the current copy, rather than an old one that awaits deletion.
    pub fn is_live(&self) -> bool {
        !self.has(Field::Delete)
    }

    /// Whether it is a provider.
    pub fn is_provider(&self) -> bool {
        self.record().is_provider
    }

    /// Whether it is the resource that stands for the stack.
    pub fn is_root(&self) -> bool {
        self.resource_type() == ROOT_TYPE && self.parent().is_none()
    }

    /// How other resources name this provider.
    pub fn provider_ref(&self) -> ProviderRef {
        ProviderRef::new(self.urn().clone(), self.id().unwrap_or(UNKNOWN_VALUE))
    }

    /// Whether `reference` names this copy of this provider. Pulumi has spelt a missing id in two ways.
    pub fn answers_to(&self, reference: &ProviderRef) -> bool {
        let same_id = self.id().map_or(matches!(reference.id(), "" | UNKNOWN_VALUE), |id| id == reference.id());
        same_id && self.is_provider() && self.urn() == reference.urn()
    }

    /// Whether `target` can be the other end of `reference`, one of this record's.
    pub fn is_served_by(&self, reference: &Reference, target: &Self) -> bool {
        match self.provider().filter(|_| reference.site == Site::Provider) {
            Some(provider) => target.answers_to(provider),
            None => *target.urn() == reference.urn,
        }
    }

    /// Every URN that the record mentions, other than its own and those inside secrets.
    pub fn references(&self) -> &[Reference] {
        &self.0.slice
    }

    /// The references whose targets Pulumi insists on finding earlier in the file.
    pub fn edges(&self) -> impl Iterator<Item = &Reference> {
        self.references().iter().filter(|reference| reference.site.is_edge() && !reference.urn.is_empty())
    }

    /// The special values in the record's properties, in the order of the text.
    pub fn signed_values(&self) -> impl Iterator<Item = (Node<'_>, Signed<'_>)> {
        let nodes = self.record().signed().iter().filter_map(|start| Node::starting_at(self.text(), *start));
        nodes.filter_map(|node| Some((node, Signed::read(node)?)))
    }

    /// A field's value, unless it is absent or `null`. Of a repeated map this is the last; see [`Self::properties`].
    pub fn field(&self, field: Field) -> Option<Node<'_>> {
        self.node().field(field.name())
    }

    /// The entries of a map field such as `inputs`, with duplicates resolved as Pulumi resolves them.
    pub fn properties(&self, field: Field) -> Vec<Member<'_>> {
        let mut merged: Vec<Member<'_>> = Vec::new();
        let mut places = foldhash::HashMap::default();
        for map in self.node().members().filter(|member| Field::named(&member.name()) == Some(field)) {
            if map.value.is_null() {
                merged.clear();
                places.clear();
            }
            for member in map.value.members() {
                match *places.entry(member.name()).or_insert(merged.len()) {
                    place if place < merged.len() => merged[place] = member,
                    _ => merged.push(member),
                }
            }
        }
        merged
    }

    /// The record as Pulumi reads it: known keys in their usual spelling, duplicates resolved, `null` fields left out.
    pub fn to_value(&self) -> Value {
        if self.node().kind() != Kind::Object {
            return self.node().to_value();
        }
        let mut record = Map::new();
        for Member { key, value } in self.node().members() {
            let key = key.as_str().unwrap_or_default();
            let Some(field) = Field::named(&key) else {
                record.insert(key.into_owned(), value.to_value());
                continue;
            };
            match (record.get_mut(field.name()), value.to_value()) {
                (Some(Value::Array(_) | Value::Object(_)), Value::Null) => drop(record.shift_remove(field.name())),
                (_, Value::Null) => {}
                (Some(Value::Object(earlier)), Value::Object(later)) if field.merges() => earlier.extend(later),
                (_, value) => drop(record.insert(field.name().to_owned(), value)),
            }
        }
        Value::Object(record)
    }

    /// Whether a later duplicate key hides the value at `offset` from Pulumi.
    pub(crate) fn is_shadowed(&self, offset: usize) -> bool {
        let root = self.node();
        let Some((index, (Some(key), value))) = root.child_at(offset) else { return false };
        let field = key.as_str().and_then(|name| Field::named(&name));
        let entry = value.child_at(offset).and_then(|(_, (key, _))| key?.as_str());
        let hides = |later: Node<'_>| match (later.is_null(), &entry) {
            (true, _) => matches!(value.kind(), Kind::Array | Kind::Object),
            (false, Some(entry)) if field.is_some_and(Field::merges) => later.get(entry).is_some(),
            (false, _) => true,
        };
        if root.members().skip(index + 1).any(|later| Field::named(&later.name()) == field && hides(later.value)) {
            return true;
        }
        let mut node = value;
        while let Some((index, (key, child))) = node.child_at(offset) {
            let name = key.and_then(|key| key.as_str());
            if node.members().skip(index + 1).any(|later| Some(later.name()) == name) {
                return true;
            }
            node = child;
        }
        false
    }

    /// Whether both have the same text.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.0.as_ptr() == other.0.as_ptr() || self.text() == other.text()
    }

    /// Tells without a look at the text, which is seldom in the cache.
    pub(crate) fn lacks_type(&self) -> bool {
        self.record().resource_type.as_bytes().is_empty()
    }

    pub(crate) fn is_irregular(&self) -> bool {
        self.record().is_irregular
    }

    /// The [bit](Field::bit) of each field that the record [has](Self::has).
    pub(super) fn fields_set(&self) -> u64 {
        self.record().set
    }

    /// Whether one shows outside of secrets.
    pub(super) fn has_byte_string(&self) -> bool {
        self.record().has_byte_string
    }

    pub(super) fn shared_text(&self) -> &Excerpt {
        &self.record().text
    }

    fn new(record: Record, references: impl ExactSizeIterator<Item = Reference>) -> Self {
        Self(ThinArc::from_header_and_iter(record, references))
    }

    #[inline]
    fn record(&self) -> &Record {
        &self.0.header.header
    }

    /// For text that our own writer produced.
    fn from_checked(text: String) -> Self {
        let text = crate::base::text::wiped_on_drop(text);
        let resource = Reader::new(&text).record(&mut Scanner::new(&text, 0, usize::MAX));
        resource.ok().expect("a splice of valid JSON is valid JSON")
    }
}

impl std::fmt::Debug for Resource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resource").field("urn", self.urn()).field("id", &self.id()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Rewrite;
    use super::*;

    const REFERENCE: &str = r#""4dabf18193072939515e22adb298388d":"5cf8f73096256a8f31e491e813e4eb8e""#;

    fn mentions(resource: &Resource) -> Vec<(Site, &str)> {
        resource.references().iter().map(|reference| (reference.site, reference.urn.as_str())).collect()
    }

    fn every_site() -> Resource {
        Resource::parse(format!(
            r#"{{"urn":"self","inputs":{{"a":[{{"urn":"i",{REFERENCE}}}]}},"parent":"p","dependencies":["d"],
            "provider":"v::1","propertyDependencies":{{"a":["x"],"b":null}},"aliases":["al"],"deletedWith":"dw",
            "replaceWith":["rw"],"replacementTrigger":{{{REFERENCE},"urn":"t"}},"viewOf":"vo"}}"#
        ))
        .unwrap()
    }

    #[test]
    fn the_walker_finds_and_rewrites_every_site() {
        let upper = |reference: &Reference| Rewrite::To(Urn::as_written(reference.urn.as_str().to_uppercase()));
        let rewritten = every_site().with_references(upper);
        let mut found = mentions(&rewritten);
        found.sort();
        let urns: Vec<&str> = found.iter().map(|(_, urn)| *urn).collect();
        assert_eq!(urns, ["P", "V", "D", "X", "DW", "RW", "VO", "AL", "I", "T"]);
        assert_eq!(rewritten.provider().unwrap().to_string(), "V::1");
    }

    #[test]
    fn removal_leaves_what_pulumi_would_write() {
        let value = every_site().with_references(|_| Rewrite::Remove).to_value();
        let keys: Vec<&String> = value.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["urn", "inputs", "propertyDependencies", "replacementTrigger"]);
        assert_eq!(value["propertyDependencies"], json!({"a": [], "b": null}));
    }

    #[test]
    fn duplicate_keys_mean_what_they_mean_to_pulumi() {
        let resource = Resource::parse(
            r#"{"urn":"a","URN":"b","parent":"p","parent":null,"protect":true,"Protect":false,
            "dependencies":["old"],"dependencies":["new"],"inputs":{"a":1,"b":1},"inputs":{"b":2},
            "propertyDependencies":{"a":["kept"],"b":["lost"]},"propertyDependencies":{"b":["won"]}}"#,
        )
        .unwrap();
        assert_eq!(resource.urn().as_str(), "b");
        assert!(!resource.has(Field::Protect));
        assert_eq!(mentions(&resource).iter().map(|(_, urn)| *urn).collect::<Vec<_>>(), ["p", "new", "kept", "won"]);
        assert_eq!(resource.to_value()["inputs"], json!({"a": 1, "b": 2}));
        assert_eq!(resource.properties(Field::Inputs).iter().map(|m| m.value.raw()).collect::<Vec<_>>(), ["1", "2"]);

        // Removing the visible edges must not bring the hidden ones back.
        assert_eq!(mentions(&resource.with_references(|_| Rewrite::Remove)), []);
    }

    #[test]
    fn a_flag_set_and_cleared_leaves_the_same_bytes() {
        let text = "{\n      \"urn\": \"a\",\n      \"parent\": \"p\",\n      \"provider\": \"v::1\"\n    }";
        let protected = Resource::parse(text).unwrap().with_flag(Field::Protect, true);
        assert!(protected.text().contains("\"p\",\n      \"protect\": true,\n      \"provider\""));
        assert_eq!(protected.with_flag(Field::Protect, false).text(), text);
    }

    #[test]
    fn any_value_loads() {
        for text in ["null", "7", r#"{"urn":7,"dependencies":"a","propertyDependencies":{"a":[1]},"inputs":[]}"#] {
            let resource = Resource::parse(text).unwrap();
            assert!(resource.is_irregular() && resource.urn().is_empty() && resource.references().is_empty());
            assert_eq!(resource.with_flag(Field::Protect, true).has(Field::Protect), text.starts_with('{'));
        }
    }
}
