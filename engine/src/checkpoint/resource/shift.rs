//! Replaces URNs in a record without reading it again, which is most of what a plan of many renames would cost.

use std::sync::Arc;

use super::{Record, Resource};
use crate::checkpoint::Site;
use crate::json::{Span, quote};
use crate::urn::{ProviderRef, Urn};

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
        let mut record = Record::clone(&self.0);
        let provider = record.references.iter().find(|reference| reference.site == Site::Provider);
        let provider_span = provider.map(|reference| reference.span.clone());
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
        record.text = crate::text::wiped_on_drop(text).into();

        let shifted = |offset: usize| {
            let (old_end, new_end) = ends[ends.partition_point(|(old_end, _)| *old_end <= offset) - 1];
            offset - old_end + new_end
        };
        let references = record.references.iter_mut().map(|reference| (&mut reference.urn, &mut reference.span));
        for (urn, span) in references.chain([(&mut record.urn, &mut record.urn_span)]) {
            new_at(span).into_iter().for_each(|new| *urn = new.clone());
            *span = shifted(span.start)..shifted(span.end);
        }
        record.signed.iter_mut().for_each(|start| *start = shifted(*start));
        Self(Arc::new(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::checkpoint::Rewrite;
    use crate::testing::state;

    #[test]
    fn a_shifted_record_is_what_reading_its_text_gives() {
        let known =
            |it: &Resource| format!("{:?}", (it.urn(), &it.0.urn_span, it.provider(), it.references(), &it.0.signed));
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
