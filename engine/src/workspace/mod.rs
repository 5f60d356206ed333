//! Which backend, project and stack are meant.
