//! What can be done about an error, for a front end to put in its own words.

use crate::base::names::{StackId, StackName};

/// One next step. URNs, ids and names are as the state has them, so a front end must quote them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Something to do outside suture, which reads the same in every front end.
    Advice(String),
    /// Make the same request again.
    TryAgain,
    /// Raise the limit on a state's size.
    RaiseSizeLimit,
    /// Raise the limit on nesting.
    RaiseDepthLimit,

    /// Name the stack, or select it again.
    NameStack,
    /// Name the backend, since Pulumi's login cannot be read.
    NameBackend,
    /// Name an SST app's home as the backend, and the app along with the stage.
    NameSstHome,
    /// Work in the project's folder.
    NameProjectFolder,
    /// Look the stack up among those of the backend.
    ListStacks,
    /// Name the stack without a project, or upgrade the backend's layout.
    UseLegacyName(StackName),

    /// Look the resource up among those of the state.
    ListResources,
    /// Look up the resources' types and ids.
    ListTypesAndIds,
    /// Look up the providers.
    ListProviders,
    /// Look up which provider a resource uses.
    ShowProvider,
    /// Select what is under the resource.
    SelectDescendants,
    /// Say which provider is meant.
    NameProvider,
    /// Check the credentials, and if they are right, insist that the objects are gone.
    BelieveProviders,
    /// Select fewer of these resources.
    NarrowSelection(Vec<EntryName>),

    /// Correct this URN by hand.
    EditUrn(String),
    /// Change a snippet and its resource together, by hand.
    EditSnippet,
    /// Rename this resource, or the one that it collides with.
    RenameEither(String),
    /// Rename this resource before it is moved.
    RenameInSource(String),
    /// Give the resource its old name again.
    RenameBack,
    /// Rename many, with what the glob matched in the new name.
    RenameByTemplate,
    /// Move the resource to the other stack rather than rename it.
    MoveInstead,
    /// Give `urn` another parent rather than another name. `parent` is that parent, if the state shows it.
    ReparentInstead { urn: String, parent: Option<String> },
    /// Give `urn` another type rather than another name.
    RetypeInstead { urn: String, new_type: String },
    /// Give the resource a type of the new provider's package first.
    RetypeFirst,
    /// Add the provider under the root, and give it its parent afterwards.
    ReparentAfterwards,
    /// Say under which resource the new component goes.
    NameGrandparent,
    /// Have the missing parent added as a component.
    CreateParent,
    /// Have the destination's provider named `to` serve in place of the source's, named `from`.
    UseProvider { from: String, to: String },
    /// Copy the provider of this name under another.
    CopyProvider(String),
    /// Keep the dependents, and drop their edges.
    KeepDependents,
    /// Delete the dependents too.
    DeleteDependents,
    /// Give the users of this provider another one first.
    ReplaceProvider(String),
    /// Give the users of the `old` copy of a provider the `live` one, if that reaches the same objects.
    UseLiveProvider { old: String, live: String },
    /// Unprotect the resources, or overrule their protection.
    Unprotect,
    /// Delete the entries of this URN first, which gives up its present object.
    GiveUpObject(String),
    /// Give the imported resources this stack's URNs.
    RewriteUrns,
    /// Have the missing destination of a move created.
    CreateDestination,
    /// Make the change, have SST preview this stage, and undo the change if need be.
    PreviewWithSst(StackName),
    /// Have the preview made of a copy in which nothing is protected.
    PreviewUnprotected,

    /// Look at the pending operations and their choices.
    ListPending,
    /// Look the operation up among those that are pending.
    ListOperations,
    /// Say which of the matching operations is meant.
    ChooseOperation,
    /// Adopt the object of this URN's operation by its id.
    AdoptById(String),
    /// Say which of two objects the next update is to delete.
    ChooseSurplus,
    /// Take the user's word, and do not ask the cloud.
    SkipCloud,

    /// Repair the state before anything else.
    RepairFirst,
    /// Repair the state, which gives it a version.
    RepairVersion,
    /// Repair the state, which brings the missing provider back.
    RepairProvider,
    /// Repair the state, which goes on tracking the object.
    RepairKeepsObject,
    /// Repair the damaged checkpoint from a good copy.
    RepairFromCopy,
    /// Repair this stack, whose missing checkpoint has a backup.
    RepairFromBackup(StackId),
    /// Look at the choices that a repair offers.
    ListRepairChoices,
    /// Say whether the copies that are not kept are forgotten or deleted.
    ChooseFateOfCopies,
    /// Look at the other copies of the damaged checkpoint.
    ListCopies,
    /// Restore the salt where the settings file is.
    RestoreSaltInProject,

    /// Upgrade the state before anything else.
    UpgradeFirst,
    /// Say which project this stack belongs to.
    NameProject(StackName),
    /// Upgrade the stack in its own project, and rename it afterwards.
    RenameAfterUpgrade,
    /// Say which layout's checkpoint of this stack is kept.
    ChooseLayout(StackName),

    /// Look the version up among this stack's.
    ListVersions(StackId),
    /// Look for another version that has what is needed.
    TryOtherVersion,
    /// Look for a version that can be read.
    FindReadableVersion,
    /// Move this URN back from the stack that has its object.
    MoveBack { urn: String, from: Box<StackId>, to: Box<StackId> },
    /// Restore a version rather than undo.
    RestoreInstead,
    /// Look at this stack's updates after `version`.
    ReviewUpdates { stack: StackId, version: u64 },
    /// Import this overwritten `version` again, and then repeat the change.
    ImportOverwritten { stack: StackId, version: u64 },

    /// Wait for the lock.
    WaitForLock,
    /// Wait for the lock's living holder or stop it, since removing the lock does not.
    StopHolder,
    /// Remove `lock`, if its holder is known to be gone.
    Unlock { stack: StackId, lock: String },
    /// Recover the transaction that holds `lock`, if its holder is known to be gone.
    TakeOver { stack: StackId, lock: String },
    /// Recover the stack's transaction, taking over `locks`, rather than only unlock it.
    RecoverToUnlock { stack: StackId, locks: Vec<String> },
    /// Unlock the stack without settling its transaction.
    UnlockAsItIs,
    /// Import in place of an update, which takes another permission and keeps nobody out.
    WriteWithoutLease,
    /// Make the edits as one plan, under one lock.
    UsePlan,
    /// Recover the transaction, which finishes it.
    Recover,
    /// Recover the transaction when its other backend can be reached.
    RecoverLater,
    /// Take back what the transaction wrote, instead of finishing it.
    RollBack,
    /// Close the transaction without finishing it.
    Abandon,

    /// Work where this stack's settings file is, or give the stack a key.
    GiveKey(StackId),
    /// Record the plan of this name as applied, without running it.
    MarkApplied(String),
    /// Allow the key service that a file names to be contacted.
    TrustKeyService,
    /// Name the service of an exported file as its backend.
    NameKeyService,
    /// Give the stack another key.
    ChangeKey,
    /// Give each of the two stacks its own passphrase.
    GiveBothPassphrases,
    /// Restore the resource, which takes no key.
    RestoreWithoutKey,
    /// Go ahead, and leave the secrets as they are.
    LeaveSecrets,
}

/// What tells one entry of a state from the other copies of its resource.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryName {
    /// The resource's URN.
    pub urn: String,
    /// Whether it is the live copy, of which there is one.
    pub is_live: bool,
    /// The id of its cloud object.
    pub id: Option<String>,
}

impl Remedy {
    /// See [`Remedy::Advice`].
    pub(crate) fn advice(text: impl Into<String>) -> Self {
        Self::Advice(text.into())
    }
}
