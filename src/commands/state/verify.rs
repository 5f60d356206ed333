use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::count;
use suture_engine::transaction::Target;
use suture_engine::verify::Finding;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::commands::Verb;
use crate::ui::findings::headline;
use crate::ui::hints::{Scope, findings};
use crate::ui::{Palette, Tone, safe};

/// Check a state against every integrity rule
///
/// All findings come at once, each with the command that fixes it. An error is what Pulumi refuses; a warning is what
/// it accepts but is wrong. Exits with 10 if there are errors. It never asks for a passphrase, but with one in
/// the environment it also finds the stack's secrets where they are in the clear.
#[derive(clap::Args)]
#[command(after_long_help = "\
Examples:
  suture state verify
  suture state verify --all-stacks --strict --json")]
pub struct Args {
    /// Check every stack in the backend
    #[arg(long)]
    all_stacks: bool,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Verdict {
    valid: bool,
    findings: Vec<StackFinding>,
}

#[derive(Serialize, JsonSchema)]
struct StackFinding {
    /// Present with `--all-stacks`.
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<String>,
    #[serde(flatten)]
    finding: findings::Finding,
}

impl Verb for Args {
    fn run(self: Box<Self>, context: &Context) -> Result<Exit> {
        let targets = match self.all_stacks {
            true => context.backend()?.stacks()?.into_iter().map(Target::Stack).collect(),
            false => vec![context.target()?],
        };
        let (mut verdict, mut exit) = (Verdict { valid: true, findings: Vec::new() }, None);
        for target in &targets {
            match self.check(context, target) {
                Ok(findings) => {
                    verdict.valid &= !findings.iter().any(|finding| self.strict || finding.is_error());
                    let stack = self.all_stacks.then(|| target.to_string());
                    let scope = context.scope(target);
                    for finding in findings {
                        let finding = findings::Finding::new(finding, &scope);
                        verdict.findings.push(StackFinding { stack: stack.clone(), finding });
                    }
                }
                // One stack that cannot be checked does not hide the others.
                Err(failure) if self.all_stacks => (verdict.valid, exit) = (false, Some(failure.report(context.ui))),
                Err(failure) => return Err(failure),
            }
        }
        if context.ui.json {
            context.ui.print_json(&verdict)?;
        }
        Ok(exit.unwrap_or(if verdict.valid { Exit::Done } else { Exit::CheckFailed }))
    }
}

impl Args {
    fn check(&self, context: &Context, target: &Target) -> Result<Vec<Finding>> {
        context.warn_of_unfinished(target);
        let loaded = target.load(&context.limits())?;
        let scope = target.scope();
        let mut findings = loaded.findings(&scope)?;
        if let Some(document) = loaded.readable() {
            findings.extend(suture_engine::tasks::verify::with_keys(
                document,
                &scope,
                context.keyring(),
                context.environment(),
            ));
        }
        let errors = findings.iter().filter(|finding| finding.is_error()).count();
        let resources = loaded.readable().map(|document| count(document.len(), "resource") + ", ").unwrap_or_default();
        let (tone, state) = if errors == 0 { (Tone::Good, "valid") } else { (Tone::Bad, "not valid") };
        if !context.ui.json {
            context.ui.print(|out, palette| {
                let scope = context.scope(target);
                findings.iter().try_for_each(|finding| render(out, palette, &scope, finding))?;
                let (errors, warnings) = (count(errors, "error"), count(findings.len() - errors, "warning"));
                writeln!(
                    out,
                    "{} is {}: {resources}{errors}, {warnings}",
                    safe(&target.to_string()),
                    palette.paint(tone, state)
                )
            })?;
        }
        Ok(findings)
    }
}

/// The severity, the code and the message.
fn render(out: &mut dyn Write, palette: Palette, scope: &Scope, finding: &Finding) -> io::Result<()> {
    headline(out, palette, finding)?;
    if !finding.pointer.is_empty() {
        writeln!(out, "   at {}", palette.paint(Tone::Faint, &finding.pointer))?;
    }
    writeln!(out, "  fix {}\n", palette.paint(Tone::Accent, &scope.fix(&finding.fix)))
}
