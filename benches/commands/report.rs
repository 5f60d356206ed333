//! The results as Markdown.

use std::collections::HashSet;
use std::fmt::{self, Formatter};

use crate::runner::{Measurement, Memory};
use crate::stacks::State;
use crate::work::Work;

const MEGABYTE: f64 = 1e6;
/// Peak memory may be this many times the state's uncompressed size, plus the allowance.
const MEMORY_FACTOR: f64 = 1.5;
const MEMORY_ALLOWANCE: f64 = 30.0 * MEGABYTE;

#[derive(Clone, Copy)]
pub enum Target {
    /// At least this many times as fast as the other.
    Faster(f64),
    /// At most this many times the other's time.
    Within(f64),
    None,
}

/// One side of a comparison. Work that failed has no measurement.
pub struct Side {
    pub work: Work,
    pub state: State,
    pub measurement: Option<Measurement>,
}

pub struct Row {
    pub ours: Side,
    pub other: Side,
    pub target: Target,
    pub memory: Memory,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<Row>,
}

impl Report {
    pub fn add(&mut self, row: Row) {
        self.rows.push(row);
    }

    pub fn has_failures(&self) -> bool {
        self.sides().any(|side| side.measurement.is_none())
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.rows.iter().flat_map(|row| [&row.ours, &row.other])
    }

    fn times(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | Resources | Time | Compared with | Its time | Ratio | Target | Result |")?;
        writeln!(f, "|---|---|--:|---|--:|--:|---|---|")?;
        for Row { ours, other, target, memory } in &self.rows {
            let baseline = if other.state == ours.state { other.work.to_string() } else { other.state.to_string() };
            let idle = if *memory == Memory::Idle { ", idle memory" } else { "" };
            write!(f, "| {} | {}{idle} | {} | {baseline} | {} | ", ours.work, ours.state, time(ours), time(other))?;
            let (Some(our), Some(its)) = (ours.measurement, other.measurement) else {
                writeln!(f, "| | failed |")?;
                continue;
            };
            let (cost, speed) = (our.time.div_duration_f64(its.time), its.time.div_duration_f64(our.time));
            match (*target, other.work) {
                (Target::Faster(least), _) => {
                    writeln!(f, "{speed:.1}× as fast | at least {least} | {} |", verdict(speed >= least))
                }
                (Target::Within(most), _) => {
                    writeln!(f, "{cost:.2}× the time | at most {most} | {} |", verdict(cost <= most))
                }
                (Target::None, Work::Pulumi(_)) => writeln!(f, "{speed:.1}× as fast | none | |"),
                (Target::None, _) => writeln!(f, "{cost:.2}× the time | none | |"),
            }?;
        }
        Ok(())
    }

    fn memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | Resources | Uncompressed | Peak memory | Ratio | Target: 1.5× + 30 MB | Result |")?;
        writeln!(f, "|---|---|--:|--:|--:|--:|---|")?;
        let mut seen = HashSet::new();
        for Side { work, state, measurement } in self.sides().filter(|side| seen.insert((side.work, side.state))) {
            if let Some(Measurement { peak: Some(peak), size, .. }) = *measurement {
                let (peak, size) = (peak as f64, size as f64);
                let limit = MEMORY_FACTOR * size + MEMORY_ALLOWANCE;
                let [size, peak, limit] = [size, peak, limit].map(|bytes| bytes / MEGABYTE);
                let (ratio, result) = (peak / size, verdict(peak <= limit));
                writeln!(
                    f,
                    "| {work} | {state} | {size:.1} MB | {peak:.1} MB | {ratio:.2} | {limit:.1} MB | {result} |"
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.times(f)?;
        writeln!(f)?;
        self.memory(f)
    }
}

fn time(side: &Side) -> String {
    side.measurement.map_or("failed".to_owned(), |measured| format!("{:.1} ms", measured.time.as_secs_f64() * 1e3))
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}
