//! The hints that follow an error.

use suture_engine::Remedy;
use suture_engine::base::text::shell_quote as quote;

pub fn hint(remedy: &Remedy) -> String {
    use Remedy::*;
    let text = match remedy {
        Advice(text) => text,
        TryAgain => "run the command again",
        RaiseSizeLimit => "raise the limit with --max-size",
        RaiseDepthLimit => "raise the limit with --max-depth",

        NameStack => "name the stack with --stack, or select it again with `suture stack select`",
        NameBackend => "name the backend with --backend or PULUMI_BACKEND_URL; `pulumi whoami --verbose` shows its URL",
        NameSstHome => {
            "name its `home` with --backend 'sst+aws://?region=REGION', sst+cloudflare://ACCOUNT or sst+local://, and \
             the stage with --stack APP/STAGE"
        }
        NameProjectFolder => "run this in the project's folder, or name that folder with --cwd",
        ListStacks => "`suture stack ls --all` lists the stacks",
        UseLegacyName(name) => {
            &format!("name the stack just {name}, or move to the project layout with `suture state upgrade`")
        }

        ListResources => "`suture state list` shows them all",
        ListTypesAndIds => "`suture state list` shows each resource's type and id",
        SelectDescendants => "to select what is under a component, write --under before its name",
        NameProvider => "name it with --provider",
        BelieveProviders => "check the credentials; if the objects really are gone, pass --force",
        ListProviders => "`suture state list --type 'pulumi:providers:*'` shows the providers",
        ShowProvider => "`suture state get NAME` shows a resource's provider",
        NarrowSelection(_) => "give the full URN, or narrow it with --type, --under, --id or --pending-delete",

        EditUrn(urn) => &format!("correct it with `suture state edit {}`", quote(urn)),
        EditSnippet => "`suture state edit` changes a snippet and its resource together",
        RenameEither(urn) => &format!("rename one of the two first: suture state rename {} NAME", quote(urn)),
        RenameInSource(urn) => &format!("rename it in the source first: suture state rename {} NAME", quote(urn)),
        RenameBack => "`suture state rename` gives it its old name",
        RenameByTemplate => "to rename many, use what the glob matched, in single quotes: 'web-*' 'edge-$1'",
        MoveInstead => "`suture state move` takes a resource to another stack",
        ReparentInstead { urn, parent } => {
            let parent = parent.as_deref().unwrap_or("PARENT");
            &format!("for the other parent: suture state reparent {} {}", quote(urn), quote(parent))
        }
        RetypeInstead { urn, new_type } => {
            &format!("for the other type: suture state retype {} {}", quote(urn), quote(new_type))
        }
        RetypeFirst => "if the resource has moved to that package, run `suture state retype` first",
        ReparentAfterwards => "add it under the root, then run `suture state reparent`",
        NameGrandparent => "name the right one with --grandparent",
        CreateParent => "if the program has gained that component, pass --create-parent",
        UseProvider { from, to } => &format!(
            "if the destination's provider reaches the same account and region, pass --provider {}",
            quote(&format!("{from}={to}"))
        ),
        CopyProvider(name) => &format!(
            "to copy the source's provider under another name, pass --provider {}",
            quote(&format!("{name}=NEW-NAME"))
        ),
        KeepDependents => "to keep those, and drop only their edges, pass --keep-dependents",
        DeleteDependents => "to make Pulumi forget those as well, pass --target-dependents",
        ReplaceProvider(urn) => &format!(
            "to keep those, give them another provider first: suture state replace-provider {} PROVIDER",
            quote(urn)
        ),
        UseLiveProvider { old, live } => &format!(
            "if the live copy reaches the same objects, run `suture state replace-provider {} {}`",
            quote(old),
            quote(live)
        ),
        Unprotect => "run `suture state unprotect` first, or pass --force",
        GiveUpObject(urn) => {
            &format!("to give that object up, first run: suture state delete {} --keep-dependents", quote(urn))
        }
        RewriteUrns => "check --stack; if the resources really are to become this stack's, pass --rewrite-urns",
        CreateDestination => "to create it, pass --create-dest",
        PreviewWithSst(stage) => &format!(
            "make the change, look at `sst diff --stage {stage}`, and if need be take it back with `suture state undo`"
        ),
        PreviewUnprotected => "without --preview, `suture state suggest` previews a copy in which nothing is protected",

        ListPending => "`suture state pending list` shows each operation's choices",
        ListOperations => "`suture state pending list` shows them all",
        ChooseOperation => "choose one with --nth N",
        AdoptById(urn) => &format!("run `suture state pending adopt {} --id ID`", quote(urn)),
        ChooseSurplus => "say which the next update is to delete: --delete existing, or --delete adopted",
        SkipCloud => "if you are sure, pass --refresh=false, which does not ask the cloud",

        RepairFirst => "run `suture state repair` first",
        RepairVersion => "`suture state repair` gives it a version",
        RepairProvider => "`suture state repair` brings it back, or gives the choices",
        RepairKeepsObject => "`suture state repair` keeps tracking it",
        RepairFromCopy => "for a stack, `suture state repair` looks for a good copy",
        RepairFromBackup(stack) => &format!("`suture state repair -s {stack}` can bring it back"),
        ListRepairChoices => "`suture state repair --dry-run` lists the choices",
        ChooseFateOfCopies => "say what becomes of it: --others forget, or --others delete",
        ListCopies => "`suture state log` lists the other copies",
        RestoreSaltInProject => "--restore-salt works in the project's folder",

        UpgradeFirst => "run `suture state upgrade` first",
        NameProject(stack) => &format!("pass --project {stack}=PROJECT"),
        RenameAfterUpgrade => "upgrade it without --project, then use `suture stack rename`",
        ChooseLayout(stack) => &format!(
            "choose with --keep {stack}=legacy or --keep {stack}=project; the other stays in `suture state log`"
        ),

        ListVersions(stack) => &format!("`suture state log -s {stack}` lists the versions"),
        TryOtherVersion => "`suture state log` lists the other versions",
        FindReadableVersion => "`suture state log` shows which versions can be read",
        MoveBack { urn, from, to } => {
            &format!("to bring it back: suture state move {} --source {from} --dest {to}", quote(urn))
        }
        RestoreInstead => "`suture state log` lists the versions that `suture state restore` can bring back",

        ReviewUpdates { stack, version } => &format!(
            "look at what came after version {version} with `suture stack history -s {}`",
            quote(&stack.to_string())
        ),
        ImportOverwritten { stack, version } => &format!(
            "bring it back with `suture stack export -s {0} --version {version} | suture stack import -s {0}`, \
             then make your change again",
            quote(&stack.to_string())
        ),

        WaitForLock => "wait for it with --lock-timeout 60s",
        StopHolder => "wait for it or stop it; --force removes its lock, but the process goes on writing",
        Unlock { stack, lock } => {
            let end_of_flags = if lock.starts_with('-') { "-- " } else { "" };
            &format!("{IF_GONE}: suture stack unlock -s {stack} {end_of_flags}{}", quote(lock))
        }
        // An upgrade may have changed the layout, and then the name leads elsewhere.
        TakeOver { stack, lock } if stack.project.is_none() => {
            &format!("{IF_GONE}: suture state recover --take-over {}", quote(lock))
        }
        TakeOver { stack, lock } => &format!("{IF_GONE}: suture state recover -s {stack} --take-over {}", quote(lock)),
        RecoverToUnlock { stack, locks } => {
            let flags: String = locks.iter().map(|lock| format!(" --take-over {}", quote(lock))).collect();
            &format!("`suture state recover -s {stack}{flags}` settles the transaction and unlocks")
        }
        UnlockAsItIs => "--force unlocks the stack as it is",
        WriteWithoutLease => {
            "the token may not update this stack; if it may import, pass --no-lease while no update can start"
        }
        UsePlan => "`suture state apply` makes several edits under one lock",
        Recover => "run `suture state recover` to finish it",
        RecoverLater => "run `suture state recover` when that backend is back",
        RollBack => "if it cannot be finished, `suture state recover --roll-back` takes back what it wrote",
        Abandon => {
            "`suture state recover --abandon` closes the transaction and keeps its copies for `suture state log`"
        }

        GiveKey(stack) => &format!(
            "its project's Pulumi.{}.yaml holds the key: run this there or, for a write, pass --program {stack}=DIR; \
             or give it one with `suture stack change-secrets-provider passphrase -s {stack}`",
            stack.name
        ),
        MarkApplied(plan) => {
            &format!("or, if the state already is as it would leave it, pass --mark-applied {}", quote(plan))
        }
        TrustKeyService => "if you trust that file, pass --open-secrets",
        NameKeyService => "for an exported file, name the service with --backend URL",
        ChangeKey => "for a stack, give it another key with `suture stack change-secrets-provider`",
        GiveBothPassphrases => {
            "if the two stacks have different passphrases, pass --source-passphrase-file and --dest-passphrase-file"
        }
        RestoreWithoutKey => "`suture state restore` needs no key, and keeps the value secret",
        LeaveSecrets => "to go ahead without the key, pass --leave-secrets",
    };
    text.to_owned()
}

const IF_GONE: &str = "if you know that its holder is gone";
