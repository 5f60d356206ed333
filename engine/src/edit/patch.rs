//! Changes records by JSON pointer: RFC 6902, and the friendlier `set` and `unset`.

use json_patch::{AddOperation, PatchOperation, RemoveOperation, TestOperation};
use jsonptr::{Pointer, PointerBuf, Token};
use serde_json::{Map, Value};
use zeroize::Zeroizing;

use super::secrecy::{self, Key, holds_secret, made_secret, secret_in};
use super::{keys, records};
use crate::json::{Node, SyntaxError};
use crate::ops::Collision;
use crate::state::secrets::{self, Census, KeyServiceError, unusable_plaintext};
use crate::state::{Document, EntryId, Field, FormatError, Limits, Resource, Secret};
use crate::{Diagnostic, Remedy};

/// The most levels in a pointer, as `serde_json` allows in a value. It keeps a result within the default limits.
const DEEPEST: usize = 128;

/// The most [`weight`] that copies and moves may give a record. Each can double it, so few would use up any memory.
const HEAVIEST: usize = 64 << 20;

/// Why a patch was not read or applied. It never holds a value, which may be a secret's.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PatchError {
    #[error("it is not valid JSON: {0}")]
    Syntax(#[from] SyntaxError),
    #[error("it is nested more than {DEEPEST} deep, or holds a number that is too large")]
    Excessive,
    #[error("a patch is a list of operations")]
    NotAList,
    #[error("operation {0} needs a known `op`, a `path` that starts with `/`, and its `value` or `from`")]
    BadOperation(usize),
    #[error("the changed resources would hold more than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("{resource}: {problem}")]
    Refused { resource: String, problem: String },
    #[error(transparent)]
    Collision(#[from] Collision),
    #[error(transparent)]
    Format(#[from] FormatError),
    #[error(transparent)]
    Key(#[from] KeyServiceError),
}

impl Diagnostic for PatchError {
    fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NotAList | Self::BadOperation(_) => {
                vec![Remedy::advice(
                    r#"write it as RFC 6902 does: [{"op": "replace", "path": "/inputs/size", "value": 2}]"#,
                )]
            }
            Self::TooLarge(_) => vec![Remedy::RaiseSizeLimit],
            Self::Collision(error) => error.remedies(),
            Self::Format(error) => error.remedies(),
            Self::Key(error) => error.remedies(),
            _ => Vec::new(),
        }
    }
}

/// Changes to make to each of some records. Pointers start at the record, and see through secrets to their values.
#[derive(Default)]
pub struct Patch(Vec<Step>);

enum Step {
    Set(PointerBuf, Value),
    Unset(PointerBuf),
    Standard(PatchOperation),
}

/// Why a step stopped.
enum Stop {
    /// It must look into a secret that is still encrypted.
    Sealed,
    Missing,
    Refused(String),
}

impl Patch {
    /// Reads RFC 6902.
    pub fn parse(json: &str) -> Result<Self, PatchError> {
        let Value::Array(operations) = parse_value(json)? else { return Err(PatchError::NotAList) };
        let step = |(index, operation)| {
            serde_json::from_value(operation).map(Step::Standard).map_err(|_| PatchError::BadOperation(index + 1))
        };
        operations.into_iter().enumerate().map(step).collect::<Result<_, _>>().map(Self)
    }

    /// Replaces or adds a value, and any objects on the way to it.
    pub fn set(pointer: PointerBuf, json: &str, is_secret: bool) -> Result<Self, PatchError> {
        let value = parse_value(json)?;
        Ok(Self(vec![Step::Set(pointer, if is_secret { made_secret(value) } else { value })]))
    }

    /// Removes a value from the records that have it.
    pub fn unset(pointer: PointerBuf) -> Self {
        Self(vec![Step::Unset(pointer)])
    }

    /// Patches all of the entries or none, and returns those that changed. A value that was secret stays secret.
    pub fn apply(
        &self,
        document: &mut Document,
        entries: &[EntryId],
        key: Key<'_>,
    ) -> Result<Vec<EntryId>, PatchError> {
        let records = self.changed_records(document, entries, key, &Limits::default())?;
        Self::store(document, &records)?;
        Ok(records.into_iter().map(|(id, _)| id).collect())
    }

    /// The first half of [`Patch::apply`], for a caller whose key must read the document.
    pub(crate) fn changed_records(
        &self,
        document: &Document,
        entries: &[EntryId],
        key: Key<'_>,
        limits: &Limits,
    ) -> Result<Vec<(EntryId, Resource)>, PatchError> {
        let (mut changed, mut size) = (Vec::new(), 0);
        for id in entries {
            let (old, new) = (&document[*id], self.patched(&document[*id], key)?);
            if !new.is_identical(old) {
                records::check_version(document, Some(old), &new)?;
                size += new.text().len() as u64;
                limits.check_size(size).map_err(|_| PatchError::TooLarge(limits.max_size))?;
                changed.push((*id, new));
            }
        }
        Ok(changed)
    }

    /// The second half: puts the records in, and makes references and the order follow.
    pub(crate) fn store(document: &mut Document, changed: &[(EntryId, Resource)]) -> Result<(), PatchError> {
        Ok(records::store(document, changed)?)
    }

    fn patched(&self, stored: &Resource, key: Key<'_>) -> Result<Resource, PatchError> {
        let refused = |problem: String| PatchError::Refused { resource: stored.name().to_owned(), problem };
        let opened = || -> Result<Resource, KeyServiceError> {
            let mut shown = stored.clone();
            if Census::of(stored).encrypted > 0 {
                key()?.map(|key| secrets::reveal(&mut shown, &*key)).transpose()?;
            }
            Ok(shown)
        };
        let (new, shown) = match self.run(stored) {
            Err(Stop::Sealed) => opened().map(|shown| (self.run(&shown), Some(shown)))?,
            outcome => (outcome, None),
        };
        let new = new.map_err(|stop| match stop {
            Stop::Refused(problem) => refused(problem),
            Stop::Sealed | Stop::Missing => refused("a secret cannot be opened".to_owned()),
        })?;
        let new = records::with_value(shown.as_ref().unwrap_or(stored), &new);
        let unusable = || unusable_plaintext(&new).filter(|_| unusable_plaintext(stored).is_none());
        if let Some(problem) = keys::first_unknown(new.node(), stored.node()).or_else(|| Some(unusable()?.1.into())) {
            return Err(refused(problem));
        }
        let shown = match shown {
            Some(shown) => shown,
            None if Census::of(&new).plaintext == 0 => return Ok(new),
            // A secret that no longer decrypts can still be replaced.
            None => key().map(|_| opened().unwrap_or_else(|_| stored.clone()))?,
        };
        Ok(records::reconciled(stored, &secrecy::sealed(&new, Some([stored, &shown]), key)?))
    }

    fn run(&self, record: &Resource) -> Result<Value, Stop> {
        let before = record.to_value();
        // With a holder around it, the record itself has a parent like any other value.
        let mut holder = Value::Object(Map::from_iter([(String::new(), before.clone())]));
        for step in &self.0 {
            step.run(&mut holder)?;
            if matches!(step, Step::Standard(PatchOperation::Copy(_) | PatchOperation::Move(_)))
                && weight(&holder[""], 0) > HEAVIEST.max(weight(&before, 0))
            {
                let limit = HEAVIEST >> 20;
                return Err(Stop::Refused(format!("the patch would make it larger than the limit of {limit} MiB")));
            }
        }
        let after = holder[""].take();
        let fields = after.as_object().ok_or_else(|| Stop::Refused("a resource must stay an object".to_owned()))?;
        let is_misplaced = |(name, value): (&String, &Value)| match Field::named(name) {
            _ if before.get(name) == Some(value) => false,
            Some(Field::ReplacementTrigger) => false,
            Some(field) if field.holds_properties() => secret_in(value).is_some(),
            _ => holds_secret(value),
        };
        if fields.iter().any(is_misplaced) {
            return Err(Stop::Refused("only a property inside `inputs` or `outputs` can be a secret".to_owned()));
        }
        Ok(after)
    }
}

/// Roughly the bytes that a value at this depth takes, in memory and as indented text.
fn weight(value: &Value, depth: usize) -> usize {
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(elements) => elements.iter().map(|element| weight(element, depth + 1)).sum(),
        Value::Object(members) => members.iter().map(|(key, value)| key.len() + weight(value, depth + 1)).sum(),
        _ => 0,
    };
    content + 2 * size_of::<Value>() + 8 * depth
}

