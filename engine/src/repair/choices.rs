//! The ways out of each finding that a repair leaves.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::providers::{Candidates, gone_provider};
use super::{Decision, Others, copies, edges, sufferers};
use crate::checkpoint::{Document, EntryId, Site};
use crate::glimpse;
use crate::ops::pending;
use crate::text::shell_quote;
use crate::verify::{Anchor, Code, Finding, Scope};

/// Nobody chooses among more, and comparing more would take long.
const MOST_CHOICES: usize = 20;

/// A finding that a repair left.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Unresolved {
    #[serde(flatten)]
    pub finding: Finding,
    /// Never empty.
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Choice {
    /// What it does, in the imperative.
    pub label: String,
    /// What tells it from the other choices, such as a provider's inputs.
    pub details: Vec<String>,
    /// A word in capitals, such as ID, is for the user to fill in.
    pub command: String,
    /// For [`decide`](super::decide). Without one, only the command makes this choice.
    #[serde(skip)]
    pub decision: Option<Decision>,
}

impl Unresolved {
    pub fn new(finding: Finding, choices: Vec<Choice>) -> Self {
        Self { finding, choices }
    }
}

impl Choice {
    /// A choice that only its command makes.
    pub fn new(label: impl Into<String>, command: String) -> Self {
        Self { label: label.into(), details: Vec::new(), command, decision: None }
    }
}

pub(super) fn unresolved(document: &Document, scope: &Scope, findings: Vec<Finding>) -> Vec<Unresolved> {
    let candidates = Candidates::of(document);
    let is_editable = document.check_editable().is_ok();
    let with_choices = |finding: Finding| {
        let mut choices = match (finding.code, finding.anchor) {
            _ if !is_editable => Vec::new(),
            (Code::DuplicateUrn, _) => duplicates(document, scope, &finding),
            (Code::Cycle, _) => cuts(document, scope, &finding),
            (Code::MissingProvider, _) => providers(document, scope, &finding, &candidates),
            (Code::MissingParent, _) => orphans(document, scope, &finding),
            (Code::PendingOperation, Anchor::Pending(index)) => operation(document, scope, index),
            _ => Vec::new(),
        };
        if choices.is_empty() {
            choices.push(last_resort(scope, &finding, is_editable));
        }
        Unresolved { finding, choices }
    };
    findings.into_iter().map(with_choices).collect()
}

fn last_resort(scope: &Scope, finding: &Finding, is_editable: bool) -> Choice {
    match finding.code {
        _ if finding.fix != scope.command("state repair") => Choice::new("mend it", finding.fix.clone()),
        _ if !is_editable => Choice::new("repair it with a suture that knows the feature", finding.fix.clone()),
        Code::OutOfOrder => Choice::new("repair again once no cycle is left", finding.fix.clone()),
        Code::LiveCopyNotFirst => Choice::new("let a current Pulumi delete the old copy", "pulumi up".to_owned()),
        _ => Choice::new("mend it in an editor", scope.command("state edit")),
    }
}

fn duplicates(document: &Document, scope: &Scope, finding: &Finding) -> Vec<Choice> {
    let all = copies::live_copies(document, finding);
    let shown: Vec<_> = all.iter().take(MOST_CHOICES).map(|id| &document[*id]).collect();
    let mut choices = Vec::new();
    for (index, (copy, mut details)) in shown.iter().zip(glimpse::differences(&shown)).enumerate() {
        let same_id = all.iter().filter(|other| document[**other].id() == copy.id()).count();
        let which = copy.id().filter(|_| same_id == 1).map_or_else(|| format!("#{}", index + 1), str::to_owned);
        let leaves_objects = !copy.is_provider()
            && all.iter().any(|other| document[*other].id().is_some_and(|other| Some(other) != copy.id()));
        let fates: &[_] = match leaves_objects {
            true => &[
                (Others::Delete, ", and have the next update delete the other in the cloud", " --others delete"),
                (Others::Forget, ", and forget the other, which stays in the cloud untracked", " --others forget"),
            ],
            false => &[(Others::Forget, "", "")],
        };
        for (others, fate, flag) in fates {
            let words = format!("state repair --keep {} {}{flag}", copy.urn().quoted(), shell_quote(&which));
            choices.push(Choice {
                label: format!("keep {which}{fate}"),
                details: std::mem::take(&mut details),
                command: scope.command(words),
                decision: Some(Decision::Keep { entry: all[index], others: *others }),
            });
        }
    }
    choices
}

