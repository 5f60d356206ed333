//! Reads a stack's past for what its state has lost.

use foldhash::{HashMap, HashSet};

use super::examine::AT_ONCE;
use super::{Source, Timeline, Version};
use crate::base::names::StackId;
use crate::repair::{Past, Search};
use crate::state::secrets::SecretsProvider;
use crate::state::urn::Urn;
use crate::state::{Document, Field, Limits, OperationKind, Resource};
use crate::storage::{StorageError, together};
use crate::store::Stack;
use crate::transaction::{Target, TransactionError};

/// Whether `document` lacks anything that [`Timeline::consult`] could find.
pub(crate) fn is_worth_consulting(document: &Document) -> bool {
    !Search::new(document).is_done() || has_doubled_create(document)
}

fn has_doubled_create(document: &Document) -> bool {
    let creates = document.pending().iter().filter(|operation| operation.kind == OperationKind::Creating);
    creates.filter_map(|create| create.resource.as_ref()).any(|record| document.live_copy(record.urn()).is_some())
}

impl Timeline {
    /// The copies of what the stack really was, newest first.
    pub(crate) fn past(&self) -> impl Iterator<Item = &Version> {
        self.versions().iter().filter(|version| !matches!(version.source, Source::Live | Source::Abandoned))
    }

    /// Looks for all that `document`, the stack's state, lacks. Copies that cannot be read are passed over.
    pub(crate) fn consult(
        &self,
        document: &Document,
        settings_key: Option<SecretsProvider>,
        limits: &Limits,
    ) -> Result<Past, TransactionError> {
        let mut search = Search::new(document);
        for version in self.past() {
            if search.is_done() {
                break;
            }
            if let Ok(earlier) = version.document(limits) {
                search.look_in(&earlier, version.name.as_str());
            }
        }
        let mut past = search.finish(settings_key);
        past.elsewhere = self.moved_away(past.lost_objects(document), limits)?;
        if has_doubled_create(document) {
            past.last_success = self.past().find(|it| it.follows_success()).and_then(|it| it.document(limits).ok());
        }
        Ok(past)
    }

    /// For each of this stack's former records whose object another stack of the backend has now, that stack.
    ///
    /// Stacks in different accounts often share ids. So the other entry must also have been created at the same moment,
    /// or be in a stack that one of our transactions had in common with this one. Only a stack that is damaged, too
    /// large or closed to us is passed over.
    pub(crate) fn moved_away<'a>(
        &self,
        records: impl Iterator<Item = &'a Resource>,
        limits: &Limits,
    ) -> Result<HashMap<Urn, StackId>, TransactionError> {
        let owned = records.filter(|record| record.has_object() && !record.has(Field::External));
        let lost: HashMap<_, _> = owned.filter_map(|it| Some(((it.resource_type(), it.id()?), it))).collect();
        let mut elsewhere = HashMap::default();
        if lost.is_empty() {
            return Ok(elsewhere);
        }
        let transactions = self.versions().iter().filter_map(|version| version.record.as_deref());
        let partners: HashSet<&StackId> = transactions.flat_map(|it| &it.stacks).map(|stack| &stack.id).collect();
        let backend = self.stack().backend();
        let mut others = match backend.stacks() {
            Err(StorageError::Refused { .. }) => partners.iter().map(|id| backend.stack((*id).clone())).collect(),
            stacks => stacks?,
        };
        others.retain(|other| other != self.stack());
        let search = |other: &Stack| {
            let loaded = match Target::Stack(other.clone()).load(limits) {
                Err(TransactionError::Unreadable { .. } | TransactionError::Storage(StorageError::Refused { .. })) => {
                    return Ok(Vec::new());
                }
                loaded => loaded?,
            };
            let mut found = Vec::new();
            for entry in loaded.readable().into_iter().flat_map(Document::resources) {
                let Some(record) = entry.id().and_then(|id| lost.get(&(entry.resource_type(), id))) else { continue };
                let is_same = match record.created().zip(entry.created()) {
                    Some((then, now)) => then == now,
                    None => partners.contains(other.id()),
                };
                if is_same && !entry.has(Field::External) {
                    found.push((record.urn().clone(), other.id().clone()));
                }
            }
            Ok::<_, TransactionError>(found)
        };
        for batch in others.chunks(AT_ONCE) {
            elsewhere.extend(together(backend.storage().is_remote(), batch, search)?.into_iter().flatten());
        }
        Ok(elsewhere)
    }
}

impl Version {
    fn follows_success(&self) -> bool {
        let update = self.update.as_ref().and_then(|file| file.read().ok());
        // A change of the state alone says nothing of the cloud.
        update.is_some_and(|update| update.result == "succeeded" && !matches!(&*update.kind, "edit" | "repair"))
    }
}
