//! What the lifter remembers within one block, so that later instructions cost less.

use rustc_hash::FxHashMap;
use wavecheck_ir::{Op, Value};

use super::Lifter;
use super::buffer::Guard;
use crate::expr::V;
use crate::registers::Register;

#[derive(Default)]
pub struct Known<'a> {
    /// The buffer descriptor and offset that have been found to be those of the wave's scratch memory.
    pub scratch_guard: Option<Guard>,
    /// The value that each VGPR was last given, and the mask of the lanes that got it.
    pub vectors: FxHashMap<Register, (V<'a>, Value)>,
    /// The masks that have been written to scalar registers, by their bits.
    pub masks: FxHashMap<Value, V<'a>>,
    /// How many registers of each file the wave has been found to have.
    pub counted: [u16; 3],
    /// The additions and subtractions that may be the low half of a wider one, by the mask of their carries.
    carries: FxHashMap<Value, LowHalf<'a>>,
}

#[derive(Clone, Copy)]
struct LowHalf<'a> {
    op: Op,
    operands: [V<'a>; 2],
    result: V<'a>,
    lanes: V<'a>,
}

impl<'a> Lifter<'a> {
    /// Remembers an addition or a subtraction that has a carry out and none in.
    pub(super) fn note_low_half(&mut self, op: Op, operands: [V<'a>; 2], result: V<'a>, carries: V<'a>, lanes: V<'a>) {
        self.known.carries.insert((carries & lanes).value, LowHalf { op, operands, result, lanes });
    }

    /// The result of an instruction that takes a carry, as the high half of one 64-bit op, if the low half is known.
    /// Most addresses are formed so, and a memory access then does that op itself.
    pub(super) fn high_half(&mut self, op: Op, [a, b, carry]: [V<'a>; 3], lanes: V<'a>) -> Option<V<'a>> {
        let low = *self.known.carries.get(&carry.value).filter(|low| low.op == op && low.lanes.value == lanes.value)?;
        // The halves of a sum may be paired either way. Those of a scalar belong together, and an index takes the zero.
        let suits_index = |high: V| (!high.is_uniform(), high.as_constant() == Some(0));
        let is_crossed = match low.operands.map(V::is_uniform) {
            [false, true] => op == Op::Add && suits_index(b) > suits_index(a),
            [true, false] => op == Op::Add && suits_index(a) > suits_index(b),
            _ => false,
        };
        let [a, b] = if is_crossed { [b, a] } else { [a, b] };
        let whole = low.operands[0].join(a).binary(op, low.operands[1].join(b));
        let holds_low =
            |(_, (value, mask)): &(&Register, &(V, Value))| value.value == low.result.value && *mask == lanes.value;
        if let Some(register) = self.known.vectors.iter().filter(holds_low).map(|(&register, _)| register).min() {
            self.set_vector(register, whole.half(false), lanes);
        }
        Some(whole.half(true))
    }

    pub(super) fn set_vector(&mut self, register: Register, value: V<'a>, lanes: V<'a>) {
        self.known.vectors.insert(register, (value, lanes.value));
        self.ir.builder().write_masked(register.reg(), value.value, lanes.value);
    }
}
