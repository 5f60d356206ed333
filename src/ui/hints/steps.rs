//! The lines of a suggested plan.

use std::collections::HashMap;
use std::path::Path;

use suture_engine::base::text::shell_quote as quote;
use suture_engine::suggest::Command;
use suture_engine::tasks::SuggestedMove;

/// A step as `state apply` reads it, on `stack` or else on the selected one.
pub fn plan_line(step: &Command, stack: Option<&str>) -> String {
    let stack = stack.map(|stack| format!(" -s {}", quote(stack))).unwrap_or_default();
    let edit = |verb: &str, urn: &str, new: &str| {
        let end_of_flags = if new.starts_with('-') { " --" } else { "" };
        format!("{verb}{stack}{end_of_flags} {} {}", quote(urn), quote(new))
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
            format!("replace-provider{stack} {} {} {}{flag}", quote(old), quote(new.as_str()), quote(urn.as_str()))
        }
    }
}

/// A move, over several lines. `folders` has the programs of other projects, by their stacks' names.
pub fn move_line(step: &SuggestedMove, folders: &HashMap<String, &Path>) -> String {
    let create = if step.create_destination { " --create-dest" } else { "" };
    let mut lines = vec![format!("move --source {} --dest {}{create}", quote(&step.source), quote(&step.destination))];
    for (stack, folder) in [&step.source, &step.destination].into_iter().filter_map(|it| folders.get_key_value(it)) {
        lines.push(format!("--program {}", quote(&format!("{stack}={}", folder.display()))));
    }
    lines.extend(step.urns.iter().map(|urn| quote(urn.as_str()).into_owned()));
    lines.extend(step.exclude.iter().map(|urn| format!("--exclude {}", quote(urn.as_str()))));
    lines.join(" \\\n  ")
}
