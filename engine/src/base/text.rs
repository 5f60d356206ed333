//! Text as people save and type it.

use std::borrow::Cow;

use bytes::Bytes;
use bytestring::ByteString;
use jiff::Timestamp;

use crate::{Diagnostic, Remedy};

/// A place in a text. Both numbers count from 1, and the column counts characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    /// The position of a byte offset.
    pub fn of(text: &[u8], offset: usize) -> Self {
        let before = &text[..offset.min(text.len())];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let starts_character = |byte: &&u8| **byte & 0xC0 != 0x80;
        Self {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: before[line_start..].iter().filter(starts_character).count() + 1,
        }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}, column {}", self.line, self.column)
    }
}

/// How a file's characters were stored. Pulumi reads only [`Encoding::Utf8`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    Utf8,
    Utf8WithBom,
    Utf16,
}

/// Why bytes are not text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodingError {
    #[error("the text is not UTF-8 at {0}")]
    NotUtf8(Position),
    #[error("the text starts as UTF-16 but is cut short or damaged")]
    BrokenUtf16,
}

impl Diagnostic for EncodingError {
    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::advice("save the file as UTF-8")]
    }
}

/// Reads UTF-8, or what a byte order mark names, such as the UTF-16 that PowerShell's redirection writes.
pub fn decode(bytes: impl Into<Bytes>) -> Result<String, EncodingError> {
    decode_shared(bytes.into()).map(|(text, _)| text.to_string())
}

/// As [`decode`], without copying UTF-8.
pub(crate) fn decode_shared(bytes: Bytes) -> Result<(ByteString, Encoding), EncodingError> {
    let (stored, mark) = encoding_rs::Encoding::for_bom(&bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let body = bytes.slice(mark..);
    if stored != encoding_rs::UTF_8 {
        let text = stored.decode_without_bom_handling_and_without_replacement(&body);
        return Ok((wiped_on_drop(text.ok_or(EncodingError::BrokenUtf16)?.into_owned()), Encoding::Utf16));
    }
    match ByteString::try_from(body.clone()) {
        Ok(text) => Ok((text, if mark == 0 { Encoding::Utf8 } else { Encoding::Utf8WithBom })),
        Err(error) => Err(EncodingError::NotUtf8(Position::of(&body, error.valid_up_to()))),
    }
}

/// Shares `text`, and overwrites it when its last user is gone, since it may hold a secret's value.
pub(crate) fn wiped_on_drop(text: String) -> ByteString {
    let bytes = Bytes::from_owner(Wiped(text.into_bytes()));
    ByteString::try_from(bytes).expect("the bytes of a String are UTF-8")
}

/// `Zeroizing` overwrites byte by byte, and twice, which shows when thousands of records were edited.
struct Wiped(Vec<u8>);

impl AsRef<[u8]> for Wiped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Wiped {
    fn drop(&mut self) {
        self.0.resize(self.0.capacity(), 0);
        self.0.fill(0);
        zeroize::optimization_barrier(self.0.as_slice());
    }
}

/// Control characters, and those that reorder text, could make a state's text pass for ours.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Quotes a word for a POSIX shell, on one line and without control characters, so that a command can be pasted as shown.
pub fn shell_quote(word: &str) -> Cow<'_, str> {
    if !word.contains(is_hidden) {
        return shell_quote_verbatim(word);
    }
    let mut quoted = String::from("$'");
    for c in word.chars() {
        match c {
            '\\' | '\'' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            c if is_hidden(c) => quoted += &format!("\\u{:04x}", u32::from(c)),
            c => quoted.push(c),
        }
    }
    (quoted + "'").into()
}

/// Quotes a word for a script, which even a shell without `$'…'` reads. Line breaks stay as they are.
pub fn shell_quote_verbatim(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=@,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}

/// The most items that a message lists before it only counts the rest.
const LONGEST_LIST: usize = 20;

/// Items on indented lines of their own, to follow a colon in a message.
pub fn bullets(items: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
    let rest = items.len().checked_sub(LONGEST_LIST).filter(|rest| *rest > 0);
    all_bullets(items.take(LONGEST_LIST)) + &all_bullets(rest.map(|rest| format!("and {rest} more")))
}

/// As [`bullets`], for a list of losses, of which the user must see every one.
pub fn all_bullets(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("\n  {}", item.to_string().replace('\n', "\\n"))).collect()
}

/// Such as `3 hours ago`.
pub fn ago(time: Timestamp) -> String {
    let seconds = usize::try_from(Timestamp::now().duration_since(time).as_secs()).unwrap_or(0);
    let units = [(365 * 86_400, "year"), (86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    format!("{} ago", count(seconds / length, unit))
}

/// `1 resource`, `2 resources`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest_word<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let simplify = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let word = simplify(word);
    let tolerance = if word.len() <= 5 { 1 } else { 2 };
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&word, &simplify(candidate)), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "{\"clé\": \"🚀\"}";
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
        let marked = format!("\u{FEFF}{text}");
        for bytes in [
            text.as_bytes().to_vec(),
            marked.as_bytes().to_vec(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
        ] {
            assert_eq!(decode(bytes).unwrap(), text);
        }
    }

    #[test]
    fn another_encoding_is_refused_with_its_place() {
        let position = Position { line: 2, column: 4 };
        assert_eq!(decode(&b"{\n\"cl\xE9\""[..]), Err(EncodingError::NotUtf8(position)));
        assert_eq!(decode(&b"\xFF\xFE{\0}"[..]), Err(EncodingError::BrokenUtf16));
    }

    #[test]
    fn a_quoted_word_reaches_the_program_unchanged() {
        for word in ["web", "", "a$b", "it's", "a b*", "`x`\n"] {
            assert_eq!(shlex::split(&shell_quote_verbatim(word)).unwrap(), [word]);
            assert_eq!(crate::plan::split(&shell_quote(word)).unwrap()[0].words, [word]);
        }
    }

    #[test]
    fn misspellings_find_their_word() {
        let words = ["protect", "pending_operations", "id"];
        assert_eq!(nearest_word("protcet", words), Some("protect"));
        assert_eq!(nearest_word("pendingOperations", words), Some("pending_operations"));
        assert_eq!(nearest_word("colour", words), None);
    }
}
