//! State files from public projects, in the folder that `SUTURE_CORPUS` names.
//!
//! Some name Pulumi Cloud as their key service. Give Pulumi only [`export_without_secrets`].

use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

use super::state::{SECRET, SIGNATURE};
use super::{deployment_of, field, files_under};

pub struct CorpusFile {
    pub name: String,
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// Whether Pulumi 3.125 accepts it, by the corpus's SOURCES.md. It has no verdict on version 4.
    pub is_valid: Option<bool>,
}

/// Every file of the corpus, by name.
pub fn files() -> Vec<CorpusFile> {
    let folder = PathBuf::from(env::var_os("SUTURE_CORPUS").expect("SUTURE_CORPUS names the corpus's folder"));
    let sources = fs::read_to_string(folder.join("SOURCES.md")).expect("the corpus has a SOURCES.md");
    let load = |path: PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap().to_owned();
        let row = sources.lines().find(|line| line.starts_with(&format!("| `{name}`")));
        let verdict = row.unwrap_or_else(|| panic!("SOURCES.md lacks {name}")).rsplit('|').nth(1).unwrap().trim();
        let is_valid = (verdict != "n/a").then_some(verdict == "valid");
        CorpusFile { name, bytes: fs::read(&path).unwrap(), path, is_valid }
    };
    let is_state = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "json");
    let files: Vec<_> = files_under(&folder).into_iter().filter(is_state).map(load).collect();
    assert!(!files.is_empty(), "{} holds no state files", folder.display());
    files
}

impl CorpusFile {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap()
    }

    /// The project and the stack in the first URN, if there is a resource.
    pub fn project_and_stack(&self) -> Option<(String, String)> {
        let document = self.json();
        let urn = field(&field(deployment_of(&document), "resources")[0], "urn").as_str()?;
        let mut parts = urn.strip_prefix("urn:pulumi:")?.split("::");
        let stack = parts.next()?.to_owned();
        Some((parts.next()?.to_owned(), stack))
    }
}

/// An export of any state, with no secrets provider and a plain string for each secret.
pub fn export_without_secrets(document: &Value) -> Value {
    let mut deployment = deployment_of(document).clone();
    strip_secrets(&mut deployment);
    json!({ "version": field(document, "version").as_u64().unwrap_or(0).max(1), "deployment": deployment })
}

/// Does the same in place, in any envelope.
pub fn strip_secrets(value: &mut Value) {
    match value {
        Value::Object(members) if members.get(SIGNATURE).is_some_and(|kind| kind == SECRET) => *value = "secret".into(),
        Value::Object(members) => {
            members.retain(|key, _| !key.eq_ignore_ascii_case("secrets_providers"));
            members.values_mut().for_each(strip_secrets);
        }
        Value::Array(items) => items.iter_mut().for_each(strip_secrets),
        _ => {}
    }
}
