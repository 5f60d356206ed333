//! A settings file whose key does not open its own secure values.

use super::Repair;
use crate::keys::WrongSettingsKey;
use crate::repair::{Action, Choice, Mend, Unresolved};
use crate::tasks::{Proposal, StepError, TaskError, secrets};
use crate::transaction::OtherFile;
use crate::verify::Finding;

impl Repair<'_> {
    /// The file is the project's and under version control, so it changes only if that `is_chosen`, or on a yes.
    pub(super) fn mend_salt(&mut self, is_chosen: bool) -> Result<(), TaskError> {
        let (target, document, keyring) = (self.job.target, self.job.document()?, self.job.transaction.keyring());
        if is_chosen {
            secrets::key(keyring, target, document)?;
        }
        let environment = self.job.transaction.environment();
        let wrong = target.stack_id().and_then(|stack| WrongSettingsKey::find(document, stack, keyring, environment));
        if is_chosen && wrong.as_ref().is_none_or(|wrong| wrong.mended.is_none()) {
            return Err(StepError::SaltIsRight.into());
        }
        let Some(wrong) = wrong else { return Ok(()) };
        let finding = Finding::wrong_settings_key(&wrong);
        let action = format!("give {} the state's salt", wrong.path.display());
        let label = if wrong.mended.is_some() { action.as_str() } else { "set each of those values again" };
        let choice = Choice::new(label, Action::Fix(finding.fix.clone()));

        if let Some(content) = wrong.mended {
            // Reading it first makes the commit fail if it is edited during the question.
            let file = OtherFile::Settings(wrong.path);
            self.job.transaction.read_file(&file)?;
            if is_chosen || (self.is_guided && self.job.user.agrees(&finding, Proposal::Salt)? == Some(true)) {
                self.job.transaction.write_file(&file, Some(content.into()))?;
                self.repaired.changes.push(Mend::mending(&finding, action));
                return Ok(());
            }
        }
        self.repaired.left.push(Unresolved { blocks_update: true, ..Unresolved::new(finding, vec![choice]) });
        Ok(())
    }
}
