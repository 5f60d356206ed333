//! A backend in S3 on loopback, behind a proxy that delays and counts the calls.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use suture_engine::storage::{Depth, ObjectKey, Precondition, Storage, remote};
use suture_engine::{BackendUrl, Environment};

use crate::Result;
use crate::runner::Runner;
use crate::stacks::{DESTINATION, PASSPHRASE, SOURCE, State};
use crate::support::proxy::{Proxy, Traffic};
use crate::support::servers::{AWS_KEYS, S3};
use crate::work::Program;

pub const LATENCY: Duration = Duration::from_millis(50);

/// Objects by their keys below `.pulumi/`.
pub type Objects = Vec<(ObjectKey, Bytes)>;

pub struct Bucket {
    pub proxy: Proxy,
    /// Through the proxy.
    pub url: String,
    /// Past the proxy.
    storage: Arc<dyn Storage>,
}

impl Bucket {
    /// A new backend that holds `objects`.
    pub fn with(objects: &Objects) -> Result<Self> {
        let (proxy, name) = (Proxy::to(S3.port), fastrand::u64(..));
        let url = |port: u16| {
            format!(
                "s3://state/{name:x}?endpoint=127.0.0.1:{port}&disableSSL=true&s3ForcePathStyle=true&region=us-east-1"
            )
        };
        let storage = remote::open(&BackendUrl::new(url(S3.port)), &Self::environment())?;
        for (key, bytes) in objects {
            storage.put(key, std::slice::from_ref(bytes), &Precondition::Always)?;
        }
        Ok(Self { url: url(proxy.listener.port), proxy, storage })
    }

    /// What the engine needs to open a bucket's URL.
    pub fn environment() -> Environment {
        let home = Environment::new(&S3.folder).with("HOME", &S3.folder).with("AWS_EC2_METADATA_DISABLED", "true");
        AWS_KEYS.into_iter().fold(home, |environment, (name, value)| environment.with(name, value))
    }

    /// All that suture's edits leave.
    pub fn objects(&self) -> Result<Objects> {
        let mut objects = vec![marker()?];
        for folder in ["stacks", "suture"] {
            for file in self.storage.list(&folder.parse()?, Depth::Descendants)? {
                objects.push((file.key.clone(), self.read(&file.key)?));
            }
        }
        Ok(objects)
    }

    pub fn read(&self, key: &ObjectKey) -> Result<Bytes> {
        Ok(self.storage.get(key)?.ok_or_else(|| format!("there is no {key}"))?.bytes)
    }

    /// A command on this backend. Only one that needs it should get the passphrase, as on a disk.
    pub fn command(&self, runner: &Runner, program: Program, line: &str, has_key: bool) -> Result<Command> {
        let mut command = runner.process(&runner.executable(program), &self.url)?;
        command.args(line.split(' ')).envs(AWS_KEYS).envs(has_key.then_some(("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE)));
        Ok(command)
    }

    /// Runs a command that must succeed, with every call held back for `latency`.
    pub fn time(&self, runner: &Runner, mut command: Command, latency: Duration) -> Result<(Duration, Traffic)> {
        self.proxy.delay(latency);
        let start = Instant::now();
        let status = command.status()?;
        let time = start.elapsed();
        if !status.success() {
            let words: Vec<_> = command.get_args().collect();
            return Err(format!("{words:?}: {status}\n{:.2000}", runner.output()).into());
        }
        Ok((time, self.proxy.traffic()))
    }
}

fn marker() -> Result<(ObjectKey, Bytes)> {
    Ok(("meta.yaml".parse()?, Bytes::from_static(b"version: 1\n")))
}

pub fn checkpoint_key(stack: &str) -> Result<ObjectKey> {
    Ok(format!("stacks/shop/{stack}.json").parse()?)
}

/// The source and the destination of `state`.
pub fn two_stacks(runner: &mut Runner, state: State) -> Result<Objects> {
    let (folder, mut objects) = (runner.original(state)?.0, vec![marker()?]);
    for stack in [SOURCE, DESTINATION] {
        objects.push((checkpoint_key(stack)?, fs::read(folder.join(state.file(stack)))?.into()));
    }
    Ok(objects)
}

/// Copies of the source of `state`, named `stack-0` and so on.
pub fn many_stacks(runner: &mut Runner, state: State, count: usize) -> Result<Objects> {
    let (text, mut objects) =
        (fs::read_to_string(runner.original(state)?.0.join(state.file(SOURCE)))?, vec![marker()?]);
    for name in (0..count).map(|number| format!("stack-{number}")) {
        let places = ["urn:pulumi:{}::", "Stack::shop-{}", "organization/shop/{}"];
        let rename =
            |text: String, place: &str| text.replace(&place.replace("{}", SOURCE), &place.replace("{}", &name));
        objects.push((checkpoint_key(&name)?, places.into_iter().fold(text.clone(), rename).into()));
    }
    Ok(objects)
}
