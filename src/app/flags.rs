//! The flags that every command takes.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use suture_engine::BackendUrl;
use suture_engine::base::names::StackRef;
use suture_engine::state::Limits;

/// Which state is meant.
#[derive(Args, Clone, Default)]
pub struct Place {
    /// The stack, as STACK or ORGANIZATION/PROJECT/STACK [default: the selected one]
    #[arg(short, long, global = true)]
    pub stack: Option<StackRef>,

    /// The backend [default: the one that Pulumi would use]
    #[arg(long, global = true, value_name = "URL")]
    pub backend: Option<BackendUrl>,

    /// Work on a loose export or checkpoint instead of a stack; `-` filters stdin to stdout
    #[arg(long, global = true, value_name = "PATH")]
    pub state_file: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    #[command(flatten)]
    pub place: Place,

    /// Run as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub cwd: Option<PathBuf>,

    /// Print the result as JSON
    #[arg(short, long, global = true)]
    pub json: bool,

    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: Color,

    /// Never prompt
    #[arg(long, global = true)]
    pub non_interactive: bool,

    /// The largest state to read, as stored and as decompressed [default: 1G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size, hide_short_help = true)]
    max_size: Option<u64>,

    /// The deepest nesting of values to read [default: 500]
    #[arg(long, global = true, value_name = "LEVELS", hide_short_help = true)]
    max_depth: Option<usize>,

    #[command(flatten)]
    pub pulumi: PulumiFlags,

    /// Such as `suture state delete`.
    #[arg(skip)]
    pub command_name: String,
}

/// Pulumi's own global flags, accepted so that its scripts run unchanged. Those that are private have no effect.
#[derive(Args)]
pub struct PulumiFlags {
    #[arg(short = 'Q', long, global = true, hide = true)]
    pub fully_qualify_stack_names: bool,
    // `state move` has a flag of this name, and its values arrive here too.
    #[arg(long, global = true, hide = true, value_parser = FORMATS)]
    output: Vec<String>,
    #[arg(long, global = true, hide = true)]
    disable_integrity_checking: bool,
    #[arg(short, long, global = true, hide = true)]
    emoji: bool,
    #[arg(long, global = true, hide = true)]
    logtostderr: bool,
    #[arg(long, global = true, hide = true)]
    logflow: bool,
    #[arg(short, long, global = true, hide = true)]
    verbose: Option<i64>,
    #[arg(long, global = true, hide = true)]
    tracing: Option<String>,
    #[arg(long, global = true, hide = true)]
    tracing_header: Option<String>,
    #[arg(long, global = true, hide = true)]
    otel_traces: Option<String>,
    #[arg(long, global = true, hide = true)]
    profiling: Option<String>,
    #[arg(long, global = true, hide = true)]
    memprofilerate: Option<i64>,
}

/// The values of Pulumi's `--output`.
pub const FORMATS: [&str; 2] = ["json", "default"];

impl PulumiFlags {
    pub fn asks_for_json(&self) -> bool {
        self.output.iter().rfind(|value| FORMATS.contains(&value.as_str())).is_some_and(|format| format == "json")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Color {
    Auto,
    Always,
    #[value(alias = "raw")]
    Never,
}

impl Global {
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.max_size = self.max_size.unwrap_or(limits.max_size);
        limits.max_depth = self.max_depth.unwrap_or(limits.max_depth);
        limits
    }
}

pub const VARIABLE_PREFIX: &str = "PULUMI_OPTION_";

/// `--dry-run` has `PULUMI_OPTION_DRY_RUN`.
pub fn variable_of(flag: &str) -> String {
    format!("{VARIABLE_PREFIX}{}", flag.to_ascii_uppercase().replace('-', "_"))
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim().to_ascii_uppercase();
    let power = ["", "K", "M", "G"].iter().position(|known| *known == unit.trim_end_matches(['I', 'B']));
    let size = number.parse::<u64>().ok().zip(power).and_then(|(number, power)| number.checked_mul(1 << (10 * power)));
    size.ok_or("write a number of bytes, or one like 500M or 4G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_units() {
        assert_eq!(["7", "2k", "3MB", "4GiB"].map(parse_size), [Ok(7), Ok(2 << 10), Ok(3 << 20), Ok(4 << 30)]);
        assert!(["", "G", "1.5G", "99999999999G"].iter().all(|text| parse_size(text).is_err()));
    }
}
