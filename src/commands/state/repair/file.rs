//! The repairs of stored files: a damaged checkpoint or sidecar.

use suture_engine::base::text::{bullets, count};
use suture_engine::history::{Timeline, Version};
use suture_engine::repair::{self, Action, Choice, Mend, Remnant, Unresolved};
use suture_engine::state::{Document, Limits};
use suture_engine::storage::ObjectKey;
use suture_engine::store::Stack;
use suture_engine::tasks;
use suture_engine::transaction::{Loaded, OtherFile};
use suture_engine::verify::{self, Finding, Fix};
use suture_engine::{Digest, ops};

use super::work::Work;
use crate::app::failure::{Failure, Result};
use crate::app::versions;
use crate::ui::ago;

/// Returns whether there is a document to go on with.
pub fn mend(work: &mut Work<'_, '_>, may_ask: bool) -> Result<bool> {
    let loaded = work.session.transaction.loaded(&work.target)?.clone();
    let damage = match work.session.transaction.document(&work.target) {
        Ok(_) => None,
        Err(error) if loaded.exists() && error.is_damage() => Some(error.to_string()),
        Err(_) if !loaded.exists() && work.target.stack().is_some() => {
            Some(format!("the checkpoint of {} is missing", work.target))
        }
        Err(error) => return Err(error.into()),
    };
    if let Some(message) = damage
        && !replace_damaged(work, &loaded, Finding::unreadable(message), may_ask)?
    {
        return Ok(false);
    }
    if let (Some(stack), Some(file)) = (work.target.stack(), loaded.metadata())
        && let Some(sidecar) = stack.broken_sidecar(&file.key)?
    {
        let finding = Finding::bad_sidecar(sidecar.name());
        work.session.transaction.write_file(&OtherFile::Stored(stack.backend().clone(), sidecar), None)?;
        work.note([Mend::mending(&finding, "remove the sidecar, which Pulumi does not need")]);
    }
    Ok(true)
}

/// The newest copy that Pulumi accepts, or failing that the newest that loads. Also the newer one that it passes over.
fn good_copy<'t>(timeline: &'t Timeline, stack: &Stack, limits: &Limits) -> Option<(&'t Version, Option<&'t Version>)> {
    let mut invalid = None;
    for version in timeline.past() {
        let Ok(document) = version.document(limits) else { continue };
        if ops::check_belongs(&document, stack.id()).is_err() {
            continue;
        }
        if verify::errors(&document, &verify::Scope::new(Some(stack.id()))).is_empty() {
            return Some((version, invalid));
        }
        invalid = invalid.or(Some(version));
    }
    invalid.map(|version| (version, None))
}

fn replace_damaged(work: &mut Work<'_, '_>, loaded: &Loaded, mut finding: Finding, may_ask: bool) -> Result<bool> {
    let context = work.session.context;
    let (limits, scope) = (context.limits(), context.scope(&work.target));
    let mut remnants = loaded.bytes().map(|bytes| repair::remnants(bytes, &limits)).unwrap_or_default();
    let stack = work.target.stack().cloned();
    let timeline = stack.as_ref().map(|stack| versions::timeline(context, stack)).transpose()?;
    let copy = timeline.as_ref().zip(stack.as_ref()).and_then(|(timeline, stack)| good_copy(timeline, stack, &limits));
    let (Some(stack), Some(timeline), Some((version, passed_over))) = (&stack, &timeline, copy) else {
        finding.message += &format!("; no good copy of it is known{}", listed(&remnants, "it still shows"));
        let choice = match &stack {
            Some(_) => Choice::new("import an export from elsewhere", Action::ImportExport),
            None => Choice::new("copy a backup over it", Action::CopyBackup(work.target.to_string())),
        };
        work.task.repaired.left.push(Unresolved::new(finding, vec![choice]));
        return Ok(false);
    };

    let document = version.parse(version.bytes_to_restore(&limits)?, &limits)?;
    remnants.retain(|remnant| !remnant.is_in(&document));
    let hazards = tasks::hazards(work.session.transaction, timeline, version, &document)?;
    let offer = offer(version, &document, passed_over, &remnants);
    let offer = hazards.iter().fold(offer, |offer, hazard| format!("{offer}\n  But {}", versions::warning(hazard)));
    if may_ask {
        context.ui.error(&finding.message);
        context.ui.status(&offer);
        if !context.ui.confirm("Restore that copy?")? {
            return Err(
                Failure::new("declined").hint(format!("`{}` lists the other copies", scope.command("state log")))
            );
        }
    } else if !hazards.is_empty() || remnants.iter().any(|remnant| remnant.id.is_some()) {
        finding.message += &format!("\n  {offer}");
        let restore = Action::RestoreVersion { version: version.name.to_string(), urn: None };
        let choices = vec![
            Choice::new("restore that copy, and `pulumi import` what it lacks", restore),
            Choice::new("look at the other copies", Action::Fix(Fix::ListVersions)),
        ];
        work.task.repaired.left.push(Unresolved::new(finding, choices));
        return Ok(false);
    } else {
        work.session.report.warn(format!("{}\n  {offer}", finding.message));
    }

    work.session.transaction.bring_back(&work.target, document)?;
    let mut action = format!("restore version {}", version.name);
    // The journal has the damaged file too, but only until it is pruned.
    if let Some((file, bytes)) = loaded.metadata().zip(loaded.bytes().filter(|bytes| !bytes.is_empty())) {
        let kept = format!("{}.{:.8}.damaged", file.key, Digest::of(bytes)).parse::<ObjectKey>()?;
        action += &format!(", and keep the damaged file as {}", kept.name());
        work.session.transaction.write_file(&OtherFile::Stored(stack.backend().clone(), kept), Some(bytes.clone()))?;
    }
    work.note([Mend::mending(&finding, action)]);
    Ok(true)
}

fn offer(version: &Version, document: &Document, passed_over: Option<&Version>, lost: &[Remnant]) -> String {
    let (name, summary, size) = (&version.name, version.event().summary, count(document.len(), "resource"));
    let mut offer = format!("The newest good copy is version {name} ({summary}, {}), with {size}", ago(version.time));
    if let Some(newer) = passed_over {
        offer += &format!("; version {} is newer, but has integrity errors", newer.name);
    }
    offer + &listed(lost, "the damaged file shows, and that copy lacks,")
}

/// Unlike other lists this one is whole, since it may be the only record of the objects.
fn listed(remnants: &[Remnant], lead: &str) -> String {
    let lines: String = remnants.iter().map(|remnant| bullets([remnant].iter())).collect();
    if remnants.is_empty() { lines } else { format!("; {lead} {}:{lines}", count(remnants.len(), "resource")) }
}
