//! The versions in which one resource changed, and who changed it.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use jiff::Timestamp;
use jsonptr::{Pointer, PointerBuf};
use schemars::JsonSchema;
use serde::Serialize;

use super::TaskError;
use crate::Digest;
use crate::base::window::Window;
use crate::diff::{Diff, PropertyChange, PropertyKind, ResourceChange, ResourceKind, is_secret};
use crate::history::{self, Source, Timeline, Version};
use crate::json::{Node, same_meaning};
use crate::keys::Keyring;
use crate::state::secrets::{self, Census};
use crate::state::select::{Filter, SelectError, Selector, select};
use crate::state::urn::Urn;
use crate::state::{Document, Field, Limits, Resource, Signed};
use crate::store::Stack;
use crate::transaction::{Target, TransactionError};

/// How many versions are read ahead.
const AT_ONCE: usize = 4;

/// Pulumi's bookkeeping, which changes when a line of the program moves.
const NOISE: [Field; 4] = [Field::Created, Field::Modified, Field::SourcePosition, Field::StackTrace];

/// What happened to a resource in one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum AmendmentKind {
    /// It is in the oldest version that is kept.
    Oldest,
    /// The version before does not have it.
    Added,
    /// Only the version before has it.
    Forgotten,
    /// Its name or the types in its URN changed, and perhaps more.
    Renamed,
    /// Its values changed.
    Changed,
}

/// A write that may have made a revision.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Cause {
    /// RFC 3339.
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// `USER@HOST` for suture's transactions. Pulumi records only the author of the program's commit.
    pub author: Option<String>,
    /// What was done, in a few words.
    pub summary: String,
}

/// How a resource differs between two versions that follow one another.
#[non_exhaustive]
pub struct Amendment<'a> {
    /// The first version that has the change.
    pub version: &'a Version,
    /// The last that does not.
    pub previous: Option<&'a Version>,
    /// Oldest first. There are two if no copy was kept between two writes.
    pub causes: Vec<Cause>,
    /// What happened.
    pub kind: AmendmentKind,
    /// As it is afterwards, or as it was if it is forgotten.
    pub resource: &'a Resource,
    /// Its URN before, if it was renamed.
    pub old_urn: Option<&'a Urn>,
    /// Secrets are decrypted where the key is at hand.
    pub changes: Vec<PropertyChange<'a>>,
    /// The places that are in the clear here but secret in a later version, and so need masking too.
    pub later_secrets: Vec<&'a Pointer>,
}

/// Follows one resource back through a stack's versions, and through its renames.
pub struct Blame<'a> {
    stack: &'a Stack,
    /// Newest first.
    versions: Vec<&'a Version>,
    keyring: &'a Keyring,
    limits: Limits,
}

/// A version that has been read.
struct Past<'a> {
    version: &'a Version,
    digest: Digest,
    document: Document,
}

/// The resource's live copy, or else its first.
fn record<'a>(document: &'a Document, urn: &Urn) -> Option<&'a Resource> {
    document.main_copy(urn).map(|entry| &document[entry])
}

impl<'a> Blame<'a> {
    /// Unless asked to, it opens only the keys that are at hand.
    pub fn new(timeline: &'a Timeline, keyring: &'a Keyring, limits: &Limits) -> Self {
        let runs = || timeline.versions().iter().filter(|version| version.source == Source::History);
        // A service has a version for every write, ours included. Backups repeat the history, if there is any.
        let sources: &[Source] = match runs().next() {
            Some(run) if run.key.is_none() => &[Source::Live, Source::History],
            Some(_) => &[Source::Live, Source::History, Source::Journal],
            None => &[Source::Live, Source::Backup, Source::Journal],
        };
        let versions = timeline.versions().iter().filter(|version| sources.contains(&version.source)).collect();
        Self { stack: timeline.stack(), versions, keyring, limits: *limits }
    }

    /// Opens the key of the newest version that can be read, which may prompt, so that it is at hand from now on.
    pub fn open_key(&self, target: &Target) -> Result<(), TaskError> {
        let newest = self.versions.iter().find_map(|version| version.document(&self.limits).ok());
        if let Some(document) = newest.filter(|document| matches!(secrets::provider_of(document), Ok(Some(_)))) {
            super::secrets::key(self.keyring, target, &document)?;
        }
        Ok(())
    }

    /// The last URN of the resource that `selector` means in the newest version in which it means any.
    pub fn find(&self, selector: &Selector, filter: &Filter) -> Result<Urn, TaskError> {
        let (mut first_miss, mut first_failure) = (None, None);
        for (age, version) in self.versions.iter().enumerate() {
            let document = match version.document(&self.limits) {
                Ok(document) => document,
                Err(error) => {
                    first_failure.get_or_insert(error);
                    continue;
                }
            };
            let entries = match select(&document, Some(selector), filter) {
                Ok(matches) => matches.entries,
                Err(error @ SelectError::Ambiguous { .. }) => return Err(TaskError::from(error)),
                Err(error) => {
                    first_miss.get_or_insert(error);
                    continue;
                }
            };
            let urn = document[entries[0]].urn().clone();
            if entries.iter().any(|entry| *document[*entry].urn() != urn) {
                return Err(TaskError::from(SelectError::ambiguous(&document, selector, &entries)));
            }
            return Ok(self.last_urn(age, document, urn));
        }
        let nothing = || SelectError::FilteredOut { selector: Some(selector.clone()) };
        Err(match (first_miss, first_failure) {
            (None, Some(failure)) => TaskError::of_version(failure),
            (miss, _) => TaskError::from(miss.unwrap_or_else(nothing)),
        })
    }

