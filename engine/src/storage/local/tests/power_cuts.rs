//! Each kind of transaction happens wholly or not at all, at whichever step the power is cut.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::disk::{self, Image, Item};
use crate::base::names::{ProjectName, StackId, StackName};
use crate::history::{Source, Timeline};
use crate::ops::{self, Flag, Move, MoveKeys, MoveOptions};
use crate::state::{Document, Limits};
use crate::store::{Backend, Stack};
use crate::tasks;
use crate::tasks::upgrade::{Choices, Supervisor, Upgraded, upgrade_backend};
use crate::testing::{entry, state};
use crate::transaction::{self, Options, OtherFile, RecordId, Target, Transaction};
use crate::{BackendUrl, Environment};

// A stack is named by the path of its checkpoint, which starts with its backend.
const DEV: &str = "one/.pulumi/stacks/shop/dev.json";
const NET: &str = "one/.pulumi/stacks/shop/net.json";
const FAR_NET: &str = "two/.pulumi/stacks/shop/net.json";
const LEGACY_DEV: &str = "one/.pulumi/stacks/dev.json";
const DEV_SETTINGS: &str = "shop/Pulumi.dev.yaml";
const NET_SETTINGS: &str = "shop/Pulumi.net.yaml";

const OLD_SALT: &str = "v1:J88DnJ0fI7U=:v1:dmUvNRUrQI7SvRFa:D731WgcQhKrtnIFNfAbRU9ttask3EQ==";
const NEW_SALT: &str = "v1:QljxTrIEYsY=:v1:Xkv91WNFOOWn1Th3:eLjK8WwktzpRHUSyYXfjRIBehv4yog==";

/// A folder with backends and a project, and the stacks that a test works on. The first has the resource `a`.
struct Machine {
    root: PathBuf,
    stacks: &'static [&'static str],
    _folder: TempDir,
}

impl Machine {
    fn new(stacks: &'static [&'static str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let machine = Self { root: folder.path().canonicalize().unwrap(), stacks, _folder: folder };
        machine.write(stacks[0], &state("stack a b").to_text());
        machine
    }

    fn for_a_move(stacks: &'static [&'static str]) -> Self {
        let machine = Self::new(stacks);
        machine.write(stacks[1], &as_net(&state("stack")));
        machine
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn environment(&self) -> Environment {
        Environment::new(&self.root)
    }

    fn options(&self) -> Options {
        Options::new(self.environment())
    }

    fn stack(&self, checkpoint: &str) -> Stack {
        let (backend, key) = checkpoint.split_once("/.pulumi/").unwrap();
        let url = BackendUrl::new(format!("file://{}", self.root.join(backend).display()));
        let id = StackId::of_checkpoint(&key.parse().unwrap()).unwrap();
        Backend::open(&url, &self.environment()).unwrap().stack(id)
    }

    fn settings(&self, name: &str) -> OtherFile {
        OtherFile::Settings(self.root.join(name))
    }

    fn commit(&self, edit: impl FnOnce(&mut Transaction, &[Target])) {
        let targets: Vec<_> = self.stacks.iter().map(|stack| Target::Stack(self.stack(stack))).collect();
        let mut transaction = Transaction::begin(&targets, self.options()).unwrap();
        edit(&mut transaction, &targets);
        transaction.verify().unwrap().commit().unwrap();
    }

    /// Begins the next write on each stack alone. The last goes first, as it knows least of what happened.
    fn recover(&self) {
        for stack in self.stacks.iter().rev() {
            Transaction::begin(&[Target::Stack(self.stack(stack))], self.options()).unwrap();
        }
    }

    fn is_locked(&self, checkpoint: &str) -> bool {
        !self.stack(checkpoint).locks().unwrap().is_empty()
    }

    /// Cuts the power at every step of `job`, and calls `mend` each time that it is back.
    fn cut_at_every_step(&self, job: impl FnOnce(&Self), mend: impl Fn(&Self, &Ends)) {
        let old = disk::read(&self.root);
        let cuts = disk::watch(&self.root, || job(self));
        let ends = Ends { old, new: disk::read(&self.root) };
        assert_ne!(visible(&ends.old), visible(&ends.new));
        assert_eq!(visible(&cuts.after), visible(&ends.new), "what was reported as done did not last");
        let mut happened = Vec::new();
        for image in &cuts.during {
            happened.push(self.come_back(image, &ends, || mend(self, &ends)));
        }
        assert!(happened.contains(&false) && happened.contains(&true));
    }

    /// Checks what a cut left, and what `mend` makes of it. Returns whether the transaction happened.
    fn come_back(&self, image: &Image, ends: &Ends, mend: impl FnOnce()) -> bool {
        disk::boot(&self.root, image);
        let (found, old, new) = (published(image), published(&ends.old), published(&ends.new));
        let is_locked = self.stacks.iter().all(|stack| self.is_locked(stack));
        assert!(found == old || found == new || is_locked, "half-written and unlocked: {image:#?}");
        let has_resource = |stack: &&str| found.get(stack).is_some_and(|text| text.contains("Thing::a\""));
        assert!(self.stacks.iter().any(has_resource), "a resource is in no stack: {image:#?}");

        mend();
        let mended = disk::read(&self.root);
        let happened = published(&mended) == new;
        let expected = if happened { &ends.new } else { &ends.old };
        assert!(happened || found == old, "what was published was taken back: {image:#?}");
        assert_eq!(visible(&mended), visible(expected), "from {image:#?}");
        // A whole copy that the transaction made needless may stay until the next one.
        let (kept, earlier) = (records(&mended), records(&ends.old));
        assert!(records(expected).iter().all(|name| kept.contains(name)), "from {image:#?}");
        assert!(kept.iter().all(|name| records(expected).contains(name) || earlier.contains(name)), "from {image:#?}");
        happened
    }
}

