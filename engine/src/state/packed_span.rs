//! A span that takes 12 bytes and no padding. A state has several for each record.

use crate::json::Span;

/// No address space is wider than these 48 bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PackedSpan([[u16; 3]; 2]);

impl PackedSpan {
    #[inline]
    pub fn new(span: Span) -> Self {
        Self([span.start, span.end].map(|offset| [0, 16, 32].map(|shift| (offset as u64 >> shift) as u16)))
    }

    #[inline]
    pub fn get(self) -> Span {
        let [start, end] = self.0.map(|parts| parts.iter().rev().fold(0, |high, part| high << 16 | usize::from(*part)));
        start..end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_comes_back_whole() {
        for span in [0..0, 65_535..65_536, 7..usize::MAX >> 16] {
            assert_eq!(PackedSpan::new(span.clone()).get(), span);
        }
    }
}
