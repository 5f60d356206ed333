//! Edit, verify, show, ask; and again, until the user accepts or gives up.

use std::cell::Cell;

use suture_engine::base::text::{self, Position, bullets, count};
use suture_engine::edit::{Buffer, Consequences, Problem, Typed};
use suture_engine::state::Document;
use suture_engine::tasks::secrets;
use suture_engine::transaction::{Target, Transaction};
use zeroize::Zeroizing;

use super::caller;
use super::desk::Desk;
use super::notes::{MOST_ERRORS, annotated, described};
use super::program::Editor;
use crate::app::context::Context;
use crate::app::draft::DraftKey;
use crate::app::failure::{Exit, Failure, Result};
use crate::ui::hints::findings;
use crate::write::{self, Report, WriteFlags};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Accept,
    Overrule,
    Again,
    Reset,
    Cancel,
}

impl Choice {
    fn label(self) -> &'static str {
        match self {
            Self::Accept => "Accept: write this change",
            Self::Overrule => "Go on: let my draft win over those changes",
            Self::Again => "Edit again",
            Self::Reset => "Reset: drop my changes and edit again",
            Self::Cancel => "Cancel: write nothing, and keep the draft",
        }
    }
}

pub struct Rounds<'a> {
    pub context: &'a Context,
    pub flags: &'a WriteFlags,
    pub target: &'a Target,
    /// Absent if the [`caller`] is the editor.
    pub editor: Option<&'a Editor>,
    pub buffer: &'a Buffer,
    pub desk: &'a Desk,
    /// The comments at the top of the buffer.
    pub header: &'a [String],
    pub show_secrets: bool,
}

impl Rounds<'_> {
    pub fn run(&self, transaction: &mut Transaction) -> Result<Exit> {
        let mut line = None;
        loop {
            let text = self.edit(line.take())?;
            let (document, errors) = self.revise(&text)?;
            let mut choice = Choice::Accept;
            if !errors.is_empty() {
                (choice, line) = self.refuse(&text, &errors)?;
            }
            if matches!(choice, Choice::Accept | Choice::Overrule) {
                let answer = Cell::new(Choice::Accept);
                let outcome = self.offer(transaction, document, &answer);
                choice = answer.get();
                if choice == Choice::Accept {
                    return outcome;
                }
                // The caller still has the file open.
                if self.editor.is_some() {
                    self.desk.write(&annotated(&text, self.header, &[]).0)?;
                }
            }
            match choice {
                Choice::Reset => {
                    self.desk.write(&annotated(self.buffer.text(), self.header, &[]).0)?;
                    line = None;
                }
                Choice::Cancel => return Err(Failure::new("cancelled")),
                _ => {}
            }
        }
    }

    fn edit(&self, line: Option<usize>) -> Result<Zeroizing<String>> {
        let (ui, given) = (self.context.ui, self.desk.read()?);
        let came_back_at_once = match self.editor {
            Some(editor) => editor.run(&self.desk.file, line, self.show_secrets, ui)?,
            None => caller::edit(ui, &self.desk.file).map(|()| false)?,
        };
        let mut saved = self.desk.read()?;
        if came_back_at_once && saved == given {
            ui.warn(
                "the editor returned at once and saved nothing; if it opens a window, it needs a flag such as --wait",
            );
            if ui.is_interactive() && !self.flags.yes {
                ui.choose("Is it still open?", &["Go on: I have saved the file, or I am done with it"])?;
                saved = self.desk.read()?;
            }
        }
        let text = text::decode(bytes::Bytes::from_owner(saved));
        text.map(Zeroizing::new).map_err(|error| Failure::from(error).within("the buffer"))
    }

    /// The state that `text` asks for, and why it cannot be written. An empty buffer asks for no change.
    fn revise(&self, text: &str) -> Result<(Document, Vec<Problem>)> {
        let (context, stored) = (self.context, self.buffer.stored());
        let typed = match Typed::parse(text, &context.limits()) {
            Ok(Some(typed)) => typed,
            outcome => return Ok((stored.clone(), outcome.err().into_iter().collect())),
        };
        let key = secrets::key_for_edits(context.keyring(), self.target, stored);
        let remembered_key = || {
            let key = key()?;
            if let (Some(key), Ok(request)) = (&key, secrets::request(context.keyring(), self.target, stored)) {
                self.desk.remember_key(DraftKey(request.provider, key.clone()));
            }
            Ok(key)
        };
        let revision = self.buffer.revise(typed, &remembered_key)?;
        let errors = revision.errors(&self.target.scope());
        Ok((revision.document, errors))
    }

    /// Shows the errors, and puts them into the buffer. Returns what the user wants, and the line of the first.
    fn refuse(&self, text: &str, errors: &[Problem]) -> Result<(Choice, Option<usize>)> {
        let (ui, shown) = (self.context.ui, &errors[..errors.len().min(MOST_ERRORS)]);
        let report = |positions: &[Option<Position>]| {
            let lines =
                errors.iter().enumerate().map(|(at, error)| described(error, positions.get(at).copied().flatten()));
            format!("the buffer has {}:{}", count(errors.len(), "error"), bullets(lines))
        };
        if !ui.is_interactive() || self.editor.is_none() {
            let position = |error: &Problem| error.span.as_ref().map(|span| Position::of(text.as_bytes(), span.start));
            let report = report(&shown.iter().map(position).collect::<Vec<_>>());
            if self.editor.is_some() {
                return Err(Failure::new(report));
            }
            ui.error(report);
            return Ok((Choice::Again, None));
        }
        let (annotated, positions) = annotated(text, self.header, shown);
        self.desk.write(&annotated)?;
        ui.error(report(&positions));
        let overrule = errors.iter().all(|error| error.is_conflict).then_some(Choice::Overrule);
        let choices: Vec<_> =
            [Choice::Again].into_iter().chain(overrule).chain([Choice::Reset, Choice::Cancel]).collect();
        Ok((self.ask(&choices)?, positions.iter().flatten().next().map(|position| position.line)))
    }

    /// Shows the change and writes it, unless the user's `answer` is another.
    fn offer(&self, transaction: &mut Transaction, document: Document, answer: &Cell<Choice>) -> Result<Exit> {
        let (stored, mut report) = (self.buffer.stored(), Report::default());
        warn_of(&Consequences::of(stored, &document), &mut report);
        transaction.reset(self.target)?;
        *transaction.document_mut(self.target)? = document;
        report.results.push("State edited".to_owned());
        let consent = || {
            if !self.flags.yes {
                answer.set(match self.editor {
                    Some(_) => self.ask(&[Choice::Accept, Choice::Again, Choice::Reset, Choice::Cancel])?,
                    None if caller::accepts(self.context.ui)? => Choice::Accept,
                    None => Choice::Again,
                });
            }
            (answer.get() == Choice::Accept).then_some(()).ok_or_else(|| Failure::new("declined"))
        };
        write::conclude_with(self.context, self.flags, transaction, report, consent)
    }

    fn ask(&self, choices: &[Choice]) -> Result<Choice> {
        let labels: Vec<_> = choices.iter().map(|choice| choice.label()).collect();
        Ok(choices[self.context.ui.choose("What next?", &labels)?])
    }
}

fn warn_of(consequences: &Consequences, report: &mut Report) {
    consequences.warnings.iter().for_each(|finding| report.warn(findings::message(finding)));
    for urn in &consequences.removed_protected {
        report.warn(format!("this removes {}, which is protected", urn.name()));
    }
    if consequences.changes_key {
        report.warn("this changes the secrets provider, and no secret is encrypted again");
    }
    if consequences.changes_urns {
        report.change_the_program();
    }
}
