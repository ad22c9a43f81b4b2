//! Running decoded code: one work-item, then a group of them, then a launch.

pub mod context;
mod group;
pub mod item;
pub mod machine;
pub mod meeting;
mod waits;
