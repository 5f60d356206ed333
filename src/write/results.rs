//! Puts what the steps of a plan did into words.

use suture_engine::base::text::{all_bullets, bullets, count};
use suture_engine::ops::pending::Settled;
use suture_engine::ops::{Deleted, Flag};
use suture_engine::state::Field;
use suture_engine::state::urn::Urn;
use suture_engine::tasks::{Applied, Done, PatchKind};
use suture_engine::transaction::Target;

use super::{Report, moves};
use crate::app::context::Context;
use crate::app::failure::Exit;
use crate::ui::hints::findings;

pub fn report(context: &Context, applied: &Applied) -> Report {
    let mut report = Report { needs_consent: applied.is_indirect, ..Report::default() };
    for (target, done) in &applied.done {
        tell(context, target, done, &mut report);
    }
    for finding in &applied.new_warnings {
        report.warn(findings::message(finding));
    }
    if applied.changes_urns {
        report.change_the_program();
    }
    if applied.is_left_broken {
        report.exit = Exit::CheckFailed;
    }
    report
}

fn tell(context: &Context, target: &Target, done: &Done, report: &mut Report) {
    let result = match done {
        Done::Renamed(resources) => were(*resources, "renamed"),
        Done::Retyped { resources, is_reshaped, strays } => {
            if *is_reshaped {
                report.warn("property shapes are not migrated: inputs and outputs stay as the old type had them");
            }
            if !strays.is_empty() {
                report.warn(format!("these keep a provider of another package:{}", bullets(strays.iter())));
                report.hint("`suture state replace-provider` points resources at another provider");
            }
            were(*resources, "retyped")
        }
        Done::Reparented(resources) => were(*resources, "reparented"),
        Done::Deleted(deleted) => {
            warn_of_deleted(deleted, report);
            were(deleted.resources.len(), "deleted")
        }
        Done::Flagged { flag, on, changed } => {
            if *flag == Flag::Taint && *on {
                report.warn(
                    "a taint makes the state format version 4, which older Pulumi versions (before 3.192) cannot read",
                );
            }
            let subject = changed.map_or_else(|| "All resources".to_owned(), |changed| count(changed, "resource"));
            format!("{subject} {}ed", flag.verb(*on))
        }
        Done::Repointed { resources, provider } => were(*resources, &format!("pointed at {}", provider.name())),
        Done::Patched(PatchKind::Unset(pointer), 0) => {
            return report.warn(format!("no selected resource has {pointer}"));
        }
        Done::Patched(_, 0) | Done::Sealed(0) => return,
        Done::Patched(kind, resources) => match (kind, count(*resources, "resource")) {
            (PatchKind::Set(pointer), resources) => format!("Set {pointer} in {resources}"),
            (PatchKind::Unset(pointer), resources) => format!("Removed {pointer} from {resources}"),
            (PatchKind::Other, resources) => format!("Patched {resources}"),
        },
        Done::Sealed(values) => format!("Sealed {}", count(*values, "value")),
        Done::Moved { to, moved } => moves::result(target, to, moved),
        Done::Adopted(None) => return,
        Done::Adopted(Some(resource)) => {
            if !resource.has(Field::Inputs) {
                report.warn(format!(
                    "the provider gave {} no inputs, so the next update may change or replace it",
                    resource.name()
                ));
            }
            report.program_hints.insert("the program must declare the adopted resource, with the same inputs");
            format!("Adopted {} as {}", resource.id().unwrap_or_default(), resource.name())
        }
        Done::Accepted { changed: 0, deleted } if deleted.resources.is_empty() => return,
        Done::Accepted { changed, deleted } => {
            warn_of_deleted(deleted, report);
            report
                .program_hints
                .insert("the program must say the same, or the next update undoes the change in the cloud");
            format!("Accepted the drift of {}", count(changed + deleted.resources.len(), "resource"))
        }
        Done::Settled(settled) => return tell_settled(context, target, settled, report),
        Done::Repaired { repaired, restored } => {
            if let Some((damage, copy)) = restored {
                report.warn(format!("{damage}\n  {copy}"));
            }
            repaired.changes.iter().filter_map(findings::caution).for_each(|caution| report.warn(caution));
            if repaired.changes.is_empty() {
                return;
            }
            format!("Made {}", count(repaired.changes.len(), "repair"))
        }
    };
    report.results.push(result);
}

/// `Resource renamed`, as Pulumi says, or `3 resources renamed`.
fn were(resources: usize, what: &str) -> String {
    if resources == 1 { format!("Resource {what}") } else { format!("{} {what}", count(resources, "resource")) }
}

fn warn_of_deleted(deleted: &Deleted, report: &mut Report) {
    let protected = deleted.resources.iter().filter(|resource| resource.has(Field::Protect));
    let protected: Vec<Urn> = protected.map(|resource| resource.urn().clone()).collect();
    for (urns, what) in [
        (&protected, "these are protected, and are deleted because of --force"),
        (&deleted.left_dangling, "these still hold a resource reference to what is deleted"),
        (&deleted.left_pending, "these pending operations involve what is deleted; see `suture state pending list`"),
    ] {
        if !urns.is_empty() {
            report.warn(format!("{what}:{}", bullets(urns.iter())));
        }
    }
    if !deleted.dropped.is_empty() {
        report.warn(format!("these edges are dropped:{}", all_bullets(&deleted.dropped)));
    }
    if deleted.snippets > 0 {
        let snippets = count(deleted.snippets, "snippet");
        report.warn(format!("this also removes {snippets}, which would create the resources again"));
    }
}

fn tell_settled(context: &Context, target: &Target, settled: &[Settled], report: &mut Report) {
    for warning in settled.iter().flat_map(|settled| &settled.warnings) {
        report.warn(warning);
    }
    report.results.extend(settled.iter().map(Settled::summary));
    let unconfirmed = settled.iter().filter(|settled| settled.is_unconfirmed);
    let targets: String = unconfirmed.map(|settled| format!(" --target {}", settled.urn.quoted())).collect();
    if !targets.is_empty() {
        let scope = context.scope(target);
        let refresh = scope.refresh.unwrap_or_else(|| scope.runner.refresh());
        let targets = if scope.runner.targets_urns() { &targets } else { "" };
        report.hint(format!("once no pending operation is left, and before an update, run: {refresh}{targets}"));
    }
}
