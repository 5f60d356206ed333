use std::collections::HashMap;
use std::ops::ControlFlow;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use jsonptr::PointerBuf;
use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::Digest;
use suture_engine::base::text::count;
use suture_engine::history::{self, Examined, Source, Timeline, VersionName};
use suture_engine::state::select::Selector;
use suture_engine::tasks::blame::Blame;
use suture_engine::transaction::RecordId;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::selection::FilterArgs;
use crate::app::versions;
use crate::commands::Verb;
use crate::ui::diff::ShownRevision;
use crate::ui::table;
use crate::ui::values::Secrets;

/// List the stack's versions, newest first: those that suture keeps and those that Pulumi does
///
/// It works even if the checkpoint is missing or damaged. `state diff`, `state restore` and `stack export --version`
/// take the names. Given a resource, it lists only the versions in which that changed, with who, when and what. It
/// follows renames, and finds a resource that the stack no longer has.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state log
  suture state log --all --json
  suture state log orders-db /inputs/size")]
pub struct Args {
    /// A URN or a name, present or past
    selector: Option<Selector>,

    /// Only the changes of this value, as a JSON pointer such as /inputs/tags/team
    #[arg(value_parser = parse_pointer)]
    pointer: Option<PointerBuf>,

    /// How many versions to list
    #[arg(short = 'n', long, default_value_t = 20, value_name = "COUNT")]
    limit: usize,

    /// List them all
    #[arg(short, long, conflicts_with = "limit")]
    all: bool,

    /// Show the values of the resource's secrets that changed
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    filter: FilterArgs,
}

/// One element of the `--json` output.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogEntry {
    pub version: VersionName,
    pub source: Source,
    /// RFC 3339.
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub author: Option<String>,
    pub summary: String,
    /// The transaction that kept this copy.
    pub transaction: Option<RecordId>,
    /// The BLAKE3 hash of the stored bytes.
    pub hash: Option<Digest>,
    #[serde(flatten)]
    pub health: Health,
    /// Backups with the same content, which are not listed on their own.
    pub copies: Vec<VersionName>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Health {
    /// Whether it loads and has no integrity errors.
    pub valid: bool,
    pub resources: Option<usize>,
    pub errors: Option<usize>,
    /// Why it cannot be read.
    pub problem: Option<String>,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (stack, target) = (context.stack()?, context.target()?);
        context.warn_of_unfinished(&target);
        let timeline = versions::timeline(context, &stack)?;
        let limit = if self.all { usize::MAX } else { self.limit };
        if self.selector.is_some() || !self.filter.filter().is_empty() {
            return self.blame(context, &timeline, limit);
        }
        let (entries, has_more) = entries(context, &timeline, limit);
        if context.ui.json {
            context.ui.print_json(&entries)?;
        } else {
            let rows: Vec<_> = entries.iter().map(LogEntry::row).collect();
            let header = ["VERSION", "TIME", "AUTHOR", "RESOURCES", "VERIFIES", "STATE"];
            context.ui.print(|out, _| table(out, "", header, &rows))?;
        }
        if timeline.versions().iter().all(|version| version.source != Source::Live) {
            let command = context.scope(&target).command("state restore VERSION");
            context.ui.warn(format_args!("{target} has no checkpoint; `{command}` brings one back"));
        }
        if has_more {
            context.ui.hint("there are older copies; --all lists them");
        }
        Ok(Exit::Done)
    }
}

