//! Most loads are from allocations that the launch never writes, and those can neither race nor be stale.
//!
//! So the checks see all of the first work-group, and after that no load from an allocation that has not been written.
//! If one of those is written after all, the launch is undone, and runs again with nothing left out.

use super::{Care, Machine, Stop};
use crate::memory::Window;

impl Machine<'_> {
    /// Whether the checks need not see a load from this window. If so, they will not.
    #[inline(always)]
    pub(super) fn trusts(&mut self, region: u32) -> bool {
        let may_trust = self.care == Care::Waves && self.job.trusts_inputs && self.group != 0;
        let is_trusted = may_trust && !self.record.has_written[region as usize];
        if is_trusted {
            self.was_trusted[region as usize] = true;
        }
        is_trusted
    }

    /// Comes before this thread's first write to an allocation. False if that has ended the launch.
    #[cold]
    #[allow(unsafe_code)]
    pub(super) fn start_writing(&mut self, Window { region, host, length, .. }: Window) -> bool {
        if self.was_trusted[region as usize] {
            self.stop(Stop::Mistrust);
            return false;
        }
        self.record.has_written[region as usize] = true;
        if self.job.trusts_inputs || self.job.options.check_races {
            // SAFETY: these are the window's bytes, and a launch with either check runs on this thread alone.
            let bytes = unsafe { std::slice::from_raw_parts(host, length as usize) };
            self.record.originals.push((region as usize, bytes.into()));
        }
        true
    }
}
