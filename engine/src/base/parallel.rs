//! Uses a second core.

use std::sync::Mutex;

/// Runs `here` on this thread and `beside` on another, or after it if no thread can be had.
pub(crate) fn join<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    let waiting = Mutex::new(Some(beside));
    let run = || waiting.lock().ok()?.take().map(|beside| beside());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run);
        let first = here();
        let second = thread.map_or_else(|_| Ok(run()), |thread| thread.join());
        (first, second.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).expect("the work is taken once"))
    })
}

/// As [`join`], but one after the other unless `is_large`.
pub(crate) fn join_if<A, B: Send>(
    is_large: bool,
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_large { join(here, beside) } else { (here(), beside()) }
}
