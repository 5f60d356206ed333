//! What programs must do after a split or a rename of a stack.

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::Diagnostic;
use suture_engine::base::text::{all_bullets, bullets};
use suture_engine::store::Stack;
use suture_engine::tasks::fleet::Handover;

use super::Report;
use super::moves::ShownMove;

/// The flag of the commands that look for a stack's readers.
#[derive(clap::Args)]
pub struct ReadersFlag {
    /// Do not read the backend's other stacks to find those that read this one
    #[arg(long)]
    pub no_readers: bool,
}

/// What is left to do after moves, or after a stack is renamed.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownHandover {
    pub moves: Vec<ShownMove>,
    /// The stacks that read a source or the renamed stack, through a stack reference.
    pub readers: Vec<String>,
    /// Empty if any order will do.
    pub update_order: Vec<String>,
}

/// `change` says what the readers' programs must do.
pub fn tell(handover: &Handover, change: &str, report: &mut Report) {
    let names = |stacks: &[Stack]| stacks.iter().map(Stack::to_string).collect::<Vec<_>>();
    if !handover.other_passphrases.is_empty() {
        let pairs = all_bullets(handover.other_passphrases.iter().map(|(first, second)| format!("{first}, {second}")));
        report.warn(format!(
            "these stacks have different passphrases, and Pulumi cannot read the outputs of a stack under another; \
             pass the values as config, or give both one passphrase:{pairs}"
        ));
    }
    for (read, readers) in &handover.readers {
        report.warn(format!("these stacks read {read}, and {change}:{}", all_bullets(readers)));
        for reader in readers {
            if !report.readers.contains(reader) {
                report.readers.push(reader.clone());
            }
        }
    }
    if let Some(error) = &handover.unlisted {
        report.warn(format!("other stacks may read this one, but they could not be listed: {}", error.with_causes()));
    }
    if !handover.unread.is_empty() {
        report.warn(format!("these stacks could not be read, and may be readers:{}", bullets(handover.unread.iter())));
    }
    if handover.order.len() > 1 {
        report.hint(format!("change the programs, then update in this order: {}", names(&handover.order).join(", ")));
    }
    let shown = report.handover.get_or_insert_default();
    (shown.readers, shown.update_order) = (names(&report.readers), names(&handover.order));
}
