//! What earlier versions know of the things that a state lacks.

use foldhash::{HashMap, HashSet};

use crate::base::names::StackId;
use crate::json::Style;
use crate::ops::bring_back::serving;
use crate::state::secrets::{self, Census, SecretsProvider};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, Field, Reference, Resource, Site};

/// The last known records of what is missing. The default knows nothing, as for a loose file.
#[derive(Clone, Debug)]
pub struct Past {
    /// They come from several versions, and are in no order.
    pub(super) records: Document,
    origins: HashMap<Urn, Origin>,
    /// The stacks that missing resources were moved to.
    pub(crate) elsewhere: HashMap<Urn, StackId>,
    /// The key that the state has lost, and where it was found.
    pub(super) key: Option<(SecretsProvider, String)>,
    /// The state after the last update that ended well, if a pending create made that worth finding.
    pub(crate) last_success: Option<Document>,
}

#[derive(Clone, Debug)]
struct Origin {
    version: String,
    key: Option<SecretsProvider>,
}

impl Default for Past {
    fn default() -> Self {
        let records = Document::empty_export(&Style::minified());
        Self { records, origins: HashMap::default(), elsewhere: HashMap::default(), key: None, last_success: None }
    }
}

impl Past {
    /// The records whose secrets are under the key that `document` has, in a document that names that key.
    pub(crate) fn under_key_of(&self, document: &Document) -> Document {
        let mut usable = self.records.clone();
        let others = self.records.entries().filter(|(_, record)| !self.is_usable(document, record));
        usable.remove(&others.map(|(entry, _)| entry).collect::<Vec<_>>());
        secrets::set_provider(&mut usable, self.key_of(document).as_ref());
        usable
    }

    /// Such as `3f9a12c4`.
    pub(super) fn version_of(&self, urn: &Urn) -> &str {
        self.origins.get(urn).map_or("", |origin| &origin.version)
    }

    /// Whether the record can stand in `document`: its secrets, if it has any, must be under the same key.
    pub(super) fn is_usable(&self, document: &Document, record: &Resource) -> bool {
        let then = self.origins.get(record.urn()).and_then(|origin| origin.key.as_ref());
        Census::of(record).encrypted == 0 || self.key_of(document).as_ref() == then
    }

    /// The key that `document` has, or is about to get back.
    fn key_of(&self, document: &Document) -> Option<SecretsProvider> {
        secrets::provider_of(document).ok().flatten().or_else(|| Some(self.key.as_ref()?.0.clone()))
    }

    /// The remembered objects that `document` has no entry for.
    pub(crate) fn lost_objects<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a Resource> {
        self.records.resources().filter(|record| record.has_object() && document.copies(record.urn()).is_empty())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Wanted {
    Resource(Urn),
    Provider(ProviderRef),
}

/// Goes through versions, newest first, until it has found all that a state lacks.
pub(crate) struct Search<'a> {
    document: &'a Document,
    wanted: Vec<Wanted>,
    known: HashSet<Wanted>,
    /// The state's ciphertexts, while the key that they are under is not known.
    keyless: HashSet<String>,
    /// The key of the newest version that has one.
    latest_key: Option<(SecretsProvider, String)>,
    past: Past,
}

impl<'a> Search<'a> {
    pub fn new(document: &'a Document) -> Self {
        let mut search = Self {
            document,
            wanted: Vec::new(),
            known: HashSet::default(),
            keyless: HashSet::default(),
            latest_key: None,
            past: Past::default(),
        };
        let urns: HashSet<&Urn> = document.resources().map(Resource::urn).collect();
        let mut providers = HashSet::default();
        for record in document.records() {
            for edge in record.edges() {
                let is_new_provider = edge.site == Site::Provider && providers.insert(record.provider());
                if is_new_provider || !urns.contains(&edge.urn) {
                    search.want_end_of(record, edge);
                }
            }
            if !super::parents::fits(record, record.parent()) || !record.has(Field::Type) {
                search.want(Wanted::Resource(record.urn().clone()));
            }
        }
        if !secrets::provider_of(document).is_ok_and(|provider| provider.is_some()) {
            search.keyless = secrets::ciphertexts(document).map(Into::into).collect();
        }
        search
    }

    pub(crate) fn is_done(&self) -> bool {
        self.wanted.is_empty() && self.keyless.is_empty()
    }

    pub(crate) fn look_in(&mut self, earlier: &Document, version: &str) {
        let key = secrets::provider_of(earlier).ok().flatten();
        if let Some(key) = key.as_ref().filter(|_| !self.keyless.is_empty()) {
            let found = (key.clone(), format!("version {version}"));
            // A ciphertext in common proves that this is the key.
            if secrets::ciphertexts(earlier).any(|ciphertext| self.keyless.contains(&*ciphertext)) {
                self.past.key = Some(found.clone());
                self.keyless.clear();
            }
            self.latest_key.get_or_insert(found);
        }

        let (mut still_wanted, mut objects) = (Vec::new(), HashSet::default());
        while let Some(wanted) = self.wanted.pop() {
            let found = match &wanted {
                Wanted::Resource(urn) => earlier.main_copy(urn),
                Wanted::Provider(provider) => earlier.provider(provider),
            };
            let Some(record) = found.map(|entry| &earlier[entry]) else {
                still_wanted.push(wanted);
                continue;
            };
            self.remember(record, Origin { version: version.to_owned(), key: key.clone() });
            objects.extend(record.id().map(|id| (record.resource_type(), id)));
            for edge in record.edges() {
                self.want_end_of(record, edge);
            }
        }
        self.wanted = still_wanted;
        // An entry that had the same id at the same time cannot be the lost one under a new name.
        for twin in
            earlier.resources().filter(|it| it.id().is_some_and(|id| objects.contains(&(it.resource_type(), id))))
        {
            self.remember(twin, Origin { version: version.to_owned(), key: key.clone() });
        }
    }

    /// `settings_key` is the one in the stack's settings file.
    pub(crate) fn finish(mut self, settings_key: Option<SecretsProvider>) -> Past {
        if !self.keyless.is_empty() {
            self.past.key = match (settings_key, self.latest_key) {
                (Some(set), Some((latest, _))) if set != latest => None,
                (Some(set), _) => Some((set, "the settings file".to_owned())),
                (None, latest) => latest,
            };
        }
        self.past
    }

    fn want_end_of(&mut self, record: &Resource, edge: &Reference) {
        if serving(self.document, record, edge).is_none() {
            self.want(match record.provider().filter(|_| edge.site == Site::Provider) {
                Some(provider) => Wanted::Provider(provider.clone()),
                None => Wanted::Resource(edge.urn.clone()),
            });
        }
    }

    fn want(&mut self, wanted: Wanted) {
        if self.known.insert(wanted.clone()) {
            self.wanted.push(wanted);
        }
    }

    fn remember(&mut self, record: &Resource, origin: Origin) {
        let records = &mut self.past.records;
        if records.copies(record.urn()).iter().all(|copy| records[*copy].id() != record.id()) {
            records.push(record);
            self.past.origins.entry(record.urn().clone()).or_insert(origin);
        }
    }
}
