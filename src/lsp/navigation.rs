//! Definitions, references, hover and the outline.

use lsp_types::{DocumentSymbol, Hover, HoverContents, Location, MarkupContent, MarkupKind, Position, SymbolKind};
use suture_engine::base::text::bullets;
use suture_engine::state::{Document, EntryId, Field, Site};

use super::file::{Analysis, File};
use super::mentions::{Mention, Placed, Source, declaration};

pub fn mention_at(file: &File, position: Position) -> Option<(&Analysis, Mention<'_>)> {
    let analysis = file.analysis()?;
    Some((analysis, Source::of(file, analysis).mention_at(file.text.offset(position))?))
}

/// Whether an entry of a buffer's state is one that the buffer does not show.
fn is_outside(analysis: &Analysis, id: EntryId) -> bool {
    analysis
        .revision
        .as_ref()
        .is_some_and(|revision| revision.source(id).is_none() && revision.document.position(id).is_some())
}

pub fn definition(file: &File, position: Position) -> Option<Vec<Location>> {
    let (analysis, mention) = mention_at(file, position)?;
    let declared = |source: Source<'_>, id: EntryId| declaration(&source.entry(id)?);
    let inside = mention.targets(&analysis.own).into_iter().filter_map(|id| declared(Source::of(file, analysis), id));
    let mut found: Vec<Location> = inside.map(|span| Location::new(file.uri.clone(), file.text.range(&span))).collect();
    if let Some(rest) = &file.surroundings {
        let source = Source { document: rest.buffer.stored(), shift: 0 };
        let outside = mention.targets(source.document).into_iter().filter(|id| is_outside(analysis, *id));
        let spans = outside.filter_map(|id| declared(source, id));
        found.extend(spans.map(|span| Location::new(rest.uri.clone(), rest.text.range(&span))));
    }
    Some(found)
}

pub fn references(file: &File, position: Position, with_declaration: bool) -> Option<Vec<Location>> {
    let (analysis, Mention { urn, .. }) = mention_at(file, position)?;
    let counts = |mention: &Mention<'_>| with_declaration || mention.declares.is_none();
    let inside = Source::of(file, analysis).mentions_of(&urn, |_| true).into_iter().filter(counts);
    let mut found: Vec<Location> =
        inside.map(|it| Location::new(file.uri.clone(), file.text.range(&it.span))).collect();
    if let Some(rest) = file.surroundings.as_ref().filter(|rest| rest.buffer.is_partial()) {
        let source = Source { document: rest.buffer.stored(), shift: 0 };
        let outside =
            source.mentions_of(&urn, |id| id.is_none_or(|id| is_outside(analysis, id))).into_iter().filter(counts);
        found.extend(outside.map(|it| Location::new(rest.uri.clone(), rest.text.range(&it.span))));
    }
    Some(found)
}

pub fn hover(file: &File, position: Position) -> Option<Hover> {
    let (analysis, mention) = mention_at(file, position)?;
    let state = analysis.state();
    let copies: Vec<String> = mention.targets(state).into_iter().map(|id| summary(state, id)).collect();
    let value = if copies.is_empty() { "No resource has this URN.".to_owned() } else { copies.join("\n\n") };
    // Plain text, so that nothing in a state can become a link or an image.
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value });
    Some(Hover { contents, range: Some(file.text.range(&mention.span)) })
}

fn summary(state: &Document, id: EntryId) -> String {
    let resource = &state[id];
    let mut lines = vec![resource.name().to_owned(), format!("type: {}", resource.resource_type())];
    lines.extend(resource.id().map(|id| format!("id: {id}")));
    let flags = [Field::Protect, Field::Taint, Field::External, Field::RetainOnDelete, Field::Delete];
    lines.extend(flags.iter().filter(|flag| resource.has(**flag)).map(|flag| format!("{flag}: true")));

    let dependent = |other: EntryId| {
        let references = state[other].references().iter();
        let mut uses = references.filter(|it| it.site != Site::Alias && state[other].is_served_by(it, resource));
        uses.next().map(|reference| format!("{} ({})", state[other].name(), reference.site))
    };
    let dependents: Vec<String> = state.referrers(resource.urn()).into_iter().filter_map(dependent).collect();
    lines.push(format!("dependents: {}{}", dependents.len(), bullets(dependents.iter())));
    lines.join("\n")
}

/// One symbol for each record. They are not nested, since a child's text is not inside its parent's.
pub fn outline(file: &File) -> Option<Vec<DocumentSymbol>> {
    let symbol = |placed: Placed<'_>| {
        let (id, record, span) = &placed;
        let status = match id {
            None => " (pending)",
            Some(_) if !record.is_live() => " (awaits deletion)",
            Some(_) => "",
        };
        let kind = match record.has(Field::Custom) {
            _ if record.is_provider() => SymbolKind::PACKAGE,
            true => SymbolKind::OBJECT,
            false => SymbolKind::MODULE,
        };
        #[expect(deprecated, reason = "the struct has this field, and no default")]
        DocumentSymbol {
            name: format!(
                "{}{status}",
                Some(record.name()).filter(|name| !name.trim().is_empty()).unwrap_or("(no name)")
            ),
            detail: Some(record.resource_type().to_owned()),
            kind,
            tags: None,
            deprecated: None,
            range: file.text.range(span),
            selection_range: file.text.range(&declaration(&placed).unwrap_or(span.clone())),
            children: None,
        }
    };
    Some(Source::of(file, file.analysis()?).records().map(symbol).collect())
}
