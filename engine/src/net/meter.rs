//! Reports one transfer to the [`Observer`].

use std::sync::Arc;

use crate::{Direction, Environment, Observer};

/// Anything smaller is over before a report could be read.
const WORTH_REPORTING: u64 = 256 * 1024;

#[derive(Clone)]
pub(crate) struct Meter(Arc<Transfer>);

struct Transfer {
    observer: Arc<dyn Observer>,
    object: String,
}

impl Meter {
    pub(crate) fn new(environment: &Environment, object: impl ToString) -> Option<Self> {
        Some(Self(Arc::new(Transfer { observer: environment.observer()?.clone(), object: object.to_string() })))
    }

    pub(super) fn report(&self, direction: Direction, done: u64, total: Option<u64>) {
        if total.unwrap_or(done) >= WORTH_REPORTING {
            self.0.observer.transferring(&self.0.object, direction, done, total);
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.observer.transferred(&self.object);
    }
}
