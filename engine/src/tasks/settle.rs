//! Settles pending operations as the user says, once the cloud agrees.

use foldhash::HashSet;

use super::steps::Job;
use super::{Among, Done, Step, StepError, TaskError, summarised};
use crate::lookup::{self, Inquiry, Question};
use crate::ops::pending::{self, Settlement, Surplus};
use crate::repair;
use crate::state::select::{Operations, SelectError, Selector};
use crate::state::{Document, Field};

/// What a user says became of pending operations.
pub struct SettleRequest {
    /// The operations.
    pub about: About,
    /// What happened.
    pub settlement: Settlement,
    /// Whether their objects are read from the cloud first, and must agree.
    pub asks_cloud: bool,
}

/// Which pending operations are meant.
pub enum About {
    /// Every one.
    All,
    /// The one that the user picks.
    Picked,
    /// Those of a resource, or of a glob. With a number, only that one of them, counting from 1.
    Matching(Selector, Option<usize>),
}

type Claims = Vec<(usize, Settlement)>;

pub(super) fn run(job: &mut Job<'_>, claim: &SettleRequest) -> Result<Done, TaskError> {
    let mut claims = claim.of(choose(job, claim)?);
    if let [(index, Settlement::Adopt { id, surplus: surplus @ None, .. })] = claims.as_mut_slice() {
        *surplus = ask_for_surplus(job, *index, id)?;
    }
    settle(job, claim.asks_cloud, claims)
}

/// Settles all or none.
pub(super) fn settle(job: &mut Job<'_>, asks_cloud: bool, mut claims: Claims) -> Result<Done, TaskError> {
    let verb = match claims.first() {
        None => return Ok(Done::Settled(Vec::new())),
        Some((_, Settlement::Adopt { .. })) => "adopt",
        Some((_, Settlement::Complete)) => "complete",
        Some(_) => "discard",
    };
    let warnings = if asks_cloud { confirm(job, &mut claims)? } else { Vec::new() };
    let mut settled = pending::settle(job.document_mut()?, &claims)?;
    for (settled, warning) in settled.iter_mut().zip(warnings) {
        settled.warnings.extend(warning);
    }
    job.transaction.describe(format!("{verb} pending {}", summarised(settled.iter().map(|it| it.urn.name()))));
    Ok(Done::Settled(settled))
}

/// Gives each claim what the cloud shows of its object, and returns for each a warning if there is one.
pub(super) fn confirm(job: &mut Job<'_>, claims: &mut [(usize, Settlement)]) -> Result<Vec<Option<String>>, TaskError> {
    let questions = questions(job.document()?, claims);
    job.pulumi.ask(job.transaction, job.target, &questions)?;
    let (document, cloud, mut warnings) = (job.document()?, &job.pulumi.cloud, Vec::new());
    for (index, claim) in claims {
        let checked = lookup::check(document, *index, claim.clone(), &cloud.answers()).map_err(|objection| {
            let cause = if objection.is_unread() { cloud.failure() } else { None };
            TaskError::Unconfirmed { objection: Box::new(objection), cause }
        })?;
        *claim = checked.settlement;
        warnings.push(checked.warning);
    }
    Ok(warnings)
}

fn questions(document: &Document, claims: &[(usize, Settlement)]) -> Vec<Question> {
    let inquiries = claims.iter().filter_map(|(index, claim)| Inquiry::about_claim(document, *index, claim));
    inquiries.flat_map(|inquiry| inquiry.questions()).collect()
}

