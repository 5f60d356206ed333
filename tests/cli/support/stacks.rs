//! A sandbox's backend, read and written without suture.
//!
//! A stack is named `STACK` in the project `shop`, or `PROJECT/STACK`.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::PathBuf;

use serde_json::Value;

use super::{Sandbox, files_under};

pub const FOREIGN_LOCK_ID: &str = "01eab422-4cc0-4fa9-b9a2-cad61f5fd64e";
const FOREIGN_LOCK: &str = r#"{"pid":9150,"username":"ops","hostname":"runner","timestamp":"2024-01-02T03:04:05.6Z"}"#;

impl Sandbox {
    /// The files in the stacks' parts of the journal whose names end so. Closed records end in `.json`.
    pub fn journal_files(&self, ending: &str) -> Vec<PathBuf> {
        let files = super::files_under(&self.stored("suture/stacks")).into_iter();
        files.filter(|file| file.to_string_lossy().ends_with(ending)).collect()
    }

    /// The checkpoint file that exists, else where a plain one would be.
    pub fn checkpoint_path(&self, stack: &str) -> PathBuf {
        let variant = |suffix| self.stored(&format!("stacks/{}.json{suffix}", self.place(stack)));
        ["", ".gz", ".zst"].map(variant).into_iter().find(|path| path.exists()).unwrap_or_else(|| variant(""))
    }

    /// The checkpoint as it is stored.
    #[track_caller]
    pub fn checkpoint_bytes(&self, stack: &str) -> Vec<u8> {
        let path = self.checkpoint_path(stack);
        fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// The checkpoint, decompressed.
    #[track_caller]
    pub fn checkpoint_text(&self, stack: &str) -> String {
        let bytes = self.checkpoint_bytes(stack);
        let mut text = String::new();
        match *bytes {
            [0x1F, 0x8B, ..] => flate2::read::GzDecoder::new(&*bytes).read_to_string(&mut text),
            [0x28, 0xB5, ..] => zstd::Decoder::new(&*bytes).unwrap().read_to_string(&mut text),
            _ => (&*bytes).read_to_string(&mut text),
        }
        .unwrap();
        text
    }

    #[track_caller]
    pub fn checkpoint(&self, stack: &str) -> Value {
        serde_json::from_str(&self.checkpoint_text(stack)).unwrap()
    }

    pub fn write_checkpoint(&self, stack: &str, content: impl AsRef<[u8]>) {
        if !self.backend().join(".pulumi").exists() {
            self.write(self.stored("meta.yaml"), "version: 1\n");
        }
        self.write(self.checkpoint_path(stack), content);
    }

    /// Changes the deployment as a person with a JSON tool would.
    pub fn edit_deployment(&self, stack: &str, edit: impl FnOnce(&mut Value)) {
        let mut checkpoint = self.checkpoint(stack);
        let mut members = checkpoint["checkpoint"].as_object_mut().unwrap().iter_mut();
        edit(members.find(|(key, _)| key.eq_ignore_ascii_case("latest")).unwrap().1);
        self.write_checkpoint(stack, format!("{checkpoint:#}\n"));
    }

    #[track_caller]
    pub fn deployment(&self, stack: &str) -> Value {
        deployment_of(&self.checkpoint(stack)).clone()
    }

    #[track_caller]
    pub fn resources(&self, stack: &str) -> Vec<Value> {
        self.deployment(stack)["resources"].as_array().cloned().unwrap_or_default()
    }

    /// The first entry with this name.
    #[track_caller]
    pub fn resource(&self, stack: &str, name: &str) -> Value {
        let found = self.resources(stack).into_iter().find(|resource| name_in(urn_of(resource)) == name);
        found.unwrap_or_else(|| panic!("{stack} has no {name}, only {:?}", self.names(stack)))
    }

    #[track_caller]
    pub fn urns(&self, stack: &str) -> Vec<String> {
        self.resources(stack).iter().map(|resource| urn_of(resource).to_owned()).collect()
    }

    /// The name of each entry in the file's order, the root's included.
    #[track_caller]
    pub fn names(&self, stack: &str) -> Vec<String> {
        self.urns(stack).iter().map(|urn| name_in(urn).to_owned()).collect()
    }

    pub fn lock_folder(&self, stack: &str) -> PathBuf {
        let organization = if self.is_legacy() { "" } else { "organization" };
        self.stored("locks").join(organization).join(self.place(stack))
    }

    /// The files that Pulumi would take for locks.
    pub fn lock_files(&self, stack: &str) -> Vec<PathBuf> {
        let entries = self.lock_folder(stack).read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
        let mut locks: Vec<_> =
            entries.filter(|path| path.is_file() && !path.to_str().unwrap().ends_with(".attrs")).collect();
        locks.sort();
        locks
    }

    /// Locks the stack as a `pulumi up` of `ops@runner` would. Removing the returned file unlocks it.
    pub fn place_foreign_lock(&self, stack: &str) -> PathBuf {
        self.write(self.lock_folder(stack).join(format!("{FOREIGN_LOCK_ID}.json")), FOREIGN_LOCK)
    }

    /// Removes every lock, as `pulumi cancel` does.
    pub fn remove_locks(&self, stack: &str) {
        self.lock_files(stack).into_iter().for_each(|lock| fs::remove_file(lock).unwrap());
    }

    /// The hash of every file in the backend, by relative path. Equal snapshots mean that nothing was written.
    pub fn snapshot(&self) -> BTreeMap<String, String> {
        let describe = |path: PathBuf| {
            let hash = ring::digest::digest(&ring::digest::SHA256, &fs::read(&path).unwrap());
            (path.strip_prefix(self.backend()).unwrap().display().to_string(), format!("{hash:?}"))
        };
        files_under(&self.backend()).into_iter().map(describe).collect()
    }

    fn is_legacy(&self) -> bool {
        let folder = self.backend().join(".pulumi");
        folder.join("stacks").exists() && !folder.join("meta.yaml").exists()
    }

    fn place(&self, stack: &str) -> String {
        if stack.contains('/') || self.is_legacy() { stack.to_owned() } else { format!("shop/{stack}") }
    }
}

/// A member whose name matches in any case, as in Go, or `null`.
pub fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    members.rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

/// The deployment in an export or a checkpoint of any version, or `null`.
pub fn deployment_of(document: &Value) -> &Value {
    let places = [field(document, "deployment"), field(field(document, "checkpoint"), "latest")];
    places.into_iter().find(|place| !place.is_null()).unwrap_or(field(document, "latest"))
}

fn urn_of(resource: &Value) -> &str {
    field(resource, "urn").as_str().unwrap_or_default()
}

fn name_in(urn: &str) -> &str {
    urn.splitn(4, "::").last().unwrap_or(urn)
}
