//! Every place in a resource record where a URN can appear.

use foldhash::HashMap;

use super::Field;
use super::packed_span::PackedSpan;
use crate::json::Span;
use crate::state::urn::Urn;

/// The kind of place that holds a URN. Match it without a wildcard, so that a new kind forces a decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Site {
    Parent,
    /// The part of `provider` before the id.
    Provider,
    Dependency,
    PropertyDependency,
    DeletedWith,
    ReplaceWith,
    ViewOf,
    /// A former URN of the resource itself, which need not exist.
    Alias,
    /// A resource reference at any depth of a property value.
    Property,
}

impl Site {
    /// Whether Pulumi insists that the target exists and comes earlier in the file.
    pub(crate) fn is_edge(self) -> bool {
        match self {
            Self::Parent
            | Self::Provider
            | Self::Dependency
            | Self::PropertyDependency
            | Self::DeletedWith
            | Self::ReplaceWith => true,
            Self::ViewOf | Self::Alias | Self::Property => false,
        }
    }

    /// The field that holds the site. A resource reference can be in several.
    pub(crate) fn field(self) -> Option<Field> {
        match self {
            Self::Parent => Some(Field::Parent),
            Self::Provider => Some(Field::Provider),
            Self::Dependency => Some(Field::Dependencies),
            Self::PropertyDependency => Some(Field::PropertyDependencies),
            Self::DeletedWith => Some(Field::DeletedWith),
            Self::ReplaceWith => Some(Field::ReplaceWith),
            Self::ViewOf => Some(Field::ViewOf),
            Self::Alias => Some(Field::Aliases),
            Self::Property => None,
        }
    }
}

impl std::fmt::Display for Site {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.field().map_or("resource reference", Field::name))
    }
}

/// One mention of a URN.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reference {
    pub site: Site,
    pub urn: Urn,
    pub(super) span: PackedSpan,
}

impl Reference {
    /// The JSON string that holds the URN, within the resource's text.
    #[inline]
    pub fn span(&self) -> Span {
        self.span.get()
    }
}

/// What to do with one [`Reference`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Rewrite {
    Keep,
    /// Name another URN. A provider reference keeps its id.
    To(Urn),
    /// Take the URN out of its list, or remove its field. A resource reference is a value, and stays.
    Remove,
}

impl From<Option<Urn>> for Rewrite {
    fn from(urn: Option<Urn>) -> Self {
        urn.map_or(Self::Keep, Self::To)
    }
}

/// From old URNs to new ones.
pub(crate) type UrnMap = HashMap<Urn, Urn>;
