//! The group `remote`: commands on stacks in S3 behind 50 ms of latency, beside Pulumi's.

use std::fmt::Write;
use std::time::{Duration, Instant};

use crate::Result;
use crate::bucket::{self, Bucket, LATENCY, Objects};
use crate::generate::child_urn;
use crate::groups::Bench;
use crate::runner::Runner;
use crate::stacks::{SOURCE, Shape, State};
use crate::support::proxy::Traffic;
use crate::work::{Program, Verb};

/// About 4 MB.
const RESOURCES: usize = 1000;
const EARLIER_EDITS: usize = 12;
const LISTED_STACKS: usize = 200;
const RESOURCES_PER_LISTED_STACK: usize = 20;
const ROUNDS: usize = 5;
/// No further round of a command begins after this time.
const BUDGET: Duration = Duration::from_secs(15);
const EXPORT: &str = "before.json";

/// What shows that a command did its work.
#[derive(Clone, Copy)]
enum Effect<'a> {
    Writes,
    Prints(&'a str),
}

struct Table<'a> {
    runner: &'a Runner,
    rounds: usize,
    text: String,
}

pub fn run(bench: &mut Bench) {
    let table = measure(bench);
    bench.report.add_table(table);
}

fn measure(bench: &mut Bench) -> Result<String> {
    let (state, small) =
        (bench.state(RESOURCES, Shape::Services), State::new(RESOURCES_PER_LISTED_STACK, Shape::Services));
    let stacks = if bench.is_smoke { 3 } else { LISTED_STACKS };
    let many = bucket::many_stacks(&mut bench.runner, small, stacks)?;
    let edited = after_edits(&mut bench.runner, state)?;

    let text = "| Work | Time | Round trips | Sent | Received | Ratio |\n|---|--:|--:|--:|--:|--:|\n".to_owned();
    let mut table = Table { runner: &bench.runner, rounds: if bench.is_smoke { 1 } else { ROUNDS }, text };
    let [rename, moving, verify, export] =
        [Verb::Rename, Verb::Move, Verb::Verify, Verb::Export].map(|verb| verb.arguments(state).join(" "));
    let on_source = |line: &str| format!("{line} --stack {SOURCE}");
    table.compare(&edited, [("rename", &rename, Effect::Writes); 2])?;
    table
        .compare(&edited, [("verify", &verify, Effect::Prints(SOURCE)), ("export", &export, Effect::Prints("urn"))])?;
    let log = ("log", &*on_source("state log"), Effect::Prints("edit-0"));
    table.compare(&edited, [log, ("history", &on_source("stack history"), Effect::Prints("never"))])?;
    let import = ("import", &*on_source(&format!("stack import --file {EXPORT}")), Effect::Writes);
    table.compare(&edited, [("undo", &on_source("state undo --yes"), Effect::Writes), import])?;
    table.compare(&edited, [("move, two keys", &moving, Effect::Writes); 2])?;
    let last = format!("stack-{}", stacks - 1);
    table.compare(&many, [(&format!("ls of {stacks} stacks"), "stack ls", Effect::Prints(&last)); 2])?;
    Ok(table.text)
}

/// The backend after some renames of one resource. The state before the last is left in the project, as an export.
fn after_edits(runner: &mut Runner, state: State) -> Result<Objects> {
    let bucket = Bucket::with(&bucket::two_stacks(runner, state)?)?;
    let run = |line: String| {
        let command = bucket.command(runner, Program::Suture, &format!("{line} --stack {SOURCE}"), true)?;
        bucket.time(runner, command, Duration::ZERO)
    };
    let mut name = child_urn(0, 1);
    for edit in 0..EARLIER_EDITS {
        if edit == EARLIER_EDITS - 1 {
            run(format!("stack export --file {EXPORT}"))?;
        }
        run(format!("state rename {name} edit-{edit} --yes"))?;
        name = format!("edit-{edit}");
    }
    bucket.objects()
}

impl Table<'_> {
    /// Adds a row for suture's work and one for Pulumi's, each given as a title, a command line and its effect.
    fn compare(&mut self, objects: &Objects, [ours, theirs]: [(&str, &str, Effect<'_>); 2]) -> Result<()> {
        let our = self.sample(objects, Program::Suture, ours.1, ours.2)?;
        let their = self.sample(objects, Program::Pulumi, theirs.1, theirs.2)?;
        let ratio = format!("{:.1}× as fast", their.0.div_duration_f64(our.0));
        for (title, (time, traffic), ratio) in
            [(ours.0.to_owned(), our, ratio), (format!("pulumi {}", theirs.0), their, String::new())]
        {
            let ([sent, received], trips) =
                ([traffic.sent, traffic.received].map(|it| it as f64 / 1e6), traffic.serial);
            let row =
                format!("| {title} | {} ms | {trips} | {sent:.2} MB | {received:.2} MB | {ratio} |", time.as_millis());
            eprintln!("{row}");
            writeln!(self.text, "{row}")?;
        }
        Ok(())
    }

    /// The median time, and the traffic with the fewest round trips: a busy machine can only add to their count.
    fn sample(
        &self,
        objects: &Objects,
        program: Program,
        line: &str,
        effect: Effect<'_>,
    ) -> Result<(Duration, Traffic)> {
        let (start, mut samples, mut bucket) = (Instant::now(), Vec::new(), Bucket::with(objects)?);
        let source = bucket::checkpoint_key(SOURCE)?;
        let writes = matches!(effect, Effect::Writes);
        while samples.is_empty() || samples.len() < self.rounds && start.elapsed() < BUDGET {
            if writes && !samples.is_empty() {
                bucket = Bucket::with(objects)?;
            }
            let command = bucket.command(self.runner, program, line, writes || program == Program::Pulumi)?;
            samples.push(bucket.time(self.runner, command, LATENCY)?);
            let has_effect = match effect {
                Effect::Writes => !objects.contains(&(source.clone(), bucket.read(&source)?)),
                Effect::Prints(text) => self.runner.output().contains(text),
            };
            if !has_effect {
                return Err(format!("`{line}` had no effect:\n{:.2000}", self.runner.output()).into());
            }
        }
        samples.sort_by_key(|(time, _)| *time);
        let (median, traffic) = samples[samples.len() / 2];
        Ok((median, samples.iter().map(|(_, it)| *it).min_by_key(|it| it.serial).unwrap_or(traffic)))
    }
}
