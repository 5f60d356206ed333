//! A whole checkpoint or export.

use std::ops;
use std::sync::Arc;

use jsonptr::PointerBuf;

use super::entries::Entries;
use super::envelope::Outline;
use super::frame::Frame;
use super::index::{By, Index};
use super::{
    CHECKPOINT_FIELDS, Compression, DEPLOYMENT_FIELDS, ENVELOPE_FIELDS, EntryId, Envelope, Field, PendingOperation,
    Resource, UrnMap,
};
use crate::base::text::Encoding;
use crate::json::{Member, NewChild, Node, Span, Splice, Style};
use crate::state::urn::{ProviderRef, Urn};

/// A state that writes back exactly as it was read, apart from what was edited.
///
/// It has two parts: the list of resources, whose entries are addressed by [`EntryId`], and the *frame*, which is all
/// the rest, pending operations included. A clone shares all text with the original, so it is a cheap snapshot.
#[derive(Clone)]
pub struct Document {
    pub(super) frame: Arc<Frame>,
    pub(super) entries: Entries,
    index: Index,
    pub(super) compression: Compression,
    encoding: Encoding,
}

impl ops::Index<EntryId> for Document {
    type Output = Resource;

    /// A removed entry is still what it last was.
    fn index(&self, id: EntryId) -> &Resource {
        self.entries.get(id)
    }
}

/// Reading.
impl Document {
    pub(super) fn assemble(frame: Frame, entries: Entries, compression: Compression, encoding: Encoding) -> Self {
        Self { frame: Arc::new(frame), entries, index: Index::default(), compression, encoding }
    }

    pub(crate) fn envelope(&self) -> Envelope {
        self.frame.envelope
    }

    /// The format version, 0 if none is stated.
    pub fn version(&self) -> u8 {
        self.frame.version
    }

    /// Whether Pulumi reads `field` in this file's version. A wrapper without a version is taken to be current.
    pub(crate) fn reads(&self, field: Field) -> bool {
        field.since_version() <= self.version() || (self.version() == 0 && self.envelope() != Envelope::Bare)
    }

    /// That of the file from which it was read.
    pub fn compression(&self) -> Compression {
        self.compression
    }

    /// How the file was encoded. A document is always written as plain UTF-8.
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub(crate) fn style(&self) -> &Style {
        &self.frame.style
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The entries in the order of the file.
    pub fn ids(&self) -> &[EntryId] {
        self.entries.order()
    }

    /// Each entry with its record, in the order of the file.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (EntryId, &Resource)> + ExactSizeIterator {
        self.ids().iter().map(|id| (*id, &self[*id]))
    }

    /// Each record, in the order of the file.
    pub fn resources(&self) -> impl DoubleEndedIterator<Item = &Resource> + ExactSizeIterator {
        self.entries().map(|(_, resource)| resource)
    }

    /// An entry's index in the list, unless it is not in it.
    pub fn position(&self, id: EntryId) -> Option<usize> {
        self.entries.position(id)
    }

    /// The entries that have this URN.
    pub fn copies(&self, urn: &Urn) -> Vec<EntryId> {
        self.index.find(&self.entries, By::Urn(urn))
    }

    pub(crate) fn live_copy(&self, urn: &Urn) -> Option<EntryId> {
        self.copies(urn).into_iter().find(|id| self[*id].is_live())
    }

    /// The copy that stands for all with this URN: the live one, or else the first.
    pub(crate) fn main_copy(&self, urn: &Urn) -> Option<EntryId> {
        let copies = self.copies(urn);
        copies.iter().find(|id| self[**id].is_live()).or(copies.first()).copied()
    }

    /// The entry that a provider reference means.
    pub(crate) fn provider(&self, reference: &ProviderRef) -> Option<EntryId> {
        self.copies(reference.urn()).into_iter().find(|id| self[*id].answers_to(reference))
    }

    /// The entries whose URNs end in this name.
    pub fn named(&self, name: &str) -> Vec<EntryId> {
        self.index.find(&self.entries, By::Name(name))
    }

    /// The entries that mention this URN at any [site](super::Site).
    pub fn referrers(&self, urn: &Urn) -> Vec<EntryId> {
        self.index.find(&self.entries, By::Mention(urn))
    }

    /// The resource that stands for the stack itself.
    pub fn root(&self) -> Option<EntryId> {
        self.entries.first(Resource::is_root)
    }

    /// The operations that an update began and did not see end.
    pub fn pending(&self) -> &[PendingOperation] {
        &self.frame.pending
    }

    /// The records inside pending operations.
    pub(crate) fn pending_records(&self) -> impl Iterator<Item = &Resource> {
        self.pending().iter().filter_map(|operation| operation.resource.as_ref())
    }

    /// Every resource record: the entries, then those inside pending operations.
    pub fn records(&self) -> impl Iterator<Item = &Resource> {
        self.resources().chain(self.pending_records())
    }

