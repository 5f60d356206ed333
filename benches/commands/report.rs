//! The results as Markdown.

use std::collections::HashSet;
use std::fmt::{self, Formatter};

use crate::runner::Measurement;
use crate::stacks::State;
use crate::work::Work;

const MEGABYTE: f64 = 1e6;

/// One side of a comparison. Work that failed has no measurement.
pub struct Side {
    pub work: Work,
    pub state: State,
    pub measurement: Option<Measurement>,
}

pub struct Row {
    pub ours: Side,
    pub other: Side,
}

#[derive(Default)]
pub struct Report {
    rows: Vec<Row>,
    /// Those of groups that have columns of their own. One that failed is absent.
    tables: Vec<Option<String>>,
}

impl Report {
    pub fn add(&mut self, row: Row) {
        self.rows.push(row);
    }

    pub fn add_table(&mut self, table: crate::Result<String>) {
        self.tables.push(table.inspect_err(|error| eprintln!("FAILED: {error}")).ok());
    }

    pub fn has_failures(&self) -> bool {
        self.sides().any(|side| side.measurement.is_none()) || self.tables.contains(&None)
    }

    fn sides(&self) -> impl Iterator<Item = &Side> {
        self.rows.iter().flat_map(|row| [&row.ours, &row.other])
    }

    fn times(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | Resources | Time | Compared with | Its time | Ratio |")?;
        writeln!(f, "|---|---|--:|---|--:|--:|")?;
        for Row { ours, other } in &self.rows {
            let baseline = if other.state == ours.state { other.work.to_string() } else { other.state.to_string() };
            write!(f, "| {} | {} | {} | {baseline} | {} | ", ours.work, ours.state, time(ours), time(other))?;
            let (Some(our), Some(its)) = (ours.measurement, other.measurement) else {
                writeln!(f, "failed |")?;
                continue;
            };
            match other.work {
                Work::Pulumi(_) => writeln!(f, "{:.1}× as fast |", its.time.div_duration_f64(our.time))?,
                _ => writeln!(f, "{:.2}× the time |", our.time.div_duration_f64(its.time))?,
            }
        }
        Ok(())
    }

    fn memory(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Work | Resources | Uncompressed | Peak memory | Ratio |")?;
        writeln!(f, "|---|---|--:|--:|--:|")?;
        let mut seen = HashSet::new();
        for Side { work, state, measurement } in self.sides().filter(|side| seen.insert((side.work, side.state))) {
            if let Some(Measurement { peak: Some(peak), size, .. }) = *measurement {
                let [size, peak] = [size, peak].map(|bytes| bytes as f64 / MEGABYTE);
                writeln!(f, "| {work} | {state} | {size:.1} MB | {peak:.1} MB | {:.2} |", peak / size)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.rows.is_empty() {
            self.times(f)?;
            writeln!(f)?;
            self.memory(f)?;
        }
        self.tables.iter().flatten().try_for_each(|table| write!(f, "\n{table}"))
    }
}

fn time(side: &Side) -> String {
    side.measurement.map_or("failed".to_owned(), |measured| format!("{:.1} ms", measured.time.as_secs_f64() * 1e3))
}
