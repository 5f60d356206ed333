//! The text of a buffer, parsed.

use jsonptr::Pointer;
use zeroize::Zeroizing;

use crate::base::text::wiped_on_drop;
use crate::json::{Kind, Node, Span, SyntaxError, blank_comments};
use crate::state::{Document, EntryId, Limits, LoadError};

/// A buffer is a deployment, and this makes an export of it.
const BEFORE: &str = "{\n    \"version\": 3,\n    \"deployment\": ";
const AFTER: &str = "\n}";

/// Something in a buffer that keeps it from being saved.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// The bytes of the buffer at fault, unless the fault shows only in resources that are not in it.
    pub span: Option<Span>,
    pub message: String,
    /// The state has changed here since the buffer was made, and the revision holds what was typed.
    pub is_conflict: bool,
}

impl Problem {
    /// A problem at `span` of the typed text, if it has a place.
    pub fn new(span: Option<Span>, message: impl ToString) -> Self {
        Self { span, message: message.to_string(), is_conflict: false }
    }
}

/// A buffer's text as a document of its own, with the way back to places in that text.
#[derive(Clone)]
pub struct Typed {
    document: Document,
}

impl Typed {
    /// Comments and trailing commas are allowed. Gives `None` if there is nothing but comments.
    pub fn parse(text: &str, limits: &Limits) -> Result<Option<Self>, Problem> {
        let plain = Zeroizing::new(blank_comments(text));
        if plain.trim_ascii().is_empty() {
            return Ok(None);
        }
        let syntax = |error: SyntaxError, shift: usize| {
            let offset = error.offset.saturating_sub(shift).min(text.len());
            Problem::new(Some(offset..offset), error.reason())
        };
        let root = Node::parse(&plain).map_err(|error| syntax(error, 0))?;
        let start = root.span().start..root.span().start + 1;
        let export = wiped_on_drop([BEFORE, &plain, AFTER].concat());
        let shape = "the buffer must be an object with a list of `resources`";
        let document = Document::load(export.into_bytes(), limits).map_err(|error| match error {
            LoadError::Syntax(error) => syntax(error, BEFORE.len()),
            LoadError::Unrecognised(_) => Problem::new(Some(start.clone()), shape),
            error => Problem::new(Some(start.clone()), error),
        })?;
        // A list that is lost by accident must not read as a wish to delete everything.
        let list = document.path_to_resources().pop().filter(|(_, name)| *name == "resources");
        if list.is_none_or(|(member, _)| member.value.kind() != Kind::Array) {
            return Err(Problem::new(Some(start), shape));
        }
        Ok(Some(Self { document }))
    }

    /// The buffer as an export, with spaces for its comments.
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// How many bytes of the [document's](Self::document) text come before the buffer's, and how many after.
    pub const MARGINS: [usize; 2] = [BEFORE.len(), AFTER.len()];

    pub(super) fn deployment(&self) -> Node<'_> {
        self.document.deployment().unwrap_or(self.document.frame())
    }

    /// From a span in an entry's text to one in the buffer.
    pub(super) fn in_entry(&self, id: EntryId, span: Span) -> Option<Span> {
        let start = self.document.source_span(id)?.start - BEFORE.len();
        Some(start + span.start..start + span.end)
    }

    /// From a span in the frame to one in the buffer.
    pub(super) fn in_frame(&self, span: Span) -> Option<Span> {
        let start = self.document.source_offset(span.start).checked_sub(BEFORE.len())?;
        Some(start..start + span.len())
    }
}

/// The token that `pointer` names below `root`, or failing that, that of its nearest ancestor.
/// For a member that is its value, unless `on_key` or that is a container.
pub(super) fn nearest_token(root: Node<'_>, pointer: &Pointer, on_key: bool) -> Span {
    let (mut node, mut token) = (root, first_token(root));
    for step in pointer.tokens().map(|step| step.decoded().into_owned()) {
        let exact = node.children().enumerate().filter(|(index, (key, _))| match key {
            Some(key) => key.as_str().is_some_and(|key| key == step),
            None => step.parse() == Ok(*index),
        });
        let Some((key, value)) = exact.last().map(|(_, child)| child).or_else(|| Some((None, node.field(&step)?)))
        else {
            break;
        };
        let is_container = matches!(value.kind(), Kind::Array | Kind::Object);
        let shown = key.filter(|_| on_key || is_container).unwrap_or(value);
        (node, token) = (value, first_token(shown));
    }
    token
}

/// A container's bracket, or all of any other value.
fn first_token(node: Node<'_>) -> Span {
    let Span { start, end } = node.span();
    if matches!(node.kind(), Kind::Array | Kind::Object) { start..start + 1 } else { start..end }
}
