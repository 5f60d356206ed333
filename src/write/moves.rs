//! What a move has to say. What needs doing comes first, and a long list is whole only in a dry run and in JSON.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use suture_engine::base::text::{all_bullets, bullets, count};
use suture_engine::ops::{CutEdge, Moved, Withheld};
use suture_engine::state::Field;
use suture_engine::state::urn::Urn;
use suture_engine::store::Stack;
use suture_engine::tasks::fleet::Handover;
use suture_engine::tasks::{Applied, Done};
use suture_engine::transaction::{Target, Transaction};

use super::{Report, handover};
use crate::app::context::Context;
use crate::ui::Counter;
use crate::ui::values::{self, MASK, Secrets};

/// In characters. `--json` has the whole value.
const LONGEST_VALUE: usize = 100;
/// How many of the resources that share a value are named in brief.
const NAMED_USERS: usize = 3;

/// One move.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownMove {
    source: String,
    destination: String,
    /// The stack outputs that the destination gained.
    outputs: Vec<String>,
    /// The source's stack outputs that come, or may come, from the moved resources and were not copied.
    withheld_outputs: Vec<String>,
    cut_edges: Vec<ShownEdge>,
}

/// An edge that would cross stacks, by the URNs in the source.
#[derive(Clone, Serialize, JsonSchema)]
struct ShownEdge {
    from: Urn,
    to: Urn,
    /// Such as `dependencies` or `deletedWith`.
    fields: Vec<String>,
    /// The inputs of `from` that came from `to`, with secrets masked.
    inputs: Map<String, Value>,
}

/// Reports on all the moves of a plan, if it has any.
pub(super) fn report(
    context: &Context,
    applied: &Applied,
    transaction: &Transaction,
    is_full: bool,
    report: &mut Report,
) {
    let (mut shown, mut moves) = (Vec::new(), Vec::new());
    for (from, done) in &applied.done {
        let Done::Moved { to, moved } = done else { continue };
        moves.push(&**moved);
        shown.push(ShownMove {
            source: from.to_string(),
            destination: to.to_string(),
            outputs: moved.outputs.clone(),
            withheld_outputs: moved.withheld_outputs.iter().map(|(name, _)| name.clone()).collect(),
            cut_edges: moved.cut.iter().map(|edge| ShownEdge::of(edge, applied.has_sealed_secret)).collect(),
        });
    }
    if moves.is_empty() {
        return;
    }
    report
        .program_hints
        .insert("move the code of these resources as well, then check that a preview shows no changes in either stack");
    let mut counter = Counter::new(context.ui, "Looking for readers");
    let found = Handover::after_moves(applied, transaction, |done, total| counter.show(done, total));
    handover::tell(&found, "must read the moved outputs at their new place before its next update", report);

    let list = |items: Vec<String>| if is_full { all_bullets(items) } else { bullets(items.iter()) };
    let (wired, bare): (Vec<&ShownEdge>, Vec<_>) =
        shown.iter().flat_map(|it| &it.cut_edges).partition(|edge| !edge.inputs.is_empty());
    let wires = if is_full { wired.iter().map(|edge| edge.line()).collect() } else { grouped(&wired) };
    let mut lists = vec![
        (wires, "these inputs now come from another stack; give each program the value"),
        (bare.iter().map(|edge| edge.line()).collect(), "these edges would cross stacks too, and are removed"),
    ];
    lists.extend(details(&moves));
    for (items, meaning) in lists.into_iter().filter(|(items, _)| !items.is_empty()) {
        report.warn(format!("{meaning}:{}", list(items)));
    }
    for ShownMove { destination, outputs, .. } in shown.iter().filter(|it| !it.outputs.is_empty()) {
        report.hint(format!(
            "the program of {destination} must export these, or its update drops them: {}",
            outputs.join(", ")
        ));
    }
    report.handover.get_or_insert_default().moves = shown;
}

