//! What a command runs in: the terminal, the environment, and the backend and stack that are meant.

mod selected;

use std::cell::{OnceCell, RefCell};
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use suture_engine::base::names::{ProjectName, StackId};
use suture_engine::base::text::{count, shell_quote};
use suture_engine::keys::Keyring;
use suture_engine::state::Limits;
use suture_engine::store::{Backend, Runner, Stack};
use suture_engine::transaction::{Loaded, Target, Unfinished};
use suture_engine::verify;
use suture_engine::workspace::{Workspace, working_directory};
use suture_engine::{BackendUrl, Environment};

use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::flags::{Global, Place};
use crate::ui::hints::{RunnerCommands, Scope};
use crate::ui::{Transfers, Ui};
use suture_engine::pulumi::{Cloud, Pulumi};

/// Everything is found when it is first needed, so that a command fails only on what it uses.
#[derive(Clone)]
pub struct Context {
    pub ui: Ui,
    pub place: Place,
    target: OnceCell<Target>,
    shared: Rc<Shared>,
}

struct Shared {
    global: Global,
    environment: Environment,
    workspace: OnceCell<Workspace>,
    backends: RefCell<Vec<(BackendUrl, Backend)>>,
    keyring: OnceCell<Keyring>,
    cloud: Rc<Cloud>,
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Context {
    pub fn new(global: Global, ui: Ui) -> Result<Self> {
        let cwd = global.cwd.as_deref();
        let cannot_enter =
            |error| Failure::io(format_args!("work in {}", cwd.unwrap_or(".".as_ref()).display()), error);
        let directory = working_directory(cwd).map_err(cannot_enter)?;
        std::env::set_current_dir(&directory).map_err(cannot_enter)?;
        let (place, environment) = (global.place.clone(), Environment::inherited(directory));
        let environment = environment.with_observer(Arc::new(Transfers::new(ui)));
        let shared = Shared {
            global,
            environment,
            workspace: OnceCell::new(),
            backends: RefCell::default(),
            keyring: OnceCell::new(),
            cloud: Rc::default(),
        };
        Ok(Self { ui, place, target: OnceCell::new(), shared: Rc::new(shared) })
    }

    /// The same context, with whatever `place` names in place of this one's.
    pub fn at(&self, place: Place) -> Self {
        if place.stack.is_none() && place.backend.is_none() && place.state_file.is_none() {
            return self.clone();
        }
        let place = Place {
            stack: place.stack.or_else(|| self.place.stack.clone()),
            backend: place.backend.or_else(|| self.place.backend.clone()),
            state_file: place.state_file,
        };
        Self { place, target: OnceCell::new(), ..self.clone() }
    }

    pub fn environment(&self) -> &Environment {
        &self.shared.environment
    }

    pub fn limits(&self) -> Limits {
        self.shared.global.limits()
    }

    /// Such as `suture state delete`.
    pub fn command_name(&self) -> &str {
        &self.shared.global.command_name
    }

    pub fn qualifies_stack_names(&self) -> bool {
        self.shared.global.pulumi.fully_qualify_stack_names
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        once(&self.shared.workspace, || Ok(Workspace::discover(self.environment())?))
    }

    pub fn project(&self) -> Result<Option<&ProjectName>> {
        Ok(self.workspace()?.project().and_then(|project| project.name().ok()))
    }

    pub fn keyring(&self) -> &Keyring {
        let prompt = || self.ui.passphrase_prompt().map(|prompt| Box::new(prompt) as _);
        self.shared.keyring.get_or_init(|| Keyring::new(self.environment().clone(), prompt()))
    }

    /// All of a command's runs share what the cloud has answered.
    pub fn pulumi(&self) -> Pulumi<'_> {
        let mut pulumi = Pulumi::new(self.environment(), self.keyring(), self.ui);
        pulumi.limits = self.limits();
        pulumi.backend = self.place.backend.clone();
        pulumi.cloud = self.shared.cloud.clone();
        pulumi
    }

    pub fn backend_url(&self) -> Result<BackendUrl> {
        self.place.backend.clone().map_or_else(|| Ok(self.workspace()?.backend_url()?), Ok)
    }

    pub fn backend(&self) -> Result<Backend> {
        self.open_backend(&self.backend_url()?)
    }

    pub fn open_backend(&self, url: &BackendUrl) -> Result<Backend> {
        let mut open = self.shared.backends.borrow_mut();
        if let Some((_, backend)) = open.iter().find(|(known, _)| known == url) {
            return Ok(backend.clone());
        }
        let backend = Backend::open(url, self.environment())?;
        open.push((url.clone(), backend.clone()));
        Ok(backend)
    }

