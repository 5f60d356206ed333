//! A difference as text.

use std::io::{self, Write};

use serde_json::Value;
use suture_engine::base::text::count;
use suture_engine::diff::{Loss, PropertyKind, ResourceKind};
use suture_engine::state::urn::Urn;

use super::{BRIEF_PROPERTIES, BRIEF_RESOURCES, Detail, EntryChange, StateChange, ValueChange};
use crate::ui::{Palette, Tone, safe};

/// In characters. `--json` has the whole value.
const LONGEST_VALUE: usize = 120;
/// How much of the start that two long values share is kept before the place where they part.
const LEAD: usize = 20;
/// With more resources than this, new ciphertext is a change of key rather than an edit, and is only counted.
const MOST_REENCRYPTED: usize = 3;

pub(super) fn word_for(kind: ResourceKind, is_move: bool) -> &'static str {
    match kind {
        ResourceKind::Forgotten if is_move => "moved out",
        ResourceKind::Added if is_move => "moved in",
        ResourceKind::Forgotten => "forgotten",
        ResourceKind::Added => "added",
        ResourceKind::Renamed => "renamed",
        ResourceKind::Reencrypted => "encrypted anew",
        _ => "changed",
    }
}

impl StateChange {
    pub fn write(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        let tally: String = self.tally.iter().map(|(word, count)| format!(", {count} {word}")).collect();
        let size = match self.resources {
            [before, after] if before == after || self.is_drift => count(before, "resource"),
            [before, after] => format!("{before} -> {}", count(after, "resource")),
        };
        writeln!(out, "{}: {size}{tally}", palette.paint(Tone::Strong, &self.target))?;
        if let Some(note) = &self.note {
            writeln!(out, "  {}", safe(note))?;
        }

        let word = word_for(ResourceKind::Reencrypted, false);
        let reencrypted = self.tally.iter().find(|(known, _)| *known == word).map_or(0, |(_, count)| *count);
        let counted = if reencrypted > MOST_REENCRYPTED { reencrypted } else { 0 };
        let mut unlisted = self.tally.iter().map(|(_, count)| count).sum::<usize>() - counted;
        for entry in self.entries.iter().filter(|entry| counted == 0 || entry.kind != ResourceKind::Reencrypted) {
            entry.write(out, palette, self.most(BRIEF_PROPERTIES), self.is_drift)?;
            unlisted -= 1;
        }
        if unlisted > 0 {
            writeln!(out, "  and {unlisted} more; --dry-run or `suture state diff` lists all")?;
        }
        self.write_rest(out, palette, counted)
    }

    fn most(&self, if_brief: usize) -> usize {
        if self.detail == Detail::Brief { if_brief } else { usize::MAX }
    }

    fn write_rest(&self, out: &mut dyn Write, palette: Palette, reencrypted: usize) -> io::Result<()> {
        for change in self.pending_operations.iter().take(self.most(BRIEF_RESOURCES)) {
            let (sign, tone) = sign_of(change.kind);
            let name = change.urn.as_ref().map_or("nothing", Urn::name);
            writeln!(
                out,
                "  {}",
                palette.paint(tone, &format!("{sign} pending operation: {} {name}", change.operation))
            )?;
        }
        if let unlisted @ 1.. = self.pending_operations.len().saturating_sub(self.most(BRIEF_RESOURCES)) {
            writeln!(out, "  and {}", count(unlisted, "more pending operation"))?;
        }
        self.settings.iter().try_for_each(|change| change.write(out, palette, "  "))?;
        if let Some([old, new]) = &self.rehomed {
            writeln!(out, "  ~ the stack and project in URNs: {} -> {}", safe(old), safe(new))?;
        }
        for (resources, what) in [
            (self.followers, "references follow in"),
            (self.reordered, "the place in the file changes for"),
            (reencrypted, "secrets have new ciphertext, and perhaps the same values, in"),
        ] {
            if resources > 0 {
                writeln!(out, "  {}", palette.paint(Tone::Faint, &format!("{what} {}", count(resources, "resource"))))?;
            }
        }
        Ok(())
    }
}

