//! A settings file whose key does not open its own secure values.

use suture_engine::keys::WrongSettingsKey;
use suture_engine::repair::{Action, Choice, Mend, Unresolved};
use suture_engine::tasks::secrets;
use suture_engine::transaction::OtherFile;
use suture_engine::verify::Finding;

use super::work::Work;
use crate::app::failure::{Failure, Result};

/// The file is the project's and under version control, so it changes only if that `is_chosen`, or on a yes.
pub fn mend(work: &mut Work<'_, '_>, is_chosen: bool, may_ask: bool) -> Result<()> {
    let (context, document) = (work.session.context, work.session.document()?);
    if is_chosen {
        secrets::key(context.keyring(), &work.target, document)?;
    }
    let find = |stack| WrongSettingsKey::find(document, stack, context.keyring(), context.environment());
    let wrong = work.target.stack_id().and_then(find);
    if is_chosen && wrong.as_ref().is_none_or(|wrong| wrong.mended.is_none()) {
        return Err(Failure::new("no secure value in the stack's settings file opens only with the state's salt")
            .hint("--restore-salt works in the project's folder"));
    }
    let Some(wrong) = wrong else { return Ok(()) };
    let finding = Finding::wrong_settings_key(&wrong);
    let action = format!("give {} the state's salt", wrong.path.display());
    let label = if wrong.mended.is_some() { action.as_str() } else { "set each of those values again" };
    let choice = Choice::new(label, Action::Fix(finding.fix.clone()));

    if let Some(content) = wrong.mended {
        // Reading it first makes the commit fail if it is edited during the question.
        let file = OtherFile::Settings(wrong.path);
        work.session.transaction.read_file(&file)?;
        if may_ask && !is_chosen {
            context.ui.warn(&finding.message);
        }
        if is_chosen || (may_ask && context.ui.confirm("Put the state's salt back?")?) {
            work.session.transaction.write_file(&file, Some(content.into()))?;
            work.note([Mend::mending(&finding, action)]);
            return Ok(());
        }
    }
    let mut left = Unresolved::new(finding, vec![choice]);
    left.blocks_update = true;
    work.task.repaired.left.push(left);
    Ok(())
}
