//! Checkpoints that Pulumi cannot load, or in which it sees nothing.

use std::fs;

use crate::support::{Sandbox, State, files_under, utf16};

fn backup(sandbox: &Sandbox, state: &State) {
    sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("bak"), state.checkpoint());
}

fn kept_files(sandbox: &Sandbox) -> Vec<Vec<u8>> {
    let files = files_under(sandbox.checkpoint_path("dev").parent().unwrap()).into_iter();
    files.filter(|path| path.extension().unwrap() == "damaged").map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn a_missing_checkpoint_comes_back_from_its_backup() {
    let state = State::new().custom("A");
    let sandbox = Sandbox::with(&state);
    backup(&sandbox, &state);
    fs::remove_file(sandbox.checkpoint_path("dev")).unwrap();
    sandbox.repair(&[]).code(1).says("is missing").says("version bak").says("--yes");
    sandbox.repair(&["--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), state.checkpoint());
    sandbox.repair(&["--yes", "--stack", "other"]).code(6);
}

#[test]
fn an_empty_checkpoint_gets_the_newest_valid_copy_and_the_backup_survives() {
    let sandbox = Sandbox::fixture("healthy");
    let (resources, invalid) = (sandbox.resources("dev"), State::new().custom("B").parent("A"));
    backup(&sandbox, &invalid);
    sandbox.write_checkpoint("dev", "");
    sandbox.repair(&["--yes"]).ok().says("it is empty").says("version bak is newer, but has integrity errors");
    assert_eq!(sandbox.resources("dev"), resources);
    assert_eq!(sandbox.read(sandbox.checkpoint_path("dev").with_added_extension("bak")), invalid.checkpoint());
}

#[test]
fn restoring_a_copy_excuses_no_error_that_a_later_line_of_a_plan_adds() {
    let sandbox = Sandbox::new();
    sandbox.write_checkpoint("dev", "");
    backup(&sandbox, &State::new().custom("A"));
    let plan = "repair --yes\nset A /deletedWith '\"urn:pulumi:dev::shop::demo:index:Thing::gone\"'\n";
    sandbox.suture(["state", "apply", "-", "--yes"]).stdin(plan).code(1).says("1 new error");
    assert_eq!(sandbox.checkpoint_text("dev"), "");
}

#[test]
fn the_only_copy_is_restored_and_then_repaired() {
    let sandbox = Sandbox::with(&State::new());
    backup(&sandbox, &State::new().custom("B").depends_on(["A"]));
    sandbox.write_checkpoint("dev", "");
    sandbox.repair(&["--yes"]).ok();
    assert_eq!(sandbox.checkpoint_text("dev"), State::new().custom("B").checkpoint());
}

#[test]
fn a_file_cut_short_is_replaced_and_kept() {
    for fixture in ["healthy", "gzip"] {
        let sandbox = Sandbox::fixture(fixture);
        let (names, mut bytes) = (sandbox.names("dev"), sandbox.checkpoint_bytes("dev"));
        bytes.truncate(bytes.len() / 2);
        sandbox.write_checkpoint("dev", &bytes);
        sandbox.repair(&["--yes"]).ok().says(".damaged");
        assert_eq!((sandbox.names("dev"), kept_files(&sandbox)), (names, vec![bytes]));
        assert_eq!(sandbox.suture(["stack", "ls", "--json"]).ok().json().as_array().unwrap().len(), 1);
    }
}

#[test]
fn resources_that_only_the_damaged_file_has_are_named_and_not_given_up_unasked() {
    let (old, sandbox) = (State::new().custom("A"), Sandbox::with(&State::new()));
    let new = old.clone().custom("B").custom("C");
    let text = new.checkpoint();
    let cut = &text[..text.find("id-C").unwrap() + 8];
    backup(&sandbox, &old);
    sandbox.write_checkpoint("dev", cut);
    let outcome = sandbox.repair(&["--yes"]).code(10).says("suture state restore bak").never_says("id-A");
    outcome.says(&format!("{} (id id-B)", new.urn("B"))).says("id-C");
    assert_eq!(sandbox.checkpoint_text("dev"), cut);

    let mut terminal = sandbox.repair(&[]).terminal();
    terminal.expect("id-B").agree("Restore that copy?").agree("Write this change?").finish().ok();
    assert_eq!((sandbox.checkpoint_text("dev"), kept_files(&sandbox)), (old.checkpoint(), vec![cut.into()]));
}

#[test]
fn without_a_copy_the_file_stays_and_what_it_shows_is_named() {
    let sandbox = Sandbox::with(&State::new());
    let text = State::new().custom("A").checkpoint();
    let cut = &text[..text.len() - 10];
    sandbox.write_checkpoint("dev", cut);
    sandbox.write("loose.json", cut);
    for flags in [&["--yes"][..], &["--yes", "--state-file", "loose.json"]] {
        sandbox.repair(flags).code(10).says("no good copy").says("id-A");
    }
    assert_eq!([sandbox.checkpoint_text("dev"), sandbox.read("loose.json")], [cut, cut]);
}

/// Each as the checkpoint and its sidecar.
fn files_that_pulumi_misreads(state: &State) -> Vec<(Vec<u8>, &'static str)> {
    let good = state.checkpoint();
    let utf16 = utf16(&good);
    let texts = [
        format!("\u{FEFF}{good}"),
        state.export(),
        good.replace("\"latest\"", "\"lastest\""),
        good.replace("\"version\": 3,", ""),
        good.replace("\"magic\": \"a", "\"magic\": \"b"),
        good.replace("\"resources\"", "\"pending_operations\": [{}], \"resources\""),
    ];
    let broken_sidecars = [(good.clone().into(), ""), (format!("\u{FEFF}{good}").into(), "{\"md5\":")];
    texts.into_iter().map(|text| (text.into(), "{}")).chain([(utf16, "{}")]).chain(broken_sidecars).collect()
}

fn each_repaired_file(check: impl Fn(&Sandbox, &State)) {
    let state = State::new().without_key().custom("A");
    for (checkpoint, sidecar) in files_that_pulumi_misreads(&state) {
        let sandbox = Sandbox::with(&state);
        sandbox.write_checkpoint("dev", checkpoint);
        sandbox.write(sandbox.checkpoint_path("dev").with_added_extension("attrs"), sidecar);
        sandbox.suture(["state", "verify"]).code(10).says("suture state repair");
        sandbox.repair(&["--yes"]).ok();
        check(&sandbox, &state);
    }
}

#[test]
fn encodings_envelopes_and_sidecars_are_mended() {
    each_repaired_file(|sandbox, state| {
        sandbox.expect_valid();
        assert_eq!(sandbox.checkpoint("dev"), serde_json::from_str::<serde_json::Value>(&state.checkpoint()).unwrap());
    });
}

#[test]
#[ignore = "needs Pulumi"]
fn pulumi_reads_each_mended_file() {
    each_repaired_file(|sandbox, state| drop(sandbox.pulumi(["stack", "--show-urns"]).ok().says(&state.urn("A"))));
}
