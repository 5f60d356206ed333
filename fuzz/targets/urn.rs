//! A URN or provider reference that parses is put together again as it was.

#![no_main]

use suture_engine::state::urn::{ProviderRef, Urn};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(urn) = text.parse::<Urn>() {
        let parts = urn.parts().expect("a parsed URN has parts");
        assert_eq!(parts.to_urn(), urn);
        assert!(parts.derived(Some(&urn), parts.own_type()).parts().is_some());
    }
    if let Ok(provider) = text.parse::<ProviderRef>() {
        assert_eq!(provider.to_string(), text);
    }
});
