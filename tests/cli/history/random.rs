//! Random commands on random valid stacks. A failure names its seed.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Sandbox, State, reference, secret};

const STACKS: [&str; 2] = ["dev", "net"];
const VERBS: [&str; 13] = [
    "rename",
    "delete",
    "protect",
    "unprotect",
    "taint",
    "untaint",
    "reparent",
    "retype",
    "replace-provider",
    "set",
    "unset",
    "move",
    "move",
];
const ROUNDS: usize = 2;

/// `SUTURE_SEEDS=500` searches further.
#[test]
fn random_operations_keep_stacks_valid_and_whole_and_can_all_be_undone() {
    let seeds = std::env::var("SUTURE_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let written: BTreeSet<&str> = (0..seeds).flat_map(run).collect();
    assert_eq!(written, VERBS.into(), "each verb must get through at least once");
}

/// Returns the verbs that wrote.
fn run(seed: u64) -> Vec<&'static str> {
    let mut rng = Rng::with_seed(seed);
    let sandbox = Sandbox::with(&random_state(&mut rng, "dev")).and(&random_state(&mut rng, "net"));
    let bytes = || STACKS.map(|stack| sandbox.checkpoint_text(stack));
    let verify = || drop(sandbox.words("state verify --all-stacks").ok());
    println!("seed {seed}");
    verify();

    let mut verbs = VERBS.repeat(ROUNDS);
    rng.shuffle(&mut verbs);
    let mut written = Vec::new();
    for (step, verb) in verbs.into_iter().enumerate() {
        let (stack, before, mut ids) = (STACKS[rng.usize(..2)], bytes(), real_ids(&sandbox));
        let arguments = random_arguments(&mut rng, &sandbox, stack, verb, step);
        println!("  {verb} -s {stack} {arguments:?}");
        let outcome = sandbox.suture(["state", verb, "-s", stack, "--yes", "--json"]).args(&arguments).run();
        if !outcome.status.success() {
            // A refusal is fine, but not one that only the last line of defence made.
            outcome.code(1).says("Nothing was written.").never_says("new error").never_says("crashed");
            assert_eq!(bytes(), before);
            continue;
        }
        let outcome = outcome.json();
        assert_eq!(outcome["written"], bytes() != before);
        let forgotten = forgotten_ids(&outcome);
        assert!(verb == "delete" || forgotten.is_empty(), "{forgotten:?}");
        ids.retain(|id| !forgotten.contains(id));
        assert_eq!(real_ids(&sandbox), ids, "an id was lost or doubled");
        if outcome["written"] == true {
            verify();
            written.push((verb, stack, before));
        }
    }

    for (verb, stack, before) in written.iter().rev() {
        let outcome = sandbox.suture(["state", "undo", "-s", stack, "--yes", "--json"]).ok().json();
        assert_eq!(bytes(), *before, "after undoing {verb}");
        assert_eq!(forgotten_ids(&outcome), [""; 0], "the preview took a rename or a move for a loss");
    }
    for stack in STACKS {
        sandbox.suture(["state", "undo", "-s", stack, "--yes"]).code(1).says("no transaction left");
    }
    written.into_iter().map(|(verb, ..)| verb).collect()
}

fn is_provider(resource: &Value) -> bool {
    let types = resource["urn"].as_str().unwrap().split("::").nth(2).unwrap();
    types.rsplit('$').next().unwrap().starts_with("pulumi:providers:")
}

/// The ids of the real objects in both stacks, sorted. A provider is none, and a move copies it.
fn real_ids(sandbox: &Sandbox) -> Vec<String> {
    let resources = STACKS.into_iter().flat_map(|stack| sandbox.resources(stack)).filter(|it| !is_provider(it));
    let mut ids: Vec<String> = resources.filter_map(|resource| Some(resource["id"].as_str()?.to_owned())).collect();
    ids.sort();
    ids
}

/// The real objects that a write's preview says no stack will know.
fn forgotten_ids(outcome: &Value) -> Vec<String> {
    let entries =
        outcome["changes"].as_array().unwrap().iter().flat_map(|change| change["entries"].as_array().unwrap());
    let lost = entries.filter(|it| it["kind"] == "forgotten" && it["otherStack"].is_null() && !is_provider(it));
    lost.filter_map(|entry| Some(entry["id"].as_str()?.to_owned())).collect()
}

