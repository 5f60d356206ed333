//! Which new record is which old one.

use std::hash::Hash;

use foldhash::HashMap;

use crate::json::Style;
use crate::state::{Field, Resource};

/// For each of `news`, the index of the one among `olds` that has its URN.
pub(super) fn by_urn(olds: &[&Resource], news: &[&Resource]) -> Vec<Option<usize>> {
    Pairing::by_urn(olds, news).partners
}

/// As [`by_urn`], and a record with a new URN gets the old one that it clearly was.
pub(super) fn with_renames(olds: &[&Resource], news: &[&Resource]) -> Vec<Option<usize>> {
    let mut pairing = Pairing::by_urn(olds, news);
    let all_but_urn = |record: &Resource| Style::minified().format(record.with_field(Field::Urn, None).node(), "");
    pairing.pair(Surplus::Spoils, |record| Some(all_but_urn(record)));
    pairing.pair(Surplus::Spoils, |record| Some((record.id()?, record.resource_type())));
    pairing.pair(Surplus::Spoils, |record| Some((record.id(), record.name())));
    pairing.pair(Surplus::Spoils, |record| record.id());
    // Another id is another object, whose namesake's dependents are not its own. But a provider's id is arbitrary.
    pairing.pair(Surplus::Spoils, |record| {
        (record.id().is_none() || record.is_provider()).then(|| record.resource_type())
    });
    pairing.partners
}

/// What it means if more records on one side share a key than on the other.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Surplus {
    IsLeft,
    /// None is paired, since that would be a guess.
    Spoils,
}

struct Pairing<'a> {
    olds: &'a [&'a Resource],
    news: &'a [&'a Resource],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    fn by_urn(olds: &'a [&'a Resource], news: &'a [&'a Resource]) -> Self {
        let mut pairing = Self { olds, news, partners: vec![None; news.len()], is_taken: vec![false; olds.len()] };
        let urn = |record: &'a Resource| Some(record.urn()).filter(|urn| !urn.is_empty());
        pairing.pair(Surplus::IsLeft, |record| Some(record.text()));
        pairing.pair(Surplus::IsLeft, |record| Some((urn(record)?, record.id(), record.is_live())));
        pairing.pair(Surplus::IsLeft, |record| Some((urn(record)?, record.id())));
        pairing.pair(Surplus::IsLeft, |record| Some((urn(record)?, record.is_live())));
        pairing.pair(Surplus::IsLeft, urn);
        pairing
    }

    /// Pairs, in order, the records that are still alone and have the same key.
    fn pair<K: Eq + Hash>(&mut self, surplus: Surplus, key: impl Fn(&'a Resource) -> Option<K>) {
        let mut groups: HashMap<K, [Vec<usize>; 2]> = HashMap::default();
        for (index, record) in self.news.iter().enumerate().filter(|(index, _)| self.partners[*index].is_none()) {
            key(record).into_iter().for_each(|key| groups.entry(key).or_default()[1].push(index));
        }
        if groups.is_empty() {
            return;
        }
        for (index, record) in self.olds.iter().enumerate().filter(|(index, _)| !self.is_taken[*index]) {
            key(record).and_then(|key| groups.get_mut(&key)).into_iter().for_each(|group| group[0].push(index));
        }
        for [olds, news] in groups.into_values() {
            if surplus == Surplus::IsLeft || olds.len() == news.len() {
                for (old, new) in olds.into_iter().zip(news) {
                    (self.partners[new], self.is_taken[old]) = (Some(old), true);
                }
            }
        }
    }
}
