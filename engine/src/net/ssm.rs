//! The parameters of AWS Systems Manager.

use serde_json::{Value, json};
use url::Url;

use super::aws::{self, Options, Session};
use super::{Failure, ServiceUrl};
use crate::Environment;

#[derive(Debug)]
pub(crate) struct Parameters {
    session: Session,
    server: Url,
}

impl Parameters {
    /// `url` has the parameters of `s3://`, of which those that are only about buckets are passed over.
    pub(crate) fn connect(mut url: ServiceUrl, environment: &Environment) -> Result<Self, Failure> {
        let session = Session::new("SSM", &Options::take(&mut url)?, environment)?;
        Ok(Self { server: session.server("ssm")?, session })
    }

    pub(crate) fn region(&self) -> &str {
        &self.session.region
    }

    /// The value, decrypted if it is a `SecureString`.
    pub(crate) fn get(&self, name: &str) -> Result<Option<String>, Failure> {
        match self.call("GetParameter", &json!({ "Name": name, "WithDecryption": true })) {
            Err(failure) if failure.code().ends_with("ParameterNotFound") => Ok(None),
            answer => match answer?["Parameter"]["Value"].as_str() {
                Some(value) => Ok(Some(value.to_owned())),
                None => Err(Failure::Invalid("the answer holds no value".to_owned())),
            },
        }
    }

    /// Fails if the parameter exists.
    pub(crate) fn create_secure(&self, name: &str, value: &str, description: &str) -> Result<(), Failure> {
        let body = json!({
            "Name": name, "Value": value, "Type": "SecureString", "Description": description, "Overwrite": false,
        });
        self.call("PutParameter", &body).map(drop)
    }

    pub(crate) fn hint(failure: &Failure) -> Option<String> {
        failure.hint("AWS Systems Manager", aws::SIGN_IN)
    }

    fn call(&self, action: &str, body: &Value) -> Result<Value, Failure> {
        let target = format!("AmazonSSM.{action}");
        self.session.http.patience.retry(|| self.session.call("ssm", &self.server, &target, body))
    }
}
