//! A sandbox whose backend is the stand-in for Pulumi Cloud.

use serde_json::Value;

use super::stand_ins::pulumi_cloud::{PulumiCloud, TOKEN};
use super::target::Target;
use crate::support::{Run, State, files_under};

pub const DEV: &str = "me/shop/dev";
pub const NET: &str = "acme/shop/net";

pub struct Hosted {
    pub target: Target,
    pub cloud: PulumiCloud,
}

pub fn export_of(state: &State) -> Value {
    serde_json::from_str(&state.export()).unwrap()
}

impl Hosted {
    pub fn empty() -> Self {
        let cloud = PulumiCloud::start();
        let target = Target::behind_proxy(cloud.listener.port, |host, _| format!("http://{host}"));
        Self { target: target.with([("PULUMI_ACCESS_TOKEN", TOKEN)]), cloud }
    }

    /// With `dev`, which one update gave `web` and `db`.
    pub fn deployed() -> Self {
        Self::empty().and(DEV, &State::new().custom("web").custom("db"))
    }

    pub fn and(self, stack: &str, state: &State) -> Self {
        self.cloud.service().create(stack).versions.push(("update", export_of(state)));
        self
    }

    pub fn suture<const N: usize>(&self, arguments: [&str; N]) -> Run {
        self.target.sandbox.suture(arguments)
    }

    pub fn export(&self, stack: &str) -> Value {
        self.cloud.service().stacks[stack].export()
    }

    pub fn version(&self, stack: &str) -> usize {
        self.cloud.service().stacks[stack].versions.len()
    }

    /// Without the root's.
    pub fn names(&self, stack: &str) -> Vec<String> {
        let name = |resource: &Value| resource["urn"].as_str().unwrap().rsplit("::").next().unwrap().to_owned();
        self.export(stack)["deployment"]["resources"].as_array().into_iter().flatten().skip(1).map(name).collect()
    }

    /// No update is running, and no lock file is left.
    #[track_caller]
    pub fn assert_tidy(&self) {
        assert!(!self.cloud.service().stacks.values().any(|stack| stack.is_busy()));
        let files = files_under(&self.target.sandbox.path("home/.pulumi/suture"));
        assert!(!files.iter().any(|file| file.iter().any(|part| part == "locks")), "{files:?}");
    }
}
