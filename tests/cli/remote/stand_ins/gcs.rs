//! Google Cloud Storage's XML API, with one bucket named `state`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use jiff::Timestamp;

use super::{Listener, Request, Response, serve, unescape};

const PAGE: usize = 1000;

struct Object {
    bytes: Vec<u8>,
    generation: u64,
    modified: Timestamp,
}

#[derive(Default)]
struct Bucket {
    objects: BTreeMap<String, Object>,
    writes: u64,
}

pub fn start() -> Listener {
    let bucket = Mutex::new(Bucket::default());
    serve(move |request| bucket.lock().unwrap().answer(request))
}

fn error(status: u16, code: &str) -> Response {
    Response::new(status, format!("<Error><Code>{code}</Code><Message>As the code says.</Message></Error>"))
}

impl Bucket {
    fn answer(&mut self, request: &Request) -> Response {
        let ("state", name) = request.path[1..].split_once('/').unwrap_or((&request.path[1..], "")) else {
            return error(404, "NoSuchBucket");
        };
        let generation = self.objects.get(name).map_or(0, |object| object.generation);
        if request.header("x-goog-if-generation-match").is_some_and(|wanted| wanted != generation.to_string()) {
            return error(412, "PreconditionFailed");
        }
        match request.method.as_str() {
            "GET" if name.is_empty() => self.list(request),
            "GET" | "HEAD" => self.describe(name, true),
            "PUT" => self.write(name, request),
            "DELETE" => self.objects.remove(name).map_or_else(|| error(404, "NoSuchKey"), |_| Response::new(204, "")),
            _ => error(405, "MethodNotAllowed"),
        }
    }

    /// The ETag never changes, so that a client which took it for the generation would be found out.
    fn describe(&self, name: &str, with_content: bool) -> Response {
        let Some(object) = self.objects.get(name) else { return error(404, "NoSuchKey") };
        Response::new(200, if with_content { object.bytes.clone() } else { Vec::new() })
            .header("ETag", "\"same\"")
            .header("x-goog-generation", object.generation)
            .header("Last-Modified", object.modified.strftime("%a, %d %b %Y %H:%M:%S GMT"))
    }

    fn write(&mut self, name: &str, request: &Request) -> Response {
        let bytes = match request.header("x-goog-copy-source").map(unescape) {
            None if request.header("content-length").is_none() => return error(411, "MissingContentLength"),
            None => request.body.clone(),
            Some(source) => match source.strip_prefix("state/").and_then(|source| self.objects.get(source)) {
                Some(source) => source.bytes.clone(),
                None => return error(404, "NoSuchKey"),
            },
        };
        self.writes += 1;
        self.objects.insert(name.to_owned(), Object { bytes, generation: self.writes, modified: Timestamp::now() });
        self.describe(name, false)
    }

    fn list(&self, request: &Request) -> Response {
        let prefix = request.parameter("prefix").unwrap_or_default();
        let folder_end = |rest: &str| rest.find(request.parameter("delimiter")?);
        let names: BTreeSet<&str> = (self.objects.keys())
            .filter_map(|name| {
                Some(folder_end(name.strip_prefix(prefix)?).map_or(&**name, |end| &name[..=prefix.len() + end]))
            })
            .filter(|name| *name > request.parameter("continuation-token").unwrap_or_default())
            .collect();
        let (mut contents, mut folders) = (String::new(), String::new());
        for name in names.iter().take(PAGE) {
            match self.objects.get(*name) {
                Some(Object { bytes, modified, .. }) => {
                    let size = bytes.len();
                    contents += &format!(
                        "<Contents><Key>{name}</Key><Size>{size}</Size><LastModified>{modified}</LastModified></Contents>"
                    );
                }
                None => folders += &format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"),
            }
        }
        let last = names.iter().nth(PAGE - 1).filter(|_| names.len() > PAGE);
        let next =
            last.map(|name| format!("<NextContinuationToken>{name}</NextContinuationToken>")).unwrap_or_default();
        Response::new(200, format!("<ListBucketResult>{next}{contents}{folders}</ListBucketResult>"))
    }
}
