//! Reads a record's small fields in the same pass that checks its syntax.

use std::borrow::Cow;
use std::sync::Arc;

use bytestring::ByteString;

use super::{Record, Resource};
use crate::checkpoint::{Field, Reference, Signed, Site};
use crate::json::scan::{Quoted, Scanner, Stop};
use crate::json::{Node, Span};
use crate::urn::{ProviderRef, Urn};

struct Reader<'a> {
    source: &'a ByteString,
    start: usize,
    seen: u64,
    record: Record,
}

impl Resource {
    /// Reads the value that is next in `scanner`, whose text is `source`.
    pub(in crate::checkpoint) fn scan(source: &ByteString, scanner: &mut Scanner<'_>) -> Result<Self, Stop> {
        let is_object = scanner.peek() == Some(b'{');
        let mut reader = Reader { source, start: scanner.at, seen: 0, record: Record::default() };
        if is_object {
            scanner.object(|scanner, key| reader.member(scanner, &key))?;
        } else {
            scanner.value()?;
            reader.record.is_irregular = true;
        }
        reader.record.text = source.slice_ref(&source[reader.start..scanner.at]);
        let mut resource = Self(Arc::new(reader.record));
        if resource.is_irregular() {
            resource.forget_shadowed();
        }
        Ok(resource)
    }

    fn forget_shadowed(&mut self) {
        let references = self.references().iter().filter(|reference| !self.is_shadowed(reference.span.start));
        let signed = self.0.signed.iter().copied().filter(|start| !self.is_shadowed(*start));
        let visible = (references.cloned().collect(), signed.collect());
        if let Some(record) = Arc::get_mut(&mut self.0) {
            (record.references, record.signed) = visible;
        }
    }
}

impl Reader<'_> {
    fn member(&mut self, scanner: &mut Scanner<'_>, key: &Quoted) -> Result<(), Stop> {
        let Some(field) = Field::named(&key.text(self.source)) else {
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

        let value = Node::checked(self.source, start..scanner.at);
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
                self.record.urn = Urn::as_written(self.shared(string));
                self.record.urn_span = self.relative(&string.span);
            }
            Field::Type => self.record.resource_type = self.shared(string),
            Field::Id => self.record.id = self.shared(string),
            Field::Provider => {
                self.record.provider = ProviderRef::as_written(&self.shared(string));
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

    fn urn_list(&mut self, scanner: &mut Scanner<'_>, site: Site) -> Result<(), Stop> {
        if scanner.peek() != Some(b'[') {
            return self.only_null(scanner);
        }
        scanner.array(|scanner| match scanner.peek() {
            Some(b'"') => scanner.string().map(|string| self.reference(site, &string)),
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
            self.record.signed.push(start - self.start);
            match Node::starting_at(self.source, start).and_then(Signed::read) {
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
        self.mention(site, Urn::as_written(self.shared(string)), &string.span);
    }

    fn mention(&mut self, site: Site, urn: Urn, span: &Span) {
        self.record.references.push(Reference { site, urn, span: self.relative(span) });
    }

    fn relative(&self, span: &Span) -> Span {
        span.start - self.start..span.end - self.start
    }

    fn shared(&self, string: &Quoted) -> ByteString {
        match string.text(self.source) {
            Cow::Borrowed(text) => self.source.slice_ref(text),
            Cow::Owned(text) => text.into(),
        }
    }
}
