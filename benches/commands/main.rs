//! Times whole processes of suture beside `pulumi` and a synced copy, and prints Markdown tables.
//!
//! `cargo bench --bench commands [-- [--smoke] GROUP...]`. It needs GNU `time`, `dd`, .ci/install-pulumi and,
//! for stacks in S3, .ci/install-servers.
//! `--smoke` runs each command once on tiny states, which tries the benchmark itself and measures nothing.

mod bucket;
mod generate;
mod groups;
mod lsp;
mod remote;
mod report;
mod runner;
mod search;
mod stacks;
mod support;
mod work;

use std::process::ExitCode;

use groups::{Bench, GROUPS};
use report::Report;
use runner::Runner;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<ExitCode> {
    let (flags, filters): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    let names = GROUPS.map(|(name, _)| name);
    if let Some(unknown) = filters.iter().find(|filter| !names.contains(&filter.as_str())) {
        return Err(format!("there is no group {unknown}, only {}", names.join(", ")).into());
    }
    let is_smoke = flags.iter().any(|flag| flag == "--smoke");
    let mut bench = Bench { runner: Runner::new(is_smoke)?, report: Report::default(), is_smoke };
    for (name, run) in GROUPS {
        if filters.is_empty() || filters.iter().any(|filter| filter == name) {
            run(&mut bench);
        }
    }
    print!("{}", bench.report);
    Ok(if bench.report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
