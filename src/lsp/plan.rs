//! Plans: errors by line, and completion of the word at the cursor.

use std::path::Path;

use lsp_types::{CompletionItem, CompletionList, Diagnostic, Position, TextEdit};
use suture_engine::json::Span;
use suture_engine::plan::{self, Line};

use super::completion::MOST_ITEMS;
use super::file::{File, path_of};
use crate::app::failure::{Failure, Result};

/// The text is split again after each error in its quoting.
const MOST_QUOTING_ERRORS: usize = 50;

/// The command line knows what a line's words mean.
pub trait PlanLines {
    /// Fails as `state apply` would, before it reads a file or a state.
    fn check(&mut self, words: &[String]) -> Result<()>;

    /// The words that start with `typed` and may follow `before` in `line`, each with what it stands for.
    fn complete(&self, line: &[String], before: &[String], typed: &str, folder: &Path)
    -> Vec<(String, Option<String>)>;
}

pub fn diagnostics(file: &File, commands: &mut dyn PlanLines) -> Vec<Diagnostic> {
    let mark = file.byte_order_mark();
    let text = String::from_utf8_lossy(&file.text.bytes[mark..]);
    let mut rows: Vec<&str> = text.split_inclusive('\n').collect();
    let mut start = mark;
    let spans: Vec<Span> = (rows.iter())
        .map(|row| {
            start += row.len();
            start - row.len()..start - row.len() + row.trim_end().len()
        })
        .collect();
    let error = |number: usize, failure: Failure| {
        let hints: String = failure.hints.iter().map(|hint| format!("; {hint}")).collect();
        file.error(spans.get(number - 1), &(failure.message + &hints))
    };

    let mut diagnostics = Vec::new();
    while diagnostics.len() < MOST_QUOTING_ERRORS {
        match plan::split(&rows.concat()) {
            Ok(lines) => {
                for Line { number, words, .. } in lines {
                    diagnostics.extend(commands.check(&words).err().map(|failure| error(number, failure)));
                }
                break;
            }
            Err(fault) => {
                let (number, message) = (fault.position.line, fault.fault.to_string());
                diagnostics.push(error(number, Failure { message, ..Failure::from(fault) }));
                // With that row left out, the others can be checked.
                match rows.get_mut(number - 1) {
                    Some(row) if *row != " \n" => *row = " \n",
                    _ => break,
                }
            }
        }
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.range.start);
    diagnostics
}

pub fn complete(file: &File, position: Position, commands: &dyn PlanLines) -> Option<CompletionList> {
    let (text, cursor) = (str::from_utf8(&file.text.bytes).ok()?, file.text.offset(position));
    let command = command_around(text, cursor, file.byte_order_mark());
    let (start, before) = last_word(text.get(command.start..cursor)?)?;
    let start = command.start + start;
    let quote = text[start..cursor].chars().next().filter(|first| ['\'', '"'].contains(first));
    let typed = &text[start + usize::from(quote.is_some())..cursor];
    // An editor closes a quote as soon as it is opened.
    let end = cursor + usize::from(quote.is_some_and(|quote| text[cursor..].starts_with(quote)));

    // A `--stack` counts wherever it is in the line.
    let line = words_of(&text[command]).unwrap_or_else(|| before.clone());
    let path = path_of(&file.uri)?;
    let range = file.text.range(&(start..end));
    let item = |(word, detail): (String, Option<String>)| CompletionItem {
        text_edit: Some(TextEdit::new(range, plan::quote(&word).to_string()).into()),
        filter_text: Some(quote.into_iter().chain(word.chars()).collect()),
        label: word,
        detail,
        ..CompletionItem::default()
    };
    let items = commands.complete(&line, &before, typed, path.parent()?).into_iter().take(MOST_ITEMS).map(item);
    Some(CompletionList { is_incomplete: true, items: items.collect() })
}

/// The cursor's row, with the rows that backslashes join to it.
fn command_around(text: &str, cursor: usize, first: usize) -> Span {
    let ends_command = |at: &usize| !text[..*at].trim_end_matches('\r').ends_with('\\');
    let breaks = || text.match_indices('\n').map(|(at, _)| at).filter(ends_command);
    let start = breaks().take_while(|at| *at < cursor).last().map_or(first, |at| at + 1);
    start..breaks().find(|at| *at >= cursor).unwrap_or(text.len())
}

fn words_of(command: &str) -> Option<Vec<String>> {
    Some(plan::split(command).ok()?.pop().map(|line| line.words).unwrap_or_default())
}

/// Where the last word of an unfinished command starts, and the words before it. A comment has none.
fn last_word(command: &str) -> Option<(usize, Vec<String>)> {
    const PROBE: &str = "x";
    let starts = command.rmatch_indices([' ', '\t', '\n']).map(|(at, _)| at + 1).chain([0]);
    for start in starts {
        // A space parts two words only if what follows it is read as a word of its own.
        if let Some(mut words) = words_of(&format!("{}{PROBE}", &command[..start]))
            && words.pop().is_some_and(|last| last == PROBE)
        {
            return (!command[start..].starts_with('#')).then_some((start, words));
        }
    }
    None
}
