//! How the engine tells a front end about slow work and about what a service has to say.

/// Which way bytes travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Download,
    Upload,
}

/// Given to the engine by [`Environment::with_observer`](crate::Environment::with_observer). Called from any thread.
pub trait Observer: Send + Sync {
    /// `done` bytes of a large object have moved. A retry starts the count again.
    fn transferring(&self, object: &str, direction: Direction, done: u64, total: Option<u64>);

    /// The transfer is over, whether or not it succeeded.
    fn transferred(&self, object: &str);

    /// Text from a remote service, which may hold control characters.
    fn warn(&self, message: &str);
}
