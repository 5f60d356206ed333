//! The rules of verification that take a key.

use crate::base::text::count;
use crate::keys::{self, Keyring, WrongSettingsKey};
use crate::state::Document;
use crate::state::secrets::{self, Census};
use crate::transaction::Target;
use crate::verify::{self, Code, Finding, Fix};

/// The warnings that take a key. Only one that is at hand is used, so this never prompts or contacts a key service.
pub fn with_keys(document: &Document, target: &Target, keyring: &Keyring) -> Vec<Finding> {
    let (scope, environment) = (&target.scope(), keyring.environment());
    let mut findings = Vec::new();
    let stack = scope.stack.as_ref();
    let has_secrets =
        Census::of(document).encrypted > 0 || stack.is_some_and(|it| keys::has_secure_values(it, environment));
    if has_secrets
        && let Ok(Some(provider)) = secrets::provider_of(document)
        && let Some(key) = keyring.open_unasked(&target.key_request(provider))
    {
        let exposure = keys::own_secrets(document, stack, &*key, environment);
        findings = verify::exposed(document, scope, &exposure);
    }
    let wrong_key = stack.and_then(|stack| WrongSettingsKey::find(document, stack, keyring, environment));
    findings.extend(wrong_key.map(|wrong| Finding::wrong_settings_key(&wrong)));
    findings
}

impl Finding {
    pub(crate) fn wrong_settings_key(wrong: &WrongSettingsKey) -> Self {
        let (file, values) = (wrong.path.display(), count(wrong.unopened, "secure value"));
        let problem = format!("the key in {file} does not open {values} there, so the next update will fail");
        let (message, fix) = match wrong.mended {
            Some(_) => (format!("{problem}; the state's salt does"), Fix::RestoreSalt),
            None => (problem, Fix::SetSecureValues),
        };
        let code = Code::WrongSettingsKey;
        Self { severity: code.severity(), fix, ..Self::about_file(code, message) }
    }
}
