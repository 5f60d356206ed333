//! Backends that are reached over a network. Each is behind a Cargo feature.

#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "bucket")]
mod bucket;
#[cfg(any(feature = "bucket", feature = "postgres"))]
mod driver;
#[cfg(feature = "gcs")]
mod gcs;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "s3")]
pub(crate) mod r2;
#[cfg(feature = "s3")]
pub(crate) mod s3;

use std::sync::Arc;

use super::{Storage, StorageError};
use crate::{BackendUrl, Environment};

/// Opens a bucket or a database. Nothing is sent until the first call on the result.
pub fn open(url: &BackendUrl, environment: &Environment) -> Result<Arc<dyn Storage>, StorageError> {
    type Open = fn(&str, &Environment) -> Result<Arc<dyn Storage>, String>;
    let unusable = |reason: String| StorageError::BadUrl { url: url.to_string(), reason };
    let open: Result<Open, &str> = match url.scheme() {
        #[cfg(feature = "s3")]
        Some("s3") => Ok(|url, environment| s3::open(url, environment).map_err(|failure| failure.to_string())),
        #[cfg(feature = "azure")]
        Some("azblob") => Ok(|url, environment| azure::open(url, environment).map_err(|failure| failure.to_string())),
        #[cfg(feature = "gcs")]
        Some("gs") => Ok(|url, environment| gcs::open(url, environment).map_err(|failure| failure.to_string())),
        #[cfg(feature = "postgres")]
        Some("postgres") => {
            Ok(|url, environment| postgres::open(url, environment).map_err(|failure| failure.to_string()))
        }
        Some("postgresql") => Err("Pulumi knows this kind of backend only as postgres://"),
        Some(scheme) if ["s3", "azblob", "gs", "postgres", "http", "https"].contains(&scheme) => {
            Err("this build has no support for it; install suture with its default features")
        }
        _ => Err("it must start with file://, s3://, azblob://, gs://, postgres://, https:// or sst+"),
    };
    open.map_err(|reason| unusable(reason.to_owned()))?(url.as_given(), environment).map_err(unusable)
}

/// Refuses a backend that a journal names, if opening it would hand credentials to a host that the user never chose.
#[cfg_attr(not(feature = "net"), allow(unused_variables))]
pub(crate) fn admit(url: &BackendUrl, environment: &Environment) -> Result<(), StorageError> {
    #[cfg(feature = "net")]
    crate::net::Hosts::named_by_a_file(environment).admit_backend(url.as_given()).map_err(|failure| {
        let (object, cause) = (url.to_string(), failure.to_string());
        let hint = failure.hint("the backend", "").map(crate::Remedy::advice).map(Box::new);
        StorageError::Refused { action: "use", object, cause, hint }
    })?;
    Ok(())
}
