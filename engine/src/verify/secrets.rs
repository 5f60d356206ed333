//! Rules about secrets that are readable when they should not be.

use super::check::{Check, Extent, Place};
use super::{Code, Finding, Fix, Scope};
use crate::base::text::count;
use crate::state::Document;
use crate::state::secrets::Exposure;

pub(super) fn check(check: &mut Check<'_>) {
    report_exposed(check, &Exposure::of_private_keys(), "a private key");
}

/// Where the values of the stack's own secrets are stored in the clear.
pub(crate) fn exposed(document: &Document, scope: &Scope, exposure: &Exposure) -> Vec<Finding> {
    let mut check = Check::new(document, scope, Extent::All);
    report_exposed(&mut check, exposure, "the value of one of the stack's secrets");
    check.finish()
}

fn report_exposed(check: &mut Check<'_>, exposure: &Exposure, what: &str) {
    for (anchor, record) in check.records() {
        let places: Vec<Place> =
            exposure.places(record).iter().map(|value| Place { anchor, offset: value.span().start }).collect();
        if !places.is_empty() {
            let message = format!("{} holds {what} in the clear, in {}", record.name(), count(places.len(), "place"));
            check.report_all(Code::ExposedSecret, &places, message, Fix::Seal);
        }
    }
}
