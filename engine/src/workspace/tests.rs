use std::fs;

use tempfile::TempDir;

use super::*;

/// A home folder, with the working directory at `shop/src`.
struct Machine(TempDir);

impl Machine {
    fn with_project() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        machine.write("shop/Pulumi.yaml", "name: shop\nruntime: python\n");
        machine
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    fn discover(&self, variables: &[(&str, &str)]) -> Result<Workspace, WorkspaceError> {
        let environment = Environment::new(self.path("shop/src")).with("HOME", self.0.path());
        Workspace::discover(&variables.iter().fold(environment, |all, (name, value)| all.with(name, value)))
    }

    fn backend(&self, variables: &[(&str, &str)]) -> String {
        self.discover(variables).unwrap().backend_url().unwrap().to_string()
    }

    fn selected(&self, variables: &[(&str, &str)], backend: &str) -> Option<String> {
        let stack = self.discover(variables).unwrap().selected_stack(&BackendUrl::new(backend)).unwrap();
        stack.map(|stack| stack.to_string())
    }

    fn select(&self, backend: &str, stack: &str) -> PathBuf {
        self.select_for(SelectionReader::Current, backend, stack)
    }

    fn select_for(&self, reader: SelectionReader, backend: &str, stack: &str) -> PathBuf {
        let stack = StackId::new("shop".parse().unwrap(), stack.parse().unwrap());
        self.discover(&[]).unwrap().select(&BackendUrl::new(backend), &stack, reader).unwrap();
        fs::read_dir(self.path(".pulumi/workspaces")).unwrap().next().unwrap().unwrap().path()
    }

    fn settings_path(&self) -> PathBuf {
        self.discover(&[]).unwrap().settings_path(&"dev".parse().unwrap()).unwrap()
    }
}

