//! Whole jobs, each of which a front end only has to call and report.

pub mod repair;
pub mod settle;
pub mod upgrade;
pub mod verify;