fn parse_value(json: &str) -> Result<Value, PatchError> {
    Node::parse(json)?;
    serde_json::from_str(json).map_err(|_| PatchError::Excessive)
}

impl Step {
    fn run(&self, holder: &mut Value) -> Result<(), Stop> {
        match self {
            Self::Set(path, value) => visit(holder, path, true, |parent, key| match child(parent, key) {
                Some(_) => replace(parent, key, value.clone()),
                None => add(parent, key, value.clone()),
            })
            .map(drop)
            .map_err(at(path)),
            Self::Unset(path) => match visit(holder, path, false, remove) {
                Err(Stop::Missing) => Ok(()),
                outcome => outcome.map(drop),
            },
            Self::Standard(PatchOperation::Add(add)) => put(holder, &add.path, add.value.clone()),
            Self::Standard(PatchOperation::Remove(RemoveOperation { path })) => {
                visit(holder, path, false, remove).map(drop).map_err(at(path))
            }
            Self::Standard(PatchOperation::Replace(new)) => {
                let replace = |parent: &mut Value, key: &Token<'_>| replace(parent, key, new.value.clone());
                visit(holder, &new.path, false, replace).map(drop).map_err(at(&new.path))
            }
            Self::Standard(PatchOperation::Move(step))
                if step.path != step.from && step.path.starts_with(&step.from) =>
            {
                Err(Stop::Refused(format!("{} cannot be moved into itself", step.from)))
            }
            Self::Standard(PatchOperation::Move(step)) => {
                let value = visit(holder, &step.from, false, remove).map_err(at(&step.from))?;
                carry(holder, &step.from, &step.path, value)
            }
            Self::Standard(PatchOperation::Copy(step)) => {
                let value = visit(holder, &step.from, false, read).map_err(at(&step.from))?;
                carry(holder, &step.from, &step.path, value)
            }
            Self::Standard(PatchOperation::Test(TestOperation { path, value })) => {
                let (found, _) = visit(holder, path, false, read).map_err(at(path))?;
                let test = [PatchOperation::Test(TestOperation { path: PointerBuf::root(), value: value.clone() })];
                let passes = found == *value || json_patch::patch(&mut bare(found)?, &test).is_ok();
                passes.then_some(()).ok_or_else(|| Stop::Refused(format!("the test of {path} failed")))
            }
        }
    }
}

