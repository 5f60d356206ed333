//! The names of stored objects.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path below a backend's `.pulumi` folder, such as `stacks/shop/dev.json`. It cannot lead out of that folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ObjectKey(String);

/// A text that cannot be a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a path inside a backend")]
pub struct ObjectKeyError(String);

impl crate::Diagnostic for ObjectKeyError {}

impl ObjectKey {
    /// For paths put together from literals and validated names.
    pub(crate) fn trusted(path: impl Into<String>) -> Self {
        let path = path.into();
        debug_assert!(stays_inside(&path), "{path}");
        Self(path)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The last segment.
    pub(crate) fn name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    pub(crate) fn folder(&self) -> Option<Self> {
        self.0.rsplit_once('/').map(|(folder, _)| Self(folder.to_owned()))
    }

    pub(crate) fn join(&self, trusted: impl fmt::Display) -> Self {
        Self::trusted(format!("{self}/{trusted}"))
    }

    pub(crate) fn with_suffix(&self, trusted: &str) -> Self {
        Self::trusted(format!("{self}{trusted}"))
    }
}

fn stays_inside(path: &str) -> bool {
    let is_separator_elsewhere = |c| c == '\0' || (cfg!(windows) && matches!(c, '\\' | ':'));
    path.split('/').all(|segment| !matches!(segment, "" | "." | "..") && !segment.contains(is_separator_elsewhere))
}

impl TryFrom<String> for ObjectKey {
    type Error = ObjectKeyError;

    fn try_from(path: String) -> Result<Self, ObjectKeyError> {
        if stays_inside(&path) { Ok(Self(path)) } else { Err(ObjectKeyError(path)) }
    }
}

impl std::str::FromStr for ObjectKey {
    type Err = ObjectKeyError;

    fn from_str(path: &str) -> Result<Self, ObjectKeyError> {
        path.to_owned().try_into()
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_cannot_leave_the_backend() {
        for path in ["", "/etc/passwd", "../x", "a/../../x", "a//b", "a/"] {
            assert!(path.parse::<ObjectKey>().is_err(), "{path}");
        }
        assert_eq!("stacks/shop/dev.json".parse::<ObjectKey>().unwrap().name(), "dev.json");
    }
}
