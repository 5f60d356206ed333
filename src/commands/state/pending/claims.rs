//! Has the engine settle what a command claims, and reports it.

use suture_engine::ops::pending::Settlement;
use suture_engine::tasks::settle::{self, SettleError};

use crate::app::failure::{Failure, Result};
use crate::app::pulumi;
use crate::write::{Session, summarised};

/// Tells the journal and the user what was done. If it fails, the state is as it was.
pub fn settle(session: &mut Session<'_>, asks_cloud: bool, claims: Vec<(usize, Settlement)>) -> Result<()> {
    let verb = match claims.first() {
        None => return Ok(()),
        Some((_, Settlement::Adopt { .. })) => "adopt",
        Some((_, Settlement::Complete)) => "complete",
        Some(_) => "discard",
    };
    let (target, pulumi) = (session.target()?, asks_cloud.then(|| session.context.pulumi()));
    let settled = settle::settle(session.transaction, &target, pulumi.as_ref(), claims).map_err(failure)?;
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

pub fn failure(error: SettleError) -> Failure {
    const OFFLINE: &str = "if you are sure, pass --refresh=false, which does not ask the cloud";
    match error {
        SettleError::Unconfirmed { objection, cause: Some(cause) } => {
            pulumi::failure(cause).within(objection).hint(OFFLINE)
        }
        SettleError::Unconfirmed { objection, cause: None } => Failure::from(objection).hint(OFFLINE),
        SettleError::Pending(error) => error.into(),
        SettleError::Transaction(error) => (*error).into(),
    }
}