/// The indexes of the operations that are meant. Only a glob can mean several, and not for an adoption.
fn choose(job: &Job<'_>, claim: &SettleRequest) -> Result<Vec<usize>, TaskError> {
    let document = job.document()?;
    let all = Vec::from_iter(0..document.pending().len());
    let (found, otherwise) = match &claim.about {
        About::All => return Ok(all),
        _ if all.is_empty() => return Err(StepError::NothingPending(job.target.to_string()).into()),
        About::Picked => (all, StepError::NoOperationNamed),
        About::Matching(selector, nth) => {
            let (found, is_pattern) = match Operations::of(document).select(selector) {
                Err(ambiguous @ SelectError::Ambiguous { .. }) => return Err(ambiguous.into()),
                found => found.map_err(|_| StepError::NoSuchOperation(selector.clone()))?,
            };
            let selector = selector.clone();
            if let Some(nth) = nth {
                let too_few = StepError::TooFewOperations { selector, found: found.len() };
                return Ok(vec![the_nth(&found, *nth).ok_or(too_few)?]);
            }
            if found.len() == 1 || (is_pattern && !matches!(claim.settlement, Settlement::Adopt { .. })) {
                return Ok(found);
            }
            let operations = found.iter().map(|index| document.pending()[*index].to_string()).collect();
            (found, StepError::ManyOperations { selector, operations })
        }
    };
    let picked = job.user.pick(Among::Operations(found.iter().map(|at| &document.pending()[*at]).collect()))?;
    Ok(vec![*picked.and_then(|index| found.get(index)).ok_or(otherwise)?])
}

fn the_nth(found: &[usize], nth: usize) -> Option<usize> {
    found.get(nth.checked_sub(1)?).copied()
}

/// There is a question only if the URN is live under another id.
fn ask_for_surplus(job: &Job<'_>, index: usize, adopted: &str) -> Result<Option<Surplus>, TaskError> {
    let document = job.document()?;
    let live = document.pending()[index].resource.as_ref().and_then(|record| document.live_copy(record.urn()));
    let rival =
        live.map(|id| &document[id]).filter(|it| it.id() != Some(adopted) && !it.has(Field::PendingReplacement));
    let Some(live) = rival else { return Ok(None) };
    let picked = job.user.pick(Among::Surplus { live, adopted })?;
    Ok(picked.and_then(|index| [Surplus::Existing, Surplus::Adopted].get(index).copied()))
}

impl SettleRequest {
    fn of(&self, indexes: Vec<usize>) -> Claims {
        indexes.into_iter().map(|index| (index, self.settlement.clone())).collect()
    }

    /// The operations that it will turn out to be about, as far as that is known without asking.
    fn foreseen(&self, document: &Document, operations: &Operations) -> Vec<usize> {
        match &self.about {
            About::All => (0..document.pending().len()).collect(),
            About::Picked => Vec::new(),
            About::Matching(selector, nth) => {
                let (found, _) = operations.select(selector).unwrap_or_default();
                nth.map(|nth| Vec::from_iter(the_nth(&found, nth))).unwrap_or(found)
            }
        }
    }
}

/// Asks the cloud, in one run, all that these steps of a plan will want to know.
pub(super) fn ask_ahead<'a>(job: &mut Job<'_>, steps: impl Iterator<Item = &'a Step>) -> Result<(), TaskError> {
    // A step that mends the file comes first, and the others then ask for themselves.
    let Ok(document) = job.document() else { return Ok(()) };
    let (operations, mut all) = (Operations::of(document), Vec::new());
    for step in steps.filter(|step| step.asks_cloud()) {
        all.extend(match step {
            Step::Settle(claim) => questions(document, &claim.of(claim.foreseen(document, &operations))),
            _ => repair::questions(document, &[]),
        });
    }
    Ok(job.pulumi.ask(job.transaction, job.target, &all)?)
}

/// The claims of the first steps of a plan, as long as each adopts another resource and all or none ask the cloud.
/// One call of [`settle`] takes them in one pass over the state.
pub(super) fn leading_adoptions<'a>(document: &Document, steps: impl Iterator<Item = &'a Step>) -> Claims {
    let operations = std::cell::LazyCell::new(|| Operations::of(document));
    let (mut urns, mut claims, mut asks_cloud) = (HashSet::default(), Vec::new(), None);
    for step in steps {
        let Step::Settle(claim @ SettleRequest { settlement: Settlement::Adopt { .. }, .. }) = step else { break };
        let [index] = claim.foreseen(document, &operations)[..] else { break };
        // An earlier step about the same URN changes which operation is the Nth.
        let urn = document.pending()[index].resource.as_ref().map(|record| record.urn());
        if claim.asks_cloud != *asks_cloud.get_or_insert(claim.asks_cloud) || !urns.insert(urn) {
            break;
        }
        claims.push((index, claim.settlement.clone()));
    }
    claims
}
