//! What to say when plain values become secrets.

use suture_engine::base::text::{bullets, count};
use suture_engine::storage::ObjectKey;
use suture_engine::transaction::Purge;

use super::Report;
use crate::app::context::Context;

pub fn describe(context: &Context, purge: &Purge, report: &mut Report) {
    let scope = context.scope(&purge.target);
    let shown =
        |file: &ObjectKey| purge.target.stack().map_or_else(|| file.to_string(), |it| it.backend().file_name(file));
    let listed = |files: &[ObjectKey]| bullets(files.iter().map(shown));
    if !purge.sealed.is_empty() {
        report.results.push(format!("Sealed {} of earlier states", count(purge.sealed.len(), "file")));
    }
    if !purge.remaining.is_empty() {
        let places = bullets(purge.remaining.iter().map(|(urn, pointer)| format!("{} {pointer}", urn.name())));
        report.warn(format!("{} still holds a secret's value in the clear:{places}", purge.target));
        report
            .hint(format!("to encrypt it wherever it can be: {}", scope.command("state seal --containing-file FILE")));
    }
    if !purge.history.is_empty() {
        report.warn(format!(
            "{}'s history and backups hold a secret's value in the clear:{}",
            purge.target.runner(),
            listed(&purge.history)
        ));
        report.hint(format!("to encrypt it there: {}", scope.command("state seal --containing-file FILE --history")));
    }
    if !purge.stuck.is_empty() {
        report.warn(format!(
            "these files hold a secret's value in the clear, and are damaged, superseded, under another key or \
             closed to us, so remove them yourself:{}",
            listed(&purge.stuck)
        ));
    }
    let elsewhere = match purge.target.stack().map(|stack| stack.backend().custodian()) {
        Some(Some(custodian)) => format!("{custodian}'s history, "),
        Some(None) => "a bucket's versions, other backups of the backend, ".to_owned(),
        None => String::new(),
    };
    report.hint(format!("{elsewhere}exports and logs are out of reach, so change a value that others may have seen"));
    report.hint(
        "the program must mark the value as secret (`additionalSecretOutputs` for an output), or the next update \
         writes it in the clear again",
    );
}