/// Every edge points backwards, which makes the state valid.
fn random_state(rng: &mut Rng, stack: &str) -> State {
    let providers = ["default".to_owned(), format!("{stack}-provider")];
    let mut state =
        providers.iter().fold(State::of(stack), |state, name| state.provider(name, &format!("{stack}-{name}")));
    let mut names: Vec<String> = Vec::new();
    for index in 0..rng.usize(6..14) {
        // Some names are in both stacks, so that moves collide.
        let name = if rng.u8(..8) == 0 { format!("shared{index}") } else { format!("{stack}{index}") };
        let earlier = |rng: &mut Rng, odds: u8| rng.choice(&names).filter(|_| rng.u8(..odds) == 0).cloned();
        let parent = earlier(rng, 2);
        let placed = |state: State| parent.iter().fold(state, |state, parent| state.parent(parent));
        if rng.u8(..4) == 0 {
            state = placed(state.component(&name));
            names.push(name);
            continue;
        }
        let provider = &providers[rng.usize(..2)];
        state = placed(state.custom(&name)).id(&format!("{stack}-id{index}")).uses(provider).input("size", index);
        if let Some(other) = earlier(rng, 2) {
            state = state.depends_on([&*other]).set("propertyDependencies", json!({ "size": [format!("@{other}")] }));
        }
        state = state.set("deletedWith", earlier(rng, 6).map(|other| format!("@{other}")));
        if let Some(other) = earlier(rng, 4) {
            state = state.output("other", reference(&format!("@{other}")));
        }
        state = match rng.u8(..8) {
            0 | 1 => state.protect(),
            2 => state.input("token", secret(json!("t"))),
            3 => placed(state.custom(&name)).id(&format!("{stack}-old{index}")).uses(provider).pending_delete(),
            4 => placed(state.custom(&name)).uses(provider).pending("updating"),
            _ => state,
        };
        names.push(name);
    }
    if rng.bool() { state.minified() } else { state }
}

fn random_arguments(rng: &mut Rng, sandbox: &Sandbox, stack: &str, verb: &str, step: usize) -> Vec<String> {
    let resources = sandbox.resources(stack);
    // Prefers what the verb has an effect on, and otherwise takes anything, the root and providers included.
    let pick = |rng: &mut Rng, is_apt: &dyn Fn(&Value) -> bool| {
        let apt: Vec<&Value> = resources.iter().filter(|resource| is_apt(resource)).collect();
        let chosen = rng.choice(apt).filter(|_| rng.u8(..8) > 0).or_else(|| rng.choice(&resources));
        chosen.map_or("none", |resource| resource["urn"].as_str().unwrap()).to_owned()
    };
    let is_ordinary = |resource: &Value| !is_provider(resource) && !resource["parent"].is_null();
    let subject = match verb {
        "unprotect" => pick(rng, &|resource| resource["protect"] == true),
        "untaint" => pick(rng, &|resource| resource["taint"] == true),
        "unset" => pick(rng, &|resource| !resource["inputs"]["size"].is_null()),
        "replace-provider" => pick(rng, &is_provider),
        "rename" => pick(rng, &|resource| !resource["parent"].is_null() || is_provider(resource)),
        _ => pick(rng, &is_ordinary),
    };
    let other_stack = STACKS.into_iter().find(|other| *other != stack).unwrap();
    let rest = match verb {
        "rename" => vec![format!("renamed{step}")],
        "delete" if rng.bool() => vec!["--target-dependents".into(), "--force".into()],
        "reparent" => vec![pick(rng, &is_ordinary)],
        "retype" => vec![format!("demo:index:Type{step}")],
        "replace-provider" => vec![pick(rng, &|resource| is_provider(resource) && resource["urn"] != *subject)],
        "set" => vec!["/inputs/extra".into(), json!({ "step": [step] }).to_string()],
        "unset" => vec!["/inputs/size".into()],
        "move" if rng.u8(..4) == 0 => vec!["--dest".into(), other_stack.into(), "--include-parents".into()],
        "move" => vec!["--dest".into(), other_stack.into()],
        _ => Vec::new(),
    };
    [vec![subject], rest].concat()
}
