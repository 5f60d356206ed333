//! Sends calls that do not depend on each other at the same time.

use std::sync::Mutex;

use crate::base::parallel::join;

/// Enough for all of a stack's journal records at once.
const MOST_AT_ONCE: usize = 64;

/// The result of `call` for each of `items`, or the first error in their order.
///
/// Over a network all calls are made, whichever fail. Otherwise they follow one another, and stop at an error.
pub(crate) fn together<I: Send, T: Send, E: Send>(
    is_remote: bool,
    items: impl IntoIterator<Item = I>,
    call: impl Fn(I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    if !is_remote {
        return items.into_iter().map(call).collect();
    }
    let items: Vec<I> = items.into_iter().collect();
    let workers = items.len().min(MOST_AT_ONCE);
    let waiting = Mutex::new(items.into_iter().enumerate());
    let next = || waiting.lock().ok()?.next();
    let mut results = share(workers, &|| std::iter::from_fn(&next).map(|(at, item)| (at, call(item))).collect());
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

fn share<T: Send>(workers: usize, work: &(impl Fn() -> Vec<T> + Sync)) -> Vec<T> {
    if workers <= 1 {
        return work();
    }
    let (mut own, others) = join(|| share(workers / 2, work), || share(workers - workers / 2, work));
    own.extend(others);
    own
}
