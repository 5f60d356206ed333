//! Tracks an object that exists in the cloud.

use std::sync::Arc;

use serde_json::json;

use super::{Done, Job, Step};
use crate::lookup::{Inquiry, Sighting};
use crate::ops::{self, pending};
use crate::pulumi::PulumiError;
use crate::state::select::Selector;
use crate::state::urn::{ProviderRef, Urn, UrnParts};
use crate::state::{Document, EntryId, Field, Resource, graph};
use crate::tasks::TaskError;
use crate::{Diagnostic, ErrorKind, Remedy};

/// An object, and the resource that is to stand for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stray {
    /// Such as `aws:s3/bucket:Bucket`.
    pub resource_type: String,
    /// The name that the program gives it.
    pub name: String,
    /// What its provider knows it by.
    pub id: String,
    /// By default, the stack's root.
    pub parent: Option<Selector>,
    /// By default, the one that is in use under the parent, or else the package's default provider.
    pub provider: Option<Selector>,
    /// On by default, so that an update of a program which lacks the resource fails rather than deletes the object.
    pub protect: bool,
}

impl Stray {
    /// With the default parent, provider and protection.
    pub fn new(resource_type: impl Into<String>, name: impl Into<String>, id: impl Into<String>) -> Self {
        let (resource_type, name, id) = (resource_type.into(), name.into(), id.into());
        Self { resource_type, name, id, parent: None, provider: None, protect: true }
    }
}

/// Why an object cannot be adopted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum AdoptError {
    /// The type is malformed, or is one of Pulumi's own.
    #[error("{0:?} is not the type of a cloud object, which looks like aws:s3/bucket:Bucket")]
    BadType(String),
    /// The name or the id is empty.
    #[error("an adopted resource needs a name and an id")]
    Blank,
    /// There is no root to hang it from.
    #[error("the stack has no root resource, which its first update makes")]
    NoRoot,
    /// Nothing in the state could read the object.
    #[error("the stack has no provider of the package {0} to read the object with")]
    NoProvider(String),
    /// The provider must be named, since the wrong one would have the next update replace the object.
    #[error("it is not clear which provider the program gives it:{}", crate::base::text::bullets(.0.iter()))]
    WhichProvider(Vec<Urn>),
    /// The named resource cannot serve.
    #[error("{urn} is not a provider of the package {package}")]
    NotItsProvider { urn: Urn, package: String },
    /// The URN stands for something else.
    #[error("{0} is in the state already, and is not that object")]
    NameTaken(Urn),
    /// Another entry has the object, and deleting either would delete it.
    #[error("that object is tracked already, as {0}")]
    Tracked(Urn),
    /// An interrupted update was working on this URN.
    #[error("{0} has a pending operation")]
    Pending(Urn),
    /// The provider says that there is no such object.
    #[error("the provider {provider} finds no {resource_type} with the id {id}")]
    NotFound { provider: String, resource_type: String, id: String },
    /// The provider does not look at ids.
    #[error("the provider answers for any id, so it cannot read {0} from the cloud")]
    Echoed(String),
    /// The provider failed, or could not be run.
    #[error("cannot read {id} from the cloud")]
    Unread { id: String, source: Option<Arc<PulumiError>> },
}

impl Diagnostic for AdoptError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::Unread { source: Some(source), .. } => source.kind(),
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::NoRoot | Self::NoProvider(_) => {
                Remedy::advice("import it with the program's `import` option, and the update adds what is missing")
            }
            Self::WhichProvider(_) => Remedy::NameProvider,
            Self::NotItsProvider { .. } => Remedy::ListProviders,
            Self::Pending(_) => Remedy::ListPending,
            Self::NotFound { .. } => {
                Remedy::advice("check the id, the credentials, and the provider's account and region")
            }
            Self::Unread { source: Some(source), .. } => return source.remedies(),
            _ => return Vec::new(),
        }]
    }
}

pub(super) fn run(job: &mut Job<'_>, stray: &Stray) -> Result<Done, TaskError> {
    let record = record_for(job, stray)?;
    let nothing = Done::Adopted(None);
    if is_adopted(job.document()?, &record) {
        return Ok(nothing);
    }
    let object = read(job, &record)?;
    // A provider may know an object by several ids, and answers with its own.
    let record = pending::with_object(&record, &object, &record);
    let document = job.document_mut()?;
    if is_adopted(document, &record) {
        return Ok(nothing);
    }
    check_free(document, &record)?;
    let entry = ops::bring_back::insert_before_dependents(document, &record);
    pending::restore_order(document, &[entry]);
    job.transaction.describe(format!("adopt {} as {}", record.id().unwrap_or_default(), record.name()));
    Ok(Done::Adopted(Some(record)))
}

/// Asks about the objects of many steps in one run of Pulumi. A step that cannot be made out yet asks for itself.
pub(super) fn ask_ahead<'a>(job: &mut Job<'_>, steps: impl Iterator<Item = &'a Step>) -> Result<(), TaskError> {
    let mut questions = Vec::new();
    // Nobody is asked to pick here, since the step would ask again.
    let mut job = Job { user: &(), transaction: job.transaction, applied: job.applied, ..*job };
    for step in steps {
        if let Step::Adopt(stray) = step
            && let Ok(record) = record_for(&mut job, stray)
            && !is_adopted(job.document()?, &record)
        {
            questions.extend(Inquiry::about_stray(job.document()?, &record).iter().flat_map(Inquiry::questions));
        }
    }
    Ok(job.pulumi.ask(job.transaction, job.target, &questions)?)
}

