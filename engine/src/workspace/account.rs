//! The user's account with Pulumi Cloud.

use std::io;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;
use zeroize::Zeroizing;

use super::credentials::{FILE, credentials, folder};
use super::{WorkspaceError, file};
use crate::Environment;

#[derive(Default)]
pub(crate) struct Account {
    pub(crate) login: Option<Login>,
    /// Whether the user chose not to verify the server's certificate.
    pub(crate) is_insecure: bool,
}

pub(crate) struct Login {
    /// Empty if there is only a refresh token so far.
    pub(crate) token: Zeroizing<String>,
    pub(crate) refresh_token: Option<Zeroizing<String>>,
    /// The file that holds it, and the URL that it is under there.
    source: Option<(PathBuf, String)>,
}

/// What a refresh token buys.
#[derive(Deserialize)]
pub(crate) struct Grant {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u32>,
}

impl Login {
    pub(crate) fn given(token: &str) -> Self {
        Self { token: token.to_owned().into(), refresh_token: None, source: None }
    }

    /// The old refresh token may now be void, so Pulumi would be logged out unless the new one is stored.
    pub(crate) fn renew(&mut self, grant: Grant) -> io::Result<()> {
        self.token = grant.access_token.into();
        self.refresh_token =
            grant.refresh_token.filter(|it| !it.is_empty()).map(Into::into).or(self.refresh_token.take());
        let Some((path, url)) = &self.source else { return Ok(()) };
        let mut credentials = file::read_object(path).map_err(io::Error::other)?;
        let Some(Value::Object(account)) = credentials.get_mut("accounts").and_then(|all| all.get_mut(url)) else {
            return Ok(());
        };
        account.insert("accessToken".into(), self.token.as_str().into());
        account.insert("refreshToken".into(), self.refresh_token.as_ref().map(|it| it.as_str()).into());
        if let Some(seconds) = grant.expires_in.filter(|seconds| *seconds > 0)
            && let Some(Value::Object(about)) = account.get_mut("tokenInformation")
        {
            let expiry = Timestamp::now() + SignedDuration::from_secs(seconds.into());
            about.insert("expiresAt".into(), expiry.to_string().into());
        }
        if let Some(Value::Object(tokens)) = credentials.get_mut("accessTokens") {
            tokens.insert(url.clone(), self.token.as_str().into());
        }
        file::write_private(
            &path.canonicalize()?,
            Zeroizing::new(format!("{:#}", Value::Object(credentials))).as_bytes(),
        )
    }
}

impl Account {
    /// The account under the first of these spellings of a URL that has one.
    pub(crate) fn stored(urls: &[&str], environment: &Environment) -> Result<Self, WorkspaceError> {
        let credentials = Value::Object(credentials(environment)?);
        let text = |value: &Value| value.as_str().filter(|it| !it.is_empty()).map(|it| Zeroizing::new(it.to_owned()));
        let account = urls.iter().find_map(|url| {
            let account = &credentials["accounts"][url];
            let refresh_token = text(&account["refreshToken"]);
            let token = text(&account["accessToken"]).or_else(|| text(&credentials["accessTokens"][url]));
            let token = token.or_else(|| refresh_token.is_some().then(Zeroizing::default))?;
            let source = folder(environment).map(|folder| (folder.join(FILE), (*url).to_owned()));
            Some(Self { login: Some(Login { token, refresh_token, source }), is_insecure: account["insecure"] == true })
        });
        Ok(account.unwrap_or_default())
    }

    /// The organization that `pulumi org set-default` chose.
    pub(crate) fn default_organization(url: &str, environment: &Environment) -> Result<Option<String>, WorkspaceError> {
        if let Some(name) = environment.get("PULUMI_DEFAULT_ORGANIZATION") {
            return Ok(Some(name.to_owned()));
        }
        let Some(folder) = folder(environment) else {
            return Ok(None);
        };
        let config = Value::Object(file::read_object(&folder.join("config.json"))?);
        Ok(config["backends"][url]["defaultOrg"].as_str().filter(|name| !name.is_empty()).map(str::to_owned))
    }
}
