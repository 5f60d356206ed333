//! What a record says about its cloud object.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::Resource;
use crate::state::Field;

impl Resource {
    /// Whether the record stands for something in the cloud, unlike a component or a provider.
    pub(crate) fn has_object(&self) -> bool {
        self.has(Field::Custom) && !self.is_provider()
    }

    /// When Pulumi made the object. It survives renames and moves.
    pub(crate) fn created(&self) -> Option<Cow<'_, str>> {
        self.field(Field::Created)?.as_str()
    }

    /// A map field such as `inputs`, as values.
    pub(crate) fn property_map(&self, field: Field) -> Map<String, Value> {
        self.properties(field).iter().map(|member| (member.name().into_owned(), member.value.to_value())).collect()
    }

    /// A record of only the URN and these fields.
    pub(crate) fn only(&self, fields: &[Field]) -> Self {
        let bare = Self::from_value(&serde_json::json!({ "urn": self.urn() }));
        fields.iter().fold(bare, |record, field| record.with_field(*field, self.field(*field)))
    }
}
