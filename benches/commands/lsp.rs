//! Just enough of an editor to open a file and wait for its diagnostics.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lsp_server::Message;
use serde_json::{Value, json};

use crate::Result;

/// The message that opens `file` with the text of `source`.
pub fn opening(file: &Path, source: &Path) -> Result<Vec<u8>> {
    let uri = format!("file://{}", file.display());
    let document = json!({ "uri": uri, "languageId": "json", "version": 1, "text": fs::read_to_string(source)? });
    Ok(frame(json!({ "method": "textDocument/didOpen", "params": { "textDocument": document } })))
}

/// The time from starting the server to the diagnostics of a valid file. The server has been told to exit.
pub fn diagnose(server: &mut Command, opening: &[u8]) -> Result<(Duration, Child)> {
    let start = Instant::now();
    let mut child = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut input = child.stdin.take().ok_or("no pipe to the server")?;
    let mut output = BufReader::new(child.stdout.take().ok_or("no pipe from the server")?);
    input.write_all(&frame(json!({ "id": 1, "method": "initialize", "params": { "capabilities": {} } })))?;
    receive(&mut output, |message| message["id"] == 1)?;
    input.write_all(&frame(json!({ "method": "initialized", "params": {} })))?;
    input.write_all(opening)?;
    let published = receive(&mut output, |message| message["method"] == "textDocument/publishDiagnostics")?;
    let time = start.elapsed();

    input.write_all(&frame(json!({ "id": 2, "method": "shutdown" })))?;
    receive(&mut output, |message| message["id"] == 2)?;
    input.write_all(&frame(json!({ "method": "exit" })))?;
    // A server that gave up on the file would answer quickly too.
    match published["params"]["diagnostics"].get(0) {
        Some(diagnostic) => Err(format!("a valid file got the diagnostic {diagnostic}").into()),
        None => Ok((time, child)),
    }
}

fn frame(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = "2.0".into();
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

fn receive(output: &mut impl BufRead, is_awaited: impl Fn(&Value) -> bool) -> Result<Value> {
    loop {
        let message = serde_json::to_value(Message::read(output)?.ok_or("the server ended early")?)?;
        if is_awaited(&message) {
            return Ok(message);
        }
    }
}
