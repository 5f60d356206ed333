//! One HTTP exchange, with a time-out that a slow but moving transfer does not trip.

use std::convert::Infallible;
use std::error::Error;
use std::fmt;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method};
use reqwest::{Certificate, Client, Identity, NoProxy, Proxy};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::tls::{self, Trust};
use super::{Failure, Meter, Patience};
use crate::{Direction, Environment};

type Request = http::Request<Vec<Bytes>>;
pub(crate) type Response = http::Response<Bytes>;

/// Uploads are handed over in pieces of this size, so that their progress can be seen.
const PIECE: usize = 64 * 1024;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Http {
    pub(crate) environment: Environment,
    trust: Trust,
    identity: Option<Identity>,
    pub(crate) patience: Patience,
    /// For plain and for encrypted connections. Only the second needs the system's certificates, which are slow to load.
    clients: Arc<[OnceLock<Result<Client, Failure>>; 2]>,
}

impl fmt::Debug for Http {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Http").finish_non_exhaustive()
    }
}

impl Http {
    pub(crate) fn new(environment: &Environment, trust: Trust) -> Result<Self, Failure> {
        let patience = Patience::new(environment)?;
        Ok(Self { environment: environment.clone(), trust, identity: None, patience, clients: Arc::default() })
    }

    /// A client that shows a certificate to a server that asks for one.
    pub(crate) fn with_identity(self, identity: Option<Identity>) -> Self {
        Self { identity, clients: Arc::default(), ..self }
    }

    /// The same client for a service that either answers at once or is not there.
    pub(crate) fn hurried(&self, timeout: Duration) -> Self {
        let mut http = self.clone();
        http.patience.timeout = timeout.min(self.patience.timeout);
        http
    }

    pub(crate) fn client(&self, encrypted: bool) -> Result<Client, Failure> {
        self.clients[usize::from(encrypted)].get_or_init(|| self.build(encrypted).map_err(Failure::invalid)).clone()
    }

    fn build(&self, encrypted: bool) -> reqwest::Result<Client> {
        tls::install_provider();
        // Following a redirect would carry credentials to a host that nobody chose.
        let mut builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("suture/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT.min(self.patience.timeout))
            .no_proxy();
        let variable = |name: &str| self.environment.get(name).or_else(|| self.environment.get(&name.to_lowercase()));
        if let Some(proxy) = variable(if encrypted { "HTTPS_PROXY" } else { "HTTP_PROXY" }) {
            // Go never sends this machine's own addresses to a proxy.
            let direct = format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or("localhost"));
            builder = builder.proxy(Proxy::all(proxy)?.no_proxy(NoProxy::from_string(&direct)));
        }
        if let Some(identity) = self.identity.clone().filter(|_| encrypted) {
            builder = builder.identity(identity);
        }
        match &self.trust {
            _ if !encrypted => builder.tls_certs_only([]),
            Trust::System => builder,
            Trust::Anyone => builder.tls_danger_accept_invalid_certs(true),
            Trust::Only(roots) => {
                let roots = roots.iter().map(|root| Certificate::from_der(root));
                builder.tls_certs_only(roots.collect::<Result<Vec<_>, _>>()?)
            }
        }
        .build()
    }

    /// One attempt. Any status but success is a failure.
    pub(crate) async fn send(&self, request: Request, meter: Option<Meter>) -> Result<Response, Failure> {
        let response = self.exchange(request, meter).await?;
        if response.status().is_success() { Ok(response) } else { Err(Failure::refused(&response)) }
    }

    /// One attempt, whatever its status.
    pub(crate) async fn exchange(&self, request: Request, meter: Option<Meter>) -> Result<Response, Failure> {
        let activity = Arc::new(Activity { began: Instant::now(), last_millis: AtomicU64::new(0), meter });
        let mut transfer = pin!(self.transfer(request, &activity));
        loop {
            let Some(left) = self.patience.timeout.checked_sub(activity.idle()) else {
                return Err(self.patience.timed_out());
            };
            if let Ok(outcome) = tokio::time::timeout(left, &mut transfer).await {
                return outcome;
            }
        }
    }

