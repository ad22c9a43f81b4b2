//! The device's limits. `docs/limits.md` lists them for users.

use std::time::Duration;

pub const BUFFER_BYTES: u64 = 1 << 32;
pub const BUFFERS: usize = 4000;
/// All of a program's own data.
pub const IMAGE_BYTES: u64 = 1 << 30;
pub const ARGUMENT_BYTES: u32 = 1 << 20;
pub const GROUP_SIZE: u64 = 1024;
pub const WORK_ITEMS: u64 = 1 << 32;
pub const SHARED_BYTES: u64 = 1 << 20;
/// For each lane, with the stack.
pub const PRIVATE_BYTES: u64 = 1 << 20;
pub const DEFAULT_STACK_BYTES: u32 = 64 << 10;
/// A call counts as at least this much stack, which bounds the depth of calls that use none.
pub const LEAST_FRAME_BYTES: u32 = 16;
/// The host memory for the local registers of one wave's calls.
pub const FRAME_BYTES: usize = 256 << 20;
/// What the `races` and `memory-order` checks may each remember of one launch.
pub fn race_bytes() -> u64 {
    memory_cap().map_or(u64::MAX, |cap| cap / 4).min(2 << 30)
}

/// What `ulimit -v` or `ulimit -d` lets this process have. Going past it would abort, so large needs are held to it first.
pub fn memory_cap() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    static CAP: std::sync::LazyLock<Option<u64>> = std::sync::LazyLock::new(|| {
        [Resource::As, Resource::Data].into_iter().filter_map(|it| getrlimit(it).current).min()
    });
    *CAP
}
/// What one launch may print.
pub const OUTPUT_BYTES: usize = 16 << 20;
/// The distinct findings, of the kinds that do not end a launch, that it reports.
pub const NOTES: usize = 100;
/// How much processor time one work-group may take when the user has set no limit.
pub const DEFAULT_GROUP_TIME: Duration = Duration::from_secs(15);
/// A trace keeps this many of its last steps.
pub const TRACE_STEPS: usize = 200_000;
