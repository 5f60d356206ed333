//! The secrets in resource records. Each function decrypts and encrypts in one batch, and changes nothing if it fails.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jsonptr::PointerBuf;
use zeroize::Zeroizing;

use super::nested::{self, Member, NewUrn};
use super::{Crypter, KeyServiceError, Plaintext};
use crate::json::scan::Scanner;
use crate::json::{Node, Span};
use crate::state::urn::Urn;
use crate::state::{Document, Resource, Secret, Signed};

/// The length of `{"KEY":"SIGNATURE","urn":""}`.
const REFERENCE_WITHOUT_URN: usize = 80;
const SHORTEST_REFERENCE: usize = REFERENCE_WITHOUT_URN + "urn:pulumi:a::b::c::d".len();

/// Something that holds resource records: a whole document, pending operations included, or a few records.
pub trait Records {
    fn each(&self) -> impl Iterator<Item = &Resource>;

    /// Replaces each record, in the order of [`Records::each`].
    fn edit_each(&mut self, edit: impl FnMut(&Resource) -> Resource);
}

impl Records for Document {
    fn each(&self) -> impl Iterator<Item = &Resource> {
        self.records()
    }

    fn edit_each(&mut self, edit: impl FnMut(&Resource) -> Resource) {
        self.edit_records(edit);
    }
}

impl Records for Vec<Resource> {
    fn each(&self) -> impl Iterator<Item = &Resource> {
        self.iter()
    }

    fn edit_each(&mut self, mut edit: impl FnMut(&Resource) -> Resource) {
        self.iter_mut().for_each(|record| *record = edit(record));
    }
}

impl Records for Resource {
    fn each(&self) -> impl Iterator<Item = &Resource> {
        std::iter::once(self)
    }

    fn edit_each(&mut self, mut edit: impl FnMut(&Resource) -> Resource) {
        *self = edit(self);
    }
}

/// How many secrets there are, which tells whether a key is needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Census {
    pub encrypted: usize,
    /// Those of the encrypted that are long enough to hold a resource reference.
    pub long: usize,
    pub plaintext: usize,
}

impl Census {
    /// Counts the secrets in these records.
    pub fn of(records: &impl Records) -> Self {
        let mut census = Self::default();
        for (_, secret) in records.each().flat_map(secrets) {
            match secret {
                Secret::Ciphertext(text) => {
                    census.encrypted += 1;
                    census.long += usize::from(can_hold(&text, SHORTEST_REFERENCE));
                }
                Secret::Plaintext(text) => {
                    census.plaintext += 1;
                    drop(wiped(text));
                }
            }
        }
        census
    }

    pub(crate) fn total(&self) -> usize {
        self.encrypted + self.plaintext
    }
}

/// The ciphertext of every encrypted secret.
pub(crate) fn ciphertexts(records: &impl Records) -> impl Iterator<Item = Cow<'_, str>> {
    records.each().flat_map(secrets).filter_map(|(_, secret)| match secret {
        Secret::Ciphertext(text) => Some(text),
        Secret::Plaintext(_) => None,
    })
}

/// Whether an encrypted secret of `record` is long enough to hold a reference to `urn`, or to any resource.
pub(crate) fn could_hold_reference(record: &Resource, urn: Option<&Urn>) -> bool {
    let length = urn.map_or(SHORTEST_REFERENCE, |urn| REFERENCE_WITHOUT_URN + urn.as_str().len());
    ciphertexts(record).any(|text| can_hold(&text, length))
}

/// A `plaintext` secret of `record` that must not be encrypted, and why. Once it is, no rule could tell.
pub(crate) fn unusable_plaintext(record: &Resource) -> Option<(Node<'_>, &'static str)> {
    secrets(record).find_map(|(node, secret)| Some((node, secret.fault()?)))
}

/// Turns ciphertext into `plaintext` secrets, as `pulumi stack export --show-secrets` writes them.
pub(crate) fn reveal(records: &mut impl Records, key: &dyn Crypter) -> Result<(), KeyServiceError> {
    let mut opened = open(records, Some(key), |secret| matches!(secret, Secret::Ciphertext(_)))?;
    opened.iter_mut().for_each(|secret| _ = secret.rewrite(Member::Plaintext, &|_| None));
    store(records, opened, None)
}

