//! Checks what the user says about an operation against the cloud.

use suture_engine::lookup::{self, Inquiry, Question};
use suture_engine::ops::pending::Settlement;
use suture_engine::state::Document;

use crate::app::failure::{Failure, Result};
use crate::write::Session;

const OFFLINE: &str = "if you are sure, pass --refresh=false, which does not ask the cloud";

/// The questions that [`confirmed`] will ask.
pub fn questions(document: &Document, claims: &[(usize, Settlement)]) -> Vec<Question> {
    let inquiries = claims.iter().filter_map(|(index, claim)| Inquiry::about_claim(document, *index, claim));
    inquiries.flat_map(|inquiry| inquiry.questions()).collect()
}

/// The claims with what the cloud shows of their objects. It fails if the cloud contradicts one, or cannot be asked.
pub fn confirmed(session: &mut Session<'_>, claims: Vec<(usize, Settlement)>) -> Result<Vec<(usize, Settlement)>> {
    let cloud = session.context.cloud();
    cloud.ask(session, &questions(session.document()?, &claims))?;
    let mut settlements = Vec::new();
    for (index, claim) in claims {
        let checked = lookup::check(session.document()?, index, claim, &cloud.answers()).map_err(|objection| {
            let cause = if objection.is_unread() { cloud.failure() } else { None };
            match cause {
                Some(cause) => cause.within(objection),
                None => Failure::from(objection),
            }
            .hint(OFFLINE)
        })?;
        if let Some(warning) = checked.warning {
            session.report.warn(warning);
        }
        settlements.push((index, checked.settlement));
    }
    Ok(settlements)
}
