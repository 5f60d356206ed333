//! `verify` against the real CLI: one field is changed at a time, and Pulumi must load whatever `verify` passes.

use fastrand::Rng;
use serde_json::{Value, json};
use suture_engine::base::names::StackId;
use suture_engine::state::{Document, UNKNOWN_VALUE};
use suture_engine::verify::{Scope, errors};

use crate::support::{SECRET, SIGNATURE, Sandbox, State, plaintext, reference, secret};

const ASSET: &str = "c44067f5952c0a294b673a41bacd8c17";
const ARCHIVE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
/// Stands for a number that a `Value` cannot hold.
const HUGE: &str = "a huge number";
const TIME: &str = "2024-01-02T03:04:05.678+01:00";

#[derive(Clone, Debug)]
struct Mutation {
    pointer: String,
    /// Without one, the field is removed.
    value: Option<Value>,
}

impl Mutation {
    fn apply(&self, root: &mut Value) {
        let (parent, key) = self.pointer.rsplit_once('/').unwrap();
        match (&self.value, root.pointer_mut(parent).unwrap()) {
            (Some(value), _) => *root.pointer_mut(&self.pointer).unwrap() = value.clone(),
            (None, Value::Array(elements)) => drop(elements.remove(key.parse().unwrap())),
            (None, object) => drop(object.as_object_mut().unwrap().shift_remove(key)),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.pointer.starts_with(&other.pointer) || other.pointer.starts_with(&self.pointer)
    }
}

/// Those of everything inside `value`, which lies at `pointer`.
fn mutations_in(value: &Value, pointer: &str, random: &mut Rng) -> Vec<Mutation> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, child)| (format!("{pointer}/{key}"), child)).collect(),
        Value::Array(elements) => (0..).zip(elements).map(|(at, child)| (format!("{pointer}/{at}"), child)).collect(),
        _ => Vec::new(),
    };
    let mut mutations = Vec::new();
    for (pointer, child) in children {
        mutations.extend(mutations_in(child, &pointer, random));
        let values = replacements(child, random).into_iter().map(Some).chain([None]);
        mutations.extend(values.map(|value| Mutation { pointer: pointer.clone(), value }));
    }
    mutations
}

/// A value of every kind, and for a string also the slips of a hand.
fn replacements(old: &Value, random: &mut Rng) -> Vec<Value> {
    let kinds = json!([
        null, true, false, 0, 12345, -1.5, HUGE, "", "text", UNKNOWN_VALUE, [], [null], [""], [1], [HUGE], {},
        { "key": 1 }, { "V": 1 }, { SIGNATURE: "other" }, plaintext("text"),
    ]);
    let mut values = kinds.as_array().unwrap().clone();
    if let Some(text) = old.as_str().filter(|text| !text.is_empty()) {
        for _ in 0..2 {
            let (start, end) = text.split_at(random.usize(..text.len()));
            let slip = random.choice([":", "::", "$", " ", "\n", "é"]).unwrap();
            values.extend([json!(start), json!(format!("{start}{}", &end[1..])), json!(format!("{start}{slip}{end}"))]);
        }
        // A nonce that is four characters short is still base64.
        values.extend(text.rfind("v1:").map(|at| json!(format!("{}{}", &text[..at + 3], &text[at + 7..]))));
    }
    values
}

/// What the records under test refer to.
fn base() -> State {
    State::new().provider("P", "1").custom("A").output("password", secret(json!(1)))
}

fn checkpoint(state: &State) -> Value {
    serde_json::from_str(&state.checkpoint()).unwrap()
}

fn text_of(checkpoint: &Value) -> String {
    checkpoint.to_string().replace(&format!("\"{HUGE}\""), "41e7352")
}

fn passes(checkpoint: &Value) -> bool {
    let scope = Scope::new(Some(&StackId::new("shop".parse().unwrap(), "dev".parse().unwrap())));
    Document::parse(text_of(checkpoint)).is_ok_and(|document| errors(&document, &scope).is_empty())
}

