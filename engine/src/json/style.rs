//! How a text lays out its values.

use super::scan::Scanner;
use super::{Kind, Node};

/// The white space between a text's tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Style {
    /// Empty when everything is on one line.
    newline: &'static str,
    indent: String,
    colon: &'static str,
    comma: &'static str,
}

/// The white space that starts the line holding `offset`.
pub(crate) fn indentation_at(text: &str, offset: usize) -> &str {
    let line = &text[memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |newline| newline + 1)..offset];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

impl Style {
    /// Without any white space.
    pub fn minified() -> Self {
        Self { newline: "", indent: String::new(), colon: ":", comma: "," }
    }

    /// Four spaces, as in Pulumi's exports.
    pub(crate) fn indented() -> Self {
        Self { newline: "\n", indent: "    ".to_owned(), colon: ": ", comma: "," }
    }

    /// The style of an object or array, judged by its first child and its last line.
    pub(crate) fn of(node: Node<'_>) -> Self {
        let (text, span) = (node.text(), node.span());
        if !matches!(node.kind(), Kind::Array | Kind::Object) || node.is_empty() {
            return Self::minified();
        }
        let mut scanner = Scanner::new(text, span.start + 1, 0);
        scanner.peek();
        let first = scanner.at;
        let is_spaced = node.kind() == Kind::Object && scanner.key().is_ok() && text[..scanner.at].ends_with(' ');
        let lead = &text[span.start..first];
        if !lead.contains('\n') {
            return if is_spaced { Self { colon: ": ", comma: ", ", ..Self::minified() } } else { Self::minified() };
        }
        let (inner, outer) = (indentation_at(text, first), indentation_at(text, span.end - 1));
        Self {
            newline: if lead.contains("\r\n") { "\r\n" } else { "\n" },
            indent: inner.strip_prefix(outer).unwrap_or(inner).to_owned(),
            colon: if is_spaced || node.kind() == Kind::Array { ": " } else { ":" },
            comma: ",",
        }
    }

    pub(crate) fn is_multiline(&self) -> bool {
        !self.newline.is_empty()
    }

    pub(crate) fn colon(&self) -> &'static str {
        self.colon
    }

    /// The indentation of the children of a container whose line starts with `margin`.
    pub(crate) fn deeper(&self, margin: &str) -> String {
        if self.is_multiline() { format!("{margin}{}", self.indent) } else { String::new() }
    }

    /// What goes before a container's first child, between its children, and after its last.
    pub(crate) fn gaps(&self, margin: &str) -> [String; 3] {
        let margin = if self.is_multiline() { margin } else { "" };
        let lead = format!("{}{}", self.newline, self.deeper(margin));
        let between = format!("{}{lead}", self.comma);
        [lead, between, format!("{}{margin}", self.newline)]
    }

    /// Lays `value` out to follow text on a line that starts with `margin`. Only white space changes.
    pub fn format(&self, value: Node<'_>, margin: &str) -> String {
        let mut formatted = String::with_capacity(value.raw().len());
        self.format_into(&mut formatted, value, margin);
        formatted
    }

    pub(crate) fn format_into(&self, out: &mut String, value: Node<'_>, margin: &str) {
        let text = value.raw();
        let mut scanner = Scanner::new(text, 0, 0);
        let mut line_start = if self.is_multiline() { format!("{}{margin}", self.newline) } else { String::new() };
        while let Some(byte) = scanner.peek() {
            let start = scanner.at;
            if byte == b'"' && scanner.string().is_ok() {
                out.push_str(&text[start..scanner.at]);
                continue;
            }
            scanner.at += 1;
            match byte {
                b'{' if scanner.take(b'}') => out.push_str("{}"),
                b'[' if scanner.take(b']') => out.push_str("[]"),
                b'{' | b'[' => {
                    line_start.push_str(&self.indent);
                    out.push(byte.into());
                    out.push_str(&line_start);
                }
                b'}' | b']' => {
                    line_start.truncate(line_start.len() - self.indent.len());
                    out.push_str(&line_start);
                    out.push(byte.into());
                }
                b',' => out.extend([self.comma, &line_start]),
                b':' => out.push_str(self.colon),
                _ => out.push(byte.into()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_detected_style_writes_its_text_again() {
        for text in [
            r#"{"a":[1.0,{}],"b":"x, y"}"#,
            r#"{"a": [1.0, {}], "b": "x, y"}"#,
            "{\n  \"a\": [\n    1.0,\n    {}\n  ],\n  \"b\": \"x, y\"\n}",
            "{\r\n\t\"a\": [\r\n\t\t1.0,\r\n\t\t{}\r\n\t],\r\n\t\"b\": \"x, y\"\r\n}",
        ] {
            let style = Style::of(Node::parse(text).unwrap());
            assert_eq!(style.format(Node::parse(r#"{ "a":[ 1.0 , { } ],"b" :"x, y"}"#).unwrap(), ""), text);
        }
    }
}
