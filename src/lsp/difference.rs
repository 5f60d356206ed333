//! Small edits from one text to another, so that the user's comments, marks and folds stay.

use std::time::{Duration, Instant};

use lsp_types::TextEdit;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use suture_engine::json::Span;

use super::text::Text;

/// After this the edits are still right, but larger.
const PATIENCE: Duration = Duration::from_secs(1);

/// `old` is `text` from `start` on, perhaps with spaces for its comments.
pub fn text_edits(text: &Text, start: usize, old: &str, new: &str) -> Vec<TextEdit> {
    let edit = |(span, new): (Span, String)| TextEdit::new(text.range(&(start + span.start..start + span.end)), new);
    changes(old, new).into_iter().map(edit).collect()
}

fn changes(old: &str, new: &str) -> Vec<(Span, String)> {
    // A minified state is one line, and a comma is the next best place to cut it.
    let cut = if old.trim_ascii().contains('\n') { '\n' } else { ',' };
    let [olds, news] = [old, new].map(|text| text.split_inclusive(cut).collect::<Vec<_>>());
    let (mut changes, mut offset) = (Vec::new(), 0);
    for operation in capture_diff_slices_deadline(Algorithm::Myers, &olds, &news, Some(Instant::now() + PATIENCE)) {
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

/// Leaves out what both start and end with, if they are one line each. Otherwise half a comment could be left behind.
fn narrowed(offset: usize, old: &str, new: &str) -> (Span, String) {
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(same, _)| same.len_utf8()).sum()
    };
    if old.lines().count() != 1 || new.lines().count() != 1 {
        return (offset..offset + old.len(), new.to_owned());
    }
    let start = common(&mut old.chars().zip(new.chars()));
    let end = common(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    (offset + start..offset + old.len() - end, new[start..new.len() - end].to_owned())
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
            let mut edited = old.clone();
            changes(&old, &new).into_iter().rev().for_each(|(span, new)| edited.replace_range(span, &new));
            assert_eq!(edited, new, "{old:?}");
        }
    }
}