/// Has Pulumi load the state that `build` makes of all the cases. If it refuses, this finds one case that is to blame.
fn expect_loads<T: std::fmt::Debug>(sandbox: &Sandbox, cases: &[T], build: &impl Fn(&[T]) -> Value) {
    sandbox.write_checkpoint("dev", text_of(&build(cases)));
    let outcome = sandbox.pulumi(["stack"]).run();
    if outcome.status.success() {
        return;
    }
    if cases.len() > 1 {
        cases.chunks(cases.len().div_ceil(2)).for_each(|half| expect_loads(sandbox, half, build));
    }
    panic!("verify passes what Pulumi refuses: {cases:?}\n{}", outcome.stderr);
}

/// Each is a few fields to add to a plain custom resource. Only those fields are mutated.
fn specimens() -> Vec<Value> {
    let (target, provider) = (base().urn("A"), base().urn("P"));
    let asset = json!({ SIGNATURE: ASSET, "hash": "0a", "text": "hello" });
    let mut with_id = reference(&target);
    (with_id["id"], with_id["packageVersion"]) = (json!("id-A"), json!("1.2.3"));
    let mut with_old_id = reference(&target);
    with_old_id["id"] = json!({ "V": "id-A" });
    let values = [
        json!({ "list": [1.5, "text", true] }),
        secret(json!(1)),
        plaintext(json!({ "asset": asset, "inner": { SIGNATURE: SECRET, "ciphertext": "[1]" } })),
        with_id,
        with_old_id,
        json!({ SIGNATURE: ASSET, "path": "index.html" }),
        json!({ SIGNATURE: ASSET, "uri": "file:///index.html" }),
        json!({ SIGNATURE: ARCHIVE, "hash": "0a", "path": "site.zip" }),
        json!({ SIGNATURE: ARCHIVE, "uri": "file:///site.zip" }),
        json!({ SIGNATURE: ARCHIVE, "assets": { "file": asset, "folder": { SIGNATURE: ARCHIVE, "assets": {} } } }),
    ];
    let fields = json!([
        { "urn": base().urn("NAME"), "custom": true, "id": "1", "type": "demo:index:Thing" },
        { "urn": provider.replace("::P", "::NAME"), "custom": true, "id": "1", "type": "pulumi:providers:demo" },
        { "delete": true, "protect": true, "external": true, "pendingReplacement": true, "retainOnDelete": true },
        { "parent": target, "provider": format!("{provider}::1"), "deletedWith": target },
        { "dependencies": [target], "propertyDependencies": { "size": [target] }, "replaceWith": [target] },
        { "aliases": [base().urn("NAME-before")], "importID": "1", "viewOf": target, "snippetID": "1" },
        { "initErrors": ["failed"], "additionalSecretOutputs": ["size"], "customTimeouts": { "create": 60 } },
        { "created": TIME, "modified": TIME, "sourcePosition": "a#1", "stackTrace": [{ "sourcePosition": "a#1" }] },
        { "ignoreChanges": ["size"], "replaceOnChanges": ["size"], "hideDiff": [["rules", 0]] },
        { "taint": true, "refreshBeforeUpdate": true, "resourceHooks": { "BeforeCreate": ["hook"] } },
        { "outputs": { "value": asset }, "replacementTrigger": asset },
    ]);
    let properties = values.map(|value| json!({ "inputs": { "value": value } }));
    fields.as_array().unwrap().iter().cloned().chain(properties).collect()
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_loads_every_record_that_verify_passes() {
    let (mut random, mut records) = (Rng::with_seed(1), Vec::new());
    for fields in specimens() {
        let mut record = json!({ "urn": base().urn("NAME"), "custom": true, "id": "1", "type": "demo:index:Thing" });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        for mutation in mutations_in(&fields, "", &mut random) {
            let mut mutant = record.clone();
            mutation.apply(&mut mutant);
            // With a name of its own, each can share a state with all the others.
            let named = mutant.to_string().replace("NAME", &format!("r{}", records.len()));
            records.push(serde_json::from_str::<Value>(&named).unwrap());
        }
    }
    let (sandbox, start) = (Sandbox::with(&base()), checkpoint(&base()));
    let as_entries = |records: &[&Value]| {
        let mut state = start.clone();
        state["checkpoint"]["latest"]["resources"].as_array_mut().unwrap().extend(records.iter().copied().cloned());
        state
    };
    let as_operations = |records: &[&Value]| {
        let mut state = start.clone();
        let operations = records.iter().map(|record| json!({ "resource": record, "type": "updating" }));
        state["checkpoint"]["latest"]["pending_operations"] = operations.collect();
        state
    };
    for build in [&as_entries as &dyn Fn(&[&Value]) -> Value, &as_operations] {
        let passed: Vec<&Value> = records.iter().filter(|record| passes(&build(&[record]))).collect();
        println!("verify passes {} of {} records", passed.len(), records.len());
        assert!(passed.len() > records.len() / 4 && passed.len() < records.len());
        expect_loads(&sandbox, &passed, &build);
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_loads_every_frame_that_verify_passes() {
    let mut start = checkpoint(&base().custom("B").pending("creating"));
    start["features"] = json!(["taint"]);
    start["checkpoint"]["config"] = json!({ "shop:size": 1, "shop:config:token": { "secure": "sealed" } });
    let latest = &mut start["checkpoint"]["latest"];
    latest["manifest"]["plugins"] = json!([{ "name": "demo", "path": "bin", "type": "resource", "version": "v1.2.3" }]);
    latest["metadata"] = json!({ "integrity_error": { "version": "3", "error": "no", "env_vars": { "CI": "1" } } });
    latest["extensions"] = json!({ "one": { "name": "demo", "version": "1.0.0", "value": "AQID" } });
    let parameterization = json!({ "name": "more", "version": "1.0.0", "value": "AQID" });
    let descriptor = json!({ "name": "demo", "version": "1.0.0", "parameterization": parameterization });
    latest["snippets"] = json!([{ "uuid": "1", "code": "", "descriptor": descriptor, "references": { "a": "b" } }]);

    let build = |mutations: &[Mutation]| {
        let mut state = start.clone();
        mutations.iter().for_each(|mutation| mutation.apply(&mut state));
        state
    };
    let mut mutations = mutations_in(&start, "", &mut Rng::with_seed(2));
    mutations.retain(|mutation| !mutation.pointer.contains("/resources/") && !mutation.pointer.contains("/resource/"));
    for key in ["size", "shop:a:size", "shop:config:a:size", ":"] {
        mutations.push(Mutation { pointer: "/checkpoint/config".to_owned(), value: Some(json!({ key: "1" })) });
    }
    let tried = mutations.len();
    mutations.retain(|mutation| passes(&build(std::slice::from_ref(mutation))));
    println!("verify passes {} of {tried} frames", mutations.len());
    assert!(mutations.len() > tried / 8 && mutations.len() < tried);

    let sandbox = Sandbox::with(&base());
    while !mutations.is_empty() {
        let mut together: Vec<Mutation> = Vec::new();
        for mutation in std::mem::take(&mut mutations) {
            let is_independent = !together.iter().any(|other| other.overlaps(&mutation));
            if is_independent { &mut together } else { &mut mutations }.push(mutation);
        }
        expect_loads(&sandbox, &together, &build);
    }
}

#[test]
fn an_edit_that_pulumi_could_not_load_is_refused() {
    let mut bucket = reference("@bucket");
    bucket["id"] = json!("id-bucket");
    let state = State::new().custom("bucket").custom("page").input("bucket", bucket).input("etag", "old-etag");
    let sandbox = Sandbox::with(&state);
    sandbox.words("state set page /inputs/bucket/id 12345 --yes").code(1).says("`id` must be a string");
    sandbox.words("state unset page /id --yes").code(1).says("has no `id`");
    let editor = sandbox.script("editor", r#"sed -i 's/"old-etag"/41e7352/' "$1""#);
    sandbox.words("state edit page --yes --editor").args([editor]).code(1).says("put it in quotes");
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
}
