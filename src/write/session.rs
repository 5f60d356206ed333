//! What an edit works with.

use suture_engine::base::text::count;
use suture_engine::state::Document;
use suture_engine::state::select::Selector;
pub use suture_engine::tasks::summarised;
use suture_engine::transaction::{Target, Transaction};

use super::Report;
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::selection::{Chooser, Copies, FilterArgs, Selected};

/// An open transaction, seen from one command. The methods work on the context's own target.
pub struct Session<'a> {
    pub context: &'a Context,
    pub transaction: &'a mut Transaction,
    pub report: &'a mut Report,
}

impl<'a> Session<'a> {
    pub fn new(context: &'a Context, transaction: &'a mut Transaction, report: &'a mut Report) -> Self {
        Self { context, transaction, report }
    }

    pub fn target(&self) -> Result<Target> {
        self.context.target()
    }

    pub fn document(&self) -> Result<&Document> {
        Ok(self.transaction.document(&self.target()?)?)
    }

    pub fn document_mut(&mut self) -> Result<&mut Document> {
        Ok(self.transaction.document_mut(&self.context.target()?)?)
    }

    /// See [`Chooser::many`].
    pub fn select(&mut self, selectors: &[Selector], filter: &FilterArgs, copies: Copies) -> Result<Selected> {
        self.choose(|chooser| chooser.many(selectors, filter, copies))
    }

    /// See [`Chooser::one`].
    pub fn select_one(&mut self, selector: Option<&Selector>, filter: &FilterArgs, copies: Copies) -> Result<Selected> {
        self.choose(|chooser| chooser.one(selector, filter, copies))
    }

    fn choose(&mut self, choose: impl FnOnce(Chooser<'_>) -> Result<Selected>) -> Result<Selected> {
        let selected = choose(Chooser { context: self.context, target: &self.target()?, document: self.document()? })?;
        self.report.is_indirect |= selected.is_indirect;
        Ok(selected)
    }

    /// Records an edit: `operation` for the journal, which must hold no secret, and `result` for the user.
    pub fn done(&mut self, operation: impl Into<String>, result: impl Into<String>) {
        self.transaction.describe(operation);
        self.report.results.push(result.into());
    }
}

/// A result for the user: `Resource renamed`, as Pulumi says, or `3 resources renamed`.
pub fn resources_were(resources: usize, what: &str) -> String {
    if resources == 1 { format!("Resource {what}") } else { format!("{} {what}", count(resources, "resource")) }
}
