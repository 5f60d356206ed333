//! Any text selects something or gets an error with hints, and a glob's captures spell the text that it matched.

#![no_main]

use std::sync::LazyLock;

use suture_engine::Diagnostic;
use suture_engine::state::Document;
use suture_engine::state::select::{Filter, Glob, Selector, select};

static STACK: LazyLock<Document> = LazyLock::new(|| {
    Document::parse(include_str!("../../examples/shop/state/.pulumi/stacks/shop/dev.json")).expect("the example loads")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    match select(&STACK, Some(&Selector::new(text)), &Filter::default()) {
        Ok(matches) => assert!(!matches.entries.is_empty()),
        Err(error) => assert!(!error.remedies().is_empty()),
    }
    let (pattern, subject) = text.split_once('\n').unwrap_or((text, text));
    if let Some(captures) = Glob::new(pattern).captures(subject) {
        let parts = pattern.split('*').zip(captures.into_iter().chain([""]));
        assert_eq!(parts.flat_map(|(literal, captured)| [literal, captured]).collect::<String>(), subject);
    }
});
