//! An HTTP server for programs on this machine.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::task::{AbortHandle, JoinSet};

use super::{Failure, Response, block_on};

pub(crate) trait Handler: Send + Sync + 'static {
    /// Asked before the body is read, since every user of the machine can connect.
    fn admits(&self, headers: &http::HeaderMap) -> bool;

    /// It may block.
    fn answer(&self, request: &Request<Bytes>) -> Response;
}

/// Dropping it closes the port and every connection.
pub(crate) struct Server(AbortHandle);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Server {
    /// Serves on a free port, with the handler that `make` gives for that address.
    pub(crate) fn start<H: Handler>(make: impl FnOnce(SocketAddr) -> H + Send) -> Result<(Self, Arc<H>), Failure> {
        block_on(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Failure::invalid)?;
            let handler = Arc::new(make(listener.local_addr().map_err(Failure::invalid)?));
            Ok((Self(tokio::spawn(serve(listener, handler.clone())).abort_handle()), handler))
        })
    }
}

async fn serve(listener: TcpListener, handler: Arc<impl Handler>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let handler = handler.clone();
        let service = service_fn(move |request| exchange(request, handler.clone()));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn exchange(
    request: Request<Incoming>,
    handler: Arc<impl Handler>,
) -> Result<http::Response<Full<Bytes>>, Box<dyn std::error::Error + Send + Sync>> {
    if !handler.admits(request.headers()) {
        return Ok(http::Response::builder().status(401).body(Full::default())?);
    }
    let (head, body) = request.into_parts();
    let request = Request::from_parts(head, body.collect().await?.to_bytes());
    Ok(tokio::task::spawn_blocking(move || handler.answer(&request)).await?.map(Full::new))
}
