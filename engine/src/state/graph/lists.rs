//! A graph's edges in two allocations. One for each node would take more memory than small records do.

/// A list of numbers for each of the numbers from 0.
#[derive(Default)]
pub(super) struct Lists {
    ends: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = usize>) {
        self.items.extend(list.into_iter().map(|item| item as u32));
        self.ends.push(self.items.len() as u32);
    }

    pub fn get(&self, list: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        let start = list.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        self.items[start as usize..self.ends[list] as usize].iter().map(|item| *item as usize)
    }

    /// For each item below `count`, the lists that hold it.
    pub fn inverted(&self, count: usize) -> Self {
        let mut ends = vec![0; count];
        self.items.iter().for_each(|item| ends[*item as usize] += 1);
        // Each list's end starts at its beginning, and moves on as the list fills.
        ends.iter_mut().fold(0, |start, end: &mut u32| start + std::mem::replace(end, start));
        let mut items = vec![0; self.items.len()];
        for (list, item) in (0..self.len()).flat_map(|list| self.get(list).map(move |item| (list, item))) {
            items[ends[item] as usize] = list as u32;
            ends[item] += 1;
        }
        Self { ends, items }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverting_turns_every_edge_round() {
        let mut lists = Lists::default();
        [&[2, 0][..], &[], &[2, 2]].iter().for_each(|list| lists.push(list.iter().copied()));
        let inverted = lists.inverted(4);
        let all: Vec<Vec<usize>> = (0..inverted.len()).map(|list| inverted.get(list).collect()).collect();
        assert_eq!(all, [vec![0], vec![], vec![0, 2, 2], vec![]]);
    }
}
