//! The findings that no stack shows by itself.

use std::collections::BTreeSet;

use super::Fleet;
use super::references::stacks_read;
use crate::base::names::StackId;
use crate::state::Document;
use crate::store::Stack;
use crate::verify::{self, Finding, Owners};

/// Checks each stack of a fleet against the others. It keeps a hash and a name for each object, and no state.
pub struct CrossCheck {
    listed: BTreeSet<StackId>,
    owners: Owners,
}

impl CrossCheck {
    /// Before any of the fleet's stacks is checked.
    pub fn new(fleet: &Fleet) -> Self {
        Self { listed: fleet.stacks().map(|(stack, _)| stack.id().clone()).collect(), owners: Owners::default() }
    }

    /// The references of `stack` to stacks that are gone, and its objects that a stack checked earlier owns too.
    pub fn findings(&mut self, stack: &Stack, document: &Document) -> Vec<Finding> {
        let is_gone = |read: &StackId| {
            !self.listed.contains(read) && matches!(stack.backend().stack(read.clone()).checkpoint(), Ok(None))
        };
        let gone: Vec<_> = stacks_read(stack, document).filter(|(_, read)| is_gone(read)).collect();
        verify::across_stacks(document, stack.id(), &mut self.owners, &gone)
    }
}
