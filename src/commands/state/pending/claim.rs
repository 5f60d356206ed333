//! What a command says happened to pending operations, and how the lines of a plan share the work of settling them.

use std::collections::HashSet;

use suture_engine::lookup::Question;
use suture_engine::ops::pending::{self, Settlement};
use suture_engine::repair;
use suture_engine::state::Document;
use suture_engine::state::select::Operations;

use super::{Which, confirm};
use crate::app::failure::Result;
use crate::write::{Session, summarised};

/// What an edit does about pending operations.
pub enum Settles<'a> {
    Nothing,
    Claimed(Claim<'a>),
    /// All that the cloud can decide.
    ByTheCloud,
}

pub struct Claim<'a> {
    /// For the journal.
    pub(super) verb: &'static str,
    /// Without one, every operation.
    pub(super) which: Option<&'a Which>,
    pub(super) settlement: Settlement,
    pub(super) asks_cloud: bool,
}

impl Settles<'_> {
    pub fn asks_cloud(&self) -> bool {
        matches!(self, Self::ByTheCloud | Self::Claimed(Claim { asks_cloud: true, .. }))
    }
}

impl Claim<'_> {
    pub(super) fn apply(&self, session: &mut Session<'_>, indexes: Vec<usize>) -> Result<()> {
        settle(session, self.verb, self.asks_cloud, self.about(indexes))
    }

    fn about(&self, indexes: Vec<usize>) -> Vec<(usize, Settlement)> {
        indexes.into_iter().map(|index| (index, self.settlement.clone())).collect()
    }

    /// The operations that are meant, as far as that is clear without a question.
    fn indexes(&self, document: &Document, operations: &Operations) -> Vec<usize> {
        let Some(which) = self.which else { return (0..document.pending().len()).collect() };
        let found = which.selector.as_ref().and_then(|selector| operations.select(selector).ok());
        match (found.unwrap_or_default(), which.nth) {
            ((found, _), Some(nth)) => Vec::from_iter(found.get(nth as usize - 1).copied()),
            ((found, _), None) => found,
        }
    }
}

/// Asks the cloud, in one run, all that these lines of a plan will want to know.
pub fn ask_ahead(session: &mut Session<'_>, lines: &[Settles<'_>]) -> Result<()> {
    // A line that mends the file comes first, and the others then ask for themselves.
    let Ok(document) = session.document() else { return Ok(()) };
    let (operations, mut questions) = (Operations::of(document), Vec::<Question>::new());
    for line in lines.iter().filter(|line| line.asks_cloud()) {
        questions.extend(match line {
            Settles::Claimed(claim) => confirm::questions(document, &claim.about(claim.indexes(document, &operations))),
            _ => repair::questions(document, &[]),
        });
    }
    session.context.cloud().ask(session, &questions)
}

/// Settles the first lines of a plan in one pass over the state, as long as each adopts another resource. Returns how
/// many lines that was. If it fails, nothing has changed, and taking the lines one by one tells which is at fault.
pub fn adopt_together<'a>(session: &mut Session<'_>, lines: impl Iterator<Item = Settles<'a>>) -> Result<usize> {
    let mut lines = lines.map_while(|line| match line {
        Settles::Claimed(claim @ Claim { settlement: Settlement::Adopt { .. }, .. }) => Some(claim),
        _ => None,
    });
    let Some(first) = lines.next() else { return Ok(0) };
    let (document, verb, asks_cloud) = (session.document()?, first.verb, first.asks_cloud);
    let (operations, mut urns, mut claims) = (Operations::of(document), HashSet::new(), Vec::new());
    for claim in [first].into_iter().chain(lines) {
        let [index] = claim.indexes(document, &operations)[..] else { break };
        // An earlier line about the same URN changes what `--nth` counts.
        let urn = document.pending()[index].resource.as_ref().map(|record| record.urn());
        if claim.asks_cloud != asks_cloud || !urns.insert(urn) {
            break;
        }
        claims.push((index, claim.settlement));
    }
    let count = claims.len();
    settle(session, verb, asks_cloud, claims).map(|()| count)
}

/// Settles operations, and tells the journal and the user what `verb` did.
fn settle(session: &mut Session<'_>, verb: &str, asks_cloud: bool, claims: Vec<(usize, Settlement)>) -> Result<()> {
    if claims.is_empty() {
        return Ok(());
    }
    let settlements = if asks_cloud { confirm::confirmed(session, claims)? } else { claims };
    let settled = pending::settle(session.document_mut()?, &settlements)?;
    for warning in settled.iter().flat_map(|settled| &settled.warnings) {
        session.report.warn(warning);
    }
    let names = summarised(settled.iter().map(|settled| settled.urn.name()));
    session.transaction.describe(format!("{verb} pending {names}"));
    session.report.results.extend(settled.iter().map(|settled| settled.summary()));

    let unconfirmed = settled.iter().filter(|settled| settled.is_unconfirmed);
    let targets: String = unconfirmed.map(|settled| format!(" --target {}", settled.urn.quoted())).collect();
    if !targets.is_empty() {
        let refresh = session.context.scope(&session.target()?).refresh.unwrap_or_else(|| "pulumi refresh".to_owned());
        session
            .report
            .hint(format!("once no pending operation is left, and before an update, run: {refresh}{targets}"));
    }
    Ok(())
}