    /// What became of `urn`, which is in the `document` of the version at `age`.
    fn last_urn(&self, age: usize, mut document: Document, mut urn: Urn) -> Urn {
        for newer in self.versions[..age].iter().rev().filter_map(|version| version.document(&self.limits).ok()) {
            let renamed = counterpart(&Diff::between(Some(&newer), Some(&document)), &newer, &urn);
            (document, urn) = (newer, renamed.unwrap_or(urn));
        }
        urn.detached()
    }

    /// Gives `each` the revisions of the resource with this last URN, newest first, until it breaks. With a `pointer`,
    /// only those that change the value there. Returns why any versions were passed over.
    pub fn trace(
        &self,
        urn: &Urn,
        pointer: Option<&Pointer>,
        mut each: impl FnMut(Amendment<'_>) -> ControlFlow<()>,
    ) -> Vec<TransactionError> {
        let read = |version: &&'a Version| {
            let bytes = version.bytes_within(&self.limits)?;
            Ok(Past { version, digest: Digest::of(&bytes), document: version.parse(bytes, &self.limits)? })
        };
        let mut trail =
            Trail { stack: self.stack, keyring: self.keyring, pointer, urn: urn.clone(), secrets: BTreeSet::new() };
        let (mut newer, mut unreadable) = (None::<Past<'a>>, Vec::new());
        let window = Window { items: AT_ONCE, ..super::fleet::window(&self.limits) };
        let walked = window.run(
            &self.versions,
            |_| 0,
            read,
            |_, past| match past {
                Ok(past) => {
                    let flow =
                        newer.take().map_or(ControlFlow::Continue(()), |it| trail.step(Some(&past), &it, &mut each));
                    newer = Some(past);
                    flow.continue_value().ok_or(())
                }
                Err(error) => {
                    unreadable.push(error);
                    Ok(())
                }
            },
        );
        if let (Ok(()), Some(oldest)) = (walked, newer) {
            let _ = trail.step(None, &oldest, &mut each);
        }
        unreadable
    }
}

/// The URN that the resource `urn` of a diff's second state has in the first, `other`.
fn counterpart(diff: &Diff<'_>, other: &Document, urn: &Urn) -> Option<Urn> {
    let renames = || {
        let renamed = diff.resources().iter().filter(|change| change.kind == ResourceKind::Renamed);
        renamed.filter_map(|change| Some((change.before?.urn(), change.after?.urn())))
    };
    if let Some((old, _)) = renames().find(|(_, new)| *new == urn) {
        return Some(old.clone());
    }
    // The stack or the project may have had another name.
    let local = |urn: &Urn| urn.parts().map(|parts| (parts.qualified_type.to_owned(), parts.name.to_owned()));
    let namesakes = other.named(urn.name());
    let same = namesakes.iter().map(|entry| other[*entry].urn()).find(|it| local(it) == local(urn))?;
    // If that one was renamed, it is another resource, whose name this one took.
    renames().all(|(old, _)| old != same).then(|| same.clone())
}

/// What is carried from each version to the one before.
struct Trail<'a> {
    stack: &'a Stack,
    keyring: &'a Keyring,
    pointer: Option<&'a Pointer>,
    urn: Urn,
    /// Where the resource has had secrets so far.
    secrets: BTreeSet<PointerBuf>,
}

