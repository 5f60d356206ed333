//! Just enough of an HTTP server: one request for each connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rustls::pki_types::pem::PemObject;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

/// A port on loopback that is served until this is dropped.
pub struct Listener {
    pub port: u16,
    is_closed: Arc<AtomicBool>,
}

impl Listener {
    /// Each connection gets a thread.
    pub fn start(connected: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").unwrap();
        let listener = Self { port: socket.local_addr().unwrap().port(), is_closed: Arc::default() };
        let (is_closed, connected) = (listener.is_closed.clone(), Arc::new(connected));
        thread::spawn(move || {
            for stream in socket.incoming().take_while(|_| !is_closed.load(Ordering::SeqCst)).flatten() {
                let connected = connected.clone();
                stream.set_nodelay(true).ok();
                thread::spawn(move || connected(stream));
            }
        });
        listener
    }

    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host())
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        TcpStream::connect(self.host()).ok();
    }
}

pub fn serve(answer: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Listener {
    Listener::start(move |stream| exchange(stream, &answer))
}

/// The certificate and its key are PEM.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, which a test does not need")]
pub fn serve_tls(
    certificate: &[u8],
    key: &[u8],
    answer: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> Listener {
    let (certificate, key) = (PemObject::from_pem_slice(certificate).unwrap(), PemObject::from_pem_slice(key).unwrap());
    let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
    Listener::start(move |stream| {
        exchange(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), &answer)
    })
}

fn exchange(mut stream: impl Read + Write, answer: &impl Fn(&Request) -> Response) {
    if let Ok(request) = Request::read(&mut BufReader::new(&mut stream)) {
        stream.write_all(&answer(&request).into_bytes(request.method == "HEAD")).ok();
    }
}

pub struct Request {
    pub method: String,
    pub path: String,
    query: BTreeMap<String, String>,
    headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let first = line(reader)?;
        let [method, target, _] = *first.split(' ').collect::<Vec<_>>() else {
            return Err(io::ErrorKind::InvalidData.into());
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let mut request = Self {
            method: method.to_owned(),
            path: unescape(path),
            query: pairs.map(|(name, value)| (name.to_owned(), unescape(&value.replace('+', " ")))).collect(),
            headers: BTreeMap::new(),
            body: Vec::new(),
        };
        while let Some((name, value)) = line(reader)?.split_once(':') {
            request.headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        request.body = exactly(reader, request.header("content-length").map_or(0, |length| length.parse().unwrap()))?;
        if request.header("transfer-encoding") == Some("chunked") {
            while let length @ 1.. = usize::from_str_radix(&line(reader)?, 16).unwrap() {
                request.body.extend(exactly(reader, length)?);
                line(reader)?;
            }
            line(reader)?;
        }
        if request.header("content-encoding") == Some("gzip") {
            flate2::read::GzDecoder::new(&*std::mem::take(&mut request.body)).read_to_end(&mut request.body)?;
        }
        Ok(request)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

fn line(reader: &mut impl BufRead) -> io::Result<String> {
    reader.lines().next().unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))
}

fn exactly(reader: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    reader.read_exact(&mut bytes).map(|()| bytes)
}

pub fn unescape(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: String::new(), body: body.into() }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("Content-Type", "application/json")
    }

    pub fn header(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn into_bytes(self, without_body: bool) -> Vec<u8> {
        let Self { status, headers, body } = self;
        let head =
            format!("HTTP/1.1 {status} \r\nContent-Length: {}\r\nConnection: close\r\n{headers}\r\n", body.len());
        [head.as_bytes(), if without_body { &[] } else { &body }].concat()
    }
}
