//! The terminal. Results go to stdout; progress, warnings and errors to stderr.

mod comment;
mod counter;
pub mod diff;
pub mod findings;
pub mod hints;
mod menu;
mod progress;
mod prompt;
mod text;
mod transfers;
pub mod tree;
pub mod values;

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

pub use comment::FormatFlag;
pub use counter::Counter;
pub use progress::Progress;
use serde::Serialize;
pub use suture_engine::base::text::ago;
pub use text::{Palette, Tone, safe, safe_lines, table};
pub use transfers::Transfers;

use crate::app::failure::{Failure, Result};
use crate::app::flags::{Color, Global};

/// Set by the systems that Pulumi takes for CI, where a terminal has nobody in front of it.
const CI_VARIABLES: [&str; 7] =
    ["CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "BUILDKITE", "JENKINS_URL", "TEAMCITY_VERSION"];

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Ui {
    pub json: bool,
    may_prompt: bool,
    out: Palette,
    err: Palette,
}

impl Ui {
    pub fn new(global: &Global) -> Self {
        let palette = |automatic: anstream::ColorChoice| match global.color {
            Color::Auto => Palette::new(automatic != anstream::ColorChoice::Never),
            chosen => Palette::new(chosen == Color::Always),
        };
        let is_set = |name: &&str| std::env::var_os(name).is_some_and(|value| !value.is_empty() && value != "false");
        let is_unattended =
            CI_VARIABLES.iter().any(is_set) || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self {
            json: global.json || global.pulumi.asks_for_json(),
            may_prompt: !global.non_interactive
                && !is_unattended
                && io::stdin().is_terminal()
                && io::stderr().is_terminal(),
            out: palette(anstream::AutoStream::choice(&io::stdout())),
            err: palette(anstream::AutoStream::choice(&io::stderr())),
        }
    }

    /// Whether someone is there to answer questions, by Pulumi's rule.
    pub fn is_interactive(self) -> bool {
        self.may_prompt && io::stdout().is_terminal()
    }

    /// Writes a result. Text from a state must go through [`safe`] or the palette.
    pub fn print(self, write: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>) -> Result<()> {
        if self.is_commenting() {
            self.comment(write);
            return Ok(());
        }
        HAS_PRINTED.store(true, Ordering::Relaxed);
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let failure = |error: io::Error| match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::new("standard output was closed before all of the result was read"),
            _ => Failure::io("write to standard output", error),
        };
        let printed = write(&mut out, self.out).and_then(|()| out.flush());
        printed.map_err(|error| Failure { is_fatal: true, ..failure(error) })
    }

    /// Whether any result has been written.
    pub fn has_printed(self) -> bool {
        HAS_PRINTED.load(Ordering::Relaxed)
    }

    /// A result of one or more lines of plain text.
    pub fn print_line(self, line: impl Display) -> Result<()> {
        self.print(|out, _| writeln!(out, "{}", safe_lines(&line.to_string())))
    }

    pub fn print_json(self, value: &impl Serialize) -> Result<()> {
        self.print(|out, _| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }

    /// As [`Ui::print`], to stderr. If that fails there is nowhere to say so.
    pub fn eprint(self, write: impl FnOnce(&mut dyn Write, Palette) -> io::Result<()>) {
        let mut err = BufWriter::new(io::stderr().lock());
        let _ = write(&mut err, self.err).and_then(|()| err.flush());
    }

    /// As [`Ui::eprint`], for what the readers of a comment need too.
    pub fn eprint_and_comment(self, write: impl Fn(&mut dyn Write, Palette) -> io::Result<()>) {
        self.comment(&write);
        self.eprint(write);
    }

    pub fn status(self, message: impl Display) {
        self.eprint(|err, _| writeln!(err, "{}", safe_lines(&message.to_string())));
    }

    pub fn warn(self, message: impl Display) {
        self.labelled(Tone::Warning, "warning:", message);
    }

    pub fn error(self, message: impl Display) {
        self.labelled(Tone::Bad, "error:", message);
    }

    pub fn hint(self, message: impl Display) {
        self.labelled(Tone::Accent, "hint:", message);
    }

    fn labelled(self, tone: Tone, label: &str, message: impl Display) {
        self.eprint_and_comment(|err, palette| {
            writeln!(err, "{} {}", palette.paint(tone, label), safe_lines(&message.to_string()))
        });
    }
}