    /// Asks which of the project's stacks is meant.
    pub fn pick_stack(&self) -> Result<Stack> {
        let (mut stacks, project) = (self.backend()?.stacks()?, self.project()?);
        stacks.retain(|stack| project.zip(stack.id().project.as_ref()).is_none_or(|(ours, its)| ours == its));
        if !self.ui.is_interactive() || stacks.is_empty() {
            return Err(Failure::new("no stack is selected").hint("pass --stack, or run `suture stack select STACK`"));
        }
        let names: Vec<String> = stacks.iter().map(|stack| self.stack_name(stack.id())).collect();
        Ok(stacks.swap_remove(self.ui.pick("Which stack?", &names)?))
    }

    /// The state to work on: `--state-file`, or a stack.
    pub fn target(&self) -> Result<Target> {
        let find = || match &self.place.state_file {
            Some(path) => self.file_target(path),
            None => self.selected_stack()?.map_or_else(|| self.pick_stack(), Ok).map(Target::Stack),
        };
        once(&self.target, find).cloned()
    }

    /// As [`Context::target`], for a command that makes no sense on a loose file.
    pub fn stack(&self) -> Result<Stack> {
        self.target()?.stack().cloned().ok_or_else(|| Failure::usage("this command needs a stack, not --state-file"))
    }

    /// A loose file, a pipe, or `-`. A backend's live checkpoint is its stack, so that it is never written unlocked.
    pub fn file_target(&self, path: &Path) -> Result<Target> {
        if files::is_stdin(path) || path.metadata().is_ok_and(|file| !file.is_file()) {
            return files::read(path, &self.limits()).map(Target::Stream);
        }
        Ok(Stack::owning(path, self.environment())?.map_or_else(|| Target::File(path.into()), Target::Stack))
    }

    /// A stack's name as Pulumi shows it: short within the current project.
    pub fn stack_name(&self, stack: &StackId) -> String {
        let is_local = self.project().is_ok_and(|project| project == stack.project.as_ref());
        let is_short = is_local && !self.qualifies_stack_names();
        let usual = || self.backend().ok()?.default_organization().ok()?;
        match &stack.organization {
            _ if !is_short => stack.to_string(),
            Some(organization) if usual().as_ref() != Some(organization) => format!("{organization}/{}", stack.name),
            _ => stack.name.to_string(),
        }
    }

    /// For findings and hints about `target`, whose suggested commands must find it again.
    pub fn scope(&self, target: &Target) -> Scope {
        let mut scope = Scope::default();
        let mut flag = |name: &str, value: &str| scope.flags += &format!(" {name} {}", shell_quote(value));
        if let Some(cwd) = &self.shared.global.cwd {
            flag("-C", &cwd.to_string_lossy());
        }
        match target {
            Target::Stack(stack) => {
                let mut refresh = format!("pulumi refresh --stack {}", shell_quote(&stack.id().to_string()));
                if let Some(cwd) = &self.shared.global.cwd {
                    refresh += &format!(" -C {}", shell_quote(&cwd.to_string_lossy()));
                }
                if self.place.backend.is_some() || self.backend().ok().as_ref() != Some(stack.backend()) {
                    let url = stack.backend().location().as_str();
                    flag("--backend", url);
                    refresh = format!("PULUMI_BACKEND_URL={} {refresh}", shell_quote(url));
                }
                scope.refresh = (stack.runner() == Runner::Pulumi).then_some(refresh);
                scope.runner = RunnerCommands::of(stack.runner(), stack.id());
                if !self.goes_without_saying(stack) {
                    flag("-s", &self.stack_name(stack.id()));
                }
            }
            Target::File(path) => flag("--state-file", &path.to_string_lossy()),
            _ => flag("--state-file", "-"),
        }
        scope
    }

    /// Loads for a reading command, and warns of an unfinished transaction and of integrity errors.
    pub fn read(&self, target: &Target) -> Result<Loaded> {
        self.warn_of_unfinished(target);
        let loaded = target.load(&self.limits())?;
        let errors = verify::errors(loaded.document()?, &target.scope()).len();
        if errors > 0 {
            let command = self.scope(target).command("state verify");
            self.ui.warn(format_args!("{target} has {}; see `{command}`", count(errors, "integrity error")));
        }
        Ok(loaded)
    }

    /// For a command that has `--show-secrets`, which is given here. As in Pulumi, the backend's audit log hears of it.
    pub fn audit(&self, target: &Target, show_secrets: bool) {
        if let Some(stack) = target.stack().filter(|_| show_secrets) {
            stack.note_secrets_shown(self.command_name());
        }
    }

    pub fn warn_of_unfinished(&self, target: &Target) {
        let Some(stack) = target.stack() else { return };
        if let Some(record) = Unfinished::on(std::slice::from_ref(stack)).unwrap_or_default().first() {
            self.ui.warn(format_args!(
                "{stack} has an unfinished transaction, {}, and may be half-written; unless that is still running, run `{}`",
                record.id,
                self.scope(target).command("state recover"),
            ));
        }
    }
}
