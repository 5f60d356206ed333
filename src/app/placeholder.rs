//! The commands that we print have capitals where only the user knows the value. Pasted as they are, they must not run.

use std::error::Error;
use std::str::FromStr;

/// Every such word in our hints, choices and fixes.
const PLACEHOLDERS: &[&str] = &[
    "DIR", "FILE", "ID", "NAME", "NEW-NAME", "PARENT", "POINTER", "PROJECT", "PROVIDER", "SELECTOR", "STACK", "URL",
    "URN", "VERSION",
];

pub type BadValue = Box<dyn Error + Send + Sync>;

/// Parses an argument for which we print a placeholder: `#[arg(value_parser = filled_in::<String>)]`.
pub fn filled_in<T: FromStr<Err: Into<BadValue>>>(text: &str) -> Result<T, BadValue> {
    parse_unless(PLACEHOLDERS, text)
}

/// As [`filled_in`], for a name that users choose: `ID` or `URL` may be meant, so only `placeholder` is refused.
pub fn instead_of<T: FromStr<Err: Into<BadValue>>>(
    placeholder: &'static str,
) -> impl Fn(&str) -> Result<T, BadValue> + Clone + use<T> {
    move |text| parse_unless(&[placeholder], text)
}

fn parse_unless<T: FromStr<Err: Into<BadValue>>>(placeholders: &[&str], text: &str) -> Result<T, BadValue> {
    if placeholders.contains(&text) {
        return Err(format!("{text} is a placeholder: put the real value in its place").into());
    }
    text.parse().map_err(Into::into)
}
