//! Renames a resource: `rename dev orders purchases`
//!
//! Run it in a project's folder. Every reference follows, even inside a secret, which may take the stack's passphrase.

use std::error::Error;

use suture_engine::state::select::{Filter, Selector, select};
use suture_engine::store::Backend;
use suture_engine::transaction::{Options, Target, Transaction};
use suture_engine::workspace::Workspace;
use suture_engine::{Environment, ops};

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

    let mut transaction = Transaction::begin(std::slice::from_ref(&target), Options::new(environment))?;
    let document = transaction.document_mut(&target)?;
    let copies = select(document, Some(&Selector::new(old)), &Filter::default())?.entries;
    let names: Vec<_> = copies.into_iter().map(|entry| (entry, new.to_owned())).collect();
    ops::rename(document, &names)?;
    transaction.describe(format!("rename {old} to {new}"));
    transaction.verify()?.commit()?;
    Ok(())
}
