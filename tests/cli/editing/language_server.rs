//! `suture lsp`, with a client of our own.

use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::edit;
use crate::support::{Sandbox, State, reference};

/// An editor with one file open.
struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    uri: String,
    text: String,
    version: u64,
    diagnostics: Vec<Value>,
}

impl Client {
    fn open(sandbox: &Sandbox, path: &Path) -> Self {
        let mut server =
            sandbox.suture(["lsp"]).into_command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (output, uri) = (BufReader::new(server.stdout.take().unwrap()), format!("file://{}", path.display()));
        let mut client = Self { server, output, uri, text: sandbox.read(path), version: 1, diagnostics: vec![] };
        client.request("initialize", json!({ "capabilities": {} })).unwrap();
        let document = json!({ "uri": client.uri, "languageId": "json", "version": 1, "text": client.text });
        client.notify("textDocument/didOpen", json!({ "textDocument": document }));
        client
    }

    fn of(sandbox: &Sandbox) -> Self {
        Self::open(sandbox, &sandbox.checkpoint_path("dev"))
    }

    fn exchange(&mut self, message: impl Into<Message>) -> Message {
        message.into().write(self.server.stdin.as_mut().unwrap()).unwrap();
        Message::read(&mut self.output).unwrap().unwrap()
    }

    fn notify(&mut self, method: &str, params: Value) {
        let Message::Notification(published) = self.exchange(Notification::new(method.to_owned(), params)) else {
            panic!()
        };
        assert_eq!(published.params["version"], self.version);
        self.diagnostics = published.params["diagnostics"].as_array().unwrap().clone();
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let Message::Response(response) = self.exchange(Request::new(1.into(), method.to_owned(), params)) else {
            panic!()
        };
        response.response_result.map_err(|error| error.message)
    }

    /// Asks about the place just after the last `needle` in the text.
    fn ask(&mut self, method: &str, needle: &str, mut params: Value) -> Result<Value, String> {
        let position = position(&self.text, self.text.rfind(needle).unwrap() + needle.len());
        params["range"] = json!({ "start": position, "end": position });
        (params["textDocument"], params["position"]) = (json!({ "uri": self.uri }), position);
        self.request(&format!("textDocument/{method}"), params)
    }

    fn apply(&mut self, edits: &Value) {
        let (mut changes, old) = (Vec::new(), self.text.clone());
        for edit in edits.as_array().unwrap().iter().rev() {
            self.text.replace_range(span(&old, &edit["range"]), edit["newText"].as_str().unwrap());
            changes.push(json!({ "range": edit["range"], "text": edit["newText"] }));
        }
        self.version += 1;
        let document = json!({ "uri": self.uri, "version": self.version });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
    }

    fn accept(&mut self, workspace_edit: &Value) {
        self.apply(&workspace_edit["changes"][&self.uri].clone());
    }

    fn type_over(&mut self, old: &str, new: &str) {
        let start = self.text.rfind(old).unwrap();
        let range = json!({ "start": position(&self.text, start), "end": position(&self.text, start + old.len()) });
        self.apply(&json!([{ "range": range, "newText": new }]));
    }

    /// Each diagnostic's code, and the text that it marks.
    fn marks(&self) -> Vec<(&str, &str)> {
        self.diagnostics
            .iter()
            .map(|it| (it["code"].as_str().unwrap_or(""), &self.text[span(&self.text, &it["range"])]))
            .collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.wait().unwrap();
    }
}

fn position(text: &str, offset: usize) -> Value {
    let (line, last) = text[..offset].split('\n').enumerate().last().unwrap();
    json!({ "line": line, "character": last.encode_utf16().count() })
}

fn span(text: &str, range: &Value) -> std::ops::Range<usize> {
    let [start, end] = [&range["start"], &range["end"]].map(|position| {
        let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
        let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
        start + String::from_utf16(&text[start..].encode_utf16().take(character).collect::<Vec<_>>()).unwrap().len()
    });
    start..end
}

