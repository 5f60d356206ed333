use std::path::PathBuf;

use jsonptr::PointerBuf;
use suture_engine::Digest;
use suture_engine::edit::Patch;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{Input, PatchKind, Step};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::files;
use crate::app::selection::FilterArgs;
use crate::write::{StepArgs, WriteFlags};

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
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let json = files::read_text(&self.file, &context.limits())?;
        let input =
            if files::is_regular(&self.file) { Input::Known(Digest::of(json.as_bytes())) } else { Input::Private };
        let patch = Patch::parse(&json).map_err(|error| Failure::from(error).within(files::name(&self.file)))?;
        Ok((
            context.target()?,
            Step::Patch { which: self.filter.of([&self.selector]), patch, kind: PatchKind::Other, input },
        ))
    }
}

pub(super) fn parse_pointer(text: &str) -> Result<PointerBuf, &'static str> {
    let pointer = PointerBuf::parse(text).ok().filter(|pointer| !pointer.is_root());
    pointer.ok_or("write a JSON pointer such as /inputs/tags/team, with ~1 for a `/` and ~0 for a `~` in a key")
}
