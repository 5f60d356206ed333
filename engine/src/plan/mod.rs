//! The text of a plan: one command a line, quoted as for a POSIX shell.
//!
//! Nothing is expanded or run. What a shell would have expanded or run is an error rather than literal text, so that
//! a script never means one thing to the shell and another here. Only `*` is left to mean our own globs.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::CharIndices;

use crate::base::text::Position;
/// A word as [`split`] reads it back.
pub use crate::base::text::shell_quote as quote;
use crate::{Diagnostic, Remedy};

/// One command. Blank lines and comments give none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Where the command starts, counting from 1.
    pub number: usize,
    /// Never empty.
    pub words: Vec<String>,
}

/// A plan's text cannot be split into words.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{position}: {fault}")]
#[non_exhaustive]
pub struct PlanError {
    pub position: Position,
    pub fault: Fault,
}

/// What is wrong with a plan's line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    #[error("this quote is never closed")]
    OpenQuote,
    #[error("the plan ends after a backslash, as if it was cut short")]
    OpenContinuation,
    #[error("a shell would expand this `{0}`, but a plan has no variables or substitutions")]
    Expansion(char),
    #[error("`{0}` means something to a shell, but a plan has just one command a line")]
    Operator(char),
    #[error(r"within $'…', a backslash comes before one of \ ' n r t, or before u and four hex digits")]
    Escape,
}

impl Diagnostic for PlanError {
    fn remedies(&self) -> Vec<Remedy> {
        match self.fault {
            Fault::Expansion(_) | Fault::Operator(_) => {
                vec![Remedy::advice("if it is part of a word, put that word in single quotes")]
            }
            _ => Vec::new(),
        }
    }
}

/// Splits a plan into its commands. A backslash at the end of a line continues it, and CRLF or CR counts as LF.
pub fn split(text: &str) -> Result<Vec<Line>, PlanError> {
    let text = if text.contains('\r') {
        Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        Cow::Borrowed(text)
    };
    let mut reader = Reader { characters: text.char_indices().peekable(), line: 1 };
    reader.lines().map_err(|(offset, fault)| PlanError { position: Position::of(text.as_bytes(), offset), fault })
}

type Read<T> = Result<T, (usize, Fault)>;

struct Reader<'a> {
    characters: Peekable<CharIndices<'a>>,
    line: usize,
}

