//! URN patterns as Pulumi's `--target` and `--exclude` read them: `*` stops at a colon, and `**` at nothing.

use super::{Filter, SelectError, Selector, nearest, select};
use crate::state::{Document, EntryId};

/// The entries that `selector` means as a pattern of Pulumi's. A name, or a glob over names, means what it always does.
pub(crate) fn select_as_pulumi(document: &Document, selector: &Selector) -> Result<Vec<EntryId>, SelectError> {
    let pattern = selector.tidied();
    let is_over_urns = pattern.contains("**") || (pattern.contains('*') && pattern.contains(':'));
    if !is_over_urns {
        return Ok(select(document, Some(selector), &Filter::default())?.entries);
    }
    let matching = document.entries().filter(|(_, resource)| matches(&pattern, resource.urn().as_str()));
    let entries: Vec<EntryId> = matching.map(|(id, _)| id).collect();
    if entries.is_empty() {
        let nearest = nearest::nearest(document, &pattern);
        return Err(SelectError::NoMatch { selector: selector.clone(), nearest, blames_shell: false });
    }
    Ok(entries)
}

fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, text) = (pattern.as_bytes(), text.as_bytes());
    // Whether the pattern so far can stand for the text up to each place.
    let mut reaches = vec![false; text.len() + 1];
    reaches[0] = true;
    while let [first, rest @ ..] = pattern {
        let is_double = pattern.starts_with(b"**");
        if *first == b'*' {
            for (at, byte) in text.iter().enumerate() {
                reaches[at + 1] |= reaches[at] && (is_double || *byte != b':');
            }
        } else {
            for (at, byte) in text.iter().enumerate().rev() {
                reaches[at + 1] = reaches[at] && byte == first;
            }
            reaches[0] = false;
        }
        pattern = if is_double { &rest[1..] } else { rest };
    }
    reaches[text.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_star_stops_at_a_colon() {
        let urn = "urn:pulumi:dev::shop::a:b:C::web-1";
        for pattern in ["**", "**::web-*", "urn:pulumi:*::*::a:*:C::*", "**:C**", "**web-1*"] {
            assert!(matches(pattern, urn), "{pattern}");
        }
        for pattern in ["*", "*::web-1", "urn:pulumi:dev::shop::*::web-1", "**::web"] {
            assert!(!matches(pattern, urn), "{pattern}");
        }
    }
}