/// Encrypts the `plaintext` secrets.
pub(crate) fn seal(records: &mut impl Records, key: &dyn Crypter) -> Result<(), KeyServiceError> {
    let mut opened = open(records, None, |_| true)?;
    opened.iter_mut().for_each(|secret| _ = secret.rewrite(Member::Ciphertext, &|_| None));
    store(records, opened, Some(key))
}

/// Encrypts every secret with `new`. The references inside follow `new_urn` on the way.
pub(crate) fn rekey(
    records: &mut impl Records,
    old: &dyn Crypter,
    new: &dyn Crypter,
    new_urn: NewUrn<'_>,
) -> Result<(), KeyServiceError> {
    let mut opened = open(records, Some(old), |_| true)?;
    opened.iter_mut().for_each(|secret| _ = secret.rewrite(Member::Ciphertext, new_urn));
    store(records, opened, Some(new))
}

/// Makes the resource references inside secrets follow `new_urn`, and counts the secrets that changed.
///
/// Only [long](Census::long) ciphertexts are opened, and without a key none is. The others keep their bytes.
pub(crate) fn follow(
    records: &mut impl Records,
    key: Option<&dyn Crypter>,
    new_urn: NewUrn<'_>,
) -> Result<usize, KeyServiceError> {
    let mut opened = open(records, key, |secret| match secret {
        Secret::Ciphertext(text) => can_hold(text, SHORTEST_REFERENCE),
        Secret::Plaintext(_) => true,
    })?;
    opened.retain_mut(|secret| secret.rewrite(Member::Unchanged, new_urn));
    let changed = opened.len();
    let (encrypted, plain): (Vec<_>, Vec<_>) = opened.into_iter().partition(|secret| secret.was_encrypted);
    let mut replacements = envelopes(encrypted, key)?;
    replacements.extend(envelopes(plain, None)?);
    replace(records, replacements);
    Ok(changed)
}

/// Puts `null` in place of every encrypted secret, for when the key is lost. Returns where they were.
pub(crate) fn drop_encrypted(records: &mut impl Records) -> Vec<(Urn, PointerBuf)> {
    let (mut dropped, mut replacements) = (Vec::new(), Vec::new());
    for (index, record) in records.each().enumerate() {
        for (node, _) in secrets(record).filter(|(_, secret)| matches!(secret, Secret::Ciphertext(_))) {
            dropped.push((record.urn().clone(), record.node().pointer_to(node.span().start)));
            replacements.push((Place { record: index, span: node.span() }, "null".to_owned().into()));
        }
    }
    replace(records, replacements);
    dropped
}

/// A record with a misspelt or repeated key may hold secrets that Pulumi does not see. They are secrets all the same.
fn secrets(record: &Resource) -> impl Iterator<Item = (Node<'_>, Secret<'_>)> {
    let (seen, anywhere) = match record.is_irregular() {
        true => (None, signed_objects(record.node())),
        false => (Some(record.signed_values()), Vec::new()),
    };
    let anywhere = anywhere.into_iter().filter_map(|node| Some((node, Signed::read(node)?)));
    seen.into_iter().flatten().chain(anywhere).filter_map(|(node, value)| match value {
        Signed::Secret(secret) => Some((node, secret)),
        _ => None,
    })
}

