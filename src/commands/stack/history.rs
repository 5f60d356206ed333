use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use suture_engine::history::{self, Update};
use suture_engine::state::secrets::Crypter;
use suture_engine::tasks::secrets;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::values::plain;
use crate::ui::{Palette, Tone, ago, safe};

/// What Pulumi shows for a value that the stack's present key does not open.
const UNDECRYPTABLE: &str = "ERROR_UNABLE_TO_DECRYPT";

/// List Pulumi's runs on the stack, newest first
///
/// suture's own changes are not among them; `state log` has both.
#[derive(clap::Args)]
#[command(
    visible_alias = "hist",
    after_long_help = "\
Examples:
  suture stack history
  suture stack history --json --page-size 1"
)]
pub struct Args {
    /// Show dates instead of how long ago
    #[arg(long)]
    full_dates: bool,

    /// Which page to show
    #[arg(long, default_value_t = 1)]
    page: isize,

    /// How many runs a page has; 0 or less means all
    #[arg(long, default_value_t = 10)]
    page_size: isize,

    /// Decrypt the secret settings in the --json output
    #[arg(long)]
    show_secrets: bool,
}

/// One element of the `--json` output, as Pulumi's.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub version: u64,
    pub kind: String,
    pub start_time: String,
    pub message: String,
    pub environment: BTreeMap<String, String>,
    pub config: BTreeMap<String, Setting>,
    #[serde(skip_serializing_if = "String::is_empty")]
    #[schemars(default)]
    pub result: String,
    /// Absent while the run is in progress, as is `resourceChanges`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_changes: Option<BTreeMap<String, u64>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Setting {
    /// Absent for a secret, unless secrets are shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_value: Option<Value>,
    pub secret: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let (files, target) = (history::updates(&context.stack()?)?, context.target()?);
        target.check_exists()?;
        let [page, page_size] = [self.page, self.page_size].map(|number| usize::try_from(number).unwrap_or(0));
        let skipped = page.saturating_sub(1).saturating_mul(page_size);
        let mut updates = Vec::new();
        for file in files.iter().skip(skipped).take(if page_size == 0 { usize::MAX } else { page_size }) {
            match file.read() {
                Err(damaged @ history::HistoryError::BadUpdate { .. }) => context.ui.warn(damaged),
                update => updates.push(update?),
            }
        }

        if context.ui.json {
            let mut settings = updates.iter_mut().flat_map(|update| update.config.values_mut());
            let key = match self.show_secrets && settings.any(|value| !secure_values(value).is_empty()) {
                true => Some(secrets::key(context.keyring(), &target, target.load(&context.limits())?.document()?)?),
                false => None,
            };
            context.audit(&target, self.show_secrets);
            let entries = updates.into_iter().map(|update| HistoryEntry::of(update, key.as_deref()));
            context.ui.print_json(&entries.collect::<Vec<_>>())?;
        } else if updates.is_empty() && self.page > 1 {
            context.ui.print_line(format_args!("No stack updates found on page '{}'", self.page))?;
        } else if updates.is_empty() {
            context.ui.print_line("Stack has never been updated")?;
        } else {
            context.ui.print(|out, palette| updates.iter().try_for_each(|update| self.write(out, palette, update)))?;
        }
        Ok(Exit::Done)
    }
}

impl Args {
    fn write(&self, out: &mut dyn Write, palette: Palette, update: &Update) -> io::Result<()> {
        let tone = if update.result == "succeeded" { Tone::Good } else { Tone::Bad };
        writeln!(out, "Version: {}\nUpdateKind: {}", update.version, safe(&update.kind))?;
        writeln!(out, "Status: {}\nMessage: {}", palette.paint(tone, &update.result), safe(&update.message))?;
        let [created, deleted, updated, same] =
            ["create", "delete", "update", "same"].map(|kind| update.resource_changes.get(kind).unwrap_or(&0));
        let start = time(update.start_time);
        let when = match self.full_dates {
            true => start.to_zoned_datetime(TimeZone::system()).strftime("%F %T %z %Z").to_string(),
            false => ago(start),
        };
        let took = go_duration(time(update.end_time.max(update.start_time)).duration_since(start));
        writeln!(out, "+{created}-{deleted}~{updated} {same} Updated {when} took {took}")?;
        for (name, value) in update.environment.iter().filter(|(_, value)| !value.is_empty()) {
            writeln!(out, "    {}: {}", safe(name), safe(value))?;
        }
        writeln!(out)
    }
}

fn time(unix_seconds: i64) -> Timestamp {
    Timestamp::from_second(unix_seconds).unwrap_or_default()
}

/// Such as `1m31s`.
fn go_duration(duration: SignedDuration) -> String {
    match (duration.as_hours(), duration.as_mins() % 60, duration.as_secs() % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

impl HistoryEntry {
    fn of(update: Update, key: Option<&dyn Crypter>) -> Self {
        let spelt = |seconds| time(seconds).strftime("%FT%T.000Z").to_string();
        let has_ended = update.result != "in-progress";
        Self {
            version: update.version,
            kind: update.kind,
            start_time: spelt(update.start_time),
            message: update.message,
            environment: update.environment,
            config: update.config.into_iter().map(|(name, value)| (name, Setting::of(value, key))).collect(),
            result: update.result,
            end_time: has_ended.then(|| spelt(update.end_time)),
            resource_changes: has_ended.then_some(update.resource_changes),
        }
    }
}

impl Setting {
    fn of(mut value: Value, key: Option<&dyn Crypter>) -> Self {
        let secure = secure_values(&mut value);
        let secret = !secure.is_empty();
        for place in secure {
            let Some(key) = key else { return Self { value: None, object_value: None, secret } };
            let opened = key.decrypt(&[place["secure"].as_str().unwrap_or_default()]).unwrap_or_default();
            *place = opened.first().map_or(UNDECRYPTABLE, |plaintext| plaintext.as_str()).into();
        }
        let text = Some(plain(&value));
        Self { value: text, object_value: Some(value).filter(|value| value.is_object() || value.is_array()), secret }
    }
}

/// Each `{"secure": CIPHERTEXT}` in a setting's value.
fn secure_values(value: &mut Value) -> Vec<&mut Value> {
    if value.as_object().is_some_and(|map| map.len() == 1) && value.get("secure").is_some_and(Value::is_string) {
        return vec![value];
    }
    match value {
        Value::Object(map) => map.values_mut().flat_map(secure_values).collect(),
        Value::Array(list) => list.iter_mut().flat_map(secure_values).collect(),
        _ => Vec::new(),
    }
}
