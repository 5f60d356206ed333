//! The broken states of public projects.

use serde_json::Value;
use suture_engine::lookup::Candidates;
use suture_engine::state::{Document, Field};

use crate::support::corpus::{self, export_without_secrets};
use crate::support::{Sandbox, deployment_of, field};

fn ids(document: &Value) -> Vec<String> {
    let resources = field(deployment_of(document), "resources").as_array().into_iter().flatten();
    let mut ids: Vec<String> = resources.map(|resource| field(resource, "id").to_string()).collect();
    ids.sort();
    ids
}

#[test]
#[ignore = "needs Pulumi and the corpus"]
fn every_invalid_file_is_repaired_or_explained_and_pulumi_imports_it() {
    let mut imported = 0;
    for file in corpus::files() {
        let sandbox = Sandbox::new();
        let path = sandbox.write("state.json", &file.bytes);
        let outcome = sandbox.repair(&["--yes", "--json", "--state-file", "state.json"]).run();
        let repaired: Value = serde_json::from_str(&sandbox.read(&path)).unwrap();
        assert_eq!(ids(&repaired), ids(&file.json()), "{}", file.name);
        if file.name.contains("unsupported-feature") {
            outcome.code(1).says("does not know");
            continue;
        }

        // Pulumi's CLI refuses the secrets provider that its own tests use, and no repair can choose another.
        let has_test_provider = field(deployment_of(&repaired), "secrets_providers")["type"] == "b64";
        let report = outcome.json();
        assert_eq!(report["repair"]["valid"], !has_test_provider, "{}", file.name);
        for left in report["repair"]["left"].as_array().unwrap().iter().filter(|left| left["severity"] == "error") {
            assert!(left["code"] == "bad-secrets-provider" && left["choices"][0]["command"].is_string(), "{left}");
        }
        match file.is_valid {
            Some(true) => assert_eq!(report["written"], false, "{}", file.name),
            Some(false) => {
                let (project, stack) = file.project_and_stack().unwrap_or(("shop".into(), "dev".into()));
                sandbox.write("Pulumi.yaml", format!("name: {project}\nruntime: python\n"));
                sandbox.write("export.json", export_without_secrets(&repaired).to_string());
                sandbox.pulumi(["stack", "init", &stack]).ok();
                sandbox.pulumi(["stack", "import", "--stack", &stack, "--file", "export.json"]).ok();
                imported += 1;
            }
            None => {}
        }
    }
    assert!(imported >= 6, "only {imported} invalid files were seen");
}

/// Each resource in turn is taken for an interrupted create, with the rest of its state as examples.
#[test]
#[ignore = "needs the corpus"]
fn the_manual_states_how_often_the_real_id_is_among_the_candidates() {
    let (mut found, mut all) = (0, 0);
    for file in corpus::files() {
        let document = Document::parse(String::from_utf8(file.bytes).unwrap()).unwrap();
        for (entry, resource) in document.entries() {
            let is_created = resource.has(Field::Custom) && !resource.is_provider() && !resource.has(Field::External);
            let Some(id) = resource.id().filter(|_| is_created) else { continue };
            let mut rest = document.clone();
            rest.remove(&[entry]);
            found += usize::from(Candidates::new(&rest).ids_for(resource).iter().any(|candidate| candidate == id));
            all += 1;
        }
    }
    let figure = format!("{found} of {all} resources ({:.0}%)", 100.0 * found as f64 / all as f64);
    assert!(include_str!("../../../docs/recover.md").replace('\n', " ").contains(&figure), "{figure}");
}
