use std::path::PathBuf;
use std::str::FromStr;

use clap::ArgGroup;
use suture_engine::BackendUrl;
use suture_engine::base::names::StackRef;
use suture_engine::state::select::Selector;
use suture_engine::tasks::{MoveRequest, OutputRequest, Step};
use suture_engine::transaction::Target;

use super::patch::parse_pointer;
use crate::app::context::Context;
use crate::app::failure::{Failure, Result};
use crate::app::flags::{FORMATS, Place};
use crate::app::placeholder::{BadValue, filled_in, instead_of};
use crate::app::selection::FilterArgs;
use crate::write::handover::ReadersFlag;
use crate::write::{StepArgs, WriteFlags};

/// Move resources to another stack, project or backend
///
/// Each resource takes its descendants, its pending operations, its snippet and a copy of its provider along, and its
/// secrets are encrypted with the destination's key. Edges between what moves and what stays are removed and listed.
/// Stack outputs that come from the moved resources are copied, and the stacks that read the source are named.
/// Both stacks are written, or neither is.
#[derive(clap::Args)]
#[command(
    visible_alias = "mv",
    group = ArgGroup::new("stacks").args(["source", "dest", "dest_backend"]).required(true).multiple(true),
    after_long_help = "\
Examples:
  suture state move --dest net --create-dest core
  suture state move --dest organization/data/dev orders --program dev=../data --output dbId=orders-db:/id
  suture state move --source net --dest dev '*' --provider eu=eu --yes
  suture state move --dest organization/data/dev orders --dest-passphrase-file data.txt"
)]
pub struct Args {
    /// URNs, names or globs in the source
    selectors: Vec<Selector>,

    /// The stack to take them from [default: the selected one]
    #[arg(long, value_name = "STACK")]
    source: Option<StackRef>,

    /// The stack to put them in [default: the selected one]
    #[arg(long, value_name = "STACK")]
    dest: Option<StackRef>,

    /// The destination's backend, if it is not the source's
    #[arg(long, value_name = "URL")]
    dest_backend: Option<BackendUrl>,

    /// Create the destination if it does not exist
    #[arg(long)]
    create_dest: bool,

    /// Also move their ancestors, and so all that is under those
    #[arg(long)]
    include_parents: bool,

    /// Leave this resource and its descendants in the source; may be repeated. In a URN, `*` stops at a colon and `**` does not
    #[arg(long, value_name = "URN")]
    exclude: Vec<Selector>,

    /// Put them under this resource of the destination instead of its root
    #[arg(long, value_name = "SELECTOR")]
    parent: Option<Selector>,

    /// Use the destination's provider NEW for the source's OLD; if there is none, copy OLD under that name
    #[arg(long, value_name = "OLD=NEW")]
    provider: Vec<ProviderPair>,

    /// Use the destination's provider of the same name although its inputs differ
    #[arg(long)]
    force: bool,

    /// Give the destination this stack output too, as in arn=db:/outputs/arn; NAME alone copies the source's
    #[arg(long, value_name = "NAME=SELECTOR:POINTER", value_parser = |text: &str| output(text).map(|_| text.to_owned()))]
    output: Vec<String>,

    #[command(flatten)]
    readers: ReadersFlag,

    /// Read the source's passphrase from this file
    #[arg(long, value_name = "FILE")]
    source_passphrase_file: Option<PathBuf>,

    /// Read the destination's passphrase from this file
    #[arg(long, value_name = "FILE")]
    dest_passphrase_file: Option<PathBuf>,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

#[derive(Clone)]
struct ProviderPair {
    old: Selector,
    new: Selector,
}

impl FromStr for ProviderPair {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pair = text.split_once('=').filter(|(old, new)| !old.is_empty() && !new.is_empty());
        let (old, new) = pair.ok_or("write the two providers' names or URNs as OLD=NEW")?;
        Ok(Self { old: Selector::new(old), new: filled_in(new)? })
    }
}

fn output(text: &str) -> Result<OutputRequest, BadValue> {
    let form = "write NAME=SELECTOR:POINTER, as in dbId=orders-db:/id";
    let (name, place) = text.split_once('=').map_or((text, None), |(name, place)| (name, Some(place)));
    let value = |place: &str| -> Result<_, BadValue> {
        // A URN has colons and slashes too, but no colon just before a slash.
        let colon = place.rfind(":/").filter(|colon| *colon > 0).ok_or(form)?;
        Ok((filled_in(&place[..colon])?, parse_pointer(&place[colon + 1..])?))
    };
    if name.is_empty() {
        return Err(form.into());
    }
    Ok(OutputRequest { name: instead_of("NAME")(name)?, value: place.map(value).transpose()? })
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        if context.place.state_file.is_some() {
            return Err(Failure::usage("a move needs two stacks, not --state-file"));
        }
        let find = |stack: &Option<StackRef>, backend| {
            context.at(Place { stack: stack.clone(), backend, state_file: None }).stack()
        };
        let (from, to) = (find(&self.source, None)?, find(&self.dest, self.dest_backend.clone())?);
        if from == to {
            let failure = Failure::usage(format!("{from} is both the source and the destination"));
            return Err(failure.hint("within one stack, use `suture state reparent`"));
        }
        let mut request = MoveRequest::default();
        request.which = self.filter.of(&self.selectors);
        request.exclude = self.exclude.clone();
        request.parent = self.parent.clone();
        request.providers = self.provider.iter().map(|pair| (pair.old.clone(), pair.new.clone())).collect();
        request.include_parents = self.include_parents;
        // Pulumi's `--output json` has the same flag.
        let outputs = self.output.iter().filter(|text| !FORMATS.contains(&text.as_str()));
        request.outputs = outputs.filter_map(|text| output(text).ok()).collect();
        request.skips_readers = self.readers.no_readers;
        request.force = self.force;
        request.create_destination = self.create_dest;
        request.source_passphrase_file = self.source_passphrase_file.clone();
        request.destination_passphrase_file = self.dest_passphrase_file.clone();
        Ok((Target::Stack(from), Step::Move { to, request }))
    }
}
