//! `awskms://`: AWS Key Management Service.

use std::collections::BTreeMap;

use base64::Engine;
use serde_json::{Value, json};
use url::Url;

use super::{BASE64, Hosts, KeyService, MasterKey, Secret, decoded};
use crate::Environment;
use crate::net::aws::{self, Options, Session};
use crate::net::{Failure, ServiceUrl};

pub(super) const SERVICE: KeyService = KeyService { name: "AWS KMS", sign_in: aws::SIGN_IN, connect };

struct Kms {
    session: Session,
    server: Url,
    key: String,
    context: BTreeMap<String, String>,
}

fn connect(mut url: ServiceUrl, hosts: &Hosts, environment: &Environment) -> Result<Box<dyn MasterKey>, Failure> {
    let context = url.take_all("context_");
    let options = Options::take(&mut url)?;
    url.finish()?;
    let session = Session::new("KMS", &options, environment)?;
    let server = session.server("kms")?;
    // An endpoint from the user's own AWS settings is not the file's choice.
    if options.endpoint.is_some() || session.endpoint.is_none() {
        hosts.admit(&server, |host| is_kms(host, session.domain()))?;
    }
    let key = format!("{}/{}", url.authority, url.path).trim_matches('/').to_owned();
    Ok(Box::new(Kms { session, server, key, context }))
}

/// Anyone can have a host under AWS's domain, as a bucket or a machine, so the domain alone proves nothing.
fn is_kms(host: &str, domain: &str) -> bool {
    let name = [domain, "api.aws"].into_iter().find_map(|domain| host.strip_suffix(domain)?.strip_suffix('.'));
    match *name.unwrap_or_default().split('.').collect::<Vec<_>>() {
        ["kms" | "kms-fips", region] | [_, "kms" | "kms-fips", region, "vpce"] => {
            !region.starts_with("s3") && region.matches('-').count() >= 2
        }
        _ => false,
    }
}

impl Kms {
    fn call(&self, action: &str, mut body: Value) -> Result<Value, Failure> {
        if !self.context.is_empty() {
            body["EncryptionContext"] = json!(self.context);
        }
        self.session.call("kms", &self.server, &format!("TrentService.{action}"), &body)
    }
}

impl MasterKey for Kms {
    fn wrap(&self, key: &[u8]) -> Result<Vec<u8>, Failure> {
        let answer = self.call("Encrypt", json!({ "KeyId": self.key, "Plaintext": BASE64.encode(key) }))?;
        Ok(decoded(&answer["CiphertextBlob"])?.to_vec())
    }

    fn unwrap(&self, wrapped: &[u8]) -> Result<Secret, Failure> {
        decoded(&self.call("Decrypt", json!({ "CiphertextBlob": BASE64.encode(wrapped) }))?["Plaintext"])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_a_customer_can_own_is_not_kms() {
        for (name, expected) in [
            ("kms.eu-west-1", true),
            ("kms-fips.us-gov-west-1", true),
            ("vpce-1-a.kms.eu-west-1.vpce", true),
            ("kms.s3", false),
            ("kms.s3-us-west-2", false),
            ("kms.execute-api.eu-west-1", false),
            ("kms.eu-west-1.other", false),
        ] {
            assert_eq!(is_kms(&format!("{name}.aws.test"), "aws.test"), expected, "{name}");
        }
        assert!(!is_kms("kms.eu-west-1.notaws.test", "aws.test"));
    }
}
