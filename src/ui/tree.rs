//! A stack's resources as a tree.

use std::io::{self, Write};

use suture_engine::state::{Document, Field, Resource};

use crate::ui::{Palette, Tone, safe};

/// Deeper levels are not indented further, or a long chain of parents would fill the disk.
const DEEPEST_INDENT: usize = 32;

#[derive(Clone, Copy)]
pub struct Details {
    pub ids: bool,
    pub urns: bool,
}

/// What is special about a resource, in words.
pub fn marks(resource: &Resource) -> String {
    let marks = [
        (Field::Protect, "protected"),
        (Field::Taint, "tainted"),
        (Field::External, "external"),
        (Field::Delete, "awaits deletion"),
        (Field::PendingReplacement, "awaits replacement"),
        (Field::InitErrors, "failed to initialise"),
    ];
    marks.iter().filter(|(field, _)| resource.has(*field)).map(|(_, mark)| *mark).collect::<Vec<_>>().join(", ")
}

/// Every entry exactly once. One whose parent is missing, or is among its own descendants, starts a tree of its own.
pub fn render(out: &mut dyn Write, palette: Palette, document: &Document, details: Details) -> io::Result<()> {
    let ids = document.ids();
    let (mut roots, mut family) = (Vec::new(), Vec::new());
    for (at, resource) in (0_u32..).zip(document.resources()) {
        let parent = resource.parent().and_then(|parent| document.position(*document.copies(parent).first()?));
        match parent {
            Some(parent) => family.push((parent as u32, at)),
            None => roots.push(at),
        }
    }
    family.sort_unstable();

    let mut is_shown = vec![false; ids.len()];
    let mut guides: Vec<&str> = Vec::new();
    for root in roots.into_iter().chain(0..ids.len() as u32) {
        let mut waiting = vec![(root, 0_u32, true)];
        while let Some((at, depth, is_last)) = waiting.pop() {
            if std::mem::replace(&mut is_shown[at as usize], true) {
                continue;
            }
            guides.truncate(depth.saturating_sub(1) as usize);
            let indent = guides[..guides.len().min(DEEPEST_INDENT)].concat();
            let (branch, guide) = match (depth, is_last) {
                (0, _) => ("", ""),
                (_, true) => ("└─ ", "   "),
                (_, false) => ("├─ ", "│  "),
            };
            write!(out, "{indent}{branch}")?;
            line(out, palette, &document[ids[at as usize]], details)?;
            guides.extend((depth > 0).then_some(guide));
            let children = &family[family.partition_point(|(parent, _)| *parent < at)..];
            let children = children[..children.partition_point(|(parent, _)| *parent == at)].iter().rev();
            waiting.extend(children.enumerate().map(|(from_end, (_, child))| (*child, depth + 1, from_end == 0)));
        }
    }
    for operation in document.pending() {
        let name = operation.resource.as_ref().map_or("nothing", Resource::name);
        writeln!(out, "{} {} {}", palette.paint(Tone::Warning, "pending:"), safe(operation.kind.as_str()), safe(name))?;
    }
    Ok(())
}

fn line(out: &mut dyn Write, palette: Palette, resource: &Resource, details: Details) -> io::Result<()> {
    let name = if details.urns { resource.urn().as_str() } else { resource.name() };
    write!(out, "{}", palette.paint(Tone::Strong, name))?;
    let marks = marks(resource);
    let parts = [
        (Tone::Accent, Some(resource.resource_type()).filter(|_| !details.urns)),
        (Tone::Faint, resource.id().filter(|_| details.ids)),
        (Tone::Warning, Some(marks.as_str()).filter(|marks| !marks.is_empty())),
    ];
    for (tone, text) in parts {
        text.map_or(Ok(()), |text| write!(out, "  {}", palette.paint(tone, text)))?;
    }
    writeln!(out)
}
