//! The part of the conformance suite that is about storing bytes.

use std::thread;

use bytes::Bytes;
use suture_engine::storage::{Depth, Precondition, Storage, StorageError};

use super::objects::{key, names, put, text, told};
use super::proxy::{Call, Fault};
use super::target::{Quirk, Target};

fn as_it_is(storage: &dyn Storage, path: &str) -> Precondition {
    Precondition::Unchanged(storage.head(&key(path)).unwrap().unwrap().revision)
}

#[track_caller]
fn assert_changed(outcome: Result<(), StorageError>) {
    assert!(matches!(outcome, Err(StorageError::Changed { .. })), "{outcome:?}");
}

pub fn bytes_come_back_as_they_were_stored(target: Target) {
    let (storage, name) = (target.open(), key("stacks/p/odd name+%41&é.json.gz"));
    assert!(storage.get(&name).unwrap().is_none() && storage.head(&name).unwrap().is_none());
    let mut random = fastrand::Rng::with_seed(7);
    for size in [0, 1, 2, 300_000] {
        let large: Bytes = std::iter::repeat_with(|| random.u8(..)).take(size).collect();
        let pieces = [large.slice(..size / 3), Bytes::new(), large.slice(size / 3..)];
        storage.put(&name, &pieces, &Precondition::Always).unwrap();
        let (object, head) = (target.open().get(&name).unwrap().unwrap(), storage.head(&name).unwrap().unwrap());
        assert!(object.bytes == large);
        assert_eq!((head.size, &head), (size as u64, &object.metadata));
    }
    storage.copy(&name, &key("copy")).unwrap();
    assert!(storage.get(&key("copy")).unwrap().unwrap().bytes == storage.get(&name).unwrap().unwrap().bytes);
    put(&*storage, "other", "new", &Precondition::Always).unwrap();
    storage.copy(&key("other"), &key("copy")).unwrap();
    assert!(storage.copy(&key("absent"), &key("copy")).is_err());
    assert_eq!(text(&*storage, "copy").unwrap(), "new");
    for _ in 0..2 {
        storage.delete(&name).unwrap();
        assert!(storage.head(&name).unwrap().is_none());
    }
}

pub fn a_conditional_write_never_overwrites_another(target: Target) {
    let (ours, theirs) = (target.open(), target.open());
    put(&*ours, "a", "first", &Precondition::Absent).unwrap();
    assert_changed(put(&*theirs, "a", "late", &Precondition::Absent));
    let read = as_it_is(&*ours, "a");
    // A server may refuse a large write before it has read all of it.
    let large = "theirs".repeat(200_000);
    put(&*theirs, "a", &large, &read).unwrap();
    assert_changed(put(&*ours, "a", "stale", &read));
    assert!(text(&*ours, "a").unwrap() == large);
    if target.quirk == Some(Quirk::WritesOverNothing) {
        return;
    }
    let read = as_it_is(&*ours, "a");
    theirs.delete(&key("a")).unwrap();
    assert_changed(put(&*ours, "a", "gone", &read));
    assert_eq!(text(&*ours, "a"), None);
}

pub fn one_of_many_racing_writers_wins(target: Target) {
    let clients: Vec<_> = (0..4).map(|_| target.open()).collect();
    for round in 0..6 {
        let when = &if round == 0 { Precondition::Absent } else { as_it_is(&*clients[0], "raced") };
        let winners: Vec<_> = thread::scope(|scope| {
            let racers = clients.iter().enumerate().map(|(index, client)| {
                let text = format!("{round} {index}");
                scope.spawn(move || match put(&**client, "raced", &text, when) {
                    Err(StorageError::Changed { .. }) => None,
                    outcome => Some(outcome.map(|()| text).unwrap()),
                })
            });
            racers.collect::<Vec<_>>().into_iter().filter_map(|racer| racer.join().unwrap()).collect()
        });
        assert_eq!(winners, [text(&*clients[0], "raced").unwrap()]);
    }
}