impl EntryChange {
    pub(super) fn write(
        &self,
        out: &mut dyn Write,
        palette: Palette,
        most_properties: usize,
        is_drift: bool,
    ) -> io::Result<()> {
        let (sign, tone, remark) = match (self.kind, &self.other_stack) {
            (ResourceKind::Forgotten, _) if is_drift => ('-', Tone::Bad, " is gone from the cloud".into()),
            (ResourceKind::Forgotten, Some(stack)) => ('-', Tone::Accent, format!(" moves to {stack}")),
            (ResourceKind::Added, Some(stack)) => ('+', Tone::Accent, format!(" comes from {stack}")),
            (ResourceKind::Forgotten, None) if self.protected => {
                ('-', Tone::Bad, " is forgotten, though protected".into())
            }
            (ResourceKind::Forgotten, None) => ('-', Tone::Bad, " is forgotten".into()),
            (ResourceKind::Added, None) => ('+', Tone::Good, String::new()),
            (ResourceKind::Renamed, _) => ('>', Tone::Accent, String::new()),
            _ => ('~', Tone::Strong, String::new()),
        };
        let old_name = self.old_urn.as_ref().map(Urn::name).filter(|old| *old != self.urn.name());
        let name =
            format!("{sign} {}{}", old_name.map(|old| format!("{old} -> ")).unwrap_or_default(), self.urn.name());
        let facts = [
            self.urn.parts().map(|parts| parts.own_type().to_owned()),
            self.id.as_ref().map(|id| format!("id {}", clipped(id, 0))),
            self.pending_delete.then(|| "awaiting deletion".to_owned()),
        ];
        let facts = format!("({})", facts.into_iter().flatten().collect::<Vec<_>>().join(", "));
        let (name, facts) = (palette.paint(tone, &name), palette.paint(Tone::Faint, &facts));
        writeln!(out, "  {name} {facts}{}", palette.paint(tone, &remark))?;

        if let Some((old, new)) = self.old_urn.as_ref().and_then(Urn::parts).zip(self.urn.parts())
            && old.qualified_type != new.qualified_type
        {
            writeln!(out, "      ~ types in its URN: {} -> {}", safe(old.qualified_type), safe(new.qualified_type))?;
        }
        let mut properties: Vec<&ValueChange> = self.properties.iter().collect();
        properties.sort_by_key(|change| change.loss.is_none());
        properties.iter().take(most_properties).try_for_each(|change| change.write(out, palette, "      "))?;
        match properties.len().saturating_sub(most_properties) {
            0 => Ok(()),
            unlisted => writeln!(out, "      and {unlisted} more"),
        }
    }
}

impl ValueChange {
    fn write(&self, out: &mut dyn Write, palette: Palette, margin: &str) -> io::Result<()> {
        let [before, after] = [&self.before, &self.after].map(|side| side.as_ref().map(spelt));
        let values = match (self.kind, before, after) {
            (PropertyKind::Reencrypted, ..) => "[secret] has new ciphertext, and perhaps the same value".to_owned(),
            (_, Some(before), Some(after)) => {
                let shared = before.chars().zip(after.chars()).take_while(|(old, new)| old == new).count();
                let skipped = if shared + LEAD > LONGEST_VALUE { shared - LEAD } else { 0 };
                format!("{} -> {}", clipped(&before, skipped), clipped(&after, skipped))
            }
            (_, before, after) => clipped(&before.or(after).unwrap_or_default(), 0),
        };
        let (sign, tone) = sign_of(self.kind);
        write!(out, "{margin}{}: {}", palette.paint(tone, &format!("{sign} {}", self.pointer)), safe(&values))?;
        let alarm = match self.loss {
            None if self.kind == PropertyKind::Concealed => return writeln!(out, " (now a secret)"),
            None => return writeln!(out),
            Some(Loss::Protection) => "! protection lost",
            Some(Loss::Edge) => "! edge lost",
            Some(Loss::Id) => "! id lost",
            Some(Loss::Life) => "! Pulumi will delete the real object",
            Some(Loss::Secrecy) => "! no longer a secret",
            Some(_) => "!",
        };
        writeln!(out, "  {}", palette.paint(Tone::Bad, alarm))
    }
}

fn sign_of(kind: PropertyKind) -> (char, Tone) {
    match kind {
        PropertyKind::Added => ('+', Tone::Good),
        PropertyKind::Removed => ('-', Tone::Warning),
        _ => ('~', Tone::Accent),
    }
}

/// As JSON, but a URN without the stack and project that all of them share.
fn spelt(value: &Value) -> String {
    let urn = value.as_str().and_then(|text| text.parse::<Urn>().ok());
    match (urn.as_ref().and_then(Urn::parts), value.as_str()) {
        (Some(parts), _) => format!("{}::{}", parts.qualified_type, parts.name),
        (_, Some(crate::ui::values::MASK)) => crate::ui::values::MASK.to_owned(),
        _ => value.to_string(),
    }
}

fn clipped(text: &str, skipped: usize) -> String {
    let mut rest = text.chars().skip(skipped);
    let kept: String = rest.by_ref().take(LONGEST_VALUE).collect();
    format!("{}{kept}{}", if skipped > 0 { "..." } else { "" }, if rest.next().is_some() { "..." } else { "" })
}
