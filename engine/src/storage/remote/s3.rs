//! `s3://`: Amazon S3 and its look-alikes.

use std::sync::Arc;

use async_trait::async_trait;
use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential, Checksum};
use object_store::{Attribute, Attributes, CredentialProvider};
use url::Host;

use super::bucket::{self, Bucket, Service, Transport};
use super::driver::Place;
use crate::Environment;
use crate::net::aws::{self, Options, Session};
use crate::net::{Failure, ServiceUrl};
use crate::state::Compression;
use crate::storage::{Content, Storage};

struct S3 {
    store: AmazonS3,
    labels_objects: bool,
}

impl Service for S3 {
    type Store = AmazonS3;
    const NAME: &str = "S3";
    const SIGN_IN: &str = aws::SIGN_IN;

    fn store(&self) -> &AmazonS3 {
        &self.store
    }

    fn attributes(&self, content: &Content) -> Attributes {
        let mut attributes = Attributes::new();
        if self.labels_objects {
            attributes.insert(Attribute::ContentType, "application/json".into());
            if content.first().is_some_and(|start| Compression::of(start) == Compression::Gzip) {
                attributes.insert(Attribute::ContentEncoding, "gzip".into());
            }
        }
        attributes
    }
}

pub(super) fn open(url: &str, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    let mut url = ServiceUrl::parse(url)?;
    let place = Place::in_bucket(&mut url)?;
    connect(url, place, false, environment)
}

/// All of the bucket that `url` names, whatever its scheme. Objects are stored as JSON, with their `Content-Encoding`.
pub(crate) fn open_whole(mut url: ServiceUrl, environment: &Environment) -> Result<Arc<dyn Storage>, Failure> {
    // This checks the bucket's name.
    Place::in_bucket(&mut url)?;
    let place = Place::whole(format!("s3://{}", url.authority));
    connect(url, place, true, environment)
}

fn connect(
    mut url: ServiceUrl,
    place: Place,
    labels_objects: bool,
    environment: &Environment,
) -> Result<Arc<dyn Storage>, Failure> {
    let options = Options::take(&mut url)?;
    let accelerate = url.take_switch(&["accelerate"])?;
    let mut builder = with_encryption(AmazonS3Builder::new(), &mut url)?;
    url.finish()?;

    let session = Session::new("S3", &options, environment)?;
    // Buckets with Object Lock demand a checksum, and some look-alikes refuse one.
    if options.checksums.unwrap_or(session.endpoint.is_none()) {
        builder = builder.with_checksum_algorithm(Checksum::SHA256);
    }
    let http = session.http.clone();
    let store = builder
        .with_bucket_name(&url.authority)
        .with_region(&session.region)
        // In this mode the library takes the address as the bucket's own, whichever style it has.
        .with_virtual_hosted_style_request(true)
        .with_endpoint(bucket_address(&url.authority, &session, options.path_style, accelerate)?)
        .with_skip_signature(options.anonymous)
        .with_disable_bulk_delete(true)
        .with_credentials(Arc::new(Credentials(session)))
        .with_retry(bucket::no_retries())
        .with_http_connector(Transport(http.clone()))
        .build()
        .map_err(Failure::invalid)?;
    let patience = http.patience;
    Ok(place.served_by(Bucket { service: S3 { store, labels_objects }, http }, patience))
}

fn with_encryption(builder: AmazonS3Builder, url: &mut ServiceUrl) -> Result<AmazonS3Builder, Failure> {
    let key = url.take("kmskeyid");
    let kind = match url.take("ssetype").map(|kind| kind.to_lowercase()).as_deref() {
        None if key.is_none() => return Ok(builder),
        Some("aes256") => "AES256",
        Some("aws:kms") | None => "aws:kms",
        Some("aws:kms:dsse") => "aws:kms:dsse",
        Some(other) => {
            return Err(Failure::Invalid(format!("ssetype {other:?} is not AES256, aws:kms or aws:kms:dsse")));
        }
    };
    let mut settings =
        [("aws_server_side_encryption", kind.to_owned())].into_iter().chain(key.map(|key| ("aws_sse_kms_key_id", key)));
    settings.try_fold(builder, |builder, (name, value)| {
        Ok(builder.with_config(name.parse().map_err(Failure::invalid)?, value))
    })
}

