//! A value seen in place.

use std::borrow::Cow;

use jsonptr::{Pointer, PointerBuf};
use serde_json::Value;

use super::scan::{DEEPEST, Scanner, is_huge};
use super::{Span, SyntaxError, unescape};

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// One value of a text whose syntax has been checked. Its children are found by scanning, each time they are asked for.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    text: &'a str,
    start: usize,
    end: usize,
}

/// One name and value of an object.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
}

impl<'a> Member<'a> {
    /// The name, with its escapes resolved.
    pub fn name(&self) -> Cow<'a, str> {
        self.key.as_str().unwrap_or_default()
    }
}

/// Whether Go reads the key `written` into the struct field `field`: case does not matter.
pub(crate) fn field_matches(written: &str, field: &str) -> bool {
    let fold = |c: char| match c {
        '\u{17F}' => 's',
        '\u{212A}' => 'k',
        _ => c.to_ascii_lowercase(),
    };
    written.eq_ignore_ascii_case(field)
        || (!written.is_ascii() && written.chars().map(fold).eq(field.chars().map(fold)))
}

impl<'a> Node<'a> {
    /// Checks a whole text, and gives its value.
    pub fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        Self::parse_within(text, DEEPEST)
    }

    /// For a value that will be walked by recursion.
    pub fn parse_within(text: &'a str, max_depth: usize) -> Result<Self, SyntaxError> {
        let mut scanner = Scanner::new(text, 0, max_depth);
        let span = scanner.value().and_then(|span| scanner.end().map(|()| span));
        span.map(|span| Self::checked(text, span)).map_err(|_| scanner.error())
    }

    /// `span` must be a whole value that a scanner accepted.
    pub(crate) fn checked(text: &'a str, span: Span) -> Self {
        Self { text, start: span.start, end: span.end }
    }

    /// For JSON that our own code wrote, with no white space around it.
    pub(crate) fn whole(text: &'a str) -> Self {
        Self::checked(text, 0..text.len())
    }

    /// The value that starts at `start` in a checked text.
    pub(crate) fn starting_at(text: &'a str, start: usize) -> Option<Self> {
        Scanner::new(text, start, usize::MAX).value().ok().map(|span| Self::checked(text, span))
    }

    /// The whole text that this value is part of, which its [span](Self::span) refers to.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Its place in the text.
    pub fn span(&self) -> Span {
        self.start..self.end
    }

    /// The value as it is written.
    pub fn raw(&self) -> &'a str {
        &self.text[self.span()]
    }

    /// Its type.
    pub fn kind(&self) -> Kind {
        match self.text.as_bytes()[self.start] {
            b'n' => Kind::Null,
            b't' | b'f' => Kind::Bool,
            b'"' => Kind::String,
            b'[' => Kind::Array,
            b'{' => Kind::Object,
            _ => Kind::Number,
        }
    }

    pub(crate) fn is_null(&self) -> bool {
        self.kind() == Kind::Null
    }

    /// Whether Go's `omitempty` would leave the value out.
    pub fn is_empty(&self) -> bool {
        match self.text.as_bytes()[self.span()] {
            [b'[' | b'{', ..] => matches!(Scanner::new(self.text, self.start + 1, 0).peek(), Some(b']' | b'}')),
            ref scalar => matches!(scalar, b"null" | b"false" | b"0" | b"\"\""),
        }
    }

    pub(crate) fn as_str(&self) -> Option<Cow<'a, str>> {
        (self.kind() == Kind::String).then(|| unescape(&self.text[self.start + 1..self.end - 1]))
    }

    /// An object's members or an array's elements in order, each with its key if it has one.
    pub(crate) fn children(&self) -> impl Iterator<Item = (Option<Self>, Self)> + use<'a> {
        let (text, kind) = (self.text, self.kind());
        let mut scanner = Scanner::new(text, self.start + 1, usize::MAX);
        let mut more = matches!(kind, Kind::Array | Kind::Object) && !self.is_empty();
        std::iter::from_fn(move || {
            if !more {
                return None;
            }
            let key = if kind == Kind::Object { Some(Self::checked(text, scanner.key().ok()?.span)) } else { None };
            let value = Self::checked(text, scanner.value().ok()?);
            more = scanner.take(b',');
            Some((key, value))
        })
    }

    /// An object's members, duplicates included. Any other value has none.
    pub fn members(&self) -> impl Iterator<Item = Member<'a>> + use<'a> {
        self.children().map_while(|(key, value)| Some(Member { key: key?, value }))
    }

    /// An array's elements. Any other value has none.
    pub fn elements(&self) -> impl Iterator<Item = Self> + use<'a> {
        self.children().map_while(|(key, value)| key.is_none().then_some(value))
    }

    /// A map's entry: the key's case matters, and the last duplicate wins.
    pub(crate) fn get(&self, key: &str) -> Option<Self> {
        self.members().filter(|member| member.name() == key).last().map(|member| member.value)
    }

    /// A struct's field as Go reads it: in any case, the last duplicate wins, and `null` means absent.
    pub fn field(&self, name: &str) -> Option<Self> {
        let values = self.members().filter(|member| field_matches(&member.name(), name)).map(|member| member.value);
        values.fold(None, |earlier: Option<Self>, value| {
            // A later `null` empties a list or a map, but leaves a scalar as it was.
            let scalar = earlier.filter(|earlier| !matches!(earlier.kind(), Kind::Array | Kind::Object));
            if value.is_null() { scalar } else { Some(value) }
        })
    }

    /// A struct's string field, unless it is absent or empty.
    pub fn string_field(&self, name: &str) -> Option<Cow<'a, str>> {
        self.field(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub(crate) fn locate(&self, pointer: &Pointer) -> Option<Self> {
        pointer.tokens().try_fold(*self, |node, token| match node.kind() {
            Kind::Array => node.elements().nth(token.decoded().parse().ok()?),
            _ => node.get(&token.decoded()),
        })
    }

    /// The pointer to the innermost value or key that covers the byte at `offset`.
    pub(crate) fn pointer_to(&self, offset: usize) -> PointerBuf {
        let mut pointer = PointerBuf::new();
        let mut node = *self;
        while let Some((index, (key, value))) = node.child_at(offset) {
            match key.and_then(|key| key.as_str()) {
                Some(name) => pointer.push_back(name.as_ref()),
                None => pointer.push_back(index),
            }
            node = value;
        }
        pointer
    }

    /// [`Self::pointer_to`] for each of many offsets, which must ascend, without starting over for each.
    pub(crate) fn pointers_to(&self, offsets: &[usize]) -> Vec<PointerBuf> {
        let mut pointers = vec![PointerBuf::new(); offsets.len()];
        let mut unvisited = vec![(*self, 0..offsets.len())];
        while let Some((node, covered)) = unvisited.pop() {
            let mut next = covered.start;
            for (index, (key, value)) in node.children().enumerate() {
                let rest = &offsets[next..covered.end];
                let start = next + rest.partition_point(|offset| *offset < key.unwrap_or(value).start);
                next += rest.partition_point(|offset| *offset < value.end);
                for pointer in &mut pointers[start..next] {
                    match key.and_then(|key| key.as_str()) {
                        Some(name) => pointer.push_back(name.as_ref()),
                        None => pointer.push_back(index),
                    }
                }
                if start < next {
                    unvisited.push((value, start..next));
                }
                if next == covered.end {
                    break;
                }
            }
        }
        pointers
    }

    /// The numbers in this value, at any depth, that are too large for a float.
    pub(crate) fn huge_numbers(&self) -> Vec<Self> {
        let (mut found, mut unvisited) = (Vec::new(), vec![*self]);
        while let Some(node) = unvisited.pop() {
            if node.kind() == Kind::Number && is_huge(node.raw()) {
                found.push(node);
            }
            unvisited.extend(node.children().map(|(_, value)| value));
        }
        found
    }

    /// The child whose key or value covers the byte at `offset`, with its index.
    pub(crate) fn child_at(&self, offset: usize) -> Option<(usize, (Option<Self>, Self))> {
        let reaching = self.children().enumerate().find(|(_, (_, value))| offset < value.end);
        reaching.filter(|(_, (key, value))| key.unwrap_or(*value).start <= offset)
    }

    /// The value as a tree. A number too large for a float becomes a string of its spelling.
    pub fn to_value(&self) -> Value {
        match self.kind() {
            Kind::Null => Value::Null,
            Kind::Bool => Value::Bool(self.raw() == "true"),
            Kind::Number => self.raw().parse().map_or_else(|_| self.raw().into(), Value::Number),
            Kind::String => self.as_str().unwrap_or_default().into(),
            Kind::Array => self.elements().map(|element| element.to_value()).collect(),
            Kind::Object => self.members().map(|member| (member.name(), member.value.to_value())).collect(),
        }
    }
}

