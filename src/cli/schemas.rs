//! The files in `schemas/`, made from our types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;
use suture_engine::edit::Buffer;
use suture_engine::state::schema;
use suture_engine::transaction::Record;

use crate::app::failure::FailureOutput;
use crate::cli::generated::assert_folder_is_current;
use crate::commands::{stack, state};
use crate::write::WriteOutcome;

fn titled<T: JsonSchema>(settings: SchemaSettings, title: &str) -> Value {
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["title"] = title.into();
    schema
}

/// The schema of `suture WORDS --json`, with its file's name.
fn output<T: JsonSchema>(words: &str) -> (String, Value) {
    let schema = titled::<T>(SchemaSettings::draft07().for_serialize(), &format!("suture {words} --json"));
    (words.replace(" --", " ").replace(' ', "-"), schema)
}

#[test]
fn the_schemas_are_current() {
    let written = titled::<WriteOutcome>(SchemaSettings::draft07().for_serialize(), "A writing command's --json");
    let schemas = [
        ("checkpoint".to_owned(), schema::checkpoint()),
        ("export".to_owned(), schema::export()),
        (Buffer::SCHEMA_FILE.replace(".schema.json", ""), schema::edit_buffer()),
        ("journal-record".to_owned(), titled::<Record>(SchemaSettings::draft07(), "suture journal record")),
        ("write".to_owned(), written),
        ("error".to_owned(), titled::<FailureOutput>(SchemaSettings::draft07().for_serialize(), "A failure's --json")),
        output::<stack::unlock::Unlocked>("cancel"),
        output::<stack::show::ShownStack<'_>>("stack"),
        output::<Vec<stack::history::HistoryEntry>>("stack history"),
        output::<stack::lock::HeldLock>("stack lock"),
        output::<Vec<stack::locks::ListedLock>>("stack locks"),
        output::<Vec<stack::ls::ListedStack>>("stack ls"),
        output::<BTreeMap<String, Value>>("stack output"),
        output::<stack::unlock::Unlocked>("stack unlock"),
        output::<state::diff::DiffOutput>("state diff"),
        output::<state::drift::DriftOutput>("state drift"),
        output::<state::drift::FleetDrift>("state drift --all-stacks"),
        output::<state::get::ShownResource<'_>>("state get"),
        output::<Vec<state::list::ListedResource>>("state list"),
        output::<Vec<state::log::LogEntry>>("state log"),
        output::<Vec<crate::ui::diff::ShownRevision>>("state log resource"),
        output::<state::pending::list::PendingList>("state pending list"),
        output::<state::recover::Recovery>("state recover"),
        output::<state::suggest::Suggested<'_>>("state suggest"),
        output::<state::upgrade::backend::UpgradeOutcome>("state upgrade"),
        output::<state::verify::Verdict>("state verify"),
    ];
    let files = schemas.map(|(name, schema)| (format!("{name}.schema.json"), format!("{schema:#}\n")));
    assert_folder_is_current("schemas", files);
}
