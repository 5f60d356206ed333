//! Any text splits or gets an error, and words that are quoted again split into themselves.

#![no_main]

use suture_engine::plan::{quote, split};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for line in split(text).unwrap_or_default() {
        let quoted: Vec<_> = line.words.iter().map(|word| quote(word)).collect();
        let again = split(&quoted.join(" ")).expect("quoted words split");
        assert_eq!(again.iter().map(|line| &line.words).collect::<Vec<_>>(), [&line.words]);
    }
});
