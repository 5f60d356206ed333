//! Moves resources to a stack with another passphrase, which is created if need be:
//! `move_between_keys dev net net.txt core`
//!
//! Run it in a project's folder, with the source's passphrase in `PULUMI_CONFIG_PASSPHRASE`.

use std::error::Error;

use suture_engine::Environment;
use suture_engine::store::Backend;
use suture_engine::tasks::{MoveRequest, Plan, Step};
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
    request.which = name.into();
    request.create_destination = true;
    request.destination_passphrase_file = Some(environment.directory().join(file));

    let plan = Plan::of(Target::Stack(from), Step::Move { to, request });
    let mut transaction = Transaction::begin(&plan.targets(), Options::new(environment))?;
    plan.apply(&mut transaction)?;
    transaction.verify()?.commit()?;
    Ok(())
}
