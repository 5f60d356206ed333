//! Our comments in a buffer.

use std::iter::Peekable;

use suture_engine::base::text::Position;
use suture_engine::edit::Problem;
use zeroize::Zeroizing;

use crate::ui::safe;

/// What starts each of our lines, so that they can be told from the user's.
const MARK: &str = "// suture: ";

/// More would bury the text, and the rest show when these are mended.
pub const MOST_ERRORS: usize = 20;

fn is_note(line: &str) -> bool {
    line.trim_ascii_start().starts_with(MARK)
}

pub fn without_notes(text: &str) -> Zeroizing<String> {
    let mut plain = Zeroizing::new(String::with_capacity(text.len()));
    plain.extend(text.split_inclusive('\n').filter(|line| !is_note(line)));
    plain
}

pub fn described(problem: &Problem, position: Option<Position>) -> String {
    position.map_or_else(|| problem.message.clone(), |position| format!("{position}: {}", problem.message))
}

/// `text` with the `header` on top and each problem above its line, in place of earlier notes.
/// The problems are in the order of the text. Returns also where each is now.
pub fn annotated(text: &str, header: &[String], problems: &[Problem]) -> (Zeroizing<String>, Vec<Option<Position>>) {
    let mut result = Zeroizing::new(String::with_capacity(text.len() + (16 << 10)));
    let note = |result: &mut String, margin: &str, message: &str| {
        // A note may land inside one of the user's own block comments.
        result.extend([margin, MARK, &safe(message).replace("*/", "* /"), "\n"]);
    };
    header.iter().for_each(|line| note(&mut result, "", line));
    let (mut positions, mut problems) = (Vec::new(), problems.iter().peekable());
    let (mut start, mut lines) = (0, header.len());
    for line in text.split_inclusive('\n') {
        let end = start + line.len();
        let here = take_before(&mut problems, if end == text.len() { usize::MAX } else { end });
        let margin = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        lines += here.len();
        for problem in here {
            let column = |offset: usize| {
                Position::of(line.as_bytes(), offset.saturating_sub(start).min(line.trim_end().len())).column
            };
            let position = problem.span.as_ref().map(|span| Position { line: lines + 1, column: column(span.start) });
            note(&mut result, margin, &format!("error: {}", described(problem, position)));
            positions.push(position);
        }
        if !is_note(line) {
            result.push_str(line);
            lines += 1;
        }
        start = end;
    }
    (result, positions)
}

fn take_before<'a>(problems: &mut Peekable<impl Iterator<Item = &'a Problem>>, end: usize) -> Vec<&'a Problem> {
    std::iter::from_fn(|| problems.next_if(|problem| problem.span.as_ref().is_none_or(|span| span.start < end)))
        .collect()
}

#[cfg(test)]
mod tests {
    use suture_engine::edit::Typed;
    use suture_engine::state::Limits;

    use super::*;

    #[test]
    fn a_note_names_the_line_below_it_and_leaves_no_trace() {
        let plain = "{ // mine\n  \"é\": 1 2\n}\n";
        let mut text = Zeroizing::new(plain.to_owned());
        for _ in 0..2 {
            let problem = Typed::parse(&text, &Limits::default()).err().unwrap();
            text = annotated(&text, &["Editing".to_owned()], &[problem]).0;
            let note = "  // suture: error: line 4, column 10: expected `,` or `}`\n";
            assert_eq!(*text, format!("// suture: Editing\n{{ // mine\n{note}  \"é\": 1 2\n}}\n"));
        }
        assert_eq!(*without_notes(&text), plain);
    }
}
