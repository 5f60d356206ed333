//! Writes synthetic backends, one component at a time. The same state always gives the same bytes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;
use serde_json::{Value, json};

use crate::stacks::{DESTINATION, Format, SERVICE_SIZE, SOURCE, Shape, State};

const SOURCE_SALT: &str = "v1:c2FsdHNhbDE=:v1:AA9s1Z/oZpgdwzEQ:rwTWMonqUIN1eLAaQUbeS5UeRanlNA==";
const DESTINATION_SALT: &str = "v1:c2FsdHNhbDI=:v1:rfoBpwGYrlsPYDG0:DNHieUG2QooZjBw6ZzhtTlVreKmnpw==";
/// `"hunter2"` under the source's key.
const CIPHERTEXT: &str = "v1:dQ9+2klb/bLmxSxb:m3a4z+kvZy6oub7QyZ08JF3SO48Dq3y+uQ==";
const MAGIC: &str = "afd36b0bf37689d2abff9739eedb9f7d38ce3975d9fb50727bb48b32cf911bd3";
const TIME: &str = "2024-01-02T03:04:05.678Z";

const PROVIDER_TYPE: &str = "pulumi:providers:aws";
const PROVIDER_ID: &str = "7c1d3e0a-52b4-4f0e-9d55-0a8c6b1f2e34";
const SERVICE_TYPE: &str = "shop:index:Service";
const LINK_TYPE: &str = "aws:sqs/queue:Queue";
const CHILD_TYPES: [&str; SERVICE_SIZE - 1] = [
    "aws:ec2/securityGroup:SecurityGroup",
    "aws:iam/role:Role",
    "aws:iam/rolePolicy:RolePolicy",
    "aws:s3/bucketV2:BucketV2",
    "aws:sqs/queue:Queue",
    "aws:cloudwatch/logGroup:LogGroup",
    "aws:lambda/function:Function",
    "aws:route53/record:Record",
    "aws:rds/instance:Instance",
];
/// The child that is protected, holds a secret and has no dependents.
pub const DATABASE: usize = CHILD_TYPES.len() - 1;

pub fn service_urn(service: usize) -> String {
    urn(SERVICE_TYPE, &format!("svc-{service}"))
}

pub fn child_name(service: usize, child: usize) -> String {
    format!("svc-{service}-{child}")
}

pub fn child_urn(service: usize, child: usize) -> String {
    urn(&format!("{SERVICE_TYPE}${}", CHILD_TYPES[child]), &child_name(service, child))
}

pub fn pending_urn(number: usize) -> String {
    urn(LINK_TYPE, &format!("new-{number}"))
}

pub fn link_urn(link: usize) -> String {
    urn(LINK_TYPE, &format!("link-{link}"))
}

/// Writes both stacks, and gives the uncompressed size of the source.
pub fn backend(folder: &Path, state: State) -> io::Result<u64> {
    fs::create_dir_all(folder.join(".pulumi/stacks/shop"))?;
    fs::write(folder.join(".pulumi/meta.yaml"), "version: 1\n")?;
    let destination = checkpoint(DESTINATION, DESTINATION_SALT, [root(DESTINATION)], Vec::new());
    write(&folder.join(state.file(DESTINATION)), state.format, &destination)?;
    let interrupted = if state.shape == Shape::Pending { state.resources } else { 0 };
    let source = checkpoint(SOURCE, SOURCE_SALT, Resources(state), (0..interrupted).map(pending_create).collect());
    write(&folder.join(state.file(SOURCE)), state.format, &source)
}

fn write(path: &Path, format: Format, document: &impl Serialize) -> io::Result<u64> {
    let mut file = BufWriter::new(File::create(path)?);
    let indented = |out: &mut dyn Write| {
        document.serialize(&mut serde_json::Serializer::with_formatter(out, PrettyFormatter::with_indent(b"    ")))
    };
    match format {
        Format::Indented => indented(&mut file)?,
        Format::Minified => serde_json::to_writer(&mut file, document)?,
        Format::Gzip => {
            let mut text = Vec::new();
            indented(&mut text)?;
            let mut encoder = GzEncoder::new(file, Compression::default());
            encoder.write_all(&text)?;
            encoder.finish()?.flush()?;
            return Ok(text.len() as u64);
        }
    }
    Ok(file.into_inner()?.metadata()?.len())
}

