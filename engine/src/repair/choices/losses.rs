//! The ways out of a missing resource or provider.

use foldhash::HashMap;

use super::{Action, Choice, MOST_CHOICES, Unresolved};
use crate::ops::bring_back::Returning;
use crate::repair::missing::{Fate, Missing, Witnesses};
use crate::repair::providers::{self, Candidates};
use crate::repair::{Case, Decision, sufferers};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Document, EntryId, Resource, brief};

pub(super) struct Losses<'a> {
    document: &'a Document,
    case: &'a Case<'a>,
    witnesses: Witnesses<'a>,
    missing: HashMap<Urn, Missing>,
    providers: Candidates,
}

impl<'a> Losses<'a> {
    pub fn new(document: &'a Document, case: &'a Case<'a>) -> Self {
        Self {
            document,
            case,
            witnesses: Witnesses::new(document, case.options),
            missing: Missing::all(document).into_iter().map(|missing| (missing.urn.clone(), missing)).collect(),
            providers: Candidates::of(document),
        }
    }

    pub fn offer_resources(&self, left: &mut Unresolved) {
        let first = sufferers(&left.finding).next().map(|entry| &self.document[entry]);
        let edge = first.and_then(|first| first.edges().find(|edge| edge.span().start == left.finding.offset));
        let Some(missing) = edge.and_then(|edge| self.missing.get(&edge.urn)) else { return };
        let (urn, name) = (&missing.urn, missing.urn.name());
        let version = self.case.options.past.version_of(urn);
        let fate = self.witnesses.fate(self.document, urn);
        match &fate {
            Fate::Awaited => left.evidence.push(format!("A pending create may bring {name}, so settle that first.")),
            Fate::Moved(stack) => left.evidence.push(format!("Its object is tracked by {stack} now.")),
            Fate::Remembered(returning) => {
                left.evidence.push(format!("Version {version} has it."));
                let label = format!("bring {name} back; if the program no longer has it, the next update deletes it");
                left.choices.push(self.restoring(label, urn, returning));
            }
            Fate::Unusable => {
                left.evidence.push(format!("Version {version} has it, under another key or without what it needs."));
                let action = Action::RestoreVersion { version: version.to_string(), urn: Some(urn.clone()) };
                left.choices.push(Choice::new(format!("bring {name} back from that version"), action));
            }
            Fate::Wanted => {
                left.evidence
                    .push("No copy of the state has it, but the program does, so its object may exist.".into());
            }
            Fate::Renamed(_) | Fate::Component | Fate::Custom | Fate::Unknown => {}
        }

        let is_parent = !missing.children.is_empty();
        if is_parent && matches!(fate, Fate::Unknown | Fate::Component) && urn.parts().is_some() {
            let label = format!("{name} is a component: add an empty one in its place");
            left.choices.push(Choice::deciding(label, Action::StandIn(urn.clone()), Decision::StandIn(urn.clone())));
        }
        let label =
            format!("drop the edges to {name}; if the program has it, the next update creates it unless you import it");
        left.choices.push(Choice::deciding(label, Action::Drop(urn.clone()), Decision::Drop(urn.clone())));
        if is_parent {
            let label =
                "move its children to the root, with new URNs; unless the program did so too, they are replaced";
            left.choices.push(Choice::deciding(
                label,
                Action::MoveToRoot(urn.clone()),
                Decision::MoveToRoot(urn.clone()),
            ));
        }
    }

    pub fn offer_providers(&self, left: &mut Unresolved) {
        if let Some(gone) = sufferers(&left.finding).next().and_then(|user| self.document[user].provider()) {
            left.choices = self.ways_to_a_provider(gone);
        }
    }

    pub fn ways_to_a_provider(&self, gone: &ProviderRef) -> Vec<Choice> {
        let (document, options, name) = (self.document, self.case.options, gone.urn().name());
        let mut choices = Vec::new();
        let lost = options.past.records.provider(gone);
        let lost = lost.filter(|lost| providers::differs_from_successor(document, &options.past.records[*lost]));
        let has_successor = document.live_copy(gone.urn()).is_some();
        if let Some(returning) = lost.and_then(|lost| self.witnesses.returning(document, lost)) {
            let label = match has_successor {
                true => format!("bring the earlier {name} back as an old copy; the next update replaces its resources"),
                false => format!("bring the provider {name} back, with the lost resources that it needs"),
            };
            choices.push(self.restoring(label, gone.urn(), &returning));
        }
        if !has_successor {
            let label = format!("make the provider {name} again, with the inputs that the program gives it");
            let recreate = Choice::new(label, Action::RecreateProviders);
            match options.program.as_ref().map(|program| providers::as_in_program(document, program, gone)) {
                Some(Some(provider)) => choices.push(Choice {
                    details: brief::inputs(&provider),
                    decision: Some(Decision::Recreate(gone.clone())),
                    ..recreate
                }),
                Some(None) => {}
                None => choices.push(recreate),
            }
        }
        let others = self.providers.instead_of(gone).iter().take(MOST_CHOICES);
        choices.extend(others.map(|provider| self.repointing(gone, *provider)));
        choices
    }

    fn repointing(&self, gone: &ProviderRef, entry: EntryId) -> Choice {
        let provider = &self.document[entry];
        let label = format!(
            "use the provider {}; if its inputs are not those of the lost one, the next update replaces the resources",
            provider.name()
        );
        let action = Action::Repoint { from: gone.clone(), to: provider.provider_ref() };
        let decision = Decision::Repoint { gone: gone.clone(), provider: entry };
        Choice { details: brief::inputs(provider), ..Choice::deciding(label, action, decision) }
    }

    fn restoring(&self, label: String, urn: &Urn, returning: &Returning) -> Choice {
        let line = |record: &Resource| match record.id() {
            _ if record.is_provider() => format!("{} ({})", record.name(), brief::inputs(record).join(", ")),
            Some(id) => format!("{} (id {id})", record.name()),
            None => record.name().to_owned(),
        };
        let choice = Choice::deciding(label, Action::Restore(urn.clone()), Decision::Restore(urn.clone()));
        Choice { details: returning.records.iter().map(line).collect(), ..choice }
    }
}
