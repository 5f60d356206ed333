//! The stack outputs that the destination gets, so that programs can read them there before its first update.

use std::collections::BTreeMap;

use jsonptr::PointerBuf;

use super::origin::Origin;
use super::travellers::Travellers;
use super::{MoveError, MoveOptions};
use crate::json::{Node, quote};
use crate::state::secrets::{self, Crypter};
use crate::state::{Document, EntryId, Field, Resource, Signed};

/// A stack output to give the destination, whatever it has under that name.
#[derive(Clone, Debug)]
pub(crate) struct NewOutput {
    pub name: String,
    /// The source's entry that has the value.
    pub entry: EntryId,
    pub pointer: PointerBuf,
}

/// Why a stack output of the source was not copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Withheld {
    /// The destination has another value under that name, which its readers may rely on.
    NameTaken,
    /// It comes from the moved resources, but also holds a secret that they do not.
    OtherSecret,
    /// It holds a secret, and without the key nobody can tell where that comes from.
    Unopened,
}

#[derive(Default)]
pub(super) struct Outputs {
    /// A record of only the outputs that are copied, so that their secrets and references are treated as any others.
    pub carrier: Option<Resource>,
    pub withheld: Vec<(String, Withheld)>,
}

impl Outputs {
    /// `key` is the source's, if it is open.
    pub fn choose(
        [source, destination]: [&Document; 2],
        travellers: &Travellers,
        options: &MoveOptions,
        key: Option<&dyn Crypter>,
    ) -> Result<Self, MoveError> {
        let (mut copied, mut withheld) = (BTreeMap::new(), Vec::new());
        for NewOutput { name, entry, pointer } in &options.outputs {
            let record = &source[*entry];
            let missing = || MoveError::NoSuchValue { urn: record.urn().clone(), pointer: pointer.clone() };
            copied.insert(name.clone(), value_at(record, pointer).ok_or_else(missing)?);
        }

        let (stored, present) = (outputs_of(source), outputs_of(destination));
        if let Some(root) = source.root().filter(|_| !stored.is_empty()) {
            let moving = travellers.entries.iter().map(|id| &source[*id]).filter(|record| !record.is_provider());
            let mut records: Vec<Resource> = [&source[root]].into_iter().chain(moving).cloned().collect();
            if let Some(key) = key {
                // Ciphertext that does not open stays as it is, and is no reason to refuse the move.
                let _ = secrets::reveal(&mut records, key);
            }
            let everything = source.resources().chain(options.source_as_read.iter().flat_map(Document::resources));
            let origin = Origin::of(&records[1..], everything.filter(|record| !travellers.has(record.urn())));
            for output in records[0].properties(Field::Outputs) {
                let (name, verdict) = (output.name().into_owned(), origin.judge(output.value));
                let Some(value) = stored.get(&name).filter(|_| !copied.contains_key(&name)) else { continue };
                match present.get(&name) {
                    Some(other) if verdict.is_theirs && other.to_value() != value.to_value() => {
                        withheld.push((name, Withheld::NameTaken));
                    }
                    Some(_) => {}
                    None if verdict.has_ciphertext => withheld.push((name, Withheld::Unopened)),
                    None if !verdict.is_theirs => {}
                    None if verdict.has_other_secret => withheld.push((name, Withheld::OtherSecret)),
                    None => drop(copied.insert(name, *value)),
                }
            }
        }
        let bare = source[travellers.entries[0]].only(&[]);
        Ok(Self { carrier: (!copied.is_empty()).then(|| with_outputs(&bare, &copied)), withheld })
    }

    /// Adds the outputs of `carrier` to the root of `destination`, and returns their names.
    pub fn deliver(carrier: &Resource, destination: &mut Document) -> Vec<String> {
        let Some(root) = destination.root() else { return Vec::new() };
        let new = by_name(carrier);
        let names = new.keys().cloned().collect();
        let mut outputs = by_name(&destination[root]);
        outputs.extend(new);
        let changed = with_outputs(&destination[root], &outputs);
        destination.replace(root, changed);
        names
    }
}

fn value_at<'a>(record: &'a Resource, pointer: &PointerBuf) -> Option<Node<'a>> {
    let (field, rest) = pointer.split_front()?;
    let mut value = record.node().field(&field.decoded())?;
    for token in rest.tokens() {
        // The members of a secret are its signature and its ciphertext, not parts of its value.
        if matches!(Signed::read(value), Some(Signed::Secret(_))) {
            return None;
        }
        value = value.locate(&PointerBuf::from_tokens([token]))?;
    }
    Some(value)
}

fn by_name(record: &Resource) -> BTreeMap<String, Node<'_>> {
    record.properties(Field::Outputs).iter().map(|output| (output.name().into_owned(), output.value)).collect()
}

fn outputs_of(document: &Document) -> BTreeMap<String, Node<'_>> {
    document.root().map(|root| by_name(&document[root])).unwrap_or_default()
}

/// In name order, as Pulumi writes them.
fn with_outputs(record: &Resource, outputs: &BTreeMap<String, Node<'_>>) -> Resource {
    let members: Vec<String> = outputs.iter().map(|(name, value)| format!("{}:{}", quote(name), value.raw())).collect();
    record.with_field(Field::Outputs, Some(Node::whole(&format!("{{{}}}", members.join(",")))))
}
