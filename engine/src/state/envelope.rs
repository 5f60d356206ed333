//! What surrounds a deployment, and how to find the deployment in it.

use super::LoadError;
use crate::base::text::{Position, nearest_word};
use crate::json::{Kind, Member, Node, field_matches};

pub(crate) const ENVELOPE_FIELDS: &[&str] = &["version", "features", "checkpoint", "deployment"];
/// The oldest files say `target` for `stack`.
pub(crate) const CHECKPOINT_FIELDS: &[&str] = &["stack", "target", "config", "latest"];
pub(crate) const DEPLOYMENT_FIELDS: &[&str] =
    &["manifest", "secrets_providers", "resources", "pending_operations", "metadata", "snippets", "extensions"];
pub(crate) const MANIFEST_FIELDS: &[&str] = &["time", "magic", "version", "plugins"];

pub(super) const NEWEST_VERSION: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Envelope {
    /// A backend's file: `checkpoint.latest`.
    Checkpoint,
    /// What `stack export` writes: `deployment`.
    Export,
    /// A version 0 checkpoint: `latest` at the top.
    Bare,
}

/// The members that hold a part of the structure. A misspelt key serves if the right one is absent, so that such a
/// file is seen whole and can be repaired, where Pulumi would see an empty stack.
pub(super) fn structural<'a>(objects: &[Node<'a>], name: &str) -> Vec<Member<'a>> {
    let named = |matches: &dyn Fn(&str) -> bool| -> Vec<Member<'a>> {
        objects.iter().flat_map(Node::members).filter(|member| matches(&member.name())).collect()
    };
    let exact = named(&|key| field_matches(key, name));
    if exact.is_empty() { named(&|key| nearest_word(key, [name]).is_some()) } else { exact }
}

/// Where the parts of a file are.
pub(super) struct Outline<'a> {
    pub envelope: Envelope,
    /// The object that holds `stack` and `latest`.
    pub checkpoint: Option<Node<'a>>,
    /// Go merges a repeated `latest`, so there can be several.
    pub deployments: Vec<Node<'a>>,
    /// The members that lead to the resources, each with the name that it should have.
    pub path: Vec<(Member<'a>, &'static str)>,
    pub resources: Option<Node<'a>>,
}

impl<'a> Outline<'a> {
    pub fn of(root: Node<'a>) -> Option<Self> {
        let last = |objects: &[Node<'a>], name| structural(objects, name).pop().map(|member| (member, name));
        let mut path = Vec::new();
        let (envelope, checkpoint, mut deployments);
        if let Some(step) = last(&[root], "checkpoint").or_else(|| last(&[root], "deployment")) {
            path.push(step);
            envelope = if step.1 == "checkpoint" { Envelope::Checkpoint } else { Envelope::Export };
            checkpoint = Some(step.0.value).filter(|_| envelope == Envelope::Checkpoint);
            deployments = Vec::from_iter(Some(step.0.value).filter(|_| envelope == Envelope::Export));
        } else if ["latest", "stack", "target"].iter().any(|name| root.field(name).is_some()) {
            (envelope, checkpoint, deployments) = (Envelope::Bare, Some(root), Vec::new());
        } else {
            return None;
        }
        if let Some(checkpoint) = checkpoint {
            let latest = structural(&[checkpoint], "latest");
            path.extend(latest.last().map(|member| (*member, "latest")));
            deployments = latest.iter().map(|member| member.value).collect();
        }
        // A `null` discards the duplicates before it.
        deployments.drain(..deployments.iter().rposition(Node::is_null).map_or(0, |at| at + 1));
        let resources = last(&deployments, "resources");
        path.extend(resources);
        let resources = resources.map(|(member, _)| member.value).filter(|list| !list.is_null());
        Some(Self { envelope, checkpoint, deployments, path, resources })
    }

    /// Refuses what would otherwise pass for a stack with no resources.
    pub fn check(&self) -> Result<(), &'static str> {
        let has_strange_key = |object: &Node<'_>, known: &[&str]| {
            object.members().any(|member| nearest_word(&member.name(), known.iter().copied()).is_none())
        };
        if self.checkpoint.iter().chain(&self.deployments).any(|object| object.kind() != Kind::Object) {
            return Err("its `checkpoint`, `latest` or `deployment` is not an object");
        }
        if self.resources.is_some_and(|list| list.kind() != Kind::Array) {
            return Err("its `resources` is not a list");
        }
        match (self.checkpoint, self.deployments.last()) {
            (Some(checkpoint), None) if has_strange_key(&checkpoint, CHECKPOINT_FIELDS) => {
                Err("its checkpoint has unknown keys and no `latest`")
            }
            (_, Some(deployment))
                if self.resources.is_none()
                    && deployment.field("manifest").is_none()
                    && has_strange_key(deployment, DEPLOYMENT_FIELDS) =>
            {
                Err("its deployment has unknown keys, and neither `manifest` nor `resources`")
            }
            _ => Ok(()),
        }
    }
}

/// `locate` turns an offset in the root's text into a position in the file.
pub(super) fn read_version(root: Node<'_>, locate: impl Fn(usize) -> Position) -> Result<u8, LoadError> {
    let Some(version) = root.field("version") else { return Ok(0) };
    version.raw().parse().ok().filter(|version| *version <= NEWEST_VERSION).ok_or_else(|| LoadError::UnknownVersion {
        version: version.raw().chars().take(20).collect(),
        position: locate(version.span().start),
    })
}
