//! Backends across a network: buckets, PostgreSQL and Pulumi Cloud.
