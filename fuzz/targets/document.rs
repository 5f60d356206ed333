//! Whatever loads comes back byte for byte, and survives every reader and edit.

#![no_main]

use suture_engine::base::text::Encoding;
use suture_engine::ops;
use suture_engine::state::{Compression, Document, Limits, graph};
use suture_engine::verify::{Scope, errors, verify};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut limits = Limits::default();
    limits.max_size = 1 << 20;
    let Ok(loaded) = Document::load(bytes.to_vec(), &limits) else { return };
    if (loaded.compression(), loaded.encoding()) == (Compression::None, Encoding::Utf8) {
        assert_eq!(loaded.to_text().as_bytes(), bytes);
    }
    let is_valid = !verify(&loaded, &Scope::default()).iter().any(|finding| finding.is_error());

    let mut export = Vec::new();
    loaded.write_export(&mut export).expect("memory takes any write");
    assert_reads_back_as(&Document::load(export, &Limits::default()).expect("an export loads"), &loaded);
    assert_reads_back_as(&loaded.with_deployment_of(&loaded), &loaded);

    let mut edited = loaded.clone();
    graph::sort(&mut edited);
    for id in loaded.ids().iter().take(2) {
        let names: Vec<_> = edited.copies(loaded[*id].urn()).into_iter().map(|id| (id, format!("{id:?}"))).collect();
        let _ = ops::rename(&mut edited, &names[..names.len().min(1)]);
    }
    let _ = ops::set_flag(&mut edited, loaded.ids(), ops::Flag::Protect, false);
    let mut options = ops::DeleteOptions::default();
    options.with_dependents = true;
    let _ = ops::delete(&mut edited, &loaded.ids()[loaded.len() / 2..], options);
    edited.retain_pending(|index, _| index > 0);
    let _ = edited.follow_features(&loaded);
    assert_reads_back_as(&edited, &edited);
    if is_valid && loaded.version() >= 3 && loaded.resources().all(|one| loaded.copies(one.urn()).len() == 1) {
        assert!(errors(&edited, &Scope::default()).is_empty(), "an edit broke a valid state");
    }
});

fn assert_reads_back_as(written: &Document, expected: &Document) {
    let read = Document::parse(written.to_text()).expect("what we write loads");
    assert!(read.records().map(|one| one.to_value()).eq(expected.records().map(|one| one.to_value())));
}
