//! Uses a second core.

use std::sync::Mutex;

/// Runs `here` on this thread and `beside` on another, or after it if no thread can be had.
pub(crate) fn join<A, B: Send>(here: impl FnOnce() -> A, beside: impl FnOnce() -> B + Send) -> (A, B) {
    let (waiting, core) = (Mutex::new(Some(beside)), platform::current_core());
    let run = || waiting.lock().ok()?.take().map(|beside| beside());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || {
            platform::leave(core);
            run()
        });
        // If the thread is queued behind us, this is its chance to leave.
        std::thread::yield_now();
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

#[cfg(target_os = "linux")]
mod platform {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub fn current_core() -> usize {
        sched_getcpu()
    }

    /// Linux may start a thread on its parent's core, and takes longer to move it than our work lasts.
    pub fn leave(core: usize) {
        if current_core() == core
            && core < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(core);
            let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn current_core() -> usize {
        0
    }

    pub fn leave(_: usize) {}
}
