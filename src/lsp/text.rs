//! Between offsets in bytes and the protocol's positions, whose columns count UTF-16 units.

use std::cell::OnceCell;

use bytes::Bytes;
use lsp_types::{Position, Range};
use suture_engine::json::Span;

/// A position is noted for every so many bytes, not for every line: a minified state has only one.
const STRIDE: usize = 4096;

pub struct Text {
    pub bytes: Bytes,
    /// A valid state has nothing to show, and needs none.
    marks: OnceCell<Vec<Position>>,
}

fn units(byte: u8) -> u32 {
    u32::from(byte & 0xC0 != 0x80) + u32::from(byte >= 0xF0)
}

fn advanced(from: Position, bytes: &[u8]) -> Position {
    let width = |bytes: &[u8]| bytes.iter().map(|byte| units(*byte)).sum::<u32>();
    match bytes.iter().map(|byte| u32::from(*byte == b'\n')).sum::<u32>() {
        0 => Position::new(from.line, from.character + width(bytes)),
        lines => {
            Position::new(from.line + lines, width(bytes.rsplit(|byte| *byte == b'\n').next().unwrap_or_default()))
        }
    }
}

impl Text {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, marks: OnceCell::new() }
    }

    fn marks(&self) -> &[Position] {
        self.marks.get_or_init(|| {
            let ends = self.bytes.chunks(STRIDE).scan(Position::default(), |position, chunk| {
                *position = advanced(*position, chunk);
                Some(*position)
            });
            [Position::default()].into_iter().chain(ends).collect()
        })
    }

    pub fn range(&self, span: &Span) -> Range {
        let position = |offset: usize| {
            let offset = offset.min(self.bytes.len());
            advanced(self.marks()[offset / STRIDE], &self.bytes[offset - offset % STRIDE..offset])
        };
        Range::new(position(span.start), position(span.end))
    }

    /// A column beyond its line means the line's end.
    pub fn offset(&self, wanted: Position) -> usize {
        let mark = self
            .marks()
            .partition_point(|mark| mark.line < wanted.line || (mark.line == wanted.line && *mark < wanted));
        let mark = mark.saturating_sub(1);
        let (start, mut position) = ((mark * STRIDE).min(self.bytes.len()), self.marks()[mark]);
        let is_there = |(index, byte): (usize, &u8)| {
            let ends_line = *byte == b'\n' || self.bytes[start + index..].starts_with(b"\r\n");
            let is_there = position.line == wanted.line && (ends_line || (position >= wanted && units(*byte) > 0));
            position = advanced(position, &[*byte]);
            is_there
        };
        self.bytes[start..].iter().enumerate().position(is_there).map_or(self.bytes.len(), |index| start + index)
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }

    pub fn replaced(&self, range: Range, new: &[u8]) -> Self {
        let Span { start, end } = self.span(range);
        Self::new([&self.bytes[..start], new, &self.bytes[end..]].concat().into())
    }

    /// The string, word or single character that starts at `start`.
    pub fn token(&self, start: usize) -> Span {
        let rest = self.bytes.get(start..).unwrap_or_default();
        let length = match rest {
            [b'"', inside @ ..] => string_length(inside).map_or(1, |length| length + 2),
            _ => {
                let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte) || !byte.is_ascii();
                rest.iter().take_while(is_word).count().max(1).min(rest.len())
            }
        };
        start..start + length
    }
}

/// The length of a string's inside, given the text after its opening quote, unless its line ends first.
pub fn string_length(inside: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        match inside.get(at)? {
            b'"' => return Some(at),
            b'\n' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn offsets_and_positions_agree_with_utf_16() {
        let source = format!("{}\n\na🚀é\r\n{}", "é🚀x".repeat(1_500), "🚀".repeat(1_100));
        let text = Text::new(source.clone().into());
        let boundaries = source.char_indices().map(|(offset, _)| offset).chain([source.len()]);
        for offset in boundaries.filter(|offset| !source[..*offset].ends_with('\r')).step_by(7) {
            let (line, last) = source[..offset].split('\n').enumerate().last().unwrap();
            let position = Position::new(line as u32, last.encode_utf16().count() as u32);
            assert_eq!((text.range(&(offset..offset)).start, text.offset(position)), (position, offset));
        }
        assert_eq!(text.offset(Position::new(2, 99)), source.find('\r').unwrap());
        assert_eq!(text.offset(Position::new(9, 0)), source.len());
    }
}
