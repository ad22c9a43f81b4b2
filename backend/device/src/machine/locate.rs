//! From a guest address to host memory, or to a finding that says what is wrong with it.

use wavecheck_ir::{Access, Origin, Space};

use super::{Care, Machine, Sharing, Stop};
use crate::event::Place;
use crate::memory::Window;
use crate::{BufferPlace, Finding, FindingKind, GarbageSource};

#[inline(always)]
fn window_slot(address: u64) -> usize {
    ((address >> 20).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize
}

impl Machine<'_> {
    /// `address` does not have the access's offset yet.
    #[inline(always)]
    pub(crate) fn place(&self, access: &Access, address: u64) -> Place {
        let map = &self.job.map;
        let aperture = |address: u64| address & !(map.aperture_bytes - 1);
        let exact = address.wrapping_add(access.offset as u64);
        match access.space {
            Space::Shared => Place::Shared((exact as u32).into()),
            Space::Private => Place::Private((exact as u32).into()),
            Space::Generic if aperture(address) == map.shared_aperture => {
                Place::Shared(exact.wrapping_sub(map.shared_aperture))
            }
            Space::Generic if aperture(address) == map.private_aperture => {
                Place::Private(exact.wrapping_sub(map.private_aperture))
            }
            _ if aperture(exact) == map.scratch => Place::Scratch(exact - map.scratch),
            _ => Place::Global(exact),
        }
    }

    /// The host address of bytes that may all be accessed, if they are in a global allocation that was used lately.
    #[inline(always)]
    pub(crate) fn recent(&mut self, access: &Access, address: u64, bytes: u64, writes: bool) -> Option<*mut u8> {
        let address = address.wrapping_add(access.offset as u64);
        let slot = window_slot(address);
        let window = &self.windows[slot];
        let host =
            window.find(address, bytes).filter(|_| access.space == Space::Global && (window.writable || !writes))?;
        self.take(slot, address, bytes, writes).then_some(host)
    }

    /// The same for some `lines` of 64 bytes, if there is nothing to do but to check their bounds and record a write.
    #[inline(always)]
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn unwatched_run<const WRITES: bool>(&mut self, address: u64, lines: usize) -> Option<*mut u8> {
        let slot = window_slot(address);
        let Window { start, length, host, region, .. } = self.windows[slot];
        let offset = address.wrapping_sub(start);
        if offset >= length.saturating_sub(64 * lines as u64 - 1)
            || self.care != Care::None && (WRITES || !self.trusts(region))
            || matches!(&self.sharing, Sharing::Claiming(it) if WRITES || it.watches(&self.windows[slot]))
        {
            return None;
        } else if WRITES {
            self.record.has_written.get(region as usize).filter(|&&has| has)?;
            self.windows[slot].mark_lines(offset, lines)?;
        }
        Some(host.wrapping_add(offset as usize))
    }

    /// Whether the checks must be shown an access that has been found to be in bounds.
    #[inline(always)]
    pub(crate) fn is_watched(&mut self, place: Place, writes: bool) -> bool {
        self.care != Care::None
            && match place {
                Place::Global(address) if !writes => {
                    let window = &self.windows[window_slot(address)];
                    window.find(address, 1).is_none() || !self.trusts(window.region)
                }
                _ => true,
            }
    }

    /// The place and the length of all that lanes touch, whose addresses go from `lowest` to `reach` beyond it.
    #[inline(always)]
    pub(crate) fn span(&self, access: &Access, lowest: u64, reach: u64, bytes: usize) -> Option<(Place, u64)> {
        let place = self.place(access, lowest);
        // In 32 bits, or in an aperture, the place of the highest address must follow from that of the lowest.
        let is_whole =
            access.space == Space::Global || self.place(access, lowest.wrapping_add(reach)) == place.after(reach);
        is_whole.then_some((place, reach + bytes as u64))
    }

    /// The host address of `bytes` bytes at a place that is not private, if they may all be accessed.
    #[inline(always)]
    pub(crate) fn host(&mut self, place: Place, bytes: u64, writes: bool) -> Option<*mut u8> {
        let host = self.bounded(place, bytes, writes)?;
        let Place::Global(address) = place else { return Some(host) };
        self.take(window_slot(address), address, bytes, writes).then_some(host)
    }

    /// As [`Machine::host`] for a `span` of bytes, of which only those at each of `distances` are accessed.
    #[inline(always)]
    pub(crate) fn host_of_lanes(
        &mut self,
        (place, span): (Place, u64),
        mut distances: impl Iterator<Item = usize>,
        bytes: u64,
        writes: bool,
    ) -> Option<*mut u8> {
        let host = self.bounded(place, span, writes)?;
        let Place::Global(address) = place else { return Some(host) };
        let slot = window_slot(address);
        let is_free = !writes && !matches!(&self.sharing, Sharing::Claiming(it) if it.watches(&self.windows[slot]));
        if is_free {
            return Some(host);
        }
        // Lanes that follow one another are taken together.
        let (mut start, mut length) = (address + distances.next()? as u64, bytes);
        for next in distances.map(|distance| address + distance as u64) {
            if next != start + length {
                self.take(slot, start, length, writes).then_some(())?;
                (start, length) = (next, 0);
            }
            length += bytes;
        }
        self.take(slot, start, length, writes).then_some(host)
    }

    /// Gets the right to bytes of a recent window, and records a write. False if that has stopped this thread.
    #[inline(always)]
    fn take(&mut self, slot: usize, address: u64, bytes: u64, writes: bool) -> bool {
        let window = &self.windows[slot];
        let offsets = address - window.start..address - window.start + bytes;
        let mut is_shared = false;
        if let Sharing::Claiming(claimant) = &mut self.sharing {
            is_shared = true;
            if let Err(conflict) = claimant.claim(window, offsets.clone(), writes) {
                self.stop(Stop::Conflict(conflict));
                return false;
            }
        }
        if writes {
            if !self.record.has_written[window.region as usize] && !self.start_writing(*window) {
                return false;
            }
            self.windows[slot].mark_written(offsets, is_shared);
        }
        true
    }

    /// Checks bounds and nothing else.
    #[inline(always)]
    fn bounded(&mut self, place: Place, bytes: u64, writes: bool) -> Option<*mut u8> {
        let (offset, end) = (place.offset(), place.offset().checked_add(bytes)?);
        match place {
            Place::Global(address) => {
                let window = &mut self.windows[window_slot(address)];
                if window.find(address, bytes).is_none() {
                    *window = self.job.memory.nearest(address).window;
                }
                window.find(address, bytes).filter(|_| window.writable || !writes)
            }
            _ if end > self.extent(place).end => None,
            Place::Shared(_) => Some(self.shared.as_mut_ptr().cast::<u8>().wrapping_add(offset as usize)),
            Place::Scratch(_) => Some(self.touch_private(end.div_ceil(4)).wrapping_add(offset as usize)),
            Place::Private(_) => None,
        }
    }

    /// The start of the wave's private memory, if each lane has one up to `end`.
    #[inline(always)]
    pub(crate) fn private_up_to(&mut self, end: u64) -> Option<*mut u8> {
        let lanes = u64::from(self.job.kernel.wave_size);
        (end <= self.job.geometry.private_bytes.into()).then(|| self.touch_private(end.div_ceil(4) * lanes))
    }

    #[inline(always)]
    fn touch_private(&mut self, words: u64) -> *mut u8 {
        if self.private.len() < words as usize {
            self.job.garbage.extend(GarbageSource::PrivateMemory, &mut self.private, words as usize);
        }
        self.private.as_mut_ptr().cast()
    }

    /// The offsets that exist in the place's memory. For a global place, the nearest allocation's addresses.
    #[inline(always)]
    pub(crate) fn extent(&self, place: Place) -> std::ops::Range<u64> {
        let geometry = &self.job.geometry;
        match place {
            Place::Global(address) => {
                let window = self.job.memory.nearest(address).window;
                window.start..window.start + window.length
            }
            Place::Shared(_) => 0..self.shared_bytes.into(),
            Place::Private(_) => 0..geometry.private_bytes.into(),
            Place::Scratch(_) => 0..u64::from(geometry.private_bytes) * u64::from(self.job.kernel.wave_size),
        }
    }

    /// The buffer that an address is in, or near enough to have been meant for.
    pub(crate) fn buffer_near(&self, address: u64) -> Option<BufferPlace> {
        let region = self.job.memory.nearest(address);
        let offset = address.wrapping_sub(region.window.start) as i64;
        (region.is_buffer && self.is_near(region.window, address))
            .then(|| BufferPlace { name: region.name.into(), offset })
    }

    fn is_near(&self, window: Window, address: u64) -> bool {
        window.distance(address) <= if self.job.map.pointer_bytes == 8 { 2 << 32 } else { 1 << 20 }
    }

    /// Whether an access that [`Machine::host`] has refused is to be skipped, with zeros for what it reads.
    pub(crate) fn forgives(&self, place: Place) -> bool {
        self.job.is_robust && matches!(place, Place::Global(_)) && !self.has_stopped()
    }

    /// Ends the launch at an access that [`Machine::host`] has refused.
    #[cold]
    pub(crate) fn refuse(&mut self, verb: &str, bytes: u32, place: Place, lane: usize, origin: Origin) {
        let geometry = &self.job.geometry;
        let (mut kind, mut buffer) = (FindingKind::OutOfBounds, None);
        let signed = |offset: u64| if offset >> 32 == 0 { i64::from(offset as i32) } else { offset as i64 };
        let problem = match place {
            Place::Global(address) if address.wrapping_sub(self.job.map.services) < self.job.map.aperture_bytes => {
                let what = "a service of the GPU's runtime (a printf buffer, the heap or a queue)";
                return self.unsupported(what.into(), 1 << lane, origin);
            }
            Place::Global(address) => {
                let region = self.job.memory.nearest(address);
                let name = if region.is_buffer { format!("buffer `{}`", region.name) } else { region.name.into() };
                let (offset, length) = (address.wrapping_sub(region.window.start) as i64, region.window.length);
                buffer = self.buffer_near(address);
                if region.window.find(address, bytes.into()).is_some() {
                    format!("at {address:#x}, in {name}, which is read-only")
                } else if self.is_near(region.window, address) {
                    format!("at {address:#x}, which is offset {offset} of {name} ({length} bytes)")
                } else {
                    format!("at {address:#x}, where there is no memory")
                }
            }
            Place::Shared(offset) => {
                format!("at offset {} of shared memory ({} bytes)", signed(offset), geometry.shared_bytes)
            }
            Place::Private(offset) | Place::Scratch(offset) => {
                let row = 4 * u64::from(self.job.kernel.wave_size);
                let offset = if matches!(place, Place::Private(_)) {
                    signed(offset)
                } else {
                    (offset / row * 4 + offset % 4) as i64
                };
                let mut problem =
                    format!("at offset {offset} of private memory ({} bytes a lane)", geometry.private_bytes);
                if self.job.kernel.dynamic_stack && offset >= 0 {
                    kind = FindingKind::StackOverflow;
                    problem += "; --stack-size allows more";
                }
                problem
            }
        };
        let plural = if bytes == 1 { "" } else { "s" };
        let finding = self.finding(kind, format!("{verb} {bytes} byte{plural} {problem}"), 1 << lane, origin);
        self.stop(Stop::Finding(Finding { address: Some(place.offset()), buffer, ..finding }));
    }
}
