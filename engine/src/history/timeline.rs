//! Every version of a stack, and finding one by name.

use jiff::Timestamp;

use super::version::Place;
use super::{HistoryError, Source, UpdateFile, Version, VersionName};
use crate::Digest;
use crate::state::Compression;
use crate::storage::{Depth, Metadata, ObjectKey, StorageError, together};
use crate::store::{Stack, stem, time_in};
use crate::transaction::journal::{CopyOf, Side, Status};
use crate::transaction::{Journal, TransactionError};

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
        type Part = fn(&mut Timeline) -> Result<(), TransactionError>;
        let parts: [Part; 6] = [
            Self::add_journal,
            Self::add_runs,
            Self::add_backups,
            Self::add_retained,
            Self::add_live,
            Self::add_previous,
        ];
        let empty = || Self { stack: stack.clone(), versions: Vec::new(), unreadable: Vec::new() };
        let mut timeline = empty();
        let make = |add: Part| {
            let mut part = empty();
            add(&mut part).map(|()| part)
        };
        for part in together(stack.storage().is_remote(), parts, make)? {
            timeline.versions.extend(part.versions);
            timeline.unreadable.extend(part.unreadable);
        }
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

    fn add_journal(&mut self) -> Result<(), TransactionError> {
        let journal = Journal::of(&self.stack)?;
        self.unreadable.extend(journal.unreadable);
        let mut time = Timestamp::MAX;
        for entry in journal.entries {
            // The journal knows the order. A clock that was ahead must not put a transaction after its successor.
            time = time.min(entry.record.time);
            let Some((index, _)) = entry.record.checkpoint_of(self.stack.id()) else { continue };
            for (source, side) in [(Source::Abandoned, Side::After), (Source::Journal, Side::Before)] {
                let Some(copy) = CopyOf::new(&entry.record, index, side) else { continue };
                if side == Side::Before || (entry.status == Status::Abandoned && entry.archive.has(&copy)?) {
                    let (name, digest) = (VersionName::derived(format_args!("{copy}")), Some(copy.digest));
                    let version =
                        Version::new(&self.stack, name, source, time, Place::Kept(entry.archive.clone(), copy));
                    self.versions.push(Version { digest, record: Some(entry.record.clone()), ..version });
                }
            }
        }
        Ok(())
    }

    /// What Pulumi keeps at the end of a run.
    fn add_runs(&mut self) -> Result<(), TransactionError> {
        for run in self.stack.runs()? {
            let Some(state) = run.state else { continue };
            // Numbered updates may start within the same second.
            let identity = state.time.as_nanosecond() + i128::from(state.number.unwrap_or_default());
            let name = VersionName::derived(format_args!("history {identity}"));
            let update = run.record.map(|record| UpdateFile { stack: self.stack.clone(), record });
            let version = Version::new(&self.stack, name, Source::History, state.time, Place::Run(state));
            self.versions.push(Version { update, ..version });
        }
        Ok(())
    }

    fn add_backups(&mut self) -> Result<(), TransactionError> {
        for file in self.list(&self.stack.backups_folder())? {
            let stem = stem(&file.key, ".json");
            self.versions.extend(stem.and_then(|stem| self.stamped("backup", Source::Backup, stem, &file)));
        }
        Ok(())
    }

    fn add_retained(&mut self) -> Result<(), TransactionError> {
        let plain = self.stack.checkpoint_key(Compression::None);
        for file in plain.folder().map(|folder| self.list(&folder)).transpose()?.unwrap_or_default() {
            let checkpoint = file.key.name().rsplit_once('.').and_then(|(start, _)| start.strip_prefix(plain.name()));
            if Compression::ALL.iter().any(|variant| checkpoint == Some(variant.suffix())) {
                self.versions.extend(self.stamped("retained", Source::Retained, file.key.name(), &file));
            }
        }
        Ok(())
    }

    fn add_live(&mut self) -> Result<(), TransactionError> {
        self.add_variants(self.stack.checkpoints()?, "live", [Source::Live, Source::Superseded], Place::Checkpoint);
        Ok(())
    }

    fn add_previous(&mut self) -> Result<(), TransactionError> {
        let mut files = self.stack.previous_checkpoints()?;
        files.sort_by_key(|file| file.modified);
        self.add_variants(files, "bak", [Source::Previous; 2], Place::File);
        Ok(())
    }

    /// One file in several compressions. The last is the newest, which gets the name `word` and the first source.
    fn add_variants(&mut self, mut files: Vec<Metadata>, word: &str, sources: [Source; 2], at: fn(Metadata) -> Place) {
        let newest = files.pop().map(|file| (VersionName(word.to_owned()), sources[0], file));
        let name = |file: &Metadata| VersionName::derived(format_args!("{} {}", file.key, file.modified));
        for (name, source, file) in newest.into_iter().chain(files.into_iter().map(|it| (name(&it), sources[1], it))) {
            self.versions.push(Version::new(&self.stack, name, source, file.modified, at(file)));
        }
    }

    /// A copy whose name ends in its time. Its own name leaves out the stack's, so that it survives a rename.
    fn stamped(&self, kind: &str, source: Source, stem: &str, file: &Metadata) -> Option<Version> {
        let time = time_in(stem)?;
        let name = VersionName::derived(format_args!("{kind} {}", time.as_nanosecond()));
        Some(Version::new(&self.stack, name, source, time, Place::File(file.clone())))
    }

    fn list(&self, folder: &ObjectKey) -> Result<Vec<Metadata>, StorageError> {
        self.stack.storage().list(folder, Depth::Children)
    }
}
