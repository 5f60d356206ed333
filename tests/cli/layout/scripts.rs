//! Scripts that were written for Pulumi: their spellings, their variables and the shapes that they read.

use serde_json::{Value, json};

use crate::support::{SIGNATURE, Sandbox, State, files_under, path_with};

/// With `prod` selected, and no `PULUMI_STACK`.
fn two_stacks() -> Sandbox {
    let [dev, prod] = ["dev", "prod"].map(|stack| State::of(stack).custom("db").custom("web").protect());
    let mut sandbox = Sandbox::with(&dev).and(&prod);
    sandbox.unset_env("PULUMI_STACK");
    sandbox.words("stack select prod").ok();
    sandbox
}

fn selection_file(sandbox: &Sandbox) -> std::path::PathBuf {
    files_under(&sandbox.path("home/.pulumi/workspaces")).remove(0)
}

#[test]
fn the_stacks_variable_wins_over_the_selection_and_a_flag_over_both() {
    let mut sandbox = two_stacks();
    sandbox.set_env("PULUMI_OPTION_STACK", "dev");
    sandbox.words("state delete db").env("PULUMI_STACK", "prod").ok();
    assert_eq!(sandbox.names("dev"), ["shop-dev", "web"]);
    assert_eq!(sandbox.names("prod"), ["shop-prod", "db", "web"]);
    assert_eq!(sandbox.words("stack --show-name -s prod").ok().stdout, "prod\n");
    assert_eq!(sandbox.suture(["stack", "--show-name", "--stack", ""]).ok().stdout, "prod\n");
    sandbox.words("stack select prod").ok().says("PULUMI_OPTION_STACK is set");

    // Pasted in this shell, a command without the flag would go to dev.
    sandbox.edit_deployment("prod", |deployment| {
        deployment["resources"][1]["dependencies"] = json!(["urn:pulumi:prod::shop::a:b:C::gone"])
    });
    sandbox.words("state list -s prod").ok().says("suture state verify -s prod");
}

#[test]
fn a_plans_line_gets_the_variables_that_the_plan_has_not_taken() {
    let mut sandbox = two_stacks();
    sandbox.write("plan", "delete web\ndelete db -s prod --yes=true\n");
    for (name, value) in [("STACK", "qa"), ("FORCE", "true"), ("YES", "1"), ("CWD", ".")] {
        sandbox.set_env(&format!("PULUMI_OPTION_{name}"), value);
    }
    let before = sandbox.snapshot();
    sandbox.words("state apply plan -s dev").env("PULUMI_OPTION_DRY_RUN", "true").ok();
    sandbox.words("state apply plan -s dev").env("PULUMI_OPTION_DRY_RUN", "sure").code(2).says("PULUMI_OPTION_DRY_RUN");
    assert_eq!(sandbox.snapshot(), before);
    sandbox.words("state apply plan -s dev").ok();
    assert_eq!([sandbox.names("dev"), sandbox.names("prod")], [["shop-dev", "db"], ["shop-prod", "web"]]);
}