    /// The top of the frame: the file's JSON with the list of resources emptied.
    pub(crate) fn frame(&self) -> Node<'_> {
        self.frame.root()
    }

    /// The object in the frame that holds `stack` and `latest`. An export has none.
    pub(crate) fn checkpoint(&self) -> Option<Node<'_>> {
        Outline::of(self.frame())?.checkpoint
    }

    /// The deployment in the frame. A stack that was never deployed has none.
    pub fn deployment(&self) -> Option<Node<'_>> {
        self.frame.deployments().next_back()
    }

    /// One of `DEPLOYMENT_FIELDS`, unless it is absent or `null`.
    pub fn deployment_field(&self, name: &str) -> Option<Node<'_>> {
        self.frame.deployment_field(name)
    }

    /// The manifest's time, unless it is unset.
    pub fn last_update(&self) -> Option<jiff::Timestamp> {
        let time: jiff::Timestamp = self.deployment_field("manifest")?.string_field("time")?.parse().ok()?;
        Some(time).filter(|time| time.as_second() > 0)
    }

    /// The members of the frame that lead to the resources, each with the name that Pulumi looks for.
    pub(crate) fn path_to_resources(&self) -> Vec<(Member<'_>, &'static str)> {
        Outline::of(self.frame()).map(|outline| outline.path).unwrap_or_default()
    }

    /// The pointer to the list of resources, with keys spelt as in the file.
    pub(crate) fn resources_pointer(&self) -> PointerBuf {
        self.frame.resources.as_ref().map(|list| self.frame().pointer_to(list.start)).unwrap_or_default()
    }

    /// The strings in the frame that hold a URN for a snippet.
    pub fn snippet_references(&self) -> impl Iterator<Item = (Node<'_>, Urn)> {
        let snippets = self.deployment_field("snippets").into_iter().flat_map(|list| list.elements());
        let strings = snippets.filter_map(|snippet| snippet.field("references")).flat_map(|map| map.members());
        strings.filter_map(|member| Some((member.value, Urn::as_written(&*member.value.as_str()?))))
    }

    /// Where an entry is in the text that was loaded, unless it is new or was edited.
    pub fn source_span(&self, id: EntryId) -> Option<Span> {
        self.entries.source_span(id)
    }

    /// Where an offset in the frame is in the text that was loaded, if the frame was not edited since.
    pub fn source_offset(&self, frame_offset: usize) -> usize {
        let cut = &self.entries.origin.inside;
        if frame_offset < cut.start { frame_offset } else { frame_offset + cut.len() }
    }

    /// Whether one was made from the other by editing, so that their entries' ids correspond.
    pub(crate) fn shares_entries_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.entries.origin, &other.entries.origin)
    }

    /// Whether both would be written as the same text.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.frame.text == other.frame.text
            && self.len() == other.len()
            && self.resources().zip(other.resources()).all(|(mine, theirs)| mine.is_identical(theirs))
    }

    /// The URNs that entries have changed since `earlier`, a snapshot of this document.
    pub(crate) fn renames_since(&self, earlier: &Self) -> UrnMap {
        let survivors =
            earlier.entries().filter(|(id, _)| self.shares_entries_with(earlier) && self.position(*id).is_some());
        let (mut renames, mut live) = (UrnMap::default(), Vec::new());
        let mut lacks_live_copy = foldhash::HashMap::default();
        for (id, old) in survivors.filter(|(id, old)| !old.is_identical(&self[*id]) && old.urn() != self[*id].urn()) {
            let rename = (old.urn().clone(), self[id].urn().clone());
            if old.is_live() {
                live.push(rename);
            } else if *lacks_live_copy.entry(old.urn()).or_insert_with(|| earlier.live_copy(old.urn()).is_none()) {
                renames.extend([rename]);
            }
        }
        renames.extend(live);
        renames
    }
}

/// Editing the list. None of these looks at references; the operations in `ops` do.
impl Document {
    /// Gives an entry another record. No reference follows.
    pub fn replace(&mut self, id: EntryId, resource: Resource) {
        if !resource.is_identical(&self[id]) {
            self.entries.replace(id, resource);
            self.index.add(&self.entries, id);
        }
    }

    /// Adds an entry, laid out in this document's style.
    pub(crate) fn insert(&mut self, position: usize, resource: &Resource) -> EntryId {
        if self.frame.resources.is_none() {
            self.set_deployment_field("resources", Some(Node::whole("[]")));
        }
        let resource = self.fitted(resource);
        let id = self.entries.insert(position.min(self.len()), resource);
        self.index.add(&self.entries, id);
        id
    }

    pub(crate) fn push(&mut self, resource: &Resource) -> EntryId {
        self.insert(self.len(), resource)
    }

    /// `resource` laid out as an entry of this document, for one that comes from elsewhere.
    pub fn fitted(&self, resource: &Resource) -> Resource {
        resource.restyled(self.style(), &self.style().deeper(self.frame.list_margin()))
    }

    /// Takes entries out. The edges to them stay.
    pub fn remove(&mut self, ids: &[EntryId]) {
        self.entries.remove(ids);
        // The index keeps what was removed, which may now be most of it.
        if ids.len() > self.len() {
            self.index = Index::default();
        }
    }

