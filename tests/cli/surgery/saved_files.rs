//! Files as people really save them.

use serde_json::Value;

use crate::support::{Sandbox, State, utf16};

/// With a byte order mark, with CRLF, and as PowerShell's redirection writes it.
fn encodings(text: &str) -> [Vec<u8>; 3] {
    let crlf = text.replace('\n', "\r\n");
    [format!("\u{FEFF}{text}").into(), crlf.clone().into(), utf16(&crlf)]
}

fn reversed_keys(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            members.iter().rev().map(|(key, value)| (key.clone(), reversed_keys(value))).collect()
        }
        Value::Array(items) => items.iter().map(reversed_keys).collect(),
        other => other.clone(),
    }
}

fn layouts(text: &str) -> Vec<Vec<u8>> {
    let value: Value = serde_json::from_str(text).unwrap();
    let others = [text.replace("    ", "\t"), value.to_string(), format!("{:#}", reversed_keys(&value))];
    encodings(text).into_iter().chain(others.map(String::into_bytes)).collect()
}

/// pulumi/pulumi#4561
#[test]
fn any_saved_form_imports_as_the_clean_one_does() {
    let clean = Sandbox::fixture("healthy");
    for bytes in layouts(&clean.suture(["stack", "export"]).ok().stdout) {
        let sandbox = Sandbox::with(&State::new());
        sandbox.write("saved.json", bytes);
        sandbox.suture(["state", "verify", "--strict", "--state-file", "saved.json"]).ok();
        sandbox.suture(["stack", "import", "--file", "saved.json", "--leave-secrets"]).ok();
        assert_eq!(sandbox.checkpoint("dev"), clean.checkpoint("dev"));
        assert!(!sandbox.checkpoint_text("dev").contains('\r'));
    }
}

#[test]
fn any_saved_form_is_edited_as_the_clean_one_is_and_comes_out_as_utf8() {
    let edit = |bytes: &[u8]| {
        let sandbox = Sandbox::new();
        sandbox.write_checkpoint("dev", bytes);
        sandbox.suture(["state", "rename", "données-日本語-🚀", "values"]).ok();
        sandbox.suture(["state", "protect", "web"]).ok();
        sandbox.checkpoint("dev")
    };
    let text = Sandbox::fixture("healthy").checkpoint_text("dev");
    let expected = edit(text.as_bytes());
    layouts(&text).iter().for_each(|bytes| assert_eq!(edit(bytes), expected));
}

#[test]
fn project_files_plans_and_patches_may_be_saved_in_any_encoding() {
    let files = [
        "name: shop\nruntime: python\n",
        "# a plan\nrename A B\n",
        "[{\"op\": \"add\", \"path\": \"/inputs\",\n\"value\": {\"é\": 1}}]\n",
    ];
    let [projects, plans, patches] = files.map(encodings);
    for ((project, plan), patch) in projects.iter().zip(plans).zip(patches) {
        let sandbox = Sandbox::with(&State::new().custom("A"));
        sandbox.write("Pulumi.yaml", project);
        sandbox.write("plan", plan);
        sandbox.write("patch", patch);
        sandbox.suture(["state", "apply", "plan", "--yes"]).ok();
        sandbox.suture(["state", "patch", "B", "patch", "--yes"]).ok();
        assert_eq!(sandbox.resource("dev", "B")["inputs"]["é"], 1);
    }
}

#[test]
fn a_duplicate_key_cannot_shadow_an_edit() {
    let sandbox = Sandbox::new();
    let text = State::new().custom("A").protect().minified().checkpoint();
    sandbox
        .write_checkpoint("dev", text.replace(r#""protect":true"#, r#""protect":true,"PROTECT":true,"protect":null"#));
    sandbox.suture(["state", "delete", "A"]).code(1).says("protected");
    sandbox.suture(["state", "unprotect", "A"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().custom("A").minified().checkpoint());
}
