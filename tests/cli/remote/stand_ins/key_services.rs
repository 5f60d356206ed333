//! Google Cloud KMS with Google's token endpoints, and Azure Key Vault. A "ciphertext" is a label and the plaintext.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use super::{Listener, Request, Response, serve};

pub const GOOGLE_KEY: &str = "projects/p/locations/global/keyRings/r/cryptoKeys/k";
pub const TOKEN: &str = "dummy-bearer-token";
pub const REFRESH_TOKEN: &str = "dummy-refresh-token";
/// Its base64 differs between the two alphabets.
pub const KEY_VAULT_LABEL: &[u8] = b"\xfb\xff\xfe";

fn error(status: u16, code: &str) -> Response {
    Response::json(status, &json!({ "error": { "code": code, "message": "As the code says." } }))
}

fn is_signed_in(request: &Request) -> bool {
    request.header("authorization") == Some(&format!("Bearer {TOKEN}"))
}

pub fn google() -> Listener {
    serve(|request| {
        let is_trade = request.path == "/token" && String::from_utf8_lossy(&request.body).contains(REFRESH_TOKEN);
        if is_trade || request.path.ends_with("/service-accounts/default/token") {
            let kind = "urn:ietf:params:oauth:token-type:access_token";
            let grant =
                json!({ "access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600, "issued_token_type": kind });
            return Response::json(200, &grant);
        }
        if !is_signed_in(request) {
            return error(401, "UNAUTHENTICATED");
        }
        let field = |name: &str| STANDARD.decode(request.json()[name].as_str().unwrap_or_default()).unwrap();
        let label = [b"google:", &*field("additionalAuthenticatedData"), b":"].concat();
        match request.path.strip_prefix(&format!("/v1/{GOOGLE_KEY}:")) {
            Some("encrypt") => {
                Response::json(200, &json!({ "ciphertext": STANDARD.encode([label, field("plaintext")].concat()) }))
            }
            Some("decrypt") => match field("ciphertext").strip_prefix(&*label) {
                Some(plaintext) => Response::json(200, &json!({ "plaintext": STANDARD.encode(plaintext) })),
                None => error(400, "INVALID_ARGUMENT"),
            },
            _ => error(404, "NOT_FOUND"),
        }
    })
}

/// With one key, `k`, whose version is `1`.
pub fn key_vault() -> Listener {
    serve(|request| {
        if !is_signed_in(request) {
            return error(401, "Unauthorized");
        }
        let body = request.json();
        let value = URL_SAFE_NO_PAD.decode(body["value"].as_str().unwrap_or_default());
        let (Ok(value), Some("RSA-OAEP-256"), Some(_)) =
            (value, body["alg"].as_str(), request.parameter("api-version"))
        else {
            return error(400, "BadParameter");
        };
        let result = match *request.path.split('/').collect::<Vec<_>>() {
            ["", "keys", "k", "" | "1", "encrypt"] => Some([KEY_VAULT_LABEL, &value].concat()),
            ["", "keys", "k", "" | "1", "decrypt"] => value.strip_prefix(KEY_VAULT_LABEL).map(<[u8]>::to_vec),
            _ => return error(404, "KeyNotFound"),
        };
        let answer = |bytes| Response::json(200, &json!({ "value": URL_SAFE_NO_PAD.encode(bytes) }));
        result.map_or_else(|| error(400, "BadParameter"), answer)
    })
}
