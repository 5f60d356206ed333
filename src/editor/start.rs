//! From the command line to an open buffer.

use suture_engine::base::text::count;
use suture_engine::edit::{Buffer, Problem};
use suture_engine::state::Document;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Copies, secrets, summarised};
use suture_engine::transaction::Target;

use super::desk::{Desk, Keeper};
use super::notes::annotated;
use super::program::Editor;
use super::rounds::Rounds;
use crate::app::context::Context;
use crate::app::draft::{Draft, DraftKey, Drafts, identity};
use crate::app::edit_folder::{Folder, Label};
use crate::app::failure::{Exit, Failure, Result};
use crate::app::selection::FilterArgs;
use crate::ui::ago;
use crate::write::{self, WriteFlags};

pub struct Request<'a> {
    pub selectors: &'a [Selector],
    pub filter: &'a FilterArgs,
    pub editor: Option<&'a str>,
    pub show_secrets: bool,
    pub resume: bool,
    pub flags: &'a WriteFlags,
}

pub fn run(context: &Context, request: &Request<'_>) -> Result<Exit> {
    let (ui, environment) = (context.ui, context.environment());
    let editor = match request.editor {
        Some("-") => None,
        named => Some(Editor::find(named, environment, ui)?),
    };
    let (flags, target) = (&WriteFlags { asks_caller: editor.is_none(), ..request.flags.clone() }, context.target()?);
    // Better to refuse now than after the typing.
    if editor.is_some() && !ui.is_interactive() && !flags.dry_run && !matches!(target, Target::Stream(_)) {
        write::consent(context, flags, false)?;
    }
    let mut transaction = write::begin(context, flags, std::slice::from_ref(&target))?;
    let stored = transaction.document(&target)?.clone();
    stored.check_editable()?;

    let opening = Opening { context, request, target: &target, stored: &stored };
    let mut keeper = opening.keeper()?;
    opening.rescue_abandoned(&mut keeper);
    let draft = opening.draft(&mut keeper)?;
    let show_secrets = draft.as_ref().map_or(request.show_secrets, |draft| draft.show_secrets);
    let buffer = opening.buffer(draft.as_ref(), show_secrets)?;
    context.audit(&target, show_secrets);
    transaction.describe(opening.operation(&buffer));
    // A script may want plain JSON.
    let header = if ui.is_interactive() && !flags.yes { opening.header(&buffer, show_secrets) } else { Vec::new() };

    let name = target.stack_id().map_or("state", |stack| stack.name.as_str()).to_owned();
    let label = Label { target: identity(&target), show_secrets, name };
    let desk = Desk::open(keeper, || {
        let text = annotated(draft.as_ref().map_or(buffer.text(), |draft| &draft.typed), &header, &[]).0;
        let folder = Folder::create(environment, &label, &buffer, &text)?;
        if show_secrets && !folder.is_in_memory {
            ui.warn(format_args!(
                "no folder in memory is to be had, so the secrets are in {} for now",
                folder.buffer().display()
            ));
        }
        Ok(folder)
    })?;

    let (target, editor, buffer, header) = (&target, editor.as_ref(), &buffer, header.as_slice());
    let outcome =
        Rounds { context, flags, target, editor, buffer, desk: &desk, header, show_secrets }.run(&mut transaction);
    match outcome {
        Ok(_) if flags.dry_run => desk.keep().into_iter().for_each(|hint| ui.hint(hint)),
        Ok(_) => desk.clear(),
        Err(mut failure) => {
            if let Some(hint) = desk.keep() {
                // Running it again would start from nothing.
                failure.hints.retain(|hint| hint != "run the command again");
                failure.hints.push(hint);
            }
            return Err(failure);
        }
    }
    outcome
}

struct Opening<'a> {
    context: &'a Context,
    request: &'a Request<'a>,
    target: &'a Target,
    stored: &'a Document,
}

