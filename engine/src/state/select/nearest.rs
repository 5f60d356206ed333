//! What a selector that matches nothing may have meant.

use crate::state::Document;
use crate::state::urn::Urn;

const SUGGESTIONS: usize = 3;
const LEAST_SIMILARITY: f64 = 0.75;

pub(super) fn nearest(document: &Document, typed: &str) -> Vec<Urn> {
    let name = typed.rsplit("::").next().unwrap_or(typed).replace('*', "").to_lowercase();
    let score = |urn: &Urn| match urn.name().to_lowercase() {
        _ if looks_cut_by_shell(typed, urn) => 3.0,
        same if same == name => 1.0 + strsim::sorensen_dice(typed, urn.as_str()),
        other if name.len() > 2 && other.contains(&name) => strsim::jaro_winkler(&name, &other).max(LEAST_SIMILARITY),
        other => strsim::jaro_winkler(&name, &other),
    };
    let scored = document.resources().map(|resource| (score(resource.urn()), resource.urn()));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score >= LEAST_SIMILARITY).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.dedup_by_key(|(_, urn)| *urn);
    scored.into_iter().take(SUGGESTIONS).map(|(_, urn)| urn.clone()).collect()
}

/// A shell takes what follows each `$` for a variable and drops it: a word in `sh`, and up to a `/` or the end in
/// PowerShell, where a colon can be part of the name.
pub(super) fn looks_cut_by_shell(typed: &str, urn: &Urn) -> bool {
    let Some((before, after)) = urn.as_str().split_once('$') else { return false };
    let Some(rest) = typed.strip_prefix(before).filter(|rest| !rest.starts_with('$')) else { return false };
    let without =
        |is_name: fn(char) -> bool| after.split('$').map(|part| part.trim_start_matches(is_name)).collect::<String>();
    rest.is_empty()
        || rest == without(|c| c.is_ascii_alphanumeric() || c == '_')
        || rest == without(|c| c.is_alphanumeric() || matches!(c, '_' | ':'))
}
