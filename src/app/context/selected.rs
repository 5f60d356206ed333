//! The stack that is meant when none is named.

use suture_engine::base::names::StackRef;
use suture_engine::keys::settings_path;
use suture_engine::store::{BackendError, Runner, Stack};
use suture_engine::workspace::SelectionReader;

use super::Context;
use crate::app::failure::{Failure, Result};
use crate::app::flags::variable_of;

impl Context {
    /// The stack of this context's backend that a user means by `reference`.
    pub fn resolve(&self, reference: &StackRef) -> Result<Stack> {
        let project = if reference.project.is_some() { None } else { self.workspace()?.project() };
        let stack = self.backend()?.resolve(reference, project.and_then(|project| project.name().ok()));
        match (stack, project.map(|project| (project.path(), project.name()))) {
            (Err(BackendError::NoProject(_)), Some((path, Err(error)))) => {
                Err(Failure::from(error.clone()).within(path.display()).hint(format!(
                    "only the legacy layout allows that; if the stack is another project's, write organization/PROJECT/{}",
                    reference.name
                )))
            }
            // In an SST app, the selection is all that tells which app this is.
            (Err(error @ BackendError::NoApp { .. }), _) => {
                let app = self.workspace()?.stored_selection(&self.backend_url()?)?.and_then(|it| it.project);
                Ok(self.backend()?.resolve(reference, Some(&app.ok_or(error)?))?)
            }
            (stack, _) => Ok(stack?),
        }
    }

    /// The stack that was named or is selected, if any.
    pub fn selected_stack(&self) -> Result<Option<Stack>> {
        match &self.place.stack {
            Some(reference) => self.resolve(reference).map(Some),
            None => self.resolve_selection(self.workspace()?.selected_stack(&self.backend_url()?)?),
        }
    }

    /// Whether a later command in this shell would find `stack` without being told.
    pub(super) fn goes_without_saying(&self, stack: &Stack) -> bool {
        let selected = || self.resolve_selection(self.workspace()?.selected_stack(&self.backend_url()?)?);
        self.environment().get(&variable_of("stack")).is_none() && selected().is_ok_and(|it| it.as_ref() == Some(stack))
    }

    /// What `stack select` chose, whatever flags and variables say.
    pub fn stored_selection(&self) -> Result<Option<Stack>> {
        self.resolve_selection(self.workspace()?.stored_selection(&self.backend_url()?)?)
    }

    fn resolve_selection(&self, selection: Option<StackRef>) -> Result<Option<Stack>> {
        let Some(mut reference) = selection else { return Ok(None) };
        if reference.organization.is_none() {
            reference.organization = self.backend()?.organization_of_selection()?;
        }
        self.resolve(&reference).map(Some)
    }

    /// Whether `stack` may be one of this folder's own, and so is worth selecting when it is made or renamed.
    pub fn is_own(&self, stack: &Stack) -> Result<bool> {
        Ok(match stack.runner() {
            Runner::Sst => self.workspace()?.is_sst_app(),
            _ => settings_path(stack.id(), self.environment())?.is_some(),
        })
    }

    /// Selects `stack` in the way that the user's Pulumi reads.
    pub fn select(&self, stack: &Stack) -> Result<()> {
        let backend = self.backend_url()?;
        let version = self.pulumi().version(&backend);
        let stale = self.workspace()?.select(&backend, stack.id(), SelectionReader::of_version(version))?;
        if let (Some(stale), None) = (stale, version) {
            self.ui
                .warn(format_args!("there is no `pulumi` on PATH to ask; one older than 3.256 still selects {stale}"));
        }
        Ok(())
    }

    pub fn warn_if_selection_is_overridden(&self) {
        let option = variable_of("stack");
        if self.environment().get(&option).is_some() {
            self.ui.warn(format_args!("{option} is set, and wins over the selection"));
        } else if self.environment().raw("PULUMI_STACK").is_some() {
            self.ui.warn("PULUMI_STACK is set, and wins over the selection");
        }
    }
}
