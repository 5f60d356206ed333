//! What a commit sees to where its files are on this machine: their folders, their access and their links.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Commit;
use crate::storage::{StorageError, paths};
use crate::transaction::FileRef;
use crate::transaction::publish::path_of;

impl Commit<'_> {
    fn path(&self, index: usize) -> Option<PathBuf> {
        let file = &self.opened.record.files[index];
        path_of(&self.opened.backends[file.backend], &file.file)
    }

    /// A folder that we may not write in would otherwise show only after the commit point, with the stacks locked.
    pub(super) fn check_writable(&self) -> Result<(), StorageError> {
        let mut files = Vec::new();
        for (index, write) in self.writes.iter().enumerate() {
            let Some(path) = self.path(index) else { continue };
            // A write goes through a link, while a deletion removes the link itself.
            if write.after.is_some() {
                files.extend(path.canonicalize().ok());
            }
            files.push(path);
        }
        let mut moved_in = BTreeSet::new();
        for file in &self.opened.record.moves {
            for key in [&file.from, &file.to].into_iter().filter(|key| moved_in.insert((file.backend, key.folder()))) {
                files.extend(self.opened.backends[file.backend].storage().path_of(key));
            }
        }
        let folders: BTreeSet<PathBuf> = files.iter().map(|file| paths::nearest_folder(file)).collect();
        folders.iter().try_for_each(|folder| paths::check_writable(folder))
    }

    /// The file whose access the copies of a file get. What moves to another name is as private there as it was.
    pub(super) fn original(&self, index: usize) -> Option<PathBuf> {
        let slots = &self.transaction.slots;
        let origin = self.opened.record.files[index].stack.and_then(|slot| slots[slot].origin);
        if let Some(loaded) = origin.map(|origin| &slots[origin].loaded)
            && let (Some(stack), Some(file)) = (loaded.target().stack(), loaded.metadata())
        {
            return stack.storage().path_of(&file.key);
        }
        self.path(self.renamed_from(index).unwrap_or(index))
    }

    /// The deleted settings file that a new one takes the place of.
    fn renamed_from(&self, new: usize) -> Option<usize> {
        let is_settings = |index: usize| matches!(self.opened.record.files[index].file, FileRef::Settings(_));
        if !is_settings(new) || self.writes[new].before.is_some() {
            return None;
        }
        (0..self.writes.len()).find(|old| is_settings(*old) && self.writes[*old].after.is_none())
    }

    /// A link stays one when a settings file is renamed, and comes back when its deletion is undone.
    pub(super) fn note_links(&mut self) {
        let undone = &self.transaction.undoes;
        let link_at = |index| self.path(index)?.read_link().ok()?.into_os_string().into_string().ok();
        let link_of = |(index, write): (usize, &super::Write)| {
            let file = &self.opened.record.files[index].file;
            let earlier = || undone.as_ref()?.files.iter().find(|earlier| earlier.file == *file)?.link.clone();
            match (&write.before, &write.after) {
                (_, None) => link_at(index),
                (None, _) => earlier().or_else(|| link_at(self.renamed_from(index)?)),
                _ => None,
            }
        };
        let links: Vec<_> = self.writes.iter().enumerate().map(link_of).collect();
        for (file, link) in self.opened.record.files.iter_mut().zip(links) {
            file.link = link;
        }
    }
}
