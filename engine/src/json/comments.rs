//! Comments and trailing commas, which people type and JSON lacks.

use super::scan::Scanner;

/// `text` with spaces in place of its comments and trailing commas. Every other byte keeps its offset and its line.
pub(crate) fn blank_comments(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut scanner = Scanner::new(text, 0, 0);
    let (mut last_comma, mut previous) = (None, b',');
    while let Some(byte) = scanner.peek() {
        let (start, rest) = (scanner.at, &text[scanner.at..]);
        let comment = match rest.as_bytes() {
            [b'/', b'/', ..] => Some(rest.find('\n').unwrap_or(rest.len())),
            [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
            _ => None,
        };
        if let Some(length) = comment {
            plain.push_str(&text[plain.len()..start]);
            plain.extend(rest[..length].bytes().map(|byte| if b"\r\n".contains(&byte) { byte.into() } else { ' ' }));
            scanner.at += length;
            continue;
        }
        if let (b'}' | b']', Some(comma)) = (byte, last_comma) {
            plain.push_str(&text[plain.len()..start]);
            plain.replace_range(comma..=comma, " ");
        }
        last_comma = (byte == b',' && !b",[{:".contains(&previous)).then_some(start);
        previous = byte;
        match byte {
            // The parser stops at a broken string too.
            b'"' if scanner.string().is_err() => break,
            b'"' => {}
            _ => scanner.at += rest.chars().next().map_or(1, char::len_utf8),
        }
    }
    plain.push_str(&text[plain.len()..]);
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_trailing_commas_go() {
        assert_eq!(blank_comments("[1, // é\"\n\"//,]\", /* a\nb */ ]//"), "[1,       \n\"//,]\"      \n     ]  ");
        for text in ["[,]", "[1,,]", "{\"a\":,}", "[1] /* open", "é/", "\"open // string"] {
            assert_eq!(blank_comments(text), text);
        }
    }
}
