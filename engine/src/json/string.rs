//! The escapes of JSON strings.

use std::borrow::Cow;

/// A JSON string that means `text`.
pub fn quote(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    // Go always escapes these two, so a name that Pulumi wrote keeps its spelling when we write it again.
    if quoted.is_ascii() { quoted } else { quoted.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029") }
}

/// The meaning of a checked string's inside. As in Go, half of a surrogate pair becomes U+FFFD.
pub(crate) fn unescape(inside: &str) -> Cow<'_, str> {
    if !inside.contains('\\') {
        return inside.into();
    }
    let mut text = String::with_capacity(inside.len());
    let mut rest = inside;
    while let Some(backslash) = rest.find('\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash..];
        if rest.starts_with("\\u") {
            let units = std::iter::from_fn(|| {
                let (digits, after) = rest.strip_prefix("\\u")?.split_at_checked(4)?;
                rest = after;
                u16::from_str_radix(digits, 16).ok()
            });
            text.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
        } else {
            let mut characters = rest[1..].chars();
            text.extend(characters.next().map(|letter| match letter {
                'b' => '\u{8}',
                'f' => '\u{c}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                itself => itself,
            }));
            rest = characters.as_str();
        }
    }
    text.push_str(rest);
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_mean_what_they_mean_to_go() {
        assert_eq!(unescape(r#"a\"\\\/\n\u003c\ud83d\ude80 \ud83d!"#), "a\"\\/\n<🚀 \u{FFFD}!");
        assert_eq!(quote("<é\u{2028}\n\">"), r#""<é\u2028\n\">""#);
    }
}
