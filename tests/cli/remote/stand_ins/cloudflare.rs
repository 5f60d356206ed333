//! The objects of R2 in Cloudflare's API, with one account and its bucket `sst-state`. No write has a condition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Listener, Request, Response, serve};

pub const ACCOUNT: &str = "023e105f4ecef8ad9ca31a8372d0c353";
pub const TOKEN: &str = "dummy-cloudflare-token";
pub const KEY_AND_EMAIL: (&str, &str) = ("dummy-cloudflare-key", "ops@example.test");

struct Object {
    bytes: Vec<u8>,
    etag: String,
    modified: Timestamp,
}

pub fn start() -> Listener {
    let objects = Mutex::default();
    serve(move |request| answer(&mut objects.lock().unwrap(), request))
}

fn error(status: u16, code: u32, message: &str) -> Response {
    let body =
        json!({ "success": false, "errors": [{ "code": code, "message": message }], "messages": [], "result": null });
    Response::json(status, &body)
}

fn success(result: Value, info: Value) -> Response {
    Response::json(
        200,
        &json!({ "success": true, "errors": [], "messages": [], "result": result, "result_info": info }),
    )
}

fn answer(objects: &mut BTreeMap<String, Object>, request: &Request) -> Response {
    if request.header("authorization") != Some(&format!("Bearer {TOKEN}"))
        && request.header("x-auth-key").zip(request.header("x-auth-email")) != Some(KEY_AND_EMAIL)
    {
        return error(403, 10000, "Authentication error");
    }
    let Some(rest) = request.path.strip_prefix(&format!("/client/v4/accounts/{ACCOUNT}/r2/buckets/sst-state/objects"))
    else {
        return error(404, 10006, "The specified bucket does not exist.");
    };
    let no_such_key = || error(404, 10007, "The specified key does not exist.");
    match (request.method.as_str(), rest.strip_prefix('/')) {
        ("GET", None) => list(objects, request),
        ("GET", Some(key)) => objects.get(key).map_or_else(no_such_key, |object| {
            Response::new(200, object.bytes.clone())
                .header("ETag", format!("\"{}\"", object.etag))
                .header("Last-Modified", object.modified.strftime("%a, %d %b %Y %H:%M:%S GMT"))
        }),
        ("PUT", Some(key)) => {
            let etag = format!("{:.32}", suture_engine::Digest::of(&request.body));
            let result = json!({ "key": key, "etag": etag, "size": request.body.len().to_string() });
            objects.insert(key.to_owned(), Object { bytes: request.body.clone(), etag, modified: Timestamp::now() });
            success(result, Value::Null)
        }
        ("DELETE", Some(key)) => {
            objects.remove(key).map_or_else(no_such_key, |_| success(json!({ "key": key }), Value::Null))
        }
        _ => error(405, 10000, "Method not allowed"),
    }
}

fn list(objects: &BTreeMap<String, Object>, request: &Request) -> Response {
    let (prefix, cursor) = (request.parameter("prefix").unwrap_or_default(), request.parameter("cursor"));
    let per_page = request.parameter("per_page").map_or(20, |number| number.parse().unwrap()).min(1000);
    let folder_end = |rest: &str| rest.find(request.parameter("delimiter")?);
    let names: BTreeSet<&str> = (objects.keys())
        .filter_map(|key| Some(folder_end(key.strip_prefix(prefix)?).map_or(&**key, |end| &key[..=prefix.len() + end])))
        .filter(|name| Some(*name) > cursor)
        .collect();
    let page = || names.iter().copied().take(per_page);
    let found = page().filter_map(|key| {
        let Object { bytes, etag, modified } = objects.get(key)?;
        Some(json!({ "key": key, "size": bytes.len(), "etag": etag, "last_modified": format!("{modified:.3}") }))
    });
    let delimited: Vec<_> = page().filter(|name| !objects.contains_key(*name)).collect();
    let info = json!({
        "cursor": page().next_back(), "is_truncated": names.len() > per_page, "delimited": delimited, "per_page": per_page,
    });
    success(found.collect(), info)
}
