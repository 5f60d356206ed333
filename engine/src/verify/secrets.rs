//! Rules about secrets that are readable when they should not be, or unreadable when they should.

use super::check::{Check, Extent, Place};
use super::{Code, Finding, Scope};
use crate::Environment;
use crate::checkpoint::Document;
use crate::secrets::{self, Census, Exposure, KeyRequest, Keyring, WrongSettingsKey};
use crate::text::count;

pub(super) fn check(check: &mut Check<'_>) {
    report_exposed(check, &Exposure::of_private_keys(), "a private key");
}

/// The warnings that take a key. Only one that is at hand is used, so this never prompts or contacts a key service.
pub fn with_keys(document: &Document, scope: &Scope, keyring: &Keyring, environment: &Environment) -> Vec<Finding> {
    let mut check = Check::new(document, scope, Extent::All);
    let stack = scope.stack.as_ref();
    let has_secrets =
        Census::of(document).encrypted > 0 || stack.is_some_and(|it| secrets::has_secure_values(it, environment));
    if has_secrets
        && let Ok(Some(provider)) = secrets::provider_of(document)
        && let Some(key) = keyring.open_unasked(&KeyRequest::new(provider, ""))
    {
        let exposure = secrets::own_secrets(document, stack, &*key, environment);
        report_exposed(&mut check, &exposure, "the value of one of the stack's secrets");
    }
    let mut findings = check.finish();
    let wrong_key = stack.and_then(|stack| WrongSettingsKey::find(document, stack, keyring, environment));
    findings.extend(wrong_key.map(|wrong| Finding::wrong_settings_key(&wrong, scope)));
    findings
}

fn report_exposed(check: &mut Check<'_>, exposure: &Exposure, what: &str) {
    for (anchor, record) in check.records() {
        let places: Vec<Place> =
            exposure.places(record).iter().map(|value| Place { anchor, offset: value.span().start }).collect();
        if !places.is_empty() {
            let message = format!("{} holds {what} in the clear, in {}", record.name(), count(places.len(), "place"));
            check.report_all(Code::ExposedSecret, &places, message, check.scope.command("state seal"));
        }
    }
}

impl Finding {
    pub fn wrong_settings_key(wrong: &WrongSettingsKey, scope: &Scope) -> Self {
        let (file, values) = (wrong.path.display(), count(wrong.unopened, "secure value"));
        let problem = format!("the key in {file} does not open {values} there, so the next update will fail");
        let (message, fix) = match wrong.mended {
            Some(_) => (format!("{problem}; the state's salt does"), scope.command("state repair --restore-salt")),
            None => (problem, "pulumi config set --secret KEY".to_owned()),
        };
        let code = Code::WrongSettingsKey;
        Self { severity: code.severity(), fix, ..Self::about_file(code, message, scope) }
    }
}
