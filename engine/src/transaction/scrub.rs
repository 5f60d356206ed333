//! What one earlier copy of a state becomes when some of its values are made secret.

use std::io::Read;

use bytes::Bytes;

use super::{OpenKey, Options, Target};
use crate::json::{Node, Splice, quote};
use crate::state::secrets::{self, Census, Exposure, KeyServiceError, MASK};
use crate::state::{Compression, Document, Field, Resource, Secret};

pub(super) enum Scrubbed {
    /// It holds none of the values.
    Clean,
    Sealed(Bytes),
    /// It holds one that cannot be encrypted in place: its key is another, or it is no state.
    Stuck,
}

pub(super) struct Scrubber<'a> {
    pub target: &'a Target,
    pub exposure: &'a Exposure,
    pub key: &'a OpenKey,
    pub options: &'a Options,
}

impl Scrubber<'_> {
    pub fn checkpoint(&self, bytes: &Bytes) -> Scrubbed {
        let Ok(mut document) = Document::load(bytes.clone(), &self.options.limits) else {
            return if self.masked(bytes).is_some() { Scrubbed::Stuck } else { Scrubbed::Clean };
        };
        if secrets::unencrypted_outside_records(&document).iter().any(|secret| self.exposure.is_within(*secret)) {
            return Scrubbed::Stuck;
        }
        let has_values = document.records().any(|record| !self.exposure.places(record).is_empty());
        let has_messages = document.records().any(|record| self.messages(record).next().is_some());
        if !has_values && !has_messages && Census::of(&document).plaintext == 0 {
            return Scrubbed::Clean;
        }
        let Some(key) = self.key_of(&document) else { return Scrubbed::Stuck };
        if secrets::seal_places(&mut document, |record| self.exposure.places(record), &*key.crypter).is_err() {
            return Scrubbed::Stuck;
        }
        secrets::set_provider(&mut document, Some(&key.provider));
        document.edit_records(|record| {
            record.spliced(|_, splice| self.messages(record).for_each(|it| splice.replace_with_string(it.span(), MASK)))
        });
        document.to_stored().map_or(Scrubbed::Stuck, |pieces| Scrubbed::Sealed(pieces.concat().into()))
    }

    /// A provider's error may quote a value, and cannot be a secret.
    fn messages<'r>(&self, record: &'r Resource) -> impl Iterator<Item = Node<'r>> {
        let list = if record.has(Field::InitErrors) { record.field(Field::InitErrors) } else { None };
        list.into_iter().flat_map(|list| list.elements()).filter(|message| self.exposure.is_within(*message))
    }

    /// A copy must open with the one key that it names.
    fn key_of(&self, copy: &Document) -> Option<OpenKey> {
        match secrets::provider_of(copy).ok()? {
            None if Census::of(copy).encrypted == 0 => Some(self.key.clone()),
            None => None,
            Some(provider) => {
                let crypter = self.options.keyring.open_unasked(&self.target.key_request(provider.clone()))?;
                Some(OpenKey { provider, crypter })
            }
        }
    }

    /// A damaged file's text with a mask over each value, if it holds any.
    pub fn masked(&self, bytes: &Bytes) -> Option<Bytes> {
        let text = self.decompressed(bytes);
        let masked = self.exposure.masked(&text);
        if masked == text { None } else { Some(masked.into()) }
    }

    /// Pulumi's record of an update holds its configuration, where a value becomes a `secure` one.
    pub fn update_record(&self, bytes: &Bytes) -> Result<Scrubbed, KeyServiceError> {
        let text = self.decompressed(bytes);
        let Some(record) = str::from_utf8(&text).ok().and_then(|text| Node::parse_within(text, Secret::DEEPEST).ok())
        else {
            return Ok(if self.masked(bytes).is_some() { Scrubbed::Stuck } else { Scrubbed::Clean });
        };
        let mut splice = Splice::new(record);
        let mut waiting: Vec<(Node<'_>, bool)> = record.members().map(|it| (it.value, it.name() == "config")).collect();
        while let Some((value, is_setting)) = waiting.pop() {
            match value.as_str() {
                Some(text) if self.exposure.is_in(&text) && is_setting => {
                    let ciphertext = self.key.crypter.encrypt(&[text.into_owned().into()])?.concat();
                    splice.replace(value, Node::whole(&format!(r#"{{"secure":{}}}"#, quote(&ciphertext))));
                }
                Some(text) if self.exposure.is_in(&text) => splice.replace_with_string(value.span(), MASK),
                Some(_) => {}
                None => waiting.extend(value.children().map(|(_, child)| (child, is_setting))),
            }
        }
        if splice.is_empty() {
            return Ok(Scrubbed::Clean);
        }
        let stored = Compression::of(bytes).compress(vec![splice.finish().into()]);
        Ok(stored.map_or(Scrubbed::Stuck, |pieces| Scrubbed::Sealed(pieces.concat().into())))
    }

    /// As much as can be read, since a file that was cut short still gives its start away.
    fn decompressed(&self, bytes: &Bytes) -> Vec<u8> {
        let mut text = Vec::new();
        if let Ok(decoder) = Compression::of(bytes).decoder(bytes) {
            let _ = decoder.take(self.options.limits.max_size).read_to_end(&mut text);
        }
        text
    }
}
