//! The names of resources, and references to providers.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::str::FromStr;
use std::sync::LazyLock;

use foldhash::fast::RandomState;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Diagnostic;
use crate::base::text::shell_quote;
use crate::json::excerpt::Excerpt;

const PREFIX: &str = "urn:pulumi:";
const PROVIDER_PREFIX: &str = "pulumi:providers:";

/// The type of the resource that stands for the stack itself.
pub(crate) const ROOT_TYPE: &str = "pulumi:pulumi:Stack";

/// The type of a resource that reads another stack's outputs.
pub(crate) const STACK_REFERENCE_TYPE: &str = "pulumi:pulumi:StackReference";

/// `urn:pulumi:STACK::PROJECT::TYPES::NAME`.
///
/// Parsing checks that form. A URN read from a state is kept as written, since a damaged state must load:
/// then it has no [parts](Urn::parts).
#[derive(Clone, PartialOrd, Ord, JsonSchema)]
#[schemars(transparent)]
pub struct Urn {
    #[schemars(with = "String")]
    text: Excerpt,
    /// Taken while the text is in the processor's cache, which it seldom is when URNs are looked up.
    #[schemars(skip)]
    hash: u32,
    /// Likewise.
    #[schemars(skip)]
    is_well_formed: bool,
}

/// A well-formed URN, taken apart. Change a part with `UrnParts { name, ..parts }.to_urn()`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UrnParts<'a> {
    pub stack: &'a str,
    pub project: &'a str,
    /// The ancestors' types and the resource's own, joined by `$`.
    pub qualified_type: &'a str,
    /// All the rest: it may hold `::` or `$`, or be empty.
    pub name: &'a str,
}

/// A text that is not a URN.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UrnError {
    #[error("{0:?} is not a URN, which looks like urn:pulumi:STACK::PROJECT::TYPE::NAME")]
    NotAUrn(String),
    #[error("{0:?} is not a provider reference, which is a provider's URN, `::` and its id")]
    NotAProviderReference(String),
}

impl Diagnostic for UrnError {}

/// The same throughout a process, and different in the next.
#[inline]
pub(crate) fn short_hash(text: &[u8]) -> u32 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    HASHER.hash_one(text) as u32
}

fn split(urn: &str) -> Option<UrnParts<'_>> {
    let (stack, rest) = split_part(urn.strip_prefix(PREFIX)?)?;
    let (project, rest) = split_part(rest)?;
    let (qualified_type, name) = split_part(rest)?;
    Some(UrnParts { stack, project, qualified_type, name })
}

/// Splits at the first `::`. A general substring search costs more to set up than a URN takes to read.
fn split_part(text: &str) -> Option<(&str, &str)> {
    let at = text.as_bytes().windows(2).position(|pair| pair == b"::")?;
    Some((&text[..at], &text[at + 2..]))
}

impl Urn {
    pub(crate) fn as_written(text: impl Into<Excerpt>) -> Self {
        let text = text.into();
        Self { hash: short_hash(text.as_bytes()), is_well_formed: split(&text).is_some(), text }
    }

    #[inline]
    pub(crate) fn short_hash(&self) -> u32 {
        self.hash
    }

    /// The URN that Pulumi gives a stack's root resource.
    pub(crate) fn root(stack: &str, project: &str) -> Self {
        UrnParts { stack, project, qualified_type: ROOT_TYPE, name: &format!("{project}-{stack}") }.to_urn()
    }

    /// The whole text.
    #[inline]
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// A copy with text of its own. A clone keeps in memory all of the state that it was read from.
    #[must_use]
    pub fn detached(&self) -> Self {
        Self::as_written(self.as_str().to_owned())
    }

    /// Whether the record gave none.
    pub fn is_empty(&self) -> bool {
        self.text.as_bytes().is_empty()
    }

    /// Its parts, if it is well-formed.
    pub fn parts(&self) -> Option<UrnParts<'_>> {
        split(&self.text)
    }

    /// Whether it has [parts](Self::parts).
    pub(crate) fn is_well_formed(&self) -> bool {
        self.is_well_formed
    }

    /// The name part, or all of a malformed URN.
    pub fn name(&self) -> &str {
        self.parts().map_or(self.as_str(), |parts| parts.name)
    }

    /// The URN as one word of a shell command.
    pub fn quoted(&self) -> Cow<'_, str> {
        shell_quote(self.as_str())
    }
}

impl<'a> UrnParts<'a> {
    /// Puts the parts together.
    pub fn to_urn(&self) -> Urn {
        let Self { stack, project, qualified_type, name } = self;
        Urn::as_written(format!("{PREFIX}{stack}::{project}::{qualified_type}::{name}"))
    }

