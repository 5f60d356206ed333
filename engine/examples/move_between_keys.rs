//! Moves resources to a stack with another passphrase, which is created if need be:
//! `move_between_keys dev net net.txt core`
//!
//! Run it in a project's folder, with the source's passphrase in `PULUMI_CONFIG_PASSPHRASE`.

use std::error::Error;

use suture_engine::Environment;
use suture_engine::state::select::{Filter, Selector, select};
use suture_engine::store::Backend;
use suture_engine::tasks::{MoveRequest, move_resources};
use suture_engine::transaction::{Options, Target, Transaction};
use suture_engine::workspace::Workspace;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [from, to, file, name] = &arguments[..] else { return Err("usage: FROM TO PASSPHRASE-FILE NAME".into()) };
    move_to(Environment::inherited(std::env::current_dir()?), from, to, file, name)
}

pub fn move_to(environment: Environment, from: &str, to: &str, file: &str, name: &str) -> Result<(), Box<dyn Error>> {
    let workspace = Workspace::discover(&environment)?;
    let project = workspace.project().and_then(|project| project.name().ok());
    let backend = Backend::open(&workspace.backend_url()?, &environment)?;
    let (from, to) = (backend.resolve(&from.parse()?, project)?, backend.resolve(&to.parse()?, project)?);

    let mut request = MoveRequest::default();
    request.create_destination = true;
    request.destination_passphrase_file = Some(environment.directory().join(file));

    let targets = [Target::Stack(from.clone()), Target::Stack(to.clone())];
    let mut transaction = Transaction::begin(&targets, Options::new(environment))?;
    let source = transaction.document(&targets[0])?;
    request.entries = select(source, Some(&Selector::new(name)), &Filter::default())?.entries;
    let moved = move_resources(&mut transaction, &from, &to, &request)?;
    transaction.verify()?.commit()?;
    println!("Moved {} resources, and cut {} edges", moved.resources.len(), moved.cut.len());
    Ok(())
}
