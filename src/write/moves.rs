//! What a move has to say.

use suture_engine::base::text::all_bullets;
use suture_engine::ops::Moved;
use suture_engine::state::urn::Urn;

use super::Report;

pub(super) fn warn_of(moved: &Moved, report: &mut Report) {
    report
        .program_hints
        .insert("move the code of these resources as well, then check that a preview shows no changes in either stack");
    let forced = |(urn, inputs): &(Urn, Vec<String>)| format!("{} ({})", urn.name(), inputs.join(", "));
    let names = |urns: &[Urn]| urns.iter().map(|urn| urn.name().to_owned()).collect::<Vec<_>>();
    for (items, meaning) in [
        (
            moved.detached.iter().map(ToString::to_string).collect(),
            "these stay while an ancestor leaves, so they get new URNs under the source's root",
        ),
        (
            moved.cut.iter().map(ToString::to_string).collect(),
            "these edges would cross stacks, and are removed; give the programs the values that they carried",
        ),
        (
            moved.crossing.iter().map(ToString::to_string).collect(),
            "these references name a resource in the other stack, until the next update",
        ),
        (
            names(&moved.kept_providers),
            "these providers move with their parent, and a copy stays under the source's root for their other users",
        ),
        (
            moved.forced_providers.iter().map(forced).collect(),
            "these providers of the destination are used although inputs differ, and must reach the same objects",
        ),
    ] {
        if !items.is_empty() {
            report.warn(format!("{meaning}:{}", all_bullets(&items)));
        }
    }
}
