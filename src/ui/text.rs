//! Text for a terminal: escaped, coloured and aligned.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use suture_engine::base::text::is_hidden;

/// Text from a state, made harmless to print within a line.
pub fn safe(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.contains(is_hidden) {
        return text.into();
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// A message made [safe], but for the line breaks before its own further lines, which are indented.
///
/// Any other is a name's. So nothing from a state can start a line, or pass for a hint or a fix.
pub fn safe_lines(text: &str) -> String {
    let mut lines = text.split('\n');
    let mut shown = safe(lines.next().unwrap_or_default()).into_owned();
    for line in lines {
        let is_advice = ["hint:", "fix "].iter().any(|label| line.trim_start().starts_with(label));
        shown += if line.starts_with("  ") && !is_advice { "\n" } else { "\\n" };
        shown += &safe(line);
    }
    shown
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
    Accent,
}

/// Colours for one stream, or none.
#[derive(Clone, Copy)]
pub struct Palette {
    is_on: bool,
}

impl Palette {
    pub(super) fn new(is_on: bool) -> Self {
        Self { is_on }
    }

    /// `text`, made [safe], in a tone.
    pub fn paint(self, tone: Tone, text: &str) -> impl fmt::Display {
        let style = match tone {
            _ if !self.is_on => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Good => AnsiColor::Green.on_default(),
            Tone::Warning => AnsiColor::Yellow.on_default().bold(),
            Tone::Bad => AnsiColor::Red.on_default().bold(),
            Tone::Accent => AnsiColor::Cyan.on_default(),
        };
        fmt::from_fn(
            move |f| if self.is_on { write!(f, "{style}{}{style:#}", safe(text)) } else { f.write_str(&safe(text)) },
        )
    }
}

/// Rows in aligned columns, each line starting with `margin`. Cells are made [safe].
pub fn table<const N: usize>(
    out: &mut dyn Write,
    margin: &str,
    header: [&str; N],
    rows: &[[String; N]],
) -> io::Result<()> {
    let lines =
        || std::iter::once(header.map(safe)).chain(rows.iter().map(|row| row.each_ref().map(|cell| safe(cell))));
    let widths =
        lines().fold([0; N], |widths, line| std::array::from_fn(|at| widths[at].max(line[at].chars().count())));
    for line in lines() {
        let mut text = String::from(margin);
        for (cell, width) in line.iter().zip(widths) {
            text.push_str(cell);
            text.extend(std::iter::repeat_n(' ', width + 2 - cell.chars().count()));
        }
        writeln!(out, "{}", text.trim_end())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_cannot_drive_the_terminal() {
        assert_eq!(safe("a\u{1b}[2J\n\u{9b}\u{202E}é🚀"), "a\\u{1b}[2J\\n\\u{9b}\\u{202e}é🚀");
        assert_eq!(safe_lines("a:\r\n  b\nc\n  hint: d\n"), "a:\\r\n  b\\nc\\n  hint: d\\n");
    }
}
