//! A value that goes from one work-item to another, behind a flag of its own.

use wavecheck_llvm_ir::{
    self as llvm, Atomic, BinaryOp, CastOp, Flags, Global, IntPredicate, Item, Op, Operand, Ordering, RmwOp, Value,
};

use super::Function;
use crate::message::{Message, Space, Step};
use crate::tree::{GROUP_SIZE, GROUPS, Input, Variable};
use crate::types::Type;

/// Work-items that are this far apart are never in one wave.
const WIDEST_WAVE: u32 = 64;
const WORD_ALIGN: Option<u64> = Some(4);

impl Function<'_> {
    /// Gives what a work-item was sent, or else its own value.
    pub(super) fn message(&mut self, message: &Message, ty: Type, value: &Operand) -> Operand {
        let (route, id) = (message.route, self.id("workitem"));
        let everywhere = self.global_id();
        // Where a work-item's own cell is in each memory.
        let own = |space| if space == Space::Shared { id.clone() } else { everywhere.clone() };
        let [data, flags] = [(route.data, ty), (route.flag, Type::I32)].map(|(space, ty)| {
            let cells = self.cells(space, ty, message.is_flat);
            self.offset(&cells, ty, &own(space))
        });
        for (space, ty, cell) in [(route.data, ty, &data), (route.flag, Type::I32, &flags)] {
            if space == Space::Shared {
                self.store(&ty.constant(&[0]), cell, ty);
            }
        }
        if [route.data, route.flag].contains(&Space::Shared) {
            self.barrier();
        }

        let group = self.id("workgroup");
        let body = &mut self.blocks.body;
        let (sends, receives, distance) = if route.is_far {
            (Type::BOOL.constant(&[1]), body.icmp(IntPredicate::Ne, &group, &group.constant(0)), -(GROUP_SIZE as i32))
        } else {
            let is_low = body.icmp(IntPredicate::Ult, &id, &id.constant(GROUP_SIZE - WIDEST_WAVE));
            let is_high = body.icmp(IntPredicate::Uge, &id, &id.constant(WIDEST_WAVE));
            let distance = WIDEST_WAVE as i32;
            if message.goes_back { (is_high, is_low, distance) } else { (is_low, is_high, -distance) }
        };
        self.counters += 1;
        let result = Variable { id: u32::MAX - self.counters, ty, input: Input::Divergent };
        self.blocks.assign(result, value.clone());
        let align = Some((ty.bits / 8).into());

        let [send, sent, wait, received, end] = [(); 5].map(|()| self.blocks.add());
        self.blocks.branch(&sends, send, sent);
        self.blocks.enter(send);
        // This puts the old value in a cache, so that a missing invalidation matters.
        let old = self.blocks.body.load(&ty.llvm(), &data, align);
        let new = self.blocks.body.binary(BinaryOp::Xor, &old, value);
        self.store(&new, &data, ty);
        self.raise(message, &flags);
        self.blocks.jump(sent);

        self.blocks.enter(sent);
        let distance = Operand::int(32, distance);
        let [data, flag] = [(&data, ty), (&flags, Type::I32)].map(|(cell, ty)| self.offset(cell, ty, &distance));
        self.blocks.branch(&receives, wait, end);
        self.blocks.enter(wait);
        let seen = self.look_at(message, &flag);
        let is_raised = self.blocks.body.icmp(IntPredicate::Ne, &seen, &seen.constant(0));
        self.blocks.branch(&is_raised, received, wait);

        self.blocks.enter(received);
        self.fence_for(message, message.receive);
        let theirs = self.blocks.body.load(&ty.llvm(), &data, align);
        self.blocks.assign(result, theirs);
        self.blocks.jump(end);

        self.blocks.enter(end);
        // Otherwise two waves might each wait for the other's next message.
        if !route.is_far {
            self.barrier();
        }
        self.blocks.read(result)
    }

    /// A new array with a cell for each work-item that can reach it. In global memory they start at zero.
    fn cells(&mut self, space: Space, ty: Type, is_flat: bool) -> Operand {
        let (count, start) =
            if space == Space::Shared { (GROUP_SIZE, Value::Undef) } else { (GROUPS * GROUP_SIZE, Value::Zero) };
        let (name, space) = (self.text.new_symbol(), space as u32);
        let cells = Global::new(name.clone(), space, llvm::Type::array(count.into(), ty.llvm()), Some(start));
        self.text.definitions.push(Item::Global(Global { linkage: Some(llvm::Linkage::Internal), ..cells }));
        let wanted = llvm::Type::Pointer(if is_flat { 0 } else { space });
        self.blocks.body.cast(CastOp::AddrSpaceCast, &Operand::global(space, name), &wanted)
    }

    fn fence_for(&mut self, message: &Message, (step, ordering): (Step, Ordering)) {
        if step == Step::Fence {
            self.blocks.body.emit(Op::Fence(Atomic { scope: message.route.scope_name(), ordering }));
        }
    }

    fn raise(&mut self, message: &Message, flag: &Operand) {
        self.fence_for(message, message.send);
        let (flags, pointer, atomic, align) = (Flags::NONE, flag.clone(), on_flag(message, message.send), WORD_ALIGN);
        let (expected, value) = (Operand::int(32, 0), Operand::int(32, 1));
        self.blocks.body.emit(match message.send.0 {
            Step::Access | Step::Fence => Op::Store { flags, value, pointer, atomic: Some(atomic), align },
            Step::Update => Op::AtomicRmw { flags, op: RmwOp::Add, pointer, value, atomic, align },
            Step::Exchange => {
                Op::CmpXchg { flags, pointer, expected, new: value, atomic, failure: Ordering::Monotonic, align }
            }
        });
    }

    fn look_at(&mut self, message: &Message, flag: &Operand) -> Operand {
        let (flags, pointer, atomic, align) =
            (Flags::NONE, flag.clone(), on_flag(message, message.receive), WORD_ALIGN);
        self.blocks.body.emit(match message.receive.0 {
            Step::Update => Op::AtomicRmw { flags, op: RmwOp::Or, pointer, value: Operand::int(32, 0), atomic, align },
            _ => Op::Load { flags, ty: Type::I32.llvm(), pointer, atomic: Some(atomic), align },
        })
    }
}

fn on_flag(message: &Message, (step, ordering): (Step, Ordering)) -> Atomic {
    let ordering = if step == Step::Fence { Ordering::Monotonic } else { ordering };
    Atomic { scope: message.route.scope_name(), ordering }
}
