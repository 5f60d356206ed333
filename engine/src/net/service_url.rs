//! The URL of a bucket, a database or a key, read as Pulumi's Go libraries read it.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use url::form_urlencoded;

use super::Failure;

/// Parameters are taken out as they are understood, so that [`ServiceUrl::finish`] can refuse the rest.
#[derive(Clone)]
pub(crate) struct ServiceUrl {
    pub(crate) scheme: String,
    /// All that lies between `//` and the path, still escaped.
    pub(crate) authority: String,
    /// Unescaped, and without its leading slashes.
    pub(crate) path: String,
    parameters: BTreeMap<String, String>,
}

impl ServiceUrl {
    pub(crate) fn parse(url: &str) -> Result<Self, Failure> {
        let (scheme, rest) = url.split_once("://").ok_or_else(|| Failure::Invalid("it is not a URL".to_owned()))?;
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, path) = address.split_once('/').unwrap_or((address, ""));
        let mut parameters = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(query.as_bytes()).into_owned() {
            parameters.entry(name).or_insert(value);
        }
        Ok(Self {
            scheme: scheme.to_owned(),
            authority: authority.to_owned(),
            path: Self::unescape(path.trim_start_matches('/')),
            parameters,
        })
    }

    pub(crate) fn unescape(text: &str) -> String {
        percent_decode_str(text).decode_utf8_lossy().into_owned()
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<String> {
        self.parameters.remove(name).filter(|value| !value.is_empty())
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.parameters.insert(name.to_owned(), value.to_owned());
    }

    /// Whether any of several spellings of one switch is on.
    pub(crate) fn take_switch(&mut self, spellings: &[&str]) -> Result<bool, Failure> {
        spellings.iter().try_fold(false, |on, name| match self.take(name) {
            Some(value) => Ok(Self::switch(name, &value)? || on),
            None => Ok(on),
        })
    }

    /// A boolean in Go's spellings.
    pub(crate) fn switch(name: &str, value: &str) -> Result<bool, Failure> {
        match value {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
            _ => Err(Failure::Invalid(format!("{name} is {value:?}, which is neither true nor false"))),
        }
    }

    /// AWS's `endpoint` parameter with a scheme, and whether TLS is switched off.
    pub(crate) fn take_endpoint(&mut self) -> Result<(Option<String>, bool), Failure> {
        let plain_http = self.take_switch(&["disableSSL", "disable_https"])?;
        let endpoint = self.take("endpoint").map(|endpoint| match (endpoint.contains("://"), plain_http) {
            (true, _) => endpoint,
            (false, true) => format!("http://{endpoint}"),
            (false, false) => format!("https://{endpoint}"),
        });
        Ok((endpoint, plain_http))
    }

    /// The parameters whose names begin with `prefix`, without it.
    pub(crate) fn take_all(&mut self, prefix: &str) -> BTreeMap<String, String> {
        let taken = self.parameters.extract_if(.., |name, _| name.starts_with(prefix));
        taken.map(|(name, value)| (name[prefix.len()..].to_owned(), value)).collect()
    }

    pub(crate) fn finish(&self) -> Result<(), Failure> {
        match self.parameters.keys().next() {
            Some(name) => Err(Failure::Invalid(format!("{}:// has no parameter {name:?}", self.scheme))),
            None => Ok(()),
        }
    }

    /// What is left of the URL, in one spelling.
    pub(crate) fn canonical(&self) -> String {
        const ESCAPED: &percent_encoding::AsciiSet =
            &percent_encoding::CONTROLS.add(b'%').add(b'?').add(b'#').add(b' ');
        const ESCAPED_IN_QUERY: &percent_encoding::AsciiSet = &ESCAPED.add(b'&').add(b'+').add(b'=');
        let path = self.path.strip_suffix('/').unwrap_or(&self.path);
        let mut url = format!("{}://{}", self.scheme, self.authority);
        if !path.is_empty() {
            url.push('/');
            url.extend(percent_encoding::utf8_percent_encode(path, ESCAPED));
        }
        for (index, (name, value)) in self.parameters.iter().enumerate() {
            let [name, value] = [name, value].map(|text| percent_encoding::utf8_percent_encode(text, ESCAPED_IN_QUERY));
            url.push_str(&format!("{}{name}={value}", if index == 0 { '?' } else { '&' }));
        }
        url
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_url_become_one() {
        for given in ["s3://b/team%20a/?region=x&endpoint=http://h:1", "s3://b//team a?endpoint=http%3A//h:1&region=x"]
        {
            let url = ServiceUrl::parse(given).unwrap();
            assert_eq!(url.canonical(), "s3://b/team%20a?endpoint=http://h:1&region=x");
            assert_eq!(ServiceUrl::parse(&url.canonical()).unwrap().canonical(), url.canonical());
        }
    }

    #[test]
    fn a_parameter_that_nobody_took_is_refused() {
        let mut url = ServiceUrl::parse("s3://b?fips=T&regoin=x&dualstack=yes").unwrap();
        assert!(url.take_switch(&["fips"]).unwrap());
        assert!(url.take_switch(&["dualstack"]).is_err());
        assert_eq!(url.finish().unwrap_err().to_string(), r#"s3:// has no parameter "regoin""#);
    }
}
