//! What Pulumi Cloud does that has no likeness among files.

use jiff::Timestamp;
use serde_json::Value;

use super::{Cloud, api, failed, mirror};
use crate::base::names::{OrganizationName, StackId};
use crate::net::Failure;
use crate::net::pulumi_cloud::NAME;
use crate::state::Limits;
use crate::state::secrets::SecretsProvider;
use crate::storage::StorageError;
use crate::store::{Activity, Host, HostedStack, Mirror, RunningUpdate};
use crate::workspace::Account;

impl Cloud {
    /// The user's own choice, else the first name that the service gives at one of `paths`.
    fn find_organization(&self, paths: &[&str]) -> Result<OrganizationName, Failure> {
        let client = &self.client;
        let login = |path| -> Result<Option<String>, Failure> {
            let answer: Value = client.find(path)?.unwrap_or_default();
            let name = ["githubLogin", "gitHubLogin", "GitHubLogin"].iter().find_map(|key| answer[key].as_str());
            Ok(name.filter(|name| !name.is_empty()).map(str::to_owned))
        };
        let mut name =
            Account::default_organization(&client.url, &client.http.environment).map_err(Failure::invalid)?;
        for path in paths {
            name = name.map_or_else(|| login(path), |name| Ok(Some(name)))?;
        }
        name.unwrap_or_default().parse().map_err(Failure::invalid)
    }
}

impl Host for Cloud {
    fn default_organization(&self) -> Result<OrganizationName, StorageError> {
        if let Some(name) = self.organization.get() {
            return Ok(name.clone());
        }
        let name = self
            .find_organization(&["/api/user/organizations/default", "/api/user"])
            .map_err(failed("find your organization in", format!("{NAME} at {}", self.location)))?;
        Ok(self.organization.get_or_init(|| name).clone())
    }

    fn organization_of_selection(&self) -> Result<OrganizationName, StorageError> {
        self.find_organization(&["/api/user"])
            .map_err(failed("find your name in", format!("{NAME} at {}", self.location)))
    }

    fn console_url(&self, stack: &StackId) -> Option<String> {
        let (scheme, address) = self.client.url.split_once("://")?;
        let api = address.split('/').next()?;
        let host = match self.client.http.environment.get("PULUMI_CONSOLE_DOMAIN") {
            Some(domain) => domain.to_owned(),
            None if api == "localhost:8080" => "localhost:3000".to_owned(),
            None => format!("app.{}", api.strip_prefix("api.")?),
        };
        Some(format!("{scheme}://{host}/{stack}"))
    }

    fn activity(&self, stack: &StackId) -> Result<Activity, StorageError> {
        let status = self.api(stack).status().map_err(failed("read", self.shown(stack)))?.unwrap_or_default();
        let running = status.current_operation.map(|operation| RunningUpdate {
            kind: operation.kind,
            author: operation.author,
            started: Timestamp::from_second(operation.started).unwrap_or_default(),
        });
        Ok(Activity { version: status.version, latest_update: status.active_update, running })
    }

    fn stacks(&self) -> Result<Vec<HostedStack>, StorageError> {
        api::list_stacks(&self.client).map_err(failed("list the stacks of", format!("{NAME} at {}", self.location)))
    }

    fn key_of(&self, stack: &StackId) -> SecretsProvider {
        SecretsProvider::Service {
            url: Some(self.client.url.clone()),
            owner: stack.organization.as_ref().map(ToString::to_string).unwrap_or_default(),
            project: stack.project.as_ref().map(ToString::to_string).unwrap_or_default(),
            stack: stack.name.to_string(),
            insecure: self.client.is_insecure,
        }
    }

    fn reserve(&self, stack: &StackId) -> Result<(), StorageError> {
        self.checkpoint(stack).reserve()
    }

    fn release(&self, stack: &StackId) -> Result<(), StorageError> {
        self.checkpoint(stack).release()
    }

    fn rename(&self, from: &StackId, to: &StackId) -> Result<(), StorageError> {
        let failed = failed("rename", self.shown(from));
        if from.organization != to.organization {
            return Err(failed(Failure::Invalid(
                "a stack changes its organization by a transfer, in the console".to_owned(),
            )));
        }
        self.api(from).rename(to).map_err(failed)
    }

    fn mirror(&self, limits: &Limits) -> Result<Box<dyn Mirror>, StorageError> {
        Ok(Box::new(mirror::Running::start(self.client.clone(), *limits)?))
    }
}
