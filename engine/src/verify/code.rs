//! The stable names of what can be wrong with a state.

use schemars::JsonSchema;
use serde::Serialize;

/// Whether Pulumi refuses a state with a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Current Pulumi cannot load or save the state, or sees none of it.
    Error,
    /// Pulumi accepts the state, but it is wrong or older versions refuse it.
    Warning,
}

macro_rules! codes {
    ($($severity:ident $code:ident $name:literal $meaning:literal,)*) => {
        /// The stable name of a rule.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
        #[non_exhaustive]
        pub enum Code { $(#[doc = $meaning] #[serde(rename = $name)] $code,)* }

        impl Code {
            /// Every rule.
            pub const ALL: &[Self] = &[$(Self::$code,)*];

            /// Such as `missing-parent`.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$code => $name,)* }
            }

            /// That of every finding of this rule.
            pub fn severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity,)* }
            }

            /// One sentence for the manual.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$code => $meaning,)* }
            }
        }
    };
}

codes! {
    Error Unreadable "unreadable" "The file is missing, empty, cut short or not a state at all.",
    Error BadSidecar "bad-sidecar" "The checkpoint's `.attrs` file is empty or not JSON, so Pulumi cannot load the stack.",
    Error WrongEnvelope "wrong-envelope" "A backend's checkpoint holds an export, or a file's `version` is missing.",
    Error MisspeltEnvelope "misspelt-envelope" "A key on the way to the resources is misspelt, so Pulumi sees none.",
    Error BadEncoding "bad-encoding" "A backend's checkpoint has a byte order mark or is UTF-16.",
    Error UnknownFeature "unknown-feature" "`features` names something that neither Pulumi nor suture knows.",
    Error BadMagic "bad-magic" "The manifest's `magic` is not the hash of its `version`.",
    Error InvalidField "invalid-field" "A field holds the wrong kind of value, or a number is too large for a 64-bit float.",
    Error BadSecretsProvider "bad-secrets-provider" "The secrets provider is unknown, incomplete, malformed, or missing beside ciphertext.",
    Error BadSnippet "bad-snippet" "A snippet's `uuid` is empty or repeated.",
    Error EmptyPendingOperation "empty-pending-operation" "A pending operation has no resource.",
    Error BadUrn "bad-urn" "A resource's URN is missing or malformed, or a provider's URN has no provider type.",
    Error MissingType "missing-type" "A resource has no `type`.",
    Error ComponentWithId "component-with-id" "A resource that is not `custom` has an `id`.",
    Error MissingId "missing-id" "A `custom` resource has no `id`, which crashes the next update.",
    Error BadSignedValue "bad-signed-value" "A secret, a resource reference or another special value is malformed.",
    Error BadProviderReference "bad-provider-reference" "`provider` is not a provider's URN followed by `::` and an id.",
    Error MissingProvider "missing-provider" "Resources name a provider that is not in the state with that id.",
    Error MissingParent "missing-parent" "Resources name a parent that is not in the state.",
    Error MissingDependency "missing-dependency" "Resources depend on one that is not in the state.",
    Error EmptyDependency "empty-dependency" "A list of dependencies holds an empty string or `null`.",
    Error MissingExtension "missing-extension" "An `extensionRef` names nothing in `extensions`, so Pulumi cannot save the state.",
    Error SharedAlias "shared-alias" "Two resources have one alias, so Pulumi cannot save the state.",
    Error OutOfOrder "out-of-order" "A resource comes after those that need it.",
    Error Cycle "cycle" "Resources need each other, so no order is valid.",
    Error DuplicateUrn "duplicate-urn" "More than one copy of a URN is live.",
    Warning LiveCopyNotFirst "live-copy-not-first" "A copy that awaits deletion comes before the live one, which older Pulumi versions refuse.",
    Warning SharedId "shared-id" "A live copy and one that awaits deletion have one id, so the next update deletes the real object.",
    Warning TrackedTwice "tracked-twice" "Two live resources have one type, provider and id, so removing either from the program deletes the other's object.",
    Warning OwnedByTwoStacks "owned-by-two-stacks" "Two stacks track one object, so removing it from either program deletes the other's.",
    Warning MissingStack "missing-stack" "A stack reference names a stack that does not exist.",
    Warning MissingOutputs "missing-outputs" "A custom resource has an id and inputs but no outputs, so the next update may replace it.",
    Warning ProviderWithoutId "provider-without-id" "A provider has no `id`, as in the oldest states, so an update cannot start it.",
    Warning UrnParentMismatch "urn-parent-mismatch" "The types in a URN do not follow from its parent's.",
    Warning UrnTypeMismatch "urn-type-mismatch" "A URN and the `type` field disagree.",
    Warning ForeignUrn "foreign-urn" "URNs name another stack or project.",
    Warning DanglingReference "dangling-reference" "A resource reference or `viewOf` names a resource that is not in the state.",
    Warning AliasCollision "alias-collision" "An alias is another entry's URN.",
    Warning PendingOperation "pending-operation" "An update was interrupted in this operation.",
    Warning MisspeltKey "misspelt-key" "A key is close to a real one, and Pulumi ignores it.",
    Warning DuplicateKey "duplicate-key" "A field is given twice, so one hides or merges with the other.",
    Warning WrongFeatures "wrong-features" "`version` and `features` do not follow the content.",
    Warning PlaintextSecret "plaintext-secret" "A secret is stored unencrypted.",
    Warning ExposedSecret "exposed-secret" "A private key, or the value of one of the stack's own secrets, is stored in the clear.",
    Warning WrongSettingsKey "wrong-settings-key" "The key in the stack's settings file does not open that file's secure values.",
    Warning UnusableValue "unusable-value" "An asset, an archive, a resource reference or an unknown value loads, but is of no use to a program.",
    Warning StringifiedOutput "stringified-output" "A property holds the text that an SDK prints when an Output is used as a string.",
    Warning IgnoredPolicy "ignored-policy" "`ignoreChanges` covers a policy or rule, so a change of access goes unseen.",
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}