fn bucket_address(name: &str, session: &Session, path_style: bool, accelerate: bool) -> Result<String, Failure> {
    let Session { scheme, region, .. } = session;
    let fips = if session.fips { "-fips" } else { "" };
    let dual_stack = if session.dual_stack { ".dualstack" } else { "" };
    let mut server = bucket::endpoint(&match &session.endpoint {
        Some(endpoint) => endpoint.clone(),
        None if accelerate => format!("{scheme}://s3-accelerate{dual_stack}.{}", session.domain()),
        None => format!("{scheme}://s3{fips}{dual_stack}.{region}.{}", session.domain()),
    })?;
    // As in AWS's SDKs, a name that no certificate or address could cover goes in the path.
    let fits_a_host = name.bytes().all(|byte| {
        byte.is_ascii_lowercase()
            || byte.is_ascii_digit()
            || byte == b'-'
            || (byte == b'.' && server.scheme() == "http")
    });
    match server.host() {
        Some(Host::Domain(domain)) if fits_a_host && !path_style => {
            server.set_host(Some(&format!("{name}.{domain}"))).map_err(Failure::invalid)?;
            Ok(server.as_str().trim_end_matches('/').to_owned())
        }
        _ => Ok(format!("{}/{name}", server.as_str().trim_end_matches('/'))),
    }
}

#[derive(Debug)]
struct Credentials(Session);

#[async_trait]
impl CredentialProvider for Credentials {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let credentials = self.0.credentials().await.map_err(bucket::store_error)?;
        Ok(Arc::new(AwsCredential {
            key_id: bucket::header_safe(credentials.access_key_id())?,
            secret_key: credentials.secret_access_key().to_owned(),
            token: credentials.session_token().map(bucket::header_safe).transpose()?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only computes the address: no request is made.
    fn address(url: &str, variables: &[(&str, &str)]) -> String {
        let home = tempfile::tempdir().unwrap();
        let start = Environment::new(home.path()).with("HOME", home.path()).with("AWS_EC2_METADATA_DISABLED", "true");
        let environment = variables.iter().fold(start, |environment, (name, value)| environment.with(name, value));
        let mut url = ServiceUrl::parse(url).unwrap();
        let options = Options::take(&mut url).unwrap();
        let accelerate = url.take_switch(&["accelerate"]).unwrap();
        Session::new("S3", &options, &environment)
            .and_then(|session| bucket_address(&url.authority, &session, options.path_style, accelerate))
            .unwrap_or_else(|failure| failure.to_string())
    }

    #[test]
    fn urls_of_both_ages_give_the_address_that_pulumi_uses() {
        for (url, expected) in [
            ("s3://b?region=eu-west-1&awssdk=v2", "https://b.s3.eu-west-1.amazonaws.com"),
            ("s3://a.b?region=eu-west-1", "https://s3.eu-west-1.amazonaws.com/a.b"),
            ("s3://b?region=cn-north-1", "https://b.s3.cn-north-1.amazonaws.com.cn"),
            ("s3://b?region=us-east-2&fips=1&dualstack=t", "https://b.s3-fips.dualstack.us-east-2.amazonaws.com"),
            ("s3://b?region=us-east-2&accelerate=true", "https://b.s3-accelerate.amazonaws.com"),
            ("s3://b?endpoint=store.test", "https://b.store.test"),
            ("s3://b?endpoint=store.test:9000&disableSSL=true&s3ForcePathStyle=true", "http://store.test:9000/b"),
            ("s3://b?endpoint=store.test&disable_https=true&use_path_style=true", "http://store.test/b"),
            ("s3://b?endpoint=https://store.test/s3/&hostname_immutable=true", "https://store.test/s3/b"),
            ("s3://b?endpoint=http://127.0.0.1:9000", "http://127.0.0.1:9000/b"),
            ("s3://b", "no AWS region is set: add ?region= or set AWS_REGION"),
            ("s3://b?region=x.test/", r#""x.test/" is not the name of a region"#),
        ] {
            assert_eq!(address(url, &[]), expected, "{url}");
        }
    }

    #[test]
    fn variables_fill_in_what_the_url_leaves_out() {
        assert_eq!(address("s3://b", &[("AWS_REGION", "eu-west-3")]), "https://b.s3.eu-west-3.amazonaws.com");
        let endpoints = [("AWS_ENDPOINT_URL", "http://all.test"), ("AWS_ENDPOINT_URL_S3", "http://s3.test")];
        assert_eq!(address("s3://b", &endpoints[..1]), "http://b.all.test");
        assert_eq!(address("s3://b", &endpoints), "http://b.s3.test");
        assert_eq!(address("s3://b?endpoint=own.test", &endpoints), "https://b.own.test");
    }
}
