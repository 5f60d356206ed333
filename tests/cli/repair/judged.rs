//! Every kind of damage, repaired by default settings and judged by the next `pulumi up`.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use serde_json::{Value, json};

use crate::support::{SIGNATURE, Sandbox, State, files_under, plaintext, reference, utf16};

/// The deployment of the shop, to damage.
struct Shop<'a>(&'a mut Value);

impl Shop<'_> {
    fn list(&mut self) -> &mut Vec<Value> {
        self.0["resources"].as_array_mut().unwrap()
    }

    fn at(&mut self, name: &str) -> usize {
        self.list().iter().position(|it| it["urn"].as_str().unwrap().ends_with(&format!("::{name}"))).unwrap()
    }

    fn get(&mut self, name: &str) -> &mut Value {
        let at = self.at(name);
        &mut self.list()[at]
    }

    fn urn(&mut self, name: &str) -> Value {
        self.get(name)["urn"].clone()
    }

    fn lose(&mut self, name: &str) {
        let at = self.at(name);
        self.list().remove(at);
    }

    fn unset(&mut self, name: &str, field: &str) -> Value {
        self.get(name).as_object_mut().unwrap().shift_remove(field).unwrap()
    }

    fn copy(&mut self, name: &str, edit: impl FnOnce(&mut Value)) {
        let mut copy = self.get(name).clone();
        edit(&mut copy);
        self.list().push(copy);
    }
}

