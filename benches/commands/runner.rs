//! Times processes, each on a fresh copy of a state.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io};

use tempfile::TempDir;

use crate::stacks::{Format, PASSPHRASE, SOURCE, State};
use crate::support::pulumi::tool;
use crate::work::{PLAN_FILE, Program, Verb, Work};
use crate::{Result, generate, lsp};

/// Rounds of samples are taken until they have used this time, between these counts.
const BUDGET: Duration = Duration::from_secs(10);
const FEWEST_ROUNDS: usize = 9;
/// Pulumi takes seconds for each.
const FEWEST_ROUNDS_OF_PULUMI: usize = 3;
const MOST_ROUNDS: usize = 31;

#[derive(Clone, Copy)]
pub struct Measurement {
    /// The median.
    pub time: Duration,
    /// The most resident memory, in bytes. Only suture's is taken.
    pub peak: Option<u64>,
    /// The state's uncompressed size.
    pub size: u64,
}

/// One work on one state, and its samples so far.
struct Task {
    work: Work,
    state: State,
    /// The untouched backend, and the state's size.
    original: PathBuf,
    size: u64,
    /// The message that gives the state to the language server.
    opening: Option<Vec<u8>>,
    peak: Option<u64>,
    times: Vec<Duration>,
}

impl Task {
    fn measurement(self) -> Measurement {
        let Self { mut times, peak, size, .. } = self;
        times.sort();
        Measurement { time: (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2, peak, size }
    }
}

pub struct Runner {
    scratch: TempDir,
    is_smoke: bool,
    /// Whether to stop at the fewest rounds.
    pub is_brief: bool,
    /// Where each state's untouched backend is, and its size.
    originals: HashMap<State, (PathBuf, u64)>,
}

impl Runner {
    pub fn new(is_smoke: bool) -> Result<Self> {
        // The system's temporary folder may be in memory, where a sync costs nothing.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        fs::create_dir(scratch.path().join("shop"))?;
        fs::write(scratch.path().join("shop/Pulumi.yaml"), "name: shop\nruntime: python\n")?;
        Ok(Self { scratch, is_smoke, is_brief: false, originals: HashMap::new() })
    }

    /// Samples the tasks in turns, so that a machine whose speed drifts is the same for all. A failure is printed.
    pub fn measure<const N: usize>(&mut self, tasks: [(Work, State); N]) -> [Option<Measurement>; N] {
        eprint!("{}: ", tasks.map(|(work, state)| format!("{work}, {state}")).join(" and "));
        let result = self.take_samples(&tasks);
        match &result {
            Ok(measured) => eprintln!("{:.1?}", measured.iter().map(|it| it.time).collect::<Vec<_>>()),
            Err(error) => eprintln!("FAILED: {error}"),
        }
        std::array::from_fn(|task| result.as_ref().ok().map(|measured| measured[task]))
    }

    fn take_samples(&mut self, tasks: &[(Work, State)]) -> Result<Vec<Measurement>> {
        let mut prepared = tasks.iter().map(|task| self.prepare(task.0, task.1)).collect::<Result<Vec<_>>>()?;
        let (start, mut rounds) = (Instant::now(), 0);
        let (fewest, most) = match tasks {
            _ if self.is_smoke => (1, 1),
            [(Work::Pulumi(_), _)] => (FEWEST_ROUNDS_OF_PULUMI, MOST_ROUNDS),
            _ if self.is_brief => (FEWEST_ROUNDS, FEWEST_ROUNDS),
            _ => (FEWEST_ROUNDS, MOST_ROUNDS),
        };
        let budget = BUDGET * tasks.len() as u32;
        while rounds < fewest || rounds < most && start.elapsed() < budget {
            for task in &mut prepared {
                task.times.push(self.sample(&[], task)?);
            }
            rounds += 1;
        }
        Ok(prepared.into_iter().map(Task::measurement).collect())
    }

    /// Runs the work once, untimed, to see that it has its effect and what memory it takes.
    fn prepare(&mut self, work: Work, state: State) -> Result<Task> {
        let (original, size) = self.original(state)?;
        let (is_server, file) = (work == Work::Suture(Verb::Diagnostics), state.file(SOURCE));
        let opening = is_server.then(|| lsp::opening(&self.path("backend").join(&file), &original.join(&file)));
        let mut task =
            Task { work, state, original, size, opening: opening.transpose()?, peak: None, times: Vec::new() };
        let report = self.path("peak");
        self.sample(&["time".into(), "-q".into(), "-f".into(), "%M".into(), "-o".into(), (&report).into()], &task)?;
        self.check_effect(&task)?;
        if matches!(work, Work::Suture(_)) {
            task.peak = Some(fs::read_to_string(report)?.trim().parse::<u64>()? * 1024);
        }
        Ok(task)
    }

