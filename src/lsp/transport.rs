//! Reads the client's messages. A document's text is taken aside as it arrives, and is never copied again.

use std::io::{self, BufRead, Read};

use bytes::Bytes;
use lsp_server::Message;
use suture_engine::json::read_string;

/// Far more than the headers of any message.
const LONGEST_HEADER: u64 = 4096;

pub struct Incoming {
    /// Absent if the message is not one of the protocol's.
    pub message: Option<Message>,
    /// The value of each member named `text`, in order. In the message those strings are empty.
    pub texts: Vec<Bytes>,
}

/// Standard input, set up for messages as large as a whole state.
pub fn input() -> impl BufRead {
    // With the usual 64 KiB the client and we would keep waiting for each other. Stdin may not be a pipe at all.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
    io::BufReader::with_capacity(256 << 10, io::stdin())
}

/// Gives `None` at the end of the input.
pub fn receive(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    let Some(length) = content_length(input)? else { return Ok(None) };
    let mut body = input.take(length);
    let (mut json, mut texts) = (Vec::new(), Vec::new());
    let is_whole = split(&mut body, &mut json, &mut texts).is_ok();
    io::copy(&mut body, &mut io::sink())?;
    if body.limit() > 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(Some(Incoming { message: serde_json::from_slice(&json).ok().filter(|_| is_whole), texts }))
}

fn content_length(input: &mut impl BufRead) -> io::Result<Option<u64>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => return length.map(Some).ok_or_else(|| io::Error::other("a message has no Content-Length")),
        }
    }
}

fn split(body: &mut io::Take<impl BufRead>, json: &mut Vec<u8>, texts: &mut Vec<Bytes>) -> io::Result<()> {
    while body.read_until(b'"', json)? > 0 && json.ends_with(b"\"") {
        let before = json[..json.len() - 1].trim_ascii_end().strip_suffix(b":").unwrap_or_default().trim_ascii_end();
        if before.strip_suffix(b"\"text\"").is_some_and(|rest| !rest.ends_with(b"\\")) {
            texts.push(read_string(body, usize::try_from(body.limit()).map_err(io::Error::other)?)?);
            json.push(b'"');
            continue;
        }
        let is_escaped = |json: &[u8]| json.iter().rev().skip(1).take_while(|byte| **byte == b'\\').count() % 2 == 1;
        while body.read_until(b'"', json)? > 0 && is_escaped(json) {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_are_taken_aside_and_a_bad_message_spoils_only_itself() {
        let good = r#"{"method":"m","params":{"a":"\\","b":"\"text\":\"","c":[{"text" : "é\n\""},{"text":""}]}}"#;
        let input: String =
            [r#"{"text":"open"#, good].map(|body| format!("Content-Length: {}\r\n\r\n{body}", body.len())).concat();
        let mut input = input.as_bytes();
        assert!(receive(&mut input).unwrap().unwrap().message.is_none());
        let Incoming { message: Some(Message::Notification(message)), texts } = receive(&mut input).unwrap().unwrap()
        else {
            panic!("not a notification");
        };
        assert_eq!(texts, ["é\n\"", ""]);
        assert_eq!(message.params["b"], "\"text\":\"");
        assert!(receive(&mut input).unwrap().is_none());
    }
}
