use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};
use suture_engine::json::Node;
use suture_engine::state::Field;
use suture_engine::state::select::Selector;
use suture_engine::state::urn::Urn;
use suture_engine::tasks::{Copies, secrets};

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::selection::FilterArgs;
use crate::commands::Verb;
use crate::ui::values::{self, Secrets};

/// Show one resource
///
/// This prints its whole record, with secrets masked. With --json it prints what `pulumi state get` does.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:\n  suture state get orders-db\n  suture state get web --pending-delete")]
pub struct Args {
    /// A URN or a name
    selector: Option<Selector>,

    /// Decrypt secrets and show their values
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownResource<'a> {
    urn: &'a Urn,
    id: &'a str,
    r#type: &'a str,
    inputs: Map<String, Value>,
    outputs: Map<String, Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pending_deletion: bool,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let target = context.target()?;
        let loaded = context.read(&target)?;
        let document = loaded.document()?;
        let selected = context.chooser(&target, document).one(&self.filter.of(&self.selector), Copies::Live)?;
        context.audit(&target, self.show_secrets);
        let (ref resource, secrets) = match document[selected.entries[0]].clone() {
            resource if self.show_secrets => {
                (secrets::revealed(context.keyring(), &target, document, resource)?, Secrets::Shown)
            }
            resource => (resource, Secrets::Masked),
        };

        if context.ui.json {
            let [inputs, outputs] = [Field::Inputs, Field::Outputs].map(|field| {
                values::properties(resource, field, secrets)
                    .into_iter()
                    .filter(|(key, _)| !key.starts_with("__"))
                    .collect()
            });
            let (urn, id, r#type) = (resource.urn(), resource.id().unwrap_or_default(), resource.resource_type());
            context.ui.print_json(&ShownResource {
                urn,
                id,
                r#type,
                inputs,
                outputs,
                pending_deletion: !resource.is_live(),
            })?;
        } else {
            let record = zeroize::Zeroizing::new(resource.to_value().to_string());
            let shown = zeroize::Zeroizing::new(format!("{:#}", values::shown(Node::parse(&record)?, secrets)));
            // JSON escapes the line breaks in its strings, so all that are left are its own.
            context.ui.print(|out, _| shown.lines().try_for_each(|line| writeln!(out, "{}", crate::ui::safe(line))))?;
        }
        Ok(Exit::Done)
    }
}
