//! Gives a stack another name or project.

use std::path::PathBuf;

use bytes::Bytes;

use super::{TaskError, within};
use crate::base::names::ProjectName;
use crate::keys::settings_path;
use crate::store::Stack;
use crate::transaction::{OtherFile, Target, Transaction};
use crate::workspace::StackSettings;
use crate::{Environment, ops};

/// What the renaming of a stack did, and what it leaves to the user.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct StackRenamed {
    /// How many files of history and backups moved.
    pub files: usize,
    /// The old project and the new one, if they differ.
    pub projects: Option<(ProjectName, ProjectName)>,
    /// The settings file was out of reach, since this is not the stack's project.
    pub lacks_settings: bool,
    /// The config keys keep the old project's prefix, because a provider of that name reads them too.
    pub keeps_prefix: bool,
}

/// Renames `from` to `to`, which the transaction must both hold. URNs, history, tags and the settings file follow.
pub fn rename_stack(transaction: &mut Transaction, from: &Stack, to: &Stack) -> Result<StackRenamed, TaskError> {
    let source = Target::Stack(from.clone());
    // A missing stack is the first thing to report.
    transaction.document(&source)?;
    if transaction.exists(&Target::Stack(to.clone()))? {
        return Err(TaskError::StackExists(to.id().clone()));
    }
    ops::rehome(transaction.document_mut(&source)?, to.id())?;
    let mut renamed = StackRenamed { files: transaction.move_stack(from, to)?, ..StackRenamed::default() };
    if from.framework().is_none() {
        carry_settings(transaction, from, to, &mut renamed)?;
    }
    transaction.describe(format!("rename the stack {from} to {to}"));
    Ok(renamed)
}

/// Gives the settings file the stack's new name, and its config keys the new project's.
fn carry_settings(
    transaction: &mut Transaction,
    from: &Stack,
    to: &Stack,
    renamed: &mut StackRenamed,
) -> Result<(), TaskError> {
    renamed.projects = from.id().project.clone().zip(to.id().project.clone()).filter(|(old, new)| old != new);
    let Some((old, new)) = paths(transaction.environment(), from, to)? else {
        renamed.lacks_settings = true;
        return Ok(());
    };
    let (old_file, new_file) = (OtherFile::Settings(old.clone()), OtherFile::Settings(new.clone()));
    let Some(settings) = transaction.read_file(&old_file)? else { return Ok(()) };
    let mut content = None;
    if let Some((old_project, new_project)) = &renamed.projects {
        let edited = StackSettings::parse(&settings).and_then(|it| it.for_project(old_project, new_project));
        content = edited.map_err(within(old.display()))?.map(Bytes::from);
        let state = transaction.loaded(&Target::Stack(from.clone()))?.document()?;
        let provider = format!("pulumi:providers:{old_project}");
        // Without its region or its account, the provider would replace all that it manages.
        if content.is_some() && state.resources().any(|resource| resource.resource_type() == provider) {
            renamed.keeps_prefix = true;
            content = None;
        }
    }
    if old != new {
        let leads_to_old = new.is_symlink() && new.canonicalize().ok() == old.canonicalize().ok();
        let is_strange = |present: Bytes| present != settings && Some(&present) != content.as_ref();
        if leads_to_old || transaction.read_file(&new_file)?.is_some_and(is_strange) {
            return Err(TaskError::SettingsInTheWay { old, new });
        }
        if content.is_some() && old.is_symlink() {
            return Err(TaskError::SettingsAreLink { path: old, name: to.id().name.clone() });
        }
        transaction.write_file(&old_file, None)?;
    }
    transaction.write_file(&new_file, Some(content.unwrap_or(settings)))?;
    Ok(())
}

/// Where the settings file is and will be. The project file may have its new name already.
fn paths(environment: &Environment, from: &Stack, to: &Stack) -> Result<Option<(PathBuf, PathBuf)>, TaskError> {
    let (mut home, mut old) = (from.id().clone(), settings_path(from.id(), environment)?);
    if old.is_none() {
        home = to.id().clone();
        home.name = from.id().name.clone();
        // If the new project has a stack of the old name, the file with that name is its own.
        if to.backend().stack(home.clone()).checkpoint()?.is_none() {
            old = settings_path(&home, environment)?;
        }
    }
    home.name = to.id().name.clone();
    Ok(old.zip(settings_path(&home, environment)?))
}
