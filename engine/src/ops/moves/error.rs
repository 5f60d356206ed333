//! Why resources cannot move.

use jsonptr::PointerBuf;

use crate::ops::{ReparentError, SnippetError};
use crate::state::FormatError;
use crate::state::secrets::KeyServiceError;
use crate::state::urn::Urn;
use crate::{Diagnostic, Remedy};

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub(crate) enum MoveError {
    #[error("that leaves nothing to move")]
    Nothing,
    #[error("{0} is a provider, and cannot be moved by itself")]
    Provider(Urn),
    #[error("{view} is a view of {owner}, and cannot move without it")]
    View { view: Urn, owner: Urn },
    #[error("{view} is a view of {owner}, and cannot stay without it")]
    ExcludedView { view: Urn, owner: Urn },
    #[error("{0:?} is not a well-formed URN, so it has none in another stack")]
    Malformed(Urn),
    #[error("resource {to} already exists in destination stack")]
    Exists { from: Urn, to: Urn },
    #[error("{first} and {second} would both become {to}")]
    Merged { first: Urn, second: Urn, to: Urn },
    #[error("provider {to} already exists in destination stack, and these inputs differ: {}", inputs.join(", "))]
    ProviderClash { from: Urn, to: Urn, inputs: Vec<String> },
    #[error("{to} cannot stand for {from}: they must be providers of one package")]
    WrongProvider { from: Urn, to: Urn },
    #[error("none of the resources that move uses the provider {0}")]
    UnusedProvider(Urn),
    #[error("{} has no value at {pointer} to make a stack output of", urn.name())]
    NoSuchValue { urn: Urn, pointer: PointerBuf },
    #[error("the move needs the keys of both stacks")]
    NeedsKeys,
    #[error("what is excluded cannot go under the root, now that its parent leaves: {0}")]
    Orphan(#[from] ReparentError),
    #[error(transparent)]
    Snippet(#[from] SnippetError),
    #[error(transparent)]
    Key(#[from] KeyServiceError),
    #[error(transparent)]
    Format(#[from] FormatError),
}

impl Diagnostic for MoveError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::Provider(_) => vec![Remedy::advice("name the resources that use it, and it is copied with them")],
            Self::View { owner, .. } => vec![Remedy::Advice(format!("move {} instead", owner.quoted()))],
            Self::Malformed(urn) => vec![Remedy::EditUrn(urn.to_string())],
            Self::Exists { from, .. } | Self::Merged { second: from, .. } => {
                vec![Remedy::RenameInSource(from.to_string())]
            }
            Self::ProviderClash { from, to, .. } => vec![
                Remedy::UseProvider { from: from.name().to_owned(), to: to.name().to_owned() },
                Remedy::CopyProvider(from.name().to_owned()),
            ],
            Self::NoSuchValue { .. } => {
                vec![Remedy::advice(
                    "write a pointer such as /id or /outputs/arn; it can lead to a secret, not into one",
                )]
            }
            Self::Orphan(error) => error.remedies(),
            Self::Snippet(error) => error.remedies(),
            Self::Key(error) => error.remedies(),
            Self::Format(error) => error.remedies(),
            Self::Nothing
            | Self::ExcludedView { .. }
            | Self::WrongProvider { .. }
            | Self::UnusedProvider(_)
            | Self::NeedsKeys => Vec::new(),
        }
    }
}
