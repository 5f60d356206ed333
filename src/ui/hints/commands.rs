//! The commands that mend findings and make choices. They can be pasted as they are printed.

use std::fmt::Display;

use suture_engine::EntryName;
use suture_engine::base::text::shell_quote as quote;
use suture_engine::ops::pending::{Request, Resolution, Surplus};
use suture_engine::repair::{Action, Others};
use suture_engine::state::{Field, Resource};
use suture_engine::verify::Fix;

use super::RunnerCommands;

/// What makes a suggested command find the same state again.
#[derive(Default)]
pub struct Scope {
    /// Each flag comes after a space.
    pub flags: String,
    /// The command that has Pulumi refresh this stack, if the user's own Pulumi can find it.
    pub refresh: Option<String>,
    pub runner: RunnerCommands,
}

impl Scope {
    /// `suture`, the words, and the flags.
    pub fn command(&self, words: impl Display) -> String {
        format!("suture {words}{}", self.flags)
    }

    pub fn fix(&self, fix: &Fix) -> String {
        self.command(match fix {
            Fix::Repair => "state repair".to_owned(),
            Fix::Edit(None) => "state edit".to_owned(),
            Fix::Edit(Some(urn)) => format!("state edit {}", urn.quoted()),
            Fix::Unset { entry, pointer } => format!("state unset {} {pointer}", selector(&entry.into())),
            Fix::Delete(entry) => format!("state delete {}{}", selector(&entry.into()), force(entry)),
            Fix::Seal => "state seal".to_owned(),
            Fix::ListVersions => "state log".to_owned(),
            Fix::ListStacks => "stack ls --all".to_owned(),
            Fix::RestoreSalt => "state repair --restore-salt".to_owned(),
            Fix::SetSecureValues => return "pulumi config set --secret KEY".to_owned(),
        })
    }

    pub fn action(&self, action: &Action) -> String {
        self.command(match action {
            Action::Fix(fix) => return self.fix(fix),
            Action::Keep { urn, which, others } => {
                let others = match others {
                    Some(Others::Delete) => " --others delete",
                    Some(_) => " --others forget",
                    None => "",
                };
                format!("state repair --keep {} {}{others}", urn.quoted(), quote(which))
            }
            Action::Forget(entry) => {
                format!("state delete {} --keep-dependents{}", selector(&entry.into()), force(entry))
            }
            Action::Cut { from, to } => format!("state repair --cut {} {}", from.quoted(), to.quoted()),
            Action::Repoint { from, to } => {
                format!("state repair --repoint {} {}", quote(&from.to_string()), quote(&to.to_string()))
            }
            Action::RecreateProviders => "state repair --recreate-providers".to_owned(),
            Action::Restore(urn) => format!("state repair --restore {}", urn.quoted()),
            Action::Drop(urn) => format!("state repair --drop {}", urn.quoted()),
            Action::StandIn(urn) => format!("state repair --stand-in {}", urn.quoted()),
            Action::MoveToRoot(urn) => format!("state repair --move-to-root {}", urn.quoted()),
            Action::Settle { request, is_unconfirmed: false } => return self.settle(request),
            Action::Settle { request, is_unconfirmed: true } => return self.settle(request) + " --refresh=false",
            Action::Refresh => "state repair --refresh".to_owned(),
            Action::RewriteUrns => {
                let import = self.command("stack import --rewrite-urns --keep-pending");
                return format!("{} | {import}", self.command("stack export"));
            }
            Action::Update => return self.runner.update(),
            Action::RestoreVersion { version, urn: None } => format!("state restore {version}"),
            Action::RestoreVersion { version, urn: Some(urn) } => format!("state restore {version} {}", urn.quoted()),
            Action::ImportExport => "stack import --file FILE".to_owned(),
            Action::CopyBackup(file) => return format!("cp BACKUP {}", quote(file)),
        })
    }

    /// An adoption without an id has a placeholder.
    pub fn settle(&self, request: &Request) -> String {
        let nth = request.nth.map(|nth| format!(" --nth {nth}")).unwrap_or_default();
        let operation = format!("{}{nth}", request.urn.quoted());
        self.command(match request.resolution {
            Resolution::Adopt(surplus) => {
                let delete = match surplus {
                    Some(Surplus::Existing) => " --delete existing",
                    Some(_) => " --delete adopted",
                    None => "",
                };
                format!("state pending adopt {operation}{}{delete}", id_flag(request.id.as_deref().unwrap_or("ID")))
            }
            Resolution::Complete => format!("state pending complete {operation}"),
            Resolution::Discard => format!("state pending discard {operation}"),
        })
    }
}

/// The words that select one copy of a resource.
pub fn selector(entry: &EntryName) -> String {
    if entry.is_live {
        return quote(&entry.urn).into();
    }
    format!("{} --pending-delete{}", quote(&entry.urn), entry.id.as_deref().map(id_flag).unwrap_or_default())
}

/// An id that could be taken for a flag is joined to its own.
fn id_flag(id: &str) -> String {
    format!(" --id{}{}", if id.starts_with('-') { '=' } else { ' ' }, quote(id))
}

fn force(entry: &Resource) -> &'static str {
    if entry.has(Field::Protect) { " --force" } else { "" }
}
