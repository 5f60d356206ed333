//! The user's organization, and the address of the console.

use serde_json::Value;

use super::{Cloud, failed};
use crate::base::names::OrganizationName;
use crate::net::Failure;
use crate::net::pulumi_cloud::NAME;
use crate::storage::StorageError;
use crate::workspace::Account;

impl Cloud {
    /// The user's own choice, else the service's, else the user's name.
    pub(super) fn usual_organization(&self) -> Result<OrganizationName, StorageError> {
        if let Some(name) = self.organization.get() {
            return Ok(name.clone());
        }
        let name = self
            .find_organization(&["/api/user/organizations/default", "/api/user"])
            .map_err(failed("find your organization in", format!("{NAME} at {}", self.location)))?;
        Ok(self.organization.get_or_init(|| name).clone())
    }

    /// For a selection, which may be older than the service's choice: the user's own choice, else their name.
    pub(super) fn own_organization(&self) -> Result<OrganizationName, StorageError> {
        self.find_organization(&["/api/user"])
            .map_err(failed("find your name in", format!("{NAME} at {}", self.location)))
    }

    /// The user's own choice, else the first name that the service gives at one of `paths`.
    fn find_organization(&self, paths: &[&str]) -> Result<OrganizationName, Failure> {
        let client = &self.client;
        let mut name =
            Account::default_organization(&client.url, &client.http.environment).map_err(Failure::invalid)?;
        for path in paths {
            if name.is_none() {
                let answer: Value = client.find(path)?.unwrap_or_default();
                let login = ["githubLogin", "gitHubLogin", "GitHubLogin"].iter().find_map(|key| answer[key].as_str());
                name = login.filter(|login| !login.is_empty()).map(str::to_owned);
            }
        }
        name.unwrap_or_default().parse().map_err(Failure::invalid)
    }

    pub(super) fn console(&self) -> Option<String> {
        let (scheme, address) = self.client.url.split_once("://")?;
        let api = address.split('/').next()?;
        let host = match self.client.http.environment.get("PULUMI_CONSOLE_DOMAIN") {
            Some(domain) => domain.to_owned(),
            None if api == "localhost:8080" => "localhost:3000".to_owned(),
            None => format!("app.{}", api.strip_prefix("api.")?),
        };
        Some(format!("{scheme}://{host}"))
    }
}
