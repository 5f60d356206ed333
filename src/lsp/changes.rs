//! Renames and quick fixes. The engine changes the document, and the client gets the difference.

use lsp_types::{CodeAction, CodeActionKind, Position, PrepareRenameResponse, Range, TextEdit, WorkspaceEdit};
use suture_engine::base::text::count;
use suture_engine::edit::{Merged, Typed};
use suture_engine::json::{Node, Span, Style};
use suture_engine::ops;
use suture_engine::repair::{self, Mend};
use suture_engine::state::urn::Urn;
use suture_engine::state::{Document, EntryId};
use suture_engine::transaction::likely_holder;
use suture_engine::verify::{Code, Finding};

use super::difference::{applied, changes};
use super::file::{Analysis, File};
use super::navigation::mention_at;
use crate::app::failure::{Failure, Result};

fn renamed_at(file: &File, position: Position) -> Result<(&Analysis, Span, Vec<EntryId>)> {
    let (analysis, mention) = mention_at(file, position).ok_or_else(|| Failure::new("there is no URN here"))?;
    let copies = analysis.own.copies(&mention.urn);
    if copies.is_empty() {
        return Err(Failure::new(format!("{} is not in this file", mention.urn.name())));
    }
    Ok((analysis, mention.span, copies))
}

pub fn prepare_rename(file: &File, position: Position) -> Result<PrepareRenameResponse> {
    let (analysis, span, copies) = renamed_at(file, position)?;
    let placeholder = analysis.own[copies[0]].name().to_owned();
    Ok(PrepareRenameResponse::RangeWithPlaceholder { range: file.text.range(&span), placeholder })
}

/// `new` is a name or a whole URN. What a buffer does not show follows when it is saved.
pub fn rename(file: &File, position: Position, new: &str) -> Result<WorkspaceEdit> {
    let (analysis, _, copies) = renamed_at(file, position)?;
    let mut document = analysis.own.clone();
    let urns = match new.parse::<Urn>() {
        Ok(urn) => ops::change_urns(&mut document, &copies.iter().map(|id| (*id, urn.clone())).collect::<Vec<_>>())?,
        Err(_) => ops::rename(&mut document, &copies.iter().map(|id| (*id, new.to_owned())).collect::<Vec<_>>())?,
    };
    // Saving a buffer follows the rename into secrets, but nothing would do so for a checkpoint.
    if analysis.revision.is_none()
        && let Some(holder) = likely_holder(None, &document, &urns)
    {
        let problem = format!("a secret of {} may hold this URN, so use `suture state rename`", holder.name());
        return Err(Failure::new(problem));
    }
    Ok(edit(file, analysis, &document))
}

fn edit(file: &File, analysis: &Analysis, changed: &Document) -> WorkspaceEdit {
    let [old, whole] = [&analysis.own, changed].map(Document::to_text);
    let [before, after] = analysis.margins;
    let [old, new] = [&old, &whole].map(|text| &text[before..text.len() - after]);
    let mut changes = changes(old, new);
    // An edit that cuts a comment in two, or meets a trailing comma, would mean something else.
    if analysis.revision.is_some()
        && !reads_as(file, &applied(&String::from_utf8_lossy(&file.text.bytes), &changes), &whole)
    {
        changes = vec![(0..old.len(), new.to_owned())];
    }
    let mark = file.byte_order_mark();
    let edit = |(span, new): (Span, String)| TextEdit::new(file.text.range(&(mark + span.start..mark + span.end)), new);
    WorkspaceEdit::new([(file.uri.clone(), changes.into_iter().map(edit).collect())].into())
}

fn reads_as(file: &File, buffer: &str, export: &str) -> bool {
    let tokens = |text: &str| Node::parse(text).ok().map(|root| Style::minified().format(root, ""));
    let typed = Typed::parse(buffer, &file.limits).ok().flatten();
    typed.is_some_and(|typed| tokens(&typed.document().to_text()) == tokens(export))
}

pub fn quick_fixes(file: &File, range: Range) -> Option<Vec<CodeAction>> {
    let (analysis, wanted) = (file.analysis()?, file.text.span(range));
    let (mut actions, mut seen) = (Vec::new(), Vec::new());
    for (finding, span) in &analysis.findings {
        let place = span.clone().unwrap_or_default();
        // One repair mends all findings of a kind.
        if place.start > wanted.end || wanted.start > place.end || seen.contains(&finding.code) {
            continue;
        }
        seen.push(finding.code);
        for (title, fixed, is_preferred) in fixes(file, analysis.state(), finding) {
            let own =
                analysis.revision.as_ref().map_or(fixed.clone(), |revision| projected(&analysis.own, revision, &fixed));
            actions.extend((!own.is_identical(&analysis.own)).then(|| CodeAction {
                title,
                kind: Some(CodeActionKind::QUICKFIX),
                diagnostics: Some(vec![file.diagnostic(finding, span.as_ref())]),
                edit: Some(edit(file, analysis, &own)),
                is_preferred: Some(is_preferred),
                ..CodeAction::default()
            }));
        }
    }
    Some(actions)
}

/// What `state repair` would do about `finding` unasked, and then each choice that it would offer.
fn fixes(file: &File, state: &Document, finding: &Finding) -> Vec<(String, Document, bool)> {
    let mend = |document: &mut Document, code: Code| {
        let mut options = repair::RepairOptions::default();
        options.only = Some(code);
        repair::repair(document, &file.scope, &options)
    };
    let (mut mended, no_witnesses) = (state.clone(), repair::RepairOptions::default());
    let repaired = mend(&mut mended, finding.code);
    let mut fixes = Vec::from_iter(title(&repaired.changes).map(|title| (title, mended.clone(), true)));
    let left =
        repaired.left.iter().filter(|left| (left.finding.code, left.finding.anchor) == (finding.code, finding.anchor));
    for choice in left.flat_map(|left| &left.choices) {
        let mut decided = mended.clone();
        if choice
            .decision
            .as_ref()
            .is_some_and(|decision| repair::decide(&mut decided, decision, &no_witnesses).is_ok())
        {
            mend(&mut decided, Code::OutOfOrder);
            fixes.push((choice.label.clone(), decided, false));
        }
    }
    fixes
}

fn title(changes: &[Mend]) -> Option<String> {
    Some(match changes {
        [] => return None,
        [only] => only.action.clone(),
        [first, rest @ ..] => format!("{}, and {}", first.action, count(rest.len(), "more change")),
    })
}

/// A buffer with as much of a repair of its whole state as it can show.
fn projected(own: &Document, revision: &Merged, fixed: &Document) -> Document {
    let (mut own, state) = (own.clone(), &revision.document);
    let (mut removed, mut order) = (Vec::new(), Vec::new());
    for (id, source) in state.ids().iter().filter_map(|id| Some((*id, revision.source(*id)?))) {
        match fixed.position(id) {
            None => removed.push(source),
            Some(position) => order.push((position, source)),
        }
        if !fixed[id].is_identical(&state[id]) {
            own.replace(source, own.fitted(&fixed[id]));
        }
    }
    own.remove(&removed);
    if order.len() == own.len() {
        order.sort_unstable();
        own.reorder(order.into_iter().map(|(_, source)| source).collect());
    }
    for name in ["manifest", "pending_operations"] {
        let [before, after] = [state, fixed].map(|document| document.deployment_field(name));
        if before.map(|node| node.raw()) != after.map(|node| node.raw()) && own.deployment_field(name).is_some() {
            own.set_deployment_field(name, after);
        }
    }
    own
}