#[test]
fn the_backend_comes_from_the_variable_then_the_project_then_the_login() {
    let machine = Machine::with_project();
    assert_eq!(machine.backend(&[]), "https://api.pulumi.com");
    machine.write(".pulumi/credentials.json", r#"{"current":"file://login"}"#);
    assert_eq!(machine.backend(&[("PULUMI_BACKEND_URL", "")]), "file://login");
    machine.write("shop/src/elsewhere/credentials.json", r#"{"current":"file://elsewhere"}"#);
    assert_eq!(machine.backend(&[("PULUMI_CREDENTIALS_PATH", "elsewhere")]), "file://elsewhere");
    machine.write("shop/Pulumi.yaml", "name: shop\nbackend:\n  url: file://project\n");
    assert_eq!(machine.backend(&[]), "file://project");
    assert_eq!(machine.backend(&[("PULUMI_BACKEND_URL", "file://variable")]), "file://variable");
}

#[test]
fn encrypted_credentials_are_not_taken_for_pulumi_cloud() {
    let machine = Machine::with_project();
    machine.write(".pulumi/credentials.json", r#"{"$pulumiSecureStore":{"version":1}}"#);
    let error = machine.discover(&[]).unwrap().backend_url().unwrap_err();
    assert!(matches!(error, WorkspaceError::EncryptedCredentials { .. }));
}

#[test]
fn the_nearest_project_wins_and_json_beats_yaml() {
    let machine = Machine::with_project();
    machine.write("Pulumi.json", r#"{"name":"outer"}"#);
    assert_eq!(machine.settings_path(), machine.path("shop/Pulumi.dev.yaml"));
    machine.write("shop/Pulumi.json", r#"{"name":"inner"}"#);
    assert_eq!(machine.settings_path(), machine.path("shop/Pulumi.dev.json"));
    assert_eq!(machine.discover(&[]).unwrap().project().unwrap().name_as_written(), "inner");
}

#[test]
fn settings_may_live_in_another_folder() {
    let machine = Machine::with_project();
    for (line, expected) in [
        ("stackConfigDir: stacks", "shop/stacks/Pulumi.dev.yaml"),
        ("config: old", "shop/old/Pulumi.dev.yaml"),
        ("config: {size: {default: 1}, 2: [null]}", "shop/Pulumi.dev.yaml"),
    ] {
        machine.write("shop/Pulumi.yaml", format!("name: shop\n{line}\n"));
        assert_eq!(machine.settings_path(), machine.path(expected));
    }
}

#[test]
fn a_project_file_is_read_however_it_was_saved() {
    let machine = Machine::with_project();
    let text = "\u{FEFF}name: 2024\r\nbackend:\r\n  url: file://~\r\nresources:\r\n  a: ${b.c}\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        machine.write("shop/Pulumi.yaml", bytes);
        assert_eq!(machine.backend(&[]), "file://~");
    }
}

#[test]
fn a_damaged_project_file_is_named_but_not_quoted() {
    let machine = Machine::with_project();
    for text in [
        "",
        "runtime: go\n",
        "name: shop\nbackend: postgres://u:hunter2@h\n",
        "name: shop\nbackend: {url: 'postgres://u:hunter2@h'\n",
    ] {
        machine.write("shop/Pulumi.yaml", text);
        let message = machine.discover(&[]).unwrap_err().to_string();
        assert!(message.contains("Pulumi.yaml is malformed") && !message.contains("hunter2"), "{message}");
    }
}

#[test]
fn the_variable_wins_then_this_backends_selection_then_an_old_pulumis() {
    let machine = Machine::with_project();
    assert_eq!(machine.selected(&[], "file://a"), None);
    machine.select("file://a", "dev");
    machine.select_for(SelectionReader::Old, "file://b", "prod");
    assert_eq!(machine.selected(&[], "file://a").unwrap(), "organization/shop/dev");
    assert_eq!(machine.selected(&[], "file://c").unwrap(), "organization/shop/prod");
    assert_eq!(machine.selected(&[("PULUMI_STACK", "qa")], "file://a").unwrap(), "qa");
    assert_eq!(machine.selected(&[("PULUMI_STACK", "")], "file://a"), None);
}

#[test]
fn selecting_keeps_other_keys_and_mends_a_damaged_file() {
    let machine = Machine::with_project();
    let path = machine.select("file://a", "dev");
    fs::write(&path, r#"{"stack":"old","other":1}"#).unwrap();
    machine.select("file://a", "dev");
    assert_eq!(file::read_object(&path).unwrap()["other"], 1);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    fs::write(&path, "{").unwrap();
    let damaged = machine.discover(&[]).unwrap().selected_stack(&BackendUrl::new("file://a"));
    assert!(matches!(damaged, Err(WorkspaceError::Selection { .. })));
    machine.select("file://a", "dev");
    assert_eq!(machine.selected(&[], "file://a").unwrap(), "organization/shop/dev");
}

#[test]
fn a_selection_changes_nothing_on_other_backends() {
    let machine = Machine::with_project();
    let path = machine.select("file://a", "dev");
    assert_eq!(machine.selected(&[], "file://b"), None);
    fs::write(&path, r#"{"stack":"qa"}"#).unwrap();
    machine.select("file://a", "prod");
    assert_eq!(machine.selected(&[], "file://b").unwrap(), "qa");
}

#[test]
fn a_final_slash_counts_except_in_pulumi_cloud() {
    let machine = Machine::with_project();
    let path = machine.select("https://cloud.test/", "dev");
    assert_eq!(file::read_object(&path).unwrap()["stacks"]["https://cloud.test"], "organization/shop/dev");
    assert_eq!(machine.selected(&[], "https://cloud.test/").unwrap(), "organization/shop/dev");
    machine.select("s3://state/", "dev");
    assert_eq!(machine.selected(&[], "s3://state"), None);
}

#[test]
fn unselecting_keeps_other_backends_and_leaves_no_empty_file() {
    let machine = Machine::with_project();
    let unselect = |backend| machine.discover(&[]).unwrap().unselect(&BackendUrl::new(backend)).unwrap();
    machine.select("file://a", "dev");
    let path = machine.select_for(SelectionReader::Old, "file://b", "prod");
    assert!(unselect("file://b") && !unselect("file://b"));
    assert_eq!(machine.selected(&[], "file://a").unwrap(), "organization/shop/dev");
    assert!(unselect("file://a") && !path.exists());
}

#[test]
fn every_project_file_that_pulumi_loads_is_read() {
    let machine = Machine::with_project();
    let head = "name: shop\nbackend: {url: 'file://here'}\n";
    let aliases: String = (0..1000).map(|number| format!("  key{number}: *tags\n")).collect();
    for text in [
        format!("{head}---\n"),
        format!("---\n{head}...\n---\nname: other\n"),
        format!("{head}variables:\n  tags: &tags {{team: web}}\n{aliases}"),
        format!("{head}config:\n  most: {{default: .inf}}\n  none: .nan\n  big: 1e999\n  [1, 2]: !odd x\n"),
        "shared: &b {url: 'file://here'}\nname: shop\nbackend: *b\n".to_owned(),
        "a: &a {url: 'file://here'}\nb: &b {url: no}\nname: shop\nbackend: &c {<<: [*c, *a, *b]}\n".to_owned(),
        head.replace("shop", "my app"),
    ] {
        machine.write("shop/Pulumi.yaml", &text);
        assert_eq!(machine.backend(&[]), "file://here", "{text}");
    }
    machine
        .write("shop/Pulumi.json", "{\n\t\"name\": \"\\ud83d\\ude80\\/\",\n\t\"backend\":{\"url\":\"file://json\"}\n}");
    assert_eq!(machine.backend(&[]), "file://json");
}

#[test]
fn a_projects_name_cannot_lead_the_selection_elsewhere() {
    let machine = Machine::with_project();
    machine.write("shop/Pulumi.yaml", "name: ../my app\n");
    assert!(machine.select("file://a", "dev").is_file());
    assert!(machine.discover(&[]).unwrap().project().unwrap().name().is_err());
}
