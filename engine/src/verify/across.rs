//! Warnings that take more than one stack to see.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::check::{Check, Extent, Place};
use super::objects::{SCOPES, is_object, owns_object};
use super::{Anchor, Code, Finding, Fix, Scope};
use crate::Digest;
use crate::base::names::StackId;
use crate::json::Kind;
use crate::state::{Document, EntryId, Field, Resource};

/// The provider's settings that say nothing about where its objects are.
const PLACELESS_SETTINGS: [&str; 2] = ["pluginDownloadURL", "version"];

/// Who owns each object seen so far.
#[derive(Default)]
pub(crate) struct Owners {
    stacks: Vec<StackId>,
    /// The stack's index, and the resource's name.
    objects: HashMap<Digest, (usize, Box<str>)>,
}

/// `gone` are the stack references of `document` whose stacks do not exist.
pub(crate) fn across_stacks(
    document: &Document,
    stack: &StackId,
    owners: &mut Owners,
    gone: &[(EntryId, StackId)],
) -> Vec<Finding> {
    let scope = Scope::new(Some(stack));
    let mut check = Check::new(document, &scope, Extent::All);
    let id_of = |entry: EntryId| Place::of_field(Anchor::Entry(entry), &document[entry], Field::Id);
    for (entry, read) in gone {
        let message = format!("it reads the stack {read}, which does not exist, so its next update will fail");
        check.report(Code::MissingStack, id_of(*entry), message, Fix::ListStacks);
    }

    let this_stack = owners.stacks.len();
    owners.stacks.push(stack.clone());
    for (entry, resource) in document.entries().filter(|(_, it)| is_object(it) && owns_object(it)) {
        let Some(identity) = identity(document, resource) else { continue };
        let (owner, name) = owners.objects.entry(identity).or_insert_with(|| (this_stack, resource.name().into()));
        if *owner != this_stack {
            let message = format!(
                "{} tracks {}, and so does {name} in {}, so removing either from its program deletes the other's object",
                resource.name(),
                resource.id().unwrap_or_default(),
                owners.stacks[*owner],
            );
            check.report(Code::OwnedByTwoStacks, id_of(entry), message, check.edit(Anchor::Entry(entry)));
        }
    }
    check.finish()
}

/// What tells an object from all others. Many ids are names, which two accounts or clusters may both have, so the
/// providers must be set up alike unless the object has a name that is unique in the world.
fn identity(document: &Document, resource: &Resource) -> Option<Digest> {
    let (mut scope, mut is_unique) = (BTreeMap::new(), false);
    for member in resource.field(Field::Outputs).iter().flat_map(|outputs| outputs.members()) {
        let name = member.name();
        let value = match &*name {
            "metadata" => member.value.get("uid"),
            "selfLink" => Some(member.value),
            name => Some(member.value).filter(|_| SCOPES.contains(&name)),
        };
        if let Some(text) = value.and_then(|value| value.as_str()).filter(|text| !text.is_empty()) {
            is_unique |= matches!(&*name, "arn" | "metadata" | "selfLink");
            scope.insert(name, text);
        }
    }
    let mut settings = BTreeMap::<_, Value>::new();
    if !is_unique {
        // A dynamic provider makes its ids up, and the same program gives each of its stacks the same ones.
        if resource.resource_type().contains(":dynamic") {
            return None;
        }
        let provider = resource.provider().and_then(|reference| document.provider(reference));
        for setting in provider.iter().flat_map(|provider| document[*provider].properties(Field::Inputs)) {
            let name = setting.name();
            // Ciphertext differs even where the value does not.
            if setting.value.kind() != Kind::Object && !PLACELESS_SETTINGS.contains(&&*name) {
                settings.insert(name, setting.value.to_value());
            }
        }
    }
    Some(Digest::of(json!([resource.resource_type(), resource.id(), scope, settings]).to_string().as_bytes()))
}
