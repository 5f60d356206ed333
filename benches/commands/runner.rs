//! Times processes, each on a fresh copy of a state.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io};

use tempfile::TempDir;

use crate::stacks::{Format, PASSPHRASE, SOURCE, State};
use crate::work::{self, PLAN_FILE, Verb, Work};
use crate::{Result, generate, lsp};

/// Samples are taken until they have used this time, between these counts.
const BUDGET: Duration = Duration::from_secs(2);
const FEWEST_SAMPLES: usize = 3;
const MOST_SAMPLES: usize = 15;

#[derive(Clone, Copy)]
pub struct Measurement {
    /// The median.
    pub time: Duration,
    /// The most resident memory, in bytes. Only suture's is taken.
    pub peak: Option<u64>,
    /// The state's uncompressed size.
    pub size: u64,
}

pub struct Runner {
    scratch: TempDir,
    pulumi: PathBuf,
    is_smoke: bool,
    /// Where each state's untouched backend is, and its size.
    originals: HashMap<State, (PathBuf, u64)>,
    results: HashMap<(Work, State), Option<Measurement>>,
}

impl Runner {
    pub fn new(is_smoke: bool) -> Result<Self> {
        // The system's temporary folder may be in memory, where a sync costs nothing.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        fs::create_dir(scratch.path().join("shop"))?;
        fs::write(scratch.path().join("shop/Pulumi.yaml"), "name: shop\nruntime: python\n")?;
        let tools = PathBuf::from(env::var_os("SUTURE_TEST_TOOLS").unwrap_or("/opt/suture-ci".into()));
        let pulumi = tools.join("pulumi/bin/pulumi");
        Ok(Self { scratch, pulumi, is_smoke, originals: HashMap::new(), results: HashMap::new() })
    }

    /// Measures each work on each state once in a run. A failure is printed, and has no measurement.
    pub fn measure(&mut self, work: Work, state: State) -> Option<Measurement> {
        if let Some(result) = self.results.get(&(work, state)) {
            return *result;
        }
        eprint!("{work}, {state}: ");
        let result = self.take_samples(work, state);
        match &result {
            Ok(measurement) => eprintln!("{:.1?}", measurement.time),
            Err(error) => eprintln!("FAILED: {error}"),
        }
        *self.results.entry((work, state)).or_insert(result.ok())
    }

    fn take_samples(&mut self, work: Work, state: State) -> Result<Measurement> {
        let (original, size) = self.original(state)?;
        fs::write(self.path("shop").join(PLAN_FILE), work::plan(state))?;
        // Memory has a run of its own, so that the wrapper which reports it is never timed.
        let peak = matches!(work, Work::Suture(_)).then(|| self.peak(work, state, &original)).transpose()?;
        let start = Instant::now();
        let mut times = vec![self.sample(&[], work, state, &original)?];
        self.check_effect(work, state, &original)?;
        while !self.is_smoke && (times.len() < FEWEST_SAMPLES || times.len() < MOST_SAMPLES && start.elapsed() < BUDGET)
        {
            times.push(self.sample(&[], work, state, &original)?);
        }
        times.sort();
        Ok(Measurement { time: (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2, peak, size })
    }

    fn original(&mut self, state: State) -> Result<(PathBuf, u64)> {
        if !self.originals.contains_key(&state) {
            let folder = self.path(&format!("original-{}", self.originals.len()));
            let size = generate::backend(&folder, state)?;
            // Otherwise the kernel would write it out during a sample.
            File::open(folder.join(state.file(SOURCE)))?.sync_all()?;
            self.originals.insert(state, (folder, size));
        }
        Ok(self.originals[&state].clone())
    }

    fn peak(&self, work: Work, state: State, original: &Path) -> Result<u64> {
        let report = self.path("peak");
        self.sample(&["time".into(), "-f".into(), "%M".into(), "-o".into(), (&report).into()], work, state, original)?;
        Ok(fs::read_to_string(report)?.trim().parse::<u64>()? * 1024)
    }

    fn sample(&self, wrapper: &[OsString], work: Work, state: State, original: &Path) -> Result<Duration> {
        let backend = self.path("backend");
        if backend.exists() {
            fs::remove_dir_all(&backend)?;
        }
        copy_synced(original, &backend)?;

        let words = [wrapper, &self.words(work, state)].concat();
        let mut command = self.command(&words, work, state)?;
        let failed = |error: &dyn std::fmt::Display| {
            let output = fs::read_to_string(self.path("output")).unwrap_or_default();
            format!("{words:?}: {error}\n{output:.2000}")
        };
        let (time, status) = if work == Work::Suture(Verb::Diagnostics) {
            let diagnosed = lsp::diagnose(&mut command, &backend.join(state.file(SOURCE)));
            let (time, mut server) = diagnosed.map_err(|error| failed(&error))?;
            (time, server.wait()?)
        } else {
            let start = Instant::now();
            let status = command.status().map_err(|error| failed(&error))?;
            (start.elapsed(), status)
        };
        if status.success() { Ok(time) } else { Err(failed(&status).into()) }
    }

    /// A command that does nothing succeeds too, and quickly.
    fn check_effect(&self, work: Work, state: State, original: &Path) -> Result<()> {
        let read = |backend: &Path| fs::read(backend.join(state.file(SOURCE)));
        match work {
            Work::Suture(verb) | Work::Pulumi(verb)
                if verb.writes() && read(original)? == read(&self.path("backend"))? =>
            {
                Err("the state did not change".into())
            }
            Work::Suture(Verb::Verify | Verb::List) if fs::metadata(self.path("output"))?.len() == 0 => {
                Err("nothing was printed".into())
            }
            _ => Ok(()),
        }
    }

    fn words(&self, work: Work, state: State) -> Vec<OsString> {
        let (program, arguments) = match work {
            Work::Suture(verb) => (env!("CARGO_BIN_EXE_suture").into(), verb.arguments(state)),
            Work::Pulumi(verb) => (self.pulumi.clone().into(), verb.arguments(state)),
            Work::Copy => {
                let input = format!("if=../backend/{}", state.file(SOURCE));
                ("dd".into(), [&input, "of=../backend/copy", "bs=1M", "conv=fsync"].map(str::to_owned).into())
            }
        };
        [program].into_iter().chain(arguments.into_iter().map(OsString::from)).collect()
    }

    fn command(&self, words: &[OsString], work: Work, state: State) -> io::Result<Command> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir(self.path("shop"));
        let output = File::create(self.path("output"))?;
        // Pulumi is not charged for storing an export.
        let stdout = if work == Work::Pulumi(Verb::Export) { Stdio::null() } else { output.try_clone()?.into() };
        command.stdin(Stdio::null()).stdout(stdout).stderr(output);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", self.scratch.path());
        command.envs([
            ("PULUMI_BACKEND_URL", format!("file://{}", self.path("backend").display()).as_str()),
            ("PULUMI_HOME", &self.path("home").to_string_lossy()),
            ("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE),
            ("PULUMI_SKIP_UPDATE_CHECK", "true"),
            ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        if state.format == Format::Gzip {
            command.env("PULUMI_DIY_BACKEND_GZIP", "true");
        }
        Ok(command)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}

fn copy_synced(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_synced(&from.join(&name), &to.join(&name))?;
        }
    } else {
        fs::copy(from, to)?;
    }
    File::open(to)?.sync_all()
}