/// Every object at or below `value` that has a signature, in the order of the text.
pub(super) fn signed_objects(value: Node<'_>) -> Vec<Node<'_>> {
    let mut starts = Vec::new();
    // The text was checked when it was loaded.
    let _ = Scanner::new(value.text(), value.span().start, usize::MAX).value_noting_signed(|start| starts.push(start));
    starts.sort_unstable();
    starts.dedup();
    starts.into_iter().filter_map(|start| Node::starting_at(value.text(), start)).collect()
}

/// Ciphertext is base64, and no provider compresses.
fn can_hold(ciphertext: &str, length: usize) -> bool {
    ciphertext.len() / 4 * 3 >= length && plaintext_length(ciphertext).is_none_or(|held| held >= length)
}

/// The length of the value in a `v1:NONCE:DATA` ciphertext, without decoding it.
fn plaintext_length(ciphertext: &str) -> Option<usize> {
    let (_, data) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
    (data.trim_end_matches('=').len() * 3 / 4).checked_sub(ring::aead::MAX_TAG_LEN)
}

fn wiped(text: Cow<'_, str>) -> Plaintext {
    Zeroizing::new(text.into_owned())
}

struct Place {
    record: usize,
    span: Span,
}

struct Opened {
    place: Place,
    value: Plaintext,
    was_encrypted: bool,
}

impl Opened {
    /// Returns whether the value changed.
    fn rewrite(&mut self, member: Member, new_urn: NewUrn<'_>) -> bool {
        nested::rewritten(&self.value, member, new_urn).map(|new| self.value = new).is_some()
    }
}

/// The values of the wanted secrets. Without a key, the encrypted are left out.
fn open(
    records: &impl Records,
    key: Option<&dyn Crypter>,
    is_wanted: impl Fn(&Secret<'_>) -> bool,
) -> Result<Vec<Opened>, KeyServiceError> {
    let (mut opened, mut places, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    for (index, record) in records.each().enumerate() {
        for (node, secret) in secrets(record).filter(|(_, secret)| is_wanted(secret)) {
            let place = Place { record: index, span: node.span() };
            match secret {
                Secret::Plaintext(text) => opened.push(Opened { place, value: wiped(text), was_encrypted: false }),
                Secret::Ciphertext(text) => {
                    places.push(place);
                    texts.push(text);
                }
            }
        }
    }
    if let Some(key) = key.filter(|_| !texts.is_empty()) {
        let values = key.decrypt(&texts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
        check_count(values.len(), places.len())?;
        opened.extend(places.into_iter().zip(values).map(|(place, value)| Opened {
            place,
            value,
            was_encrypted: true,
        }));
    }
    Ok(opened)
}

fn store(records: &mut impl Records, opened: Vec<Opened>, key: Option<&dyn Crypter>) -> Result<(), KeyServiceError> {
    envelopes(opened, key).map(|replacements| replace(records, replacements))
}

/// The JSON of each secret: encrypted with `key`, or without one as `plaintext`.
fn envelopes(opened: Vec<Opened>, key: Option<&dyn Crypter>) -> Result<Vec<(Place, Plaintext)>, KeyServiceError> {
    let (places, values): (Vec<_>, Vec<_>) = opened.into_iter().map(|secret| (secret.place, secret.value)).unzip();
    let json: Vec<Plaintext> = match key.filter(|_| !values.is_empty()) {
        Some(key) => {
            key.encrypt(&values)?.into_iter().map(|text| Secret::Ciphertext(text.into()).to_json().into()).collect()
        }
        None => values.iter().map(|value| Secret::Plaintext(value.as_str().into()).to_json().into()).collect(),
    };
    check_count(json.len(), places.len())?;
    Ok(places.into_iter().zip(json).collect())
}

fn check_count(answered: usize, asked: usize) -> Result<(), KeyServiceError> {
    let wrong = || KeyServiceError::new(format!("the key gave {answered} results for {asked} secrets"), None);
    (answered == asked).then_some(()).ok_or_else(wrong)
}

fn replace(records: &mut impl Records, replacements: Vec<(Place, Plaintext)>) {
    if replacements.is_empty() {
        return;
    }
    let mut by_record: BTreeMap<usize, Vec<(Span, Plaintext)>> = BTreeMap::new();
    for (place, json) in replacements {
        by_record.entry(place.record).or_default().push((place.span, json));
    }
    let mut indexes = 0..;
    records.edit_each(|record| match indexes.next().and_then(|index| by_record.remove(&index)) {
        None => record.clone(),
        Some(replacements) => record.spliced(|root, splice| {
            for (span, json) in replacements {
                splice.replace(Node::checked(root.text(), span), Node::whole(&json));
            }
        }),
    });
}
