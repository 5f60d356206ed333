//! From a document to bytes, and into the other envelope.

use std::io::{self, Write};

use bytes::Bytes;
use zeroize::Zeroizing;

use super::entries::Entries;
use super::frame::Frame;
use super::{CHECKPOINT_FIELDS, Compression, Document, Envelope};
use crate::base::names::StackId;
use crate::base::text::Encoding;
use crate::json::{Node, Style, quote};

impl Document {
    /// The checkpoint of a stack that was never deployed.
    pub(crate) fn empty_checkpoint(stack: &StackId, style: &Style, compression: Compression) -> Self {
        let json = format!(r#"{{"version":3,"checkpoint":{{"stack":{}}}}}"#, quote(&stack.to_string()));
        Self::empty(&json, style, compression)
    }

    /// The export of a stack that was never deployed.
    pub(crate) fn empty_export(style: &Style) -> Self {
        Self::empty(r#"{"version":3,"deployment":null}"#, style, Compression::None)
    }

    /// A new export with no resources, but with what this one's records need: its key and its extensions.
    pub(crate) fn emptied(&self) -> Self {
        let mut emptied = Self::empty_export(self.style());
        for name in ["secrets_providers", "extensions"] {
            emptied.set_deployment_field(name, self.deployment_field(name));
        }
        emptied
    }

    fn empty(json: &str, style: &Style, compression: Compression) -> Self {
        let frame = Frame::read(style.format(Node::whole(json), "") + "\n").expect("the literal has an envelope");
        Self::assemble(frame, Entries::default(), compression, Encoding::Utf8)
    }

    /// This document's envelope and style around the deployment, version and features of `other`.
    #[must_use]
    pub fn with_deployment_of(&self, other: &Self) -> Self {
        let mut result = self.with_frame_of(other);
        for resource in other.resources() {
            result.push(resource);
        }
        result
    }

    fn with_frame_of(&self, other: &Self) -> Self {
        let mut result = Self::empty_export(self.style());
        (result.frame, result.compression) = (self.frame.clone(), self.compression);
        if self.envelope() == Envelope::Bare {
            let wrapped = format!(r#"{{"version":1,"checkpoint":{}}}"#, self.frame().raw());
            result = Self::empty(&wrapped, self.style(), self.compression);
        }
        let version = match (other.version(), other.envelope()) {
            // Version 0 is version 1 without a wrapper. A wrapper that lost its version is taken to be current.
            (0, Envelope::Bare) => 1,
            (0, _) => 3,
            (version, _) => version,
        };
        result.set_envelope_field("version", Some(Node::whole(&version.to_string())));
        result.set_envelope_field("features", other.frame().field("features"));
        let merged: Vec<&str> = other
            .frame
            .deployments()
            .flat_map(|deployment| deployment.members())
            .map(|member| &other.frame.text[member.key.span().start..member.value.span().end])
            .collect();
        let merged = Zeroizing::new(format!("{{{}}}", merged.join(",")));
        result.set_deployment(other.deployment().map(|_| Node::whole(&merged)));
        result
    }

    /// Sets the label `checkpoint.stack`. An export has none.
    pub(crate) fn set_stack_label(&mut self, stack: &StackId) {
        let label = quote(&stack.to_string());
        self.edit_frame(|document, splice| {
            if let Some(checkpoint) = document.checkpoint() {
                splice.set_field(checkpoint, "stack", Some(Node::whole(&label)), CHECKPOINT_FIELDS);
            }
        });
    }

    /// Writes the document as `pulumi stack export` would: the export envelope, indented by four spaces.
    pub fn write_export(&self, out: &mut dyn Write) -> io::Result<()> {
        let style = Style::indented();
        let frame = Self::empty_export(&style).with_frame_of(self).frame;
        let hole = frame.resources.as_ref().map_or(0, |list| list.start + 1);
        let [lead, between, trail] = style.gaps(frame.list_margin());
        let margin = style.deeper(frame.list_margin());
        out.write_all(&frame.text.as_bytes()[..hole])?;
        let mut text = Zeroizing::new(String::with_capacity(1 << 16));
        for (position, resource) in self.resources().enumerate() {
            text.clear();
            text.push_str(if position == 0 { &lead } else { &between });
            style.format_into(&mut text, resource.node(), &margin);
            out.write_all(text.as_bytes())?;
        }
        if !self.is_empty() {
            out.write_all(trail.as_bytes())?;
        }
        out.write_all(&frame.text.as_bytes()[hole..])
    }

    /// The document's text in pieces, most of them shared with the text that was loaded.
    pub fn to_pieces(&self) -> Vec<Bytes> {
        let frame = self.frame.text.as_bytes();
        let hole = self.frame.resources.as_ref().map_or(0, |list| list.start + 1);
        let mut pieces = vec![frame.slice(..hole)];
        self.entries.write(self.style().gaps(self.frame.list_margin()), &mut pieces);
        pieces.push(frame.slice(hole..));
        pieces
    }

    /// The whole state as uncompressed JSON.
    pub fn to_text(&self) -> String {
        self.to_pieces().iter().map(|piece| String::from_utf8_lossy(piece)).collect()
    }

    /// The bytes to store, compressed as the loaded file was.
    pub(crate) fn to_stored(&self) -> io::Result<Vec<Bytes>> {
        self.compression.compress(self.to_pieces())
    }
}
