//! The fields of a resource record.

use crate::json::{Kind, Member, Node, field_matches};

/// The JSON that Pulumi accepts in a field. It accepts `null` in all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    Bool,
    Text,
    Time,
    TextList,
    TextListMap,
    Properties,
    Timeouts,
    ObjectList,
    StackFrames,
    Paths,
    Any,
}

impl Shape {
    pub(crate) fn accepts(self, value: Node<'_>) -> bool {
        let is = |node: Node<'_>, kind: Kind| node.kind() == kind || node.is_null();
        let list_of = |node: Node<'_>, kind: Kind| is(node, Kind::Array) && node.elements().all(|item| is(item, kind));
        let mut values = value.members().map(|member| member.value);
        match self {
            Self::Bool => is(value, Kind::Bool),
            Self::Text => is(value, Kind::String),
            Self::Time => {
                value.is_null() || (value.kind() == Kind::String && is_rfc_3339(value.raw().trim_matches('"')))
            }
            Self::TextList => list_of(value, Kind::String),
            Self::TextListMap => is(value, Kind::Object) && values.all(|list| list_of(list, Kind::String)),
            Self::Properties => is(value, Kind::Object),
            Self::Timeouts => is(value, Kind::Object) && values.all(|seconds| is(seconds, Kind::Number)),
            Self::ObjectList => list_of(value, Kind::Object),
            Self::StackFrames => {
                let is_sound = |member: Member<'_>| {
                    is(member.value, Kind::String) || !field_matches(&member.name(), "sourcePosition")
                };
                is(value, Kind::Array)
                    && value.elements().all(|frame| is(frame, Kind::Object) && frame.members().all(is_sound))
            }
            Self::Paths => list_of(value, Kind::Array),
            Self::Any => true,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Text => "a string",
            Self::Time => "a time such as \"2026-01-02T03:04:05Z\"",
            Self::TextList => "a list of strings",
            Self::TextListMap => "an object whose values are lists of strings",
            Self::Properties => "an object",
            Self::Timeouts => "an object whose values are numbers of seconds",
            Self::ObjectList => "a list of objects",
            Self::StackFrames => "a list of objects whose `sourcePosition` is a string",
            Self::Paths => "a list of lists",
            Self::Any => "any value",
        }
    }
}

/// Go insists on the `T`, the seconds and an offset, and knows no leap second; `jiff` is more lenient.
fn is_rfc_3339(text: &str) -> bool {
    let Some((civil, rest)) = text.split_at_checked(19) else { return false };
    let is_digit = |c: char| c.is_ascii_digit();
    let fraction = rest.strip_prefix('.').filter(|fraction| fraction.starts_with(is_digit));
    let offset = fraction.map_or(rest, |fraction| fraction.trim_start_matches(is_digit));
    matches!(offset.as_bytes(), b"Z" | [b'+' | b'-', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'])
        && offset.get(1..3).is_none_or(|hours| hours < "24")
        && matches!(civil.as_bytes()[10..], [b'T', _, _, b':', _, _, b':', b'0'..=b'5', _])
        && civil.parse::<jiff::civil::DateTime>().is_ok()
}

macro_rules! fields {
    ($($field:ident $name:literal $shape:ident $since:literal,)*) => {
        /// A field of a resource record, in the order in which Pulumi writes them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Field { $($field,)* }

        impl Field {
            pub(crate) const ALL: &[Self] = &[$(Self::$field,)*];
            pub(crate) const NAMES: &[&str] = &[$($name,)*];

            pub(crate) fn shape(self) -> Shape {
                match self { $(Self::$field => Shape::$shape,)* }
            }

            /// The first format version in which Pulumi reads this field.
            pub(crate) fn since_version(self) -> u8 {
                match self { $(Self::$field => $since,)* }
            }

            /// The field that Pulumi reads a key into.
            pub fn named(key: &str) -> Option<Self> {
                match key {
                    $($name => Some(Self::$field),)*
                    _ => Self::ALL.iter().copied().find(|field| field_matches(key, field.name())),
                }
            }
        }
    };
}

fields! {
    Urn "urn" Text 0,
    Custom "custom" Bool 0,
    Delete "delete" Bool 0,
    Id "id" Text 0,
    Type "type" Text 0,
    Inputs "inputs" Properties 0,
    Outputs "outputs" Properties 0,
    Parent "parent" Text 0,
    Protect "protect" Bool 0,
    Taint "taint" Bool 3,
    External "external" Bool 2,
    Dependencies "dependencies" TextList 0,
    InitErrors "initErrors" TextList 0,
    Provider "provider" Text 2,
    PropertyDependencies "propertyDependencies" TextListMap 3,
    PendingReplacement "pendingReplacement" Bool 3,
    AdditionalSecretOutputs "additionalSecretOutputs" TextList 3,
    Aliases "aliases" TextList 3,
    CustomTimeouts "customTimeouts" Timeouts 3,
    ImportId "importID" Text 3,
    RetainOnDelete "retainOnDelete" Bool 3,
    DeletedWith "deletedWith" Text 3,
    ReplaceWith "replaceWith" TextList 3,
    Created "created" Time 3,
    Modified "modified" Time 3,
    SourcePosition "sourcePosition" Text 3,
    StackTrace "stackTrace" StackFrames 3,
    IgnoreChanges "ignoreChanges" TextList 3,
    HideDiff "hideDiff" Paths 3,
    ReplaceOnChanges "replaceOnChanges" TextList 3,
    ReplacementTrigger "replacementTrigger" Any 3,
    RefreshBeforeUpdate "refreshBeforeUpdate" Bool 3,
    ViewOf "viewOf" Text 3,
    ResourceHooks "resourceHooks" TextListMap 3,
    ExtensionRef "extensionRef" Text 3,
    SnippetId "snippetID" Text 3,
}

impl Field {
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Whether the field holds property values, and so perhaps secrets.
    pub(crate) fn holds_properties(self) -> bool {
        matches!(self, Self::Inputs | Self::Outputs | Self::ReplacementTrigger)
    }

    /// Whether Go merges a repeated field key by key, where others are replaced.
    pub(crate) fn merges(self) -> bool {
        matches!(self.shape(), Shape::Properties | Shape::TextListMap | Shape::Timeouts)
    }

    pub(crate) fn bit(self) -> u64 {
        1 << self as u8
    }
}

impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_as_strict_as_in_go() {
        for time in ["0001-01-01T00:00:00Z", "2017-11-08T11:52:26.954469-08:00"] {
            assert!(is_rfc_3339(time), "{time}");
        }
        for time in [
            "",
            "2026-01-02",
            "2026-01-02 03:04:05Z",
            "2026-01-02T03:04:05",
            "2026-02-30T03:04:05Z",
            "2026-01-02T03:04:05.Z",
            "2026-01-02T03:04:60Z",
            "2026-01-02T03:04:05+25:00",
        ] {
            assert!(!is_rfc_3339(time), "{time}");
        }
    }
}
