use serde_json::{Value, json};

use super::*;
use crate::json::Node;
use crate::state::{Feature, Field, Site};
use crate::testing::{entry, names, state, urn};
use crate::verify::{Scope, errors};

/// A state of the stack `net`.
fn net(entries: &str) -> Document {
    Document::parse(state(entries).to_text().replace("pulumi:dev::", "pulumi:net::")).unwrap()
}

fn options() -> MoveOptions {
    MoveOptions::new(StackId::new("shop".parse().unwrap(), "net".parse().unwrap()))
}

fn attempt(
    source: &mut Document,
    destination: &mut Document,
    chosen: &str,
    options: &MoveOptions,
) -> Result<Moved, MoveError> {
    let chosen: Vec<_> = chosen.split(' ').map(|name| entry(source, name)).collect();
    Move::detach_excluded(source, &chosen, options)?;
    let moved = Move::plan(source, destination, &chosen, options)?.apply(source, destination, MoveKeys::default())?;
    assert!([source, destination].iter().all(|side| errors(side, &Scope::new(None)).is_empty()));
    Ok(moved)
}

/// Moves `chosen`, and compares both sides as Pulumi would read them.
#[track_caller]
fn check(before: [&str; 2], chosen: &str, options: &MoveOptions, after: [&str; 2]) -> Moved {
    let (mut source, mut destination) = (state(before[0]), net(before[1]));
    let moved = attempt(&mut source, &mut destination, chosen, options).unwrap();
    let read = |document: &Document| -> Value { serde_json::from_str(&document.to_text()).unwrap() };
    assert_eq!(read(&source), read(&state(after[0])));
    assert_eq!(read(&destination), read(&net(after[1])));
    moved
}

fn refusal(before: [&str; 2], chosen: &str, options: &MoveOptions) -> MoveError {
    let (mut source, mut destination) = (state(before[0]), net(before[1]));
    let error = attempt(&mut source, &mut destination, chosen, options).unwrap_err();
    assert!(source.is_identical(&state(before[0])) && destination.is_identical(&net(before[1])));
    error
}

#[test]
fn a_subtree_moves_with_its_copies_edges_and_a_copy_of_its_provider() {
    let subtree = "a(parent=D,provider=P#1,protect) a(parent=D,id=old,delete) b(parent=D,dep=a,prop=a,deletedWith=a,replaceWith=a,ref=a)";
    check(
        [&format!("stack P(id=1) C(parent=stack) D(parent=C) {subtree}"), "stack"],
        "D",
        &options(),
        ["stack P(id=1) C(parent=stack)", &format!("stack P(id=1) D(parent=stack) {subtree}")],
    );
}

#[test]
fn every_kind_of_edge_is_cut_on_both_sides_and_listed() {
    for site in ["dep", "deletedWith", "replaceWith"] {
        let moved =
            check([&format!("a b({site}=a) c({site}=b)"), "stack"], "b", &options(), ["a c", "stack b(parent=stack)"]);
        let cut: Vec<_> = moved.cut.iter().map(|edge| (edge.from.name(), edge.to.name())).collect();
        assert_eq!(cut, [("b", "a"), ("c", "b")]);
    }
    let (mut source, mut destination) = (state("a b(prop=a)"), net("stack"));
    assert_eq!(
        attempt(&mut source, &mut destination, "a", &options()).unwrap().cut[0].sites,
        [Site::PropertyDependency]
    );
}

#[test]
fn references_name_where_a_resource_is_and_come_back_with_it() {
    let before = state("stack a(parent=stack,ref=b) b(parent=stack,ref=a)");
    let (mut source, mut destination) = (before.clone(), net("stack"));
    assert_eq!(attempt(&mut source, &mut destination, "b", &options()).unwrap().crossing.len(), 2);
    assert!(source.to_text().contains("net::shop::demo:index:Thing::b"));
    let back = MoveOptions::new(StackId::new("shop".parse().unwrap(), "dev".parse().unwrap()));
    attempt(&mut destination, &mut source, "b", &back).unwrap();
    assert_eq!(source.to_text(), before.to_text());
}

