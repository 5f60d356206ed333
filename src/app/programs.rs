//! `--program`: the folders of stacks in other projects.

use std::path::PathBuf;

use suture_engine::base::names::StackRef;
use suture_engine::workspace::Workspace;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::placeholder::{BadValue, filled_in};

#[derive(clap::Args, Clone, Default)]
pub struct ProgramFlag {
    /// Where a stack's program and settings are, if not in this project; repeat it for each stack
    #[arg(long, value_name = "STACK=DIR", value_parser = stack_and_folder)]
    program: Vec<(StackRef, PathBuf)>,
}

impl ProgramFlag {
    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.program.iter().map(|(_, folder)| folder)
    }
}

fn stack_and_folder(text: &str) -> Result<(StackRef, PathBuf), BadValue> {
    let (stack, folder) = text.split_once('=').filter(|(_, folder)| !folder.is_empty()).ok_or("write STACK=DIR")?;
    Ok((filled_in(stack)?, filled_in(folder)?))
}

impl Context {
    /// From now on the engine finds these folders. Returns each stack's name, with the project of its folder.
    pub fn name_programs(&self, flag: &ProgramFlag) -> Result<Vec<StackRef>> {
        let name = |(stack, folder): &(StackRef, PathBuf)| {
            Workspace::name_program(self.environment(), stack, folder)
                .map_err(|error| Failure::from(error).within("--program"))
        };
        flag.program.iter().map(name).collect()
    }
}