fn checkpoint(stack: &str, salt: &str, resources: impl Serialize, pending_operations: Vec<Value>) -> impl Serialize {
    #[derive(Serialize)]
    struct Envelope<T> {
        version: u8,
        checkpoint: T,
    }
    #[derive(Serialize)]
    struct Checkpoint<T> {
        stack: String,
        latest: T,
    }
    #[derive(Serialize)]
    struct Deployment<T> {
        manifest: Value,
        secrets_providers: Value,
        resources: T,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pending_operations: Vec<Value>,
    }
    let latest = Deployment {
        manifest: json!({ "time": TIME, "magic": MAGIC, "version": "3.125.0" }),
        secrets_providers: json!({ "type": "passphrase", "state": { "salt": salt } }),
        resources,
        pending_operations,
    };
    Envelope { version: 3, checkpoint: Checkpoint { stack: format!("organization/shop/{stack}"), latest } }
}

/// Made while they are written.
struct Resources(State);

impl Serialize for Resources {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let state = self.0;
        let groups =
            if matches!(state.shape, Shape::Services | Shape::Wide) { state.services() } else { state.resources };
        let rest = (0..groups).flat_map(|number| match state.shape {
            Shape::Services => service(number, 2),
            Shape::Wide => service(number, 180),
            Shape::Chain => vec![link(number)],
            Shape::Flat | Shape::Hub | Shape::Pending => vec![queue(number)],
            Shape::Copies => copies(number),
        });
        let hub = (state.shape == Shape::Hub).then(|| hub(state.resources));
        let all = [root(SOURCE), provider()].into_iter().chain(rest).chain(hub);
        if state.is_reversed { serializer.collect_seq(all.rev()) } else { serializer.collect_seq(all) }
    }
}

fn urn(qualified_type: &str, name: &str) -> String {
    format!("urn:pulumi:{SOURCE}::shop::{qualified_type}::{name}")
}

fn root_urn(stack: &str) -> String {
    format!("urn:pulumi:{stack}::shop::pulumi:pulumi:Stack::shop-{stack}")
}

fn root(stack: &str) -> Value {
    json!({ "urn": root_urn(stack), "custom": false, "type": "pulumi:pulumi:Stack", "created": TIME, "modified": TIME })
}

fn provider_urn() -> String {
    urn(PROVIDER_TYPE, "default_6_66_2")
}

fn provider_reference() -> String {
    format!("{}::{PROVIDER_ID}", provider_urn())
}

fn provider() -> Value {
    let settings = json!({ "region": "eu-west-1", "version": "6.66.2" });
    json!({
        "urn": provider_urn(), "custom": true, "id": PROVIDER_ID, "type": PROVIDER_TYPE,
        "inputs": settings, "outputs": settings,
    })
}

fn link(number: usize) -> Value {
    json!({
        "urn": link_urn(number), "custom": true, "id": format!("queue-{number}"), "type": LINK_TYPE,
        "parent": root_urn(SOURCE), "dependencies": Vec::from_iter(number.checked_sub(1).map(link_urn)),
        "provider": provider_reference(),
    })
}

fn queue(number: usize) -> Value {
    let properties = json!({ "name": format!("queue-{number}"), "delaySeconds": 0 });
    json!({
        "urn": link_urn(number), "custom": true, "id": format!("queue-{number}"), "type": LINK_TYPE,
        "inputs": properties, "outputs": properties, "parent": root_urn(SOURCE), "provider": provider_reference(),
    })
}

