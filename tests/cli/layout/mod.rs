//! Locks, upgrades and renamed stacks.

mod access;
mod forgery;
mod formats;
mod locks;
mod rename;
mod scripts;
mod upgrade;

use std::collections::BTreeMap;

use crate::support::Sandbox;

/// The hash of each file that Pulumi looks at, by its key. A `.bak` is left out, because every save writes one.
fn visible(sandbox: &Sandbox) -> BTreeMap<String, String> {
    let is_seen =
        |key: &str| !key.starts_with("suture/") && ![".attrs", ".tmp", ".bak"].iter().any(|end| key.ends_with(end));
    let files = sandbox.snapshot().into_iter().map(|(path, hash)| (path.replacen(".pulumi/", "", 1), hash));
    files.filter(|(key, _)| is_seen(key)).collect()
}

fn visible_keys(sandbox: &Sandbox) -> Vec<String> {
    visible(sandbox).into_keys().collect()
}
