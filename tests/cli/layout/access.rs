//! Who may use the files that we write, and which files we refuse to write.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use crate::support::{Run, Sandbox, State, files_under, plaintext};

const SOMEONE: u32 = 4242;

fn two_stacks() -> Sandbox {
    Sandbox::with(&State::new().custom("db").custom("web")).and(&State::of("net"))
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o7777
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// `path`, and every file and folder below it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let below = path.read_dir().into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    below.chain([path.to_owned()]).collect()
}

/// Runs suture in a shell that has first run `setup`.
fn after(sandbox: &Sandbox, setup: &str, line: &str) -> Run {
    sandbox.program("sh").args(["-c", &format!("{setup} \"$0\" {line}"), env!("CARGO_BIN_EXE_suture")])
}

/// If the tests run as root, the sandbox becomes someone else's. Returns whose it is.
fn give_away(sandbox: &Sandbox) -> (u32, u32) {
    let root = sandbox.path("");
    if root.metadata().unwrap().uid() == 0 {
        tree(&root).iter().for_each(|path| chown(path, Some(SOMEONE), Some(SOMEONE)).unwrap());
    }
    root.metadata().map(|root| (root.uid(), root.gid())).unwrap()
}

fn staged(sandbox: &Sandbox) -> Vec<PathBuf> {
    [".new", ".whole", ".patch"].map(|ending| sandbox.journal_files(ending)).concat()
}

#[test]
fn the_first_writers_umask_and_identity_keep_nobody_out_of_a_shared_backend() {
    let sandbox = two_stacks();
    let owner = give_away(&sandbox);
    tree(&sandbox.backend()).iter().for_each(|path| chmod(path, if path.is_dir() { 0o2770 } else { 0o660 }));
    chmod(&sandbox.project().join("Pulumi.dev.yaml"), 0o660);
    let check = || {
        for path in tree(&sandbox.backend()) {
            let file = path.metadata().unwrap();
            assert_eq!((file.uid(), file.gid()), owner, "{path:?}");
            assert_eq!(mode(&path), if file.is_dir() { 0o2770 } else { 0o660 }, "{path:?}");
        }
    };
    let paused = sandbox.pause_at("promote stacks/", after(&sandbox, "umask 077; exec", "state move db --dest net -y"));
    assert_eq!(sandbox.lock_files("net").len(), 1);
    check();
    paused.unwrap().resume().ok();
    after(&sandbox, "umask 077; exec", "stack rename organization/mall/eu").ok();
    check();
}

