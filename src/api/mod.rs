//! The public API. Every release must keep it, so it wraps the internal crates' types and shows none of them.

pub mod build;
pub mod corpus;
pub mod launch;
pub mod options;
pub mod program;
pub mod report;