enum Damage {
    Content(fn(&mut Shop<'_>)),
    Text(fn(String) -> Vec<u8>),
    Beside(fn(&Sandbox)),
}
use Damage::{Beside, Content, Text};

fn gone() -> String {
    State::new().urn("gone")
}

fn replaced(text: String, from: &str, to: &str) -> Vec<u8> {
    assert!(text.contains(from), "{from}");
    text.replace(from, to).into()
}

fn overwrite_salt(sandbox: &Sandbox) {
    sandbox.words("stack init other --no-select").passphrase().ok();
    let [own, other] = ["Pulumi.dev.yaml", "Pulumi.other.yaml"].map(|file| sandbox.read(file));
    let salt = |settings: &str| settings.lines().find(|line| line.starts_with("encryptionsalt")).unwrap().to_owned();
    sandbox.write("Pulumi.dev.yaml", own.replace(&salt(&own), &salt(&other)));
}

/// Each with the finding that it causes, and whether a repair with history must end with exit code 0.
const DAMAGE: &[(&str, bool, Damage)] = &[
    ("unreadable", true, Text(|text| text[..text.len() / 2].into())),
    ("bad-sidecar", true, Beside(|it| drop(it.write(it.checkpoint_path("dev").with_added_extension("attrs"), "")))),
    ("wrong-envelope", true, Text(|text| replaced(text, "\"version\": 3,", ""))),
    ("misspelt-envelope", true, Text(|text| replaced(text, "\"latest\"", "\"lastest\""))),
    ("bad-encoding", true, Text(|text| utf16(&text))),
    ("unknown-feature", false, Text(|text| replaced(text, "\"version\": 3,", r#""version": 4, "features": ["x"],"#))),
    ("bad-magic", true, Content(|shop| shop.0["manifest"]["magic"] = json!("0"))),
    ("invalid-field", false, Content(|shop| shop.get("main")["protect"] = json!("yes"))),
    ("bad-secrets-provider", true, Content(|shop| shop.0["secrets_providers"] = json!(null))),
    ("bad-snippet", false, Content(|shop| shop.0["snippets"] = json!([{ "uuid": "" }]))),
    ("empty-pending-operation", true, Content(|shop| shop.0["pending_operations"] = json!([{}]))),
    ("bad-urn", false, Content(|shop| shop.get("jobs")["urn"] = json!("jobs"))),
    ("missing-type", true, Content(|shop| drop(shop.unset("jobs", "type")))),
    ("missing-id", false, Content(|shop| drop(shop.unset("jobs", "id")))),
    ("component-with-id", false, Content(|shop| shop.get("jobs")["custom"] = json!(false))),
    ("bad-signed-value", false, Content(|shop| shop.get("jobs")["inputs"]["x"] = json!({ SIGNATURE: "?" }))),
    ("bad-provider-reference", false, Content(|shop| shop.get("jobs")["provider"] = json!("eu"))),
    ("missing-provider", true, Content(|shop| shop.lose("eu"))),
    ("missing-provider", true, Content(|shop| shop.lose("default_1_2_0"))),
    ("missing-provider", true, Content(|shop| shop.get("eu")["id"] = json!("another"))),
    ("missing-parent", true, Content(|shop| shop.lose("core"))),
    ("missing-parent", true, Content(|shop| shop.lose("private"))),
    ("missing-parent", true, Content(|shop| shop.lose("assets"))),
    ("missing-parent", true, Content(|shop| shop.lose("shop-dev"))),
    ("missing-dependency", false, Content(|shop| shop.lose("web"))),
    ("missing-dependency", true, Content(|shop| shop.get("jobs")["dependencies"] = json!([gone()]))),
    ("empty-dependency", true, Content(|shop| shop.get("jobs")["dependencies"] = json!([""]))),
    ("out-of-order", true, Content(|shop| shop.list().reverse())),
    ("cycle", false, Content(|shop| shop.get("web")["deletedWith"] = shop.urn("www"))),
    ("duplicate-urn", true, Content(|shop| shop.copy("jobs", |_| {}))),
    ("duplicate-urn", false, Content(|shop| shop.copy("jobs", |copy| copy["id"] = json!("other")))),
    (
        "shared-alias",
        false,
        Content(|shop| ["jobs", "www"].into_iter().for_each(|it| shop.get(it)["aliases"] = json!([gone()]))),
    ),
    ("missing-extension", false, Content(|shop| shop.get("jobs")["extensionRef"] = json!("none"))),
    (
        "live-copy-not-first",
        true,
        Content(|shop| {
            shop.copy("jobs", |_| {});
            let old = shop.get("jobs");
            (old["id"], old["delete"], old["retainOnDelete"]) = (json!("old"), json!(true), json!(true));
        }),
    ),
    ("shared-id", true, Content(|shop| shop.copy("jobs", |copy| copy["delete"] = json!(true)))),
    (
        "tracked-twice",
        false,
        Content(|shop| shop.copy("jobs", |copy| copy["urn"] = json!(format!("{}-too", copy["urn"].as_str().unwrap())))),
    ),
    (
        "missing-outputs",
        true,
        Content(|shop| ["scratch", "note"].into_iter().for_each(|it| drop(shop.unset(it, "outputs")))),
    ),
    ("urn-parent-mismatch", true, Content(|shop| drop(shop.unset("main", "parent")))),
    ("urn-parent-mismatch", true, Content(|shop| shop.get("jobs")["parent"] = shop.urn("core"))),
    ("urn-type-mismatch", true, Content(|shop| shop.get("jobs")["type"] = json!("demo:index:Other"))),
    ("foreign-urn", false, Text(|text| replaced(text, "urn:pulumi:dev::", "urn:pulumi:prod::"))),
    ("dangling-reference", true, Content(|shop| shop.get("core")["outputs"]["x"] = reference(&gone()))),
    ("alias-collision", true, Content(|shop| shop.get("worker-1")["aliases"] = json!([shop.urn("worker-2")]))),
    (
        "pending-operation",
        false,
        Content(|shop| {
            let mut record = shop.get("jobs").clone();
            record["id"] = json!(null);
            shop.0["pending_operations"] = json!([{ "resource": record, "type": "creating" }]);
            shop.lose("jobs");
        }),
    ),
    ("misspelt-key", false, Content(|shop| shop.get("jobs")["provder"] = shop.unset("jobs", "provider"))),
    ("duplicate-key", false, Text(|text| replaced(text, "\"id\": \"queue-", "\"id\": \"other\", \"id\": \"queue-"))),
    (
        "provider-without-id",
        false,
        Content(|shop| {
            shop.copy("eu", |copy| {
                (copy["urn"], copy["id"]) = (json!(format!("{}-too", copy["urn"].as_str().unwrap())), json!(null))
            })
        }),
    ),
    (
        "unusable-value",
        true,
        Content(|shop| shop.get("core")["outputs"]["x"] = json!("04da6b54-80e4-46f7-96ec-b56ff0331ba9")),
    ),
    ("exposed-secret", true, Content(|shop| shop.get("core")["outputs"]["x"] = json!("provider-token-123"))),
    ("wrong-settings-key", false, Beside(overwrite_salt)),
    ("wrong-features", true, Text(|text| replaced(text, "\"version\": 3,", "\"version\": 4,"))),
    ("plaintext-secret", true, Content(|shop| shop.get("core")["outputs"]["x"] = plaintext("open"))),
    (
        "stringified-output",
        true,
        Content(|shop| shop.get("core")["outputs"]["x"] = json!("Calling __str__ on an Output[T] is not supported.")),
    ),
    ("ignored-policy", true, Content(|shop| shop.get("jobs")["ignoreChanges"] = json!(["policy"]))),
];

struct Court {
    deployed: Sandbox,
    /// The states that Pulumi has judged already. Many repairs end in the same one.
    judged: HashSet<String>,
}

impl Court {
    fn damaged(&self, damage: &Damage, has_history: bool) -> Sandbox {
        let sandbox = Sandbox::new();
        for folder in ["backend", "cloud", "shop"] {
            for file in files_under(&self.deployed.path(folder)) {
                let relative = file.strip_prefix(self.deployed.path("")).unwrap();
                let is_past = ["history/", "backups/", ".bak"].iter().any(|it| relative.to_str().unwrap().contains(it));
                if has_history || !is_past {
                    sandbox.write(sandbox.path(relative), fs::read(&file).unwrap());
                }
            }
        }
        sandbox.take_cloud_log();
        match damage {
            Content(edit) => sandbox.edit_deployment("dev", |deployment| edit(&mut Shop(deployment))),
            Text(edit) => sandbox.write_checkpoint("dev", edit(sandbox.checkpoint_text("dev"))),
            Beside(edit) => edit(&sandbox),
        }
        sandbox
    }

    /// The program is unchanged, so the update must create and delete nothing.
    #[track_caller]
    fn judge(&mut self, sandbox: &Sandbox, case: &str) {
        let urns = |sandbox: &Sandbox| BTreeSet::from_iter(sandbox.urns("dev"));
        assert_eq!(urns(sandbox), urns(&self.deployed), "{case}");
        if self.judged.insert(sandbox.deployment("dev").to_string()) {
            sandbox.up("").ok();
            assert_eq!(sandbox.take_cloud_log(), [""; 0], "{case}");
            assert_eq!(sandbox.resource("dev", "www")["inputs"]["target"], sandbox.resource("dev", "web")["id"]);
        }
    }
}

fn try_all_damage(has_history: bool) {
    let mut court = Court { deployed: Sandbox::deployed(), judged: HashSet::new() };
    for (number, (code, is_mended, damage)) in DAMAGE.iter().enumerate() {
        let (case, sandbox) = (format!("case {number}, {code}"), court.damaged(damage, has_history));
        println!("{case}");
        let verify = sandbox.suture(["state", "verify", "--json"]);
        let verify = if ["exposed-secret", "wrong-settings-key"].contains(code) { verify.passphrase() } else { verify };
        let findings = verify.run().json()["findings"].as_array().unwrap().clone();
        assert!(findings.iter().any(|finding| finding["code"] == *code), "{case}: {findings:?}");

        let repair = sandbox.repair(&["--yes"]).with_pulumi().run();
        match repair.status.code() {
            Some(0) => court.judge(&sandbox, &case),
            // A state with an unknown feature is refused outright.
            _ if has_history && *is_mended => drop(repair.ok()),
            _ => drop(repair.code(if *code == "unknown-feature" { 1 } else { 10 })),
        }

        // An editor changes nothing by itself, and no other fix depends on history.
        let fixes: BTreeSet<&str> = findings.iter().map(|finding| finding["fix"].as_str().unwrap()).collect();
        let is_new = |fix: &&str| {
            has_history && !(*fix == "suture state repair" || fix.contains("state edit") || fix.contains("state log"))
        };
        for fix in fixes.into_iter().filter(is_new) {
            let sandbox = court.damaged(damage, has_history);
            sandbox.follow(fix);
            court.judge(&sandbox, &format!("{case}: {fix}"));
        }
    }
}

#[test]
#[ignore = "needs Pulumi"]
fn after_a_repair_or_a_fix_with_history_the_update_creates_and_deletes_nothing() {
    try_all_damage(true);
}

#[test]
#[ignore = "needs Pulumi"]
fn after_a_repair_without_history_the_update_creates_and_deletes_nothing() {
    try_all_damage(false);
}

#[test]
fn the_damage_covers_every_finding_in_the_manual() {
    let manual = include_str!("../../../docs/findings.md");
    let documented = manual.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once('`')?.0));
    let covered: BTreeSet<&str> = DAMAGE.iter().map(|(code, ..)| *code).collect();
    // A repair sees one stack, so it never meets these.
    let across_stacks = ["owned-by-two-stacks", "missing-stack"];
    assert_eq!(documented.filter(|code| !across_stacks.contains(code)).collect::<BTreeSet<_>>(), covered);
}

#[test]
#[ignore = "needs Pulumi"]
fn lost_providers_are_made_again_from_the_program_and_lost_resources_come_back_on_request() {
    let mut court = Court { deployed: Sandbox::deployed(), judged: HashSet::new() };
    let both = Content(|shop| ["eu", "default_1_2_0"].into_iter().for_each(|name| shop.lose(name)));
    let sandbox = court.damaged(&both, false);
    let commands = sandbox.commands_left();
    sandbox.follow(&commands[0]).says("make the provider eu again").never_says("provider-token-123");
    assert!(!sandbox.checkpoint_text("dev").contains("provider-token-123"));
    court.judge(&sandbox, "--recreate-providers");

    let sandbox = court.damaged(&Content(|shop| shop.lose("eu")), false);
    let mut terminal = sandbox.repair(&[]).with_pulumi().terminal();
    terminal.expect("eu-west-1").expect("the next update replaces").choose("What should be done?", 1);
    terminal.agree("Write this change?").finish().ok();
    court.judge(&sandbox, "the prompt");

    let sandbox = court.damaged(&Content(|shop| ["web", "orders-db"].into_iter().for_each(|it| shop.lose(it))), true);
    sandbox.repair(&["--restore", "web", "--yes"]).ok().says("bring back orders-db");
    court.judge(&sandbox, "--restore");
}

#[test]
#[ignore = "needs Pulumi"]
fn resources_that_a_refresh_dropped_come_back_and_later_ones_stay() {
    let sandbox = Sandbox::deployed();
    let log = sandbox.suture(["state", "log", "--json"]).ok().json();
    let version = log.as_array().unwrap().iter().find(|it| it["source"] == "history").unwrap()["version"].clone();
    sandbox.up("create").ok();
    sandbox.edit_deployment("dev", |it| {
        ["orders", "orders-db", "app-user", "jobs"].into_iter().for_each(|name| Shop(it).lose(name))
    });
    sandbox.take_cloud_log();
    let restore =
        sandbox.suture(["state", "restore", version.as_str().unwrap(), "orders-db", "app-*", "jobs", "--yes"]);
    restore.ok().says("orders");
    sandbox.up("create").ok();
    assert_eq!(sandbox.take_cloud_log(), [""; 0]);
    sandbox.expect_state_and_cloud_agree();
}
