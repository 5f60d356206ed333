//! The repairs of stored files: a damaged checkpoint or sidecar.

use std::fmt;

use jiff::Timestamp;

use super::Repair;
use crate::base::text::{ago, all_bullets, count};
use crate::history::{Timeline, Version, VersionName};
use crate::repair::{self, Action, Choice, Mend, Remnant, Unresolved};
use crate::state::Limits;
use crate::storage::ObjectKey;
use crate::tasks::restore::hazards;
use crate::tasks::{Hazard, Proposal, StepError, TaskError};
use crate::transaction::{Loaded, OtherFile};
use crate::verify::{self, Finding, Fix};
use crate::{Digest, ops};

/// The newest copy of a damaged checkpoint that can take its place. Its text says what that would lose.
pub struct GoodCopy {
    version: VersionName,
    summary: String,
    time: Timestamp,
    resources: usize,
    /// A newer version with integrity errors.
    passed_over: Option<VersionName>,
    /// What the damaged file shows and this copy lacks.
    lost: Vec<Remnant>,
    hazards: Vec<Hazard>,
}

impl Repair<'_> {
    /// Returns whether there is a document to go on with.
    pub(super) fn mend_files(&mut self) -> Result<bool, TaskError> {
        let target = self.job.target;
        let loaded = self.job.transaction.loaded(target)?.clone();
        let damage = match self.job.transaction.document(target) {
            Ok(_) => None,
            Err(error) if loaded.exists() && error.is_damage() => Some(error.to_string()),
            Err(_) if !loaded.exists() && target.stack().is_some() => {
                Some(format!("the checkpoint of {target} is missing"))
            }
            Err(error) => return Err(error.into()),
        };
        if let Some(message) = damage
            && !self.replace_damaged(&loaded, Finding::unreadable(message))?
        {
            return Ok(false);
        }
        if let (Some(stack), Some(file)) = (target.stack(), loaded.metadata())
            && let Some(sidecar) = stack.broken_sidecar(&file.key)?
        {
            let finding = Finding::bad_sidecar(sidecar.name());
            self.job.transaction.write_file(&OtherFile::Stored(stack.backend().clone(), sidecar), None)?;
            self.repaired.changes.push(Mend::mending(&finding, "remove the sidecar, which Pulumi does not need"));
        }
        Ok(true)
    }

    fn replace_damaged(&mut self, loaded: &Loaded, mut finding: Finding) -> Result<bool, TaskError> {
        let (target, limits) = (self.job.target, *self.job.transaction.limits());
        let mut lost = loaded.bytes().map(|bytes| repair::remnants(bytes, &limits)).unwrap_or_default();
        let timeline = self.timeline()?;
        if timeline.as_ref().is_some_and(|timeline| timeline.versions().is_empty()) {
            target.check_exists()?;
        }
        let Some((timeline, (version, passed_over))) =
            timeline.as_ref().and_then(|it| Some((it, newest_good(it, &limits)?)))
        else {
            finding.message += &format!("; no good copy of it is known{}", listed(&lost, "it still shows"));
            let choice = match target.stack() {
                Some(_) => Choice::new("import an export from elsewhere", Action::ImportExport),
                None => Choice::new("copy a backup over it", Action::CopyBackup(target.to_string())),
            };
            self.repaired.left.push(Unresolved::new(finding, vec![choice]));
            return Ok(false);
        };

        let document = version.parse(version.bytes_to_restore(&limits)?, &limits)?;
        lost.retain(|remnant| !remnant.is_in(&document));
        let copy = GoodCopy {
            version: version.name.clone(),
            summary: version.event().summary,
            time: version.time,
            resources: document.len(),
            passed_over: passed_over.map(|newer| newer.name.clone()),
            lost,
            hazards: hazards(self.job.transaction, timeline, version, &document)?,
        };
        match if self.is_guided { self.job.user.agrees(&finding, Proposal::Restore(&copy))? } else { None } {
            Some(true) => {}
            Some(false) => return Err(StepError::CopyDeclined.into()),
            None if copy.hazards.is_empty() && copy.lost.iter().all(|remnant| remnant.id.is_none()) => {
                self.restored = Some((finding.message.clone(), Box::new(copy)));
            }
            None => {
                finding.message += &format!("\n  {copy}");
                let restore = Action::RestoreVersion { version: version.name.to_string(), urn: None };
                let choices = vec![
                    Choice::new("restore that copy, and import what it lacks", restore),
                    Choice::new("look at the other copies", Action::Fix(Fix::ListVersions)),
                ];
                self.repaired.left.push(Unresolved::new(finding, choices));
                return Ok(false);
            }
        }

        self.job.transaction.bring_back(target, document)?;
        let mut action = format!("restore version {}", version.name);
        // The journal has the damaged file too, but only until it is pruned.
        if let Some((file, bytes)) = loaded.metadata().zip(loaded.bytes().filter(|bytes| !bytes.is_empty())) {
            let kept = format!("{}.{:.8}.damaged", file.key, Digest::of(bytes)).parse::<ObjectKey>()?;
            action += &format!(", and keep the damaged file as {}", kept.name());
            let kept = OtherFile::Stored(timeline.stack().backend().clone(), kept);
            self.job.transaction.write_file(&kept, Some(bytes.clone()))?;
        }
        self.repaired.changes.push(Mend::mending(&finding, action));
        Ok(true)
    }
}

/// The newest copy that Pulumi accepts, or failing that the newest that loads. Also the newer one that it passes over.
fn newest_good<'t>(timeline: &'t Timeline, limits: &Limits) -> Option<(&'t Version, Option<&'t Version>)> {
    let (stack, mut invalid) = (timeline.stack().id(), None);
    for version in timeline.past() {
        let Ok(document) = version.document(limits) else { continue };
        if ops::check_belongs(&document, stack).is_err() {
            continue;
        }
        if verify::errors(&document, &verify::Scope::new(Some(stack))).is_empty() {
            return Some((version, invalid));
        }
        invalid = invalid.or(Some(version));
    }
    invalid.map(|version| (version, None))
}

impl fmt::Display for GoodCopy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (age, size) = (ago(self.time), count(self.resources, "resource"));
        write!(f, "The newest good copy is version {} ({}, {age}), with {size}", self.version, self.summary)?;
        if let Some(newer) = &self.passed_over {
            write!(f, "; version {newer} is newer, but has integrity errors")?;
        }
        f.write_str(&listed(&self.lost, "the damaged file shows, and that copy lacks,"))?;
        self.hazards.iter().try_for_each(|hazard| write!(f, "\n  But {hazard}"))
    }
}

/// Unlike other lists this one is whole, since it may be the only record of the objects.
fn listed(remnants: &[Remnant], lead: &str) -> String {
    if remnants.is_empty() {
        return String::new();
    }
    format!("; {lead} {}:{}", count(remnants.len(), "resource"), all_bullets(remnants))
}
