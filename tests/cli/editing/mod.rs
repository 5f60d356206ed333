//! Changes by hand: by pointer, in an editor, and with the language server's help.

mod properties;
