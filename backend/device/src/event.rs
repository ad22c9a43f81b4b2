//! Who accesses what, as the checks are told it.

use wavecheck_ir::Origin;
use wavecheck_jit::lanes_of;

/// One lane's memory access.
#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub action: Action,
    pub atomic: bool,
    pub place: Place,
    pub bytes: u32,
    pub lane: usize,
    pub origin: Origin,
}

impl Event {
    /// If this stands for a row of lanes with so many `bytes` each, the access of the one that has the byte at `offset`.
    pub fn narrowed(&self, offset: u64, bytes: u32) -> Event {
        let nth = (offset - self.place.offset()) / u64::from(bytes);
        Event { place: self.place.after(nth * u64::from(bytes)), bytes, lane: self.lane + nth as usize, ..*self }
    }
}

/// The accesses that some lanes make in one run of an instruction, all to global or all to shared memory.
#[derive(Clone, Copy)]
pub(crate) struct Sweep<'a> {
    /// Each lane's is this, but for its number, its place and what it changes.
    pub model: Event,
    pub lanes: u64,
    /// The lanes whose stores change memory.
    pub changes: u64,
    /// The lanes whose bytes come straight after those of the lane before, and those whose bytes are the same.
    pub follows: u64,
    pub repeats: u64,
    /// A lane's place is `indices[lane] << shift` after the model's.
    pub indices: &'a [u32],
    pub shift: u32,
}

impl Sweep<'_> {
    pub fn of(event: Event) -> Sweep<'static> {
        let changes = u64::from(event.action == Action::Store { changes: true }) << event.lane;
        Sweep { model: event, lanes: 1 << event.lane, changes, follows: 0, repeats: 0, indices: &[0; 64], shift: 0 }
    }

    #[inline(always)]
    pub fn offset(&self, lane: usize) -> u64 {
        self.model.place.offset().wrapping_add(u64::from(self.indices[lane]) << self.shift)
    }

    #[inline(always)]
    pub fn event(&self, lane: usize) -> Event {
        let action = match self.model.action {
            Action::Store { .. } => Action::Store { changes: self.changes >> lane & 1 == 1 },
            other => other,
        };
        Event { action, lane, place: self.model.place.after(u64::from(self.indices[lane]) << self.shift), ..self.model }
    }

    /// No lane's place is further than this after the model's.
    pub fn reach(&self) -> u64 {
        let lanes = (u64::BITS - self.lanes.leading_zeros()) as usize;
        u64::from(self.indices[..lanes].iter().fold(0, |most, &index| index.max(most))) << self.shift
    }

    pub fn events(&self) -> impl Iterator<Item = Event> {
        lanes_of(self.lanes).map(|lane| self.event(lane))
    }

    /// The lanes that load what the lane before them does.
    pub fn repeated_loads(&self) -> u64 {
        if self.model.action == Action::Load { self.repeats & self.lanes & self.lanes << 1 } else { 0 }
    }
}

/// Splits `lanes` into runs in which each but the first `follows`.
#[inline(always)]
pub(crate) fn runs(lanes: u64, follows: u64) -> impl Iterator<Item = std::ops::Range<usize>> {
    let joined = follows & lanes & lanes << 1;
    lanes_of(lanes & !joined).map(move |first| first..first + 1 + (joined >> first >> 1).trailing_ones() as usize)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store { changes: bool },
    Update,
}

/// A lane of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Who {
    pub group: u64,
    pub wave: u32,
    pub lane: u32,
}

/// An address, once its space is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Global(u64),
    Shared(u64),
    Private(u64),
    /// An offset in the global view of the wave's private memory.
    Scratch(u64),
}

impl Place {
    pub fn offset(self) -> u64 {
        let (Place::Global(offset) | Place::Shared(offset) | Place::Private(offset) | Place::Scratch(offset)) = self;
        offset
    }

    /// The place `bytes` further on in the same memory.
    #[inline(always)]
    pub fn after(mut self, bytes: u64) -> Place {
        let (Place::Global(offset) | Place::Shared(offset) | Place::Private(offset) | Place::Scratch(offset)) =
            &mut self;
        *offset = offset.wrapping_add(bytes);
        self
    }
}
