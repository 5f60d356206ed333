//! The tests' S3 server and proxy, and what those need from the tests' own support.

#![allow(dead_code, clippy::unwrap_used, reason = "these are files of the tests, which use the rest of them")]

#[path = "../../tests/cli/remote/proxy.rs"]
pub mod proxy;
#[path = "../../tests/cli/remote/servers.rs"]
pub mod servers;
#[path = "../../tests/cli/remote/stand_ins/http.rs"]
mod stand_ins;

use std::time::{Duration, Instant};

pub mod pulumi {
    use std::path::PathBuf;

    /// A path among the tools that the scripts in .ci install.
    pub fn tool(relative: &str) -> PathBuf {
        PathBuf::from(std::env::var_os("SUTURE_TEST_TOOLS").unwrap_or("/opt/suture-ci".into())).join(relative)
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
