//! A result for people to read: on the terminal as it comes, or gathered into a pull request's comment.

use std::io::{self, Write};

use super::{Palette, Ui};
use crate::app::failure::{Failure, Result};

/// In bytes. GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// For a pull request's comment
    Markdown,
}

#[derive(clap::Args, Clone, Copy, Default)]
pub struct FormatFlag {
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

impl FormatFlag {
    pub fn is_markdown(self) -> bool {
        self.format == Format::Markdown
    }

    /// Call it before any work is done, since it refuses flags that do not go together.
    pub fn page(self, ui: Ui, shows_secrets: bool) -> Result<Page> {
        if self.is_markdown() && ui.json {
            return Err(Failure::usage("--format markdown cannot be used with --json"));
        }
        if self.is_markdown() && shows_secrets {
            return Err(Failure::usage("--format markdown is for publishing, and cannot be used with --show-secrets"));
        }
        Ok(Page { ui, comment: self.is_markdown().then(Vec::new) })
    }
}

pub struct Page {
    ui: Ui,
    comment: Option<Vec<u8>>,
}

impl Page {
    /// As [`Ui::print`].
    pub fn print(&mut self, write: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>) -> Result<()> {
        match &mut self.comment {
            Some(comment) => {
                write(comment, Palette::new(false)).map_err(|error| Failure::io("write the result", error))
            }
            None => self.ui.print(write),
        }
    }

    /// Adds to a comment what the terminal gets on stderr, since the comment's readers do not see that.
    pub fn note(&mut self, label: &str, message: &str) {
        if let Some(comment) = &mut self.comment {
            comment.extend(format!("{label}: {}\n", super::safe_lines(message)).bytes());
        }
    }

    /// Only a comment has the `heading`, which must hold no text from a state.
    pub fn finish(self, heading: &str) -> Result<()> {
        match self.comment {
            Some(text) => {
                self.ui.print(|out, _| out.write_all(comment(heading, &String::from_utf8_lossy(&text)).as_bytes()))
            }
            None => Ok(()),
        }
    }
}

/// All of `text` goes in a code block that nothing in it can close. Only there does a name make no link, mention
/// nobody and hold no HTML.
fn comment(heading: &str, text: &str) -> String {
    let (mut block, mut lines) = (String::new(), text.lines().peekable());
    let longest_run = |text: &str| text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let mut fence = 3;
    while let Some(line) =
        lines.next_if(|line| block.len() + line.len() + 2 * fence.max(longest_run(line)) < LONGEST_COMMENT)
    {
        fence = fence.max(longest_run(line) + 1);
        // A diff is coloured by the first column.
        let (margin, rest) = line.split_at(line.len() - line.trim_start_matches(' ').len());
        match rest.split_at_checked(1).filter(|(sign, rest)| matches!(*sign, "+" | "-") && rest.starts_with(' ')) {
            Some((sign, rest)) => block.extend([sign, margin, rest, "\n"]),
            None => block.extend([line, "\n"]),
        }
    }
    let fence = "`".repeat(fence);
    let mut comment = format!("### {heading}\n");
    if !block.is_empty() {
        comment += &format!("\n{fence}diff\n{block}{fence}\n");
    }
    if let left @ 1.. = lines.count() {
        comment += &format!("\nCut short, without {}.\n", suture_engine::base::text::count(left, "more line"));
    }
    comment
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_closes_the_block() {
        assert_eq!(comment("A", "  - a\n````\n"), "### A\n\n`````diff\n-   a\n````\n`````\n");
    }

    #[test]
    fn a_long_result_is_cut_and_says_so() {
        let long = comment("A", &"123456789\n".repeat(10_000));
        assert!(
            long.len() < 65_536 && long.ends_with("```\n\nCut short, without 4001 more lines.\n"),
            "{}",
            &long[59_000..]
        );
    }
}