    pub fn original(&mut self, state: State) -> Result<(PathBuf, u64)> {
        if !self.originals.contains_key(&state) {
            let folder = self.path(&format!("original-{}", self.originals.len()));
            let size = generate::backend(&folder, state)?;
            // Otherwise the kernel would write it out during a sample.
            File::open(folder.join(state.file(SOURCE)))?.sync_all()?;
            self.originals.insert(state, (folder, size));
        }
        Ok(self.originals[&state].clone())
    }

    fn sample(&self, wrapper: &[OsString], task: &Task) -> Result<Duration> {
        let Task { work, state, ref original, .. } = *task;
        let backend = self.path("backend");
        if backend.exists() {
            fs::remove_dir_all(&backend)?;
        }
        copy_synced(original, &backend)?;
        if let Work::Suture(verb) = work
            && let Some(plan) = verb.plan(state)
        {
            fs::write(self.path("shop").join(PLAN_FILE), plan)?;
        }

        let words = [wrapper, &self.words(work, state)].concat();
        let mut command = self.command(&words, work, state)?;
        let failed = |error: &dyn std::fmt::Display| format!("{words:?}: {error}\n{:.2000}", self.output());
        let (time, status) = if let Some(opening) = &task.opening {
            let (time, mut server) = lsp::diagnose(&mut command, opening).map_err(|error| failed(&error))?;
            (time, server.wait()?)
        } else {
            let start = Instant::now();
            let status = command.status().map_err(|error| failed(&error))?;
            (start.elapsed(), status)
        };
        let expected = if let Work::Suture(verb) = work { verb.exit_code() } else { 0 };
        if status.code() == Some(expected) { Ok(time) } else { Err(failed(&status).into()) }
    }

    /// A command that does nothing succeeds too, and quickly.
    fn check_effect(&self, task: &Task) -> Result<()> {
        let Task { work, state, ref original, .. } = *task;
        let read = |backend: &Path| fs::read(backend.join(state.file(SOURCE)));
        match work {
            Work::Suture(verb) | Work::Pulumi(verb)
                if verb.writes() && read(original)? == read(&self.path("backend"))? =>
            {
                Err("the state did not change".into())
            }
            Work::Suture(Verb::Verify | Verb::List | Verb::PendingList | Verb::RepairOffline)
                if fs::metadata(self.path("output"))?.len() == 0 =>
            {
                Err("nothing was printed".into())
            }
            _ => Ok(()),
        }
    }

    fn words(&self, work: Work, state: State) -> Vec<OsString> {
        let (program, arguments) = match work {
            Work::Suture(verb) => (self.executable(Program::Suture), verb.arguments(state)),
            Work::Pulumi(verb) => (self.executable(Program::Pulumi), verb.arguments(state)),
            Work::Copy => {
                let input = format!("if=../backend/{}", state.file(SOURCE));
                ("dd".into(), [&input, "of=../backend/copy", "bs=1M", "conv=fsync"].map(str::to_owned).into())
            }
        };
        [program].into_iter().chain(arguments.into_iter().map(OsString::from)).collect()
    }

    pub fn executable(&self, program: Program) -> OsString {
        match program {
            Program::Suture => env!("CARGO_BIN_EXE_suture").into(),
            Program::Pulumi => tool("pulumi/bin/pulumi").into(),
        }
    }

    /// A process in the project, with no variables but those that name `backend` and keep it off the network.
    pub fn process(&self, program: &OsStr, backend: &str) -> io::Result<Command> {
        let (mut command, output) = (Command::new(program), File::create(self.path("output"))?);
        command.current_dir(self.path("shop")).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", self.scratch.path());
        command.envs([
            ("PULUMI_BACKEND_URL", backend),
            ("PULUMI_HOME", &self.path("home").to_string_lossy()),
            ("PULUMI_SKIP_UPDATE_CHECK", "true"),
            ("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        Ok(command)
    }

    /// What the last [`Runner::process`] printed.
    pub fn output(&self) -> String {
        fs::read_to_string(self.path("output")).unwrap_or_default()
    }

    fn command(&self, words: &[OsString], work: Work, state: State) -> io::Result<Command> {
        let mut command = self.process(&words[0], &format!("file://{}", self.path("backend").display()))?;
        command.args(&words[1..]);
        // Pulumi is not charged for storing an export.
        if work == Work::Pulumi(Verb::Export) {
            command.stdout(Stdio::null());
        }
        // With a passphrase at hand, a command that only reads may derive the key, which is not what is measured.
        if !matches!(work, Work::Suture(verb) if !verb.writes()) {
            command.env("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE);
        }
        if state.format == Format::Gzip {
            command.env("PULUMI_DIY_BACKEND_GZIP", "true");
        }
        Ok(command)
    }

    pub fn path(&self, name: &str) -> PathBuf {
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
