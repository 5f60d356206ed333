//! Reads a list of resources, a long one from both its start and its middle.

use bytestring::ByteString;

use super::Resource;
use super::resource::Reader;
use crate::excerpt::Source;
use crate::json::Span;
use crate::json::scan::{Scanner, Stop};
use crate::parallel;

#[derive(Default)]
pub(super) struct List {
    /// Between the brackets.
    pub inside: Span,
    pub spans: Vec<Span>,
    pub resources: Vec<Resource>,
}

impl List {
    /// Reads the array that is next in `scanner`, whose text is `source`.
    ///
    /// A second thread starts where an element seems to. Its work counts only if the first thread arrives at that very
    /// byte between two elements; otherwise the first carries on, so a wrong guess costs time and nothing else.
    pub fn scan(source: &ByteString, scanner: &mut Scanner<'_>) -> Result<Self, Stop> {
        scanner.at += 1;
        let (mut list, start, text) = (Self::default(), scanner.at, Source::new(source.clone()));
        let reader = &mut Reader::new(&text);
        let mut more = !scanner.take(b']') && list.element(reader, scanner)?;
        if let Some(middle) = more.then(|| guess_middle(source, scanner.at - 1)).flatten() {
            let max_depth = scanner.max_depth();
            let (first_half, second_half) = parallel::join(
                || list.elements_before(middle, reader, scanner),
                || Self::rest(source, middle, max_depth),
            );
            more = first_half?;
            if let Some(rest) = second_half.filter(|_| more && scanner.at == middle) {
                list.spans.extend(rest.spans);
                list.resources.extend(rest.resources);
                (scanner.at, more) = (rest.inside.end + 1, false);
            }
        }
        if more {
            list.elements_before(usize::MAX, reader, scanner)?;
        }
        Ok(Self { inside: start..scanner.at - 1, ..list })
    }

    /// The elements from `start` to the closing bracket.
    fn rest(source: &ByteString, start: usize, max_depth: usize) -> Option<Self> {
        let text = Source::new(source.clone());
        let (mut list, mut scanner) = (Self::default(), Scanner::new(source, start, max_depth));
        list.elements_before(usize::MAX, &mut Reader::new(&text), &mut scanner).ok()?;
        Some(Self { inside: start..scanner.at - 1, ..list })
    }

    /// Reads until the list ends, or the next element starts at or after `limit`. Returns whether there is one.
    fn elements_before(
        &mut self,
        limit: usize,
        reader: &mut Reader<'_>,
        scanner: &mut Scanner<'_>,
    ) -> Result<bool, Stop> {
        while scanner.peek().is_none() || scanner.at < limit {
            if !self.element(reader, scanner)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn element(&mut self, reader: &mut Reader<'_>, scanner: &mut Scanner<'_>) -> Result<bool, Stop> {
        let resource = reader.record(scanner)?;
        self.spans.push(scanner.at - resource.text().len()..scanner.at);
        self.resources.push(resource);
        scanner.more(b']')
    }
}

/// Where the text that follows the list's first `comma`, up to the end of the next element's first key, recurs.
fn guess_middle(source: &str, comma: usize) -> Option<usize> {
    let mut scanner = Scanner::new(source, comma + 1, 0);
    if source.len() - comma < parallel::WORTH_A_THREAD || !scanner.take(b'{') {
        return None;
    }
    let gap = scanner.at - 1 - comma;
    scanner.key().ok()?;
    let (bytes, half) = (source.as_bytes(), comma.midpoint(source.len()));
    memchr::memmem::find(&bytes[half..], &bytes[comma..scanner.at]).map(|found| half + found + gap)
}

#[cfg(test)]
mod tests {
    use crate::checkpoint::{Document, LoadError};

    fn export(resources: &[String]) -> String {
        format!(r#"{{"version":3,"deployment":{{"resources":[{}]}}}}"#, resources.join(", "))
    }

    #[test]
    fn a_long_list_reads_the_same_whether_or_not_its_middle_is_guessed_right() {
        // The nested objects look just like the start of an element.
        for nested in ["", r#"0, {"urn": "nested"}, {"urn": "nested"}"#] {
            let record = |n: usize| format!(r#"{{"urn": "{n}", "inputs": {{"x": [{nested}]}}}}"#);
            for length in 10_000..10_004 {
                let text = export(&(0..length).map(record).collect::<Vec<_>>());
                let document = Document::parse(text.clone()).unwrap();
                assert!(document.resources().map(|resource| resource.text()).eq((0..length).map(record)));
                assert_eq!((document.to_text(), document.to_pieces().len()), (text, 3));
            }
        }
    }

    #[test]
    fn an_error_in_either_half_keeps_its_place() {
        for broken in [1_000, 29_000] {
            let record = |n: usize| format!(r#"{{"urn": {}}}"#, if n == broken { "?" } else { "\"a\"" });
            let text = export(&(0..30_000).map(record).collect::<Vec<_>>());
            let error = Document::parse(text.clone()).unwrap_err();
            assert!(matches!(error, LoadError::Syntax(error) if Some(error.offset) == text.find('?')));
        }
    }
}