#[test]
fn no_copy_of_a_private_file_is_ever_open_to_more_people() {
    let sandbox = two_stacks();
    [sandbox.checkpoint_path("dev"), sandbox.project().join("Pulumi.dev.yaml")]
        .iter()
        .for_each(|file| chmod(file, 0o600));
    for line in ["state delete db", "stack rename prod"] {
        let paused = sandbox.pause_at("put suture/active", after(&sandbox, "umask 0; exec", line)).unwrap();
        assert!(staged(&sandbox).len() >= 2);
        staged(&sandbox).iter().for_each(|copy| assert_eq!(mode(copy), 0o600, "{copy:?}"));
        paused.resume().ok();
    }
    // A new stack is as Pulumi would make it.
    after(&sandbox, "umask 027; exec", "stack init qa").passphrase().ok();
    assert_eq!(mode(&sandbox.checkpoint_path("qa")), 0o640);
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs a temporary folder with POSIX ACLs"]
fn an_acl_is_kept_and_none_is_gained() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    // The owner and one more user may read and write. The group may not, though the mode shows the mask in its place.
    let entries = [(1_u16, 6_u16, u32::MAX), (2, 6, SOMEONE), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
    let mut list = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        list.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let acl_of = |path: &Path| {
        let mut list = [0; 256];
        getxattr(path, "system.posix_acl_access", &mut list[..]).ok().map(|length| list[..length].to_vec())
    };
    let sandbox = two_stacks();
    let (dev, export) = (sandbox.checkpoint_path("dev"), sandbox.write("dev.json", ""));
    for file in [&dev, &export] {
        setxattr(file, "system.posix_acl_access", &list, XattrFlags::empty()).unwrap();
    }
    fs::create_dir_all(sandbox.stored("suture/stacks")).unwrap();
    setxattr(sandbox.stored("suture/stacks"), "system.posix_acl_default", &list, XattrFlags::empty()).unwrap();

    sandbox.words("state move db --dest net --yes").ok();
    sandbox.words("stack export --file dev.json").ok();
    sandbox.words("state delete web --state-file dev.json").ok();
    assert_eq!([acl_of(&dev), acl_of(&export)], [Some(list.clone()), Some(list.clone())]);
    assert_eq!(acl_of(&sandbox.checkpoint_path("net")), None);
    sandbox.words("stack rename prod").ok();
    assert_eq!(acl_of(&sandbox.checkpoint_path("prod")), Some(list));
}

#[test]
fn a_file_that_a_result_replaces_keeps_its_owner_and_mode() {
    let sandbox = two_stacks();
    let file = sandbox.write("out", "");
    let (owner, _) = give_away(&sandbox);
    chmod(&file, 0o664);
    for line in ["stack export --file out", "stack graph out"] {
        after(&sandbox, "umask 077; exec", line).ok();
        assert_eq!((file.metadata().unwrap().uid(), mode(&file)), (owner, 0o664));
    }
}

#[test]
fn no_result_is_written_over_a_backends_own_files() {
    let sandbox = two_stacks();
    let lock = sandbox.place_foreign_lock("dev");
    symlink(sandbox.checkpoint_path("net"), sandbox.path("alias.json")).unwrap();
    symlink(sandbox.stored("stacks/shop"), sandbox.path("folder")).unwrap();
    fs::rename(sandbox.checkpoint_path("dev"), sandbox.path("kept.json")).unwrap();
    symlink(sandbox.path("kept.json"), sandbox.stored("stacks/shop/dev.json")).unwrap();
    let before = sandbox.snapshot();
    let stored = ["stacks/shop/dev.json", "stacks/shop/net.json", "stacks/shop/dev.json.gz", "meta.yaml"];
    let indirect = ["../alias.json", "../folder/net.json", "../folder/new.json", "../kept.json"].map(PathBuf::from);
    for path in stored.map(|key| sandbox.stored(key)).iter().chain(&indirect).chain([&lock]) {
        for line in ["stack export --file", "stack graph"] {
            sandbox.words(line).args([path]).code(1).says("a backend's own file");
        }
    }
    assert_eq!(sandbox.snapshot(), before);
    sandbox.words("stack export --file ../backend/.pulumi/stacks/../../dev.json").ok();
    sandbox.words("stack graph ../backend/dev.json --state-file ../backend/dev.json").code(1).says("the state itself");
}

#[test]
fn an_interrupted_export_leaves_no_temporary_file() {
    let state = State::new().custom("db").output("pw", plaintext("hunter2")).output("bulk", "x".repeat(8 << 20));
    let sandbox = Sandbox::with(&state);
    let folder = sandbox.path("tmp");
    let mut export = sandbox.words("stack export --show-secrets --file ../tmp/dev.json").spawn();
    while files_under(&folder).is_empty() && export.is_running() {}
    if export.is_running() {
        export.signal("INT");
    }
    export.wait();
    assert!(files_under(&folder).iter().all(|file| file.ends_with("dev.json")), "{:?}", files_under(&folder));
}

#[test]
fn a_signal_that_the_caller_ignores_stays_ignored() {
    for (setup, signal) in [("exec nohup", "HUP"), ("trap '' INT; exec", "INT")] {
        let sandbox = two_stacks();
        let paused = sandbox.pause_at("head stacks/", after(&sandbox, setup, "state delete db")).unwrap();
        paused.process.signal(signal);
        paused.resume().ok();
        assert_eq!(sandbox.names("dev"), ["shop-dev", "web"]);
    }
}

#[test]
fn a_read_only_folder_is_found_before_anything_is_written() {
    let sandbox = two_stacks().and(&State::of("mall/eu"));
    // The test's own binary may be in a folder that only root can enter.
    let program = sandbox.path("suture");
    sandbox.program("cp").args([env!("CARGO_BIN_EXE_suture").as_ref(), program.as_path()]).ok();
    let (owner, group) = give_away(&sandbox);
    let before = sandbox.snapshot();
    chmod(&sandbox.stored("stacks/shop"), 0o555);
    for line in ["state delete db", "state move db --dest organization/mall/eu -y", "stack rename organization/mall/us"]
    {
        let output = sandbox.program(&program).args(line.split(' ')).into_command().uid(owner).gid(group).output();
        let said = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(said.contains("Permission denied") && said.contains("Nothing was written"), "{said}");
        assert_eq!(sandbox.snapshot(), before, "{line}");
    }
    chmod(&sandbox.stored("stacks/shop"), 0o755);
}

#[test]
fn recovering_one_stack_frees_all_that_the_dead_process_had_locked() {
    let (sandbox, other) = (two_stacks(), Sandbox::with(&State::of("net")));
    let elsewhere = format!("--dest-backend {}", other.backend_url());
    for (flags, holder) in [("", &sandbox), (elsewhere.as_str(), &other)] {
        for next in ["state recover -s dev", "state protect web"] {
            let run = sandbox.words(&format!("state move db --dest net --yes {flags}"));
            sandbox.pause_at("put suture/active", run).unwrap().kill();
            assert_eq!(holder.lock_files("net").len(), 1);
            sandbox.words(next).ok();
            assert!(holder.lock_files("net").is_empty() && sandbox.lock_files("dev").is_empty(), "{flags} {next}");
            assert!(staged(holder).iter().all(|file| file.extension().unwrap() != "new"));
        }
    }
}
