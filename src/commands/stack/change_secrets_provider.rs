use std::collections::BTreeMap;
use std::io::{self, BufRead, IsTerminal, Read};
use std::path::PathBuf;

use suture_engine::base::text::{all_bullets, count};
use suture_engine::keys::{NewKey, NewPassphrase, Passphrase};
use suture_engine::tasks;
use suture_engine::transaction::Target;
use suture_engine::workspace::LARGEST_SMALL_FILE;
use zeroize::Zeroizing;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::write::{Edit, Session, WriteFlags};

/// Encrypt a stack's secrets with a new key
///
/// The state and the secure values in Pulumi.STACK.yaml change together or not at all, and that file keeps its
/// comments. The old passphrase is found as usual. The new one is asked for or, without a terminal, is the first line
/// of stdin.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture stack change-secrets-provider passphrase
  suture stack change-secrets-provider passphrase --new-passphrase-file new.txt --yes
  suture stack change-secrets-provider 'awskms://alias/prod?region=eu-west-1'")]
pub struct Args {
    /// `default`, `passphrase`, or the URL of a key in a key service
    provider: String,

    /// Read the new passphrase from this file
    #[arg(long, value_name = "FILE")]
    new_passphrase_file: Option<PathBuf>,

    #[command(flatten)]
    write: WriteFlags,

    #[arg(skip)]
    passphrase: Option<Passphrase>,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let target = context.target()?;
        if tasks::needs_new_passphrase(&target, NewKey::unless_default(&self.provider)?.as_ref()) {
            self.passphrase = match &self.new_passphrase_file {
                Some(path) => Some(Passphrase::from_file(path)?),
                None if io::stdin().is_terminal() => None,
                None => Some(first_line_of_stdin()?),
            };
        }
        Ok(vec![target])
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let (target, key) = (session.context.target()?, NewKey::unless_default(&self.provider)?);
        let passphrase = self.passphrase.clone().map_or(NewPassphrase::Asked, NewPassphrase::Given);
        let changed = tasks::change_key(session.transaction, &target, key.as_ref(), passphrase)?;

        if let Some(folders) = &changed.old_copies {
            let copies = all_bullets(old_copies(&target, folders));
            session.report.warn(format!("these copies still open with the key that they were written with:{copies}"));
            session.report.hint("if the old key has leaked, so have the secrets: change them at their source");
        }
        let mut values = count(changed.secrets, "secret");
        if let Some(secure_values) = changed.secure_values {
            values += &format!(" and {}", count(secure_values, "secure value"));
        }
        session.report.results.push(format!("Encrypted {values} with the new key ({})", changed.provider));
        Ok(())
    }
}

/// An empty line is the empty passphrase, but no line at all is an accident.
fn first_line_of_stdin() -> Result<Passphrase> {
    let mut line = Zeroizing::new(String::with_capacity(1024));
    let mut stdin = io::stdin().lock().take(LARGEST_SMALL_FILE);
    match stdin.read_line(&mut line).map_err(|error| Failure::io("read the new passphrase", error))? {
        0 => Err(Failure::new("no new passphrase was given").hint("write it to stdin, or pass --new-passphrase-file")),
        _ if stdin.limit() == 0 => {
            Err(Failure::new(format!("the new passphrase reaches the limit of {LARGEST_SMALL_FILE} bytes")))
        }
        _ => Ok(line.trim().to_owned().into()),
    }
}

/// Where copies from before the change will be.
fn old_copies(target: &Target, folders: &BTreeMap<Option<String>, usize>) -> Vec<String> {
    match target {
        Target::Stack(_) => {}
        Target::File(path) => return vec![format!("{}.bak", path.display())],
        _ => return vec!["the input".to_owned()],
    }
    let mut copies = vec![
        "the state and settings file as they are now: in the journal, for `state undo`, and in the checkpoint's .bak"
            .to_owned(),
    ];
    for (folder, number) in folders {
        let place = folder.as_ref().map_or("the stack's history".to_owned(), |folder| format!(".pulumi/{folder}"));
        copies.push(format!("{} in {place}", count(*number, "earlier state")));
    }
    copies.push("any export, and the settings file in version control".to_owned());
    copies
}
