use serde_json::{Value, json};

use super::*;
use crate::state::{Resource, UNKNOWN_VALUE};
use crate::testing::state;

/// What Pulumi would print for a program whose resources are those of `new`.
fn preview(old: &Document, new: &Document) -> Preview {
    let before = |resource: &Resource| old.live_copy(resource.urn()).map(|id| old[id].to_value());
    let registered = new.resources().map(|it| {
        let (old, new) = (before(it), it.to_value());
        let changes = [("provider", "/provider"), ("zone", "/inputs/zone")].into_iter();
        let changes = changes.filter(|(_, at)| old.as_ref().is_some_and(|old| old.pointer(at) != new.pointer(at)));
        let reasons: Vec<&str> = changes.map(|(reason, _)| reason).collect();
        let op = match old {
            None => "create",
            Some(_) if reasons.is_empty() => "same",
            Some(_) => "replace",
        };
        json!({ "op": op, "urn": it.urn(), "oldState": old, "newState": new, "replaceReasons": reasons })
    });
    let gone = old.resources().rev().filter(|it| new.copies(it.urn()).is_empty());
    let deleted = gone.map(|it| json!({ "op": "delete", "urn": it.urn(), "oldState": it.to_value() }));
    let steps: Vec<Value> = registered.chain(deleted).collect();
    Preview::parse(&json!({ "steps": steps, "changeSummary": {} }).to_string()).unwrap()
}

/// The commands and the doubts, by names alone.
fn outline(old: &Document, new: &Document) -> String {
    let suggestion = suggest(old, &preview(old, new)).unwrap();
    assert!(suggestion.matches.iter().all(|it| new.live_copy(&it.to).is_some()), "{suggestion:?}");
    let commands = suggestion.matches.iter().flat_map(|it| &it.commands).map(|command| match command {
        Command::Rename { urn, name } => format!("{}={name}", urn.name()),
        Command::Retype { urn, new_type } => format!("{} is {new_type}", urn.name()),
        Command::Reparent { urn, parent, create_parent, .. } => {
            format!("{} in {}{}", urn.name(), if *create_parent { "new " } else { "" }, parent.name())
        }
        Command::ReplaceProvider { urn, new, create_provider, .. } => {
            format!("{} on {}{}", urn.name(), if *create_provider { "new " } else { "" }, new.name())
        }
    });
    let names = |urns: &[Urn]| urns.iter().map(Urn::name).collect::<Vec<_>>().join("+");
    let doubts =
        suggestion.doubts.iter().map(|it| format!("{:?} {}>{}", it.kind, names(&it.deleted), names(&it.created)));
    commands.chain(doubts).collect::<Vec<_>>().join(", ")
}

