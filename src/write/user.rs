//! The engine's questions, on the terminal.

use suture_engine::state::Resource;
use suture_engine::tasks::repair::{Absent, Repair};
use suture_engine::tasks::{Among, Answer, Proposal, TaskError, User};
use suture_engine::verify::Finding;

use super::guide;
use crate::app::failure::{Failure, Result};
use crate::ui::Ui;

impl User for Ui {
    fn pick(&self, among: Among<'_>) -> Answer<usize> {
        asked(*self, || match among {
            Among::Resources(resources) => {
                Ui::pick(*self, "Which resource?", &Vec::from_iter(resources.into_iter().map(label)))
            }
            Among::Operations(operations) => {
                Ui::pick(*self, "Which operation?", &Vec::from_iter(operations.iter().map(ToString::to_string)))
            }
            Among::Surplus { live, adopted } => self.choose(
                &format!("{} is already live. Which should the next update delete?", live.name()),
                &[
                    format!("{}, the existing one", live.id().unwrap_or_default()),
                    format!("{adopted}, the adopted one"),
                ],
            ),
        })
    }

    fn new_name(&self, resource: &Resource) -> Answer<String> {
        asked(*self, || self.ask(&format!("New name for {}", resource.name())))
    }

    fn agrees(&self, finding: &Finding, to: Proposal<'_>) -> Answer<bool> {
        asked(*self, || match to {
            Proposal::Restore(copy) => {
                self.error(&finding.message);
                self.status(copy);
                self.confirm("Restore that copy?")
            }
            Proposal::Salt => {
                self.warn(&finding.message);
                self.confirm("Put the state's salt back?")
            }
        })
    }

    fn guide(&self, repair: &mut Repair<'_>) -> Result<(), TaskError> {
        guide::ask(*self, repair)
    }

    fn miss(&self, witness: &Absent) {
        let (witness, failure) = match witness {
            Absent::Record(problem) => return self.warn(problem),
            Absent::Program(error) => ("the program", Failure::of(error)),
            Absent::Cloud(error) => ("the cloud", Failure::of(&**error)),
        };
        self.warn(format_args!("going on without {witness}: {}", failure.message));
        failure.hints.iter().for_each(|hint| self.hint(hint));
    }
}

fn asked<T>(ui: Ui, ask: impl FnOnce() -> Result<T>) -> Answer<T> {
    ui.is_interactive().then(ask).transpose().map_err(unanswered)
}

pub(super) fn unanswered(failure: Failure) -> TaskError {
    TaskError::Unanswered(failure.message)
}

fn label(resource: &Resource) -> String {
    let types = resource.urn().parts().map_or("", |parts| parts.qualified_type);
    let old = if resource.is_live() { "" } else { "  (awaits deletion)" };
    format!("{}  {types}  {}{old}", resource.name(), resource.id().unwrap_or_default())
}
