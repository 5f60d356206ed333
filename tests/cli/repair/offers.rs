//! On a state with several kinds of damage, each command that repair offers must be accepted.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Sandbox, State};

fn stack() -> State {
    let state = State::new().provider("P", "1").provider("Q", "2").component("C").component("D").parent("C");
    let state = state.custom("A").parent("C").uses("P").custom("B").parent("A").uses("P");
    let state = state.custom("E").parent("D").uses("Q").depends_on(["A"]).custom("F").uses("Q").depends_on(["E", "B"]);
    state.custom("G").uses("P").depends_on(["F"]).custom("B").id("other-B").uses("P")
}

fn damage(deployment: &mut Value, random: &mut Rng) {
    let resources = deployment["resources"].as_array_mut().unwrap();
    let (at, other) = (random.usize(1..resources.len()), random.usize(1..resources.len()));
    let (mut record, target) = (resources[at].clone(), resources[other]["urn"].clone());
    let is_custom = record["custom"] == true;
    match random.u8(..8) {
        0..=2 => drop(resources.remove(at)),
        3 if is_custom => {
            record["id"] = json!(format!("id-{}", random.u16(..)));
            resources.insert(other, record);
        }
        4 => resources[at]["dependencies"] = json!([target]),
        5 => resources[at]["parent"] = target,
        6 if is_custom => {
            let kind = ["creating", "updating", "deleting"][random.usize(..3)];
            if kind == "creating" {
                record["id"] = json!(null);
            }
            let mut operations = deployment["pending_operations"].as_array().cloned().unwrap_or_default();
            operations.push(json!({ "resource": record, "type": kind }));
            deployment["pending_operations"] = operations.into();
        }
        _ => random.shuffle(resources),
    }
}

#[test]
fn every_offered_command_is_accepted() {
    let mut offered = 0;
    for seed in 0..100 {
        let (mut random, sandbox) = (Rng::with_seed(seed), Sandbox::with(&stack()));
        if random.bool() {
            sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("bak"), stack().checkpoint());
        }
        sandbox.edit_deployment("dev", |deployment| (0..random.u8(3..7)).for_each(|_| damage(deployment, &mut random)));
        let report = sandbox.repair(&["--yes", "--json"]).run().json();
        let left = report["repair"]["left"].as_array().unwrap();
        for choice in left.iter().flat_map(|left| left["choices"].as_array().unwrap()) {
            let command = choice["command"].as_str().unwrap().replace("--id ID", "--id found");
            // These need a person or the real Pulumi, and have tests of their own.
            if ["state edit", "--recreate-providers", "pulumi up"].iter().any(|words| command.contains(words)) {
                continue;
            }
            let outcome = sandbox.suture(&shlex::split(&command).unwrap()[1..]).args(["--yes", "--dry-run"]).run();
            assert!(matches!(outcome.status.code(), Some(0 | 10)), "seed {seed}: {outcome:?}");
            offered += 1;
        }
    }
    println!("{offered} commands were offered and accepted");
    assert!(offered > 200, "only {offered} commands were offered");
}