pub fn quoted(text: String) -> String {
    json!(text).to_string()
}

pub fn shop(name: &str) -> State {
    let state = State::new().provider("P🚀", "1").custom(name).id("x").uses("P🚀").protect();
    state.custom("B").depends_on([name]).output("link", reference(&format!("@{name}")))
}

#[test]
fn diagnostics_are_the_findings_of_verify_and_follow_the_typing() {
    let state = shop("clé").custom("C").depends_on(["gone"]).set("protcet", true).custom("D").pending("creating");
    let sandbox = Sandbox::with(&state.clone().minified());
    let mut client = Client::of(&sandbox);
    let gone = quoted(state.urn("gone"));
    assert_eq!(
        client.marks(),
        [("missing-dependency", &*gone), ("misspelt-key", "\"protcet\""), ("pending-operation", "{")]
    );
    let verdict = sandbox.suture(["state", "verify", "--json"]).code(10).json();
    let messages = |list: &[Value]| list.iter().map(|item| item["message"].clone()).collect::<Vec<_>>();
    assert_eq!(messages(&client.diagnostics), messages(verdict["findings"].as_array().unwrap()));

    client.type_over("::gone", "::clé");
    client.type_over("\"protcet\":true", "\"protect\":yes");
    assert_eq!(client.marks(), [("", "yes")]);
    client.type_over("yes", "true");
    assert_eq!(client.marks(), [("pending-operation", "{")]);

    assert!(client.request("textDocument/unheardOf", json!({})).is_err());
    assert!(client.request("textDocument/hover", json!(7)).is_err());
    client.request("shutdown", Value::Null).unwrap();
    assert!(client.server.wait().unwrap().success());
}

#[test]
fn urns_are_followed_described_listed_and_renamed() {
    for style in [|state| state, State::minified] {
        let state = style(shop("clé"));
        let sandbox = Sandbox::with(&state);
        let mut client = Client::of(&sandbox);
        let found = client.ask("definition", "P🚀::", json!({})).unwrap();
        assert_eq!(span(&client.text, &found[0]["range"]).start, client.text.find(&quoted(state.urn("P🚀"))).unwrap());
        let found = client.ask("references", "::cl", json!({ "context": { "includeDeclaration": false } })).unwrap();
        let marked: Vec<_> =
            found.as_array().unwrap().iter().map(|it| &client.text[span(&client.text, &it["range"])]).collect();
        assert_eq!(marked, [&quoted(state.urn("clé")); 2]);

        let hover = client.ask("hover", "::cl", json!({})).unwrap();
        let summary = "clé\ntype: demo:index:Thing\nid: x\nprotect: true\ndependents: 1\n  B (dependencies)";
        assert_eq!(hover["contents"]["value"], summary);
        let outline = client.ask("documentSymbol", "{", json!({})).unwrap();
        assert_eq!(
            Vec::from_iter(outline.as_array().unwrap().iter().map(|it| &it["name"])),
            ["shop-dev", "P🚀", "clé", "B"]
        );

        assert_eq!(client.ask("prepareRename", "::cl", json!({})).unwrap()["placeholder"], "clé");
        assert!(client.ask("rename", "::cl", json!({ "newName": "B" })).unwrap_err().contains("cannot become"));
        let renamed = client.ask("rename", "::cl", json!({ "newName": "clè🚀" })).unwrap();
        client.accept(&renamed);
        assert_eq!((&client.text, client.marks()), (&style(shop("clè🚀")).checkpoint(), vec![]));
    }
}

