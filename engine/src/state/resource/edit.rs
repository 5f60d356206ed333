//! Edits of a record. Each returns a new record in which all else is byte for byte the same.

use foldhash::HashSet;

use super::Resource;
use crate::json::{Kind, Node, Splice, Style, indentation_at, quote};
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Field, Reference, Rewrite, Site};

impl Resource {
    /// The general edit: `edit` gets the record's root and a splice over it.
    #[must_use]
    pub(crate) fn spliced<'a>(&'a self, edit: impl FnOnce(Node<'a>, &mut Splice<'a>)) -> Self {
        let mut splice = Splice::new(self.node());
        edit(self.node(), &mut splice);
        if splice.is_empty() { self.clone() } else { Self::from_checked(splice.finish()) }
    }

    /// Sets or removes a field. A record that is not an object stays as it is.
    #[must_use]
    pub(crate) fn with_field(&self, field: Field, value: Option<Node<'_>>) -> Self {
        if self.node().kind() != Kind::Object {
            return self.clone();
        }
        self.spliced(|root, splice| splice.set_field(root, field.name(), value, Field::NAMES))
    }

    #[must_use]
    pub(crate) fn with_string(&self, field: Field, text: Option<&str>) -> Self {
        let quoted = text.map(quote);
        self.with_field(field, quoted.as_deref().map(Node::whole))
    }

    /// A flag that is off is left out, as Pulumi writes it.
    #[must_use]
    pub(crate) fn with_flag(&self, field: Field, on: bool) -> Self {
        if self.has(field) == on {
            return self.clone();
        }
        self.with_field(field, on.then(|| Node::whole("true")))
    }

    /// Changes this record's URN only. `ops::change_urns` makes the rest of the state follow.
    #[must_use]
    pub(crate) fn with_urn(&self, urn: &Urn) -> Self {
        match self.record().urn_span.get() {
            _ if urn == self.urn() => self.clone(),
            span if span.is_empty() => self.with_string(Field::Urn, Some(urn.as_str())),
            span => self.spliced(|_, splice| splice.replace_with_string(span, urn.as_str())),
        }
    }

    #[must_use]
    pub(crate) fn with_parent(&self, parent: Option<&Urn>) -> Self {
        if self.parent() == parent { self.clone() } else { self.with_string(Field::Parent, parent.map(Urn::as_str)) }
    }

    #[must_use]
    pub(crate) fn with_provider(&self, provider: &ProviderRef) -> Self {
        self.with_string(Field::Provider, Some(&provider.to_string()))
    }

    /// The one walker: asks `decide` about every [reference](Self::references), in order.
    #[must_use]
    pub(crate) fn with_references(&self, mut decide: impl FnMut(&Reference) -> Rewrite) -> Self {
        let (mut changed, mut removed) = (Vec::new(), HashSet::default());
        for reference in self.references() {
            match decide(reference) {
                Rewrite::To(urn) if urn != reference.urn => changed.push((reference, urn)),
                Rewrite::Remove if reference.site != Site::Property => drop(removed.insert(reference.span().start)),
                Rewrite::Keep | Rewrite::To(_) | Rewrite::Remove => {}
            }
        }
        if changed.is_empty() && removed.is_empty() {
            return self.clone();
        }
        self.spliced(|root, splice| {
            for (reference, urn) in changed {
                let text = match self.provider().filter(|_| reference.site == Site::Provider) {
                    Some(provider) => ProviderRef::new(urn, provider.id()).to_string(),
                    None => urn.to_string(),
                };
                splice.replace_with_string(reference.span(), &text);
            }
            if !removed.is_empty() {
                remove_strings(root, splice, |string| removed.contains(&string.span().start));
            }
        })
    }

    /// The record laid out to sit in a list whose elements' lines start with `margin`.
    #[must_use]
    pub(crate) fn restyled(&self, style: &Style, margin: &str) -> Self {
        let fits_margin = || !style.is_multiline() || indentation_at(self.text(), self.text().len() - 1) == margin;
        if Style::of(self.node()) == *style && fits_margin() {
            return self.clone();
        }
        Self::from_checked(style.format(self.node(), margin))
    }
}

/// A field left with nothing goes, with any duplicates that it hid. `propertyDependencies` keeps its keys.
fn remove_strings<'a>(root: Node<'a>, splice: &mut Splice<'a>, is_removed: impl Fn(Node<'a>) -> bool) {
    let mut emptied = Vec::new();
    for member in root.members() {
        let (field, value) = (Field::named(&member.name()), member.value);
        let is_emptied_list = value.elements().next().is_some() && value.elements().all(&is_removed);
        if is_removed(value) || is_emptied_list {
            emptied.push(field);
            continue;
        }
        let nested = value.members().map(|entry| entry.value).filter(|_| field == Some(Field::PropertyDependencies));
        for list in nested.chain([value]).filter(|list| list.elements().any(&is_removed)) {
            splice.edit_children(list, |_, _, element| is_removed(element), &[]);
        }
    }
    let field_of = |key: Option<Node<'_>>| Field::named(&key?.as_str()?);
    splice.edit_children(root, |_, key, _| emptied.contains(&field_of(key)), &[]);
}