impl Opening<'_> {
    fn keeper(&self) -> Result<Keeper> {
        let environment = self.context.environment().clone();
        Ok(Keeper {
            ui: self.context.ui,
            drafts: Drafts::of(&environment, identity(self.target)),
            environment,
            request: secrets::request(self.context.keyring(), self.target, self.stored).ok(),
            key: if self.request.show_secrets { self.key()? } else { None },
            resumed: None,
            resume: self.context.scope(self.target).command("state edit --resume"),
        })
    }

    /// A state without a provider has no ciphertext to show.
    fn key(&self) -> Result<Option<DraftKey>> {
        let Some(provider) = secrets::provider(self.context.keyring(), self.target, self.stored)? else {
            return Ok(None);
        };
        Ok(secrets::key_for_edits(self.context.keyring(), self.target, self.stored)()?
            .map(|key| DraftKey(provider, key)))
    }

    /// A killed edit leaves its folder, which may hold both work and plaintext.
    fn rescue_abandoned(&self, keeper: &mut Keeper) {
        for folder in Folder::abandoned(self.context.environment(), identity(self.target)) {
            if folder.label.show_secrets && keeper.key.is_none() {
                match self.key() {
                    Ok(key) => keeper.key = key,
                    Err(failure) => {
                        let file = folder.buffer();
                        let message = format!("a killed edit left secrets in {}: {}", file.display(), failure.message);
                        self.context.ui.warn(message);
                        folder.keep();
                        continue;
                    }
                }
            }
            if let Some(fate) = keeper.keep(folder) {
                self.context.ui.warn(format_args!("an earlier edit was killed: {fate}"));
            }
        }
    }

    fn draft(&self, keeper: &mut Keeper) -> Result<Option<Draft>> {
        match (keeper.drafts.newest(), self.request.resume) {
            (Some((_, path)), true) => {
                Draft::read(keeper.resumed.insert(path), self.context, self.target, self.request.show_secrets).map(Some)
            }
            (None, true) => Err(Failure::new(format!("no draft of {} is kept", self.target))),
            (Some((time, _)), false) => {
                let (age, resume) = (ago(time), &keeper.resume);
                self.context
                    .ui
                    .hint(format_args!("a draft was kept {age}; `{resume}` opens it, and emptying it drops it"));
                Ok(None)
            }
            (None, false) => Ok(None),
        }
    }

    fn buffer(&self, draft: Option<&Draft>, show_secrets: bool) -> Result<Buffer> {
        let Self { context, request, target, stored } = *self;
        let which = request.filter.of(request.selectors);
        let select = || context.chooser(target, stored).many(&which, Copies::All);
        let selected = (!which.is_empty()).then(select).transpose()?.map(|selected| selected.entries);
        let revealed = if show_secrets { selected.as_deref().unwrap_or(stored.ids()) } else { &[] };
        let shown = secrets::with_revealed(context.keyring(), target, stored, revealed)?;
        let buffer = match draft {
            Some(draft) => Buffer::reopen(stored, shown, &draft.original, &context.limits()),
            None => Buffer::new(stored, shown, selected.as_deref(), &context.limits()),
        };
        buffer.map_err(|Problem { message, .. }| Failure::new(message).within("cannot make a buffer"))
    }

    /// For the journal.
    fn operation(&self, buffer: &Buffer) -> String {
        let names: Vec<&str> = buffer.entries().map(|id| self.stored[id].name()).collect();
        if buffer.is_partial() { format!("edit {}", summarised(names.into_iter())) } else { "edit".to_owned() }
    }

    fn header(&self, buffer: &Buffer, show_secrets: bool) -> Vec<String> {
        let part = if buffer.is_partial() {
            format!("{} of the {} of ", buffer.entries().count(), count(self.stored.len(), "resource"))
        } else {
            String::new()
        };
        let mut lines = vec![
            format!("Editing {part}{}.", self.target),
            "Save and close to see the change. An empty or unchanged buffer writes nothing.".to_owned(),
        ];
        lines.extend(
            show_secrets.then(|| "A secret's `plaintext` is JSON text, in which a string keeps its quotes.".to_owned()),
        );
        lines
    }
}
