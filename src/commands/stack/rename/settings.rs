//! The settings file of a stack that is renamed.

use std::path::PathBuf;

use bytes::Bytes;
use suture_engine::base::names::ProjectName;
use suture_engine::store::Stack;
use suture_engine::transaction::{OtherFile, Target};
use suture_engine::workspace::StackSettings;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::secrets;
use crate::write::Session;

/// What the transaction does to the file.
pub struct Carried {
    pub old: PathBuf,
    pub new: PathBuf,
    /// Absent if it stays the same.
    pub content: Option<Bytes>,
}

/// Gives the file the stack's new name, and its config keys the new project's.
pub fn carry(session: &mut Session<'_>, from: &Stack, to: &Stack) -> Result<Option<Carried>> {
    let (old_name, new_name) = (&from.id().name, &to.id().name);
    let projects = from.id().project.as_ref().zip(to.id().project.as_ref()).filter(|(old, new)| old != new);
    if let Some((_, new)) = projects {
        session.report.hint(format!("the project file must now say `name: {new}`, and so must its own config keys"));
    }
    let Some((old, new)) = paths(session.context, from, to)? else {
        let elsewhere = format!("this is not the folder of {from}'s project, so");
        if old_name != new_name {
            session
                .report
                .warn(format!("{elsewhere} rename Pulumi.{old_name}.yaml there to Pulumi.{new_name}.yaml yourself"));
        }
        if let Some((old, new)) = projects {
            session.report.warn(format!("{elsewhere} change `{old}:` to `{new}:` in the stack's config keys yourself"));
        }
        return Ok(None);
    };
    let (old_file, new_file) = (OtherFile::Settings(old.clone()), OtherFile::Settings(new.clone()));
    let Some(settings) = session.transaction.read_file(&old_file)? else { return Ok(None) };
    let content = match projects {
        Some((old_project, new_project)) => with_new_keys(session, from, &settings, old_project, new_project)
            .map_err(|failure| failure.within(old.display()))?,
        None => None,
    };
    if old != new {
        let leads_to_old = new.is_symlink() && new.canonicalize().ok() == old.canonicalize().ok();
        if leads_to_old || session.transaction.read_file(&new_file)?.is_some_and(|present| present != settings) {
            let failure = Failure::new(format!("{} is in the way of {}", new.display(), old.display()));
            return Err(failure.hint("remove the one that is not this stack's; either may hold the only copy of a key"));
        }
        // Moving a link and changing what it leads to are two steps, and a crash could come between them.
        if content.is_some() && old.is_symlink() {
            return Err(Failure::new(format!(
                "{} is a link, so its name and its keys cannot change at once",
                old.display()
            ))
            .hint(format!("rename the stack to {new_name} first, and then move it to the other project")));
        }
        session.transaction.write_file(&old_file, None)?;
    }
    session.transaction.write_file(&new_file, Some(content.clone().unwrap_or(settings)))?;
    Ok(Some(Carried { old, new, content }))
}

fn with_new_keys(
    session: &mut Session<'_>,
    from: &Stack,
    settings: &[u8],
    old: &ProjectName,
    new: &ProjectName,
) -> Result<Option<Bytes>> {
    let renamed = StackSettings::parse(settings)?.for_project(old, new)?;
    let state = session.transaction.loaded(&Target::Stack(from.clone()))?.document()?;
    let provider = format!("pulumi:providers:{old}");
    if renamed.is_some() && state.resources().any(|resource| resource.resource_type() == provider) {
        // Without its region or its account, the provider would replace all that it manages.
        session.report.warn(format!(
            "the config keys keep the prefix `{old}:`, which the provider {old} reads too; give the program's own `{new}:`"
        ));
        return Ok(None);
    }
    Ok(renamed.map(Bytes::from))
}

/// Where the settings file is and will be. The project file may have its new name already.
fn paths(context: &Context, from: &Stack, to: &Stack) -> Result<Option<(PathBuf, PathBuf)>> {
    let mut twin = to.id().clone();
    twin.name = from.id().name.clone();
    let old = match secrets::settings_path(context, from.id())? {
        // Then a file with the old name may be that of the new project's own stack.
        None if to.backend().stack(twin.clone()).checkpoint()?.is_none() => secrets::settings_path(context, &twin)?,
        old => old,
    };
    Ok(old.zip(context.workspace()?.settings_path(&to.id().name)))
}
