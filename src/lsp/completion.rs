//! Completes URNs and provider references. It looks at the line alone, since the text may not parse yet.

use lsp_types::{CompletionItem, CompletionItemKind, CompletionList, Position, TextEdit};
use suture_engine::json::{Span, quote};
use suture_engine::state::{Field, Resource};

use super::file::File;
use super::text::string_length;

/// The client asks again as more is typed.
pub const MOST_ITEMS: usize = 200;

pub fn complete(file: &File, position: Position) -> Option<CompletionList> {
    let (bytes, cursor) = (&file.text.bytes, file.text.offset(position));
    let (inside, is_closed) = string_around(bytes, cursor)?;
    let typed = String::from_utf8_lossy(&bytes[inside.start..cursor]).to_lowercase();
    let field = key_before(&bytes[..inside.start - 1]);
    let holds_urns = matches!(
        field,
        Some(
            Field::Parent
                | Field::Provider
                | Field::Dependencies
                | Field::DeletedWith
                | Field::ReplaceWith
                | Field::ViewOf
        )
    );
    if !holds_urns && !typed.starts_with("urn:") {
        return None;
    }

    let range = file.text.range(&inside);
    let item = |resource: &Resource| {
        let name = match field {
            Some(Field::Provider) => resource.is_provider().then(|| resource.provider_ref().to_string())?,
            _ => (resource.is_live() && !resource.urn().is_empty()).then(|| resource.urn().to_string())?,
        };
        let quoted = quote(&name);
        let written = &quoted[1..quoted.len() - usize::from(is_closed)];
        written.to_lowercase().contains(&typed).then(|| CompletionItem {
            text_edit: Some(TextEdit::new(range, written.to_owned()).into()),
            label: name,
            kind: Some(CompletionItemKind::REFERENCE),
            detail: resource.id().map(str::to_owned),
            ..CompletionItem::default()
        })
    };
    let items = file.latest_analysis()?.state().resources().filter_map(item).take(MOST_ITEMS).collect();
    Some(CompletionList { is_incomplete: true, items })
}

/// The inside of the string that the cursor is in, and whether it is closed. An open one ends at the cursor.
fn string_around(bytes: &[u8], cursor: usize) -> Option<(Span, bool)> {
    let mut at = bytes[..cursor].iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    loop {
        let start = at + bytes[at..cursor].iter().position(|byte| *byte == b'"')? + 1;
        match string_length(&bytes[start..]).map(|length| start + length) {
            Some(end) if end < cursor => at = end + 1,
            end => return Some((start..end.unwrap_or(cursor), end.is_some())),
        }
    }
}

/// The field whose value, or whose list, goes on after `before`.
fn key_before(before: &[u8]) -> Option<Field> {
    let colon = before.windows(2).rposition(|pair| pair == b"\":")?;
    let since = before[colon + 2..].trim_ascii();
    let is_in_value = since.is_empty() || (since.starts_with(b"[") && !since.contains(&b']'));
    let key = before[..colon].rsplit(|byte| *byte == b'"').next().filter(|_| is_in_value)?;
    Field::named(str::from_utf8(key).ok()?)
}
