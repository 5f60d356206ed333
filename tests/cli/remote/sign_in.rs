//! Identities that are traded for a token first.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde_json::{Value, json};

use super::hosted::Hosted;
use super::proxy::Proxy;
use super::servers::MOTO;
use super::stand_ins::{Listener, Response, key_services, pulumi_cloud, serve, serve_tls, unescape};
use super::target::Target;
use crate::support::pulumi::tool;
use crate::support::{Run, Sandbox};

const CREDENTIALS: &str = "../home/.pulumi/credentials.json";

fn openssl(sandbox: &Sandbox, words: &str) {
    sandbox.program(tool("servers/bin/openssl")).args(words.split(' ')).ok();
}

fn bytes_of(sandbox: &Sandbox, file: &str) -> Vec<u8> {
    std::fs::read(sandbox.project().join(file)).unwrap()
}

/// The header and the claims of a JWT, which `app.key` must have signed.
fn verified(sandbox: &Sandbox, token: &str) -> [Value; 2] {
    openssl(sandbox, "rsa -in app.key -RSAPublicKey_out -outform DER -out app.public");
    let (signed, signature) = token.rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, bytes_of(sandbox, "app.public"));
    public.verify(signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    let parts: [&str; 2] = signed.split_once('.').unwrap().into();
    parts.map(|part| serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).unwrap()).unwrap())
}

fn init_with_key(sandbox: &Sandbox, url: &str) -> Run {
    sandbox.suture(["stack", "init", "new", "--dry-run", "--secrets-provider", url])
}

#[test]
#[ignore = "needs OpenSSL"]
fn an_azure_application_signs_in_by_secret_certificate_or_federation() {
    let sandbox = Sandbox::new();
    let certify = "req -x509 -newkey rsa:2048 -nodes -days 2";
    openssl(&sandbox, &format!("{certify} -subj /CN=authority -keyout authority.key -out authority.crt"));
    for name in ["server", "app"] {
        let leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
        let issuer = "-CA authority.crt -CAkey authority.key";
        openssl(&sandbox, &format!("{certify} -subj /CN={name} {leaf} {issuer} -keyout {name}.key -out {name}.crt"));
    }
    openssl(&sandbox, "pkcs12 -export -inkey app.key -in app.crt -passout pass:dummy-password -out app.pfx");
    openssl(&sandbox, "x509 -in app.crt -outform DER -out app.der");
    sandbox.write("app.pem", ["authority.crt", "app.key", "app.crt"].map(|file| sandbox.read(file)).concat());
    sandbox.write("federated", "dummy-federated-token");

    let asked = Arc::new(Mutex::new(BTreeMap::new()));
    let (form, [certificate, key]) = (asked.clone(), ["server.crt", "server.key"].map(|it| bytes_of(&sandbox, it)));
    let authority = serve_tls(&certificate, &key, move |request| {
        assert_eq!(request.path, "/tenant/oauth2/v2.0/token");
        let pairs = str::from_utf8(&request.body).unwrap().split('&').filter_map(|pair| pair.split_once('='));
        *form.lock().unwrap() = pairs.map(|(name, value)| (name.to_owned(), unescape(value))).collect();
        let token = json!({ "access_token": key_services::TOKEN, "token_type": "Bearer", "expires_in": 3600 });
        Response::json(200, &token)
    });
    let (authority_url, vault) = (format!("https://{}", authority.host()), key_services::key_vault());
    let init = |source: &str| {
        init_with_key(&sandbox, "azurekeyvault://my.vault.localhost/keys/k")
            .env("SUTURE_KEYVAULT_ENDPOINT", vault.url())
            .env("SUTURE_ALLOWED_HOSTS", "my.vault.localhost")
            .env("SSL_CERT_FILE", sandbox.project().join("authority.crt"))
            .env("AZURE_AUTHORITY_HOST", &authority_url)
            .env("AZURE_TOKEN_CREDENTIALS", source)
            .env("AZURE_TENANT_ID", "tenant")
            .env("AZURE_CLIENT_ID", "app")
    };
    let sent = |name: &str| asked.lock().unwrap().remove(name).unwrap();

    init("EnvironmentCredential").env("AZURE_CLIENT_SECRET", "dummy-secret").ok();
    assert_eq!(sent("client_secret"), "dummy-secret");
    init("WorkloadIdentityCredential").env("AZURE_FEDERATED_TOKEN_FILE", "federated").ok();
    assert_eq!(sent("client_assertion"), "dummy-federated-token");

    let certified = |file: &str, password: &str| {
        let run = init("EnvironmentCredential").env("AZURE_CLIENT_CERTIFICATE_PATH", file);
        run.env("AZURE_CLIENT_CERTIFICATE_PASSWORD", password)
    };
    let thumbprint = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, &bytes_of(&sandbox, "app.der"));
    for file in ["app.pem", "app.pfx"] {
        certified(file, "dummy-password").ok();
        let [header, claims] = verified(&sandbox, &sent("client_assertion"));
        assert_eq!(header["x5t"], URL_SAFE_NO_PAD.encode(thumbprint));
        assert_eq!(claims["aud"], format!("{authority_url}/tenant/oauth2/v2.0/token"));
        assert_eq!([&claims["iss"], &claims["sub"]], ["app", "app"]);
    }
    certified("app.pfx", "dummy-wrong").code(1).says("AZURE_CLIENT_CERTIFICATE_PASSWORD").never_says("dummy-");
    certified("app.crt", "").code(1).says("no unencrypted private key");
    certified("app.key", "").code(1).says("no certificate for its key");

    // A certificate that is not trusted is no network fault, which would be tried again.
    let untrusted = sandbox.suture(["stack", "ls", "--backend", &authority_url]).env("PULUMI_ACCESS_TOKEN", "dummy");
    let untrusted = untrusted.env("SSL_CERT_FILE", sandbox.project().join("app.crt"));
    untrusted.code(1).says("invalid peer certificate").never_says("cannot connect");
}

