//! Every version of a stack, and finding one by name.

use std::sync::Arc;

use super::transactions::checkpoint_index;
use super::version::Place;
use super::{HistoryError, Source, UpdateFile, Version, VersionName};
use crate::Digest;
use crate::state::Compression;
use crate::storage::{Depth, Metadata, ObjectKey, StorageError};
use crate::store::{Stack, stem, time_in};
use crate::transaction::{Journal, Status, TransactionError};

/// Anything shorter is more likely one of Pulumi Cloud's version numbers than the start of a name.
const SHORTEST_PREFIX: usize = 4;
const SUGGESTIONS: usize = 3;

/// The versions of one stack. Making it lists folders and reads our records, but reads no checkpoint.
#[derive(Debug)]
pub struct Timeline {
    stack: Stack,
    versions: Vec<Version>,
    unreadable: Vec<TransactionError>,
}

impl Timeline {
    /// Takes no lock. The stack's live file may be missing or damaged.
    pub fn of(stack: &Stack) -> Result<Self, TransactionError> {
        let mut timeline = Self { stack: stack.clone(), versions: Vec::new(), unreadable: Vec::new() };
        timeline.add_journal(Status::Done)?;
        timeline.add_journal(Status::Abandoned)?;
        timeline.add_runs()?;
        timeline.add_saves()?;
        timeline.versions.sort_by_key(|version| (version.source != Source::Live, std::cmp::Reverse(version.time)));
        Ok(timeline)
    }

    /// The live file if there is one, then the others, newest first. Several may have the same content.
    pub fn versions(&self) -> &[Version] {
        &self.versions
    }

    pub(crate) fn stack(&self) -> &Stack {
        &self.stack
    }

    /// Why records of the journal, which may or may not concern this stack, were passed over.
    pub fn unreadable(&self) -> &[TransactionError] {
        &self.unreadable
    }

    /// The version with this name, or whose name alone starts so. A transaction's id names the state before it, and
    /// the number of an update in Pulumi Cloud the state after it.
    pub fn find(&self, typed: &str) -> Result<&Version, HistoryError> {
        let is_before = |version: &Version| {
            version.source == Source::Journal && version.record.as_ref().is_some_and(|it| it.id.as_str() == typed)
        };
        let mut matches: Vec<&Version> =
            self.versions.iter().filter(|version| version.name.as_str() == typed || is_before(version)).collect();
        if matches.is_empty() {
            matches.extend(typed.parse().ok().and_then(|number| self.after_update(number)));
        }
        if matches.is_empty() && typed.len() >= SHORTEST_PREFIX {
            matches.extend(self.versions.iter().filter(|version| version.name.as_str().starts_with(typed)));
        }
        let (stack, typed) = (self.stack.id().clone(), typed.to_owned());
        match matches[..] {
            [only] => Ok(only),
            [] => Err(HistoryError::NoSuchVersion { nearest: self.nearest(&typed), stack, typed }),
            _ => {
                let matches = matches.iter().map(|version| version.name.clone()).collect();
                Err(HistoryError::Ambiguous { stack, typed, matches })
            }
        }
    }

    /// A self-managed backend gives every update the number 0.
    fn after_update(&self, number: u64) -> Option<&Version> {
        let numbered = self.versions.iter().filter_map(|it| Some((it.update.as_ref()?.read().ok()?.version, it)));
        numbered.take_while(|(found, _)| *found > 0).find(|(found, _)| *found == number).map(|(_, version)| version)
    }

    /// A copy with this hash, among the journal's and the `.bak` files.
    pub fn holding(&self, digest: Digest) -> Option<&Version> {
        let known = self.versions.iter().find(|version| version.digest == Some(digest));
        let mut saves = self.versions.iter().filter(|version| version.source == Source::Previous);
        known.or_else(|| saves.find(|version| version.bytes().is_ok_and(|bytes| Digest::of(&bytes) == digest)))
    }

    fn nearest(&self, typed: &str) -> Vec<VersionName> {
        let distance = |name: &str| if name.starts_with(typed) { 0 } else { strsim::osa_distance(typed, name) };
        let names = self.versions.iter().map(|version| (distance(version.name.as_str()), &version.name));
        let mut near: Vec<_> = names.filter(|(distance, _)| *distance <= 2).collect();
        near.sort_by_key(|(distance, _)| *distance);
        near.into_iter().take(SUGGESTIONS).map(|(_, name)| name.clone()).collect()
    }

