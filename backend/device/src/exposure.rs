//! Which wave registers a function might read before anything has written them. Only those need garbage.

use wavecheck_ir::{Function, Reg, Registers, live_at_entry};
use wavecheck_jit::{Layout, Slot};

pub(crate) struct Exposure {
    /// The wave registers that the function mentions, one bit for each.
    pub mentioned: Vec<u64>,
    /// Those whose earlier contents it might see, with their indices.
    pub exposed: Vec<(u32, Slot)>,
}

impl Exposure {
    /// A function that is observed shows even the values that nothing uses.
    pub fn of(function: &Function, registers: &Registers, layout: &Layout, is_observed: bool) -> Exposure {
        let place = |index: u32| (index as usize / 64, 1 << (index % 64));
        let mut live = live_at_entry(function, registers);
        let mut mentioned = vec![0; live.len()];
        for (word, bit) in function.insts().flat_map(|inst| inst.kind.registers()).filter_map(wave_index).map(place) {
            mentioned[word] |= bit;
        }
        for (word, bit) in function.preserved.iter().copied().filter_map(wave_index).map(place) {
            (mentioned[word], live[word]) = (mentioned[word] | bit, live[word] | bit);
        }
        let is_exposed = |&(index, _): &(u32, Slot)| {
            let (word, bit) = place(index);
            mentioned[word] & bit != 0 && (is_observed || live[word] & bit != 0)
        };
        let exposed = (0..).zip(layout.slots.iter().copied()).filter(is_exposed).collect();
        Exposure { mentioned, exposed }
    }
}

pub(crate) fn wave_index(reg: Reg) -> Option<u32> {
    if let Reg::Wave(index) = reg { Some(index) } else { None }
}
