//! `state restore VERSION SELECTOR…`.

use suture_engine::base::text::bullets;
use suture_engine::history::{Timeline, Version};
use suture_engine::ops;
use suture_engine::ops::bring_back::{Along, Earlier};
use suture_engine::state::secrets::{self as engine_secrets, Census, provider_of};
use suture_engine::state::select::Selector;
use suture_engine::state::{Document, Resource, graph};

use crate::app::failure::{Failure, Result};
use crate::app::secrets;
use crate::app::selection::{Chooser, Copies, FilterArgs};
use crate::write::{Session, summarised};

/// Brings the selected resources of `earlier`, which is `version`, into the stack's state.
pub fn restore(
    session: &mut Session<'_>,
    timeline: &Timeline,
    version: &Version,
    mut earlier: Document,
    selectors: &[Selector],
) -> Result<()> {
    let (context, target, document) = (session.context, session.target()?, session.document()?);
    let new_urns = ops::rehome(&mut earlier, context.stack()?.id())?;
    let earlier = &earlier;
    let chooser = Chooser { context, target: &target, document: earlier };
    let chosen = chooser.many(selectors, &FilterArgs::default(), Copies::Live).map_err(|it| it.within(version))?;
    let mut returning = Earlier::new(document, earlier).plan(document, &chosen.entries, Along::Needs)?;

    let absent = returning.records.iter().filter(|record| document.copies(record.urn()).is_empty());
    if let Some((urn, stack)) = timeline.moved_away(absent, &context.limits()).into_iter().min() {
        return Err(Failure::new(format!("the object of {} is tracked by {stack} now", urn.name()))
            .hint(format!("to bring it back: suture state move {} --source {stack} --dest {target}", urn.quoted())));
    }
    let has_secrets = Census::of(&returning.records).encrypted > 0;
    if has_secrets && (!new_urns.is_empty() || provider_of(earlier)? != provider_of(document)?) {
        let (old, new) = (secrets::key(context, &target, earlier)?, secrets::key(context, &target, document)?);
        let rekeyed = engine_secrets::rekey(&mut returning.records, &*old, &*new, &|urn| new_urns.get(urn).cloned());
        rekeyed.map_err(|error| Failure::from(error).within(version))?;
    }
    session.transaction.vouch_for_secrets(&target, earlier)?;

    let document = session.document_mut()?;
    returning.apply(document);
    graph::sort(document);

    if !returning.dropped.is_empty() {
        let edges = returning.dropped.iter().map(|(from, to)| format!("{} to {to}", from.name()));
        let edges = bullets(edges);
        session.report.warn(format!("these edges are dropped; to keep one, restore its other end too:{edges}"));
    }
    for old in returning.records.iter().filter(|record| record.is_provider() && !record.is_live()) {
        let name = old.name();
        session
            .report
            .warn(format!("{name} has other inputs now, so the next update replaces what comes back with it"));
    }
    let names = summarised(returning.records.iter().map(Resource::name));
    session.done(format!("restore {names} from {}", version.name), format!("Restored {names} from {version}"));
    Ok(())
}
