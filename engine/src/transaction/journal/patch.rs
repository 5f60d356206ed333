//! One file, given as the runs of bytes that it shares with another and the bytes between them.
//!
//! This is a storage format. Each step is a line `OFFSET LENGTH ADDED` followed by `ADDED` bytes: take `LENGTH` bytes
//! from `OFFSET` of the base, and then those bytes.

use std::hash::BuildHasher;
use std::ops::Range;

use bytes::Bytes;
use foldhash::fast::FixedState;

/// The shortest run that is looked for. A step takes about as many bytes.
const BLOCK: usize = 32;

#[derive(Clone, Copy, Default)]
struct Run {
    in_base: usize,
    in_target: usize,
    length: usize,
}

impl Run {
    fn end(&self) -> usize {
        self.in_target + self.length
    }
}

/// How to make `target` from a base.
pub(in crate::transaction) struct Patch<'a> {
    target: &'a [u8],
    /// In the target's order, and not overlapping there. The first is empty, for the bytes before any real run.
    runs: Vec<Run>,
}

impl<'a> Patch<'a> {
    /// Pieces of `base` that are slices of `target`, as an edit's untouched parts are, cost nothing to find.
    pub(crate) fn between(base: &[Bytes], target: &'a [u8]) -> Self {
        let (mut shared, mut others, mut in_base) = (Vec::new(), Vec::new(), 0);
        for piece in base {
            let in_target = piece.as_ptr().addr().wrapping_sub(target.as_ptr().addr());
            if piece.len() >= BLOCK && in_target < target.len() && piece.len() <= target.len() - in_target {
                shared.push(Run { in_base, in_target, length: piece.len() });
            } else if piece.len() >= BLOCK {
                others.push((in_base, &piece[..]));
            }
            in_base += piece.len();
        }
        shared.sort_by_key(|run| run.in_target);

        let (index, mut patch) = (Index::of(others), Self { target, runs: vec![Run::default()] });
        for run in shared {
            if run.in_target >= patch.covered() {
                patch.search(patch.covered()..run.in_target, &index);
                patch.runs.push(run);
            }
        }
        patch.search(patch.covered()..target.len(), &index);
        patch
    }

    fn covered(&self) -> usize {
        self.runs.last().map_or(0, Run::end)
    }

    fn search(&mut self, gap: Range<usize>, index: &Index<'_>) {
        let (target, mut at, mut misses) = (&self.target[..gap.end], gap.start, 0);
        while let Some(block) = target.get(at..at + BLOCK) {
            let Some((start, piece, offset)) = index.find(block) else {
                // Where nothing matches the steps grow. They are odd, so as to meet the start of a block sooner or later.
                misses += 1;
                at += (misses / 256) | 1;
                continue;
            };
            let before = piece[..offset].iter().rev().zip(target[self.covered().min(at)..at].iter().rev());
            let first = (at - before.take_while(|(one, other)| one == other).count()).max(self.covered());
            let end = at + common_start(&piece[offset..], &target[at..]);
            self.runs.push(Run { in_base: start + offset + first - at, in_target: first, length: end - first });
            // States repeat themselves, so the run may be from another resource. A block with the byte that ended it
            // leads back to the right one.
            (at, misses) = (end + 1 - BLOCK, 0);
        }
    }

    /// The patch as it is stored.
    pub(crate) fn to_bytes(&self) -> Bytes {
        let mut bytes = Vec::new();
        for (index, run) in self.runs.iter().enumerate() {
            let added = &self.target[run.end()..self.runs.get(index + 1).map_or(self.target.len(), |it| it.in_target)];
            bytes.extend(format!("{} {} {}\n", run.in_base, run.length, added.len()).bytes());
            bytes.extend_from_slice(added);
        }
        bytes.into()
    }

    /// As [`Patch::to_bytes`], unless that saves too little, as with compressed files.
    pub(crate) fn if_small(&self) -> Option<Bytes> {
        let saved: usize = self.runs.iter().map(|run| run.length.saturating_sub(BLOCK / 2)).sum();
        (saved > self.target.len() / 2).then(|| self.to_bytes())
    }
}

