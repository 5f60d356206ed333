//! A stack's locks, who holds them, and whether they are alive.

use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Stack;
use super::process::{self, Process};
use crate::Environment;
use crate::storage::{Hold, ObjectKey, StorageError};

/// A process's age is known only roughly, so one that seems this much younger than a lock may still have written it.
const AGE_TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

/// A lock file's name without `.json`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct LockId(String);

impl LockId {
    pub(crate) fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    /// The id as users type it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn of_file(name: &str) -> Self {
        Self(name.strip_suffix(".json").unwrap_or(name).to_owned())
    }
}

impl FromStr for LockId {
    type Err = crate::storage::ObjectKeyError;

    /// Also takes the file's name or URL, as Pulumi's own message gives it.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name: ObjectKey = text.trim().rsplit('/').next().unwrap_or_default().parse()?;
        Ok(Self::of_file(name.as_str()))
    }
}

impl fmt::Display for LockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A lock file's content. Pulumi writes all but `suture`, and ignores that.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Holder {
    pub pid: u32,
    pub username: String,
    pub hostname: String,
    pub timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suture: Option<SutureMark>,
}

/// What suture adds to Pulumi's lock file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct SutureMark {
    /// The holder keeps an OS lock on this file for as long as it lives.
    pub os_lock: bool,
    pub reason: String,
    /// The id under which the holder stages files. A lock that a person holds has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction: Option<String>,
    /// The backends in which the transaction takes locks, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backends: Vec<crate::storage::Location>,
}

impl Holder {
    /// This process, now.
    pub(crate) fn here(environment: &Environment, reason: impl Into<String>) -> Self {
        Self {
            pid: std::process::id(),
            username: environment.user_name().unwrap_or_default(),
            hostname: whoami::hostname().unwrap_or_default(),
            timestamp: Some(Timestamp::now()),
            suture: Some(SutureMark { reason: reason.into(), ..SutureMark::default() }),
        }
    }

    pub(crate) fn is_on_this_host(&self) -> bool {
        whoami::hostname().is_ok_and(|host| host == self.hostname)
    }

    pub(crate) fn to_bytes(&self) -> Bytes {
        serde_json::to_vec(self).expect("a holder has only strings and numbers").into()
    }
}

/// What this host can tell about a lock's holder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Liveness {
    /// It keeps its OS lock, or a process here has its pid and is old enough to have written the lock.
    Alive,
    /// Its OS lock is free. Only this is proof, and lets a transaction take over unasked.
    Dead,
    /// No process here can be it. Another container or machine may have the same host name, so this proves nothing.
    NotRunningHere,
    /// A person holds the lock with `stack lock`, and no process stands for it.
    Manual,
    Unknown,
}

impl fmt::Display for Liveness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Alive => "alive",
            Self::Dead => "dead",
            Self::NotRunningHere => "not running here",
            Self::Manual => "held by hand",
            Self::Unknown => "unknown",
        })
    }
}

/// A lock file, or an update that a service is running.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lock {
    pub id: LockId,
    /// Absent for an update that a service is running.
    pub(super) file: Option<ObjectKey>,
    /// Absent if the file is empty or not what Pulumi writes.
    pub holder: Option<Holder>,
    pub since: Timestamp,
    /// What took it, in a lock that tells that and no holder.
    pub command: Option<String>,
}

impl Lock {
    /// It has one if suture took it.
    pub fn mark(&self) -> Option<&SutureMark> {
        self.holder.as_ref()?.suture.as_ref()
    }

    /// The id of the suture transaction that took it.
    pub fn transaction(&self) -> Option<&str> {
        self.mark()?.transaction.as_deref()
    }

    /// Whether a person holds it, rather than a running command.
    pub(crate) fn is_manual(&self) -> bool {
        self.mark().is_some_and(|mark| mark.transaction.is_none())
    }

    fn liveness_by_pid(&self) -> Liveness {
        let holder = self.holder.as_ref().filter(|holder| holder.pid != 0 && holder.is_on_this_host());
        match holder.and_then(|holder| process::find(holder.pid)) {
            // A younger process was given the pid after the holder had ended.
            Some(Process::Running { age }) if age + AGE_TOLERANCE >= Timestamp::now().duration_since(self.since) => {
                Liveness::Alive
            }
            Some(_) => Liveness::NotRunningHere,
            None => Liveness::Unknown,
        }
    }

    /// Whether this host can tell from the file's OS lock if its holder is alive.
    pub(crate) fn shows_life(&self) -> bool {
        self.mark().is_some_and(|mark| mark.os_lock) && self.holder.as_ref().is_some_and(Holder::is_on_this_host)
    }
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.id)?;
        match &self.holder {
            Some(holder) => write!(f, "{}@{} (pid {})", holder.username, holder.hostname, holder.pid)?,
            None => f.write_str(self.command.as_deref().unwrap_or("an unknown holder"))?,
        }
        write!(f, " since {:.0}", self.since)?;
        self.mark().filter(|mark| !mark.reason.is_empty()).map_or(Ok(()), |mark| write!(f, ", for {}", mark.reason))
    }
}

impl Stack {
    /// Whatever keeps a transaction off the stack now.
    pub fn locks(&self) -> Result<Vec<Lock>, StorageError> {
        self.backend().store().locks(self, &[])
    }

    pub(crate) fn break_lock(&self, lock: &Lock) -> Result<(), StorageError> {
        self.backend().store().break_lock(self, lock)
    }

    /// What this host can tell about the holder of one of the stack's locks.
    pub fn liveness(&self, lock: &Lock) -> Result<Liveness, StorageError> {
        Ok(match lock {
            _ if lock.is_manual() => Liveness::Manual,
            _ if self.seize_if_dead(lock)?.is_some() => Liveness::Dead,
            _ if lock.shows_life() && self.storage().proves_death() => Liveness::Alive,
            _ => lock.liveness_by_pid(),
        })
    }

    /// Takes over a lock whose holder is provably dead. Age proves nothing, and neither does a pid.
    pub(crate) fn seize_if_dead(&self, lock: &Lock) -> Result<Option<Hold>, StorageError> {
        match &lock.file {
            Some(file) if lock.shows_life() => self.storage().seize(file),
            _ => Ok(None),
        }
    }
}
