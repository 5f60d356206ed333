//! The group `search`: looking through many stacks in S3 behind 50 ms of latency, beside only downloading them.

use std::ffi::OsStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use suture_engine::BackendUrl;
use suture_engine::storage::{ObjectKey, StorageError, remote};
use suture_engine::tasks::fleet::Fleet;

use crate::Result;
use crate::bucket::{self, Bucket, LATENCY};
use crate::generate::{DATABASE, child_name};
use crate::groups::Bench;
use crate::runner::Runner;
use crate::stacks::Shape;
use crate::support::servers::AWS_KEYS;
use crate::work::Program;

const STACKS: usize = 200;
const RESOURCES: usize = 1000;
const ROUNDS: usize = 5;

pub fn run(bench: &mut Bench) {
    let table = measure(bench);
    bench.report.add_table(table);
}

fn measure(bench: &mut Bench) -> Result<String> {
    let state = bench.state(RESOURCES, Shape::Services);
    let (stacks, rounds) = if bench.is_smoke { (Fleet::AT_ONCE + 1, 1) } else { (STACKS, ROUNDS) };
    let objects = bucket::many_stacks(&mut bench.runner, state, stacks)?;
    let bucket = Bucket::with(&objects)?;
    let checkpoints = objects.into_iter().filter(|(key, _)| key.to_string().starts_with("stacks/"));
    let (keys, sizes): (Vec<ObjectKey>, Vec<usize>) = checkpoints.map(|(key, bytes)| (key, bytes.len())).unzip();
    let size: usize = sizes.iter().sum();

    // The first download warms the server's caches for both. Then they take turns.
    download(&bucket, &keys, size)?;
    let (wanted, mut downloads, mut searches, mut peak) =
        (child_name(state.services() / 2, DATABASE), vec![], vec![], 0);
    for _ in 0..rounds {
        downloads.push(download(&bucket, &keys, size)?);
        let (time, memory) = search(&bench.runner, &bucket, &wanted, stacks)?;
        searches.push(time);
        peak = peak.max(memory);
    }
    let [search, download] = [searches, downloads].map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    Ok(format!(
        "| Work | Size | Time | Download, {} at once | Ratio | Peak memory |\n|---|--:|--:|--:|--:|--:|\n\
         | search of {stacks} stacks of {state} | {:.0} MB | {} ms | {} ms | {:.2}× the time | {:.0} MB |\n",
        Fleet::AT_ONCE,
        size as f64 / 1e6,
        search.as_millis(),
        download.as_millis(),
        search.div_duration_f64(download),
        peak as f64 / 1e6,
    ))
}

/// The time, and the most resident memory in bytes.
fn search(runner: &Runner, bucket: &Bucket, wanted: &str, stacks: usize) -> Result<(Duration, u64)> {
    let mut command = runner.process(OsStr::new("time"), &bucket.url)?;
    command.envs(AWS_KEYS).args(["-q", "-f", "%M", "-o"]).arg(runner.path("peak"));
    command.arg(runner.executable(Program::Suture)).args(["state", "list", "--all-stacks", "--containing", wanted]);
    let (time, _) = bucket.time(runner, command, LATENCY)?;
    let found = runner.output().lines().filter(|line| line.contains(" /urn ")).count();
    if found != stacks {
        return Err(format!("{wanted} was found in {found} of {stacks} stacks").into());
    }
    Ok((time, fs::read_to_string(runner.path("peak"))?.trim().parse::<u64>()? * 1024))
}

/// Gets each object and drops it. It is given their names, and has no process to start.
fn download(bucket: &Bucket, keys: &[ObjectKey], size: usize) -> Result<Duration> {
    let storage = remote::open(&BackendUrl::new(bucket.url.as_str()), &Bucket::environment())?;
    let next = AtomicUsize::new(0);
    let work = || {
        let mut received = 0;
        while let Some(key) = keys.get(next.fetch_add(1, Ordering::Relaxed)) {
            received += storage.get(key)?.map_or(0, |object| object.bytes.len());
        }
        Ok::<_, StorageError>(received)
    };
    bucket.proxy.delay(LATENCY);
    let start = Instant::now();
    let results = thread::scope(|scope| [(); Fleet::AT_ONCE].map(|()| scope.spawn(work)).map(|thread| thread.join()));
    let (time, mut received) = (start.elapsed(), 0);
    for result in results {
        received += result.map_err(|_| "a download panicked")??;
    }
    if received == size { Ok(time) } else { Err(format!("{received} of {size} bytes came").into()) }
}
