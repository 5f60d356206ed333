use suture_engine::state::select::Selector;
use suture_engine::tasks::{Step, Stray};
use suture_engine::transaction::Target;

use crate::app::context::Context;
use crate::app::failure::Result;
use crate::app::placeholder::{filled_in, instead_of};
use crate::write::{StepArgs, WriteFlags};

/// Track an object that exists in the cloud
///
/// Pulumi reads the object on a scratch copy, and the state gets its inputs and outputs. The program must declare the
/// resource too. If the state has it already, nothing changes. For an object that an interrupted update made, see
/// `state pending adopt`.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state adopt aws:s3/bucket:Bucket logs --id acme-logs
  suture state adopt aws:ec2/subnet:Subnet spare --id subnet-0a1b2c --parent core --provider eu --yes")]
pub struct Args {
    /// The resource's type, such as aws:s3/bucket:Bucket
    #[arg(value_name = "TYPE")]
    resource_type: String,

    /// The name that the program gives it
    #[arg(value_parser = instead_of::<String>("NAME"))]
    name: String,

    /// What its provider knows it by, as for `pulumi import`
    #[arg(long, value_parser = filled_in::<String>)]
    id: String,

    /// Its parent [default: the stack]
    #[arg(long, value_name = "SELECTOR", value_parser = filled_in::<Selector>)]
    parent: Option<Selector>,

    /// Its provider [default: the one in use under the parent, or else the package's default provider]
    #[arg(long, value_name = "SELECTOR", value_parser = filled_in::<Selector>)]
    provider: Option<Selector>,

    /// Protect it, so that an update fails rather than deletes the object if the program lacks it [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    protect: Option<bool>,

    #[command(flatten)]
    write: WriteFlags,
}

impl StepArgs for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn step(&self, context: &Context) -> Result<(Target, Step)> {
        let mut stray = Stray::new(&self.resource_type, &self.name, &self.id);
        (stray.parent, stray.provider) = (self.parent.clone(), self.provider.clone());
        stray.protect = self.protect.unwrap_or(stray.protect);
        Ok((context.target()?, Step::Adopt(stray)))
    }
}
