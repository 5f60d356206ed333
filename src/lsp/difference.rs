//! Small edits from one text to another, so that the user's comments, marks and folds stay.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use suture_engine::json::Span;

/// After this the edits are still right, but larger.
const PATIENCE: Duration = Duration::from_secs(1);

/// Spaces at the end of a line do not count, since in a buffer they stand for a comment.
pub fn changes(old: &str, new: &str) -> Vec<(Span, String)> {
    // A minified state is one line, and a comma is the next best place to cut it.
    let cut = if old.trim_ascii().contains('\n') { '\n' } else { ',' };
    let [olds, news] = [old, new].map(|text| text.split_inclusive(cut).collect::<Vec<_>>());
    let [old_keys, new_keys] = [&olds, &news].map(|lines| {
        lines.iter().map(|line| (line.trim_end_matches([' ', '\r', cut]), line.ends_with(cut))).collect::<Vec<_>>()
    });
    let (mut changes, mut offset) = (Vec::new(), 0);
    for operation in
        capture_diff_slices_deadline(Algorithm::Myers, &old_keys, &new_keys, Some(Instant::now() + PATIENCE))
    {
        let (tag, removed, added) = operation.as_tag_tuple();
        let (removed, added) = (&olds[removed], &news[added]);
        let mut replace = |old: &str, new: &str| {
            if tag != DiffTag::Equal {
                changes.push(narrowed(offset, old, new));
            }
            offset += old.len();
        };
        if removed.len() == added.len() {
            removed.iter().zip(added).for_each(|(old, new)| replace(old, new));
        } else {
            replace(&removed.concat(), &added.concat());
        }
    }
    changes
}

/// Leaves out what both start and end with.
fn narrowed(offset: usize, old: &str, new: &str) -> (Span, String) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
    };
    let start = common(&mut old.chars().zip(new.chars()));
    let end = common(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    (offset + start..offset + old.len() - end, new[start..new.len() - end].to_owned())
}

pub fn applied(text: &str, changes: &[(Span, String)]) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (span, new) in changes {
        result.extend([text.get(copied..span.start).unwrap_or_default(), new]);
        copied = span.end;
    }
    result + text.get(copied..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edits_give_the_new_text() {
        let mut random = fastrand::Rng::with_seed(5);
        let pieces = ["a", "é", "è", "🚀", ",", "\n"];
        for _ in 0..1_000 {
            let [old, new]: [String; 2] =
                [(); 2].map(|()| (0..random.u8(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect());
            assert_eq!(applied(&old, &changes(&old, &new)), new, "{old:?}");
        }
    }
}
