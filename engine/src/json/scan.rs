//! Checks JSON syntax in one pass, without building values.

use smallvec::SmallVec;
use wide::u8x16;

use super::{Span, unescape};
use crate::base::text::Position;

/// The key that makes an object one of Pulumi's special values.
pub(crate) const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";

/// Go's decoder gives up below this depth, so no state that Pulumi can read is deeper.
pub(crate) const DEEPEST: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Reason {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the text ends too early")]
    CutShort,
    #[error("values are nested more than {0} deep")]
    TooDeep(usize),
}

/// Why a text is not JSON. It never quotes the text, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason} at {position}")]
pub struct SyntaxError {
    reason: Reason,
    pub position: Position,
    pub offset: usize,
}

impl SyntaxError {
    /// What is wrong, without the place.
    pub fn reason(&self) -> impl std::fmt::Display {
        self.reason
    }

    /// Whether the text only passed the limit on nesting.
    pub fn is_too_deep(&self) -> bool {
        matches!(self.reason, Reason::TooDeep(_))
    }
}

impl crate::Diagnostic for SyntaxError {}

/// A failed scan. [`Scanner::error`] has the details; leaving them there keeps results in registers.
pub(crate) struct Stop;

/// A string's place, quotes included.
#[derive(Clone)]
pub(crate) struct Quoted {
    pub span: Span,
    pub has_escapes: bool,
}

