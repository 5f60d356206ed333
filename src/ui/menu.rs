//! Questions that only Escape or Ctrl-C cancels, and that leave the command running when they do.
//!
//! dialoguer's own menu ends at the letter `q`, and its Ctrl-C ends the process with all earlier answers.

use std::io;

use dialoguer::console::{Key, Term, measure_text_width};

use super::{Ui, safe};
use crate::app::failure::{Failure, Result};

/// Ask only if [`Ui::is_interactive`]. `None` means that the user cancelled.
impl Ui {
    /// Returns the index of the choice.
    pub fn menu(self, question: &str, choices: &[impl AsRef<str>]) -> Result<Option<usize>> {
        menu(&Term::stderr(), question, choices).map_err(|error| Failure::io("read the answer", error))
    }

    /// One line of text.
    pub fn line(self, question: &str) -> Result<Option<String>> {
        line(&Term::stderr(), question).map_err(|error| Failure::io("read the answer", error))
    }
}

fn menu(terminal: &Term, question: &str, choices: &[impl AsRef<str>]) -> io::Result<Option<usize>> {
    terminal.write_line(&safe(question))?;
    let mut current = 0;
    loop {
        let (width, mut rows) = (usize::from(terminal.size().1).max(1), 0);
        for (index, choice) in choices.iter().enumerate() {
            let line = format!("{} {}", if index == current { '>' } else { ' ' }, safe(choice.as_ref()));
            rows += measure_text_width(&line).div_ceil(width);
            terminal.write_line(&line)?;
        }
        let key = terminal.read_key_raw()?;
        terminal.clear_last_lines(rows)?;
        match key {
            Key::ArrowDown | Key::Tab => current = (current + 1) % choices.len(),
            Key::ArrowUp | Key::BackTab => current = (current + choices.len() - 1) % choices.len(),
            Key::Enter => {
                terminal.write_line(&format!("  {}", safe(choices[current].as_ref())))?;
                return Ok(Some(current));
            }
            Key::Escape | Key::CtrlC => return Ok(None),
            _ => {}
        }
    }
}

fn line(terminal: &Term, question: &str) -> io::Result<Option<String>> {
    terminal.write_str(&format!("{}: ", safe(question)))?;
    let mut text = String::new();
    loop {
        match terminal.read_key_raw()? {
            Key::Char(letter) if !letter.is_control() => {
                text.push(letter);
                terminal.write_str(&letter.to_string())?;
            }
            Key::Backspace if text.pop().is_some() => terminal.clear_chars(1)?,
            Key::Enter => return terminal.write_line("").map(|()| Some(text)),
            Key::Escape | Key::CtrlC => return terminal.write_line("").map(|()| None),
            _ => {}
        }
    }
}