// The text may be a secret's value.
impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} at {:?}", self.kind(), self.span())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_read_as_go_reads_them() {
        let text = r#"{"urn":"a","URN":"b","urn":null,"ſtacK":1,"list":[1],"List":null}"#;
        let node = Node::parse(text).unwrap();
        assert_eq!(node.field("urn").unwrap().raw(), "\"b\"");
        assert_eq!(node.field("stack").unwrap().raw(), "1");
        assert!(node.field("list").is_none());
        assert!(node.get("urn").unwrap().is_null());
    }

    #[test]
    fn pointers_and_offsets_agree() {
        let text = r#" {"a/b": [0, {"c": "here"}], "d": {}} "#;
        let node = Node::parse(text).unwrap();
        let pointer = node.pointer_to(text.find("here").unwrap());
        assert_eq!(pointer.as_str(), "/a~1b/1/c");
        assert_eq!(node.locate(&pointer).unwrap().raw(), "\"here\"");
        assert_eq!(node.pointer_to(text.find("{\"c").unwrap()).as_str(), "/a~1b/1");
        let offsets: Vec<usize> = (0..text.len()).collect();
        assert_eq!(node.pointers_to(&offsets), Vec::from_iter(offsets.iter().map(|at| node.pointer_to(*at))));
        assert_eq!(node.to_value(), serde_json::from_str::<Value>(text).unwrap());
    }
}
