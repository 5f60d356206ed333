//! What the language server must know of the command line to check and complete a plan.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clap::Command;
use clap_complete::CompletionCandidate;

use super::complete::{Name, Names, is_local, names, typed_flags, with_candidates};
use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::flags::Place;
use crate::commands::state::apply::parser::Parser;
use crate::lsp::PlanLines;
use crate::ui::Ui;
use crate::write::WriteFlags;

/// Names are asked for at every key, and a large or remote state is slow to read.
const FRESH_FOR: Duration = Duration::from_secs(15);

/// By kind, folder, and the stack and backend that a line names.
type Known = HashMap<(Names, PathBuf, String), (Instant, Vec<Name>)>;

pub struct CommandLine {
    parser: Parser,
    definitions: Command,
    reads_remote: bool,
    known: Arc<Mutex<Known>>,
}

impl CommandLine {
    pub fn new(reads_remote: bool) -> Self {
        // The plan may be applied with any flags, and some of a line's flags need these.
        let parser = Parser::new(&WriteFlags { yes: true, ..WriteFlags::default() });
        Self { definitions: parser.definitions(), parser, reads_remote, known: Arc::default() }
    }
}

impl PlanLines for CommandLine {
    fn check(&mut self, words: &[String]) -> Result<()> {
        self.parser.parse(words).map(drop)
    }

    fn complete(
        &self,
        line: &[String],
        before: &[String],
        typed: &str,
        folder: &Path,
    ) -> Vec<(String, Option<String>)> {
        let (known, reads_remote, folder) = (self.known.clone(), self.reads_remote, folder.to_owned());
        let line = without_program(line).to_vec();
        let names = move |kind| {
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            names_for(&line, &folder, kind, reads_remote, &mut known).unwrap_or_default()
        };
        let mut definitions = with_candidates(self.definitions.clone(), &names);
        let words: Vec<OsString> = without_program(before).iter().map(Into::into).chain([typed.into()]).collect();
        let last = words.len() - 1;
        let candidates = clap_complete::engine::complete(&mut definitions, words, last, None).unwrap_or_default();
        let is_wanted = |candidate: &&CompletionCandidate| {
            let is_flag = candidate.get_value().as_encoded_bytes().starts_with(b"-");
            !candidate.is_hide_set() && (typed.starts_with('-') || !is_flag)
        };
        let name = |it: &CompletionCandidate| {
            (it.get_value().to_string_lossy().into(), it.get_help().map(ToString::to_string))
        };
        candidates.iter().filter(is_wanted).map(name).collect()
    }
}

fn without_program(words: &[String]) -> &[String] {
    match words {
        [program, state, rest @ ..] if (program == "suture" || program == "pulumi") && state == "state" => rest,
        [state, rest @ ..] if state == "state" => rest,
        _ => words,
    }
}

fn names_for(line: &[String], folder: &Path, kind: Names, reads_remote: bool, known: &mut Known) -> Option<Vec<Name>> {
    let mut global = typed_flags(["state".into()].into_iter().chain(line.iter().map(Into::into)))?;
    (global.cwd, global.place.state_file) = (Some(folder.to_owned()), None);
    let (stack, backend) = (&global.place.stack, &global.place.backend);
    let key = (kind, folder.to_owned(), format!("{stack:?} {:?}", backend.as_ref().map(ToString::to_string)));
    known.retain(|_, (read, _)| read.elapsed() < FRESH_FOR);
    if let Some((_, names)) = known.get(&key) {
        return Some(names.clone());
    }
    // Credentials must not go to an address that is only half typed.
    let may_be_remote = reads_remote && backend.is_none();
    let ui = Ui::new(&global);
    let context = Context::new(global, ui).ok().filter(|context| may_be_remote || is_local(context))?;
    let found = names(&at_only_stack(&context).unwrap_or(context), kind).unwrap_or_default();
    known.insert(key, (Instant::now(), found.clone()));
    Some(found)
}

/// A fresh clone has no selection, but a project with one stack leaves no doubt.
fn at_only_stack(context: &Context) -> Option<Context> {
    if context.selected_stack().ok()?.is_some() {
        return None;
    }
    let (mut stacks, project) = (context.backend().ok()?.stacks().ok()?, context.project().ok()?);
    stacks.retain(|stack| stack.id().project.as_ref() == project);
    let [only] = stacks.as_slice() else { return None };
    Some(context.at(Place { stack: Some(context.stack_name(only.id()).parse().ok()?), ..Place::default() }))
}
