//! How long to wait for a service, and how often to ask again.

use std::time::Duration;

use super::Failure;
use crate::Environment;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// An address where nothing listens is far more often a mistake than an outage.
const RETRIES_WHEN_UNREACHABLE: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Patience {
    /// How long a call may go without moving a byte.
    pub(crate) timeout: Duration,
    retries: u32,
}

impl Patience {
    pub(crate) fn new(environment: &Environment) -> Result<Self, Failure> {
        let number = |name: &str, default: u32| match environment.get(name) {
            Some(text) => text.parse().map_err(|_| Failure::Invalid(format!("{name} is {text:?}, not a whole number"))),
            None => Ok(default),
        };
        Ok(Self {
            timeout: Duration::from_secs(number("SUTURE_NETWORK_TIMEOUT", 60)?.max(1).into()),
            retries: number("SUTURE_NETWORK_RETRIES", 7)?,
        })
    }

    pub(crate) fn attempts(self) -> Attempts {
        Attempts { retries: self.retries, failed: 0 }
    }

    /// Repeats `call`, which must be safe to repeat, while it fails for a passing reason.
    pub(crate) fn retry<T>(self, mut call: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
        let mut attempts = self.attempts();
        loop {
            match call() {
                Ok(value) => return Ok(value),
                Err(failure) => attempts.pause_after(failure)?,
            }
        }
    }

    pub(crate) fn timed_out(self) -> Failure {
        Self::no_answer_for(self.timeout)
    }

    pub(crate) fn no_answer_for(time: Duration) -> Failure {
        Failure::Interrupted(format!("no answer for {} seconds", time.as_secs()))
    }
}

pub(crate) struct Attempts {
    retries: u32,
    failed: u32,
}

impl Attempts {
    /// Waits before the next attempt, or gives the failure back if there is to be none.
    pub(crate) fn pause_after(&mut self, failure: Failure) -> Result<(), Failure> {
        let allowed = match failure {
            Failure::Unreachable(_) => self.retries.min(RETRIES_WHEN_UNREACHABLE),
            _ => self.retries,
        };
        if !failure.is_transient() || self.failed >= allowed {
            return Err(failure);
        }
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.failed)).min(LONGEST_PAUSE);
        std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0));
        self.failed += 1;
        Ok(())
    }
}