impl Reader<'_> {
    fn next(&mut self) -> Option<(usize, char)> {
        self.characters.next().inspect(|(_, c)| self.line += usize::from(*c == '\n'))
    }

    fn peek(&mut self) -> Option<char> {
        self.characters.peek().map(|(_, c)| *c)
    }

    fn lines(&mut self) -> Read<Vec<Line>> {
        let mut lines = Vec::new();
        while self.peek().is_some() {
            let number = self.line;
            let words = self.words()?;
            lines.extend((!words.is_empty()).then_some(Line { number, words }));
        }
        Ok(lines)
    }

    fn words(&mut self) -> Read<Vec<String>> {
        let (mut words, mut word) = (Vec::new(), None::<String>);
        while let Some((at, c)) = self.next() {
            match c {
                '\n' => break,
                ' ' | '\t' => words.extend(word.take()),
                '#' if word.is_none() => while self.characters.next_if(|(_, c)| *c != '\n').is_some() {},
                '\\' => match (self.next(), self.peek()) {
                    (None, _) | (Some((_, '\n')), None) => return Err((at, Fault::OpenContinuation)),
                    (Some((_, '\n')), _) => {}
                    (Some((_, escaped)), _) => word.get_or_insert_default().push(escaped),
                },
                '\'' => self.single_quoted(at, word.get_or_insert_default())?,
                '"' => self.double_quoted(at, word.get_or_insert_default())?,
                '$' if self.peek() == Some('\'') => self.with_escapes(at, word.get_or_insert_default())?,
                ';' | '&' | '|' | '<' | '>' | '(' | ')' => return Err((at, Fault::Operator(c))),
                c => word.get_or_insert_default().push(self.unexpanded(at, c)?),
            }
        }
        words.extend(word);
        Ok(words)
    }

    fn unexpanded(&mut self, at: usize, c: char) -> Read<char> {
        let starts_expansion = |next: char| next.is_ascii_alphanumeric() || "_{(@*#?$!-".contains(next);
        let is_expanded = c == '`' || (c == '$' && self.peek().is_some_and(starts_expansion));
        if is_expanded { Err((at, Fault::Expansion(c))) } else { Ok(c) }
    }

    fn in_quote(&mut self, start: usize) -> Read<(usize, char)> {
        self.next().ok_or((start, Fault::OpenQuote))
    }

    fn single_quoted(&mut self, start: usize, word: &mut String) -> Read<()> {
        loop {
            match self.in_quote(start)? {
                (_, '\'') => return Ok(()),
                (_, c) => word.push(c),
            }
        }
    }

    fn double_quoted(&mut self, start: usize, word: &mut String) -> Read<()> {
        loop {
            match self.in_quote(start)? {
                (_, '"') => return Ok(()),
                (_, '\\') => match self.in_quote(start)?.1 {
                    '\n' => {}
                    c @ ('$' | '`' | '"' | '\\') => word.push(c),
                    c => word.extend(['\\', c]),
                },
                (at, c) => word.push(self.unexpanded(at, c)?),
            }
        }
    }

    /// `$'…'`, from just after the `$`.
    fn with_escapes(&mut self, start: usize, word: &mut String) -> Read<()> {
        self.next();
        loop {
            match self.in_quote(start)? {
                (_, '\'') => return Ok(()),
                (at, '\\') => word.push(self.escape().ok_or((at, Fault::Escape))?),
                (_, c) => word.push(c),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        match self.next()?.1 {
            c @ ('\\' | '\'') => Some(c),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            'u' => char::from_u32((0..4).try_fold(0, |code, _| Some(code * 16 + self.next()?.1.to_digit(16)?))?),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<(usize, String)> {
        split(text).unwrap().into_iter().map(|line| (line.number, line.words.join("|"))).collect()
    }

    #[test]
    fn commands_keep_the_number_of_their_first_line() {
        let text = "#!/bin/sh \\\n\n a \\\n  b # c\n'd\ne' ''\nf#g";
        let expected = [(3, "a|b".to_owned()), (5, "d\ne|".to_owned()), (7, "f#g".to_owned())];
        assert_eq!(lines(text), expected);
        assert_eq!(lines(&text.replace('\n', "\r\n")), expected);
        assert_eq!(lines(&text.replace('\n', "\r")), expected);
    }

    #[test]
    fn quotes_work_as_in_a_shell() {
        let line = r#"a\ b 'it'\''s $x' "\$y \"z\" \d" web-* cost$"#;
        assert_eq!(split(line).unwrap()[0].words, shlex::split(line).unwrap());
    }

    #[test]
    fn what_a_shell_would_treat_otherwise_is_an_error_with_its_place() {
        for (line, column, fault) in [
            ("a 'b", 3, Fault::OpenQuote),
            ("a \\\n", 3, Fault::OpenContinuation),
            ("a b$c", 4, Fault::Expansion('$')),
            ("a \"${b}\"", 4, Fault::Expansion('$')),
            ("a `b`", 3, Fault::Expansion('`')),
            ("a || true", 3, Fault::Operator('|')),
            (r"$'\ud800'", 3, Fault::Escape),
        ] {
            assert_eq!(split(&format!("ok\n{line}")), Err(PlanError { position: Position { line: 2, column }, fault }));
        }
    }

    #[test]
    fn any_word_survives_quoting_and_any_text_is_read_without_a_panic() {
        let alphabet: Vec<char> = "au0 \t\r\n\\'\"$#`;*-\u{1b}\u{202E}é🚀".chars().collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let word: String = (0..random.usize(..8)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            assert!(!quote(&word).contains(char::is_control));
            assert_eq!(split(&quote(&word)).unwrap()[0].words, [word.as_str()]);
            assert!(split(&word).unwrap_or_default().iter().all(|line| !line.words.is_empty()));
        }
    }
}
