//! What S3, Azure Blob Storage and Google Cloud Storage have in common, over the `object_store` crate.

use std::borrow::Cow;
use std::error::Error;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::TryStreamExt;
use http_body_util::BodyExt;
use jiff::Timestamp;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{
    Attributes, ClientOptions, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, PutOptions, RetryConfig,
    UpdateVersion,
};

use super::driver::{Driver, Entry, Written};
use crate::net::{Failure, Http, Meter, block_on};
use crate::storage::{Content, Depth, Precondition, Revision};

/// What sets one service apart from the others.
pub(super) trait Service: Send + Sync + 'static {
    type Store: ObjectStore + PaginatedListStore;
    const NAME: &str;
    const SIGN_IN: &str;

    fn store(&self) -> &Self::Store;

    /// What a conditional write must quote.
    fn revision(object: &ObjectMeta) -> Option<&String> {
        object.e_tag.as_ref()
    }

    /// The headers that an object with this content is stored with.
    fn attributes(&self, _content: &Content) -> Attributes {
        Attributes::new()
    }

    fn copy(&self, from: &Path, to: &Path) -> Result<(), Failure> {
        run(self.store().copy(from, to))
    }

    fn delete(&self, path: &Path) -> Result<(), Failure> {
        run(self.store().delete(path))
    }
}

pub(super) struct Bucket<S> {
    pub(super) service: S,
    pub(super) http: Http,
}

impl<S: Service> Bucket<S> {
    fn entry(object: ObjectMeta) -> Entry {
        Entry {
            revision: Revision(S::revision(&object).cloned().unwrap_or_default()),
            modified: Timestamp::from_microsecond(object.last_modified.timestamp_micros()).unwrap_or_default(),
            size: object.size,
            name: object.location.into(),
        }
    }

    fn metered(&self, path: &Path) -> http::Extensions {
        let mut extensions = http::Extensions::new();
        if let Some(meter) = Meter::new(&self.http.environment, path.filename().unwrap_or_default()) {
            extensions.insert(meter);
        }
        extensions
    }
}

impl<S: Service> Driver for Bucket<S> {
    fn get(&self, name: &str) -> Result<Option<(Entry, Bytes)>, Failure> {
        self.get_within(name, u64::MAX)
    }

    fn get_within(&self, name: &str, limit: u64) -> Result<Option<(Entry, Bytes)>, Failure> {
        let path = path(name)?;
        let options = GetOptions { extensions: self.metered(&path), ..GetOptions::default() };
        unless_missing(run(async {
            let found = self.service.store().get_opts(&path, options).await?;
            let entry = Self::entry(found.meta.clone());
            let bytes = if entry.size > limit { Bytes::new() } else { found.bytes().await? };
            Ok((entry, bytes))
        }))
    }

    fn head(&self, name: &str) -> Result<Option<Entry>, Failure> {
        unless_missing(run(self.service.store().head(&path(name)?)).map(Self::entry))
    }

    fn put(&self, name: &str, content: &Content, when: &Precondition) -> Result<Written, Failure> {
        let mode = match when {
            Precondition::Always => PutMode::Overwrite,
            Precondition::Absent => PutMode::Create,
            Precondition::Unchanged(Revision(revision)) => {
                PutMode::Update(UpdateVersion { e_tag: Some(revision.clone()), version: Some(revision.clone()) })
            }
        };
        let path = path(name)?;
        let attributes = self.service.attributes(content);
        let options = PutOptions { mode, attributes, extensions: self.metered(&path), ..PutOptions::default() };
        let payload = content.iter().filter(|piece| !piece.is_empty()).cloned().collect();
        let Err(failure) = run(self.service.store().put_opts(&path, payload, options)) else {
            return Ok(Written::Yes);
        };
        match failure.status() {
            _ if *when == Precondition::Always => Err(failure),
            // A lease also gives 412, and no retry of the command gets past it.
            Some(304 | 412) if !failure.code().starts_with("Lease") => {
                let Precondition::Unchanged(Revision(read)) = when else { return Ok(Written::PreconditionFailed) };
                let bare = read.trim_matches('"');
                if self.head(name)?.is_none_or(|now| now.revision.0.trim_matches('"') != bare) {
                    Ok(Written::PreconditionFailed)
                } else if bare != read {
                    // Nothing has changed. Ceph takes an ETag only without the quotes that it gave it in.
                    self.put(name, content, &Precondition::Unchanged(Revision(bare.to_owned())))
                } else {
                    Err(failure)
                }
            }
            _ if is_missing(&failure) || failure.code() == "BlobAlreadyExists" => Ok(Written::PreconditionFailed),
            // Some look-alikes of S3 have no conditional write. The stack's lock is then the only guard, as for Pulumi.
            Some(501) => {
                let now =
                    self.head(name)?.map_or(Precondition::Absent, |entry| Precondition::Unchanged(entry.revision));
                if now == *when {
                    self.put(name, content, &Precondition::Always)
                } else {
                    Ok(Written::PreconditionFailed)
                }
            }
            _ => Err(failure),
        }
    }

