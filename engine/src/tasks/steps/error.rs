//! Why a request does not fit the state that it is about.

use crate::base::text::{bullets, count};
use crate::state::select::Selector;
use crate::state::urn::{ProviderRef, Urn};
use crate::{Diagnostic, ErrorKind, Remedy};

/// A request that names too little, too much, or something that is not there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StepError {
    #[error("name a resource")]
    NoResourceNamed,
    #[error("name a resource and its new name")]
    NoNewName,
    #[error("no resource matches {selector}")]
    Renamed { selector: Selector, now: Urn },

    #[error("none of the selected resources uses {0}")]
    ProviderUnused(Selector),
    #[error("{0} is not in the state, so it cannot be copied")]
    NoProviderToCopy(Urn),
    #[error("{0} is not in the state")]
    NoSuchProvider(ProviderRef),

    #[error("the selection has only components and providers, which stand for nothing in the cloud")]
    NoObjects,
    #[error("these providers find none of their objects, as happens with the credentials of another account:{}", bullets(.0.iter()))]
    NothingFound(Vec<Urn>),
    #[error("the source has no root resource, and so no stack outputs")]
    NoStackOutputs,

    #[error("{0} has no pending operations")]
    NothingPending(String),
    #[error("name an operation by its resource")]
    NoOperationNamed,
    #[error("no pending operation matches {0}")]
    NoSuchOperation(Selector),
    #[error("{selector} matches only {}", count(*found, "operation"))]
    TooFewOperations { selector: Selector, found: usize },
    #[error("{selector} matches {} pending operations:{}", operations.len(), bullets(operations.iter()))]
    ManyOperations { selector: Selector, operations: Vec<String> },

    #[error("{0} is not missing, and nor is anything else")]
    NothingMissing(Selector),
    #[error("{selector} is not exactly one of the missing resources:{}", bullets(missing.iter()))]
    NotMissing { selector: Selector, missing: Vec<Urn> },
    #[error("{copy} is not exactly one of the live copies of {selector}:{}", bullets(copies.iter()))]
    NoSuchCopy { selector: Selector, copy: String, copies: Vec<String> },
    #[error("another copy of {0} stands for another cloud object")]
    OtherObject(Selector),
    #[error("no secure value in the stack's settings file opens only with the state's salt")]
    SaltIsRight,
    #[error("declined")]
    CopyDeclined,
}

impl Diagnostic for StepError {
    fn kind(&self) -> ErrorKind {
        match self {
            Self::NoResourceNamed | Self::NoNewName | Self::NoOperationNamed | Self::OtherObject(_) => ErrorKind::Usage,
            Self::Renamed { .. } | Self::NoSuchOperation(_) => ErrorKind::NoSuchResource,
            Self::ManyOperations { .. } => ErrorKind::Ambiguous,
            _ => ErrorKind::Failed,
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        vec![match self {
            Self::NoResourceNamed => Remedy::ListResources,
            Self::Renamed { now, .. } => Remedy::Advice(format!("it was renamed, and is now {}", now.quoted())),
            Self::NoObjects => Remedy::SelectDescendants,
            Self::NothingFound(_) => Remedy::BelieveProviders,
            Self::ProviderUnused(_) => Remedy::ShowProvider,
            Self::NoOperationNamed | Self::NoSuchOperation(_) => Remedy::ListOperations,
            Self::ManyOperations { .. } => Remedy::ChooseOperation,
            Self::OtherObject(_) => Remedy::ChooseFateOfCopies,
            Self::SaltIsRight => Remedy::RestoreSaltInProject,
            Self::CopyDeclined => Remedy::ListCopies,
            _ => return Vec::new(),
        }]
    }
}
