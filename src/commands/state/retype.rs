use suture_engine::base::text::bullets;
use suture_engine::ops;
use suture_engine::state::select::{Selector, Template};
use suture_engine::state::{Field, Resource};

use crate::app::failure::Result;
use crate::app::selection::{Copies, FilterArgs};
use crate::write::{Edit, Session, WriteFlags, resources_were, summarised};

/// Give resources another type
///
/// The `type` field, the URNs of the whole subtree and every reference follow. Properties are not migrated: they keep
/// the shape that the old type gave them.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state retype core acme:net:Vpc
  suture state retype '*' demo:compute/node:Node --type demo:compute/worker:Worker --yes
  suture state retype '*' 'acme:network:$1' --type 'acme:net:*' --yes")]
pub struct Args {
    /// A URN, a name or a glob
    selector: Selector,

    /// The new type, in which $1, $2… are what each `*` of --type stood for
    #[arg(value_name = "TYPE")]
    new_type: Template,

    #[command(flatten)]
    filter: FilterArgs,
    #[command(flatten)]
    write: WriteFlags,
}

impl Edit for Args {
    fn flags(&self) -> &WriteFlags {
        &self.write
    }

    fn apply(&self, session: &mut Session<'_>) -> Result<()> {
        let entries = session.select(std::slice::from_ref(&self.selector), &self.filter, Copies::All)?.entries;
        let (document, glob) = (session.document_mut()?, self.filter.filter().resource_type);
        let mut types = Vec::new();
        let mut is_reshaped = false;
        for id in &entries {
            let old = document[*id].resource_type();
            let captures = glob.as_ref().and_then(|glob| glob.captures(old)).unwrap_or_default();
            let new = self.new_type.fill(&captures)?;
            is_reshaped |= new != old && document[*id].has(Field::Custom);
            types.push((*id, new));
        }
        let followed = ops::retype(document, &types)?;

        let resources = || entries.iter().map(|id| &document[*id]);
        let operation = format!("retype {} to {}", summarised(resources().map(Resource::name)), self.new_type);
        let strays: Vec<_> = resources().filter(|it| has_foreign_provider(it)).map(|it| it.urn().clone()).collect();
        if is_reshaped {
            session.report.warn("property shapes are not migrated: inputs and outputs stay as the old type had them");
        }
        if !strays.is_empty() {
            session.report.warn(format!("these keep a provider of another package:{}", bullets(strays.iter())));
            session.report.hint("`suture state replace-provider` points resources at another provider");
        }
        if !followed.is_empty() {
            session.report.change_the_program();
        }
        session.done(operation, resources_were(entries.len(), "retyped"));
        Ok(())
    }
}

fn has_foreign_provider(resource: &Resource) -> bool {
    let package = resource.provider().and_then(|provider| provider.package());
    package.is_some_and(|package| resource.resource_type().split(':').next() != Some(package))
}