#[test]
fn parents_come_on_request_and_bring_their_other_children() {
    let options = MoveOptions { include_parents: true, ..options() };
    let family = "C(parent=stack) a(parent=C) b(parent=C)";
    check(
        [&format!("stack {family} c(parent=stack)"), "stack"],
        "a",
        &options,
        ["stack c(parent=stack)", &format!("stack {family}")],
    );
}

#[test]
fn the_root_stays_and_an_empty_destination_gets_one() {
    let (mut source, mut destination) = (state("stack P(id=1,parent=stack) a(parent=stack)"), net(""));
    attempt(&mut source, &mut destination, "stack", &options()).unwrap();
    assert_eq!([names(&source, source.ids()), names(&destination, destination.ids())], ["stack P", "shop-net a"]);
    assert!(matches!(refusal(["stack", ""], "stack", &options()), MoveError::Nothing));
}

#[test]
fn resources_land_under_a_chosen_parent() {
    let options = MoveOptions { parent: Some(entry(&net("stack C"), "C")), ..options() };
    check(
        ["stack P(id=1,parent=stack) D a(parent=D,provider=P#1)", "stack C"],
        "D",
        &options,
        ["stack P(id=1,parent=stack)", "stack C P(id=1,parent=stack) D(parent=C) a(parent=D,provider=P#1)"],
    );
}

#[test]
fn pending_operations_go_with_their_resource_or_its_parent() {
    let going = "a(parent=C,pending=updating) n(parent=C,provider=P#1,pending=creating)";
    check(
        [&format!("P(id=1) C a(parent=C) b {going} m(dep=a,pending=creating)"), "stack x(pending=creating)"],
        "C",
        &options(),
        [
            "P(id=1) b m(pending=creating)",
            &format!("stack P(id=1) C(parent=stack) a(parent=C) x(pending=creating) {going}"),
        ],
    );
}

