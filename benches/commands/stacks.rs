//! The kinds of state that are measured.

use std::fmt;

/// The stack that is worked on, and the empty one that a move fills. They have one passphrase but two keys, because
/// Pulumi cannot be given two passphrases.
pub const SOURCE: &str = "prod";
pub const DESTINATION: &str = "edge";
pub const PASSPHRASE: &str = "alpha";

/// A component and its nine children.
pub const SERVICE_SIZE: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    /// Components of ten resources, of about 4 KB each when indented. The last holds a secret and is protected.
    Services,
    /// The same with about 120 KB each.
    Wide,
    /// Small resources, each depending on the one before.
    Chain,
    /// Small resources that need only the provider.
    Flat,
    /// The same, and one more that depends on them all.
    Hub,
    /// Small resources, and as many whose creation was interrupted.
    Pending,
    /// Copies of one resource that await deletion, each with its own copy of one provider.
    Copies,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    Indented,
    Minified,
    Gzip,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    pub resources: usize,
    pub shape: Shape,
    pub format: Format,
    /// Every resource comes before what it depends on.
    pub is_reversed: bool,
}

impl State {
    pub fn new(resources: usize, shape: Shape) -> Self {
        Self { resources, shape, format: Format::Indented, is_reversed: false }
    }

    pub fn reversed(self) -> Self {
        Self { is_reversed: true, ..self }
    }

    pub fn services(self) -> usize {
        self.resources / SERVICE_SIZE
    }

    /// A checkpoint's path in the backend.
    pub fn file(self, stack: &str) -> String {
        format!(".pulumi/stacks/shop/{stack}.json{}", if self.format == Format::Gzip { ".gz" } else { "" })
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = match self.shape {
            Shape::Services => "",
            Shape::Wide => " of 120 KB",
            Shape::Chain => " in a chain",
            Shape::Flat => " small",
            Shape::Hub => " that one depends on",
            Shape::Pending => " pending",
            Shape::Copies => " copies of one URN",
        };
        let format = match self.format {
            Format::Indented => "",
            Format::Minified => ", minified",
            Format::Gzip => ", gzip",
        };
        let order = if self.is_reversed { ", reversed" } else { "" };
        match (self.resources / 1000, self.resources % 1000) {
            (0, units) => write!(f, "{units}{shape}{format}{order}"),
            (thousands, units) => write!(f, "{thousands},{units:03}{shape}{format}{order}"),
        }
    }
}