/// The record as the program would register it, without properties.
fn record_for(job: &mut Job<'_>, stray: &Stray) -> Result<Resource, TaskError> {
    let Stray { resource_type, name, id, .. } = stray;
    let package = match resource_type.split(':').collect::<Vec<_>>()[..] {
        [package, _, _] | [package, _] if package != "pulumi" && is_type(resource_type) => package,
        _ => return Err(AdoptError::BadType(resource_type.clone()).into()),
    };
    if name.is_empty() || id.is_empty() {
        return Err(AdoptError::Blank.into());
    }
    let parent = match &stray.parent {
        Some(selector) => job.find(selector)?,
        None => job.document()?.root().ok_or(AdoptError::NoRoot)?,
    };
    let named = stray.provider.as_ref().map(|selector| job.find(selector)).transpose()?;
    let document = job.document()?;
    let parent_urn = document[parent].urn();
    let urn =
        UrnParts { name, ..parent_urn.parts().ok_or(AdoptError::NoRoot)? }.derived(Some(parent_urn), resource_type);
    let provider = match named.map(|named| &document[named]) {
        Some(named) if serves(named.urn(), package) => named.provider_ref(),
        Some(named) => {
            return Err(AdoptError::NotItsProvider { urn: named.urn().clone(), package: package.into() }.into());
        }
        // When the step is run again, the stack may have more providers than it had.
        None => match document.live_copy(&urn).and_then(|entry| document[entry].provider()) {
            Some(provider) => provider.clone(),
            None => usual_provider(document, parent, package)?,
        },
    };
    let record = Resource::from_value(&json!({ "urn": urn, "custom": true, "id": id, "type": resource_type }));
    Ok(record.with_parent(Some(parent_urn)).with_flag(Field::Protect, stray.protect).with_provider(&provider))
}

fn is_type(token: &str) -> bool {
    !token.contains('$') && token.split(':').all(|part| !part.is_empty())
}

fn serves(provider: &Urn, package: &str) -> bool {
    provider.parts().and_then(|parts| parts.provider_package()) == Some(package)
}

/// A parent hands its providers down, but a state does not record them. Those that its family uses tell.
fn usual_provider(document: &Document, parent: EntryId, package: &str) -> Result<ProviderRef, AdoptError> {
    let sorted = |providers: &mut dyn Iterator<Item = ProviderRef>| {
        let mut providers: Vec<_> = providers.filter(|provider| serves(provider.urn(), package)).collect();
        providers.sort_by_cached_key(ToString::to_string);
        providers.dedup();
        providers
    };
    let all =
        sorted(&mut document.resources().filter(|it| it.is_provider() && it.is_live()).map(Resource::provider_ref));
    let mut candidates: Vec<_> = all.iter().filter(|it| it.urn().name().starts_with("default")).cloned().collect();
    for head in [parent].into_iter().chain(graph::ancestors(document, parent)).filter(|it| !document[*it].is_root()) {
        let family = graph::descendants(document, &[head]).into_iter().chain([head]);
        let used = sorted(&mut family.filter_map(|member| document[member].provider().cloned()));
        if !used.is_empty() {
            candidates = used;
            break;
        }
    }
    let urns = |providers: &[ProviderRef]| providers.iter().map(|provider| provider.urn().clone()).collect();
    match &candidates[..] {
        [only] => Ok(only.clone()),
        [] if all.is_empty() => Err(AdoptError::NoProvider(package.to_owned())),
        [] => Err(AdoptError::WhichProvider(urns(&all))),
        several => Err(AdoptError::WhichProvider(urns(several))),
    }
}

fn is_adopted(document: &Document, record: &Resource) -> bool {
    document.live_copy(record.urn()).is_some_and(|entry| is_same_object(&document[entry], record))
}

fn is_same_object(one: &Resource, other: &Resource) -> bool {
    one.id() == other.id() && one.resource_type() == other.resource_type() && one.provider() == other.provider()
}

fn check_free(document: &Document, record: &Resource) -> Result<(), AdoptError> {
    let urn = record.urn();
    let arn = |it: &Resource| Some(it.field(Field::Outputs)?.get("arn")?.as_str()?.into_owned());
    // Two providers may reach one account.
    let is_twin = |other: &Resource| {
        other.id() == record.id()
            && other.resource_type() == record.resource_type()
            && arn(other).is_some()
            && arn(other) == arn(record)
    };
    let mut owners =
        document.resources().filter(|other| !other.has(Field::External) && !other.has(Field::PendingReplacement));
    if document.live_copy(urn).is_some() {
        Err(AdoptError::NameTaken(urn.clone()))
    } else if document.pending_records().any(|pending| pending.urn() == urn) {
        Err(AdoptError::Pending(urn.clone()))
    } else if let Some(owner) = owners.find(|other| is_same_object(other, record) || is_twin(other)) {
        Err(AdoptError::Tracked(owner.urn().clone()))
    } else {
        Ok(())
    }
}

fn read(job: &mut Job<'_>, record: &Resource) -> Result<Resource, TaskError> {
    let id = record.id().unwrap_or_default().to_owned();
    let Some(inquiry) = Inquiry::about_stray(job.document()?, record) else {
        return Err(AdoptError::NoProvider(record.resource_type().split(':').take(1).collect()).into());
    };
    job.pulumi.ask(job.transaction, job.target, &inquiry.questions())?;
    let sighting = inquiry.sighting(&job.pulumi.cloud.answers());
    Err(match sighting {
        Sighting::Found(mut objects) => return Ok(objects.swap_remove(0)),
        Sighting::Echoed(_) => AdoptError::Echoed(id),
        Sighting::Unread => AdoptError::Unread { id, source: job.pulumi.cloud.failure() },
        Sighting::NotFound | Sighting::NothingFound => {
            let provider = record.provider().map(|provider| provider.urn().name().to_owned()).unwrap_or_default();
            AdoptError::NotFound { provider, resource_type: record.resource_type().to_owned(), id }
        }
    }
    .into())
}
