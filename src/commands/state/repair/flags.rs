//! The choices that flags make.

use clap::ValueEnum;
use suture_engine::base::text::bullets;
use suture_engine::repair::{self, Decision, Others};
use suture_engine::state::select::Selector;
use suture_engine::state::urn::{ProviderRef, Urn};
use suture_engine::state::{Document, EntryId};

use super::work::Work;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::filled_in;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::Session;

#[derive(clap::Args)]
#[command(next_help_heading = "Choices")]
pub struct ChoiceFlags {
    /// Bring this missing resource or provider back from history, with all that it depends on
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    restore: Vec<Selector>,

    /// Remove the edges to this missing resource; its children keep their URNs
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    drop: Vec<Selector>,

    /// Add an empty component in place of this missing parent
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    stand_in: Vec<Selector>,

    /// Move the children of this missing parent under the root, which changes their URNs
    #[arg(long, value_name = "URN", value_parser = filled_in::<Selector>)]
    move_to_root: Vec<Selector>,

    /// Make each lost provider again, with its URN and id and the inputs that a preview of the program shows
    #[arg(long)]
    pub recreate_providers: bool,

    /// Where a provider is gone and exactly one of its package is left, use that one; other inputs replace resources
    #[arg(long)]
    pub repoint_providers: bool,

    /// Use one provider in place of a lost one, each given as URN::ID; other inputs replace resources
    #[arg(long, num_args = 2, value_names = ["LOST", "LIVE"])]
    repoint: Vec<ProviderRef>,

    /// Of a URN that is live more than once, keep the copy with this id, or the Nth as #N
    #[arg(long, num_args = 2, value_names = ["SELECTOR", "COPY"])]
    keep: Vec<String>,

    /// What becomes of the copies that --keep leaves out, if they have other ids
    #[arg(long, value_name = "FATE", requires = "keep")]
    others: Option<Fate>,

    /// Break a cycle by removing the edges from one resource to another
    #[arg(long, num_args = 2, value_names = ["FROM", "TO"])]
    cut: Vec<Selector>,

    /// Put the state's salt into the settings file, whose own does not open its secure values
    #[arg(long)]
    pub restore_salt: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Fate {
    /// They leave the state, and stay in the cloud
    Forget,
    /// The next update deletes them in the cloud
    Delete,
}

impl ChoiceFlags {
    /// These come before the repair, which might otherwise mend the same fault in another way.
    pub fn decide_losses(&self, work: &mut Work<'_, '_>) -> Result<()> {
        type Deciding = fn(Urn) -> Decision;
        let flags: [(&[Selector], Deciding); 4] = [
            (&self.restore, Decision::Restore),
            (&self.drop, Decision::Drop),
            (&self.stand_in, Decision::StandIn),
            (&self.move_to_root, Decision::MoveToRoot),
        ];
        for (selectors, decision) in flags {
            for selector in selectors {
                work.decide(&decision(lost(work.session.document()?, selector)?))?;
            }
        }
        for [gone, live] in self.repoint.as_chunks().0 {
            let provider = work.session.document()?.provider(live);
            let provider = provider.ok_or_else(|| Failure::new(format!("{live} is not in the state")))?;
            work.decide(&Decision::Repoint { gone: gone.clone(), provider })?;
        }
        Ok(())
    }

    /// These come after it, since copies are counted once those that are identical have gone.
    pub fn decide_conflicts(&self, work: &mut Work<'_, '_>) -> Result<()> {
        for [selector, copy] in self.keep.as_chunks().0 {
            let decision = self.keep(work.session, selector, copy)?;
            work.decide(&decision)?;
            work.repair()?;
        }
        for [from, to] in self.cut.as_chunks().0 {
            let decision = cut(work.session, from, to)?;
            work.decide(&decision)?;
            work.repair()?;
        }
        Ok(())
    }

    fn keep(&self, session: &mut Session<'_>, selector: &str, copy: &str) -> Result<Decision> {
        let mut live = session.select_one(Some(&Selector::new(selector)), &FilterArgs::default(), Copies::All)?.entries;
        let document = session.document()?;
        live.retain(|id| document[*id].is_live());
        let entry = find_copy(document, &live, copy).ok_or_else(|| {
            let copies = live
                .iter()
                .zip(1..live.len() + 1)
                .map(|(id, n)| format!("#{n} {}", document[*id].id().unwrap_or_default()));
            Failure::new(format!("{copy} is not exactly one of the live copies of {selector}:{}", bullets(copies)))
        })?;
        let is_other_object = |id: &EntryId| document[*id].id().is_some_and(|id| Some(id) != document[entry].id());
        let others = match self.others {
            Some(Fate::Delete) => Others::Delete,
            None if !document[entry].is_provider() && live.iter().any(is_other_object) => {
                return Err(Failure::usage(format!("another copy of {selector} stands for another cloud object"))
                    .hint("say what becomes of it: --others forget, or --others delete"));
            }
            Some(Fate::Forget) | None => Others::Forget,
        };
        Ok(Decision::Keep { entry, others })
    }
}

fn find_copy(document: &Document, copies: &[EntryId], wanted: &str) -> Option<EntryId> {
    match copies.iter().filter(|id| document[**id].id() == Some(wanted)).collect::<Vec<_>>()[..] {
        [only] => Some(*only),
        [] => copies.get(wanted.strip_prefix('#')?.parse::<usize>().ok()?.checked_sub(1)?).copied(),
        _ => None,
    }
}

fn cut(session: &mut Session<'_>, from: &Selector, to: &Selector) -> Result<Decision> {
    let mut copies = |selector| session.select_one(Some(selector), &FilterArgs::default(), Copies::All);
    let (from, to) = (copies(from)?.entries, copies(to)?.entries);
    let document = session.document()?;
    let target = document[to[0]].urn().clone();
    let entry = from.iter().find(|id| document[**id].edges().any(|edge| edge.urn == target));
    Ok(Decision::Cut { entry: *entry.unwrap_or(&from[0]), target })
}

fn lost(document: &Document, selector: &Selector) -> Result<Urn> {
    let all = repair::lost(document);
    match all.iter().filter(|urn| selector.names(urn)).collect::<Vec<_>>()[..] {
        [only] => Ok(only.clone()),
        _ if all.is_empty() => Err(Failure::new(format!("{selector} is not missing, and nor is anything else"))),
        _ => {
            Err(Failure::new(format!("{selector} is not exactly one of the missing resources:{}", bullets(all.iter()))))
        }
    }
}
