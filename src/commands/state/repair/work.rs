//! The engine's repair within a command: each call reports the witnesses that it had to do without.

use suture_engine::pulumi::Pulumi;
use suture_engine::repair::{Decision, Mend, RepairOptions, Repaired};
use suture_engine::tasks::repair::{Absent, Repair, RepairError};
use suture_engine::transaction::{Target, Transaction};

use crate::app::failure::Result;
use crate::app::pulumi;
use crate::ui::hints::findings;
use crate::write::Session;

pub struct Work<'a, 's> {
    pub session: &'a mut Session<'s>,
    pub target: Target,
    pub task: Repair<'a>,
}

impl<'a, 's> Work<'a, 's> {
    pub fn new(session: &'a mut Session<'s>, options: RepairOptions, pulumi: Option<&'a Pulumi<'a>>) -> Result<Self> {
        let target = session.target()?;
        let task = Repair::new(target.clone(), options, pulumi);
        Ok(Self { session, target, task })
    }

    pub fn note(&mut self, changes: impl IntoIterator<Item = Mend>) {
        self.task.repaired.changes.extend(changes);
    }

    pub fn repair(&mut self) -> Result<()> {
        self.step(Repair::run)
    }

    /// Call [`Work::repair`] afterwards.
    pub fn decide(&mut self, decision: &Decision) -> Result<()> {
        self.step(|task, transaction| task.decide(transaction, decision))
    }

    pub fn step(
        &mut self,
        step: impl FnOnce(&mut Repair<'a>, &mut Transaction) -> Result<(), RepairError>,
    ) -> Result<()> {
        let (outcome, ui) = (step(&mut self.task, self.session.transaction), self.session.context.ui);
        for absent in self.task.absent.drain(..) {
            let (witness, failure) = match absent {
                Absent::Record(problem) => {
                    ui.warn(problem);
                    continue;
                }
                Absent::Program(error) => ("the program", pulumi::failure(error)),
                Absent::Cloud(error) => ("the cloud", pulumi::failure(error)),
            };
            ui.warn(format_args!("going on without {witness}: {}", failure.message));
            failure.hints.iter().for_each(|hint| ui.hint(hint));
        }
        outcome.map_err(|error| match error {
            RepairError::Decision(error) => error.into(),
            RepairError::Pulumi(error) => pulumi::failure(error),
            RepairError::Transaction(error) => (*error).into(),
        })
    }

    pub fn finish(self) -> Repaired {
        let repaired = self.task.finish(self.session.transaction);
        for caution in repaired.changes.iter().filter_map(findings::caution) {
            self.session.report.warn(caution);
        }
        repaired
    }
}
