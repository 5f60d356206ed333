//! The `service` provider: a key that never leaves Pulumi Cloud, where every value is sent.

use std::sync::Arc;

use base64::Engine;
use serde_json::{Value, json};

use super::{BASE64, Hosts, decoded, invalid};
use crate::Environment;
use crate::net::pulumi_cloud::{self, Client, NAME};
use crate::net::{Failure, PULUMI_CLOUD_HOST, parse_json};
use crate::state::secrets::{Crypter, KeyServiceError, Plaintext};
use crate::workspace::PULUMI_CLOUD;

const VALUES_PER_CALL: usize = 1000;

struct ServiceKey {
    client: Client,
    /// The path of the stack that the key belongs to.
    stack: String,
}

/// The provider's own `insecure` is ignored: a file must not be able to switch off TLS checks. The login can.
pub(super) fn open(
    url: Option<&str>,
    [owner, project, stack]: [&str; 3],
    hosts: &Hosts,
    environment: &Environment,
) -> Result<Arc<dyn Crypter>, KeyServiceError> {
    let connect = || {
        let url = url.or_else(|| environment.get("PULUMI_API")).unwrap_or(PULUMI_CLOUD);
        let client = match hosts.admit(&pulumi_cloud::api_url(url)?, |host| host == PULUMI_CLOUD_HOST) {
            Ok(()) => Client::new(url, environment)?,
            // A token that the user got from this very host may go back to it.
            Err(refusal) => Client::with_token(url, None, environment).map_err(|_| refusal)?,
        };
        let names = (|| Ok(pulumi_cloud::stack_path(&owner.parse()?, &project.parse()?, &stack.parse()?)))();
        Ok(ServiceKey { client, stack: names.map_err(Failure::invalid::<crate::base::names::NameError>)? })
    };
    connect().map(|key| Arc::new(key) as _).map_err(|failure| error(&format!("{owner}/{project}/{stack}"), &failure))
}

fn error(stack: &str, failure: &Failure) -> KeyServiceError {
    KeyServiceError::new(format!("{NAME} failed for the key of {stack}: {failure}"), pulumi_cloud::hint(failure))
}

impl ServiceKey {
    fn call(&self, action: &str, body: &Value) -> Result<Value, Failure> {
        parse_json(&self.client.http.patience.retry(|| self.client.post(&format!("{}/{action}", self.stack), body))?)
    }

    /// Sends the values in batches, and halves a batch that the service finds too large.
    fn in_batches<I, O>(
        &self,
        values: &[I],
        send: impl Fn(&[I]) -> Result<Vec<O>, Failure>,
    ) -> Result<Vec<O>, KeyServiceError> {
        let (mut results, mut size) = (Vec::with_capacity(values.len()), VALUES_PER_CALL);
        while results.len() < values.len() {
            let rest = &values[results.len()..];
            let batch = &rest[..size.min(rest.len())];
            let failure = match send(batch) {
                Ok(answers) if answers.len() == batch.len() => {
                    results.extend(answers);
                    continue;
                }
                Ok(_) => invalid("it answered with another number of values than it was sent"),
                Err(failure) => failure,
            };
            if failure.status() != Some(413) || batch.len() == 1 {
                return Err(error(self.stack.trim_start_matches("/api/stacks/"), &failure));
            }
            size = batch.len() / 2;
        }
        Ok(results)
    }

    fn encrypt_batch(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, Failure> {
        let encoded = plaintexts.iter().map(|plaintext| BASE64.encode(plaintext.as_bytes()));
        let ciphertext = |member: &Value| decoded(member).map(|bytes| BASE64.encode(bytes));
        if self.client.capability("batch-encrypt")?.is_none() {
            let encrypt =
                |plaintext| ciphertext(&self.call("encrypt", &json!({ "plaintext": plaintext }))?["ciphertext"]);
            return encoded.map(encrypt).collect();
        }
        let answer = self.call("batch-encrypt", &json!({ "plaintexts": encoded.collect::<Vec<_>>() }))?;
        answer["ciphertexts"].as_array().into_iter().flatten().map(ciphertext).collect()
    }

    fn decrypt_batch(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, Failure> {
        let plaintext = |member: &Value| {
            let text = str::from_utf8(&decoded(member)?).map(|text| text.to_owned().into());
            text.map_err(|_| invalid("a secret's value is not UTF-8 text"))
        };
        match self.call("batch-decrypt", &json!({ "ciphertexts": ciphertexts })) {
            Ok(answer) => ciphertexts.iter().map(|ciphertext| plaintext(&answer["plaintexts"][ciphertext])).collect(),
            // An old self-hosted service lacks the call.
            Err(failure) if failure.status() == Some(404) => {
                let decrypt = |text| plaintext(&self.call("decrypt", &json!({ "ciphertext": text }))?["plaintext"]);
                ciphertexts.iter().map(decrypt).collect()
            }
            Err(failure) => Err(failure),
        }
    }
}

impl Crypter for ServiceKey {
    fn encrypt(&self, plaintexts: &[Plaintext]) -> Result<Vec<String>, KeyServiceError> {
        self.in_batches(plaintexts, |batch| self.encrypt_batch(batch))
    }

    fn decrypt(&self, ciphertexts: &[&str]) -> Result<Vec<Plaintext>, KeyServiceError> {
        self.in_batches(ciphertexts, |batch| self.decrypt_batch(batch))
    }
}
