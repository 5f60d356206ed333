//! Whether a state belongs to a stack, and making it so.

use foldhash::HashMap;

use super::{Collision, snippets};
use crate::base::names::StackId;
use crate::state::urn::{ROOT_TYPE, Urn, UrnParts};
use crate::state::{Document, Resource, UrnMap};
use crate::{Diagnostic, Remedy};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this state is not {stack}'s: it holds {urn}")]
#[non_exhaustive]
pub(crate) struct ForeignState {
    pub stack: StackId,
    pub urn: Urn,
}

impl Diagnostic for ForeignState {
    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::RewriteUrns]
    }
}

/// Refuses a state in which any record's URN names another stack or project.
pub(crate) fn check_belongs(document: &Document, stack: &StackId) -> Result<(), ForeignState> {
    let foreign =
        document.records().map(Resource::urn).find(|urn| urn.parts().is_some_and(|parts| !belongs(parts, stack)));
    foreign.map_or(Ok(()), |urn| Err(ForeignState { stack: stack.clone(), urn: urn.clone() }))
}

fn belongs(parts: UrnParts<'_>, stack: &StackId) -> bool {
    parts.stack == stack.name.as_str() && stack.project.as_ref().is_none_or(|project| parts.project == project.as_str())
}

/// `urn` as it reads in `stack`. A root that has its usual name gets the usual name there.
pub(crate) fn rehomed(urn: &Urn, stack: &StackId) -> Urn {
    let Some(parts) = urn.parts() else { return urn.clone() };
    let (name, project) = (stack.name.as_str(), stack.project.as_ref().map_or(parts.project, |name| name.as_str()));
    if parts.qualified_type == ROOT_TYPE && *urn == Urn::root(parts.stack, parts.project) {
        return Urn::root(name, project);
    }
    UrnParts { stack: name, project, ..parts }.to_urn()
}

/// Makes every record `stack`'s. Each mention of a stack that the records came from follows, aliases included;
/// a reference into any other stack stays. Returns the records' old and new URNs.
pub(crate) fn rehome(document: &mut Document, stack: &StackId) -> Result<UrnMap, Collision> {
    let mut sources: HashMap<Urn, Urn> = HashMap::default();
    let mut homes: Vec<(String, String)> = Vec::new();
    for from in document.records().map(Resource::urn) {
        let to = rehomed(from, stack);
        if sources.entry(to.clone()).or_insert_with(|| from.clone()) != from {
            return Err(Collision { from: from.clone(), to });
        }
        let home = from.parts().map(|parts| (parts.stack.to_owned(), parts.project.to_owned()));
        homes.extend(home.filter(|home| !homes.contains(home)));
    }
    let new_urn = |urn: &Urn| {
        let parts = urn.parts()?;
        homes.iter().any(|(name, project)| name == parts.stack && project == parts.project).then(|| rehomed(urn, stack))
    };
    document.edit_records(|record| {
        record.with_references(|reference| new_urn(&reference.urn).into()).with_urn(&rehomed(record.urn(), stack))
    });
    snippets::follow_references(document, new_urn);
    Ok(sources.into_iter().filter(|(to, from)| to != from).map(|(to, from)| (from, to)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::state;

    #[test]
    fn a_state_is_made_another_stacks() {
        let text = state("stack P(id=1) a(parent=stack,provider=P#1,aliases=old,ref=other) b(dep=a,pending=creating)")
            .to_text();
        let text = text
            .replace("Stack::stack", "Stack::shop-dev")
            .replace("dev::shop::demo:index:Thing::other", "x::y::z::other");
        let mut document = Document::parse(text.clone()).unwrap();
        let prod = StackId::new("mall".parse().unwrap(), "prod".parse().unwrap());

        assert!(check_belongs(&document, &prod).is_err());
        assert_eq!(rehome(&mut document, &prod).unwrap().len(), 4);
        assert_eq!(document.to_text(), text.replace("dev::shop", "prod::mall").replace("shop-dev", "mall-prod"));
        assert!(check_belongs(&document, &prod).is_ok());
    }
}