#[test]
fn a_provider_is_reused_if_its_id_or_its_inputs_are_the_same() {
    for (theirs, id) in [(r#"P(id=1,inputs:{"region":"us"})"#, 1), (r#"P(id=2,inputs:{"region":"eu"})"#, 2)] {
        let ours = r#"P(id=1,inputs:{"region":"eu"})"#;
        check(
            [&format!("{ours} a(provider=P#1)"), &format!("stack {theirs}")],
            "a",
            &options(),
            [ours, &format!("stack {theirs} a(parent=stack,provider=P#{id})")],
        );
    }
}

#[test]
fn a_clash_of_providers_names_the_inputs_and_yields_to_a_choice() {
    let (ours, theirs) = (r#"P(id=1,inputs:{"region":"eu"})"#, r#"stack P(id=2,inputs:{"zone":"a"})"#);
    let before = [&format!("{ours} a(provider=P#1)"), theirs];
    assert!(
        matches!(refusal(before, "a", &options()), MoveError::ProviderClash { inputs, .. } if inputs == ["region", "zone"])
    );

    let choosing = |choice| MoveOptions { providers: vec![(urn("P"), choice)], ..options() };
    let existing = |name| choosing(ProviderChoice::Existing(entry(&net(theirs), name)));
    check(before, "a", &existing("P"), [ours, &format!("{theirs} a(parent=stack,provider=P#2)")]);
    let copied = format!("{theirs} {} a(parent=stack,provider=P2#1)", ours.replace('P', "P2"));
    check(before, "a", &choosing(ProviderChoice::CopyAs("P2".into())), [ours, &copied]);
    assert!(matches!(refusal(before, "a", &existing("stack")), MoveError::WrongProvider { .. }));
}

#[test]
fn a_child_provider_moves_and_a_copy_stays_for_its_other_users() {
    let family = "C(parent=stack) P(id=1,parent=C) a(parent=C,provider=P#1)";
    check([&format!("stack {family}"), "stack"], "C", &options(), ["stack", &format!("stack {family}")]);
    let moved = check(
        [&format!("stack {family} b(provider=P#1,dep=P)"), "stack"],
        "C",
        &options(),
        ["stack P(id=1,parent=stack) b(provider=P#1,dep=P)", &format!("stack {family}")],
    );
    assert_eq!(moved.kept_providers, [urn("P")]);
}

#[test]
fn a_provider_is_copied_to_stay_its_childs_parent() {
    let (a, b) = ("a(parent=P,provider=P#1)", "b(parent=P)");
    let with = |children: &str| format!("stack P(id=1,parent=stack) {children}");
    for include_parents in [false, true] {
        let options = MoveOptions { include_parents, ..options() };
        check([&with(&format!("{a} {b}")), "stack"], "a", &options, [&with(b), &with(a)]);
        check([&with(b), &with(a)], "b", &options, [&with(""), &with(&format!("{a} {b}"))]);
    }
}

#[test]
fn force_takes_the_destinations_provider_and_names_what_differs() {
    let (ours, theirs) = (r#"P(id=1,inputs:{"region":"eu"})"#, "stack P(id=2)");
    let after = [ours, &format!("{theirs} a(parent=stack,provider=P#2)")];
    let moved =
        check([&format!("{ours} a(provider=P#1)"), theirs], "a", &MoveOptions { force: true, ..options() }, after);
    assert_eq!(moved.forced_providers[0].1, ["region"]);
}

#[test]
fn what_is_excluded_stays_with_its_descendants() {
    let entries = "stack C(parent=stack) a(parent=C) D(parent=C,dep=a) b(parent=D) v(viewOf=a)";
    let excluding = |name| MoveOptions { excluded: state(entries).named(name), include_parents: true, ..options() };
    let after = ["stack D(parent=stack) b(parent=D)", "stack C(parent=stack) a(parent=C) v(parent=stack,viewOf=a)"];
    check([entries, "stack"], "C", &excluding("D"), after);
    let after = ["stack C(parent=stack) a(parent=C) v(viewOf=a)", "stack D(parent=stack) b(parent=D)"];
    check([entries, "stack"], "b", &excluding("C"), after);
    assert!(matches!(refusal([entries, "stack"], "C", &excluding("C")), MoveError::Nothing));
    assert!(matches!(refusal([entries, "stack"], "C", &excluding("v")), MoveError::ExcludedView { .. }));
}

#[test]
fn views_go_with_their_owner_and_never_alone() {
    check(["a v(viewOf=a) b", "stack"], "a", &options(), ["b", "stack a(parent=stack) v(parent=stack,viewOf=a)"]);
    assert!(matches!(refusal(["a v(viewOf=a)", "stack"], "v", &options()), MoveError::View { .. }));
}

#[test]
fn aliases_change_stack_unless_they_would_capture_a_resource() {
    check(["a(aliases=old,aliases=x) b", "stack x"], "a", &options(), ["b", "stack x a(parent=stack,aliases=old)"]);
}

#[test]
fn collisions_and_bare_providers_are_refused() {
    for taken in ["stack a", "stack a(delete)", "stack a(pending=creating)"] {
        assert!(matches!(refusal(["a", taken], "a", &options()), MoveError::Exists { .. }), "{taken}");
    }
    assert!(matches!(refusal(["P(id=1)", "stack"], "P", &options()), MoveError::Provider(_)));
    let source = state("C a(parent=C) a");
    let both = Move::plan(&source, &net("stack"), &source.named("a"), &options());
    assert!(matches!(both, Err(MoveError::Merged { .. })));
}

#[test]
fn extensions_follow_their_resources() {
    let mut source = state(r#"a(extensionRef:"x") b(extensionRef:"y") c(extensionRef:"y")"#);
    source.set_deployment_field("extensions", Some(Node::parse(r#"{"x":{"name":"1"},"y":{"name":"2"}}"#).unwrap()));
    let mut destination = net("stack");
    attempt(&mut source, &mut destination, "a b", &options()).unwrap();
    let extensions = |document: &Document| document.deployment_field("extensions").unwrap().to_value();
    assert_eq!(extensions(&source), json!({"y": {"name": "2"}}));
    assert_eq!(extensions(&destination), json!({"x": {"name": "1"}, "y": {"name": "2"}}));
}

#[test]
fn ciphertext_needs_both_keys_unless_they_are_one() {
    let secret = crate::state::Secret::Ciphertext("v1:a:b".into()).to_json();
    let mut source = state("a");
    let (a, outputs) = (entry(&source, "a"), format!(r#"{{"key":{secret}}}"#));
    source.replace(a, source[a].with_field(Field::Outputs, Some(Node::parse(&outputs).unwrap())));
    source.declare_features(&[Feature::ByteString].into()).unwrap();
    let mut destination = net("stack");

    let plan = Move::plan(&source, &destination, &[a], &options()).unwrap();
    assert!(plan.needs_keys());
    assert!(matches!(plan.apply(&mut source, &mut destination, MoveKeys::default()), Err(MoveError::NeedsKeys)));
    let plan = Move::plan(&source, &destination, &[a], &MoveOptions { shares_key: true, ..options() }).unwrap();
    plan.apply(&mut source, &mut destination, MoveKeys::default()).unwrap();
    assert!(destination.to_text().contains("v1:a:b"));
    assert_eq!(destination.declared_features(), ["byteString"]);
}

/// A valid list of entries in which anything, providers included, can be a parent, a dependency or an old copy.
fn random_entries(random: &mut fastrand::Rng) -> String {
    let (mut entries, mut earlier, mut providers) = (vec!["stack".to_owned()], vec!["stack".to_owned()], Vec::new());
    for number in 0..random.usize(1..12) {
        let name = format!("{}{number}", ["a", "a", "C", "P"][random.usize(..4)]);
        let mut options = vec![format!("parent={}", random.choice(&earlier).unwrap())];
        for site in ["dep", "prop", "deletedWith", "replaceWith", "ref"] {
            options
                .extend(random.choice(&earlier).filter(|_| random.u8(..4) == 0).map(|other| format!("{site}={other}")));
        }
        options.extend(
            random.choice(&providers).filter(|_| name.starts_with('a')).map(|it| format!("provider={it}#{it}-id")),
        );
        let options = options.join(",");
        entries.push(format!("{name}({options})"));
        match random.u8(..6) {
            0 if !name.starts_with('C') => entries.push(format!("{name}({options},delete,id={name}-old)")),
            1 => entries.push(format!("new{number}({options},pending=creating)")),
            _ => {}
        }
        providers.extend(name.starts_with('P').then(|| name.clone()));
        earlier.push(name);
    }
    entries.join(" ")
}

#[test]
fn any_run_of_moves_leaves_both_sides_valid_and_each_resource_in_one() {
    let mut random = fastrand::Rng::with_seed(3);
    let census = |sides: &[Document; 2]| {
        let records =
            sides.iter().flat_map(Document::records).filter(|record| !record.is_provider() && !record.is_root());
        let mut found: Vec<_> =
            records.map(|record| (record.name().to_owned(), record.id().map(str::to_owned))).collect();
        found.sort();
        found
    };
    for _ in 0..200 {
        let entries = random_entries(&mut random);
        let mut sides = [state(&entries), net("")];
        let before = census(&sides);
        for stack in ["net", "dev", "net", "dev"] {
            let [source, destination] = &mut sides;
            let movable: Vec<_> = source.resources().filter(|it| !it.is_provider() && !it.is_root()).collect();
            if let Some(name) = random.choice(movable).map(|resource| resource.name().to_owned()) {
                let stack = StackId::new("shop".parse().unwrap(), stack.parse().unwrap());
                let options = MoveOptions { include_parents: random.bool(), ..MoveOptions::new(stack) };
                match attempt(source, destination, &name, &options) {
                    // Earlier moves can leave two copies of a provider, whose URNs then meet.
                    Err(MoveError::Merged { to, .. }) if to.name().starts_with('P') => {}
                    outcome => drop(outcome.unwrap_or_else(|error| panic!("{entries}: {name}: {error}"))),
                }
            }
            assert_eq!(census(&sides), before, "{entries}");
            sides.reverse();
        }
    }
}
