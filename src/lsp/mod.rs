//! The language server. It has no rules of its own: it maps what the engine says to places in a text.

mod changes;
mod completion;
mod difference;
mod file;
mod mentions;
mod navigation;
mod plan;
mod text;
mod transport;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::mpsc;

use bytes::Bytes;
use file::File;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::{
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams, Position,
    PublishDiagnosticsParams, Range, TextDocumentIdentifier, Uri,
};
pub use plan::PlanLines;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use text::Text;
use transport::Incoming;

use crate::app::context::Context;
use crate::app::failure::{Exit, Failure, Result};

pub fn serve(context: &Context, plan_lines: &mut dyn PlanLines) -> Result<Exit> {
    let (sender, inbox) = mpsc::channel();
    let listen = move || {
        let mut input = transport::input();
        while let Some(received) = transport::receive(&mut input).transpose()
            && sender.send(received).is_ok()
        {}
    };
    std::thread::Builder::new().spawn(listen).map_err(|error| Failure::io("start a thread", error))?;

    let mut server =
        Server { context, plan_lines, files: BTreeMap::new(), stale: BTreeSet::new(), is_shut_down: false };
    loop {
        // Keys that were typed while we worked are taken first, so that only the latest text is checked.
        let received = match inbox.try_recv() {
            Ok(received) => Some(received),
            Err(_) => server.publish().map(|()| inbox.recv().ok())?,
        };
        let received = received.transpose().map_err(|error| Failure::io("read the client's message", error))?;
        match received {
            Some(Incoming { message: Some(Message::Request(request)), .. }) => server.respond(request)?,
            Some(Incoming { message: Some(Message::Notification(message)), texts }) if message.method != "exit" => {
                server.take_notice(message, texts);
            }
            Some(Incoming { message: Some(Message::Response(_)), .. }) => {}
            Some(Incoming { message: None, .. }) => context.ui.warn("a message from the client is not valid JSON-RPC"),
            _ => return Ok(if server.is_shut_down { Exit::Done } else { Exit::Failed }),
        }
    }
}

struct Server<'a> {
    context: &'a Context,
    plan_lines: &'a mut dyn PlanLines,
    files: BTreeMap<String, File>,
    /// The files whose diagnostics the client has yet to get.
    stale: BTreeSet<String>,
    is_shut_down: bool,
}

/// What the requests that we answer have between them.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    text_document: TextDocumentIdentifier,
    #[serde(default)]
    position: Position,
    #[serde(default)]
    range: Range,
    #[serde(default)]
    new_name: String,
    #[serde(default)]
    context: Value,
}

type Refusal = (ErrorCode, String);

fn send(message: impl Into<Message>) -> Result<()> {
    message.into().write(&mut io::stdout().lock()).map_err(|error| Failure::io("write to the client", error))
}

fn parameters<T: DeserializeOwned>(parameters: Value) -> Result<T, Refusal> {
    // The error could quote a part of the document.
    serde_json::from_value(parameters)
        .map_err(|_| (ErrorCode::InvalidParams, "the parameters are malformed".to_owned()))
}

impl Server<'_> {
    fn publish(&mut self) -> Result<()> {
        for name in std::mem::take(&mut self.stale) {
            let (file, Ok(uri)) = (self.files.get(&name), name.parse::<Uri>()) else { continue };
            let diagnostics = match file {
                Some(file) if file.is_plan() => plan::diagnostics(file, self.plan_lines),
                Some(file) => file.diagnostics(),
                None => Vec::new(),
            };
            let parameters = PublishDiagnosticsParams::new(uri, diagnostics, file.map(|file| file.version));
            send(Notification::new("textDocument/publishDiagnostics".to_owned(), parameters))?;
        }
        Ok(())
    }

    fn take_notice(&mut self, Notification { method, params }: Notification, texts: Vec<Bytes>) {
        let mut texts = texts.into_iter();
        let changed = match method.as_str() {
            "textDocument/didOpen" => parameters(params).map(|DidOpenTextDocumentParams { text_document: opened }| {
                let (name, text) = (opened.uri.to_string(), Text::new(texts.next().unwrap_or_default()));
                self.files.insert(name.clone(), File::open(self.context, opened.uri, opened.version, text));
                name
            }),
            "textDocument/didChange" => parameters(params).map(|changes: DidChangeTextDocumentParams| {
                let name = changes.text_document.uri.to_string();
                if let Some(file) = self.files.get_mut(&name) {
                    for (change, new) in changes.content_changes.iter().zip(texts) {
                        file.change(
                            change
                                .range
                                .map_or_else(|| Text::new(new.clone()), |range| file.text.replaced(range, &new)),
                        );
                    }
                    file.version = changes.text_document.version;
                }
                name
            }),
            "textDocument/didClose" => {
                parameters(params).map(|DidCloseTextDocumentParams { text_document: closed }| {
                    self.files.remove(closed.uri.as_str());
                    closed.uri.to_string()
                })
            }
            _ => return,
        };
        match changed {
            Ok(name) => drop(self.stale.insert(name)),
            Err((_, problem)) => self.context.ui.warn(format_args!("{method}: {problem}")),
        }
    }

    fn respond(&mut self, Request { id, method, params }: Request) -> Result<()> {
        self.publish()?;
        send(match self.answer(&method, params) {
            Ok(result) => Response::new_ok(id, result),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        })
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        let answer: fn(&File, Question) -> Result<Value> = match method {
            _ if self.is_shut_down => return Err((ErrorCode::InvalidRequest, "the server was shut down".to_owned())),
            "initialize" => return Ok(capabilities()),
            "shutdown" => {
                self.is_shut_down = true;
                return Ok(Value::Null);
            }
            "textDocument/definition" => |file, asked| Ok(json!(navigation::definition(file, asked.position))),
            "textDocument/references" => |file, asked| {
                Ok(json!(navigation::references(file, asked.position, asked.context["includeDeclaration"] == true)))
            },
            "textDocument/hover" => |file, asked| Ok(json!(navigation::hover(file, asked.position))),
            "textDocument/documentSymbol" => |file, _| Ok(json!(navigation::outline(file))),
            "textDocument/completion" => |file, asked| Ok(json!(completion::complete(file, asked.position))),
            "textDocument/prepareRename" => |file, asked| Ok(json!(changes::prepare_rename(file, asked.position)?)),
            "textDocument/rename" => |file, asked| Ok(json!(changes::rename(file, asked.position, &asked.new_name)?)),
            "textDocument/codeAction" => |file, asked| Ok(json!(changes::quick_fixes(file, asked.range))),
            _ => return Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        };
        let question: Question = parameters(params)?;
        let Some(file) = self.files.get(question.text_document.uri.as_str()) else { return Ok(Value::Null) };
        if file.is_plan() {
            return Ok(match method {
                "textDocument/completion" => json!(plan::complete(file, question.position, self.plan_lines)),
                _ => Value::Null,
            });
        }
        answer(file, question).map_err(|failure| (ErrorCode::RequestFailed, failure.message))
    }
}

fn capabilities() -> Value {
    json!({
        "serverInfo": { "name": "suture", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::INCREMENTAL },
            "definitionProvider": true,
            "referencesProvider": true,
            "hoverProvider": true,
            "documentSymbolProvider": true,
            "completionProvider": { "triggerCharacters": ["\"", ":"] },
            "renameProvider": { "prepareProvider": true },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        },
    })
}