    fn add_journal(&mut self, status: Status) -> Result<(), TransactionError> {
        let (records, unreadable) = Journal::of(self.stack.backend()).records_of(self.stack.id(), status)?;
        self.unreadable.extend(unreadable);
        for record in records.into_iter().map(Arc::new) {
            let Some(index) = checkpoint_index(&record, &self.stack) else { continue };
            let (file, staged) = (&record.files[index], Journal::new_key(&record.id, index));
            let is_staged = status == Status::Abandoned && self.stack.storage().head(&staged)?.is_some();
            for (source, key, digest) in [
                (Source::Abandoned, staged, file.after.filter(|_| is_staged)),
                (Source::Journal, Journal::old_key(&record.id, index), file.before),
            ] {
                if digest.is_some() {
                    let name = VersionName::derived(format_args!("{}", key.name()));
                    let version = Version::new(&self.stack, name, source, record.time, Place::File(key));
                    self.versions.push(Version { digest, record: Some(record.clone()), ..version });
                }
            }
        }
        Ok(())
    }

    /// What Pulumi keeps at the end of a run.
    fn add_runs(&mut self) -> Result<(), StorageError> {
        for run in self.stack.runs()? {
            let Some(state) = run.state else { continue };
            // Numbered updates may start within the same second.
            let identity = state.time.as_nanosecond() + i128::from(state.number.unwrap_or_default());
            let name = VersionName::derived(format_args!("history {identity}"));
            let update = run.record.map(|record| UpdateFile { stack: self.stack.clone(), record });
            let version = Version::new(&self.stack, name, Source::History, state.time, Place::Run(state));
            self.versions.push(Version { update, ..version });
        }
        for file in self.list(&self.stack.backups_folder())? {
            let stem = stem(&file.key, ".json");
            self.versions.extend(stem.and_then(|stem| self.stamped("backup", Source::Backup, stem, &file)));
        }
        Ok(())
    }

    /// The live file, and what lies beside it.
    fn add_saves(&mut self) -> Result<(), StorageError> {
        let plain = self.stack.checkpoint_key(Compression::None);
        for file in plain.folder().map(|folder| self.list(&folder)).transpose()?.unwrap_or_default() {
            let checkpoint = file.key.name().rsplit_once('.').and_then(|(start, _)| start.strip_prefix(plain.name()));
            if Compression::ALL.iter().any(|variant| checkpoint == Some(variant.suffix())) {
                self.versions.extend(self.stamped("retained", Source::Retained, file.key.name(), &file));
            }
        }
        let mut backups = self.stack.previous_checkpoints()?;
        backups.sort_by_key(|file| file.modified);
        for (mut files, word, source) in
            [(self.stack.checkpoints()?, "live", Source::Live), (backups, "bak", Source::Previous)]
        {
            let newest = files.pop().map(|file| (VersionName(word.to_owned()), source, file));
            let older = files.into_iter().map(|file| {
                let source = if source == Source::Live { Source::Superseded } else { source };
                (VersionName::derived(format_args!("{} {}", file.key, file.modified)), source, file)
            });
            for (name, source, file) in newest.into_iter().chain(older) {
                let time = file.modified;
                let place = if source == Source::Previous { Place::File(file.key) } else { Place::Checkpoint(file) };
                self.versions.push(Version::new(&self.stack, name, source, time, place));
            }
        }
        Ok(())
    }

    /// A copy whose name ends in its time. Its own name leaves out the stack's, so that it survives a rename.
    fn stamped(&self, kind: &str, source: Source, stem: &str, file: &Metadata) -> Option<Version> {
        let time = time_in(stem)?;
        let name = VersionName::derived(format_args!("{kind} {}", time.as_nanosecond()));
        Some(Version::new(&self.stack, name, source, time, Place::File(file.key.clone())))
    }

    fn list(&self, folder: &ObjectKey) -> Result<Vec<Metadata>, StorageError> {
        self.stack.storage().list(folder, Depth::Children)
    }
}
