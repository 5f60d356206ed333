//! Works on several large things at once, within a bound on memory.

use std::collections::VecDeque;
use std::thread;

/// How much may be under way at once. One item is always let through, whatever it weighs.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub items: usize,
    pub weight: u64,
    /// The size of each thread's call stack.
    pub call_stack: usize,
}

impl Window {
    /// Runs `work` on each item in a thread of its own, and gives the results to `take` in order, on this thread. An
    /// item weighs on the window until its result has been taken. If `take` fails, no more are started.
    pub fn run<'a, I: Sync, T: Send, E>(
        self,
        items: &'a [I],
        weight_of: impl Fn(&I) -> u64,
        work: impl Fn(&'a I) -> T + Sync,
        mut take: impl FnMut(&'a I, T) -> Result<(), E>,
    ) -> Result<(), E> {
        let work = &work;
        thread::scope(|scope| {
            let (mut waiting, mut started, mut weight) = (items.iter().peekable(), VecDeque::new(), 0_u64);
            loop {
                while let Some(item) = waiting.next_if(|item| {
                    let fits = started.len() < self.items && weight.saturating_add(weight_of(item)) <= self.weight;
                    fits || started.is_empty()
                }) {
                    weight += weight_of(item);
                    let builder = thread::Builder::new().stack_size(self.call_stack);
                    started.push_back((item, builder.spawn_scoped(scope, move || work(item))));
                }
                let Some((item, thread)) = started.pop_front() else { return Ok(()) };
                let result = match thread {
                    Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(_) => work(item),
                };
                take(item, result)?;
                weight -= weight_of(item);
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    const WINDOW: Window = Window { items: 3, weight: 10, call_stack: 1 << 20 };

    #[test]
    fn results_come_in_order_and_only_a_lone_item_passes_the_bounds() {
        let (weights, held, mut taken) = ([4, 4, 4, 50, 1, 1, 1, 1, 1, 9], Mutex::new(Vec::new()), Vec::new());
        let work = |weight: &u64| {
            let mut held = held.lock().unwrap();
            held.push(*weight);
            assert!(held.len() == 1 || (held.len() <= 3 && held.iter().sum::<u64>() <= 10), "{held:?}");
            *weight
        };
        let take = |_: &u64, weight: u64| {
            let mut held = held.lock().unwrap();
            let place = held.iter().position(|it| *it == weight).unwrap();
            taken.push(held.remove(place));
            Ok::<_, ()>(())
        };
        WINDOW.run(&weights, |weight| *weight, work, take).unwrap();
        assert_eq!(taken, weights);
    }

    #[test]
    fn the_items_of_a_window_run_at_the_same_time() {
        let (all_three, mut leaders) = (Barrier::new(3), 0);
        let count = |_: &(), is_leader: bool| {
            leaders += usize::from(is_leader);
            Ok::<_, ()>(())
        };
        WINDOW.run(&[(); 6], |()| 1, |()| all_three.wait().is_leader(), count).unwrap();
        assert_eq!(leaders, 2);
    }
}
