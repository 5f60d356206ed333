//! Text with places for what a glob captured.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use crate::base::text::count;
use crate::{Diagnostic, Remedy};

/// `$1` or `${1}` is the first capture, and `$$` a dollar sign. Any other `$` is itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Template(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{template:?} uses ${number}, but the glob has {}", count(*.captures, "star"))]
#[non_exhaustive]
pub(crate) struct NoSuchCapture {
    pub template: String,
    pub number: String,
    pub captures: usize,
}

impl Diagnostic for NoSuchCapture {
    fn remedies(&self) -> Vec<Remedy> {
        vec![Remedy::advice("the first `*` is $1; write ${1} before a digit, and $$ for a dollar sign")]
    }
}

impl Template {
    /// Any text is a template.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub(crate) fn fill(&self, captures: &[&str]) -> Result<String, NoSuchCapture> {
        let (mut filled, mut rest) = (String::new(), self.0.as_str());
        while let Some((literal, after)) = rest.split_once('$') {
            filled.push_str(literal);
            let Some((number, after)) = leading_number(after) else {
                filled.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            let capture = number.parse::<usize>().ok().and_then(|number| captures.get(number.checked_sub(1)?));
            let missing =
                || NoSuchCapture { template: self.0.clone(), number: number.into(), captures: captures.len() };
            filled.push_str(capture.ok_or_else(missing)?);
            rest = after;
        }
        Ok(filled + rest)
    }
}

/// The digits at the start of `text`, bare or in braces, and what follows them.
fn leading_number(text: &str) -> Option<(&str, &str)> {
    let braced = text.strip_prefix('{');
    let inner = braced.unwrap_or(text);
    let (digits, rest) = inner.split_at(inner.bytes().take_while(u8::is_ascii_digit).count());
    let rest = if braced.is_some() { rest.strip_prefix('}')? } else { rest };
    (!digits.is_empty()).then_some((digits, rest))
}

impl FromStr for Template {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::new(text))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn captures_fill_their_places() {
        let filled = |text: &str| Template::new(text).fill(&["a", "$1"]);
        assert_eq!(filled("$2-${1}0-$$1-$x-${y}-$").unwrap(), "$1-a0-$1-$x-${y}-$");
        assert!(["$0", "$3", "$10", "$99999999999999999999"].iter().all(|text| filled(text).is_err()));
    }
}
