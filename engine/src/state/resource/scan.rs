//! Reads a record's small fields in the same pass that checks its syntax.

use std::collections::VecDeque;
use std::sync::Arc;

use bytestring::ByteString;

use super::{Record, Resource};
use crate::json::excerpt::{Excerpt, Source};
use crate::json::scan::{Quoted, Scanner, Stop};
use crate::json::{Node, Span};
use crate::state::packed_span::PackedSpan;
use crate::state::urn::{ProviderRef, Urn, provider_package, short_hash};
use crate::state::{Field, Reference, Signed, Site};

/// A stack with more providers than this gets some of them more than once.
const REMEMBERED_PROVIDERS: usize = 8;
const REMEMBERED_URNS: usize = 1024;

/// Reads any number of records from one text.
pub(in crate::state) struct Reader {
    source: Source,
    providers: VecDeque<(Excerpt, Arc<ProviderRef>)>,
    /// By their hashes. A URN that shares its text with an earlier one is compared with it without a look at either.
    recent: Vec<Urn>,
    start: usize,
    seen: u64,
    record: Record,
    /// These grow here, and each record gets a list of exactly its size.
    references: Vec<Reference>,
    signed: Vec<usize>,
}

impl Resource {
    fn without_shadowed(&self) -> Self {
        let references = self.references().iter().filter(|reference| !self.is_shadowed(reference.span().start));
        let signed = self.record().signed().iter().copied().filter(|start| !self.is_shadowed(*start));
        let mut record = self.record().clone();
        record.set_signed(Vec::from_iter(signed).into_iter());
        Self::new(record, Vec::from_iter(references.cloned()).into_iter())
    }
}

impl Reader {
    pub fn new(text: &ByteString) -> Self {
        let source = Source::new(text.clone());
        let (providers, recent, record, references, signed) = Default::default();
        Self { source, providers, recent, start: 0, seen: 0, record, references, signed }
    }

    /// For a whole list, whose records mention each other.
    pub fn for_many(text: &ByteString) -> Self {
        Self { recent: vec![Urn::default(); REMEMBERED_URNS], ..Self::new(text) }
    }

    /// Reads the value that is next in `scanner`, whose text is the source.
    pub fn record(&mut self, scanner: &mut Scanner<'_>) -> Result<Resource, Stop> {
        let is_object = scanner.peek() == Some(b'{');
        (self.start, self.seen, scanner.saw_huge_number) = (scanner.at, 0, false);
        if is_object {
            scanner.object(|scanner, key| self.member(scanner, &key)).inspect_err(|_| self.forget_record())?;
        } else {
            scanner.value()?;
            self.record.is_irregular = true;
        }
        self.record.is_irregular |= scanner.saw_huge_number;
        self.record.text = self.source.excerpt(self.start..scanner.at);
        self.record.set_signed(self.signed.drain(..));
        let resource = Resource::new(std::mem::take(&mut self.record), self.references.drain(..));
        Ok(if resource.is_irregular() { resource.without_shadowed() } else { resource })
    }

    fn forget_record(&mut self) {
        (self.record, self.references, self.signed) = Default::default();
    }

    fn member(&mut self, scanner: &mut Scanner<'_>, key: &Quoted) -> Result<(), Stop> {
        let Some(field) = Field::named(&key.text(scanner.text())) else {
            self.record.is_irregular = true;
            return scanner.value().map(drop);
        };
        self.record.is_irregular |= self.seen & field.bit() != 0;
        self.seen |= field.bit();

        let first = scanner.peek();
        let start = scanner.at;
        let mut is_checked = true;
        match (field, first) {
            (Field::Dependencies, _) => self.urn_list(scanner, Site::Dependency)?,
            (Field::ReplaceWith, _) => self.urn_list(scanner, Site::ReplaceWith)?,
            (Field::Aliases, _) => self.urn_list(scanner, Site::Alias)?,
            (Field::PropertyDependencies, Some(b'{')) => self.property_dependencies(scanner)?,
            _ => {
                is_checked = false;
                match first {
                    Some(b'"') => self.string_field(field, &scanner.string()?),
                    _ if field.holds_properties() => self.properties(scanner, field)?,
                    _ => _ = scanner.value()?,
                }
            }
        }

        let value = Node::checked(scanner.text(), start..scanner.at);
        self.record.is_irregular |= !is_checked && !field.shape().accepts(value);
        if !value.is_empty() {
            self.record.set |= field.bit();
        } else if !value.is_null() {
            self.record.set &= !field.bit();
        }
        Ok(())
    }

