//! Stands between a client and a server on loopback. It counts and delays calls, and breaks those that a test picks.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::stand_ins::{Listener, Response, unescape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call is answered with this HTTP status, and never reaches the server.
    Status(u16),
    /// The connection is closed before the call reaches the server.
    Drop,
    /// The server acts on the call, and the connection is closed instead of the answer.
    LoseAnswer,
    /// The connection is closed halfway through the first piece of the answer.
    CutAnswer,
    /// The answer comes in pieces, with a pause after each.
    Slow,
    /// The call is neither passed on nor answered.
    Hang,
}

/// The start of an HTTP request or of a statement for PostgreSQL.
#[derive(Clone, Debug)]
pub struct Call(pub String);

impl Call {
    fn recognise(piece: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(&piece[..piece.len().min(2000)]);
        let is_http = ["GET /", "HEAD /", "PUT /", "POST /", "DELETE /"].iter().any(|start| text.starts_with(start));
        if is_http {
            Some(Self(unescape(text.split("\r\n\r\n").next()?)))
        } else {
            // A Parse message: its type, its length, whose first byte is zero, and an empty name.
            matches!(piece, [b'P', 0, _, _, _, 0, ..])
                .then(|| Self(String::from_utf8_lossy(&piece[6..piece.len().min(2000)]).into()))
        }
    }

    pub fn is_write(&self) -> bool {
        ["PUT", "POST", "DELETE", "INSERT", "UPDATE"].iter().any(|verb| self.0.starts_with(verb))
    }

    pub fn is_download(&self) -> bool {
        self.0.starts_with("GET") || (self.0.starts_with("SELECT") && self.0.contains("data->>'data' FROM"))
    }

    /// Whether the call is about the object whose name ends so.
    pub fn names(&self, ending: &str) -> bool {
        let mut rests = self.0.lines().next().into_iter().flat_map(|line| line.split(ending).skip(1));
        rests.any(|rest| rest.starts_with([' ', '\0', '?']))
    }
}

type Rule = Box<dyn FnMut(&Call) -> Option<Fault> + Send>;

/// What has passed through, headers included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    /// The longest run of calls of which each began after the answer to the one before. It is never less than what the
    /// client needs, and more only if the client is slower than the delay in sending calls that belong together.
    pub serial: usize,
    pub sent: usize,
    pub received: usize,
}

#[derive(Default)]
struct Shared {
    delay: Duration,
    traffic: Traffic,
    rule: Option<Rule>,
    calls: Vec<(Call, Option<Fault>)>,
}

pub struct Proxy {
    pub listener: Listener,
    shared: Arc<Mutex<Shared>>,
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let shared = Arc::new(Mutex::new(Shared::default()));
        let state = shared.clone();
        let listener = Listener::start(move |client| {
            if let Ok(server) = TcpStream::connect(("127.0.0.1", port)) {
                relay(&client, &server, &state);
            }
        });
        Self { listener, shared }
    }

    /// Replaces the rule, and forgets the calls so far.
    pub fn inject(&self, rule: impl FnMut(&Call) -> Option<Fault> + Send + 'static) {
        *self.shared.lock().unwrap() = Shared { rule: Some(Box::new(rule)), ..Shared::default() };
    }

    /// Holds back every call for this long, breaks none, and forgets the calls so far.
    pub fn delay(&self, delay: Duration) {
        *self.shared.lock().unwrap() = Shared { delay, ..Shared::default() };
    }

    pub fn traffic(&self) -> Traffic {
        self.shared.lock().unwrap().traffic
    }

    /// Breaks only the next call that `picks` accepts.
    pub fn inject_once(&self, fault: Fault, picks: impl Fn(&Call) -> bool + Send + 'static) {
        let mut fault = Some(fault);
        self.inject(move |call| fault.take_if(|_| picks(call)));
    }

    pub fn heal(&self) {
        self.inject(|_| None);
    }

    pub fn count(&self, picks: impl Fn(&Call) -> bool) -> usize {
        self.shared.lock().unwrap().calls.iter().filter(|(call, _)| picks(call)).count()
    }

    pub fn faults(&self) -> usize {
        self.shared.lock().unwrap().calls.iter().filter(|(_, fault)| fault.is_some()).count()
    }
}

fn relay(client: &TcpStream, server: &TcpStream, shared: &Mutex<Shared>) {
    // The fault of this connection's latest call, and that call's place in its run.
    let (current, place) = (Mutex::new(None), AtomicUsize::new(0));
    let close = || [client, server].map(|stream| stream.shutdown(Shutdown::Both).ok());
    server.set_nodelay(true).ok();
    thread::scope(|scope| {
        scope.spawn(|| {
            let (mut client, mut server, mut piece) = (client, server, vec![0; 1 << 16]);
            while let Ok(length @ 1..) = server.read(&mut piece) {
                {
                    let traffic = &mut shared.lock().unwrap().traffic;
                    traffic.serial = traffic.serial.max(place.swap(0, Ordering::SeqCst));
                    traffic.received += length;
                }
                let passed = match *current.lock().unwrap() {
                    Some(Fault::LoseAnswer) => 0,
                    Some(Fault::CutAnswer) => length / 2,
                    _ => length,
                };
                if client.write_all(&piece[..passed]).is_err() || passed < length {
                    break;
                }
                if *current.lock().unwrap() == Some(Fault::Slow) {
                    thread::sleep(Duration::from_millis(200));
                }
            }
            close();
        });
        let (mut reader, mut piece) = (client, vec![0; 1 << 16]);
        let (mut to_client, mut to_server) = (client, server);
        while let Ok(length @ 1..) = reader.read(&mut piece) {
            shared.lock().unwrap().traffic.sent += length;
            if let Some(call) = Call::recognise(&piece[..length]) {
                let mut shared = shared.lock().unwrap();
                place.store(shared.traffic.serial + 1, Ordering::SeqCst);
                let fault = shared.rule.as_mut().and_then(|rule| rule(&call));
                shared.calls.push((call, fault));
                *current.lock().unwrap() = fault;
                if let Some(Fault::Status(status)) = fault {
                    to_client.write_all(&Response::new(status, "").into_bytes(true)).ok();
                }
                let delay = shared.delay;
                drop(shared);
                thread::sleep(delay);
            }
            let fault = *current.lock().unwrap();
            match fault {
                Some(Fault::Drop) => break,
                Some(Fault::Status(_) | Fault::Hang) => {}
                _ if to_server.write_all(&piece[..length]).is_err() => break,
                _ => {}
            }
        }
        close();
    });
}