/// The machine before a job, and after it if nothing goes wrong.
struct Ends {
    old: Image,
    new: Image,
}

fn recover(machine: &Machine, _: &Ends) {
    machine.recover();
}

fn files(image: &Image, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<&str, &str> {
    let mut files = BTreeMap::new();
    for (name, item) in image {
        if let Item::File(text) = item
            && is_wanted(name)
            && !name.ends_with(".tmp")
        {
            files.insert(name.as_str(), text.as_str());
        }
    }
    files
}

/// All that Pulumi sees, its locks included.
fn visible(image: &Image) -> BTreeMap<&str, &str> {
    files(image, |name| !name.contains("/suture/"))
}

/// The same without the locks.
fn published(image: &Image) -> BTreeMap<&str, &str> {
    files(image, |name| !name.contains("/suture/") && !name.contains("/locks/"))
}

/// The journal's records, and the old copies that undoing them needs.
fn records(image: &Image) -> Vec<&str> {
    let is_kept = |name: &str| name.contains("/suture/") && (name.ends_with(".json") || name.ends_with(".whole"));
    files(image, is_kept).into_keys().collect()
}

fn as_net(document: &Document) -> String {
    document.to_text().replace("pulumi:dev::", "pulumi:net::").replace("shop/dev", "shop/net")
}

fn move_resource(machine: &Machine) {
    let options = MoveOptions::new(machine.stack(machine.stacks[1]).id().clone());
    machine.commit(|transaction, targets| {
        let (source, destination) = transaction.documents_mut(&targets[0], &targets[1]).unwrap();
        let planned = Move::plan(source, destination, &[entry(source, "a")], &options).unwrap();
        planned.apply(source, destination, MoveKeys::default()).unwrap();
    });
}

fn with_other_files() -> Machine {
    let machine = Machine::new(&[DEV, NET]);
    for key in ["history/shop/dev/dev-1.history.json", "backups/shop/dev/dev.1.json", "stacks/shop/dev.pulumi-tags"] {
        machine.write(&format!("one/.pulumi/{key}"), key);
    }
    machine.write(DEV_SETTINGS, "config: {}\n");
    machine
}

fn rename_stack(machine: &Machine) {
    machine.commit(|transaction, _| {
        tasks::rename_stack(transaction, &machine.stack(DEV), &machine.stack(NET)).unwrap();
        let settings = transaction.read_file(&machine.settings(DEV_SETTINGS)).unwrap();
        transaction.write_file(&machine.settings(DEV_SETTINGS), None).unwrap();
        transaction.write_file(&machine.settings(NET_SETTINGS), settings).unwrap();
    });
}

fn undo(machine: &Machine) {
    machine.commit(|transaction, _| {
        tasks::undo(transaction, &machine.stack(machine.stacks[1]), None, |_| {}).unwrap();
    });
}

/// Says yes or no to every batch of an upgrade.
struct Answer(bool);

impl Supervisor for Answer {
    type Error = Box<dyn Error>;

    fn reading(&mut self, _: &Stack, _: usize, _: usize) {}

    fn project_of(&mut self, _: &StackName) -> Result<Option<ProjectName>, Self::Error> {
        Ok(None)
    }

    fn left(&mut self, stack: &StackId, reason: Self::Error) {
        panic!("{stack} was left: {reason}");
    }

    fn approve(&mut self, _: &[Upgraded]) -> Result<(), Self::Error> {
        if self.0 { Ok(()) } else { Err("declined".into()) }
    }

    fn upgraded(&mut self, _: Vec<Upgraded>, _: Option<RecordId>) {}
}

fn upgrade(machine: &Machine, mut answer: Answer) -> Result<(), Box<dyn Error>> {
    upgrade_backend(machine.stack(DEV).backend(), &Choices::default(), &machine.options(), &mut answer)
}

#[test]
fn an_edit() {
    let protect = |transaction: &mut Transaction, targets: &[Target]| {
        let document = transaction.document_mut(&targets[0]).unwrap();
        ops::set_flag(document, &[entry(document, "a")], Flag::Protect, true).unwrap();
    };
    Machine::new(&[DEV]).cut_at_every_step(|machine| machine.commit(protect), recover);
}

#[test]
fn an_edit_that_turns_the_last_ones_copy_into_a_patch() {
    let machine = Machine::new(&[DEV]);
    machine.write(DEV, &state("stack a b c d e f g h").to_text());
    let first = fs::read(machine.root.join(DEV)).unwrap();
    let protect = |machine: &Machine, name: &str| {
        machine.commit(|transaction, targets| {
            let document = transaction.document_mut(&targets[0]).unwrap();
            ops::set_flag(document, &[entry(document, name)], Flag::Protect, true).unwrap();
        });
    };
    protect(&machine, "a");
    machine.cut_at_every_step(
        |machine| protect(machine, "b"),
        |machine, ends| {
            assert_eq!(records(&ends.new).iter().filter(|name| name.ends_with(".whole")).count(), 1);
            machine.recover();
            let timeline = Timeline::of(&machine.stack(DEV)).unwrap();
            let oldest = timeline.versions().iter().rfind(|version| version.source == Source::Journal).unwrap();
            assert_eq!(oldest.bytes_within(&Limits::default()).unwrap(), first);
        },
    );
}

#[test]
fn a_move_within_a_backend_or_between_two() {
    for stacks in [&[DEV, NET], &[DEV, FAR_NET]] {
        Machine::for_a_move(stacks).cut_at_every_step(move_resource, recover);
    }
}

#[test]
fn a_rename_of_a_stack() {
    with_other_files().cut_at_every_step(rename_stack, recover);
}

#[test]
fn a_change_of_key_with_its_settings_file() {
    let settings = |salt: &str| format!("encryptionsalt: {salt}\n");
    let checkpoint = |salt: &str| {
        let key = format!(r#""secrets_providers": {{"type": "passphrase", "state": {{"salt": "{salt}"}}}}"#);
        state("stack a").to_text().replace(r#""resources":"#, &format!(r#"{key}, "resources":"#))
    };
    let machine = Machine::new(&[DEV]);
    machine.write(DEV, &checkpoint(OLD_SALT));
    machine.write(DEV_SETTINGS, &settings(OLD_SALT));
    let change = |transaction: &mut Transaction, targets: &[Target]| {
        transaction.replace(&targets[0], Document::parse(checkpoint(NEW_SALT)).unwrap()).unwrap();
        transaction.write_file(&machine.settings(DEV_SETTINGS), Some(settings(NEW_SALT).into())).unwrap();
    };
    machine.cut_at_every_step(|machine| machine.commit(change), recover);
}

#[test]
fn an_undo_of_a_move_or_of_a_rename() {
    let (moved, renamed) = (Machine::for_a_move(&[DEV, FAR_NET]), with_other_files());
    move_resource(&moved);
    rename_stack(&renamed);
    for machine in [moved, renamed] {
        machine.cut_at_every_step(undo, recover);
    }
}

#[test]
fn an_upgrade_of_the_layout() {
    let machine = Machine::new(&[LEGACY_DEV, DEV]);
    for key in ["stacks/dev.json.bak", "history/dev/dev-1.history.json"] {
        machine.write(&format!("one/.pulumi/{key}"), key);
    }
    let job = |machine: &Machine| upgrade(machine, Answer(true)).unwrap();
    machine.cut_at_every_step(job, |machine, _| {
        let exists = |name: &str| machine.root.join(name).exists();
        assert!(exists(LEGACY_DEV) || exists("one/.pulumi/meta.yaml"), "Pulumi would not find the stack");
        // The next run finishes what was begun before it asks about anything new.
        if let Err(error) = upgrade(machine, Answer(false)) {
            assert_eq!(error.to_string(), "declined");
        }
    });
}

#[test]
fn a_recovery_that_is_cut_too() {
    Machine::for_a_move(&[DEV, FAR_NET]).cut_at_every_step(move_resource, |machine, ends| {
        let has_record =
            disk::read(&machine.root).keys().any(|name| name.contains("/active/") && name.ends_with(".json"));
        let cuts = disk::watch(&machine.root, || machine.recover());
        let happened = published(&cuts.after) == published(&ends.new);
        // Without a record there are only locks to release, and trying each of those again would take long.
        if has_record {
            for image in &cuts.during {
                assert_eq!(machine.come_back(image, ends, || machine.recover()), happened, "from {image:#?}");
            }
        }
    });
}

#[test]
fn a_lock_taken_by_hand_either_holds_or_is_known_to_be_dead() {
    let machine = Machine::new(&[DEV]);
    let cuts = disk::watch(&machine.root, || drop(transaction::hold(&machine.stack(DEV), &machine.options()).unwrap()));
    let is_held = |image: &Image| {
        disk::boot(&machine.root, image);
        let is_manual = machine.stack(DEV).locks().unwrap().iter().any(|lock| lock.is_manual());
        let write = Transaction::begin(&[Target::Stack(machine.stack(DEV))], machine.options());
        assert_eq!(write.is_err(), is_manual, "from {image:#?}");
        is_manual
    };
    assert!(is_held(&cuts.after));
    assert!(cuts.during.iter().filter(|image| !is_held(image)).count() > 1);
}