fn hub(queues: usize) -> Value {
    let mut hub = queue(queues);
    hub["dependencies"] = (0..queues).map(link_urn).collect();
    hub
}

fn pending_create(number: usize) -> Value {
    let resource = json!({
        "urn": pending_urn(number), "custom": true, "type": LINK_TYPE, "inputs": { "name": format!("new-{number}") },
        "parent": root_urn(SOURCE), "provider": provider_reference(),
    });
    json!({ "resource": resource, "type": "creating" })
}

/// The first is the live one.
fn copies(number: usize) -> Vec<Value> {
    if number == 0 {
        return vec![queue(0)];
    }
    let (mut provider, mut copy) = (provider(), queue(number));
    (provider["id"], provider["delete"]) = (json!(number.to_string()), json!(true));
    (copy["urn"], copy["delete"]) = (json!(link_urn(0)), json!(true));
    copy["provider"] = json!(format!("{}::{number}", provider_urn()));
    vec![provider, copy]
}

/// Each child depends on the one before, and the first on the first of some earlier service.
fn service(number: usize, rules: usize) -> Vec<Value> {
    let mut rng = Rng::with_seed(number as u64);
    let parent = service_urn(number);
    let mut resources =
        vec![json!({ "urn": parent, "custom": false, "type": SERVICE_TYPE, "parent": root_urn(SOURCE) })];
    let mut previous = Vec::from_iter((number > 0).then(|| child_urn(rng.usize(..number), 0)));
    for (child, kind) in CHILD_TYPES.into_iter().enumerate() {
        let name = child_name(number, child);
        let (inputs, outputs) = properties(&name, rules, child == DATABASE, &mut rng);
        let mut resource = json!({
            "urn": child_urn(number, child), "custom": true, "id": format!("{name}-{:012x}", rng.u64(..1 << 48)),
            "type": kind, "inputs": inputs, "outputs": outputs, "parent": parent,
            "protect": (child == DATABASE).then_some(true), "dependencies": (!previous.is_empty()).then_some(&previous),
            "provider": provider_reference(),
            "propertyDependencies": { "name": [], "policy": previous, "rules": [], "tags": [] },
            "created": TIME, "modified": TIME, "sourcePosition": format!("project:///index.ts#{},5", 10 + child),
        });
        omit_nulls(&mut resource);
        resources.push(resource);
        previous = vec![child_urn(number, child)];
    }
    resources
}

fn properties(name: &str, rules: usize, has_secret: bool, rng: &mut Rng) -> (Value, Value) {
    let arn = format!("arn:aws:service:eu-west-1:123456789012:{name}-{:07x}", rng.u32(..1 << 28));
    let tags = json!({ "Name": name, "app": "shop", "env": "prod", "team": format!("team-{}", rng.u8(..20)) });
    let rule = |_| {
        let (network, port) = (format!("10.{}.0.0/16", rng.u8(..)), rng.u16(1024..9000));
        json!({ "cidrBlocks": [network], "fromPort": port, "protocol": "tcp", "toPort": port })
    };
    let rules: Vec<_> = (0..rules).map(rule).collect();
    let statement =
        json!({ "Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject"], "Resource": format!("{arn}/*") });
    let policy = json!({ "Version": "2012-10-17", "Statement": [statement] }).to_string();
    let password = has_secret.then(
        || json!({ "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "ciphertext": CIPHERTEXT }),
    );
    let mut inputs = json!({
        "__defaults": ["name"], "name": name, "password": password, "policy": policy, "rules": rules, "tags": tags,
    });
    let mut outputs = json!({
        "arn": arn, "description": "Managed by Pulumi", "name": name, "password": password, "policy": policy,
        "rules": rules, "tags": tags, "tagsAll": tags, "timeout": 30.5,
    });
    omit_nulls(&mut inputs);
    omit_nulls(&mut outputs);
    (inputs, outputs)
}

fn omit_nulls(object: &mut Value) {
    if let Value::Object(members) = object {
        members.retain(|_, value| !value.is_null());
    }
}
