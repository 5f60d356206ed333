//! From what was typed in a buffer to the state that it asks for.

use foldhash::{HashMap, HashSet};
use jsonptr::Pointer;

use super::keys::{self, Struct};
use super::merge::merge;
use super::typed::nearest_token;
use super::{Buffer, Key, Problem, Typed, pairing, records, secrecy};
use crate::json::{Node, Span, field_matches, same_meaning};
use crate::state::secrets::{self, KeyServiceError, unusable_plaintext};
use crate::state::{DEPLOYMENT_FIELDS, Document, EntryId, Resource};
use crate::verify::{Anchor, Code, Finding, Scope, new_errors};

const URN: &Pointer = Pointer::from_static("/urn");

/// A state with a buffer's changes.
pub struct Merged {
    pub document: Document,
    /// What is wrong with the buffer itself. [`Merged::errors`] adds what is wrong with the state.
    pub problems: Vec<Problem>,
    before: Document,
    typed: Typed,
    /// From the document's entries to the typed ones.
    sources: HashMap<EntryId, EntryId>,
}

/// Whether a key at the top of a buffer is the buffer's own, rather than one of the frame.
pub(super) fn is_ours(key: &str) -> bool {
    key == "$schema" || field_matches(key, "resources")
}

impl Buffer {
    /// Changes the state as `typed` differs from the buffer's text. Changes that the state has had since are kept.
    pub fn revise(&self, typed: Typed, key: Key<'_>) -> Result<Merged, KeyServiceError> {
        let (document, before) = (self.stored.clone(), self.stored.clone());
        let mut revision = Merged { document, problems: Vec::new(), before, typed, sources: HashMap::default() };
        revision.take_frame(self, key)?;
        let changed = revision.take_records(self, key)?;
        if let Err(collision) = records::follow(&mut revision.document, &self.stored, &changed) {
            let culprit = changed.iter().find(|id| *self.stored[**id].urn() == collision.from);
            let span = culprit.and_then(|id| revision.urn_of(*id));
            revision.problems.push(Problem::new(span, collision));
        }
        if self.is_partial() {
            records::mend_order(&mut revision.document, &self.stored);
        }
        if let Err(error) = revision.document.follow_features(&self.stored) {
            revision.problems.push(Problem::new(None, error));
        }
        Ok(revision)
    }
}

impl Merged {
    /// The buffer's problems and the errors that the state did not have before, in the order of the buffer.
    pub fn errors(&self, scope: &Scope) -> Vec<Problem> {
        let findings = new_errors(Some(&self.before), &self.document, scope);
        let found = findings.iter().map(|finding| Problem::new(self.locate(finding), &finding.message));
        let mut errors: Vec<Problem> = self.problems.iter().cloned().chain(found).collect();
        errors.sort_by_key(|problem| problem.span.as_ref().map(|span| span.start));
        errors
    }

    /// Where a finding about [`Merged::document`] shows in the buffer, if it does.
    pub fn locate(&self, finding: &Finding) -> Option<Span> {
        let on_key = matches!(finding.code, Code::MisspeltKey | Code::DuplicateKey);
        let Anchor::Entry(id) = finding.anchor else {
            let frame = self.document.frame();
            let deployment = frame.pointer_to(self.document.deployment()?.span().start);
            let pointer = Pointer::parse(&finding.pointer).ok()?.strip_prefix(&deployment)?;
            self.typed.deployment().field(&pointer.first()?.decoded())?;
            return self.typed.in_frame(nearest_token(self.typed.deployment(), pointer, on_key));
        };
        let pointer = self.document[id].node().pointer_to(finding.offset);
        self.source(id).and_then(|source| self.token(source, &pointer, on_key)).or_else(|| {
            finding.affected.iter().find_map(|anchor| match anchor {
                Anchor::Entry(id) => self.urn_of(*id),
                _ => None,
            })
        })
    }

    /// The entry of [`Typed::document`] that an entry of [`Merged::document`] came from.
    pub fn source(&self, id: EntryId) -> Option<EntryId> {
        self.sources.get(&id).copied()
    }

    fn urn_of(&self, id: EntryId) -> Option<Span> {
        self.token(self.source(id)?, URN, false)
    }

