//! Puts a kept content together from the files on a shelf.

use std::collections::VecDeque;
use std::sync::PoisonError;

use bytes::Bytes;
use foldhash::HashSet;

use super::archive::{ALTERED, GONE, ONLY_FOR_UNDO, fault, get_within};
use super::kept::{Content, Form, Kept};
use super::{Archive, Original, Reading, Shelf, patch};
use crate::storage::together;
use crate::transaction::TransactionError;

type Known = (Content, Bytes);

/// Why one way to a content led nowhere.
enum Setback {
    BadFile(Box<Kept>, TransactionError),
    Other(TransactionError),
}

impl Setback {
    fn at(file: &Kept, error: TransactionError) -> Self {
        match error {
            TransactionError::Journal { .. } => Self::BadFile(Box::new(file.clone()), error),
            error => Self::Other(error),
        }
    }
}

impl Shelf {
    /// Every step is checked against its hash. A file that fails is gone around, if there is another way.
    pub(super) fn rebuild(&self, wanted: Content, how: Reading<'_>) -> Result<Bytes, TransactionError> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let mut known: Vec<Known> = recent().iter().cloned().collect();
        known.extend(how.at_hand.map(|(digest, bytes)| (digest.into(), bytes.clone())));
        let (mut files, mut first_fault) = (self.kept.clone(), None);
        for is_last_try in [false, true] {
            while let Some((start, route)) = way_to(wanted, &files, &known, how.keys.is_some()) {
                match self.follow(start, &route, how) {
                    // What a key opened is not for a reader who has none.
                    Ok((_, bytes)) if how.keys.is_some() => return Ok(bytes),
                    Ok(found) => return Ok(recent().insert(found).1.clone()),
                    Err(Setback::Other(error)) => return Err(error),
                    Err(Setback::BadFile(bad, error)) => {
                        files.retain(|file| *file != *bad);
                        first_fault.get_or_insert(error);
                    }
                }
            }
            if files
                .iter()
                .any(|file| file.form == Form::Sealed(None) && stand_ins(wanted, &files).contains(&file.content))
            {
                return Err(first_fault.unwrap_or_else(|| self.fault_of(wanted, ONLY_FOR_UNDO)));
            }
            if !is_last_try {
                // A later transaction may have replaced a whole copy since the listing. If the newest is damaged
                // instead, its patch still applies to the live file.
                files = Self::list(self.stack())?.kept;
                let live = self.stack().read_live(how.limit).ok().flatten();
                known.extend(live.map(|live| (Content::of(&live.bytes), live.bytes)));
            }
        }
        Err(first_fault.unwrap_or_else(|| self.fault_of(wanted, GONE)))
    }

    fn fault_of(&self, wanted: Content, problem: &str) -> TransactionError {
        let file = self.kept.iter().find(|file| file.content == wanted);
        let key = file.map_or_else(|| self.folder().join(format_args!("*.{wanted}.whole")), |file| self.key(file));
        fault(self.storage(), &key, problem)
    }

    fn follow(&self, start: Option<Known>, route: &[Kept], how: Reading<'_>) -> Result<Known, Setback> {
        let storage = self.storage();
        let fetch = |file: &Kept| match how.keys.filter(|_| file.is_sealed()) {
            None => {
                get_within(storage, &self.key(file), how.limit)?.ok_or_else(|| fault(storage, &self.key(file), GONE))
            }
            Some((keyring, owner)) => match Original::read(storage, &self.key(file), how.limit)? {
                Some(original) => original.open(keyring, owner),
                None => Err(fault(storage, &self.key(file), ALTERED)),
            },
        };
        // Opening a key may ask the user, so sealed files take turns.
        let is_remote = storage.is_remote() && !route.iter().any(Kept::is_sealed);
        let stored = together(is_remote, route, |file| fetch(file).map_err(|error| Setback::at(file, error)))?;
        let mut found = start;
        for (file, stored) in route.iter().zip(stored) {
            let bytes = match &found {
                Some((_, base)) => patch::apply(&stored, base, how.limit),
                None => Some(stored),
            };
            let bytes = bytes.filter(|bytes| Content::of(bytes) == file.content);
            let bytes = bytes.ok_or_else(|| Setback::at(file, fault(storage, &self.key(file), ALTERED)))?;
            found = Some((file.content, bytes));
        }
        Ok(found.expect("a route starts with a known content or a whole file"))
    }
}

/// The known content to start from, if any, and the files to apply in turn. A key is used only if nothing else will do.
/// Without one, the way may lead to the same state with its values sealed.
fn way_to(wanted: Content, files: &[Kept], known: &[Known], has_keys: bool) -> Option<(Option<Known>, Vec<Kept>)> {
    match has_keys {
        true => [false, true].into_iter().find_map(|unseals| shortest(wanted, files, known, unseals)),
        false => stand_ins(wanted, files).into_iter().find_map(|content| shortest(content, files, known, false)),
    }
}

/// `wanted`, and what it has become each time that values in it were sealed.
fn stand_ins(wanted: Content, files: &[Kept]) -> Vec<Content> {
    let (mut found, mut next) = (vec![wanted], 0);
    while let Some(&content) = found.get(next) {
        for base in files.iter().filter(|file| file.is_sealed() && file.content == content).filter_map(Kept::base) {
            found.extend((!found.contains(&base)).then_some(base));
        }
        next += 1;
    }
    found
}

fn shortest(wanted: Content, files: &[Kept], known: &[Known], unseals: bool) -> Option<(Option<Known>, Vec<Kept>)> {
    let at_hand = |content| known.iter().find(|(known, _)| *known == content).cloned();
    if let Some(start) = at_hand(wanted) {
        return Some((Some(start), Vec::new()));
    }
    let (mut waiting, mut seen) = (VecDeque::from([(wanted, Vec::new())]), HashSet::from_iter([wanted]));
    while let Some((content, route)) = waiting.pop_front() {
        let ways = || files.iter().filter(|file| file.content == content && (unseals || !file.is_sealed()));
        let via = |file: &Kept| [std::slice::from_ref(file), &route].concat();
        // A patch of what is at hand is a smaller download than a whole copy.
        let last = ways().find_map(|file| Some((Some(at_hand(file.base()?)?), via(file))));
        if let Some(way) = last.or_else(|| ways().find(|file| file.base().is_none()).map(|file| (None, via(file)))) {
            return Some(way);
        }
        waiting.extend(ways().filter_map(|file| Some((file.base().filter(|base| seen.insert(*base))?, via(file)))));
    }
    None
}
