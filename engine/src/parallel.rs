//! Uses a second core.

/// With fewer bytes than this to work on, a thread costs more than it saves.
pub(crate) const WORTH_A_THREAD: usize = 256 << 10;

/// Runs `here` on this thread and `beside` on another, or after it if no thread can be had.
pub(crate) fn join<A, B: Send>(here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, &beside);
        let first = here();
        let second = thread.map_or_else(|_| Ok(beside()), |thread| thread.join());
        (first, second.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// As [`join`], but one after the other unless `is_large`.
pub(crate) fn join_if<A, B: Send>(is_large: bool, here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    if is_large { join(here, beside) } else { (here(), beside()) }
}