fn at(path: &Pointer) -> impl Fn(Stop) -> Stop {
    move |stop| if let Stop::Missing = stop { Stop::Refused(format!("there is no {path}")) } else { stop }
}

/// Puts what was taken `from` somewhere at `to`. A value that is taken out of a secret is one.
fn carry(holder: &mut Value, from: &Pointer, to: &Pointer, (value, was_in_secret): (Value, bool)) -> Result<(), Stop> {
    // Otherwise each copy of a value into itself would nest it further.
    if to.count() > from.count() && Node::parse_within(&Zeroizing::new(value.to_string()), DEEPEST).is_err() {
        return Err(Stop::Refused(format!("{from} is nested more than {DEEPEST} deep, so it cannot go any deeper")));
    }
    put(holder, to, if was_in_secret { made_secret(value) } else { value })
}

fn put(holder: &mut Value, path: &Pointer, value: Value) -> Result<(), Stop> {
    visit(holder, path, false, |parent, key| add(parent, key, value)).map(drop).map_err(at(path))
}

/// Calls `act` with the parent and the key of what `path` names. Returns also whether that is inside a secret.
fn visit<T>(
    holder: &mut Value,
    path: &Pointer,
    creates: bool,
    act: impl FnOnce(&mut Value, &Token<'_>) -> Result<T, Stop>,
) -> Result<(T, bool), Stop> {
    let mut keys: Vec<Token<'_>> = [Token::new("")].into_iter().chain(path.tokens()).collect();
    if keys.len() > DEEPEST {
        return Err(Stop::Refused(format!("a pointer has at most {DEEPEST} levels")));
    }
    if let Some(field) = keys.get(1).and_then(|key| Field::named(&key.decoded())) {
        keys[1] = Token::new(field.name());
    }
    descend(holder, &keys, creates, act)
}

fn descend<T>(
    value: &mut Value,
    keys: &[Token<'_>],
    creates: bool,
    act: impl FnOnce(&mut Value, &Token<'_>) -> Result<T, Stop>,
) -> Result<(T, bool), Stop> {
    if let Some(mut inner) = open(value)? {
        let before = inner.clone();
        let (result, _) = descend(&mut inner, keys, creates, act)?;
        if inner != before {
            *value = made_secret(inner);
        }
        return Ok((result, true));
    }
    if creates && value.is_null() {
        *value = Map::new().into();
    }
    match (keys, value) {
        ([key], value) => act(value, key).map(|result| (result, false)),
        ([key, rest @ ..], Value::Object(members)) if creates => {
            descend(members.entry(key.decoded()).or_insert(Value::Null), rest, creates, act)
        }
        ([key, rest @ ..], value) => descend(child(value, key).ok_or(Stop::Missing)?, rest, creates, act),
        ([], _) => Err(Stop::Missing),
    }
}

/// The value inside, if `value` is a secret.
fn open(value: &Value) -> Result<Option<Value>, Stop> {
    match secret_in(value) {
        Some(Secret::Plaintext(text)) => serde_json::from_str(&text).map(Some).map_err(|_| Stop::Sealed),
        Some(Secret::Ciphertext(_)) => Err(Stop::Sealed),
        None => Ok(None),
    }
}

/// `value` with every secret's value in its place.
fn bare(value: Value) -> Result<Value, Stop> {
    match (open(&value)?, value) {
        (Some(inner), _) => bare(inner),
        (None, Value::Array(elements)) => elements.into_iter().map(bare).collect(),
        (None, Value::Object(members)) => members.into_iter().map(|(key, value)| Ok((key, bare(value)?))).collect(),
        (None, scalar) => Ok(scalar),
    }
}

fn child<'v>(parent: &'v mut Value, key: &Token<'_>) -> Option<&'v mut Value> {
    parent.pointer_mut(PointerBuf::from(key.clone()).as_str())
}

fn read(parent: &mut Value, key: &Token<'_>) -> Result<Value, Stop> {
    child(parent, key).cloned().ok_or(Stop::Missing)
}

fn remove(parent: &mut Value, key: &Token<'_>) -> Result<Value, Stop> {
    let removed = read(parent, key)?;
    let operation = PatchOperation::Remove(RemoveOperation { path: key.clone().into() });
    json_patch::patch(parent, &[operation]).map(|()| removed).map_err(|_| Stop::Missing)
}

fn replace(parent: &mut Value, key: &Token<'_>, new: Value) -> Result<(), Stop> {
    let old = child(parent, key).ok_or(Stop::Missing)?;
    *old = as_secret_as(old, new);
    Ok(())
}

fn add(parent: &mut Value, key: &Token<'_>, value: Value) -> Result<(), Stop> {
    if parent.is_object() && child(parent, key).is_some() {
        return replace(parent, key, value);
    }
    let operation = PatchOperation::Add(AddOperation { path: key.clone().into(), value });
    json_patch::patch(parent, &[operation]).map_err(|_| Stop::Missing)
}

/// `new`, secret wherever `old` is.
fn as_secret_as(old: &Value, mut new: Value) -> Value {
    if secret_in(old).is_some() {
        return made_secret(new);
    }
    let keep = |old: Option<&Value>, new: &mut Value| {
        old.into_iter().for_each(|old| *new = as_secret_as(old, new.take()));
    };
    match &mut new {
        Value::Array(elements) => elements.iter_mut().enumerate().for_each(|(index, new)| keep(old.get(index), new)),
        Value::Object(members) => members.iter_mut().for_each(|(key, new)| keep(old.get(key), new)),
        _ => {}
    }
    new
}