#[test]
fn a_urn_completes_in_a_text_that_does_not_parse_yet() {
    let state = shop("clé");
    let sandbox = Sandbox::with(&state);
    let mut client = Client::of(&sandbox);
    assert_eq!(client.ask("completion", "\"id-", json!({})).unwrap(), Value::Null);
    client.type_over("\"id-B\",", "\"id-B\", \"provider\": \"");
    let list = client.ask("completion", "\"provider\": \"", json!({})).unwrap();
    let [only] = list["items"].as_array().unwrap().as_slice() else { panic!("{list}") };
    client.apply(&json!([only["textEdit"]]));
    client.type_over("::1\"", "::1\", \"replaceWith\": [\"CL\"],");
    let list = client.ask("completion", "[\"CL", json!({})).unwrap();
    client.apply(&json!([list["items"][0]["textEdit"]]));
    assert!(client.text.contains(&format!("[{}],", quoted(state.urn("clé")))));
    assert_eq!(client.marks(), [("wrong-features", "3")]);
}

#[test]
fn quick_fixes_are_the_repairs_and_their_choices() {
    let sandbox =
        Sandbox::with(&State::new().custom("B").depends_on(["A"]).custom("A").custom("X").id("1").custom("X").id("2"));
    let mut client = Client::of(&sandbox);
    while let Some(diagnostic) = client.diagnostics.first().cloned() {
        let params = json!({ "textDocument": { "uri": client.uri }, "range": diagnostic["range"] });
        let actions = client.request("textDocument/codeAction", params).unwrap();
        let is_wanted = |action: &&Value| {
            let title = action["title"].as_str().unwrap();
            action["isPreferred"] == true || title.starts_with("keep 2, and forget")
        };
        client.accept(&actions.as_array().unwrap().iter().find(is_wanted).unwrap()["edit"]);
    }
    assert_eq!(client.text, State::new().custom("A").custom("B").depends_on(["A"]).custom("X").id("2").checkpoint());
}

