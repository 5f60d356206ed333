//! Strings that are parts of a shared text. A state has several for each record, so their size decides its memory.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;

use crate::json::Span;

/// An `end` that stands for all of the source, however long that is.
const WHOLE: u32 = u32::MAX;

/// A text to take excerpts of.
#[derive(Clone)]
pub(crate) struct Source(Arc<ByteString>);

impl Source {
    /// Excerpts count their references to a source, so each thread should make its own.
    pub fn new(text: ByteString) -> Self {
        Self(Arc::new(text))
    }

    #[inline]
    pub(crate) fn excerpt(&self, span: Span) -> Excerpt {
        match (u32::try_from(span.start), u32::try_from(span.end)) {
            (Ok(start), Ok(end)) if end != WHOLE => Excerpt { source: Some(self.clone()), start, end },
            _ => self.0.slice_ref(&self[span]).into(),
        }
    }
}

impl Deref for Source {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

/// Half the size of a [`ByteString`], and cheaper to make.
#[derive(Clone, Default)]
pub(crate) struct Excerpt {
    source: Option<Source>,
    start: u32,
    end: u32,
}

impl Excerpt {
    #[inline]
    fn span_in(&self, source: &Source) -> Span {
        self.start as usize..if self.end == WHOLE { source.len() } else { self.end as usize }
    }

    /// Unlike the `str`, these can be had without looking at the text, which is seldom in the cache.
    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        self.source.as_ref().map_or(&[], |source| &source.as_bytes()[self.span_in(source)])
    }

    pub fn to_bytes(&self) -> Bytes {
        self.source.as_ref().map(|source| source.0.as_bytes().slice(self.span_in(source))).unwrap_or_default()
    }

    pub fn part(&self, span: Span) -> Self {
        let start = self.start as usize;
        self.source.as_ref().map(|source| source.excerpt(start + span.start..start + span.end)).unwrap_or_default()
    }
}

impl From<ByteString> for Excerpt {
    fn from(text: ByteString) -> Self {
        Self { source: Some(Source::new(text)), start: 0, end: WHOLE }
    }
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        ByteString::from(text).into()
    }
}

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        ByteString::from(text).into()
    }
}

impl Deref for Excerpt {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.source.as_ref().map_or("", |source| &source[self.span_in(source)])
    }
}

impl PartialEq for Excerpt {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.as_bytes(), other.as_bytes()) || self.as_bytes() == other.as_bytes()
    }
}

impl Eq for Excerpt {}

impl Ord for Excerpt {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_bytes().cmp(other.as_bytes())
    }
}

impl PartialOrd for Excerpt {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Excerpt {
    fn hash<H: Hasher>(&self, state: &mut H) {
        str::hash(self, state);
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        str::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_the_same_of_a_whole_text_and_of_an_excerpt() {
        let inner = Source::new("<aéb>".into()).excerpt(1..5);
        for excerpt in [inner, "aéb".into()] {
            assert_eq!((&*excerpt, &*excerpt.part(1..3), excerpt.to_bytes()), ("aéb", "é", "aéb".into()));
        }
        assert_eq!(Excerpt::default().part(0..0), "".into());
    }
}
