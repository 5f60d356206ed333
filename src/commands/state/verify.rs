use std::io::{self, Write};

use schemars::JsonSchema;
use serde::Serialize;
use suture_engine::base::text::count;
use suture_engine::keys::Keyring;
use suture_engine::tasks::fleet::CrossCheck;
use suture_engine::tasks::verify::with_keys;
use suture_engine::transaction::{Loaded, TransactionError};
use suture_engine::verify::Finding;

use crate::app::context::Context;
use crate::app::failure::{Exit, Result};
use crate::app::fleet::{self, StackFailure};
use crate::commands::Verb;
use crate::ui::findings::headline;
use crate::ui::hints::{Scope, findings};
use crate::ui::{FormatFlag, Palette, Tone, safe};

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
    /// Check every stack in the backend, and for objects that two of them own and references to stacks that are gone
    #[arg(long)]
    all_stacks: bool,

    /// Fail on warnings too
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    format: FormatFlag,
}

#[derive(Serialize, JsonSchema)]
pub struct Verdict {
    valid: bool,
    findings: Vec<StackFinding>,
    /// With `--all-stacks`, those that could not be checked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unchecked: Vec<StackFailure>,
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
        let keyring = context.keyring();
        let check = |loaded| findings_of(loaded, keyring);
        let (mut verdict, mut exit) = (Verdict { valid: true, findings: Vec::new(), unchecked: Vec::new() }, None);
        if self.all_stacks {
            let fleet = fleet::all(context)?;
            let mut across = CrossCheck::new(&fleet);
            let failures = fleet::read(context, &fleet, check, |stack, (loaded, mut findings)| {
                findings.extend(loaded.readable().into_iter().flat_map(|document| across.findings(stack, document)));
                self.report(context, &loaded, findings, &mut verdict)
            })?;
            verdict.valid &= failures.stacks.is_empty();
            (verdict.unchecked, exit) = (failures.stacks, failures.exit);
        } else {
            let target = context.target()?;
            context.warn_of_unfinished(&target);
            let (loaded, findings) = check(target.load(&context.limits())?)?;
            self.report(context, &loaded, findings, &mut verdict)?;
        }
        if context.ui.json {
            context.ui.print_json(&verdict)?;
        }
        context.ui.heading(if verdict.valid { "Verification passed" } else { "Verification failed" });
        Ok(exit.unwrap_or(if verdict.valid { Exit::Done } else { Exit::CheckFailed }))
    }
}

fn findings_of(loaded: Loaded, keyring: &Keyring) -> Result<(Loaded, Vec<Finding>), TransactionError> {
    let scope = loaded.target().scope();
    let mut findings = loaded.findings(&scope)?;
    findings.extend(loaded.readable().into_iter().flat_map(|it| with_keys(it, loaded.target(), keyring)));
    Ok((loaded, findings))
}

impl Args {
    /// Prints one state's findings, or for `--json` adds them to the verdict.
    fn report(&self, context: &Context, loaded: &Loaded, findings: Vec<Finding>, verdict: &mut Verdict) -> Result<()> {
        let (target, scope) = (loaded.target(), context.scope(loaded.target()));
        verdict.valid &= !findings.iter().any(|finding| self.strict || finding.is_error());
        if context.ui.json {
            let stack = self.all_stacks.then(|| target.to_string());
            let shown =
                |finding| StackFinding { stack: stack.clone(), finding: findings::Finding::new(finding, &scope) };
            verdict.findings.extend(findings.into_iter().map(shown));
            return Ok(());
        }
        let errors = findings.iter().filter(|finding| finding.is_error()).count();
        let resources = loaded.readable().map(|document| count(document.len(), "resource") + ", ").unwrap_or_default();
        let (tone, state) = if errors == 0 { (Tone::Good, "valid") } else { (Tone::Bad, "not valid") };
        let tally = format!("{resources}{}, {}", count(errors, "error"), count(findings.len() - errors, "warning"));
        context.ui.print(|out, palette| {
            findings.iter().try_for_each(|finding| render(out, palette, &scope, finding))?;
            writeln!(out, "{} is {}: {tally}", safe(&target.to_string()), palette.paint(tone, state))
        })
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