    async fn transfer(&self, request: Request, activity: &Arc<Activity>) -> Result<Response, Failure> {
        let (mut parts, body) = request.into_parts();
        let url = Url::parse(&parts.uri.to_string()).map_err(Failure::invalid)?;
        let client = self.client(url.scheme() == "https")?;
        let size: usize = body.iter().map(Bytes::len).sum();
        if size > 0 || matches!(parts.method, Method::PUT | Method::POST) {
            parts.headers.insert(CONTENT_LENGTH, size.into());
        }
        let mut outgoing = reqwest::Request::new(parts.method, url);
        *outgoing.headers_mut() = parts.headers;
        *outgoing.body_mut() = (size > 0).then(|| metered(body, size as u64, activity.clone()));

        let mut incoming = client.execute(outgoing).await.map_err(transport_failure)?;
        let total = incoming.content_length();
        let mut received = BytesMut::new();
        activity.moved(Direction::Download, 0, total);
        while let Some(piece) = incoming.chunk().await.map_err(transport_failure)? {
            received.extend_from_slice(&piece);
            activity.moved(Direction::Download, received.len() as u64, total);
        }
        let mut response = Response::new(received.freeze());
        *response.status_mut() = incoming.status();
        *response.headers_mut() = std::mem::take(incoming.headers_mut());
        Ok(response)
    }
}

struct Activity {
    began: Instant,
    last_millis: AtomicU64,
    meter: Option<Meter>,
}

impl Activity {
    fn moved(&self, direction: Direction, done: u64, total: Option<u64>) {
        self.last_millis.store(self.began.elapsed().as_millis() as u64, Ordering::Relaxed);
        if let Some(meter) = &self.meter {
            meter.report(direction, done, total);
        }
    }

    fn idle(&self) -> Duration {
        self.began.elapsed().saturating_sub(Duration::from_millis(self.last_millis.load(Ordering::Relaxed)))
    }
}

fn metered(body: Vec<Bytes>, total: u64, activity: Arc<Activity>) -> reqwest::Body {
    let pieces = body.into_iter().flat_map(|mut rest| {
        std::iter::from_fn(move || (!rest.is_empty()).then(|| rest.split_to(PIECE.min(rest.len()))))
    });
    let mut sent = 0;
    reqwest::Body::wrap_stream(futures_util::stream::iter(pieces.map(move |piece| {
        sent += piece.len() as u64;
        activity.moved(Direction::Upload, sent, Some(total));
        Ok::<_, Infallible>(piece)
    })))
}

fn transport_failure(error: reqwest::Error) -> Failure {
    // Only the host is shown, because a query can hold a signature.
    let host = error.url().map(|url| url.authority().rsplit('@').next().unwrap_or_default().to_owned());
    let (never_sent, malformed) = (error.is_connect(), error.is_builder());
    let error = error.without_url();
    let causes = || std::iter::successors(Some(&error as &(dyn Error + 'static)), |error| cause_of(*error));
    let is_untrusted = causes().any(|cause| matches!(cause.downcast_ref(), Some(rustls::Error::InvalidCertificate(_))));
    let deepest = causes().last();
    let cause = deepest.map(ToString::to_string).unwrap_or_default();
    let cause = host.map_or_else(|| cause.clone(), |host| format!("{host}: {cause}"));
    match (never_sent, malformed || is_untrusted) {
        (_, true) => Failure::Invalid(cause),
        (true, _) => Failure::Unreachable(cause),
        _ => Failure::Interrupted(format!("the connection broke: {cause}")),
    }
}

/// The `source` of an I/O error skips the error that it wraps, and that is where TLS puts its own.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<std::io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

/// A request whose header values are all treated as secrets.
pub(crate) fn json_request(
    method: Method,
    url: &str,
    headers: &[(&'static str, &str)],
    body: Option<&Value>,
) -> Result<Request, Failure> {
    let url =
        Url::parse(url).map_err(|error| Failure::Invalid(format!("the service's address is not valid: {error}")))?;
    let body = body.map(Value::to_string);
    let builder = http::Request::builder().method(method).uri(url.as_str()).header(CONTENT_TYPE, "application/json");
    let mut request = builder.body(body.into_iter().map(Bytes::from).collect()).map_err(Failure::invalid)?;
    for (name, value) in headers {
        let mut value = HeaderValue::from_str(value.trim())
            .map_err(|_| Failure::Invalid(format!("the value for the header {name} holds a control character")))?;
        value.set_sensitive(true);
        request.headers_mut().insert(*name, value);
    }
    Ok(request)
}

/// The error gives a position only, since the text there may be a key.
pub(crate) fn parse_json<T: DeserializeOwned>(response: &Response) -> Result<T, Failure> {
    serde_json::from_slice(response.body()).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        Failure::Invalid(format!("the answer is not the JSON that was expected (line {line}, column {column})"))
    })
}
