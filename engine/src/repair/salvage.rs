//! What can still be read in a file that does not load.

use std::io::Read;

use memchr::memmem;
use schemars::JsonSchema;
use serde::Serialize;
use zeroize::Zeroizing;

use crate::json::scan::Scanner;
use crate::state::urn::Urn;
use crate::state::{Compression, Document, Field, Limits};

/// A resource of which at least the URN survives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub(crate) struct Remnant {
    pub urn: Urn,
    pub id: Option<String>,
}

impl Remnant {
    pub(crate) fn is_in(&self, document: &Document) -> bool {
        let has_id = |id: Option<&str>| self.id.is_none() || id == self.id.as_deref();
        document.copies(&self.urn).into_iter().any(|copy| has_id(document[copy].id()))
    }
}

impl std::fmt::Display for Remnant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.id {
            Some(id) => write!(f, "{} (id {id})", self.urn),
            None => self.urn.fmt(f),
        }
    }
}

/// The resource records in a damaged file, whole or in part. It relies on Pulumi writing each one's `urn` first.
pub(crate) fn remnants(stored: &[u8], limits: &Limits) -> Vec<Remnant> {
    let mut plain = Zeroizing::new(Vec::new());
    if let Ok(decoder) = Compression::of(stored).decoder(stored) {
        // What was decompressed before the damage is the point.
        let _ = decoder.take(limits.max_size).read_to_end(&mut plain);
    }
    let text = Zeroizing::new(String::from_utf8_lossy(&plain).into_owned());
    let (mut found, mut read_to) = (Vec::new(), 0);
    for key in memmem::find_iter(text.as_bytes(), b"\"urn\"") {
        if key >= read_to
            && let Some(before) = text[..key].trim_end().strip_suffix('{')
        {
            let mut scanner = Scanner::new(&text, before.len(), limits.max_depth);
            found.extend(record(&mut scanner));
            read_to = scanner.at;
        }
    }
    found
}

fn record(scanner: &mut Scanner<'_>) -> Option<Remnant> {
    let (mut urn, mut id, mut is_record) = (None, None, false);
    let text = scanner.text();
    let read = scanner.object(|scanner, key| {
        let field = Field::named(&key.text(text));
        is_record |= matches!(field, Some(Field::Custom | Field::Type));
        let slot = match (field, scanner.peek()) {
            (Some(Field::Urn), Some(b'"')) => &mut urn,
            (Some(Field::Id), Some(b'"')) => &mut id,
            _ => return scanner.value().map(drop),
        };
        scanner.string().map(|string| *slot = Some(string.text(text).into_owned()))
    });
    let urn = urn.filter(|_| is_record || read.is_err())?.parse().ok()?;
    Some(Remnant { urn, id: id.filter(|id| !id.is_empty()) })
}
