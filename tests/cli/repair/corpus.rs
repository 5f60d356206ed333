//! The broken states of public projects.

use serde_json::Value;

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
        let report = outcome.code(if has_test_provider { 10 } else { 0 }).json();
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
