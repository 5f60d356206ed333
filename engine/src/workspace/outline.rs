//! A YAML or JSON document as a flat list of nodes that know their place in the text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::SettingsError;

/// The root's place in the list.
pub(super) const ROOT: usize = 0;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Null,
    /// Any other scalar, or an alias of one, which shares its text.
    Text(Arc<str>),
    Mapping,
    Sequence,
    /// An alias of a mapping or a sequence, by the number of its anchor.
    Alias(usize),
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

#[derive(Clone, Debug, Default)]
pub(super) struct Outline {
    pub nodes: Vec<Node>,
    /// The place of the node that each anchor marks.
    anchors: HashMap<usize, usize>,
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
        let mut anchors: HashMap<usize, usize> = HashMap::new();
        for step in Parser::new_from_str(text) {
            let (event, span) = step.map_err(|error| SettingsError::Syntax(error.to_string()))?;
            let span = span.byte_range().unwrap_or_default();
            let (content, is_flow, anchor) = match event {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null = matches!(style, ScalarStyle::Plain { .. })
                        && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                    (if is_null { Content::Null } else { Content::Text(value.as_ref().into()) }, false, anchor_id)
                }
                Event::Alias { anchor_id, .. } => match anchors.get(&anchor_id).map(|place| &nodes[*place].content) {
                    Some(scalar @ (Content::Null | Content::Text(_))) => (scalar.clone(), false, 0),
                    _ => (Content::Alias(anchor_id), false, 0),
                },
                Event::MappingStart { style, anchor_id, .. } => {
                    (Content::Mapping, style == StructureStyle::Flow, anchor_id)
                }
                Event::SequenceStart { style, anchor_id, .. } => {
                    (Content::Sequence, style == StructureStyle::Flow, anchor_id)
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    open.pop();
                    continue;
                }
                Event::DocumentEnd { .. } => break,
                _ => continue,
            };
            let place = nodes.len();
            if anchor != 0 {
                anchors.insert(anchor, place);
            }
            if let Some(&parent) = open.last() {
                nodes[parent].children.push(place);
            }
            if matches!(content, Content::Mapping | Content::Sequence) {
                open.push(place);
            }
            nodes.push(Node { content, span, is_flow, children: Vec::new() });
        }
        match nodes.first().map(|root| &root.content) {
            None | Some(Content::Null) => Ok(Self::default()),
            Some(Content::Mapping) => Ok(Self { nodes, anchors }),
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
        self.member(ROOT, key)
    }

    /// The value of `key` in the mapping at `place`, through aliases and merges.
    pub fn value(&self, place: usize, key: &str) -> Option<usize> {
        let member = self.with_merged(place).into_iter().find_map(|mapping| self.member(mapping, key))?;
        Some(self.resolved(member.value))
    }

    /// The mapping at `place`, and those that it merges in with `<<`, in the order in which they count.
    pub fn with_merged(&self, place: usize) -> Vec<usize> {
        let (mut mappings, mut waiting, mut seen) = (Vec::new(), vec![place], HashSet::new());
        while let Some(place) = waiting.pop() {
            let place = self.resolved(place);
            if !seen.insert(place) {
                continue;
            }
            mappings.push(place);
            match self.member(place, "<<").map(|merge| merge.value) {
                Some(list) if self.nodes[list].content == Content::Sequence => {
                    waiting.extend(self.nodes[list].children.iter().rev());
                }
                merged => waiting.extend(merged),
            }
        }
        mappings
    }

    fn member(&self, mapping: usize, key: &str) -> Option<Member> {
        self.members(mapping).filter(|member| self.text(member.key) == Some(key)).last()
    }

    fn resolved(&self, place: usize) -> usize {
        match self.nodes.get(place).map(|node| &node.content) {
            Some(Content::Alias(anchor)) => self.anchors.get(anchor).copied().unwrap_or(place),
            _ => place,
        }
    }

    pub fn text(&self, place: usize) -> Option<&str> {
        match &self.nodes[place].content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}
