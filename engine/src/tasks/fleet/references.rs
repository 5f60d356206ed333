//! Which stacks read which, through stack references.

use crate::base::names::{StackId, StackRef};
use crate::state::secrets::{SecretsProvider, provider_of};
use crate::state::urn::{STACK_REFERENCE_TYPE, Urn};
use crate::state::{Document, EntryId, Field};
use crate::store::Stack;
use crate::transaction::{Loaded, TransactionError};

/// One stack's reference to another of the same backend, as of its last update.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StackReference {
    /// The stack that holds the reference.
    pub reader: Stack,
    /// The reader's key. Pulumi reads secret outputs only under the same passphrase.
    pub readers_key: Option<SecretsProvider>,
    /// The reference's own URN, in the reader.
    pub urn: Urn,
    /// The stack that is read, which may be gone.
    pub read: StackId,
}

/// What [`Fleet::references`](super::Fleet::references) found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct StackReferences {
    /// In the order of the readers' names.
    pub found: Vec<StackReference>,
    /// The stacks that could not be read, any of which may be a reader too.
    pub unread: Vec<(Stack, TransactionError)>,
}

impl StackReferences {
    /// One reference for each other stack that reads `stack`.
    pub fn readers_of(&self, stack: &StackId) -> Vec<&StackReference> {
        let mut readers: Vec<_> = self.found.iter().filter(|it| it.read == *stack && it.reader.id() != stack).collect();
        readers.dedup_by_key(|reference| &reference.reader);
        readers
    }
}

impl StackReference {
    pub(super) fn all_in(loaded: &Loaded) -> Result<Vec<Self>, TransactionError> {
        let document = loaded.document()?;
        let Some(reader) = loaded.target().stack() else { return Ok(Vec::new()) };
        let reference = |(entry, read)| Self {
            reader: reader.clone(),
            readers_key: provider_of(document).ok().flatten(),
            urn: document[entry].urn().detached(),
            read,
        };
        Ok(stacks_read(reader, document).map(reference).collect())
    }
}

/// Each stack reference in the reader's `document`, with the stack that it names.
pub(super) fn stacks_read(reader: &Stack, document: &Document) -> impl Iterator<Item = (EntryId, StackId)> {
    let references = document.entries().filter(|(_, it)| it.resource_type() == STACK_REFERENCE_TYPE && it.is_live());
    references.filter_map(|(entry, resource)| {
        // The input may be a secret, and the id repeats it.
        let input = resource.field(Field::Inputs).and_then(|inputs| inputs.get("name")?.as_str());
        let mut name: StackRef = input.as_deref().or(resource.id())?.parse().ok()?;
        // Whoever updated the reader had a default organization, which need not be ours.
        name.organization = name.organization.or_else(|| reader.id().organization.clone());
        let read = reader.backend().resolve(&name, reader.id().project.as_ref()).ok()?;
        Some((entry, read.id().clone()))
    })
}
