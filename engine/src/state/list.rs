//! Reads a list of resources.

use bytestring::ByteString;

use super::Resource;
use super::index::Label;
use super::resource::Reader;
use crate::json::Span;
use crate::json::scan::{Scanner, Stop};

#[derive(Default)]
pub(super) struct List {
    /// Between the brackets.
    pub inside: Span,
    pub resources: Vec<Resource>,
    pub labels: Vec<Label>,
}

impl List {
    /// Reads the array that is next in `scanner`, whose text is `source`.
    pub fn scan(source: &ByteString, scanner: &mut Scanner<'_>) -> Result<Self, Stop> {
        scanner.at += 1;
        let (mut list, start) = (Self::default(), scanner.at);
        let mut reader = Reader::for_many(source);
        let mut has_more = !scanner.take(b']');
        while has_more {
            let resource = reader.record(scanner)?;
            list.labels.push(Label::of(&resource));
            list.resources.push(resource);
            has_more = scanner.more(b']')?;
        }
        Ok(Self { inside: start..scanner.at - 1, ..list })
    }
}
