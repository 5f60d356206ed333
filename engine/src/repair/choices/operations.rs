//! The ways to settle a pending operation that the cloud left open.

use super::losses::Losses;
use super::{Action, Choice, Unresolved};
use crate::lookup::{Doubt, Verdict};
use crate::ops::pending::{self, Explanation, Request, Resolution, Settlement};
use crate::repair::objects::Judge;
use crate::repair::{Case, Decision};
use crate::state::{Document, brief};

pub(super) struct Operations<'a> {
    document: &'a Document,
    case: &'a Case<'a>,
    explanations: Vec<Option<Explanation>>,
    judge: Judge<'a>,
}

impl<'a> Operations<'a> {
    pub fn new(document: &'a Document, case: &'a Case<'a>) -> Self {
        Self { document, case, explanations: pending::explain(document), judge: Judge::new(document, case) }
    }

    pub(crate) fn offer(&self, left: &mut Unresolved, index: usize, losses: &Losses<'_>) {
        let Some(Some(operation)) = self.explanations.get(index) else { return };
        let doubt = match self.judge.verdict(index) {
            Verdict::Open(doubt) => doubt,
            Verdict::Settled(..) => Doubt::default(),
        };
        left.evidence.extend(operation.id.iter().map(|id| format!("id: {id}")));
        left.evidence.extend(operation.inputs.iter().cloned());
        left.evidence.push(if doubt.explanation.is_empty() { operation.meaning.clone() } else { doubt.explanation });

        let record = self.document.pending()[index].resource.as_ref();
        let gone = record.and_then(|record| record.provider()).filter(|it| self.document.provider(it).is_none());
        if let Some(gone) = gone {
            left.evidence.push(format!("Its provider, {gone}, is not in the state."));
            left.choices.extend(losses.ways_to_a_provider(gone));
        }
        let adoptions = operation.ways.iter().filter_map(|way| match way.request.resolution {
            Resolution::Adopt(surplus) => Some((way, surplus)),
            _ => None,
        });
        for object in &doubt.offers {
            let id = object.id().unwrap_or_default();
            for (way, surplus) in adoptions.clone() {
                let request = Request { id: Some(id.to_owned()), ..way.request.clone() };
                let action = Action::Settle { request, is_unconfirmed: false };
                let settlement = Settlement::Adopt { id: id.to_owned(), surplus, object: Some(object.clone()) };
                let choice =
                    Choice::deciding(format!("{id}: {}", way.label), action, Decision::Settle(index, settlement));
                left.choices.push(Choice { details: brief::inputs(object), ..choice });
            }
        }
        for way in &operation.ways {
            let (decision, adoption, is_unconfirmed) = match way.request.resolution {
                Resolution::Adopt(_) if gone.is_some() => continue,
                Resolution::Adopt(surplus) => (None, Some((index, surplus)), self.case.options.is_offline),
                // Had the cloud been able to confirm this, the operation would be settled.
                Resolution::Complete => (Some(Decision::Settle(index, Settlement::Complete)), None, true),
                Resolution::Discard => (Some(Decision::Settle(index, Settlement::Discard)), None, false),
            };
            let action = Action::Settle { request: way.request.clone(), is_unconfirmed };
            left.choices.push(Choice { decision, adoption, ..Choice::new(&way.label, action) });
        }
    }
}
