//! Stand-ins for the services that cannot run here. They follow the services' published APIs.

pub mod cloudflare;
pub mod gcs;
mod http;
pub mod key_services;
pub mod pulumi_cloud;

pub use http::{Listener, Request, Response, serve, serve_tls, unescape};