impl Trail<'_> {
    fn step(
        &mut self,
        older: Option<&Past<'_>>,
        newer: &Past<'_>,
        each: &mut impl FnMut(Amendment<'_>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if older.is_some_and(|older| older.digest == newer.digest) {
            return ControlFlow::Continue(());
        }
        let diff = Diff::between(older.map(|older| &older.document), Some(&newer.document));
        let old_urn = older.and_then(|older| counterpart(&diff, &older.document, &self.urn));
        let before = older.zip(old_urn.as_ref()).and_then(|(older, urn)| record(&older.document, urn));
        let after = record(&newer.document, &self.urn);
        if let Some(after) = after {
            let secrets = after.signed_values().filter(|(_, value)| matches!(value, Signed::Secret(_)));
            self.secrets.extend(secrets.map(|(node, _)| after.node().pointer_to(node.span().start)));
        }
        let is_rename =
            |change: &ResourceChange<'_>| change.kind == ResourceKind::Renamed && *change.resource.urn() == self.urn;
        let kind = match (older, before, after) {
            (None, ..) => AmendmentKind::Oldest,
            (_, None, _) => AmendmentKind::Added,
            (.., None) => AmendmentKind::Forgotten,
            _ if diff.resources().iter().any(is_rename) => AmendmentKind::Renamed,
            _ => AmendmentKind::Changed,
        };

        let opened =
            [(before, older), (after, Some(newer))].map(|(record, past)| self.opened(record?, &past?.document));
        // A secret that only one side has open would differ for certain.
        let [before, after] = match &opened {
            [old, new] if old.is_some() == before.is_some() && new.is_some() == after.is_some() => {
                [old.as_ref(), new.as_ref()]
            }
            _ => [before, after],
        };
        let Some(resource) = after.or(before) else { return ControlFlow::Continue(()) };
        let changes = self.changes(&diff, before, after);
        let is_news = !changes.is_empty() || (kind != AmendmentKind::Changed && self.pointer.is_none());
        let is_plain = |record: &Resource, at: &Pointer| record.node().locate(at).is_some_and(|it| !is_secret(it));
        let is_exposed = |at: &&Pointer| before.iter().chain(&after).any(|record| is_plain(record, at));
        if is_news {
            each(Amendment {
                version: newer.version,
                previous: older.map(|older| older.version),
                causes: causes(older, newer),
                kind,
                resource,
                old_urn: old_urn.as_ref().filter(|_| kind == AmendmentKind::Renamed),
                changes,
                later_secrets: self.secrets.iter().map(PointerBuf::as_ptr).filter(is_exposed).collect(),
            })?;
        }
        match (old_urn, older) {
            (Some(urn), _) => self.urn = urn.detached(),
            // Before this, the name was another resource's.
            (None, Some(older)) if record(&older.document, &self.urn).is_some() => return ControlFlow::Break(()),
            (None, _) => {}
        }
        ControlFlow::Continue(())
    }

    /// The record with its secrets decrypted, if the key is at hand. Pulumi encrypts them anew in many updates.
    fn opened(&self, record: &Resource, document: &Document) -> Option<Resource> {
        let mut record = record.clone();
        if Census::of(&record).encrypted > 0 {
            let key = self.keyring.open_unasked(&self.stack.key_request(secrets::provider_of(document).ok()??))?;
            secrets::reveal(&mut record, &*key).ok()?;
        }
        Some(record)
    }

    fn changes<'r>(
        &self,
        diff: &Diff<'r>,
        before: Option<&'r Resource>,
        after: Option<&'r Resource>,
    ) -> Vec<PropertyChange<'r>> {
        let mut changes = match (before, after) {
            (Some(_), Some(resource)) => {
                diff.properties(&ResourceChange { kind: ResourceKind::Changed, before, after, resource })
            }
            _ => vec![whole(PointerBuf::new(), before.map(Resource::node), after.map(Resource::node))],
        };
        let Some(pointer) = self.pointer else {
            let field =
                |change: &PropertyChange<'_>| change.pointer.first().map(|token| Field::named(&token.decoded()));
            changes.retain(|change| field(change).is_some_and(|field| field.is_none_or(|it| !NOISE.contains(&it))));
            return changes;
        };
        changes.into_iter().filter_map(|change| narrowed(change, pointer)).collect()
    }
}

fn whole<'a>(pointer: PointerBuf, before: Option<Node<'a>>, after: Option<Node<'a>>) -> PropertyChange<'a> {
    let kind = match (before, after) {
        (None, _) => PropertyKind::Added,
        (_, None) => PropertyKind::Removed,
        _ => PropertyKind::Changed,
    };
    PropertyChange { pointer, kind, before, after, loss: None }
}

/// As much of `change` as concerns the value at `pointer`. A secret is never taken apart.
fn narrowed<'a>(mut change: PropertyChange<'a>, pointer: &Pointer) -> Option<PropertyChange<'a>> {
    if change.pointer.starts_with(pointer) {
        return Some(change);
    }
    for token in pointer.strip_prefix(&change.pointer).filter(|_| pointer.starts_with(&change.pointer))?.tokens() {
        if change.before.into_iter().chain(change.after).any(is_secret) {
            break;
        }
        let step = PointerBuf::from_tokens([token]);
        let [before, after] = [change.before, change.after].map(|side| side?.locate(&step));
        change = whole(change.pointer.concat(&step), before, after);
    }
    match (change.before, change.after) {
        (None, None) => None,
        (Some(before), Some(after)) if same_meaning(before, after) => None,
        _ => Some(change),
    }
}

/// The journal keeps the state before a write, and Pulumi the state after one.
fn causes(older: Option<&Past<'_>>, newer: &Past<'_>) -> Vec<Cause> {
    let mut causes = Vec::new();
    if let Some(record) = older.and_then(|older| older.version.record.as_deref()) {
        let author = Some(format!("{}@{}", record.user, record.host));
        causes.push(Cause { time: record.time, author, summary: history::summary(record) });
        if record.files.iter().any(|file| file.after == Some(newer.digest)) {
            return causes;
        }
    }
    let time = newer.version.time;
    if matches!(newer.version.source, Source::History | Source::Backup) {
        let event = newer.version.event();
        causes.push(Cause {
            time,
            author: event.author,
            summary: event.summary.trim_start_matches("after ").to_owned(),
        });
    } else if older.is_some() {
        causes.push(Cause { time, author: None, summary: "a write that left no record".to_owned() });
    }
    causes
}