#[test]
fn a_partial_buffer_is_checked_against_the_rest_of_its_stack() {
    let state = shop("clé").custom("C").depends_on(["B"]);
    let sandbox = Sandbox::with(&state);
    edit(&sandbox, r#"cp -r "$(dirname "$1")" desk"#).args(["B"]).ok();
    let mut client = Client::open(&sandbox, &sandbox.project().join("desk/dev.suture.jsonc"));
    assert_eq!(client.marks(), []);

    let (found, whole) = (client.ask("definition", "::cl", json!({})).unwrap(), sandbox.read("desk/state.json"));
    assert!(found[0]["uri"].as_str().unwrap().ends_with("desk/state.json"));
    assert_eq!(span(&whole, &found[0]["range"]).start, whole.find(&quoted(state.urn("clé"))).unwrap());
    assert_eq!(client.ask("references", "::B", json!({})).unwrap().as_array().unwrap().len(), 1);

    let before = client.text.replace("\"id-B\",", "\"id-B\", // mine");
    let gone = quoted(state.urn("gone"));
    client.type_over("\"id-B\",", &format!("\"id-B\", // mine\n\"deletedWith\": {gone},"));
    assert_eq!(client.marks(), [("missing-dependency", &*gone)]);
    let actions = client.ask("codeAction", "::gone", json!({})).unwrap();
    client.accept(&actions[0]["edit"]);
    assert_eq!(client.text, before);

    client.type_over("\"type\"", &format!("/* a\n*/ \"deletedWith\": {gone}, /* b\n*/ \"type\""));
    let actions = client.ask("codeAction", "::gone", json!({})).unwrap();
    client.accept(&actions[0]["edit"]);
    assert_eq!(client.marks(), []);

    client.type_over("\"custom\"", "\"protcet\": true, \"custom\"");
    assert_eq!(client.marks(), [("", "\"protcet\"")]);
    let renamed = client.ask("rename", "::B", json!({ "newName": "Z" })).unwrap();
    client.accept(&renamed);
    assert_eq!(client.marks(), [("", "\"protcet\"")]);
}

#[test]
fn a_rename_in_a_checkpoint_is_refused_if_a_secret_may_hold_the_urn() {
    let state = State::new().custom("first");
    let held = crate::support::secret(crate::support::reference(&state.urn("first")));
    let sandbox = Sandbox::with(&state.custom("B").depends_on(["first"]).input("x", held));
    let refusal = Client::of(&sandbox).ask("rename", "::first", json!({ "newName": "Z" })).unwrap_err();
    assert!(refusal.contains("a secret of B"), "{refusal}");
}

#[test]
fn every_bad_line_of_a_plan_is_marked_as_apply_would_refuse_it() {
    let sandbox = Sandbox::with(&shop("clé"));
    let rows = [
        "# a comment",
        "renam 🚀 B",
        "protect B; ls",
        "rename clé \\",
        "  x",
        "list",
        "taint B --dry-run",
        "delete 'B",
    ];
    for (mark, end) in [("", "\n"), ("\u{FEFF}", "\r\n")] {
        let mut client = Client::open(&sandbox, &sandbox.write("a.plan", format!("{mark}{}", rows.join(end))));
        assert_eq!(client.marks(), [1, 2, 5, 6, 7].map(|row| ("", rows[row])));
        assert!(client.diagnostics[0]["message"].as_str().unwrap().contains("'rename'"));
        assert_eq!(client.ask("hover", "renam", json!({})).unwrap(), Value::Null);
        for (old, new) in [("renam 🚀 B", ""), ("; ls", ""), ("list", ""), (" --dry-run", ""), ("delete 'B", "")] {
            sandbox.write("a.plan", &client.text);
            sandbox.words("state apply a.plan --dry-run").code(2);
            client.type_over(old, new);
        }
        assert_eq!(client.marks(), []);
        sandbox.write("a.plan", &client.text);
        sandbox.words("state apply a.plan --dry-run").ok();
    }
}

#[test]
fn verbs_flags_stacks_and_resources_complete_in_a_plan() {
    let sandbox = Sandbox::with(&shop("my clé")).and(&State::of("prod").custom("mine"));
    // The text before the cursor and after it, and the text once each offer is taken.
    let offers = |before: &str, after: &str| {
        let mut client = Client::open(&sandbox, &sandbox.write("plans/a.plan", format!("{before}{after}")));
        let list = client.ask("completion", before, json!({})).unwrap();
        let taken = |item: &Value| {
            let mut text = client.text.clone();
            text.replace_range(
                span(&client.text, &item["textEdit"]["range"]),
                item["textEdit"]["newText"].as_str().unwrap(),
            );
            text
        };
        list["items"].as_array().into_iter().flatten().map(taken).collect::<Vec<_>>()
    };
    assert_eq!(offers("pulumi state unp", ""), ["pulumi state unprotect"]);
    let verbs = offers("#\n", "");
    assert!(
        ["rename", "move", "repair", "pending"].iter().all(|verb| verbs.contains(&format!("#\n{verb}"))),
        "{verbs:?}"
    );
    assert!(
        ["list", "undo", "apply", "restore", "help"].iter().all(|verb| !verbs.contains(&format!("#\n{verb}"))),
        "{verbs:?}"
    );
    assert_eq!(offers("delete B --keep", ""), ["delete B --keep-dependents"]);
    assert_eq!(offers("move B --dest p", ""), ["move B --dest prod"]);
    assert_eq!(offers("bad 'line\nprotect \\\n  m", ""), ["bad 'line\nprotect \\\n  'my clé'"]);
    assert_eq!(offers("protect 'my c", "' B"), ["protect 'my clé' B"]);
    assert_eq!(offers("protect m", " -s prod"), ["protect mine -s prod"]);
    assert_eq!(offers("protect B # m", ""), [""; 0]);
}

#[test]
fn with_no_stack_selected_a_plan_completes_from_the_only_one() {
    let mut sandbox = Sandbox::with(&shop("clé"));
    sandbox.unset_env("PULUMI_STACK");
    let mut client = Client::open(&sandbox, &sandbox.write("a.plan", "protect c"));
    assert_eq!(client.ask("completion", "protect c", json!({})).unwrap()["items"][0]["label"], "clé");
}
