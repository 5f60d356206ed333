//! What a listing of versions shows of each, for as few downloads as possible.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::version::Place;
use super::{Event, Source, Timeline, Version};
use crate::Digest;
use crate::base::parallel::join_if;
use crate::state::Limits;
use crate::storage::together;
use crate::transaction::Health;
use crate::verify::Scope;

/// How many states are downloaded, and so in memory, at a time.
pub(super) const AT_ONCE: usize = 4;

/// A version, and what is in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Examined<'a> {
    /// The version.
    pub version: &'a Version,
    /// How it came about.
    pub event: Event,
    /// The hash of the stored bytes, unless they cannot be read.
    pub hash: Option<Digest>,
    /// Its counts, or why it does not load.
    pub health: Result<Health, String>,
}

type Finding = (Option<Digest>, Result<Health, String>);

impl Timeline {
    /// The versions in order, each examined when it is reached or shortly before. The journal's records tell what its
    /// copies hold, so those are not read.
    pub fn examined(&self, limits: Limits) -> impl Iterator<Item = Examined<'_>> {
        let (is_remote, known) = (self.stack().storage().is_remote(), Mutex::default());
        let (mut rest, mut live) = (self.versions(), None);
        let batches = std::iter::from_fn(move || {
            // The live file goes alone, since its hash may vouch for the `.bak`. Nothing else is read before it must be.
            let first = rest.first()?;
            let reads_ahead = is_remote && first.source != Source::Live && self.recorded(first, live).is_none();
            let size = if reads_ahead { AT_ONCE } else { 1 };
            let batch = rest.split_off(..size.min(rest.len()))?;
            let Ok(examined) = together(is_remote, batch, |version| {
                let find = || self.recorded(version, live).unwrap_or_else(|| self.read(version, &limits, &known));
                let ((hash, health), event) = join_if(is_remote, find, || version.event());
                Ok::<_, Infallible>(Examined { version, event, hash, health })
            });
            live = live.or(examined.iter().find(|it| it.version.source == Source::Live).and_then(|it| it.hash));
            Some(examined)
        });
        batches.flatten()
    }

    fn recorded(&self, version: &Version, live: Option<Digest>) -> Option<Finding> {
        let copy = match &version.place {
            Place::Kept(_, copy) => copy,
            // While the live file is as our last transaction left it, the `.bak` is that transaction's copy.
            Place::File(file) if version.source == Source::Previous => {
                let last = self.versions().iter().find(|version| version.source == Source::Journal)?;
                let (Place::Kept(archive, copy), Some(record)) = (&last.place, &last.record) else { return None };
                let change = &record.files[copy.file];
                let is_its_bak = change.keeps_bak && format!("{}.bak", change.file).ends_with(file.key.as_str());
                let is_unchanged = change.after == Some(live?) && copy.was?.size == file.size;
                (is_its_bak && is_unchanged && archive.has(copy).ok()?).then_some(copy)?
            }
            _ => return None,
        };
        let was = copy.was?;
        let damaged = || "it could not be read when it was replaced".to_owned();
        Some((Some(copy.digest), was.resources.map(|_| was).ok_or_else(damaged)))
    }

    fn read(&self, version: &Version, limits: &Limits, known: &Mutex<HashMap<Digest, Health>>) -> Finding {
        let known = || known.lock().unwrap_or_else(PoisonError::into_inner);
        let bytes = match version.bytes_within(limits) {
            Ok(bytes) => bytes,
            Err(error) => return (None, Err(error.to_string())),
        };
        let (hash, size) = (version.digest.unwrap_or_else(|| Digest::of(&bytes)), bytes.len() as u64);
        if let Some(health) = known().get(&hash) {
            return (Some(hash), Ok(*health));
        }
        let document = version.parse(bytes, limits).map_err(|error| error.to_string());
        let health = document.map(|it| Health::of(size, Some(&it), &Scope::new(Some(self.stack().id()))));
        known().extend(health.iter().map(|health| (hash, *health)));
        (Some(hash), health)
    }
}
