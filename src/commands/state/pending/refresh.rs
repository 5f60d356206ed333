//! The targeted `pulumi refresh` that follows settling an operation.

use std::cell::RefCell;

use suture_engine::apply::Target;
use suture_engine::backend::Stack;
use suture_engine::checkpoint::{Document, OperationKind};
use suture_engine::history::{Source, Timeline};
use suture_engine::ops::pending::Settled;
use suture_engine::text::{bullets, count, shell_quote};
use suture_engine::urn::Urn;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::pulumi::Pulumi;
use crate::write::Session;

const WRITTEN: &str = "The change was written.";

#[derive(clap::Args)]
pub struct Refresh {
    /// Afterwards run `pulumi refresh` on the settled resources, and fail if an adopted one is not found
    #[arg(long = "refresh")]
    is_wanted: bool,

    #[arg(skip)]
    targets: RefCell<Vec<Urn>>,
    /// Each adopted object's URN and id.
    #[arg(skip)]
    adopted: RefCell<Vec<(Urn, String)>>,
}

impl Refresh {
    /// Fails before anything is written if the refresh could not run.
    pub fn prepare(&self, context: &Context) -> Result<Vec<Target>> {
        if self.is_wanted {
            context.stack().map_err(|failure| failure.within("--refresh"))?;
            Pulumi::find(context, "--refresh")?;
            if context.environment().get("SUTURE_LOCK").is_some_and(|ids| !ids.is_empty()) {
                return Err(Failure::usage("--refresh cannot run under SUTURE_LOCK, which keeps Pulumi out")
                    .hint("leave it out, and refresh after `suture stack unlock`"));
            }
        }
        Ok(vec![context.target()?])
    }

    pub fn expect_object(&self, adopted: &Settled, id: &str) {
        self.adopted.borrow_mut().push((adopted.urn.clone(), id.to_owned()));
    }

    /// Notes what to refresh, and unless that is going to be done, tells the user how.
    pub fn plan(&self, session: &mut Session<'_>, settled: &[Settled]) -> Result<()> {
        let (context, target, document) = (session.context, session.target()?, session.document()?);
        let mut urns: Vec<Urn> =
            settled.iter().filter(|it| it.is_refreshable(document)).map(|it| it.urn.clone()).collect();
        urns.sort_unstable();
        urns.dedup();
        let at_risk = document.pending().iter().filter(|operation| operation.kind != OperationKind::Creating).count();
        if at_risk > 0 && !urns.is_empty() {
            let others = count(at_risk, "other pending operation");
            session.report.warn(format!("a refresh drops {others} unsettled, so settle all before it"));
        }
        if urns.is_empty() && !settled.is_empty() {
            session.report.hint("there is nothing to refresh; `pulumi preview` shows what the next update will do");
        } else if !urns.is_empty() && !self.is_wanted {
            session.report.hint(format!("next, run: {}", command(context, &target, &urns)));
        }
        self.targets.replace(urns);
        Ok(())
    }

    /// Call when the locks are gone.
    pub fn run(&self, context: &Context) -> Result<()> {
        match self.targets.take() {
            urns if self.is_wanted && !urns.is_empty() => {
                self.refresh(context, &urns).map_err(|it| it.aftermath(WRITTEN))
            }
            _ => Ok(()),
        }
    }

    fn refresh(&self, context: &Context, urns: &[Urn]) -> Result<()> {
        let (stack, target) = (context.stack()?, context.target()?);
        let before = target.load(&context.limits())?;
        let mut refresh = Pulumi::find(context, "--refresh")?.command(&context.backend_url()?);
        refresh.args(["refresh", "--yes", "--skip-preview", "--stack", &stack.to_string()]);
        refresh.args(urns.iter().flat_map(|urn| ["--target", urn.as_str()]));
        // Standard output is for our own result.
        let status = refresh.stdout(std::io::stderr()).status().map_err(|error| Failure::io("run pulumi", error))?;

        let after = target.load(&context.limits())?;
        let (before, after) = (before.document()?, after.document()?);
        let mut vanished = self.adopted.take();
        vanished.retain(|(urn, id)| has_vanished(before, after, urn, id));
        if !vanished.is_empty() {
            let listed = bullets(vanished.iter().map(|(urn, id)| format!("{id}, adopted as {}", urn.name())));
            return Err(Failure::new(format!("the provider found no such object, so Pulumi forgot it:{listed}"))
                .hint("check the id, and do not run `pulumi up` before this is settled")
                .hint(format!("to get the pending operation back: {}", way_back(context, &stack))));
        }
        if !status.success() {
            return Err(Failure::new(format!("`pulumi refresh` failed ({status})"))
                .hint(format!("mend what it reports, and run: {}", command(context, &target, urns))));
        }
        Ok(())
    }
}

/// A provider may respell an id as it reads the object, so a copy must be gone too.
fn has_vanished(before: &Document, after: &Document, urn: &Urn, id: &str) -> bool {
    let copies = after.copies(urn);
    copies.len() < before.copies(urn).len() && !copies.iter().any(|copy| after[*copy].id() == Some(id))
}

/// Pulumi has written since, so `state undo` would refuse.
fn way_back(context: &Context, stack: &Stack) -> String {
    let timeline = Timeline::of(stack).ok();
    let version = timeline.iter().flat_map(Timeline::versions).find(|version| version.source == Source::Journal);
    let words = version.map_or_else(|| "state log".to_owned(), |version| format!("state restore {}", version.name));
    context.scope(&Target::Stack(stack.clone())).command(words)
}

fn command(context: &Context, target: &Target, urns: &[Urn]) -> String {
    let mut command = "pulumi refresh".to_owned();
    if let Some(stack) = target.stack() {
        if context.place.backend.is_some() || context.place.state_file.is_some() {
            command = format!("PULUMI_BACKEND_URL={} {command}", shell_quote(stack.backend().location().as_str()));
        }
        command += &format!(" --stack {}", shell_quote(&context.stack_name(stack.id())));
    }
    urns.iter().fold(command, |command, urn| format!("{command} --target {}", urn.quoted()))
}
