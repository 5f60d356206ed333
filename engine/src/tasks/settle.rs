//! Settles pending operations as the user says, once the cloud agrees.

use std::sync::Arc;

use foldhash::HashSet;

use crate::lookup::{self, Inquiry, Objection, Question};
use crate::ops::pending::{self, PendingError, Settled, Settlement};
use crate::pulumi::{Pulumi, PulumiError};
use crate::repair;
use crate::state::Document;
use crate::state::select::{Operations, Selector};
use crate::transaction::{Target, Transaction, TransactionError};

/// Why operations were not settled. The state is as it was.
#[derive(Debug, thiserror::Error)]
pub enum SettleError {
    /// The cloud says otherwise, or could not be asked, for the reason in `cause`.
    #[error("{objection}")]
    Unconfirmed {
        objection: Objection,
        #[source]
        cause: Option<Arc<PulumiError>>,
    },
    #[error(transparent)]
    Pending(#[from] PendingError),
    #[error(transparent)]
    Transaction(#[from] Box<TransactionError>),
}

/// What one step of a plan does about pending operations.
pub enum Settles {
    Nothing,
    Claimed(Claim),
    /// All that the cloud can decide, as in a repair.
    ByTheCloud,
}

/// What a user says happened.
pub struct Claim {
    /// Without one, it is about every operation.
    pub selector: Option<Selector>,
    /// Of the operations that match, counting from 1.
    pub nth: Option<usize>,
    pub settlement: Settlement,
    pub asks_cloud: bool,
}

impl Settles {
    pub fn asks_cloud(&self) -> bool {
        matches!(self, Self::ByTheCloud | Self::Claimed(Claim { asks_cloud: true, .. }))
    }
}

impl Claim {
    fn about(&self, indexes: Vec<usize>) -> Vec<(usize, Settlement)> {
        indexes.into_iter().map(|index| (index, self.settlement.clone())).collect()
    }

    fn indexes(&self, document: &Document, operations: &Operations) -> Vec<usize> {
        let Some(selector) = &self.selector else { return (0..document.pending().len()).collect() };
        let (found, _) = operations.select(selector).unwrap_or_default();
        match self.nth {
            Some(nth) => Vec::from_iter(nth.checked_sub(1).and_then(|at| found.get(at)).copied()),
            None => found,
        }
    }
}

/// Settles the operations with these indexes, all or none. With `pulumi`, their objects are read first.
pub fn settle(
    transaction: &mut Transaction,
    target: &Target,
    pulumi: Option<&Pulumi<'_>>,
    mut claims: Vec<(usize, Settlement)>,
) -> Result<Vec<Settled>, SettleError> {
    let mut warnings = vec![None; claims.len()];
    if let Some(pulumi) = pulumi {
        warnings = confirm(transaction, target, pulumi, &mut claims)?;
    }
    let mut settled = pending::settle(transaction.document_mut(target).map_err(Box::new)?, &claims)?;
    for (settled, warning) in settled.iter_mut().zip(warnings) {
        settled.warnings.extend(warning);
    }
    Ok(settled)
}

/// Gives each claim what the cloud shows of its object, and returns for each a warning if there is one.
pub fn confirm(
    transaction: &mut Transaction,
    target: &Target,
    pulumi: &Pulumi<'_>,
    claims: &mut [(usize, Settlement)],
) -> Result<Vec<Option<String>>, SettleError> {
    let questions = questions(transaction.document(target).map_err(Box::new)?, claims);
    pulumi.ask(transaction, target, &questions).map_err(Box::new)?;
    let (document, mut warnings) = (transaction.document(target).map_err(Box::new)?, Vec::new());
    for (index, claim) in claims {
        let checked = lookup::check(document, *index, claim.clone(), &pulumi.cloud.answers()).map_err(|objection| {
            let cause = if objection.is_unread() { pulumi.cloud.failure() } else { None };
            SettleError::Unconfirmed { objection, cause }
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

/// Asks the cloud, in one run, all that these steps of a plan will want to know.
pub fn ask_ahead(
    transaction: &mut Transaction,
    target: &Target,
    pulumi: &Pulumi<'_>,
    steps: &[Settles],
) -> Result<(), TransactionError> {
    // A step that mends the file comes first, and the others then ask for themselves.
    let Ok(document) = transaction.document(target) else { return Ok(()) };
    let (operations, mut all) = (Operations::of(document), Vec::new());
    for step in steps.iter().filter(|step| step.asks_cloud()) {
        all.extend(match step {
            Settles::Claimed(claim) => questions(document, &claim.about(claim.indexes(document, &operations))),
            _ => repair::questions(document, &[]),
        });
    }
    pulumi.ask(transaction, target, &all)
}

/// The claims of the first steps of a plan, as long as each adopts another resource and all or none ask the cloud.
/// One call of [`settle`] takes them in one pass over the state.
pub fn leading_adoptions(document: &Document, steps: impl Iterator<Item = Settles>) -> Vec<(usize, Settlement)> {
    let operations = std::cell::LazyCell::new(|| Operations::of(document));
    let (mut urns, mut claims, mut asks_cloud) = (HashSet::default(), Vec::new(), None);
    for step in steps {
        let Settles::Claimed(claim @ Claim { settlement: Settlement::Adopt { .. }, selector: Some(_), .. }) = step
        else {
            break;
        };
        let [index] = claim.indexes(document, &operations)[..] else { break };
        // An earlier step about the same URN changes which operation is the Nth.
        let urn = document.pending()[index].resource.as_ref().map(|record| record.urn());
        if claim.asks_cloud != *asks_cloud.get_or_insert(claim.asks_cloud) || !urns.insert(urn) {
            break;
        }
        claims.push((index, claim.settlement));
    }
    claims
}