fn init_with_google_key(sandbox: &Sandbox, service: &Listener, credentials: Value) -> Run {
    init_with_key(sandbox, &format!("gcpkms://{}", key_services::GOOGLE_KEY))
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS", service.url())
        .env("GCE_METADATA_HOST", service.host())
        .env("GOOGLE_CREDENTIALS", credentials.to_string())
}

#[test]
#[ignore = "needs OpenSSL"]
fn a_google_service_account_signs_its_own_token() {
    let sandbox = Sandbox::new();
    openssl(&sandbox, "genpkey -algorithm RSA -out app.key");
    let (sender, tokens) = std::sync::mpsc::channel();
    let service = serve(move |request| {
        sender.send(request.header("authorization").unwrap().replace("Bearer ", "")).unwrap();
        Response::new(403, "")
    });
    let account = json!({
        "type": "service_account", "client_email": "ci@p.invalid", "project_id": "p",
        "private_key_id": "1", "private_key": sandbox.read("app.key"), "token_uri": service.url(),
    });
    init_with_google_key(&sandbox, &service, account).code(1).says("denied access");
    assert_eq!(verified(&sandbox, &tokens.try_recv().unwrap())[1]["iss"], "ci@p.invalid");
}

#[test]
fn a_google_workload_identity_is_traded_for_a_token() {
    let (sandbox, google) = (Sandbox::new(), key_services::google());
    sandbox.write("identity", key_services::REFRESH_TOKEN);
    let account = json!({
        "type": "external_account", "audience": "pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/token", google.url()), "credential_source": { "file": sandbox.project().join("identity") },
    });
    init_with_google_key(&sandbox, &google, account).ok();
}

#[test]
#[ignore = "needs moto"]
fn an_aws_web_identity_is_traded_for_a_role() {
    let (proxy, target) = (Proxy::to(MOTO.port), Target::file());
    target.sandbox.write("identity", "dummy-identity-token");
    init_with_key(&target.sandbox, "awskms://alias/test?region=us-east-1")
        .env("AWS_ENDPOINT_URL", proxy.listener.url())
        .env("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/ci")
        .env("AWS_WEB_IDENTITY_TOKEN_FILE", target.sandbox.project().join("identity"))
        .ok();
    assert_eq!(proxy.count(|call| call.0.contains("TrentService") && call.0.contains("x-amz-security-token")), 2);
}

#[test]
fn an_expired_login_to_pulumi_cloud_is_renewed_and_stored_for_pulumi() {
    let hosted = Hosted::deployed();
    let (sandbox, url) = (&hosted.target.sandbox, &hosted.target.url);
    let login = |token: &str, refresh_token: &str| {
        let account = json!({ "accessToken": token, "refreshToken": refresh_token, "username": "me" });
        json!({ "current": url, "accessTokens": { url: token, "https://other": "kept" }, "accounts": { url: account } })
    };
    let stored = || serde_json::from_str::<Value>(&sandbox.read(CREDENTIALS)).unwrap();
    let list = || sandbox.suture(["state", "list"]).env_remove("PULUMI_ACCESS_TOKEN");

    sandbox.write(CREDENTIALS, login("dummy-expired", "dummy-revoked").to_string());
    list().code(1).says("pulumi login").never_says("dummy-");
    assert_eq!(stored(), login("dummy-expired", "dummy-revoked"));

    sandbox.write(CREDENTIALS, login("dummy-expired", pulumi_cloud::REFRESH_TOKEN).to_string());
    list().env("PULUMI_ACCESS_TOKEN", "dummy-wrong").code(1);
    list().ok().says("web");
    assert_eq!(stored(), login(pulumi_cloud::TOKEN, "dummy-next-refresh-token"));
    list().ok();
    assert_eq!(hosted.cloud.service().count("/oauth/token"), 2);
}
