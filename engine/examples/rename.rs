//! Renames a resource: `rename dev orders purchases`
//!
//! Run it in a project's folder. Every reference follows, even inside a secret, which may take the stack's passphrase.

use std::error::Error;

use suture_engine::Environment;
use suture_engine::store::Backend;
use suture_engine::tasks::{Plan, Step};
use suture_engine::transaction::{Options, Target, Transaction};
use suture_engine::workspace::Workspace;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [stack, old, new] = &arguments[..] else { return Err("usage: rename STACK OLD NEW".into()) };
    rename(Environment::inherited(std::env::current_dir()?), stack, old, new)
}

pub fn rename(environment: Environment, stack: &str, old: &str, new: &str) -> Result<(), Box<dyn Error>> {
    let workspace = Workspace::discover(&environment)?;
    let project = workspace.project().and_then(|project| project.name().ok());
    let backend = Backend::open(&workspace.backend_url()?, &environment)?;
    let target = Target::Stack(backend.resolve(&stack.parse()?, project)?);

    let plan = Plan::of(target, Step::Rename { which: old.into(), name: Some(new.to_owned()) });
    let mut transaction = Transaction::begin(&plan.targets(), Options::new(environment))?;
    plan.apply(&mut transaction)?;
    transaction.verify()?.commit()?;
    Ok(())
}
