//! How the cloud differs from a state, and writing the part of that which a user accepts.

use foldhash::{HashMap, HashSet};
use jsonptr::PointerBuf;

use super::steps::Job;
use super::{Done, Selection, StepError, TaskError, secrets, summarised};
use crate::diff::Diff;
use crate::keys::Keyring;
use crate::ops::{self, DeleteOptions, Ignored, Reading};
use crate::pulumi::{Pulumi, can_read};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Field, Resource};
use crate::transaction::Target;

/// How many other objects of a provider are read too, to tell a deleted object from the wrong credentials.
const MOST_BYSTANDERS: usize = 3;

/// What the cloud says of some of a state's resources. Their secrets are decrypted.
pub struct Drift {
    /// The state.
    pub recorded: Document,
    /// The same with the cloud's values, and without what is gone. It is for comparing, since edges may dangle.
    pub actual: Document,
    /// The providers none of whose objects was found, as happens with the credentials of another account.
    pub blind_providers: Vec<Urn>,
    /// The resources whose provider only a running framework can ask, and of which nothing is therefore known.
    pub unread: Vec<Urn>,
    readings: Vec<(EntryId, Reading)>,
    gone: Vec<EntryId>,
}

fn should_exist(record: &Resource) -> bool {
    record.has_object() && !record.has(Field::PendingReplacement)
}

impl Drift {
    /// Has Pulumi read the objects of `entries`. Without any, it does not run. The values at the pointers in
    /// `ignore` do not count, in either the inputs or the outputs.
    pub fn find(
        pulumi: &Pulumi<'_>,
        keyring: &Keyring,
        target: &Target,
        document: &Document,
        entries: &[EntryId],
        ignore: &[PointerBuf],
    ) -> Result<Self, TaskError> {
        let objects = entries.iter().copied().filter(|id| should_exist(&document[*id]));
        let (chosen, unread): (Vec<EntryId>, _) = objects.partition(|id| can_read(target, &document[*id]));
        let mut drift = Self {
            recorded: document.clone(),
            actual: document.clone(),
            blind_providers: Vec::new(),
            unread: unread.iter().map(|id| document[*id].urn().detached()).collect(),
            readings: Vec::new(),
            gone: Vec::new(),
        };
        if chosen.is_empty() {
            return Ok(drift);
        }
        let asked = with_bystanders(document, &chosen);
        let refreshed = pulumi.refreshed(target, &with_only_objects(document, &asked))?;
        let found = |id: &EntryId| counterpart(&refreshed, &document[*id]);
        drift.blind_providers = blind_providers(document, &asked, |id| found(id).is_some());

        // Pulumi encrypts every secret anew, so only their values can be compared.
        let (present, gone): (Vec<EntryId>, _) = chosen.iter().partition(|id| found(id).is_some());
        let recorded: Vec<Resource> = present.iter().map(|id| document[*id].clone()).collect();
        let recorded = secrets::revealed(keyring, target, document, recorded)?;
        let actual =
            secrets::revealed(keyring, target, &refreshed, Vec::from_iter(present.iter().filter_map(found).cloned()))?;
        let ignored = Ignored::new(ignore);
        for (id, (recorded, actual)) in present.into_iter().zip(recorded.into_iter().zip(actual)) {
            let reading = Reading { recorded, actual };
            drift.recorded.replace(id, reading.recorded.clone());
            drift.actual.replace(id, reading.absorbed_into(&reading.recorded, &ignored));
            drift.readings.push((id, reading));
        }
        drift.actual.remove(&gone);
        drift.gone = gone;
        Ok(drift)
    }
}

/// A provider may answer with another id, and then only the live copy is recognisable.
fn counterpart<'a>(refreshed: &'a Document, old: &Resource) -> Option<&'a Resource> {
    let mut copies = refreshed.copies(old.urn()).into_iter().map(|copy| &refreshed[copy]);
    copies.find(|new| new.is_live() == old.is_live() && (old.is_live() || new.id() == old.id()))
}

fn with_bystanders(document: &Document, chosen: &[EntryId]) -> HashSet<EntryId> {
    let mut asked: HashSet<EntryId> = chosen.iter().copied().collect();
    let mut wanted: HashMap<_, _> = chosen.iter().map(|id| (document[*id].provider(), MOST_BYSTANDERS)).collect();
    for (id, record) in document.entries().filter(|(_, record)| should_exist(record) && record.is_live()) {
        if let Some(wanted @ 1..) = wanted.get_mut(&record.provider())
            && asked.insert(id)
        {
            *wanted -= 1;
        }
    }
    asked
}

/// Pulumi is shown the other resources as components, which it does not read.
fn with_only_objects(document: &Document, asked: &HashSet<EntryId>) -> Document {
    let mut reduced = document.clone();
    for (id, record) in document.entries().filter(|(id, record)| should_exist(record) && !asked.contains(id)) {
        let fields = [Field::Custom, Field::Id, Field::Provider].into_iter();
        reduced.replace(id, fields.fold(record.clone(), |record, field| record.with_field(field, None)));
    }
    reduced
}

/// A provider with a single object gives no second opinion, and is believed.
fn blind_providers(document: &Document, asked: &HashSet<EntryId>, is_found: impl Fn(&EntryId) -> bool) -> Vec<Urn> {
    let mut sightings: HashMap<&ProviderRef, Vec<bool>> = HashMap::default();
    for id in asked {
        if let Some(provider) = document[*id].provider() {
            sightings.entry(provider).or_default().push(is_found(id));
        }
    }
    sightings.retain(|_, found| found.len() > 1 && !found.contains(&true));
    let mut providers: Vec<Urn> = sightings.into_keys().map(|provider| provider.urn().clone()).collect();
    providers.sort();
    providers
}

pub(super) fn accept(
    job: &mut Job<'_>,
    which: &Selection,
    ignore: &[PointerBuf],
    force: bool,
) -> Result<Done, TaskError> {
    let entries = job.chooser()?.objects(which)?.entries;
    let document = job.document()?;
    let mut drift = Drift::find(job.pulumi, job.transaction.keyring(), job.target, document, &entries, ignore)?;
    if !force && !drift.blind_providers.is_empty() {
        return Err(StepError::NothingFound(drift.blind_providers).into());
    }
    let diff = Diff::between(Some(&drift.recorded), Some(&drift.actual));
    let drifted: HashSet<_> =
        diff.resources().iter().filter_map(|it| it.before).map(|it| (it.urn(), it.id())).collect();
    drift.readings.retain(|(_, reading)| drifted.contains(&(reading.recorded.urn(), reading.recorded.id())));

    let (document, ignored) = (job.document_mut()?, Ignored::new(ignore));
    for (id, reading) in &drift.readings {
        document.replace(*id, reading.absorbed_into(&document[*id], &ignored));
    }
    let deleted =
        ops::delete(document, &drift.gone, DeleteOptions { force, keep_dependents: true, ..DeleteOptions::default() })?;
    let names: Vec<&str> =
        drift.readings.iter().map(|(_, it)| &it.recorded).chain(&deleted.resources).map(Resource::name).collect();
    if !names.is_empty() {
        job.transaction.describe(format!("accept the drift of {}", summarised(names.into_iter())));
    }
    Ok(Done::Accepted { changed: drift.readings.len(), deleted })
}