/// The target of a stored patch, unless the patch is damaged or would make more than `limit` bytes.
pub(super) fn apply(mut patch: &[u8], base: &[u8], limit: u64) -> Option<Bytes> {
    let (mut pieces, mut size) = (Vec::new(), 0);
    while !patch.is_empty() {
        let (line, rest) = patch.split_at(memchr::memchr(b'\n', patch)? + 1);
        let mut numbers = str::from_utf8(line).ok()?.split_ascii_whitespace().map(|it| it.parse::<usize>().ok());
        let (offset, length, added) = (numbers.next()??, numbers.next()??, numbers.next()??);
        let (run, added) = (base.get(offset..)?.get(..length)?, rest.get(..added)?);
        size += (run.len() + added.len()) as u64;
        if size > limit {
            return None;
        }
        pieces.extend([run, added]);
        patch = &rest[added.len()..];
    }
    Some(pieces.concat().into())
}

/// Finds the blocks of some pieces of the base by their content.
struct Index<'a> {
    /// Each with its offset in the base.
    pieces: Vec<(usize, &'a [u8])>,
    /// Offsets in the base. Of blocks that share a slot, one is found.
    slots: Vec<u32>,
}

impl<'a> Index<'a> {
    fn of(pieces: Vec<(usize, &'a [u8])>) -> Self {
        let blocks: usize = pieces.iter().map(|(_, piece)| piece.len() / BLOCK).sum();
        let mut slots = vec![u32::MAX; blocks.max(1 << 10).next_power_of_two()];
        for (start, piece) in &pieces {
            for (number, block) in piece.chunks_exact(BLOCK).enumerate() {
                let slot = slot_of(block, slots.len());
                slots[slot] = u32::try_from(start + number * BLOCK).unwrap_or(u32::MAX);
            }
        }
        Self { pieces, slots }
    }

    /// The piece's offset in the base, the piece, and the block's offset in it.
    fn find(&self, block: &[u8]) -> Option<(usize, &'a [u8], usize)> {
        let in_base = self.slots[slot_of(block, self.slots.len())] as usize;
        let (start, piece) = self.pieces[self.pieces.partition_point(|(start, _)| *start <= in_base).checked_sub(1)?];
        piece.get(in_base - start..)?.starts_with(block).then_some((start, piece, in_base - start))
    }
}

fn slot_of(block: &[u8], slots: usize) -> usize {
    FixedState::default().hash_one(block) as usize & (slots - 1)
}

fn common_start(one: &[u8], other: &[u8]) -> usize {
    const CHUNK: usize = 64;
    let same = one.chunks_exact(CHUNK).zip(other.chunks_exact(CHUNK)).take_while(|(a, b)| a == b).count() * CHUNK;
    same + one[same..].iter().zip(&other[same..]).take_while(|(a, b)| a == b).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(base: &[Bytes], target: &[u8]) -> usize {
        let patch = Patch::between(base, target).to_bytes();
        assert_eq!(apply(&patch, &base.concat(), u64::MAX).as_deref(), Some(target));
        patch.len()
    }

    #[test]
    fn any_file_comes_back_from_any_base() {
        let mut random = fastrand::Rng::with_seed(15);
        for _ in 0..500 {
            let letters = random.u8(1..5);
            let target: Bytes = (0..random.usize(..2_000)).map(|_| random.u8(..letters)).collect();
            let piece = |_| {
                let start = random.usize(..=target.len());
                let slice = target.slice(start..random.usize(start..=target.len()));
                match random.u8(..3) {
                    0 => slice,
                    1 => slice.to_vec().into(),
                    _ => slice.iter().map(|byte| if random.u8(..) < 3 { b'\n' } else { *byte }).collect(),
                }
            };
            round_trip(&(0..usize::from(letters) * 2 - 2).map(piece).collect::<Vec<_>>(), &target);
        }
    }

    #[test]
    fn a_change_in_each_of_many_similar_records_stays_small() {
        let body: String = (0..40).map(|line| format!("        \"property{line}\": \"the same in all\",\n")).collect();
        let state = |flag: &str| -> String {
            (0..300).map(|n| format!("{{\"urn\": \"thing-{n}\",{flag}\n{body}\"id\": \"{n}\",\n{body}}},\n")).collect()
        };
        let (before, after) = (state(""), state(" \"protect\": true,"));
        assert!(round_trip(&[after.into()], before.as_bytes()) < before.len() / 25);
    }

    #[test]
    fn a_damaged_patch_or_one_past_the_limit_gives_nothing() {
        assert_eq!(apply(b"1 2 1\nx", b"abc", 3).unwrap(), "bcx");
        for patch in ["1 3 0\n", "0 0 2\nx", "0 1\n", "0 1 0", "0 3 0\n0 1 0\n", "18446744073709551615 2 0\n"] {
            assert_eq!(apply(patch.as_bytes(), b"abc", 3), None, "{patch}");
        }
    }
}
