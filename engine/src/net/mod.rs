//! What remote backends and key services share: the async runtime, HTTP, retries and sign-in.
//!
//! Nothing asynchronous leaves this module and its two users, and nothing starts until a remote service is used.

// A build with only some of the services leaves parts of this unused.
#![cfg_attr(
    not(all(
        feature = "s3",
        feature = "azure",
        feature = "gcs",
        feature = "postgres",
        feature = "cloud",
        feature = "vault"
    )),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "s3")]
pub(crate) mod aws;
#[cfg(feature = "azure")]
pub(crate) mod azure;
#[cfg(feature = "azure")]
mod azure_certificate;
mod failure;
#[cfg(feature = "gcs")]
pub(crate) mod google;
mod hosts;
mod http;
#[cfg(feature = "cloud")]
pub(crate) mod loopback;
mod meter;
mod patience;
#[cfg(feature = "cloud")]
pub(crate) mod pulumi_cloud;
mod service_url;
#[cfg(feature = "s3")]
pub(crate) mod ssm;
pub(crate) mod tls;

use std::sync::OnceLock;

use tokio::runtime::{Builder, Handle, Runtime};

pub(crate) use self::failure::Failure;
pub(crate) use self::hosts::{Hosts, PULUMI_CLOUD_HOST};
pub(crate) use self::http::{Http, Response, json_request, parse_json};
pub(crate) use self::meter::Meter;
pub(crate) use self::patience::Patience;
pub(crate) use self::service_url::ServiceUrl;

/// Runs `work` to its end on the calling thread.
pub(crate) fn block_on<T: Send>(work: impl Future<Output = Result<T, Failure>> + Send) -> Result<T, Failure> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        tls::install_provider();
        Builder::new_multi_thread().worker_threads(1).thread_name("suture-net").enable_all().build()
    });
    let runtime = runtime.as_ref().map_err(|error| Failure::Invalid(format!("cannot start a thread: {error}")))?;
    if Handle::try_current().is_err() {
        return runtime.block_on(work);
    }
    // Tokio panics when one runtime is entered from another, as it would be in a program that embeds the engine.
    std::thread::scope(|scope| scope.spawn(|| runtime.block_on(work)).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_engine_can_be_called_from_asynchronous_code() {
        assert_eq!(block_on(async { block_on(async { Ok(7) }) }).unwrap(), 7);
    }
}
