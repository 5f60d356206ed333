//! Everything in a file but its resources.

use bytestring::ByteString;

use super::envelope::Outline;
use super::{Envelope, PendingOperation};
use crate::base::text::wiped_on_drop;
use crate::json::{Node, Span, Style, indentation_at};

/// A file's text with the list of resources emptied. It is small, so an edit simply reads it again.
pub(super) struct Frame {
    pub text: ByteString,
    root: Span,
    pub envelope: Envelope,
    pub version: u8,
    deployments: Vec<Span>,
    /// The emptied list.
    pub resources: Option<Span>,
    pub pending: Vec<PendingOperation>,
    pub style: Style,
}

impl Frame {
    /// `text` is valid JSON. Returns `None` if it has no envelope.
    pub fn read(text: String) -> Option<Self> {
        let text = wiped_on_drop(text);
        let root = Node::starting_at(&text, 0)?;
        let outline = Outline::of(root)?;
        let mut frame = Self {
            root: root.span(),
            envelope: outline.envelope,
            version: root.field("version").and_then(|version| version.raw().parse().ok()).unwrap_or(0),
            deployments: outline.deployments.iter().map(Node::span).collect(),
            resources: outline.resources.map(|list| list.span()),
            pending: Vec::new(),
            style: Style::of(root),
            text: text.clone(),
        };
        let operations = frame.deployment_field("pending_operations").into_iter().flat_map(|list| list.elements());
        frame.pending = operations.map(|operation| PendingOperation::read(&text, operation)).collect();
        Some(frame)
    }

    pub fn root(&self) -> Node<'_> {
        Node::checked(&self.text, self.root.clone())
    }

    pub fn deployments(&self) -> impl DoubleEndedIterator<Item = Node<'_>> {
        self.deployments.iter().map(|span| Node::checked(&self.text, span.clone()))
    }

    pub fn deployment_field(&self, name: &str) -> Option<Node<'_>> {
        self.deployments().rev().find_map(|deployment| deployment.field(name))
    }

    /// The indentation of the line on which the list of resources opens.
    pub fn list_margin(&self) -> &str {
        self.resources.as_ref().map_or("", |list| indentation_at(&self.text, list.start))
    }
}