    /// The type, without those of the ancestors.
    pub fn own_type(&self) -> &'a str {
        self.qualified_type.rsplit_once('$').map_or(self.qualified_type, |(_, own)| own)
    }

    /// The types before the resource's own.
    pub(crate) fn ancestor_types(&self) -> Option<&'a str> {
        self.qualified_type.rsplit_once('$').map(|(ancestors, _)| ancestors)
    }

    /// What this resource's children have before their own type. The root passes nothing on.
    pub(crate) fn types_passed_on(&self) -> Option<&'a str> {
        Some(self.qualified_type).filter(|types| *types != ROOT_TYPE)
    }

    /// The package of a provider's URN.
    pub(crate) fn provider_package(&self) -> Option<&'a str> {
        provider_package(self.own_type())
    }

    /// This URN with `own_type`, as Pulumi would derive it under `parent`.
    pub fn derived(&self, parent: Option<&Urn>, own_type: &str) -> Urn {
        let qualified_type = match parent.and_then(Urn::parts).and_then(|parent| parent.types_passed_on()) {
            Some(ancestors) => &format!("{ancestors}${own_type}"),
            None => own_type,
        };
        UrnParts { qualified_type, ..*self }.to_urn()
    }
}

/// The package of a provider's type.
pub(crate) fn provider_package(resource_type: &str) -> Option<&str> {
    resource_type.strip_prefix(PROVIDER_PREFIX).filter(|package| !package.is_empty())
}

impl FromStr for Urn {
    type Err = UrnError;

    fn from_str(text: &str) -> Result<Self, UrnError> {
        Some(Self::as_written(text)).filter(Self::is_well_formed).ok_or_else(|| UrnError::NotAUrn(text.into()))
    }
}

impl Default for Urn {
    fn default() -> Self {
        static EMPTY: LazyLock<Urn> = LazyLock::new(|| Urn::as_written(Excerpt::default()));
        EMPTY.clone()
    }
}

impl PartialEq for Urn {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.text == other.text
    }
}

impl Eq for Urn {}

impl Hash for Urn {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl Serialize for Urn {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Urn {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::as_written)
    }
}

/// `URN::ID`: one copy of one provider.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProviderRef {
    urn: Urn,
    id: Excerpt,
}

impl ProviderRef {
    /// Names the copy of the provider that has this id.
    pub fn new(urn: Urn, id: &str) -> Self {
        Self { urn, id: id.into() }
    }

    /// Splits at the last `::`, as Pulumi does, without checking the URN.
    pub(crate) fn as_written(text: &Excerpt) -> Option<Self> {
        let at = text.as_bytes().windows(2).rposition(|pair| pair == b"::")?;
        Some(Self { urn: Urn::as_written(text.part(0..at)), id: text.part(at + 2..text.len()) })
    }

    /// The provider's URN.
    pub fn urn(&self) -> &Urn {
        &self.urn
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// The provider's package, unless the URN is not a provider's.
    pub(crate) fn package(&self) -> Option<&str> {
        self.urn.parts()?.provider_package()
    }
}

impl FromStr for ProviderRef {
    type Err = UrnError;

    fn from_str(text: &str) -> Result<Self, UrnError> {
        let reference = Self::as_written(&text.into()).filter(|reference| reference.package().is_some());
        reference.ok_or_else(|| UrnError::NotAProviderReference(text.into()))
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.urn, self.id())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn urn(text: &str) -> Urn {
        text.parse().unwrap()
    }

    #[test]
    fn the_name_is_all_the_rest() {
        let urn = urn("urn:pulumi:dev::shop::a:b:C$d:e:F::x::y$z");
        let parts = urn.parts().unwrap();
        assert_eq!((parts.stack, parts.project, parts.own_type(), parts.name), ("dev", "shop", "d:e:F", "x::y$z"));
        assert_eq!(parts.to_urn(), urn);
        assert!("urn:pulumi:dev::shop::a:b:C".parse::<Urn>().is_err());
        assert!("dev::shop::a:b:C::x".parse::<Urn>().is_err());
    }

    #[test]
    fn the_first_separator_is_found_at_any_place() {
        for length in 0..50 {
            let before = "a:é".chars().cycle().take(length).collect::<String>();
            for text in [before.clone(), format!("{before}::"), format!("{before}:::{before}::")] {
                assert_eq!(split_part(&text), text.split_once("::"));
            }
        }
    }

    #[test]
    fn only_the_root_passes_no_type_on() {
        let child = urn("urn:pulumi:dev::shop::old:a:A$b:b:B::x");
        let under = |parent: &Urn| child.parts().unwrap().derived(Some(parent), "b:b:B");
        assert_eq!(under(&Urn::root("dev", "shop")), urn("urn:pulumi:dev::shop::b:b:B::x"));
        assert_eq!(under(&urn("urn:pulumi:dev::shop::c$d::p")), urn("urn:pulumi:dev::shop::c$d$b:b:B::x"));
    }

    #[test]
    fn a_provider_reference_ends_in_its_id() {
        let reference: ProviderRef = "urn:pulumi:dev::shop::pulumi:providers:aws::a::b::1".parse().unwrap();
        assert_eq!((reference.urn().name(), reference.id(), reference.package()), ("a::b", "1", Some("aws")));
        assert!("urn:pulumi:dev::shop::aws:s3:Bucket::a::1".parse::<ProviderRef>().is_err());
    }
}
