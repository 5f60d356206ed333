use std::path::PathBuf;

use jsonptr::PointerBuf;
use suture_engine::Digest;
use suture_engine::base::text::count;
use suture_engine::edit::Patch;
use suture_engine::state::secrets;
use suture_engine::state::select::Selector;
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::selection::{Copies, FilterArgs};
use crate::editor;
use crate::write::{Edit, Input, Session, WriteFlags, summarised};

/// Apply a JSON Patch to one or many resources
///
/// The patch is RFC 6902, with paths that start at the resource. If any operation fails on any resource, a `test`
/// included, nothing is written. A value that was secret stays secret, and paths can lead into secrets.
#[derive(clap::Args)]
#[command(after_long_help = r#"Examples:
  suture state patch web fix.json
  echo '[{"op": "move", "from": "/inputs/size", "path": "/inputs/tier"}]' | suture state patch 'web*' - --yes"#)]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// The patch, or `-` to read it from stdin
    file: PathBuf,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,

    #[arg(skip)]
    patch: Patch,
    #[arg(skip)]
    input: Input,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn prepare(&mut self, context: &Context) -> Result<Vec<Target>> {
        let json = files::read_text(&self.file, &context.limits())?;
        self.input =
            if files::is_regular(&self.file) { Input::Known(Digest::of(json.as_bytes())) } else { Input::Private };
        self.patch = Patch::parse(&json).map_err(|error| Failure::from(error).within(files::name(&self.file)))?;
        Ok(vec![context.target()?])
    }

    fn input(&self) -> Input {
        self.input
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let patching = Patching { selector: &self.selector, filter: &self.filter };
        patching.run(session, &self.patch, "patch", "Patched").map(drop)
    }
}

/// What `set`, `unset` and `patch` share.
pub(super) struct Patching<'a> {
    pub selector: &'a Selector,
    pub filter: &'a FilterArgs,
}

impl Patching<'_> {
    /// Returns how many resources changed. `action` goes into the journal before their names, so it must not hold a
    /// value; `result` is shown before their count.
    pub fn run(self, session: &mut Session<'_>, patch: &Patch, action: &str, result: &str) -> Result<usize> {
        let entries = session.select(std::slice::from_ref(self.selector), self.filter, Copies::Live)?.entries;
        let (target, document) = (session.target()?, session.transaction.document(&session.target()?)?);
        let limits = session.context.limits();
        let changed =
            patch.changed_records(document, &entries, &editor::key(session.context, &target, document), &limits)?;
        if changed.is_empty() {
            return Ok(0);
        }
        for (id, new) in &changed {
            let old = &document[*id];
            session.report.has_sealed_secret |= !secrets::ciphertexts(old).eq(secrets::ciphertexts(new));
            session.report.note_patch(&target, document, old, new);
        }
        let names = summarised(changed.iter().map(|(id, _)| document[*id].name()));
        Patch::store(session.document_mut()?, &changed)?;
        session.done(format!("{action} {names}"), format!("{result} {}", count(changed.len(), "resource")));
        Ok(changed.len())
    }
}

pub(super) fn parse_pointer(text: &str) -> Result<PointerBuf, &'static str> {
    let pointer = PointerBuf::parse(text).ok().filter(|pointer| !pointer.is_root());
    pointer.ok_or("write a JSON pointer such as /inputs/tags/team, with ~1 for a `/` and ~0 for a `~` in a key")
}
