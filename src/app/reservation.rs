//! A new stack in Pulumi Cloud, whose key works only once the service has the stack.

use suture_engine::store::Stack;

use crate::app::failure::Result;
use crate::ui::Ui;

/// Dropping it removes the stack again, unless a state was written to it.
pub struct Reservation {
    stack: Stack,
    ui: Ui,
}

impl Reservation {
    pub fn new(stack: &Stack, ui: Ui) -> Result<Self> {
        stack.backend().host().map_or(Ok(()), |host| host.reserve(stack.id()))?;
        Ok(Self { stack: stack.clone(), ui })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.stack.backend().host().map(|host| host.release(self.stack.id())) {
            self.ui.warn(format_args!("an empty stack {} may be left: {error}", self.stack));
        }
    }
}