    /// # Panics
    /// If `order` is not a permutation of [`Document::ids`].
    pub fn reorder(&mut self, order: Vec<EntryId>) {
        self.entries.reorder(order);
    }

    /// Replaces every record, in entries and in pending operations, with what `edit` makes of it.
    pub(crate) fn edit_records(&mut self, mut edit: impl FnMut(&Resource) -> Resource) {
        for id in self.ids().to_vec() {
            self.replace(id, edit(&self[id]));
        }
        self.edit_pending(|_, resource| edit(resource));
    }
}

/// Editing the frame.
impl Document {
    /// The general edit: `edit` gets a snapshot to find nodes in, and a splice over that snapshot's frame.
    ///
    /// # Panics
    /// If the edit removes the envelope, or the list of a document that has entries.
    pub(crate) fn edit_frame(&mut self, edit: impl for<'a> FnOnce(&'a Self, &mut Splice<'a>)) {
        let mut splice = Splice::new(self.frame());
        edit(self, &mut splice);
        if !splice.is_empty() {
            let frame = Frame::read(splice.finish()).filter(|frame| frame.resources.is_some() || self.is_empty());
            self.frame = Arc::new(frame.expect("an edit of the frame keeps the place of the resources"));
        }
    }

    /// Makes a file that was not plain UTF-8 count as edited, so that it is written again.
    pub(crate) fn reencode(&mut self) {
        self.encoding = Encoding::Utf8;
    }

    /// Sets or removes `version` or `features`.
    pub(crate) fn set_envelope_field(&mut self, name: &str, value: Option<Node<'_>>) {
        self.edit_frame(|document, splice| splice.set_field(document.frame(), name, value, ENVELOPE_FIELDS));
    }

    /// Sets or removes one of `DEPLOYMENT_FIELDS`. A stack that was never deployed gets a deployment for it.
    pub fn set_deployment_field(&mut self, name: &str, value: Option<Node<'_>>) {
        if self.deployment().is_none() && value.is_some() {
            self.set_deployment(Some(Node::whole(
                r#"{"manifest":{"time":"0001-01-01T00:00:00Z","magic":"","version":""}}"#,
            )));
        }
        self.edit_frame(|document, splice| {
            for (age, deployment) in document.frame.deployments().rev().enumerate() {
                splice.set_field(deployment, name, value.filter(|_| age == 0), DEPLOYMENT_FIELDS);
            }
        });
    }

    pub(super) fn set_deployment(&mut self, deployment: Option<Node<'_>>) {
        self.edit_frame(|document, splice| match document.checkpoint() {
            Some(checkpoint) => splice.set_field(checkpoint, "latest", deployment, CHECKPOINT_FIELDS),
            None => splice.set_field(
                document.frame(),
                "deployment",
                deployment.or(Some(Node::whole("null"))),
                ENVELOPE_FIELDS,
            ),
        });
    }

    /// Replaces the record in each pending operation with what `edit` makes of it and its operation's index.
    pub(crate) fn edit_pending(&mut self, mut edit: impl FnMut(usize, &Resource) -> Resource) {
        if self.pending().is_empty() {
            return;
        }
        self.edit_frame(|document, splice| {
            for (index, (operation, node)) in document.pending().iter().zip(document.pending_nodes()).enumerate() {
                let Some(old) = &operation.resource else { continue };
                let new = edit(index, old);
                if let Some(record) = node.field("resource").filter(|_| !new.is_identical(old)) {
                    splice.replace_verbatim(record, new.node());
                }
            }
        });
    }

    /// The elements of `pending_operations` in the frame, in step with [`Document::pending`].
    pub fn pending_nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.deployment_field("pending_operations").into_iter().flat_map(|list| list.elements())
    }

    /// Removes the pending operations for which `keep` returns false, and the list itself with the last one.
    pub fn retain_pending(&mut self, mut keep: impl FnMut(usize, &PendingOperation) -> bool) {
        let kept: Vec<bool> =
            self.pending().iter().enumerate().map(|(index, operation)| keep(index, operation)).collect();
        if kept.contains(&true) {
            self.edit_frame(|document, splice| {
                if let Some(list) = document.deployment_field("pending_operations") {
                    splice.edit_children(list, |index, _, _| !kept[index], &[]);
                }
            });
        } else if !kept.is_empty() {
            self.set_deployment_field("pending_operations", None);
        }
    }

    /// Appends pending operations, such as another document's [`Document::pending_nodes`].
    pub(crate) fn push_pending(&mut self, operations: &[Node<'_>]) {
        if self.pending().is_empty() && !operations.is_empty() {
            self.set_deployment_field("pending_operations", Some(Node::whole("[]")));
        }
        let before = self.pending().len();
        let new: Vec<_> = operations.iter().map(|value| NewChild { before, key: None, value: *value }).collect();
        self.edit_frame(|document, splice| {
            if let Some(list) = document.deployment_field("pending_operations") {
                splice.edit_children(list, |_, _, _| false, &new);
            }
        });
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.resources()).finish()
    }
}
