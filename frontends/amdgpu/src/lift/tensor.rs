//! The instructions that copy a tile of a tensor, as a loop in which each lane moves one element at a time.

use wavecheck_amdgpu_isa::Inst;
use wavecheck_ir::{Shape, Space, Ty};

use super::memory::{Pointer, Port};
use super::{Lifter, Step, unsupported};
use crate::expr::V;
use crate::tensor::{self, Element};
use crate::waits::Counter;

impl<'a> Lifter<'a> {
    /// They pay no heed to EXEC.
    pub(super) fn move_tensor(&mut self, inst: &Inst, stores: bool) -> Step {
        let ir = self.ir;
        self.counted(&[(Counter::Tensor, ir.bool(true))], |_| Ok(()))?;
        let first = ir.builder().local(format!("tile_{:x}", self.address), Ty::I32, Shape::Uniform);
        ir.write(first, ir.i32(0));
        let (body, after) = (ir.new_block(), ir.new_block());
        ir.builder().jump(body);
        self.switch_to(body);

        let mut args = vec![ir.read(first).value];
        for &group in &inst.operands {
            args.extend((0..group.dwords).map(|index| self.word(group, index).value));
        }
        let routine = self
            .routines
            .entry((inst.mnemonic(), Default::default(), 0, false))
            .or_insert_with(|| tensor::routine(stores));
        let results = ir.builder().wave_routine(routine.clone(), &args, tensor::RESULTS);
        let [kind, bytes, lds, low, high] = std::array::from_fn(|index| ir.wrap(results[index]));
        let is = |element: Element| kind.eq(element as u64);
        ir.report(
            unsupported(inst, "with a descriptor that pads a store, iterates over rows that overlap, or is not valid"),
            is(Element::Refused),
        );
        let (shared, global) = (Pointer::new(Space::Shared, lds, 0), Pointer::new(Space::Global, low.join(high), 0));
        for size in [1, 2, 4, 8] {
            let port = |pointer, lanes: V<'a>| Port::new(pointer, lanes & bytes.eq(u64::from(size)));
            if stores {
                port(global, is(Element::Inside)).store(0, size, &port(shared, is(Element::Inside)).load(0, size));
                continue;
            }
            // What lies outside the tensor is read as zero.
            let target = port(shared, is(Element::Inside) | is(Element::Outside));
            let words: Vec<_> = port(global, is(Element::Inside))
                .load(0, size)
                .into_iter()
                .map(|word| is(Element::Inside).select(word, 0))
                .collect();
            target.store(0, size, &words);
            // With a barrier in LDS, that and not the counter tells when the tile is there.
            let is_counted = (self.word(inst.operands[1], 0) & u64::from(tensor::HAS_BARRIER)).eq(0);
            self.waits.store(Counter::Tensor, target.access(shared, size), lds, target.lanes & is_counted);
        }
        if stores {
            self.waits.read_lds();
        }
        self.arrive(Port::new(shared, is(Element::Barrier)))?;

        ir.write(first, ir.read(first) + u64::from(self.target.lanes()));
        let goes_on = (is(Element::End) | is(Element::Refused)).to_bits().eq(0);
        ir.builder().branch(goes_on.value, body, after);
        self.switch_to(after);
        Ok(())
    }
}
