//! The lines of a suggested plan.

use suture_engine::base::text::shell_quote as quote;
use suture_engine::suggest::Command;

/// A step as `state apply` reads it.
pub fn plan_line(step: &Command) -> String {
    let edit = |verb: &str, urn: &str, new: &str| {
        let end_of_flags = if new.starts_with('-') { " --" } else { "" };
        format!("{verb}{end_of_flags} {} {}", quote(urn), quote(new))
    };
    match step {
        Command::Rename { urn, name } => edit("rename", urn.as_str(), name),
        Command::Retype { urn, new_type } => edit("retype", urn.as_str(), new_type),
        Command::Reparent { urn, parent, create_parent, grandparent } => {
            let line = edit("reparent", urn.as_str(), parent.as_str());
            match (create_parent, grandparent) {
                (false, _) => line,
                (true, None) => format!("{line} --create-parent"),
                (true, Some(urn)) => format!("{line} --create-parent --grandparent {}", quote(urn.as_str())),
            }
        }
        Command::ReplaceProvider { urn, old, new, create_provider } => {
            let flag = if *create_provider { " --create-provider" } else { "" };
            format!("replace-provider {} {} {}{flag}", quote(old), quote(new.as_str()), quote(urn.as_str()))
        }
    }
}