impl Args {
    fn blame(&self, context: &Context, timeline: &Timeline, limit: usize) -> Result<Exit> {
        let blame = Blame::new(timeline, context.keyring(), &context.limits());
        let urn = blame.find(self.selector.as_ref().unwrap_or(&Selector::new("*")), &self.filter.filter())?;
        let secrets = if self.show_secrets { Secrets::Shown } else { Secrets::Masked };
        if self.show_secrets {
            blame.open_key(&context.target()?)?;
            context.audit(&context.target()?, self.show_secrets);
        }
        let (mut revisions, mut has_more) = (Vec::new(), false);
        let unreadable = blame.trace(&urn, self.pointer.as_deref(), |revision| {
            has_more = revisions.len() == limit;
            if has_more {
                return ControlFlow::Break(());
            }
            revisions.push(ShownRevision::new(revision, secrets));
            ControlFlow::Continue(())
        });
        for problem in unreadable {
            context.ui.warn(format_args!("{problem}; what changed there shows in a later version"));
        }
        if context.ui.json {
            context.ui.print_json(&revisions)?;
        } else if let Some(pointer) = self.pointer.as_ref().filter(|_| revisions.is_empty() && !has_more) {
            context.ui.status(format_args!("No version of {} has {pointer}.", urn.name()));
        } else {
            context.ui.print(|out, palette| revisions.into_iter().try_for_each(|it| it.write(out, palette)))?;
        }
        if has_more {
            context.ui.hint("there are older changes; --all lists them");
        }
        Ok(Exit::Done)
    }
}

/// A copy that tells nothing of how it came about.
fn is_mere_copy(source: Source) -> bool {
    matches!(source, Source::Backup | Source::Retained | Source::Previous)
}

/// Reads only as many versions as it takes to fill `limit` entries, and says whether any are left.
fn entries(context: &Context, timeline: &Timeline, limit: usize) -> (Vec<LogEntry>, bool) {
    let mut entries: Vec<LogEntry> = Vec::new();
    let mut by_hash: HashMap<Digest, usize> = HashMap::new();
    for examined in timeline.examined(context.limits()) {
        let (version, hash) = (examined.version, examined.hash);
        match hash.and_then(|hash| by_hash.get(&hash).copied()) {
            Some(twin) if is_mere_copy(version.source) => entries[twin].copies.push(version.name.clone()),
            Some(twin) if is_mere_copy(entries[twin].source) => {
                // It takes its own place in time, and the copy's row goes.
                let copy = entries.remove(twin);
                let copies = [vec![copy.version], copy.copies].concat();
                entries.push(LogEntry { copies, ..LogEntry::new(examined) });
                by_hash.extend(entries.iter().enumerate().skip(twin).filter_map(|(at, it)| Some((it.hash?, at))));
            }
            _ if entries.len() == limit => return (entries, true),
            _ => {
                by_hash.extend(hash.map(|hash| (hash, entries.len())));
                entries.push(LogEntry::new(examined).credited(timeline));
            }
        }
    }
    (entries, false)
}

impl LogEntry {
    fn new(examined: Examined<'_>) -> Self {
        let Examined { version, event, hash, health, .. } = examined;
        let (resources, errors) = health.as_ref().map_or((None, None), |health| (health.resources, health.errors));
        let health = Health { valid: errors == Some(0), resources, errors, problem: health.err() };
        Self {
            version: version.name.clone(),
            source: version.source,
            time: version.time,
            author: event.author,
            summary: event.summary,
            transaction: version.record.as_ref().map(|record| record.id.clone()),
            hash,
            health,
            copies: Vec::new(),
        }
    }

    /// The live file is the work of our last transaction, if it still has the hash that it was given.
    fn credited(mut self, timeline: &Timeline) -> Self {
        if self.source == Source::Live
            && let Some(last) = timeline.versions().iter().find_map(|version| version.record.as_deref())
            && last.files.iter().any(|file| file.after.is_some() && file.after == self.hash)
        {
            self.author = Some(format!("{}@{}", last.user, last.host));
            self.summary = format!("after {}", history::summary(last));
        }
        self
    }

    fn row(&self) -> [String; 6] {
        let verifies = match self.health.errors {
            None => "unreadable".to_owned(),
            Some(0) => "yes".to_owned(),
            Some(errors) => count(errors, "error"),
        };
        let copies: Vec<&str> = self.copies.iter().map(VersionName::as_str).collect();
        let copies = if copies.is_empty() { String::new() } else { format!(" (also {})", copies.join(", ")) };
        [
            self.version.to_string(),
            self.time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string(),
            self.author.clone().unwrap_or_else(|| "-".to_owned()),
            self.health.resources.map_or_else(|| "-".to_owned(), |resources| resources.to_string()),
            verifies,
            format!("{}{copies}", self.summary),
        ]
    }
}