    fn token(&self, source: EntryId, pointer: &Pointer, on_key: bool) -> Option<Span> {
        self.typed.in_entry(source, nearest_token(self.typed.document()[source].node(), pointer, on_key))
    }

    fn conflict(&mut self, span: Option<Span>, what: impl std::fmt::Display) {
        let message = format!("{what} since this draft was made");
        self.problems.push(Problem { is_conflict: true, ..Problem::new(span, message) });
    }

    fn take_frame(&mut self, buffer: &Buffer, key: Key<'_>) -> Result<(), KeyServiceError> {
        let typed = self.typed.clone();
        let (new, original) = (typed.deployment(), buffer.original.deployment());
        let faults = keys::faults(new, &[original], Struct::Deployment);
        self.problems.extend(faults.into_iter().map(|(span, message)| Problem::new(typed.in_frame(span), message)));

        let is_same = |a: Option<Node<'_>>, b: Option<Node<'_>>| match a.zip(b) {
            Some((a, b)) => same_meaning(a, b),
            None => a.is_none() && b.is_none(),
        };
        let is_selection = original.members().all(|member| is_ours(&member.name()));
        for member in new.members().chain(original.members()).filter(|member| !is_ours(&member.name())) {
            let written = member.name();
            let known = DEPLOYMENT_FIELDS.iter().copied().find(|field| field_matches(&written, field));
            let name = known.unwrap_or(&written);
            let (value, before, present) =
                (new.field(name), original.field(name), self.document.deployment_field(name));
            let is_unknown = known.is_none() && before.is_none();
            if is_unknown || is_same(value, before) || is_same(value, present) {
                continue;
            }
            let span = value.and_then(|_| typed.in_frame(member.key.span()));
            let (is_present, has_moved_on) = (present.is_some(), !is_same(before, present));
            if is_selection && is_present {
                self.problems.push(Problem::new(span, format!("to change `{name}`, edit without a selector")));
                continue;
            } else if has_moved_on {
                self.conflict(span, format_args!("`{name}` was changed in the state too"));
            }
            match value.filter(|_| is_present) {
                Some(value) => self.document.edit_frame(|document, splice| {
                    document.deployment_field(name).into_iter().for_each(|old| splice.reconcile(old, value));
                }),
                None => self.document.set_deployment_field(name, value),
            }
        }

        let stored: HashSet<&str> = buffer.stored.pending_records().map(Resource::text).collect();
        let mut outcome = Ok(());
        self.document.edit_pending(|_, record| match stored.contains(record.text()) {
            true => record.clone(),
            false => secrecy::sealed(record, None, key).map_err(|error| outcome = Err(error)).unwrap_or(record.clone()),
        });
        outcome
    }

    /// Returns the entries that were there before and have changed.
    fn take_records(&mut self, buffer: &Buffer, key: Key<'_>) -> Result<Vec<EntryId>, KeyServiceError> {
        let typed = self.typed.clone();
        let originals: Vec<&Resource> = buffer.original.document().resources().collect();
        let partners = pairing::with_renames(&originals, &typed.document().resources().collect::<Vec<_>>());
        let (mut changed, mut placed) = (Vec::new(), Vec::new());
        let mut is_kept = vec![false; originals.len()];

        for ((source, new), partner) in typed.document().entries().zip(&partners) {
            partner.iter().for_each(|index| is_kept[*index] = true);
            let (original, entry) =
                (partner.map(|index| originals[index]), partner.and_then(|index| buffer.entries[index]));
            let is_touched = original.is_none_or(|original| !original.is_identical(new));
            if is_touched {
                self.check(source, original);
            }
            let id = match (original, entry) {
                (Some(original), Some(id)) => {
                    if is_touched {
                        let (stored, shown) = (&buffer.stored[id], &buffer.shown[id]);
                        let merged = self.merged(source, original, shown);
                        let sealed = secrecy::sealed(&merged, Some([stored, shown]), key)?;
                        self.document.replace(id, records::reconciled(stored, &sealed));
                        changed.extend((!self.document[id].is_identical(stored)).then_some(id));
                    }
                    id
                }
                (Some(original), None) if same_meaning(original.node(), new.node()) => continue,
                _ => {
                    if original.is_some() {
                        let span = self.token(source, URN, false);
                        self.conflict(span, format_args!("{} has left the state, or got another URN,", new.name()));
                    }
                    self.document.push(&secrecy::sealed(new, None, key)?)
                }
            };
            self.sources.insert(id, source);
            placed.push(id);
        }

        let mut removed = Vec::new();
        for (index, id) in buffer.entries.iter().enumerate().filter(|(index, _)| !is_kept[*index]) {
            let Some(id) = *id else { continue };
            if !same_meaning(originals[index].node(), buffer.shown[id].node()) {
                self.conflict(None, format_args!("{}, which is removed here, was changed", originals[index].name()));
            }
            removed.push(id);
        }
        let order = arranged(&buffer.stored, &placed, &removed, !partners.iter().flatten().is_sorted());
        self.document.remove(&removed);
        self.document.reorder(order);
        Ok(changed)
    }

