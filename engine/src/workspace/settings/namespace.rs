//! The config keys of a project, which start with its name.

use std::collections::{BTreeSet, HashSet};

use super::{SettingsError, StackSettings};
use crate::base::names::ProjectName;
use crate::workspace::outline::{Content, Outline, ROOT};

impl StackSettings {
    /// The file with `old:size` as `new:size`, or `None` if it has no such key. Every other byte stays.
    ///
    /// A key without a prefix is any project's, and a secure value does not depend on its key.
    pub(crate) fn for_project(&self, old: &ProjectName, new: &ProjectName) -> Result<Option<Vec<u8>>, SettingsError> {
        let keys = config_keys(&self.outline);
        let present: HashSet<&str> = keys.iter().filter_map(|place| self.outline.text(*place)).collect();
        let (mut expected, mut splices) = (self.outline.clone(), Vec::new());
        for place in keys {
            let key = self.outline.text(place).unwrap_or_default();
            let Some((_, name)) = key.split_once(':').filter(|(namespace, _)| *namespace == old.as_str()) else {
                continue;
            };
            let renamed = format!("{new}:{name}");
            if present.contains(renamed.as_str()) {
                return Err(SettingsError::KeyTaken { old: key.to_owned(), new: renamed });
            }
            splices.push(self.editor().replace(place, &renamed));
            expected.nodes[place].content = Content::Text(renamed.into());
        }
        if splices.is_empty() {
            return Ok(None);
        }
        match self.edited(splices) {
            Ok(result) if contents(&result.outline).eq(contents(&expected)) => Ok(Some(result.to_bytes())),
            _ => Err(SettingsError::UnusualKeys),
        }
    }
}

fn contents(outline: &Outline) -> impl Iterator<Item = &Content> {
    outline.nodes.iter().map(|node| &node.content)
}

/// The places of the keys under `config`, with those that are merged in.
fn config_keys(outline: &Outline) -> BTreeSet<usize> {
    let mappings = outline.value(ROOT, "config").into_iter().flat_map(|config| outline.with_merged(config));
    mappings.flat_map(|mapping| outline.members(mapping)).map(|member| member.key).collect()
}
