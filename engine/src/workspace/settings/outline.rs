//! A YAML or JSON document as a flat list of nodes that know their place in the text.

use std::collections::HashMap;
use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::SettingsError;

/// The root's place in the list.
pub(super) const ROOT: usize = 0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Null,
    /// Any other scalar, or an alias of one.
    Text(String),
    Mapping,
    Sequence,
    /// An alias of a mapping or a sequence.
    Alias,
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub content: Content,
    /// A scalar's text, or the opening of a collection.
    pub span: Range<usize>,
    /// Written between brackets, as in JSON.
    pub is_flow: bool,
    /// In a mapping, keys and values alternate.
    pub children: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Outline {
    pub nodes: Vec<Node>,
}

/// A key and its value, by their places in the list.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub key: usize,
    pub value: usize,
}

impl Outline {
    /// Reads the first document, as Pulumi does.
    pub fn parse(text: &str) -> Result<Self, SettingsError> {
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut anchored = HashMap::new();
        for step in Parser::new_from_str(text) {
            let (event, span) = step.map_err(|error| SettingsError::Syntax(error.to_string()))?;
            let span = span.byte_range().unwrap_or_default();
            let (content, is_flow) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null = matches!(style, ScalarStyle::Plain { .. }) && matches!(&*value, "" | "~" | "null");
                    let content = if is_null { Content::Null } else { Content::Text(value.into_owned()) };
                    if anchor_id != 0 {
                        anchored.insert(anchor_id, content.clone());
                    }
                    (content, false)
                }
                Event::Alias { anchor_id, .. } => (anchored.get(&anchor_id).cloned().unwrap_or(Content::Alias), false),
                Event::MappingStart { style, .. } => (Content::Mapping, style == StructureStyle::Flow),
                Event::SequenceStart { style, .. } => (Content::Sequence, style == StructureStyle::Flow),
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    open.pop();
                    continue;
                }
                Event::DocumentEnd { .. } => break,
                _ => continue,
            };
            let place = nodes.len();
            if let Some(&parent) = open.last() {
                nodes[parent].children.push(place);
            }
            if matches!(content, Content::Mapping | Content::Sequence) {
                open.push(place);
            }
            nodes.push(Node { content, span, is_flow, children: Vec::new() });
        }
        match nodes.first().map(|root| &root.content) {
            None | Some(Content::Null) => Ok(Self { nodes: Vec::new() }),
            Some(Content::Mapping) => Ok(Self { nodes }),
            Some(_) => Err(SettingsError::NotAMapping),
        }
    }

    /// The members of a node, if it is a mapping.
    pub fn members(&self, place: usize) -> impl Iterator<Item = Member> {
        let mapping = self.nodes.get(place).filter(|node| node.content == Content::Mapping);
        let (pairs, _) = mapping.map_or(&[][..], |node| &node.children).as_chunks();
        pairs.iter().map(|&[key, value]| Member { key, value })
    }

    /// The top-level member with this key. Of several, the last counts.
    pub fn setting(&self, key: &str) -> Option<Member> {
        self.members(ROOT).filter(|member| self.text(member.key) == Some(key)).last()
    }

    pub fn text(&self, place: usize) -> Option<&str> {
        match &self.nodes[place].content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}