    /// Notes what is wrong with a record that was typed or changed.
    fn check(&mut self, source: EntryId, original: Option<&Resource>) {
        let new = &self.typed.document()[source];
        let mut faults = keys::faults(new.node(), original.map(Resource::node).as_slice(), Struct::Record);
        let unusable = unusable_plaintext(new).filter(|_| original.and_then(unusable_plaintext).is_none());
        faults.extend(unusable.map(|(node, message)| (node.get("plaintext").unwrap_or(node).span(), message.into())));
        faults.extend(records::check_version(&self.before, original, new).err().map(|error| (0..1, error.to_string())));
        let problems =
            faults.into_iter().map(|(span, message)| Problem::new(self.typed.in_entry(source, span), message));
        self.problems.extend(problems);
    }

    /// The typed record, with any changes that the state has had since `original` was shown.
    fn merged(&mut self, source: EntryId, original: &Resource, present: &Resource) -> Resource {
        let new = self.typed.document()[source].clone();
        if same_meaning(original.node(), present.node()) {
            return new;
        }
        let (value, conflicts) = merge(&original.to_value(), &new.to_value(), &present.to_value());
        for place in conflicts {
            let what = format!("{place} of {} was changed in the state too", new.name());
            self.conflict(self.token(source, &place, false), what);
        }
        let merged = records::with_value(present, &value);
        // A state that was written again has new ciphertext, perhaps under another key.
        let current: HashSet<_> = secrets::ciphertexts(present).collect();
        let older: HashSet<_> = secrets::ciphertexts(original).collect();
        if secrets::ciphertexts(&merged).any(|text| older.contains(&text) && !current.contains(&text)) {
            let span = self.token(source, URN, false);
            self.conflict(span, format_args!("a secret that {} holds here was encrypted again", new.name()));
        }
        merged
    }
}

/// The new order. The buffer's entries take the places that they had, and a new one follows its predecessor there.
fn arranged(stored: &Document, placed: &[EntryId], removed: &[EntryId], is_reordered: bool) -> Vec<EntryId> {
    let mut followers: HashMap<Option<EntryId>, Vec<EntryId>> = HashMap::default();
    let mut kept = Vec::new();
    for id in placed {
        match stored.position(*id) {
            Some(_) => kept.push(*id),
            None => followers.entry(kept.last().copied()).or_default().push(*id),
        }
    }
    let (in_buffer, removed): (HashSet<_>, HashSet<_>) = (kept.iter().collect(), removed.iter().collect());
    let (mut order, mut in_typed_order) = (Vec::with_capacity(stored.len()), kept.iter());
    for id in stored.ids() {
        if in_buffer.contains(id) || removed.contains(id) {
            order.extend(followers.remove(&None).unwrap_or_default());
        }
        if in_buffer.contains(id) {
            let id = *in_typed_order.next().filter(|_| is_reordered).unwrap_or(id);
            order.extend([id].into_iter().chain(followers.remove(&Some(id)).unwrap_or_default()));
        } else if !removed.contains(id) {
            order.push(*id);
        }
    }
    order.extend(followers.remove(&None).unwrap_or_default());
    order
}
