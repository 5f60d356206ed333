//! One step in the past of a resource, as `state log SELECTOR` shows it.

use std::io::{self, Write};

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::diff::ResourceKind;
use suture_engine::history::VersionName;
use suture_engine::state::urn::Urn;
use suture_engine::tasks::blame::{Amendment, AmendmentKind, Cause};

use super::{EntryChange, ValueChange};
use crate::ui::values::{MASK, Secrets};
use crate::ui::{Palette, Tone, safe};

/// One element of the `--json` output.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownRevision {
    /// The first version that has the change.
    version: VersionName,
    /// The last that does not.
    previous: Option<VersionName>,
    /// Oldest first. There are two if no copy was kept between two writes, either of which may have made the change.
    causes: Vec<Cause>,
    kind: AmendmentKind,
    urn: Urn,
    #[serde(skip_serializing_if = "Option::is_none")]
    old_urn: Option<Urn>,
    id: Option<String>,
    properties: Vec<ValueChange>,
}

impl ShownRevision {
    pub fn new(revision: Amendment<'_>, secrets: Secrets) -> Self {
        let mut properties = Vec::new();
        for change in &revision.changes {
            let mut shown = ValueChange::of(change, secrets);
            let mut later_secrets = revision.later_secrets.iter();
            if secrets == Secrets::Masked
                && later_secrets.any(|secret| secret.starts_with(&change.pointer) || change.pointer.starts_with(secret))
            {
                [&mut shown.before, &mut shown.after].into_iter().flatten().for_each(|value| *value = MASK.into());
            }
            properties.push(shown);
        }
        Self {
            version: revision.version.name.clone(),
            previous: revision.previous.map(|version| version.name.clone()),
            causes: revision.causes,
            kind: revision.kind,
            urn: revision.resource.urn().detached(),
            old_urn: revision.old_urn.map(Urn::detached),
            id: revision.resource.id().map(str::to_owned),
            properties,
        }
    }

    pub fn write(self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        write!(out, "{}", palette.paint(Tone::Strong, &format!("{:8}", self.version)))?;
        for (index, Cause { time, author, summary, .. }) in self.causes.iter().enumerate() {
            let time = time.to_zoned_datetime(TimeZone::system()).strftime("%F %T").to_string();
            let margin = if index == 0 { "" } else { "\n      or" };
            write!(out, "{margin}  {time}  {}  {}", safe(author.as_deref().unwrap_or("-")), safe(summary))?;
        }
        writeln!(
            out,
            "{}",
            if self.kind == AmendmentKind::Oldest { "  (the oldest version that is kept)" } else { "" }
        )?;
        let kind = match self.kind {
            AmendmentKind::Oldest | AmendmentKind::Added => ResourceKind::Added,
            AmendmentKind::Forgotten => ResourceKind::Forgotten,
            AmendmentKind::Renamed => ResourceKind::Renamed,
            _ => ResourceKind::Changed,
        };
        let Self { urn, old_urn, id, properties, .. } = self;
        let entry = EntryChange {
            kind,
            urn,
            old_urn,
            id,
            protected: false,
            pending_delete: false,
            other_stack: None,
            properties,
        };
        entry.write(out, palette, usize::MAX, false)
    }
}
