//! Replaces URNs in a record without reading it again, which is most of what a plan of many renames would cost.

use super::Resource;
use crate::json::{Span, quote};
use crate::state::packed_span::PackedSpan;
use crate::state::urn::{ProviderRef, Urn};
use crate::state::{Reference, Site};

impl Resource {
    /// Each span is that of the record's own URN or of a reference.
    /// All else that is known of the record stays true, and only moves along the text.
    pub(super) fn with_urns_at(&self, mut urns: Vec<(Span, Urn)>) -> Self {
        if urns.is_empty() {
            return self.clone();
        }
        urns.sort_unstable_by_key(|(span, _)| span.start);
        let new_at =
            |span: &Span| urns.binary_search_by_key(&span.start, |(at, _)| at.start).ok().map(|it| &urns[it].1);
        let mut record = self.record().clone();
        let provider = self.references().iter().find(|reference| reference.site == Site::Provider);
        let provider_span = provider.map(Reference::span);
        if let Some((old, urn)) = self.provider().zip(provider_span.as_ref().and_then(new_at)) {
            record.provider = Some(ProviderRef::new(urn.clone(), old.id()).into());
        }
        let spelt =
            |(span, urn): &(Span, Urn)| match record.provider.as_ref().filter(|_| provider_span.as_ref() == Some(span))
            {
                Some(provider) => quote(&provider.to_string()),
                None => quote(urn.as_str()),
            };
        let strings: Vec<String> = urns.iter().map(spelt).collect();

        // Growing would leave a copy of the text behind that nothing wipes.
        let mut text = String::with_capacity(self.text().len() + strings.iter().map(String::len).sum::<usize>());
        let mut ends = vec![(0, 0)];
        let mut copied = 0;
        for ((span, _), string) in urns.iter().zip(&strings) {
            text.extend([&self.text()[copied..span.start], string]);
            copied = span.end;
            ends.push((copied, text.len()));
        }
        text.push_str(&self.text()[copied..]);
        record.text = crate::base::text::wiped_on_drop(text).into();

        let shifted = |offset: usize| {
            let (old_end, new_end) = ends[ends.partition_point(|(old_end, _)| *old_end <= offset) - 1];
            offset - old_end + new_end
        };
        let follow = |urn: &Urn, span: Span| {
            (new_at(&span).unwrap_or(urn).clone(), PackedSpan::new(shifted(span.start)..shifted(span.end)))
        };
        (record.urn, record.urn_span) = follow(self.urn(), record.urn_span.get());
        record.set_signed(self.record().signed().iter().map(|start| shifted(*start)));
        let references = self.references().iter().map(|reference| {
            let (urn, span) = follow(&reference.urn, reference.span());
            Reference { site: reference.site, urn, span }
        });
        Self::new(record, references)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::Rewrite;
    use crate::testing::state;

    #[test]
    fn a_shifted_record_is_what_reading_its_text_gives() {
        let known = |it: &Resource| {
            format!("{:?}", (it.urn(), &it.record().urn_span, it.provider(), it.references(), it.record().signed()))
        };
        let document = state("a(ref=r,parent=C,dep=x,dep=y,prop=x,provider=P#1,aliases=old,deletedWith=y,viewOf=v)");
        let mut resource = document.resources().next().unwrap().clone();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut urn = || {
                let urn = Urn::as_written(["u", "é\"\n", "a::b:", &"long".repeat(30)][random.usize(..4)]);
                random.bool().then_some(urn)
            };
            resource = resource.with_references(|_| Rewrite::from(urn()));
            resource = urn().map_or(resource.clone(), |urn| resource.with_urn(&urn));
            assert_eq!(known(&resource), known(&Resource::parse(resource.text()).unwrap()));
        }
    }
}