fn details(moves: &[&Moved]) -> Vec<(Vec<String>, &'static str)> {
    let all = |items: &dyn Fn(&Moved) -> Vec<String>| moves.iter().flat_map(|moved| items(moved)).collect::<Vec<_>>();
    let withheld = |wanted: Withheld| {
        let mut names = all(&|moved| {
            moved.withheld_outputs.iter().filter(|(_, why)| *why == wanted).map(|(name, _)| name.clone()).collect()
        });
        names.sort();
        names.dedup();
        names
    };
    let forced = |(urn, inputs): &(Urn, Vec<String>)| format!("{} ({})", urn.name(), inputs.join(", "));
    vec![
        (
            withheld(Withheld::NameTaken),
            "the destination keeps its own value of these stack outputs; --output NAME overwrites one",
        ),
        (
            withheld(Withheld::OtherSecret),
            "these stack outputs hold a secret that does not move, and are not copied; --output NAME copies one",
        ),
        (
            withheld(Withheld::Unopened),
            "without the key, these secret stack outputs were neither looked into nor copied; --output NAME copies one",
        ),
        (
            all(&|moved| moved.detached.iter().map(ToString::to_string).collect()),
            "these stay while an ancestor leaves, so they get new URNs under the source's root",
        ),
        (
            all(&|moved| moved.forced_providers.iter().map(forced).collect()),
            "these providers of the destination are used although inputs differ, and must reach the same objects",
        ),
        (
            all(&|moved| moved.kept_providers.iter().map(|urn| urn.name().to_owned()).collect()),
            "these providers move with their parent, and a copy stays under the source's root for their other users",
        ),
        (
            all(&|moved| moved.crossing.iter().map(ToString::to_string).collect()),
            "these references name a resource in the other stack, until the next update",
        ),
    ]
}

/// The lines of a move's result.
pub(super) fn result(from: &Target, to: &Stack, moved: &Moved) -> String {
    let resources = count(moved.resources.len(), "resource");
    let with = match moved.outputs.len() {
        0 => String::new(),
        outputs => format!(", with {}: {}", count(outputs, "stack output"), moved.outputs.join(", ")),
    };
    format!("Successfully moved {resources} from {from} to {to}{with}")
}

impl ShownEdge {
    /// A value that the plan has made secret is still plain in the edge, so with `hides_all` none is shown.
    fn of(edge: &CutEdge, hides_all: bool) -> Self {
        let inputs = if edge.inputs.is_empty() { Vec::new() } else { edge.from.properties(Field::Inputs) };
        let value = |name: &String| match inputs.iter().find(|input| input.name() == *name) {
            _ if hides_all => MASK.into(),
            Some(input) => values::shown(input.value, Secrets::Masked),
            None => Value::Null,
        };
        Self {
            from: edge.from.urn().clone(),
            to: edge.to.clone(),
            fields: edge.sites.iter().map(ToString::to_string).collect(),
            inputs: edge.inputs.iter().map(|name| (name.clone(), value(name))).collect(),
        }
    }

    fn values(&self) -> String {
        let one = |(name, value): (&String, &Value)| {
            let text = if value == MASK { MASK.to_owned() } else { value.to_string() };
            let end = text.char_indices().nth(LONGEST_VALUE).map(|(end, _)| end);
            format!("{name} = {}{}", &text[..end.unwrap_or(text.len())], if end.is_some() { "..." } else { "" })
        };
        self.inputs.iter().map(one).collect::<Vec<_>>().join(", ")
    }

    fn line(&self) -> String {
        let (from, to) = (self.from.name(), self.to.name());
        match self.inputs.is_empty() {
            true => format!("{from} -> {to} ({})", self.fields.join(", ")),
            false => format!("{from} -> {to}: {}", self.values()),
        }
    }
}

/// One line for all the resources that got the same values from one other, the most used first.
fn grouped(edges: &[&ShownEdge]) -> Vec<String> {
    let mut groups: BTreeMap<(&Urn, String), Vec<&str>> = BTreeMap::new();
    for edge in edges {
        groups.entry((&edge.to, edge.values())).or_default().push(edge.from.name());
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, users)| std::cmp::Reverse(users.len()));
    let line = |((to, values), users): ((&Urn, String), Vec<&str>)| {
        let (named, rest) = users.split_at(users.len().min(NAMED_USERS));
        let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        format!("{}{more} -> {}: {values}", named.join(", "), to.name())
    };
    groups.into_iter().map(line).collect()
}
