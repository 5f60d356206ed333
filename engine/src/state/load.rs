//! From a file's bytes to a document.

use bytes::Bytes;
use bytestring::ByteString;

use super::entries::{Entries, Origin};
use super::envelope::{NEWEST_VERSION, Outline, read_version};
use super::frame::Frame;
use super::list::List;
use super::{Compression, Document, Envelope};
use crate::base::text::{self, EncodingError, Position, nearest_word};
use crate::json::scan::{DEEPEST, Scanner, Stop};
use crate::json::{Node, SyntaxError};
use crate::{Diagnostic, ErrorKind, Remedy};

/// Bounds on what is read, far above real use, so that a wrong file is refused quickly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes in a file, both as stored and when decompressed.
    pub max_size: u64,
    /// Levels of nesting in a value. Pulumi itself reads no more than 10,000.
    pub max_depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_size: 1 << 30, max_depth: 500 }
    }
}

impl Limits {
    /// Fails if a state of this many bytes is too large.
    pub fn check_size(&self, size: u64) -> Result<(), LoadError> {
        if size > self.max_size { Err(LoadError::TooLarge(self.max_size)) } else { Ok(()) }
    }
}

/// Why bytes are not a state.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    #[error("it is empty")]
    Empty,
    #[error("it holds more than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("it cannot be decompressed: {0}")]
    Decompress(String),
    #[error(transparent)]
    Encoding(#[from] EncodingError),
    #[error("{}{}", if .0.is_too_deep() { "" } else { "it is not valid JSON: " }, .0)]
    Syntax(#[from] SyntaxError),
    #[error("it is not a Pulumi checkpoint or export: {0}")]
    Unrecognised(&'static str),
    #[error("its format version is {version}, at {position}, and only 0 to {NEWEST_VERSION} are known")]
    UnknownVersion { version: String, position: Position },
}

impl LoadError {
    /// Whether the file itself is at fault, rather than being beyond this program or its limits.
    pub(crate) fn is_damage(&self) -> bool {
        match self {
            Self::TooLarge(_) | Self::UnknownVersion { .. } => false,
            Self::Syntax(error) => !error.is_too_deep(),
            Self::Empty | Self::Decompress(_) | Self::Encoding(_) | Self::Unrecognised(_) => true,
        }
    }
}

impl Diagnostic for LoadError {
    fn kind(&self) -> ErrorKind {
        ErrorKind::Unreadable
    }

    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::TooLarge(_) => vec![Remedy::RaiseSizeLimit],
            Self::Syntax(error) if error.is_too_deep() => vec![Remedy::RaiseDepthLimit],
            Self::UnknownVersion { .. } => vec![Remedy::advice("a newer suture may know this version")],
            Self::Encoding(error) => error.remedies(),
            _ => Vec::new(),
        }
    }
}

impl Document {
    /// Reads either envelope in any version, compression and encoding.
    pub fn load(bytes: impl Into<Bytes>, limits: &Limits) -> Result<Self, LoadError> {
        let bytes = bytes.into();
        limits.check_size(bytes.len() as u64)?;
        let compression = Compression::of(&bytes);
        let plain = compression
            .decompress(&bytes, usize::try_from(limits.max_size).unwrap_or(usize::MAX))
            .map_err(|error| LoadError::Decompress(error.to_string()))?
            .ok_or(LoadError::TooLarge(limits.max_size))?;
        let (source, encoding) = text::decode_shared(plain)?;
        let (frame, entries) = parse(&source, limits)?;
        Ok(Self::assemble(frame, entries, compression, encoding))
    }

    /// As [`Document::load`], with the default limits.
    pub fn parse(text: impl Into<String>) -> Result<Self, LoadError> {
        Self::load(text::wiped_on_drop(text.into()).into_bytes(), &Limits::default())
    }
}

fn parse(source: &ByteString, limits: &Limits) -> Result<(Frame, Entries), LoadError> {
    let mut scanner = Scanner::new(source, 0, limits.max_depth.min(DEEPEST));
    if scanner.peek().is_none() {
        return Err(LoadError::Empty);
    }
    let mut lists = Vec::new();
    scan_envelope(source, &mut scanner, 0, &mut lists).and_then(|()| scanner.end()).map_err(|_| scanner.error())?;

    let (text, holes) = without(source, &lists);
    let root = Node::starting_at(&text, 0).ok_or(LoadError::Empty)?;
    let in_source = |offset: usize| {
        let cut = holes.iter().zip(&lists).filter(|(hole, _)| **hole <= offset).map(|(_, list)| list.inside.len());
        Position::of(source.as_bytes(), offset + cut.sum::<usize>())
    };
    let unrecognised = LoadError::Unrecognised("it has neither `checkpoint` nor `deployment` at the top");
    let outline = Outline::of(root).ok_or_else(|| unrecognised.clone())?;
    let version = read_version(root, in_source)?;
    if outline.envelope == Envelope::Bare && version != 0 {
        return Err(unrecognised);
    }
    outline.check().map_err(LoadError::Unrecognised)?;

    let effective = outline.resources.and_then(|list| holes.iter().position(|hole| *hole == list.span().start + 1));
    let list = effective.map(|at| lists.swap_remove(at)).unwrap_or_default();
    let frame = Frame::read(without(source, std::slice::from_ref(&list)).0).ok_or(unrecognised)?;
    let List { inside, resources, labels } = list;
    let origin = Origin { source: source.clone(), inside, resources, labels };
    Ok((frame, Entries::new(origin)))
}

/// Gathers every list that may be the resources: only the finished outline can tell, as keys may repeat.
/// Resources are at most three objects down: `checkpoint`, `latest`, `resources`.
fn scan_envelope(source: &ByteString, scanner: &mut Scanner<'_>, depth: u8, lists: &mut Vec<List>) -> Result<(), Stop> {
    if depth > 2 || scanner.peek() != Some(b'{') {
        return scanner.value().map(drop);
    }
    scanner.object(|scanner, key| {
        let name = key.text(source);
        let could_be_resources =
            crate::json::field_matches(&name, "resources") || nearest_word(&name, ["resources"]).is_some();
        if scanner.peek() != Some(b'[') || !could_be_resources {
            return scan_envelope(source, scanner, depth + 1, lists);
        }
        let list = List::scan(source, scanner)?;
        lists.extend(Some(list).filter(|list| !list.resources.is_empty()));
        Ok(())
    })
}

/// The text with the lists emptied, and where in it each was.
fn without(source: &str, lists: &[List]) -> (String, Vec<usize>) {
    let (mut text, mut holes, mut copied) = (String::new(), Vec::new(), 0);
    for list in lists {
        text.push_str(&source[copied..list.inside.start]);
        holes.push(text.len());
        copied = list.inside.end;
    }
    (text + &source[copied..], holes)
}
