//! Operations that Pulumi began and did not see end.

use std::fmt;

use bytestring::ByteString;

use super::Resource;
use super::resource::Reader;
use crate::json::Node;
use crate::json::scan::Scanner;

/// What Pulumi was doing to a resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OperationKind {
    Creating,
    Updating,
    Deleting,
    Reading,
    Importing,
    /// Pulumi loads any string here.
    Other(String),
}

impl OperationKind {
    /// The word that a state has for it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Creating => "creating",
            Self::Updating => "updating",
            Self::Deleting => "deleting",
            Self::Reading => "reading",
            Self::Importing => "importing",
            Self::Other(kind) => kind,
        }
    }

    fn named(name: &str) -> Self {
        let known = [Self::Creating, Self::Updating, Self::Deleting, Self::Reading, Self::Importing];
        known.into_iter().find(|kind| kind.as_str() == name).unwrap_or_else(|| Self::Other(name.to_owned()))
    }
}

impl fmt::Display for OperationKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One element of `pending_operations`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PendingOperation {
    pub kind: OperationKind,
    /// Absent if the operation is empty, which Pulumi cannot load.
    pub resource: Option<Resource>,
}

impl PendingOperation {
    /// `operation` is a value of `source`.
    pub(super) fn read(source: &ByteString, operation: Node<'_>) -> Self {
        let record = operation.field("resource").filter(|record| !record.is_empty());
        let scan =
            |record: Node<'_>| Reader::new(source).record(&mut Scanner::new(source, record.span().start, usize::MAX));
        Self {
            kind: OperationKind::named(&operation.string_field("type").unwrap_or_default()),
            resource: record.and_then(|record| scan(record).ok()),
        }
    }
}

/// Such as `creating urn:pulumi:…`.
impl fmt::Display for PendingOperation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.resource.as_ref().map_or("(no resource)", |record| record.urn().as_str()))
    }
}