#[test]
fn the_pulumi_that_we_run_gets_no_flags_variable() {
    let sandbox = Sandbox::fixture("healthy");
    let spy = sandbox.script("bin/pulumi", r#"env >> "$HOME/seen"; exit 1"#);
    let drift = sandbox.words("state drift").passphrase().env("PATH", path_with(spy.parent().unwrap()));
    drift.env("PULUMI_OPTION_STACK", "dev").env("PULUMI_OPTION_SHOW_SAMES", "1").env("OTHER", "kept").code(1);
    let seen = sandbox.read(sandbox.path("home/seen"));
    assert!(seen.contains("OTHER=kept") && !seen.contains("PULUMI_OPTION_"), "{seen}");
}

#[test]
fn scripts_spellings_are_taken() {
    let sandbox = two_stacks();
    sandbox.words("state delete web --force --force=false --yes=true").code(1).says("protected");
    sandbox.words("state protect --all db -s dev -s prod -y -y").ok().says("All resources protected");
    assert_eq!(sandbox.resource("prod", "shop-prod")["protect"], true);
    sandbox.words("state unprotect --all db").ok().says("--all wins");
    sandbox.words("state untaint --all db").ok();
    assert_ne!(sandbox.resource("prod", "web")["protect"], true);
    let export = sandbox.suture(["stack", "export", "--file", "", "--version", "", "--cwd", ""]).ok();
    assert_eq!(export.json()["deployment"], sandbox.deployment("prod"));
    let flags =
        "--tracing file:t --tracing-header a --otel-traces file://o --profiling p --memprofilerate 1 -v=300 -e=false";
    assert_eq!(sandbox.words(&format!("stack get --show-name {flags}")).ok().stdout, "prod\n");
    assert_eq!(sandbox.words("version").ok().stdout, format!("v{}\n", env!("CARGO_PKG_VERSION")));

    sandbox.words("stack unselect").ok().says("Stack was unselected");
    sandbox.words("stack unselect").ok().never_says("unselected");
    sandbox.words("stack").code(1).says("no stack is selected");

    let healthy = Sandbox::fixture("healthy");
    let history = |flags: &str| healthy.words(&format!("stack history --json {flags}")).ok().json();
    assert_ne!(history(""), json!([]));
    assert_eq!([history("--page-size -1 --page 7"), history("--page -1")], [history(""), history("")]);
}

#[test]
fn the_lock_names_the_command_wherever_its_flags_are() {
    let sandbox = Sandbox::with(&State::of("state").custom("db"));
    let run = sandbox.words("-s state --max-depth 600 state --json protect db");
    let paused = sandbox.pause_at("promote stacks/", run).unwrap();
    let lock: Value = serde_json::from_str(&sandbox.read(&sandbox.lock_files("state")[0])).unwrap();
    assert_eq!(lock["suture"]["reason"], "suture state protect");
    paused.resume().ok();
}

#[test]
fn selecting_writes_what_the_users_pulumi_reads() {
    let sandbox = two_stacks();
    let own = json!({ sandbox.backend_url(): "organization/shop/dev" });
    let (old, both) = (json!({ "stack": "qa" }), json!({ "stack": "qa", "stacks": {} }));
    for (version, before, after) in [
        (Some("v3.260.0"), &old, json!({ "stack": "qa", "stacks": own })),
        (Some("v3.125.0"), &both, json!({ "stack": "organization/shop/dev", "stacks": own })),
        (None, &old, json!({ "stack": "organization/shop/dev" })),
        (None, &both, json!({ "stack": "qa", "stacks": own })),
        (None, &json!({}), json!({ "stacks": own })),
    ] {
        let file = sandbox.write(selection_file(&sandbox), before.to_string());
        let pulumi = version.map(|version| sandbox.script("bin/pulumi", &format!("echo {version}")));
        let path = pulumi.as_ref().map_or("".as_ref(), |pulumi| pulumi.parent().unwrap());
        let selected = sandbox.words("stack select dev").env("PATH", path).ok();
        assert_eq!(serde_json::from_str::<Value>(&sandbox.read(file)).unwrap(), after);
        assert_eq!(selected.stderr.contains("still selects qa"), version.is_none() && before == &both);
    }
}

#[test]
fn a_project_may_have_any_name_that_pulumi_loads() {
    let sandbox = two_stacks();
    sandbox.write("Pulumi.yaml", "name: my app\nruntime: yaml\n---\n");
    sandbox.words("state list -s organization/shop/dev").ok().says("db");
    sandbox.words("state list -s dev").code(1).says("\"my app\" is not a valid project name").never_says("malformed");

    std::fs::remove_file(sandbox.stored("meta.yaml")).unwrap();
    std::fs::rename(sandbox.stored("stacks/shop/dev.json"), sandbox.stored("stacks/dev.json")).unwrap();
    sandbox.words("stack select dev").ok();
    sandbox.words("state delete db").ok();
}

#[test]
fn results_have_pulumis_shapes() {
    let bytes = |encoded| json!({ SIGNATURE: "803fd3297a5875dc03ca845dda5d2a98", "value": encoded });
    let state = State::of("mall/eu").output("raw", bytes("/wA=")).output("list", json!([bytes("aGk=")]));
    let sandbox = two_stacks().and(&state);
    sandbox.edit_deployment("mall/eu", |deployment| {
        let plugins = json!([{ "name": "demo", "path": "/p", "type": "resource", "version": "1.2.3" }]);
        deployment["manifest"] =
            json!({ "time": "2024-01-02T04:04:05.678901+01:00", "magic": "", "version": "", "plugins": plugins });
    });
    let eu = |line: &str| sandbox.words(&format!("{line} -s organization/mall/eu")).ok();
    assert_eq!(eu("stack --show-name").stdout, "eu\n");
    assert_eq!(eu("stack --show-name -Q").stdout, "organization/mall/eu\n");
    assert_eq!(eu("stack output raw").stdout, "b\"/wA=\"\n");
    assert_eq!(
        eu("stack get --output json").json(),
        json!({
            "project": "mall",
            "stack": "eu",
            "backend": sandbox.backend_url(),
            "tags": {},
            "manifest": {
                "time": "2024-01-02T03:04:05.678Z",
                "plugins": [{ "name": "demo", "kind": "resource", "version": "1.2.3" }],
            },
            "resources": [{ "urn": state.urn("mall-eu"), "type": "pulumi:pulumi:Stack", "name": "mall-eu" }],
            "outputs": { "list": ["hi"], "raw": "b\"/wA=\"" },
        })
    );
    let listed = sandbox.words("stack ls --all --json").ok().json();
    let names: Vec<&Value> = listed.as_array().unwrap().iter().map(|stack| &stack["name"]).collect();
    assert_eq!(names, ["dev", "organization/mall/eu", "prod"]);
}

#[test]
fn a_mistyped_command_never_repeats_its_value() {
    let sandbox = Sandbox::with(&State::new().custom("db"));
    for slip in [
        "set db /inputs/pw correct Zq9tail --string",
        "set db /inputs/pw --secret=Zq9tail",
        "set db --secret Zq9tail",
        "set db Zq9tail /inputs/pw",
        "set db /inputs/pw --Zq9tail --string --secret",
        "set db /inputs/pw -Zq9tail --string --secret",
        "set db /inputs/pw x -s/Zq9tail! --string --secret",
        "set db /inputs/pw x --color Zq9tail --secret",
        "set db /inputs/pw Zq9tail --file f --secret",
        "set db /inputs/pw Zq9tail --secret",
        "set db /inputs/pw {Zq9tail:1} --secret",
        "unset db /inputs/pw Zq9tail --secret",
        "Zq9tail --secret",
    ] {
        sandbox.write("plan", slip);
        for line in [format!("state {slip}"), "state apply plan --yes".to_owned()] {
            let outcome = sandbox.words(&line).run().never_says("q9").never_says("-Z");
            assert!(matches!(outcome.status.code(), Some(1 | 2)), "{outcome:?}");
        }
    }
    for plan in
        ["set db /inputs/pw a --string\nZq9tail\n", "set db /inputs/pw 1\n--Zq9tail\n", "set db /inputs/pw 'Zq9tail\n"]
    {
        sandbox.write("plan", plan);
        sandbox.words("state apply plan --yes").code(2).says("line").never_says("q9");
    }
    sandbox.words("state set db /inputs/pw x --strng").code(2).says("'--string'");
    sandbox.words("state set db pw 1").code(2).says("JSON pointer");
}