    fn copy(&self, from: &str, to: &str) -> Result<(), Failure> {
        self.service.copy(&path(from)?, &path(to)?)
    }

    fn list(&self, prefix: &str, depth: Depth, page: Option<&str>) -> Result<(Vec<Entry>, Option<String>), Failure> {
        let options = PaginatedListOptions {
            delimiter: (depth == Depth::Children).then_some(Cow::Borrowed("/")),
            page_token: page.map(str::to_owned),
            ..PaginatedListOptions::default()
        };
        let page = run(self.service.store().list_paginated(Some(prefix), options))?;
        Ok((page.result.objects.into_iter().map(Self::entry).collect(), page.page_token))
    }

    fn delete(&self, name: &str) -> Result<(), Failure> {
        unless_missing(self.service.delete(&path(name)?)).map(drop)
    }

    fn hint(&self, failure: &Failure) -> Option<String> {
        if is_missing_bucket(failure) {
            Some(format!("{} has no such bucket: check its name, and the account or endpoint", S::NAME))
        } else if matches!(failure.status(), Some(301 | 307)) || failure.code() == "AuthorizationHeaderMalformed" {
            Some("the bucket is in another region: name it with ?region= in the backend's URL".to_owned())
        } else {
            failure.hint(S::NAME, S::SIGN_IN)
        }
    }
}

fn path(name: &str) -> Result<Path, Failure> {
    // The library drops a leading slash, and would then use other objects than Pulumi does.
    if name.starts_with('/') {
        return Err(Failure::Invalid("a prefix that starts with a slash is not supported".to_owned()));
    }
    Path::parse(name).map_err(Failure::invalid)
}

fn is_missing_bucket(failure: &Failure) -> bool {
    matches!(failure.code(), "NoSuchBucket" | "ContainerNotFound")
}

fn is_missing(failure: &Failure) -> bool {
    failure.status() == Some(404) && !is_missing_bucket(failure)
}

fn unless_missing<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(failure) if is_missing(&failure) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn run<T: Send>(call: impl Future<Output = object_store::Result<T>> + Send) -> Result<T, Failure> {
    block_on(async { call.await.map_err(recover_failure) })
}

/// Finds our own failure again inside the library's error.
fn recover_failure(error: object_store::Error) -> Failure {
    let mut causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.find_map(|cause| cause.downcast_ref::<Failure>().cloned()).unwrap_or_else(|| {
        // S3 can report the failure of a copy in the body of a successful answer.
        match Failure::explain(&error) {
            text if text.contains("InternalError") || text.contains("SlowDown") => Failure::Interrupted(text),
            text => Failure::Invalid(text),
        }
    })
}

/// Carries a failure to get credentials through the library.
pub(super) fn store_error(failure: Failure) -> object_store::Error {
    object_store::Error::Generic { store: "credentials", source: Box::new(failure) }
}

/// The library would repeat a write without looking whether the first one landed.
pub(super) fn no_retries() -> RetryConfig {
    RetryConfig { max_retries: 0, ..RetryConfig::default() }
}

/// Sends the library's requests with our own client, for its time-outs, progress and errors.
#[derive(Clone, Debug)]
pub(super) struct Transport(pub(super) Http);

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (mut parts, body) = request.into_parts();
        let meter = parts.extensions.remove::<Meter>();
        let request = http::Request::from_parts(parts, body.into_data_stream().try_collect().await?);
        let response = self.0.send(request, meter).await;
        Ok(response.map_err(|failure| HttpError::new(HttpErrorKind::Unknown, failure))?.map(Into::into))
    }
}

/// Checks an address before the library sees it, since the library panics on one that is not a URL.
pub(super) fn endpoint(address: &str) -> Result<url::Url, Failure> {
    let is_usable = |url: &url::Url| {
        matches!(url.scheme(), "http" | "https") && url.query().is_none() && url.as_str().parse::<http::Uri>().is_ok()
    };
    let parsed = url::Url::parse(address).ok().filter(is_usable);
    parsed.ok_or_else(|| Failure::Invalid(format!("{address:?} is not the address of a server")))
}

/// The library panics, too, on a token that cannot be sent in a header.
pub(super) fn header_safe(credential: &str) -> object_store::Result<String> {
    match credential.trim() {
        text if text.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(text.to_owned()),
        _ => Err(store_error(Failure::NoCredentials("a key or token holds a space or a control character".to_owned()))),
    }
}
