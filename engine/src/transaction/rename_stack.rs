//! Gives a stack another name or place in its backend, with every file that belongs to it.

use super::{OtherFile, Target, Transaction, TransactionError};
use crate::state::Compression;
use crate::storage::ObjectKey;
use crate::store::Stack;

impl Transaction {
    /// Moves the state of `from` to `to`, in place of any that is there, with its tags, history, backups and earlier
    /// checkpoints. No URN changes. Returns how many files move besides the checkpoint and the tags.
    ///
    /// A backend's [custodian](crate::store::Backend::custodian) does this itself, and changes every URN. There the
    /// state must have been rehomed, and nothing else changed but settings files.
    pub fn move_stack(&mut self, from: &Stack, to: &Stack) -> Result<usize, TransactionError> {
        if from.backend().custodian().is_some() {
            self.delegate_rename(from, to)?;
            return Ok(0);
        }
        let (source, destination) = (Target::Stack(from.clone()), Target::Stack(to.clone()));
        let mut document = self.document(&source)?.clone();
        document.set_stack_label(to.id());
        let (from_index, to_index) = (self.index(&source)?, self.index(&destination)?);
        let (settled, stored) = (self.slots[from_index].settled().cloned(), self.loaded(&source)?.readable().cloned());
        self.replace(&destination, document)?;
        self.slots[to_index].settled = settled;
        self.slots[to_index].vouched.extend(stored);
        self.mark_moved(from, to)?;
        self.vacate(from, to, true)
    }

    /// Says that the state which `to` gets is the one that `from` loses.
    pub(crate) fn mark_moved(&mut self, from: &Stack, to: &Stack) -> Result<(), TransactionError> {
        let (from, to) = (self.index(&Target::Stack(from.clone()))?, self.index(&Target::Stack(to.clone()))?);
        self.slots[to].origin = self.slots[from].origin.or(Some(from));
        Ok(())
    }

    /// Removes `from`, and gives its other files to `to`.
    pub(crate) fn vacate(&mut self, from: &Stack, to: &Stack, replaces_tags: bool) -> Result<usize, TransactionError> {
        let backend = from.backend();
        if to.backend() != backend {
            return Err(TransactionError::NotLocked(to.to_string()));
        }
        self.remove(from)?;
        let [old_tags, new_tags] = [from, to].map(|stack| OtherFile::Stored(backend.clone(), stack.tags_key()));
        if let Some(tags) = self.read_file(&old_tags)? {
            self.write_file(&old_tags, None)?;
            if replaces_tags || self.read_file(&new_tags)?.is_none() {
                self.write_file(&new_tags, Some(tags))?;
            }
        }

        let mut moves = backend.store().followers(from, to)?;
        let folders =
            [(from.history_folder(), to.history_folder(), '-'), (from.backups_folder(), to.backups_folder(), '.')];
        for (old, new, separator) in folders {
            let [old_prefix, new_prefix] = [from, to].map(|stack| format!("{}{separator}", stack.id().name));
            moves.extend(self.files_in(backend, &old)?.into_iter().map(|file| {
                let renamed = match file.name().strip_prefix(&old_prefix) {
                    Some(rest) => new.join(format_args!("{new_prefix}{rest}")),
                    None => new.join(file.name()),
                };
                (file, renamed)
            }));
        }
        if let Some(folder) = from.checkpoint_key(Compression::None).folder() {
            let beside = self.files_in(backend, &folder)?.into_iter();
            moves.extend(beside.filter_map(|file| earlier_checkpoint(&file, from, to).map(|renamed| (file, renamed))));
        }
        self.move_files(backend, moves)
    }
}

/// The new key of `file`, if it is a `.bak` of `from` or a copy that Pulumi retained under the time of its save.
fn earlier_checkpoint(file: &ObjectKey, from: &Stack, to: &Stack) -> Option<ObjectKey> {
    let (live, ending) = file.as_str().rsplit_once('.')?;
    let variant = Compression::ALL.iter().copied().find(|variant| from.checkpoint_key(*variant).as_str() == live)?;
    (ending == "bak" || ending.parse::<u64>().is_ok())
        .then(|| to.checkpoint_key(variant).with_suffix(&format!(".{ending}")))
}