/// `n=1` is short for inputs that hold just that, and `?` for an unknown value.
fn terse(entries: &str) -> Document {
    let option = |option: &str| match option.strip_prefix("n=") {
        Some(value) => format!(r#"inputs:{{"x":{}}}"#, value.replace('?', &format!("\"{UNKNOWN_VALUE}\""))),
        None => option.to_owned(),
    };
    let entry = |entry: &str| match entry.trim_end_matches(')').split_once('(') {
        Some((name, options)) => format!("{name}({})", options.split(',').map(option).collect::<Vec<_>>().join(",")),
        None => entry.to_owned(),
    };
    state(&entries.split_whitespace().map(entry).collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn check(old: &str, new: &str, expected: &str) {
    assert_eq!(outline(&terse(old), &terse(new)), expected);
}

fn with_type(entries: &str, old: &str, new: &str) -> Document {
    Document::parse(terse(entries).to_text().replace(old, new)).unwrap()
}

#[test]
fn inputs_tell_which_is_which() {
    check("a(n=1) b(n=2)", "y(n=2) x(n=1)", "b=y, a=x");
    check(r#"a(n="[secret]")"#, "x(n=7)", "a=x");
    check("a(n=1)", "x(n=2)", "NearMiss a>x");
    check("a(n=1)", "", "Unmatched a>");
    check(r#"a(n="a-1234abc")"#, r#"x(n="x-9876fed")"#, "a=x");
}

#[test]
fn twins_are_not_guessed_unless_their_surroundings_differ() {
    check("a(n=1) b(n=1)", "x(n=1) y(n=1)", "Ambiguous a+b>x+y");
    check("a(n=1) b(n=2)", "x(n=?) y(n=2)", "Ambiguous a+b>x+y");
    check("a(n=1)", "x(n=1) y(n=1)", "Ambiguous a>x+y");
    check("C D a(parent=C) b(parent=D)", "C D x(parent=D) y(parent=C)", "b=x, a=y");
    check("p q a(dep=p) b(dep=q)", "p q x(dep=q) y(dep=p)", "b=x, a=y");
}

#[test]
fn an_unknown_input_must_come_from_the_same_resource() {
    let user = "a(n=5,dep=p,prop=p)";
    check(&format!("p(n=1) {user}"), "q(n=1) x(n=?,dep=q,prop=q)", "p=q, a=x");
    check(&format!("p(n=1) {user}"), "p(n=1) C(dep=p) Pq x(n=?,dep=Pq,prop=Pq)", "NearMiss a>x");
}

#[test]
fn another_provider_means_another_object() {
    check("P(id=1) P2(id=2) a(provider=P#1)", "P(id=1) P2(id=2) x(provider=P2#2)", "NearMiss a>x");
    check("P(id=1) a(provider=P#1)", "P2 x(provider=P2#1)", "P=P2, a=x");
}

#[test]
fn a_change_of_provider_is_a_command_unless_the_providers_conflict() {
    let on = |providers: &str, provider: &str| format!("{providers} a(provider={provider})");
    for (providers, expected) in [("P(id=1) P2(id=2,n=2)", "a on P2"), ("P(id=1,n=1) P2(id=2,n=2)", "Replaced a>")] {
        check(&on(providers, "P#1"), &on(providers, "P2#2"), expected);
    }
    let both = |provider: &str| format!("a(provider={provider}) b(provider={provider})");
    check(&format!("P(id=1) {}", both("P#1")), &format!("P(id=1) P2 {}", both("P2#2")), "a on new P2, b on P2");
}

#[test]
fn every_other_replacement_is_a_doubt() {
    check(r#"a(inputs:{"zone":1})"#, r#"a(inputs:{"zone":2})"#, "Replaced a>");
    check("P(id=1) a(provider=P#1)", "P(id=2) a(provider=P#2)", "Replaced a>");
    check("P(id=1) a(provider=P#1)", "P2 a(provider=P2#1)", "P=P2");
}

#[test]
fn old_copies_and_default_providers_are_accounted_for() {
    let default = r#"P(urn:"urn:pulumi:dev::shop::pulumi:providers:demo::default")"#;
    check(&format!("{default} a(delete)"), "", "Leftover a>, Leftover default>");
}

#[test]
fn a_doubt_has_the_commands_for_each_way_to_settle_it() {
    let candidates = |old: &str, new: &str| {
        let doubts = suggest(&terse(old), &preview(&terse(old), &terse(new))).unwrap().doubts;
        let verbs =
            |it: &Candidate| it.commands.iter().map(|it| format!("{it:?}")[..6].to_lowercase()).collect::<Vec<_>>();
        let shown = |it: &Candidate| format!("{}>{} {}", it.from.name(), it.to.name(), verbs(it).join("+"));
        doubts.iter().flat_map(|doubt| &doubt.candidates).map(shown).collect::<Vec<_>>()
    };
    assert_eq!(candidates("a(n=1)", "x(n=1) y(n=1)"), ["a>x rename", "a>y rename"]);
    let providers = "P(id=1,n=1) P2(id=2,n=2)";
    let old = format!("{providers} a(provider=P#1)");
    assert_eq!(candidates(&old, &format!("{providers} x(provider=P2#2)")), ["a>x rename+replac"]);
    assert_eq!(candidates(&old, &format!("{providers} a(provider=P2#2)")), ["a>a replac"]);
}

#[test]
fn components_are_known_by_their_children() {
    let two = |[first, second]: [&str; 2]| format!("{first} {second} a(parent={first},n=1) b(parent={second},n=2)");
    check(&two(["C1", "C2"]), &two(["D2", "D1"]), "C1=D2, C2=D1");
    let retyped = with_type("D a(parent=D,n=1) b(parent=D,n=3)", "index:Component", "index:Kind");
    assert_eq!(outline(&terse("C a(parent=C,n=1) b(parent=C,n=2)"), &retyped), "C=D, D is demo:index:Kind");
}

#[test]
fn new_parents_are_added_from_the_outside_in() {
    let nested = "stack C(parent=stack) D(parent=C) a(parent=D,n=1) b(parent=D,n=2)";
    check("stack a(parent=stack,n=1) b(parent=stack,n=2)", nested, "a in new C, a in new D, b in D");
    check("a(n=1)", "bucket(n=2) a(parent=bucket,n=1)", "Blocked a>a");
}

#[test]
fn a_taken_urn_on_the_way_is_avoided() {
    check("C a(n=1) x(n=2)", "C x(n=2) x(parent=C,n=1)", "a in C, a=x");
}

#[test]
fn only_a_kindred_type_is_a_new_name_for_the_old() {
    let retyped = |new: &str| outline(&terse("a(n=1)"), &with_type("a(n=1)", "index:Thing", new));
    assert_eq!(retyped("v2:ThingV2"), "a is demo:v2:ThingV2");
    assert_eq!(retyped("index:Queue"), "NearMiss a>a");
}

#[test]
fn many_resources_are_paired_by_their_inputs_rather_than_each_with_each() {
    let many = |name: &str| terse(&(0..1000).map(|n| format!("{name}{n}(n={n}) ")).collect::<String>());
    let expected: Vec<String> = (0..1000).map(|n| format!("a{n}=x{n}")).collect();
    assert_eq!(outline(&many("a"), &many("x")), expected.join(", "));
}

#[test]
fn a_preview_of_another_state_is_refused() {
    assert!(suggest(&state("b"), &preview(&state("a"), &state("x"))).is_err());
}

/// The moves when the program of `source` becomes the first of `programs`, and empty stacks get the others.
fn moves(source: &str, programs: &[&str]) -> String {
    let side = |(index, program): (usize, &&str)| {
        let in_stack =
            |entries| Document::parse(terse(entries).to_text().replace(":dev::", &format!(":s{index}::"))).unwrap();
        let document = in_stack(if index == 0 { source } else { "stack" });
        moves::Side { preview: preview(&document, &in_stack(program)), document }
    };
    let sides: Vec<_> = programs.iter().enumerate().map(side).collect();
    let line = |transfer: &moves::Transfer| {
        let (named, excluded) = transfer.selection(&sides[transfer.from].document);
        let excluded = excluded.iter().map(|urn| format!("-{}", urn.name()));
        let words: Vec<String> = named.iter().map(|urn| urn.name().to_owned()).chain(excluded).collect();
        format!("{} to {}", words.join(" "), transfer.to)
    };
    moves::transfers(&sides).iter().map(line).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_component_moves_without_the_children_that_stay_or_go_elsewhere() {
    let source = "C a(parent=C,n=1) b(parent=C,n=2) c(parent=C,n=3) dropped(parent=C,n=4)";
    assert_eq!(moves(source, &["b(n=2)", "stack C a(parent=C,n=1)", "stack c(n=3)"]), "C -b -c to 1, c to 2");
}

#[test]
fn only_a_sure_match_moves() {
    assert_eq!(moves("stack a(n=1)", &["stack", "stack renamed(n=1)"]), "a to 1");
    assert_eq!(moves("stack b a(n=1,prop=b)", &["stack b", "stack a"]), "a to 1");
    let in_region = |region| format!("stack P(id=1,n={region}) a(provider=P#1,n=1)");
    assert_eq!(moves(&in_region(1), &["stack", &in_region(1)]), "a to 1");
    for (source, programs) in [
        (&*in_region(1), &["stack", &*in_region(2)][..]),
        ("stack a(n=1)", &["stack", "stack a(n=2)"]),
        ("stack a(n=1)", &["stack", "stack a"]),
        ("stack a", &["stack", "stack b"]),
        ("stack a(n=1)", &["stack a(n=1)", "stack a(n=1)"]),
        ("stack a(n=1)", &["stack", "stack a(n=1)", "stack a(n=1)"]),
        ("stack a(n=1)", &["stack b(n=1)", "stack c(n=1)"]),
    ] {
        assert_eq!(moves(source, programs), "", "{programs:?}");
    }
}
