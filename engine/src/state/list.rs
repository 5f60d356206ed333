//! Reads a list of resources, a long one in several stretches at once.

use bytestring::ByteString;
use memchr::memmem::Finder;

use super::Resource;
use super::index::Label;
use super::resource::Reader;
use crate::base::parallel;
use crate::json::Span;
use crate::json::scan::{Scanner, Stop};

/// How many bytes a thread takes at a time.
const STRETCH: usize = 256 << 10;

#[derive(Default)]
pub(super) struct List {
    /// Between the brackets.
    pub inside: Span,
    pub resources: Vec<Resource>,
    pub labels: Vec<Label>,
}

impl List {
    /// Reads the array that is next in `scanner`, whose text is `source`.
    ///
    /// Each stretch starts where an element seems to. It counts only if what comes before ends at that very byte,
    /// between two elements; otherwise it is read again in turn, so a wrong guess costs time and nothing else.
    pub fn scan(source: &ByteString, scanner: &mut Scanner<'_>) -> Result<Self, Stop> {
        scanner.at += 1;
        let (mut list, start) = (Self::default(), scanner.at);
        let reader = &mut Reader::for_many(source);
        let mut more = !scanner.take(b']') && list.element(reader, scanner)?;
        let stretches = more.then(|| guess_stretches(source, scanner.at - 1)).flatten().unwrap_or_default();
        let template = *scanner;
        let read = parallel::map(stretches.iter(), || {
            let mut reader = Reader::for_many(source);
            move |stretch: &Span| {
                let (mut part, mut scanner) = (Self::default(), template);
                scanner.at = stretch.start;
                let more = part.elements_before(stretch.end, &mut reader, &mut scanner).ok()?;
                Some((part, scanner.at, more))
            }
        });
        let count = read.iter().flatten().map(|(part, ..)| part.resources.len()).sum();
        list.resources.reserve(count);
        list.labels.reserve(count);
        for (stretch, read) in stretches.iter().zip(read) {
            more = more && list.elements_before(stretch.start, reader, scanner)?;
            if let Some((part, end, goes_on)) = read.filter(|_| more && scanner.at == stretch.start) {
                list.resources.extend(part.resources);
                list.labels.extend(part.labels);
                (scanner.at, more) = (end, goes_on);
            }
        }
        if more {
            list.elements_before(usize::MAX, reader, scanner)?;
        }
        Ok(Self { inside: start..scanner.at - 1, ..list })
    }

    /// Reads until the list ends, or the next element starts at or after `limit`. Returns whether there is one.
    fn elements_before(&mut self, limit: usize, reader: &mut Reader, scanner: &mut Scanner<'_>) -> Result<bool, Stop> {
        while scanner.peek().is_none() || scanner.at < limit {
            if !self.element(reader, scanner)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn element(&mut self, reader: &mut Reader, scanner: &mut Scanner<'_>) -> Result<bool, Stop> {
        let resource = reader.record(scanner)?;
        self.labels.push(Label::of(&resource));
        self.resources.push(resource);
        scanner.more(b']')
    }
}

/// Each starts where the text that follows the list's first `comma`, up to the end of the next element's first key,
/// recurs.
fn guess_stretches(source: &str, comma: usize) -> Option<Vec<Span>> {
    let mut scanner = Scanner::new(source, comma + 1, 0);
    if source.len() - comma < STRETCH || !scanner.take(b'{') {
        return None;
    }
    let first = scanner.at - 1;
    scanner.key().ok()?;
    let finder = Finder::new(&source[comma..scanner.at]);
    let next = |start: &usize| {
        let found = finder.find(source.as_bytes().get(start + STRETCH..)?)?;
        Some(start + STRETCH + found + first - comma)
    };
    let starts: Vec<usize> = std::iter::successors(Some(first), next).chain([usize::MAX]).collect();
    Some(starts.windows(2).map(|pair| pair[0]..pair[1]).collect())
}

#[cfg(test)]
mod tests {
    use crate::state::{Document, LoadError};

    fn export(resources: &[String]) -> String {
        format!(r#"{{"version":3,"deployment":{{"resources":[{}]}}}}"#, resources.join(", "))
    }

    #[test]
    fn a_long_list_reads_the_same_whether_or_not_its_stretches_are_guessed_right() {
        // The nested objects look just like the start of an element.
        for nested in ["", r#"0, {"urn": "nested"}, {"urn": "nested"}"#] {
            let record = |n: usize| format!(r#"{{"urn": "{n}", "inputs": {{"x": [{nested}]}}}}"#);
            for length in 20_000..20_002 {
                let text = export(&(0..length).map(record).collect::<Vec<_>>());
                let document = Document::parse(text.clone()).unwrap();
                assert!(document.resources().map(|resource| resource.text()).eq((0..length).map(record)));
                assert_eq!((document.to_text(), document.to_pieces().len()), (text, 3));
            }
        }
    }

    #[test]
    fn an_error_in_any_stretch_keeps_its_place() {
        for broken in [1_000, 29_000, 59_000] {
            let record = |n: usize| format!(r#"{{"urn": {}}}"#, if n == broken { "?" } else { "\"a\"" });
            let text = export(&(0..60_000).map(record).collect::<Vec<_>>());
            let error = Document::parse(text.clone()).unwrap_err();
            assert!(matches!(error, LoadError::Syntax(error) if Some(error.offset) == text.find('?')));
        }
    }
}