/// One way round a group of entries that need each other.
fn one_loop(document: &Document, finding: &Finding) -> Vec<(EntryId, EntryId)> {
    let mut visited: HashMap<EntryId, Option<usize>> = sufferers(finding).map(|id| (id, None)).collect();
    let (mut path, mut next) = (Vec::new(), sufferers(finding).next());
    while let Some(id) = next {
        if let Some(Some(start)) = visited.insert(id, Some(path.len())) {
            return path.split_off(start);
        }
        next = document[id].edges().find_map(|edge| {
            let is_target =
                |copy: &EntryId| visited.contains_key(copy) && document[id].is_served_by(edge, &document[*copy]);
            document.copies(&edge.urn).into_iter().find(is_target)
        });
        path.extend(next.map(|target| (id, target)));
    }
    Vec::new()
}

fn cuts(document: &Document, scope: &Scope, finding: &Finding) -> Vec<Choice> {
    let cut = |(entry, target): (EntryId, EntryId)| {
        let (from, to) = (&document[entry], &document[target]);
        let has = |site: Site| from.edges().any(|edge| edge.site == site && edge.urn == *to.urn());
        let label = match (has(Site::Provider), has(Site::Parent)) {
            (true, _) => return None,
            (_, true) => format!("move {} from under {} to the stack's root", from.name(), to.name()),
            _ => format!("make {} no longer depend on {}", from.name(), to.name()),
        };
        let command = scope.command(format_args!("state repair --cut {} {}", from.urn().quoted(), to.urn().quoted()));
        Some(Choice {
            decision: Some(Decision::Cut { entry, target: to.urn().clone() }),
            ..Choice::new(label, command)
        })
    };
    one_loop(document, finding).into_iter().filter_map(cut).take(MOST_CHOICES).collect()
}

fn providers(document: &Document, scope: &Scope, finding: &Finding, candidates: &Candidates) -> Vec<Choice> {
    let Some(gone) = gone_provider(document, finding) else { return Vec::new() };
    let repoint = |&provider: &EntryId| Choice {
        label: format!(
            "use the provider {}; in another region or account it would not find them",
            document[provider].name()
        ),
        details: glimpse::inputs(&document[provider]),
        command: scope.command(format_args!(
            "state replace-provider {} {}",
            shell_quote(&gone.to_string()),
            document[provider].urn().quoted()
        )),
        decision: Some(Decision::Repoint { gone: gone.clone(), provider }),
    };
    match candidates.instead_of(gone) {
        [] => vec![
            Choice::new("look for a version of the state that has the provider", scope.command("state log")),
            Choice::new("write the provider's entry in an editor", scope.command("state edit")),
        ],
        found => found.iter().take(MOST_CHOICES).map(repoint).collect(),
    }
}

/// Cycles aside, an orphan is left only when a URN that it or a descendant would get is taken.
fn orphans(document: &Document, scope: &Scope, finding: &Finding) -> Vec<Choice> {
    let ways = |id: EntryId| {
        let (name, selector) = (document[id].name(), document[id].selector());
        [
            Choice::new(
                format!("give {name} another parent, since a URN would clash under the root"),
                scope.command(format_args!("state reparent {selector} PARENT")),
            ),
            Choice::new(
                format!("rename {name}, or its descendant that clashes, and repair again"),
                scope.command(format_args!("state rename {selector} NAME")),
            ),
        ]
    };
    edges::orphans(document, &[finding]).into_iter().flat_map(ways).take(MOST_CHOICES).collect()
}

fn operation(document: &Document, scope: &Scope, index: usize) -> Vec<Choice> {
    let ways = pending::explain(document, index, scope).into_iter().flat_map(|explanation| explanation.ways);
    ways.map(|way| Choice::new(way.label, way.command)).collect()
}
