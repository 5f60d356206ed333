//! The names of stacks, projects and organizations.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Diagnostic;

/// The organization of every stack in a self-managed backend.
pub(crate) const SELF_MANAGED_ORGANIZATION: &str = "organization";

const LONGEST_NAME: usize = 100;

/// A name that Pulumi would refuse.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NameError {
    #[error("{name:?} is not a valid {what} name: use 1 to 100 letters, digits, `_`, `.` or `-`")]
    Invalid { what: &'static str, name: String },
    #[error("{name:?} cannot be a {what} name, because it would name a folder outside the stack's own")]
    OnlyDots { what: &'static str, name: String },
    #[error("{0:?} is not a stack: write STACK, ORGANIZATION/STACK or ORGANIZATION/PROJECT/STACK")]
    TooManyParts(String),
}

impl Diagnostic for NameError {}

fn check(what: &'static str, name: &str) -> Result<(), NameError> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    if name.is_empty() || name.len() > LONGEST_NAME || !name.bytes().all(allowed) {
        return Err(NameError::Invalid { what, name: name.to_owned() });
    }
    if matches!(name, "." | "..") {
        return Err(NameError::OnlyDots { what, name: name.to_owned() });
    }
    Ok(())
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            /// The name as it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(name: String) -> Result<Self, NameError> {
                check($what, &name).map(|()| Self(name))
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(name: &str) -> Result<Self, NameError> {
                name.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

name!(
    /// A stack's own name, safe to use as one segment of a path.
    StackName, "stack"
);
name!(
    /// A project's name, safe to use as one segment of a path.
    ProjectName, "project"
);
name!(
    /// An organization's name, safe to use as one segment of a path.
    OrganizationName, "organization"
);

/// A stack as a user names it, before a backend fills in what was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackRef {
    pub organization: Option<OrganizationName>,
    pub project: Option<ProjectName>,
    pub name: StackName,
}

impl FromStr for StackRef {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let (organization, project, name) = match *text.trim().split('/').collect::<Vec<_>>() {
            [name] => (None, None, name),
            [organization, name] => (Some(organization), None, name),
            [organization, project, name] => (Some(organization), Some(project), name),
            _ => return Err(NameError::TooManyParts(text.to_owned())),
        };
        Ok(Self {
            organization: organization.map(str::parse).transpose()?,
            project: project.map(str::parse).transpose()?,
            name: name.parse()?,
        })
    }
}

impl fmt::Display for StackRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(organization) = &self.organization {
            write!(f, "{organization}/")?;
        }
        if let Some(project) = &self.project {
            write!(f, "{project}/")?;
        }
        write!(f, "{}", self.name)
    }
}

/// One stack of one backend. It displays as Pulumi's fully qualified name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StackId {
    /// Set only in Pulumi Cloud.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub organization: Option<OrganizationName>,
    /// Absent only in the legacy layout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<ProjectName>,
    pub name: StackName,
}

impl StackId {
    /// A stack in the project layout.
    pub fn new(project: ProjectName, name: StackName) -> Self {
        Self { organization: None, project: Some(project), name }
    }

    /// A stack in the legacy layout, which has no projects.
    pub fn legacy(name: StackName) -> Self {
        Self { organization: None, project: None, name }
    }

    pub(crate) fn hosted(organization: OrganizationName, project: ProjectName, name: StackName) -> Self {
        Self { organization: Some(organization), project: Some(project), name }
    }

    /// Its organization, or the word that self-managed backends use for one.
    pub fn organization(&self) -> &str {
        self.organization.as_ref().map_or(SELF_MANAGED_ORGANIZATION, OrganizationName::as_str)
    }
}

impl fmt::Display for StackId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.project {
            Some(project) => write!(f, "{}/{project}/{}", self.organization(), self.name),
            None => write!(f, "{}", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_would_escape_the_backend_are_refused() {
        for name in ["", ".", "..", "a/b", "a\\b", "a b", &"x".repeat(101)] {
            assert!(name.parse::<StackName>().is_err(), "{name}");
        }
        assert!("organization/../dev".parse::<StackRef>().is_err());
        assert!(serde_json::from_str::<StackId>(r#"{"name":".."}"#).is_err());
    }

    #[test]
    fn a_reference_has_up_to_three_parts() {
        for text in ["dev", "organization/dev", "organization/shop/dev.eu-1"] {
            assert_eq!(text.parse::<StackRef>().unwrap().to_string(), text);
        }
        assert!(matches!("a/b/c/d".parse::<StackRef>(), Err(NameError::TooManyParts(_))));
    }
}
