//! `--format markdown`: all that a command prints, warns of and fails with, gathered into a pull request's comment.

use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::ArgMatches;

use super::{Palette, Ui};
use crate::app::failure::{Exit, Failure, Result};

/// In bytes. GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;

/// The comment so far, if one is being made. Like standard output, it belongs to the process.
static COMMENT: Mutex<Option<Comment>> = Mutex::new(None);

#[derive(Default)]
struct Comment {
    heading: Option<&'static str>,
    text: Vec<u8>,
}

fn current() -> MutexGuard<'static, Option<Comment>> {
    COMMENT.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// For a pull request's comment
    Markdown,
}

/// A command that has this flag needs to do nothing else.
#[derive(clap::Args, Clone, Copy, Default)]
pub struct FormatFlag {
    /// How to print the result
    #[arg(long, default_value = "text", hide_short_help = true)]
    format: Format,
}

impl Ui {
    /// Starts a comment if the command's flags ask for one.
    pub fn begin_comment(self, mut matches: &ArgMatches) -> Result<()> {
        while let Some((_, own)) = matches.subcommand() {
            matches = own;
        }
        let is_on = |flag: &str| matches!(matches.try_get_one::<bool>(flag), Ok(Some(true)));
        let refuse = |flag: &str| Err(Failure::usage(format!("--format markdown cannot be used with {flag}")));
        if !matches!(matches.try_get_one("format"), Ok(Some(Format::Markdown))) {
            Ok(())
        } else if self.json {
            refuse("--json")
        } else if is_on("show_secrets") {
            refuse("--show-secrets")
        } else {
            *current() = Some(Comment { heading: is_on("dry_run").then_some("Dry run"), text: Vec::new() });
            Ok(())
        }
    }

    pub fn is_commenting(self) -> bool {
        current().is_some()
    }

    /// Sums the result up. Only a comment shows it.
    pub fn heading(self, heading: &'static str) {
        if let Some(comment) = &mut *current() {
            comment.heading = Some(heading);
        }
    }

    /// Adds to the comment, if there is one.
    pub(super) fn comment(self, write: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>) {
        let mut text = Vec::new();
        // Writing to memory cannot fail. The lock is not held meanwhile, since `write` may warn.
        if self.is_commenting() && write(&mut text, Palette::new(false)).is_ok() {
            current().iter_mut().for_each(|comment| comment.text.append(&mut text));
        }
    }

    /// Prints the comment, if there is one, of a command that has ended.
    pub fn end_comment(self, has_failed: bool, exit: Exit) -> Exit {
        let Some(Comment { heading, text }) = current().take() else { return exit };
        let heading = if has_failed { "Failed" } else { heading.unwrap_or("Done") };
        let markdown = markdown(heading, &String::from_utf8_lossy(&text));
        self.print(|out, _| out.write_all(markdown.as_bytes())).map_or_else(|failure| failure.report(self), |()| exit)
    }
}

/// All of `text` goes in a code block that nothing in it can close. Only there does a name make no link, mention
/// nobody and hold no HTML.
fn markdown(heading: &str, text: &str) -> String {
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
        assert_eq!(markdown("A", "  - a\n````\n"), "### A\n\n`````diff\n-   a\n````\n`````\n");
    }

    #[test]
    fn a_long_result_is_cut_and_says_so() {
        let long = markdown("A", &"123456789\n".repeat(10_000));
        assert!(
            long.len() < 65_536 && long.ends_with("```\n\nCut short, without 4001 more lines.\n"),
            "{}",
            &long[59_000..]
        );
    }
}
