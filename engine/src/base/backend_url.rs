//! A backend's URL as the user gave it.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

const MASK: &str = "****";

/// A backend's URL. It may hold a password, which `Display` and `Debug` mask.
#[derive(Clone, PartialEq, Eq)]
pub struct BackendUrl(String);

impl BackendUrl {
    /// Takes any text. It is checked when the backend is opened.
    pub fn new(url: impl Into<String>) -> Self {
        Self(url.into())
    }

    /// The exact text, credentials included. Pulumi's own files are keyed by it.
    pub(crate) fn as_given(&self) -> &str {
        &self.0
    }

    /// Such as `s3`.
    pub fn scheme(&self) -> Option<&str> {
        self.0.split_once("://").map(|(scheme, _)| scheme)
    }
}

impl FromStr for BackendUrl {
    type Err = Infallible;

    fn from_str(url: &str) -> Result<Self, Infallible> {
        Ok(Self::new(url))
    }
}

impl fmt::Display for BackendUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_str();
        // The last `@` ends the password, because people paste passwords without escaping them.
        if let Some((scheme, address)) = rest.split_once("://").filter(|(scheme, _)| *scheme != "file")
            && let Some((account, host)) = address.rsplit_once('@')
            && let Some((user, _)) = account.split_once(':')
        {
            if user.contains('?') || account.contains("password=") {
                return write!(f, "{scheme}://{MASK}");
            }
            write!(f, "{scheme}://{user}:{MASK}@")?;
            rest = host;
        }
        let Some((path, query)) = rest.split_once('?') else {
            return f.write_str(rest);
        };
        let is_secret = |name: &str| ["password", "token", "secret", "sig"].iter().any(|word| name.contains(word));
        let parameters = query.split('&').map(|parameter| match parameter.split_once('=') {
            Some((name, _)) if is_secret(&name.to_lowercase()) => format!("{name}={MASK}"),
            _ => parameter.to_owned(),
        });
        write!(f, "{path}?{}", parameters.collect::<Vec<_>>().join("&"))
    }
}

impl fmt::Debug for BackendUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_masked() {
        for (given, shown) in [
            (
                "postgres://me:p@ss/w?rd@db:5432/infra?sslmode=disable",
                "postgres://me:****@db:5432/infra?sslmode=disable",
            ),
            ("postgres://db/infra?user=me&password=hunter2", "postgres://db/infra?user=me&password=****"),
            ("postgres://db:5432/infra?password=hun@ter2", "postgres://****"),
            ("s3://state/team?endpoint=127.0.0.1:8333", "s3://state/team?endpoint=127.0.0.1:8333"),
            ("file:///srv/a:b@c", "file:///srv/a:b@c"),
        ] {
            assert_eq!(BackendUrl::new(given).to_string(), shown);
        }
    }
}