    fn string_field(&mut self, field: Field, string: &Quoted) {
        match field {
            Field::Urn => {
                self.record.urn = self.urn(string);
                self.record.urn_span = self.relative(&string.span);
            }
            Field::Type => {
                self.record.resource_type = self.shared(string);
                self.record.is_provider = provider_package(&self.record.resource_type).is_some();
            }
            Field::Id => self.record.id = self.shared(string),
            Field::Provider => {
                self.record.provider = self.provider(string);
                if let Some(provider) = &self.record.provider {
                    self.mention(Site::Provider, provider.urn().clone(), &string.span);
                }
            }
            // An empty string is Go's way of saying none.
            _ if string.span.len() == 2 => {}
            Field::Parent => self.reference(Site::Parent, string),
            Field::DeletedWith => self.reference(Site::DeletedWith, string),
            Field::ViewOf => self.reference(Site::ViewOf, string),
            _ => {}
        }
    }

    fn provider(&mut self, string: &Quoted) -> Option<Arc<ProviderRef>> {
        let text = string.text(&self.source);
        if let Some((_, known)) = self.providers.iter().find(|(written, _)| **written == *text) {
            return Some(known.clone());
        }
        let written = self.shared(string);
        let provider = Arc::new(ProviderRef::as_written(&written)?);
        self.providers.truncate(REMEMBERED_PROVIDERS - 1);
        self.providers.push_front((written, provider.clone()));
        Some(provider)
    }

    fn urn_list(&mut self, scanner: &mut Scanner<'_>, site: Site) -> Result<(), Stop> {
        if scanner.peek() != Some(b'[') {
            return self.only_null(scanner);
        }
        scanner.array(|scanner| match scanner.peek() {
            Some(b'"') => scanner.string().map(|string| self.reference(site, &string)),
            // Go reads a `null` here as an empty string.
            Some(b'n') => scanner.value().map(|span| self.mention(site, Urn::default(), &span)),
            _ => self.only_null(scanner),
        })
    }

    fn only_null(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Stop> {
        self.record.is_irregular |= scanner.peek() != Some(b'n');
        scanner.value().map(drop)
    }

    fn property_dependencies(&mut self, scanner: &mut Scanner<'_>) -> Result<(), Stop> {
        let mut previous = None;
        scanner.object(|scanner, key| {
            // Pulumi sorts keys, so only a key out of order can be a duplicate.
            let key = Some(key.text(scanner.text()));
            self.record.is_irregular |= key <= previous;
            previous = key;
            self.urn_list(scanner, Site::PropertyDependency)
        })
    }

    fn properties(&mut self, scanner: &mut Scanner<'_>, field: Field) -> Result<(), Stop> {
        let mut signed = Vec::new();
        let span = scanner.value_noting_signed(|start| signed.push(start))?;
        // A map of properties is not itself a value.
        signed.retain(|start| field == Field::ReplacementTrigger || *start != span.start);
        signed.sort_unstable();
        signed.dedup();
        for start in signed {
            self.signed.push(start - self.start);
            match Node::starting_at(scanner.text(), start).and_then(Signed::read) {
                Some(Signed::Reference { urn }) => {
                    self.reference(Site::Property, &Quoted { span: urn.span(), has_escapes: true })
                }
                Some(Signed::ByteString) => self.record.has_byte_string = true,
                _ => {}
            }
        }
        Ok(())
    }

    fn reference(&mut self, site: Site, string: &Quoted) {
        let urn = self.urn(string);
        self.mention(site, urn, &string.span);
    }

    fn urn(&mut self, string: &Quoted) -> Urn {
        if self.recent.is_empty() {
            return Urn::as_written(self.shared(string));
        }
        let text = string.text(&self.source);
        let hash = short_hash(text.as_bytes());
        let slot = hash as usize % REMEMBERED_URNS;
        if self.recent[slot].short_hash() != hash || self.recent[slot].as_str() != text {
            self.recent[slot] = Urn::as_written(self.shared(string));
        }
        self.recent[slot].clone()
    }

    fn mention(&mut self, site: Site, urn: Urn, span: &Span) {
        self.references.push(Reference { site, urn, span: self.relative(span) });
    }

    fn relative(&self, span: &Span) -> PackedSpan {
        PackedSpan::new(span.start - self.start..span.end - self.start)
    }

    fn shared(&self, string: &Quoted) -> Excerpt {
        match string.has_escapes {
            true => string.text(&self.source).into_owned().into(),
            false => self.source.excerpt(string.span.start + 1..string.span.end - 1),
        }
    }
}
