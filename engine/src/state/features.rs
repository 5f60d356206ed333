//! Version 4's list of features, which follows the content.

use std::collections::BTreeSet;

use super::{Document, Envelope, Field, Resource, Signed};
use crate::json::Node;
use crate::{Diagnostic, Remedy};

/// Something that Pulumi versions from before it would silently drop. Ordered by name, as Pulumi lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    ByteString,
    ExtensionParameterization,
    Hooks,
    RefreshBeforeUpdate,
    ReplaceWith,
    Snippets,
    Taint,
    Views,
}

/// Each feature's name, and the field of a resource that needs it.
const FEATURES: [(Feature, &str, Option<Field>); 8] = [
    (Feature::ByteString, "byteString", None),
    (Feature::ExtensionParameterization, "extensionParameterization", Some(Field::ExtensionRef)),
    (Feature::Hooks, "hooks", Some(Field::ResourceHooks)),
    (Feature::RefreshBeforeUpdate, "refreshBeforeUpdate", Some(Field::RefreshBeforeUpdate)),
    (Feature::ReplaceWith, "replaceWith", Some(Field::ReplaceWith)),
    (Feature::Snippets, "snippets-prototype", Some(Field::SnippetId)),
    (Feature::Taint, "taint", Some(Field::Taint)),
    (Feature::Views, "views", Some(Field::ViewOf)),
];

impl Feature {
    pub fn name(self) -> &'static str {
        FEATURES[self as usize].1
    }

    pub fn named(name: &str) -> Option<Self> {
        FEATURES.iter().find(|(_, known, _)| *known == name).map(|(feature, ..)| *feature)
    }
}

/// A document's format does not allow an edit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    #[error("the state uses the feature {0:?}, which this suture does not know, so it cannot be edited safely")]
    UnknownFeature(String),
    #[error("the state is in format version {0}, which cannot hold this change")]
    TooOld(u8),
    #[error("the state gives no format version, so it is not known to hold this change")]
    NoVersion,
}

impl Diagnostic for FormatError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::UnknownFeature(_) => vec![Remedy::advice("a newer suture may know this feature")],
            Self::TooOld(_) => vec![Remedy::UpgradeFirst],
            Self::NoVersion => vec![Remedy::RepairFirst],
        }
    }
}

impl Document {
    /// The names in `features`, which Pulumi reads only in version 4.
    pub(crate) fn declared_features(&self) -> Vec<String> {
        let list = self.frame().field("features").filter(|_| self.version() >= 4);
        list.iter()
            .flat_map(|list| list.elements())
            .map(|name| name.as_str().unwrap_or(name.raw().into()).into())
            .collect()
    }

    /// The features that the content needs. A declared `byteString` stays while a secret could hide one.
    pub(crate) fn needed_features(&self) -> BTreeSet<Feature> {
        let fields = self.resources().fold(0, |fields, resource| fields | resource.fields_set());
        let by_field = FEATURES.iter().filter(|(_, _, field)| field.is_some_and(|field| fields & field.bit() != 0));
        let mut needed: BTreeSet<Feature> = by_field.map(|(feature, ..)| *feature).collect();
        if self.deployment_field("snippets").is_some_and(|snippets| !snippets.is_empty()) {
            needed.insert(Feature::Snippets);
        }
        let is_declared = self.declared_features().iter().any(|name| name == Feature::ByteString.name());
        let has_secret =
            |record: &Resource| record.signed_values().any(|(_, value)| matches!(value, Signed::Secret(_)));
        if self.records().any(|record| record.has_byte_string() || (is_declared && has_secret(record))) {
            needed.insert(Feature::ByteString);
        }
        needed
    }

    /// Refuses a document that uses a feature unknown to us: it may hold references that we cannot see.
    pub fn check_editable(&self) -> Result<(), FormatError> {
        let unknown = self.declared_features().into_iter().find(|name| Feature::named(name).is_none());
        unknown.map_or(Ok(()), |name| Err(FormatError::UnknownFeature(name)))
    }

    /// Refuses versions 0 to 2, for an edit that needs what they lack.
    pub(crate) fn check_current(&self) -> Result<(), FormatError> {
        if self.version() < 3 { Err(self.too_old()) } else { Ok(()) }
    }

    /// Version 0 has no wrapper, so a wrapper without a version is damage rather than age.
    pub(crate) fn too_old(&self) -> FormatError {
        match self.version() {
            0 if self.envelope() != Envelope::Bare => FormatError::NoVersion,
            version => FormatError::TooOld(version),
        }
    }

    /// Declares exactly `features`: version 4 with them, or version 3 if there are none.
    pub(crate) fn declare_features(&mut self, features: &BTreeSet<Feature>) -> Result<(), FormatError> {
        self.check_current()?;
        let names = serde_json::Value::from_iter(features.iter().map(|feature| feature.name())).to_string();
        self.set_envelope_field("features", Some(Node::whole(&names)).filter(|_| !features.is_empty()));
        self.set_envelope_field("version", Some(Node::whole(if features.is_empty() { "3" } else { "4" })));
        Ok(())
    }

    /// Makes the version and features follow an edit. If it changed no need, they stay as they were, even if wrong.
    pub fn follow_features(&mut self, before: &Self) -> Result<(), FormatError> {
        let needed = self.needed_features();
        if needed == before.needed_features() { Ok(()) } else { self.declare_features(&needed) }
    }
}