impl Quoted {
    pub fn text<'a>(&self, source: &'a str) -> std::borrow::Cow<'a, str> {
        let inside = &source[self.span.start + 1..self.span.end - 1];
        if self.has_escapes { unescape(inside) } else { inside.into() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    text: &'a str,
    pub at: usize,
    /// Whether a number so far was too large for Go, which reads each as a 64-bit float.
    pub saw_huge_number: bool,
    max_depth: usize,
    reason: Reason,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, at: usize, max_depth: usize) -> Self {
        Self { text, at, saw_huge_number: false, max_depth, reason: Reason::CutShort }
    }

    pub fn text(&self) -> &'a str {
        self.text
    }

    pub fn error(&self) -> SyntaxError {
        SyntaxError { reason: self.reason, position: Position::of(self.text.as_bytes(), self.at), offset: self.at }
    }

    #[inline(always)]
    fn expected(&mut self, what: &'static str) -> Stop {
        std::hint::cold_path();
        self.reason = if self.at < self.text.len() { Reason::Expected(what) } else { Reason::CutShort };
        Stop
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline(always)]
    fn block(&self) -> Option<u8x16> {
        self.text.as_bytes().get(self.at..)?.first_chunk().map(|block| u8x16::from_array(*block))
    }

    /// Skips white space and returns the next byte without taking it.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                byte if byte > b' ' => return Some(byte),
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.skip_indentation();
                }
                byte => return Some(byte),
            }
        }
    }

    /// Half of an indented checkpoint is indentation. Comparing beats counting, since the processor guesses the outcome
    /// and reads on.
    #[inline(always)]
    fn skip_indentation(&mut self) {
        while self.take_all(b"        ") {}
        self.take_all(b"    ");
    }

    #[inline(always)]
    fn take_all<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        if self.text.as_bytes().get(self.at..self.at + N).is_some_and(|next| next == bytes) {
            self.at += N;
            return true;
        }
        false
    }

    #[inline(always)]
    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Reads the string whose opening quote is next.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Quoted, Stop> {
        let start = self.at;
        let mut has_escapes = false;
        self.at += 1;
        loop {
            while let Some(block) = self.block() {
                let stops = stops_in_string(block);
                if stops != 0 {
                    self.at += stops.trailing_zeros() as usize;
                    break;
                }
                self.at += 16;
            }
            match self.byte() {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(Quoted { span: start..self.at, has_escapes });
                }
                Some(b'\\') => {
                    has_escapes = true;
                    self.escape()?;
                    self.skip_escaped_quotes();
                }
                Some(b' '..) => self.at += 1,
                _ => return Err(self.expected("a closing `\"`")),
            }
        }
    }

    /// Policies and the like are JSON inside a string, and so are full of `\"`. Stops at any other escape.
    #[inline(always)]
    fn skip_escaped_quotes(&mut self) {
        while let Some(block) = self.block() {
            let places = |byte| block.simd_eq(u8x16::splat(byte)).to_bitmask();
            let pairs = places(b'\\') & (places(b'"') >> 1);
            let stops = stops_in_string(block) & !(pairs | pairs << 1);
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize;
                break;
            }
            self.at += 16;
        }
    }

    #[inline(always)]
    fn escape(&mut self) -> Result<(), Stop> {
        self.at += 1;
        match self.byte() {
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't') => {}
            Some(b'u') => {
                for _ in 0..4 {
                    self.at += 1;
                    if !self.byte().is_some_and(|digit| digit.is_ascii_hexdigit()) {
                        return Err(self.expected("four hex digits after `\\u`"));
                    }
                }
            }
            _ => return Err(self.expected("an escape such as `\\\\` or `\\n`")),
        }
        self.at += 1;
        Ok(())
    }

    /// Reads a member's name, the colon after it, and one space if that comes next.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Quoted, Stop> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if !self.take_all(b": ") {
            self.take(b':').then_some(()).ok_or_else(|| self.expected("`:`"))?;
            self.take_all(b" ");
        }
        Ok(key)
    }

    /// After a child: takes the comma and returns true, or takes the bracket `close`.
    #[inline(always)]
    pub fn more(&mut self, close: u8) -> Result<bool, Stop> {
        match self.peek() {
            Some(byte) if byte == b',' || byte == close => {
                self.at += 1;
                Ok(byte == b',')
            }
            _ => Err(self.expected(if close == b'}' { "`,` or `}`" } else { "`,` or `]`" })),
        }
    }

    /// Reads the object that is next. `member` is called at each value, and must read it.
    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Quoted) -> Result<(), Stop>) -> Result<(), Stop> {
        self.children(b'}', |scanner| scanner.key().and_then(|key| member(scanner, key)))
    }

    /// Reads the array that is next. `element` is called at each value, and must read it.
    #[inline(always)]
    pub fn array(&mut self, element: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.children(b']', element)
    }

    #[inline(always)]
    fn children(&mut self, close: u8, mut child: impl FnMut(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.at += 1;
        let mut more = !self.take(close);
        while more {
            child(self)?;
            more = self.more(close)?;
        }
        Ok(())
    }

    pub fn value(&mut self) -> Result<Span, Stop> {
        self.value_noting_signed(|_| {})
    }

    /// Reads any value, and reports where each object with Pulumi's signature key starts.
    pub fn value_noting_signed(&mut self, signed: impl FnMut(usize)) -> Result<Span, Stop> {
        // A copy can live in registers.
        let mut copy = *self;
        let span = copy.nested_value(signed);
        *self = copy;
        span
    }

    #[inline(always)]
    fn nested_value(&mut self, mut signed: impl FnMut(usize)) -> Result<Span, Stop> {
        let mut open = SmallVec::<[(usize, u8); 16]>::new();
        self.peek();
        let start = self.at;
        loop {
            let mut has_child = false;
            match self.peek() {
                Some(b'"') => _ = self.string()?,
                Some(bracket @ (b'{' | b'[')) => {
                    if open.len() >= self.max_depth {
                        self.reason = Reason::TooDeep(self.max_depth);
                        return Err(Stop);
                    }
                    let container = (self.at, if bracket == b'{' { b'}' } else { b']' });
                    self.at += 1;
                    has_child = !self.take(container.1);
                    if has_child {
                        open.push(container);
                    }
                }
                Some(b't') => self.word("true")?,
                Some(b'f') => self.word("false")?,
                Some(b'n') => self.word("null")?,
                Some(b'-' | b'0'..=b'9') => self.number()?,
                _ => return Err(self.expected("a value")),
            }
            loop {
                let Some(&(container, close)) = open.last() else {
                    return Ok(start..self.at);
                };
                if has_child || self.more(close)? {
                    if close == b'}' {
                        let key = self.key()?;
                        if key.span.len() >= SIGNATURE_KEY.len() + 2 && key.text(self.text) == SIGNATURE_KEY {
                            signed(container);
                        }
                    }
                    break;
                }
                open.pop();
            }
        }
    }

    #[inline(always)]
    fn word(&mut self, word: &'static str) -> Result<(), Stop> {
        for letter in word.bytes() {
            if self.byte() != Some(letter) {
                return Err(self.expected("a value"));
            }
            self.at += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), Stop> {
        let start = self.at;
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits()?;
        }
        if self.take_one_of(b".") {
            self.digits()?;
        }
        let has_exponent = self.take_one_of(b"eE");
        if has_exponent {
            self.take_one_of(b"+-");
            self.digits()?;
        }
        if has_exponent || self.at - start > f64::MAX_10_EXP as usize {
            std::hint::cold_path();
            self.saw_huge_number |= is_huge(&self.text[start..self.at]);
        }
        Ok(())
    }

    #[inline(always)]
    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        let found = self.byte().is_some_and(|byte| bytes.contains(&byte));
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Stop> {
        let start = self.at;
        while matches!(self.byte(), Some(b'0'..=b'9')) {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    pub fn end(&mut self) -> Result<(), Stop> {
        if self.peek().is_none() { Ok(()) } else { Err(self.expected("the end of the text")) }
    }
}

pub(super) fn is_huge(number: &str) -> bool {
    number.parse().is_ok_and(f64::is_infinite)
}

/// A bit for each quote, backslash and control character.
#[inline(always)]
fn stops_in_string(block: u8x16) -> u32 {
    let controls = block.min(u8x16::splat(0x1F)).simd_eq(block);
    (controls | block.simd_eq(u8x16::splat(b'"')) | block.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use crate::json::Node;

    const SAMPLE: &str = "{\n    \"a\": [1, -0.5e+3, true, false, null, {}, []],\r\n\t\"long enough for a block\": \
                          \"x\\u00e9\\n\\\"é and sixteen more bytes\",\n                    \"b\": {\"c\": [[0]]}\n}";

    #[test]
    fn accepts_exactly_what_serde_json_accepts() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "{}[]\",:\\ \n\t\u{1}0159.eE+-tfnul/é".chars().collect();
        for _ in 0..20_000 {
            let mut text: Vec<char> = SAMPLE.chars().collect();
            for _ in 0..random.usize(0..3) {
                let (at, new) = (random.usize(..text.len()), alphabet[random.usize(..alphabet.len())]);
                match random.u8(..3) {
                    0 => text[at] = new,
                    1 => text.insert(at, new),
                    _ => drop(text.remove(at)),
                }
            }
            let text = String::from_iter(text);
            assert_eq!(Node::parse(&text).is_ok(), serde_json::from_str::<IgnoredAny>(&text).is_ok(), "{text}");
        }
    }

    #[test]
    fn a_string_ends_at_its_first_bare_quote_wherever_the_blocks_fall() {
        let mut random = fastrand::Rng::with_seed(2);
        let pieces = ["a", "seven b", r#"\""#, r#"\""#, r"\\", r"\n"];
        for _ in 0..5_000 {
            let inside: String = (0..random.usize(..30)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let text = format!(r#"["{inside}","and enough for a block"]"#);
            assert_eq!(Node::parse(&text).unwrap().elements().next().unwrap().raw(), format!("\"{inside}\""));
        }
    }

    #[test]
    fn every_prefix_is_cut_short() {
        for (end, _) in SAMPLE.char_indices() {
            assert_eq!(Node::parse(&SAMPLE[..end]).unwrap_err().reason, super::Reason::CutShort, "{end}");
        }
    }

    #[test]
    fn an_error_names_its_place() {
        let error = Node::parse("{\n  \"é\": 1 2}").unwrap_err();
        assert_eq!(error.to_string(), "expected `,` or `}` at line 2, column 10");
        assert!(Node::parse(&"[".repeat(100_000)).unwrap_err().is_too_deep());
    }
}
