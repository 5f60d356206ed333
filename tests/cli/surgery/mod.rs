//! Reading, delete, protect, taint, rename and import, and the transaction under all of them.

mod bad_input;
mod combinations;
mod crashes;
mod edits;
mod import;
mod interop;
mod limits;
mod locking;
mod reading;
mod real_files;
mod saved_files;
mod strictness;
mod way_out;
