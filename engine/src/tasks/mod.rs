//! Whole jobs, each of which a front end only has to call and report.

pub mod upgrade;
pub mod verify;
