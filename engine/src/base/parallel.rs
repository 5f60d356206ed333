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

/// What `work` makes of each item, in order. Two threads take the items as they get free, since one core may be much
/// slower than the other. Each gets its `work` from `worker`.
pub(crate) fn map<T, R: Send, W: FnMut(T) -> R>(
    items: impl ExactSizeIterator<Item = T> + Send,
    worker: impl Fn() -> W + Sync,
) -> Vec<R> {
    let is_large = items.len() > 1;
    let items = Mutex::new(items.enumerate());
    let share = || {
        let mut work = worker();
        let taken = std::iter::from_fn(|| items.lock().ok()?.next());
        taken.map(|(index, item)| (index, work(item))).collect::<Vec<_>>()
    };
    let (mut results, others) = join_if(is_large, share, share);
    results.extend(others);
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// As [`join`], but one after the other unless `is_large`.
pub(crate) fn join_if<A, B: Send>(
    is_large: bool,
    here: impl FnOnce() -> A,
    beside: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_large { join(here, beside) } else { (here(), beside()) }
}
