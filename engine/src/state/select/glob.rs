//! Patterns in which `*` stands for any text and nothing else is special, since names may hold any character.

use std::convert::Infallible;
use std::str::FromStr;

/// A pattern in which `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(String);

impl Glob {
    /// Any text is a pattern.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self(pattern.into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.captures(text).is_some()
    }

    /// What each `*` stands for in `text`. Each but the last takes as little as it can.
    pub fn captures<'t>(&self, text: &'t str) -> Option<Vec<&'t str>> {
        let Some((first, others)) = self.0.split_once('*') else {
            return (self.0 == text).then(Vec::new);
        };
        let mut literals = others.split('*');
        let mut rest = text.strip_prefix(first)?.strip_suffix(literals.next_back()?)?;
        let mut captures = Vec::new();
        for literal in literals {
            let (captured, after) = rest.split_once(literal)?;
            captures.push(captured);
            rest = after;
        }
        captures.push(rest);
        Some(captures)
    }
}

impl FromStr for Glob {
    type Err = Infallible;

    fn from_str(pattern: &str) -> Result<Self, Infallible> {
        Ok(Self::new(pattern))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_capture_in_order() {
        assert_eq!(Glob::new("web-*-*").captures("web-eu-a-1"), Some(vec!["eu", "a-1"]));
        assert_eq!(Glob::new("*").captures(""), Some(vec![""]));
        assert_eq!(Glob::new("a*a").captures("a"), None);
        assert!(Glob::new("[x]?").matches("[x]?") && !Glob::new("[x]?").matches("x1"));
    }
}
