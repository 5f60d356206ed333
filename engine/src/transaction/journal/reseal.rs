//! Takes values that have become secret out of the copies on a shelf.
//!
//! A content that holds one is replaced by the same state with the value sealed, and an encrypted patch that leads back.
//! All new files are written before any old one goes, so every version can be read wherever this is cut off.

use std::path::Path;

use bytes::Bytes;
use foldhash::HashSet;

use super::archive::get_within;
use super::kept::{Content, Form, Kept, Owner};
use super::{Archive, Original, Patch, Reading, Shelf, Status};
use crate::storage::{ObjectKey, StorageError};
use crate::transaction::scrub::Scrubbed;
use crate::transaction::{RecordId, TransactionError};

/// Knows the values, and has the key.
pub(in crate::transaction) trait Sealer {
    fn scrub(&self, checkpoint: &Bytes) -> Scrubbed;

    fn encrypt(&self, bytes: &[u8]) -> Result<Original, TransactionError>;
}

impl Shelf {
    /// The files that hold a value: those that [`Shelf::reseal`] replaces, and damaged ones that it cannot.
    pub(in crate::transaction) fn exposed(
        &self,
        sealer: &dyn Sealer,
        limit: u64,
    ) -> Result<(Vec<ObjectKey>, Vec<ObjectKey>), TransactionError> {
        let (mut exposed, mut damaged) = (Vec::new(), Vec::new());
        let is_clean = |bytes: &Bytes| matches!(sealer.scrub(bytes), Scrubbed::Clean);
        for file in self.versions() {
            match self.content_of(file, limit)? {
                Some(bytes) => exposed.extend((!is_clean(&bytes)).then(|| self.key(file))),
                None => {
                    for key in self.kept.iter().filter(|it| it.content == file.content).map(|it| self.key(it)) {
                        let stored = get_within(self.storage(), &key, limit)?;
                        damaged.extend(stored.is_some_and(|stored| !is_clean(&stored)).then_some(key));
                    }
                }
            }
        }
        Ok((exposed, damaged))
    }

    pub(in crate::transaction) fn reseal(&self, sealer: &dyn Sealer, limit: u64) -> Result<(), TransactionError> {
        let (mut exposed, mut clean, mut later) = (HashSet::default(), HashSet::default(), None::<Bytes>);
        for file in self.versions() {
            let Some(bytes) = self.content_of(file, limit)? else { continue };
            let like = self.storage().path_of(&self.key(file));
            // An abandoned transaction's files outlive all others, so they depend on none.
            let base = later.as_ref().filter(|_| self.status_of(&file.owner.id) == Some(Status::Done));
            let visible = match self.seal(&file.owner, &bytes, sealer, like.as_deref())? {
                Some(same) if same == bytes => {
                    let mut own = self.kept.iter().filter(|it| it.owner == file.owner && it.content == file.content);
                    let stands = own.any(|it| !it.is_sealed() && it.base().is_none_or(|base| clean.contains(&base)));
                    clean.insert(file.content);
                    if stands {
                        later = Some(bytes);
                        continue;
                    }
                    Some(same)
                }
                sealed => {
                    exposed.insert(file.content);
                    sealed
                }
            };
            if let Some(visible) = visible {
                self.put_plain(&file.owner, &visible, base, like.as_deref())?;
                later = Some(visible);
            }
        }
        // Each goes before any that it depends on, so that whatever is left can still be read, and found next time.
        let mut unwanted: Vec<&Kept> = self.kept.iter().rev().filter(|file| !file.is_sealed()).collect();
        unwanted.retain(|file| exposed.contains(&file.content));
        unwanted.sort_by_key(|file| file.form == Form::Whole);
        Ok(unwanted.into_iter().try_for_each(|file| self.storage().delete(&self.key(file)))?)
    }

    /// Keeps what leads back to `bytes`, if they hold a value. Returns what may be kept in the clear, if anything.
    pub(in crate::transaction) fn seal_own(
        &self,
        (id, file): (&RecordId, usize),
        bytes: &Bytes,
        sealer: &dyn Sealer,
        like: Option<&Path>,
    ) -> Result<Option<Bytes>, TransactionError> {
        self.seal(&Owner { id: id.clone(), file }, bytes, sealer, like)
    }

    fn seal(
        &self,
        owner: &Owner,
        bytes: &Bytes,
        sealer: &dyn Sealer,
        like: Option<&Path>,
    ) -> Result<Option<Bytes>, TransactionError> {
        let (sealed, way_back) = match sealer.scrub(bytes) {
            Scrubbed::Clean => return Ok(Some(bytes.clone())),
            Scrubbed::Sealed(sealed) => (Some(sealed.clone()), Patch::between(&[sealed], bytes).to_bytes()),
            Scrubbed::Stuck => (None, bytes.clone()),
        };
        let form = Form::Sealed(sealed.as_deref().map(Content::of));
        let key = self.key(&Kept { owner: owner.clone(), content: Content::of(bytes), form });
        sealer.encrypt(&way_back)?.write(self.storage(), &key, like)?;
        Ok(sealed)
    }

    fn put_plain(
        &self,
        owner: &Owner,
        bytes: &Bytes,
        base: Option<&Bytes>,
        like: Option<&Path>,
    ) -> Result<(), StorageError> {
        let patch = |base: &Bytes| {
            Some((Form::Patch(Content::of(base)), Patch::between(std::slice::from_ref(base), bytes).if_small()?))
        };
        let (form, stored) = base.and_then(patch).unwrap_or((Form::Whole, bytes.clone()));
        let key = self.key(&Kept { owner: owner.clone(), content: Content::of(bytes), form });
        self.storage().put_copy(&key, &[stored], like)
    }

    /// One file for each content that is kept in the clear, newest first. An older transaction can use a newer one's
    /// files, unless it outlives that one.
    fn versions(&self) -> Vec<&Kept> {
        let mut versions: Vec<&Kept> = Vec::new();
        for file in self.kept.iter().filter(|file| !file.is_sealed()) {
            let mut twins = versions.iter().filter(|newer| newer.content == file.content);
            let is_covered = match self.status_of(&file.owner.id) {
                Some(Status::Done) => twins.next().is_some(),
                Some(Status::Abandoned) => twins.any(|newer| newer.owner == file.owner),
                // The next transaction on the stack removes it, or it is that of one which is running.
                None => true,
            };
            versions.extend((!is_covered).then_some(file));
        }
        versions
    }

    fn content_of(&self, file: &Kept, limit: u64) -> Result<Option<Bytes>, TransactionError> {
        match self.rebuild(file.content, Reading::within(limit)) {
            Err(TransactionError::Journal { .. }) => Ok(None),
            bytes => bytes.map(Some),
        }
    }
}
