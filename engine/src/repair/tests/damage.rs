//! Valid stacks, damaged in several ways at once.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::state::{Field, Rewrite, Site};

fn valid_stack(random: &mut Rng) -> Document {
    let mut entries = vec!["stack".to_owned(), "P(id=p1)".to_owned(), "P2(id=p2,parent=stack)".to_owned()];
    let mut names: Vec<String> = Vec::new();
    for number in 0..random.usize(2..12) {
        let is_component = random.u8(..4) == 0;
        let name = format!("{}{number}", if is_component { "C" } else { "r" });
        let parent = random.choice(&names).filter(|_| random.bool()).map_or("stack", String::as_str);
        let mut options = vec![format!("parent={parent}")];
        options.extend((!is_component).then(|| format!("provider={}", if random.bool() { "P#p1" } else { "P2#p2" })));
        for site in ["dep", "dep", "prop", "deletedWith", "ref"] {
            options.extend(random.choice(&names).filter(|_| random.u8(..3) == 0).map(|to| format!("{site}={to}")));
        }
        let options = options.join(",");
        entries.push(format!("{name}({options})"));
        match random.u8(..8) {
            0 if !is_component => entries.push(format!("{name}({options},id=old{number},delete)")),
            1 if !is_component => entries.push(format!("{name}({options},pending=updating)")),
            _ => {}
        }
        names.push(name);
    }
    state(&entries.join(" "))
}

fn damage(document: &mut Document, random: &mut Rng) {
    let mut any = || document.ids()[random.usize(..document.len())];
    let (id, other) = (any(), any());
    let (resource, target) = (document[id].clone(), document[other].urn().clone());
    let position = random.usize(..=document.len());
    match random.u8(..9) {
        0 | 1 if document.len() > 2 => document.remove(&[id]),
        2 => {
            let mut order = document.ids().to_vec();
            random.shuffle(&mut order);
            document.reorder(order);
        }
        3 => drop(document.insert(position, &resource)),
        4 if resource.id().is_some() => {
            document.insert(position, &resource.with_string(Field::Id, Some(&format!("other{}", random.u32(..)))));
        }
        5 => document.replace(id, resource.with_string(Field::DeletedWith, Some(target.as_str()))),
        6 => document.replace(id, resource.with_parent(Some(&target))),
        7 => {
            let mut is_hit = |site: Site| site != Site::Provider && random.bool();
            document
                .replace(id, resource.with_references(|edge| Rewrite::from(is_hit(edge.site).then(|| urn("gone")))));
        }
        _ => {
            let faults = [
                ("\"latest\"", "\"latst\""),
                ("\"resources\"", "\"resourses\""),
                ("\"magic\": \"\"", "\"magic\": \"0\""),
                ("\"version\": 3", "\"version\": 4"),
                ("\"pending_operations\": [", "\"pending_operations\": [{},"),
            ];
            let (from, to) = faults[random.usize(..faults.len())];
            *document = Document::parse(document.to_text().replace(from, to)).unwrap();
        }
    }
}

/// Each id, and whether it is live.
fn objects(document: &Document) -> BTreeSet<(String, bool)> {
    document.resources().filter_map(|resource| Some((resource.id()?.to_owned(), resource.is_live()))).collect()
}

#[test]
fn repair_keeps_every_id_and_urn_says_what_is_left_and_reaches_a_fixed_point() {
    let (mut whole, mut decided) = (0, 0);
    // The last seed makes a cycle through a duplicate provider below an orphan.
    for seed in (0..300).chain([1_976]) {
        let mut random = Rng::with_seed(seed);
        let mut damaged = valid_stack(&mut random);
        assert!(crate::verify::errors(&damaged, &scope()).is_empty(), "seed {seed}");
        let earlier = damaged.clone();
        (0..random.u8(2..7)).for_each(|_| damage(&mut damaged, &mut random));
        println!("seed {seed}");

        let witnesses = if random.bool() { remembering(&damaged, &earlier) } else { RepairOptions::default() };
        let options = RepairOptions { repoint_providers: random.bool(), ..witnesses };
        let (mut document, mut result) = repaired_with(damaged.clone(), &options);
        assert!(objects(&document).is_superset(&objects(&damaged)));
        assert!(damaged.entries().all(|(id, resource)| document[id].urn() == resource.urn()), "a URN changed");
        let reloaded = Document::parse(document.to_text()).unwrap();
        assert_eq!(left(&result), verify(&reloaded, &scope()).iter().map(|finding| finding.code).collect::<Vec<_>>());
        let needs_choice =
            [Code::DuplicateUrn, Code::Cycle, Code::MissingProvider, Code::MissingParent, Code::MissingDependency];
        let is_behind_cycle = |code| code == Code::OutOfOrder && left(&result).contains(&Code::Cycle);
        for Unresolved { finding, choices, .. } in result.left.iter().filter(|left| left.finding.is_error()) {
            assert!(needs_choice.contains(&finding.code) || is_behind_cycle(finding.code), "{finding:?}");
            assert!(!choices.is_empty());
        }
        whole += usize::from(!result.has_errors());

        // Whatever is chosen, the questions come to an end.
        for round in 0.. {
            assert!(round < 100);
            let decisions =
                result.left.iter().flat_map(|left| &left.choices).filter_map(|choice| choice.decision.as_ref());
            let mut decisions: Vec<&Decision> = decisions.collect();
            random.shuffle(&mut decisions);
            if !decisions.into_iter().any(|decision| decide(&mut document, decision, &options).is_ok()) {
                break;
            }
            result = repair(&mut document, &scope(), &options);
        }
        decided += usize::from(!result.has_errors());
    }
    assert!(whole > 90 && decided > 270, "{whole} were mended unasked, and {decided} with choices");
}