pub fn a_listing_is_exact_and_complete(target: Target) {
    let storage = target.open();
    assert!(names(&*storage, "locks", Depth::Descendants).is_empty());
    for path in ["locks/a_b/2", "locks/a_b/1", "locks/a_b/sub/3", "locks/a_bc/4", "locks/axb/5"] {
        put(&*storage, path, "12345", &Precondition::Always).unwrap();
    }
    assert_eq!(names(&*storage, "locks/a_b", Depth::Children), ["locks/a_b/1", "locks/a_b/2"]);
    assert_eq!(names(&*storage, "locks/a_b", Depth::Descendants), ["locks/a_b/1", "locks/a_b/2", "locks/a_b/sub/3"]);
    assert_eq!(storage.list(&key("locks/axb"), Depth::Children).unwrap()[0].size, 5);

    let many: Vec<_> = (0..1050).map(|index| format!("history/{index:04}")).collect();
    thread::scope(|scope| {
        for paths in many.chunks(270) {
            scope.spawn(|| paths.iter().for_each(|path| put(&*storage, path, "", &Precondition::Always).unwrap()));
        }
    });
    assert!(names(&*storage, "history", Depth::Children) == many);
    assert!(names(&*storage, "history", Depth::Descendants) == many);
}

/// PostgreSQL does not speak HTTP.
pub fn faults_of(target: &Target) -> Vec<Fault> {
    let statuses = [Fault::Status(503), Fault::Status(429)].into_iter().filter(|_| !target.url.starts_with("postgres"));
    [Fault::Drop, Fault::LoseAnswer, Fault::CutAnswer].into_iter().chain(statuses).collect()
}

pub fn every_call_survives_a_fault(target: Target) {
    let (storage, proxy) = (target.open(), target.proxy());
    put(&*storage, "first", "makes the table", &Precondition::Always).unwrap();
    for fault in faults_of(&target) {
        let through_fault = |call: &dyn Fn()| {
            proxy.inject_once(fault, |_| true);
            call();
            assert_eq!(proxy.faults(), 1);
        };
        through_fault(&|| put(&*storage, "f/a", "one", &Precondition::Absent).unwrap());
        let read = as_it_is(&*storage, "f/a");
        through_fault(&|| put(&*storage, "f/a", "two", &read).unwrap());
        through_fault(&|| storage.copy(&key("f/a"), &key("f/b")).unwrap());
        through_fault(&|| storage.delete(&key("f/a")).unwrap());
        through_fault(&|| assert_eq!(text(&*storage, "f/b").unwrap(), "two"));
        through_fault(&|| assert_eq!(names(&*storage, "f", Depth::Children), ["f/b"]));
    }
}

pub fn a_write_whose_answer_was_lost_is_read_back_and_not_repeated(target: Target) {
    let (storage, proxy) = (target.open(), target.proxy());
    put(&*storage, "a", "old", &Precondition::Always).unwrap();
    // On Ceph, it is the second spelling of the condition that writes.
    let read = as_it_is(&*storage, "a");
    proxy.heal();
    put(&*storage, "a", "older", &read).unwrap();
    let (needed, mut made, read) = (proxy.count(Call::is_write), 0, as_it_is(&*storage, "a"));
    proxy.inject(move |call| {
        made += usize::from(call.is_write());
        (call.is_write() && made == needed).then_some(Fault::LoseAnswer)
    });
    put(&*storage, "a", "new", &read).unwrap();
    let is_read_back = |call: &Call| call.is_download() && !call.0.contains("prefix=");
    assert_eq!((proxy.count(Call::is_write), proxy.count(is_read_back)), (needed, 1));

    // Here the lost answer was a refusal, which must not pass for success.
    proxy.inject_once(Fault::LoseAnswer, Call::is_write);
    assert_changed(put(&*storage, "a", "stale", &read));
    assert_eq!(text(&*storage, "a").unwrap(), "new");
}

pub fn a_silent_server_is_given_up_on(target: Target) {
    let target = target.with([("SUTURE_NETWORK_TIMEOUT", "1"), ("SUTURE_NETWORK_RETRIES", "1")]);
    target.proxy().inject(|_| Some(Fault::Hang));
    let message = told(&target.open().delete(&key("suture/note.json")).unwrap_err());
    assert!(message.contains(".pulumi/suture/note.json") && message.contains("no answer for 1 sec"), "{message}");
}

#[test]
fn a_refused_condition_on_an_unchanged_object_is_no_race() {
    let target = Target::gcs();
    let storage = target.open();
    put(&*storage, "a", "old", &Precondition::Always).unwrap();
    let read = as_it_is(&*storage, "a");
    target.proxy().inject(|call| call.is_write().then_some(Fault::Status(412)));
    let outcome = put(&*storage, "a", "new", &read);
    assert!(matches!(outcome, Err(StorageError::Refused { .. })), "{outcome:?}");
}
