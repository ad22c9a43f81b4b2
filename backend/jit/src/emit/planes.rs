//! Where per-lane values are kept.
//!
//! A value that was read from a register, or computed straight into one, stays there as the plane's tenant. It is
//! copied out only if the register is written while the value is still needed.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_codegen::ir::{self as clif, InstBuilder};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wavecheck_ir::{Reg, Shape, Value};

use super::Emitter;
use crate::analysis::Half;
use crate::state::PLANE_BYTES;
use crate::{LANES, Plane, Slot, kernels};

/// The address of a plane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Offset(clif::Value, u32),
    Absolute(*const Plane),
}

/// The planes of the current block.
#[derive(Default)]
pub(super) struct Storage {
    places: FxHashMap<Half, Place>,
    tenants: FxHashMap<Place, SmallVec<[Half; 2]>>,
    /// Temporaries in use, by the index of their last use.
    taken: BinaryHeap<Reverse<(usize, u32)>>,
    free: Vec<u32>,
    count: u32,
}

impl Emitter<'_> {
    /// The base that a register's slot is counted from, and the slot.
    pub(super) fn register(&self, reg: Reg) -> (clif::Value, Slot) {
        match reg {
            Reg::Wave(index) => (self.wave, self.wave_layout.slots[index as usize]),
            Reg::Local(index) => (self.frame, self.frame_layout.slots[index as usize]),
        }
    }

    pub(super) fn register_plane(&self, reg: Reg, plane: usize) -> Place {
        let (base, slot) = self.register(reg);
        Place::Offset(base, slot.offset + plane as u32 * PLANE_BYTES)
    }

    pub(super) fn pointer(&mut self, place: Place) -> clif::Value {
        match place {
            Place::Offset(base, offset) => self.cursor.ins().iadd_imm_u(base, i64::from(offset)),
            Place::Absolute(plane) => self.number(plane as u64),
        }
    }

    /// A plane that holds `half`. A uniform value is spread over one.
    pub(super) fn source(&mut self, half: Half) -> Place {
        let Some(half @ (value, plane)) = self.analysis.resolve(half) else { return self.constant_plane(0) };
        if let Some(bits) = self.function.values[value].constant {
            return self.constant_plane((bits >> (32 * plane)) as u32);
        }
        if let Some(&place) = self.storage.places.get(&half) {
            return place;
        }
        let (place, all) = (self.temporary(half), self.all_lanes());
        self.splat(place, half, all);
        place
    }

    /// A plane to compute `half` into: the register that it is bound for, unless that is still needed.
    pub(super) fn destination(&mut self, half: Half) -> Place {
        if let Some((reg, plane)) = self.analysis.facts[half.0].destination[half.1] {
            let place = self.register_plane(reg, plane);
            let tenants = self.storage.tenants.get(&place);
            if tenants.is_none_or(|tenants| tenants.iter().all(|tenant| !self.is_needed_after(tenant.0, self.index))) {
                self.storage.tenants.remove(&place);
                self.settle(half, place);
                return place;
            }
        }
        self.temporary(half)
    }

    /// Records that `half` is in a plane that it does not own.
    pub(super) fn settle(&mut self, half: Half, place: Place) {
        self.storage.places.insert(half, place);
        self.storage.tenants.entry(place).or_default().push(half);
    }

    pub(super) fn temporary(&mut self, half: Half) -> Place {
        let storage = &mut self.storage;
        let number = storage.free.pop().unwrap_or_else(|| {
            storage.count += 1;
            storage.count - 1
        });
        self.parts.temporaries = self.parts.temporaries.max(storage.count as usize);
        storage.taken.push(Reverse((self.analysis.facts[half.0].last_use, number)));
        let place = Place::Offset(self.temporaries, number * PLANE_BYTES);
        storage.places.insert(half, place);
        place
    }

    /// Frees the temporaries that the current instruction was the last to use.
    pub(super) fn release_planes(&mut self) {
        while let Some(&Reverse((last_use, number))) = self.storage.taken.peek()
            && last_use <= self.index
        {
            self.storage.taken.pop();
            self.storage.free.push(number);
        }
    }

    /// Moves out the tenants of `place` that are needed after instruction `index`.
    pub(super) fn evict(&mut self, place: Place, index: usize) {
        for tenant in self.storage.tenants.remove(&place).unwrap_or_default() {
            if self.is_needed_after(tenant.0, index) {
                let (refuge, all) = (self.temporary(tenant), self.all_lanes());
                self.copy(refuge, place, all);
            }
        }
    }

    /// Whether `half` is in `place` already.
    pub(super) fn is_in(&self, half: Half, place: Place) -> bool {
        self.analysis.resolve(half).and_then(|half| self.storage.places.get(&half)) == Some(&place)
    }

    /// Puts the lanes of `mask` of `half` in `place`, which has no tenant that is still needed.
    pub(super) fn fill(&mut self, place: Place, half: Half, mask: clif::Value) {
        match self.analysis.resolve(half) {
            Some(half) if self.function.values[half.0].shape == Shape::Uniform => self.splat(place, half, mask),
            _ => {
                let source = self.source(half);
                self.copy(place, source, mask);
            }
        }
    }

    pub(super) fn copy(&mut self, to: Place, from: Place, mask: clif::Value) {
        let (to, from) = (self.pointer(to), self.pointer(from));
        self.call_kernel(kernels::copy(self.set), mask, Some(to), &[from]);
    }

    fn splat(&mut self, to: Place, (value, plane): Half, mask: clif::Value) {
        let mut word = self.word(value);
        if plane == 1 {
            word = self.cursor.ins().ushr_imm_u(word, 32);
        }
        let to = self.pointer(to);
        self.call_kernel(kernels::splat(self.set), mask, Some(to), &[word]);
    }

    fn constant_plane(&mut self, word: u32) -> Place {
        Place::Absolute(&**self.parts.constants.entry(word).or_insert_with(|| Box::new(Plane([word; LANES]))))
    }

    fn is_needed_after(&self, value: Value, index: usize) -> bool {
        self.analysis.facts[value].last_use > index
    }
}
