//! Changes to a settings file's text that leave the rest of it alone.

use std::ops::Range;

use serde_json::Value;

use crate::workspace::outline::{Member, Outline, ROOT};

/// Text to put in place of a range.
pub(super) struct Splice(Range<usize>, String);

/// Applies splices that do not overlap.
pub(super) fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|Splice(range, _)| range.start);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for Splice(range, replacement) in splices {
        result += &text[copied..range.start];
        result += &replacement;
        copied = range.end;
    }
    result + &text[copied..]
}

/// A text and its outline.
pub(super) struct Editor<'a> {
    pub text: &'a str,
    pub outline: &'a Outline,
}

impl Editor<'_> {
    /// Replaces a scalar, inside its quotes if it has any.
    pub fn replace(&self, place: usize, new: &str) -> Splice {
        let span = self.outline.nodes[place].span.clone();
        let old = self.outline.text(place).unwrap_or_default();
        match self.text[span.clone()].find(old) {
            Some(offset) if self.needs_no_quotes(new) && !old.is_empty() => {
                Splice(span.start + offset..span.start + offset + old.len(), new.to_owned())
            }
            _ => Splice(span, quoted(new)),
        }
    }

    /// Adds a top-level member ahead of `next`, or to a document that has no members.
    pub fn insert(&self, key: &str, value: &str, next: Option<Member>) -> Splice {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let member = match (self.is_flow(), self.needs_no_quotes(value)) {
            (true, _) => format!("{}: {}", quoted(key), quoted(value)),
            (false, true) => format!("{key}: {value}"),
            (false, false) => format!("{key}: {}", quoted(value)),
        };
        let (at, text) = match next.map(|next| self.outline.nodes[next.key].span.start) {
            Some(at) if self.is_flow() => {
                (at, format!("{member},{}", self.blanks_before(at, &[' ', '\t', '\r', '\n'])))
            }
            Some(at) => (at, format!("{member}{newline}{}", self.blanks_before(at, &[' ']))),
            None if self.is_flow() => (self.outline.nodes[ROOT].span.start + '{'.len_utf8(), member),
            None if self.text.is_empty() || self.text.ends_with('\n') => (self.text.len(), member + newline),
            None => (self.text.len(), format!("{newline}{member}{newline}")),
        };
        Splice(at..at, text)
    }

    /// Removes a top-level member whose value is a scalar. A comment beside it stays.
    pub fn remove(&self, member: Member) -> Splice {
        let (key, value) = (&self.outline.nodes[member.key].span, &self.outline.nodes[member.value].span);
        let colon = self.text[key.end..].find(':').map_or(key.end, |offset| key.end + offset + 1);
        let end = if value.is_empty() { colon } else { self.text[..value.end].trim_end().len() };
        let (before, after) = (&self.text[..key.start], &self.text[end..]);
        let (before, after) = if self.is_flow() {
            match after.trim_start().strip_prefix(',') {
                Some(rest) => (before, rest.trim_start()),
                None => (before.trim_end().trim_end_matches(','), after),
            }
        } else {
            let rest = after.trim_start_matches([' ', '\t', '\r']);
            rest.strip_prefix('\n').map_or((before, rest), |rest| (before.trim_end_matches(' '), rest))
        };
        Splice(before.len()..self.text.len() - after.len(), String::new())
    }

    fn is_flow(&self) -> bool {
        self.outline.nodes.first().is_some_and(|root| root.is_flow)
    }

    fn blanks_before(&self, offset: usize, blanks: &[char]) -> &str {
        &self.text[self.text[..offset].trim_end_matches(blanks).len()..offset]
    }

    /// True of ciphertext and of most URLs.
    fn needs_no_quotes(&self, value: &str) -> bool {
        let punctuation = if self.is_flow() { "+/=:._-" } else { "+/=:._-?&%" };
        value.starts_with(|first: char| first.is_ascii_alphabetic())
            && !value.ends_with(':')
            && value.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
    }
}

/// A JSON string is a YAML string too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
