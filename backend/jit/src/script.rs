//! Running Cranelift's IR without compiling it, which costs more than most code ever takes to run.
//!
//! Cold code is little but calls, with constants and addresses for arguments. Those fold into the operands of a
//! [`Script`], so an op of the guest is mostly one step.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstructionData, Opcode};
use cranelift_entity::SecondaryMap;

use crate::kernels::Kernel;
use crate::{Context, Handler, Site};

pub(crate) struct Script {
    steps: Vec<Step>,
    operands: Vec<Operand>,
    /// The first step of each block.
    starts: SecondaryMap<clif::Block, usize>,
    slots: usize,
}

struct Step {
    action: Action,
    /// The widths of its first operand and of its result.
    bits: [u8; 2],
    result: u32,
    operands: std::ops::Range<u32>,
}

#[derive(Clone, Copy)]
enum Action {
    Compute(fn([u64; 2], u32) -> u64),
    Select,
    Compare(IntCC),
    Load,
    Store,
    Kernel,
    Handler,
    /// To the block that the first operand picks among the others, or else to the last.
    Branch,
    Return,
}

/// What a slot holds, plus a constant. Slot 0 holds zero, and every value is zero-extended.
#[derive(Clone, Copy, Default)]
struct Operand {
    slot: u32,
    plus: u64,
}

fn signed(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// What an instruction gives for operands of so many bits, before that is cut to its own width.
fn meaning(opcode: Opcode) -> Option<fn([u64; 2], u32) -> u64> {
    Some(match opcode {
        Opcode::Iadd => |[a, b], _| a.wrapping_add(b),
        Opcode::Isub => |[a, b], _| a.wrapping_sub(b),
        Opcode::Imul => |[a, b], _| a.wrapping_mul(b),
        Opcode::Umulhi => |[a, b], bits| ((u128::from(a) * u128::from(b)) >> bits) as u64,
        Opcode::Smulhi => |[a, b], bits| ((i128::from(signed(a, bits)) * i128::from(signed(b, bits))) >> bits) as u64,
        Opcode::Band => |[a, b], _| a & b,
        Opcode::Bor => |[a, b], _| a | b,
        Opcode::Bxor => |[a, b], _| a ^ b,
        Opcode::Bnot => |[a, _], _| !a,
        Opcode::Ishl => |[a, b], bits| a << (b as u32 & (bits - 1)),
        Opcode::Ushr => |[a, b], bits| a >> (b as u32 & (bits - 1)),
        Opcode::Sshr => |[a, b], bits| (signed(a, bits) >> (b as u32 & (bits - 1))) as u64,
        Opcode::Rotl => |[a, b], bits| a << (b as u32 & (bits - 1)) | a >> (b.wrapping_neg() as u32 & (bits - 1)),
        Opcode::Umin => |[a, b], _| a.min(b),
        Opcode::Umax => |[a, b], _| a.max(b),
        Opcode::Smin => |[a, b], bits| signed(a, bits).min(signed(b, bits)) as u64,
        Opcode::Smax => |[a, b], bits| signed(a, bits).max(signed(b, bits)) as u64,
        Opcode::Clz => |[a, _], bits| (a.leading_zeros() + bits - 64).into(),
        Opcode::Ctz => |[a, _], bits| a.trailing_zeros().min(bits).into(),
        Opcode::Popcnt => |[a, _], _| a.count_ones().into(),
        Opcode::Sextend => |[a, _], bits| signed(a, bits) as u64,
        Opcode::Ireduce => |[a, _], _| a,
        _ => return None,
    })
}

fn holds(condition: IntCC, [a, b]: [u64; 2], bits: u32) -> bool {
    let order = if condition == condition.unsigned() { a.cmp(&b) } else { signed(a, bits).cmp(&signed(b, bits)) };
    match condition {
        IntCC::Equal => order.is_eq(),
        IntCC::NotEqual => order.is_ne(),
        IntCC::SignedLessThan | IntCC::UnsignedLessThan => order.is_lt(),
        IntCC::SignedLessThanOrEqual | IntCC::UnsignedLessThanOrEqual => order.is_le(),
        IntCC::SignedGreaterThan | IntCC::UnsignedGreaterThan => order.is_gt(),
        IntCC::SignedGreaterThanOrEqual | IntCC::UnsignedGreaterThanOrEqual => order.is_ge(),
    }
}

impl Script {
    /// `function` is cold code: its blocks have no parameters, and come after those whose values they use. The error is
    /// an instruction that cold code should not have.
    pub fn new(function: &clif::Function) -> Result<Script, Opcode> {
        let mut script = Script { steps: Vec::new(), operands: Vec::new(), starts: SecondaryMap::new(), slots: 1 };
        let (dfg, mut values) = (&function.dfg, SecondaryMap::<_, Operand>::with_capacity(function.dfg.num_values()));
        let constant = |plus| Operand { slot: 0, plus };
        let target = |call: &clif::BlockCall| constant(call.block(&dfg.value_lists).as_u32().into());
        let bits = |value: Option<&clif::Value>| value.map_or(64, |&value| dfg.value_type(value).bits() as u8);
        for block in &function.layout {
            script.starts[block] = script.steps.len();
            dfg.block_params(block).iter().for_each(|&param| values[param] = script.new_slot());
            for inst in function.layout.block_insts(block) {
                let (data, args, result) = (&dfg.insts[inst], dfg.inst_args(inst), dfg.inst_results(inst).first());
                let folded = match (data, args) {
                    (InstructionData::UnaryImm { imm, .. }, _) => {
                        Some(constant(imm.bits() as u64 & u64::MAX >> (64 - bits(result))))
                    }
                    (InstructionData::Unary { opcode: Opcode::Uextend, .. }, &[a]) => Some(values[a]),
                    (InstructionData::Binary { opcode: Opcode::Iadd, .. }, &[a, b])
                        if values[b].slot == 0 && dfg.value_type(a) == I64 =>
                    {
                        Some(Operand { plus: values[a].plus.wrapping_add(values[b].plus), ..values[a] })
                    }
                    _ => None,
                };
                if let (Some(operand), Some(&result)) = (folded, result) {
                    values[result] = operand;
                    continue;
                }
                let (start, operands) = (script.operands.len(), &mut script.operands);
                operands.extend(args.iter().map(|&arg| values[arg]));
                let mut access = |action, offset: i64| {
                    operands.last_mut().into_iter().for_each(|it| it.plus = it.plus.wrapping_add_signed(offset));
                    action
                };
                let action = match *data {
                    InstructionData::Load { opcode: Opcode::Load, offset, .. } => access(Action::Load, offset.into()),
                    InstructionData::Store { opcode: Opcode::Store, offset, .. } => {
                        access(Action::Store, offset.into())
                    }
                    InstructionData::Ternary { opcode: Opcode::Select, .. } => Action::Select,
                    InstructionData::IntCompare { cond, .. } => Action::Compare(cond),
                    InstructionData::CallIndirect { .. } if result.is_some() => Action::Kernel,
                    InstructionData::CallIndirect { .. } => Action::Handler,
                    InstructionData::MultiAry { opcode: Opcode::Return, .. } => Action::Return,
                    InstructionData::Jump { destination, .. } => {
                        operands.extend([constant(0), target(&destination)]);
                        Action::Branch
                    }
                    InstructionData::Brif { blocks, .. } => {
                        operands.extend(blocks.iter().rev().map(target));
                        Action::Branch
                    }
                    InstructionData::BranchTable { table, .. } => {
                        let table = &dfg.jump_tables[table];
                        operands.extend(table.as_slice().iter().chain([&table.default_block()]).map(target));
                        Action::Branch
                    }
                    _ => Action::Compute(meaning(data.opcode()).ok_or(data.opcode())?),
                };
                let (operands, slot) = (start as u32..script.operands.len() as u32, script.new_slot());
                result.into_iter().for_each(|&result| values[result] = slot);
                script.steps.push(Step {
                    action,
                    bits: [bits(args.first()), bits(result)],
                    result: slot.slot,
                    operands,
                });
            }
        }
        Ok(script)
    }

    fn new_slot(&mut self) -> Operand {
        self.slots += 1;
        Operand { slot: self.slots as u32 - 1, plus: 0 }
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    /// Gives the function's result, and how many steps it took. `slots` is only room to work in.
    ///
    /// # Safety
    ///
    /// As for calling the function's machine code with these parameters.
    pub unsafe fn run(&self, params: [u64; 5], slots: &mut Vec<u64>) -> (u64, u64) {
        slots.resize(slots.len().max(self.slots), 0);
        slots[1..=params.len()].copy_from_slice(&params);
        let (mut next, mut count) = (0, 0);
        loop {
            let step = &self.steps[next];
            (next, count) = (next + 1, count + 1);
            let operands = &self.operands[step.operands.start as usize..step.operands.end as usize];
            let value = |nth: usize| slots[operands[nth].slot as usize].wrapping_add(operands[nth].plus);
            let bits = u32::from(step.bits[0]);
            // SAFETY: these are the accesses and the calls that the machine code would make, with their signatures.
            let result = unsafe {
                match step.action {
                    Action::Compute(meaning) => meaning([value(0), value(operands.len() - 1)], bits),
                    Action::Select => value(if value(0) != 0 { 1 } else { 2 }),
                    Action::Compare(condition) => holds(condition, [value(0), value(1)], bits).into(),
                    Action::Load => match step.bits[1] {
                        8 => (value(0) as *const u8).read().into(),
                        16 => (value(0) as *const u16).read_unaligned().into(),
                        32 => (value(0) as *const u32).read_unaligned().into(),
                        _ => (value(0) as *const u64).read_unaligned(),
                    },
                    Action::Store => {
                        match bits {
                            8 => (value(1) as *mut u8).write(value(0) as u8),
                            16 => (value(1) as *mut u16).write_unaligned(value(0) as u16),
                            32 => (value(1) as *mut u32).write_unaligned(value(0) as u32),
                            _ => (value(1) as *mut u64).write_unaligned(value(0)),
                        }
                        continue;
                    }
                    Action::Kernel => {
                        let kernel = std::mem::transmute::<*const (), Kernel>(value(0) as _);
                        kernel(value(1), value(2), value(3), value(4), value(5), value(6) as *const Context)
                    }
                    Action::Handler => {
                        let handler = std::mem::transmute::<*const (), Handler>(value(0) as _);
                        handler(value(1) as *mut Context, &*(value(2) as *const Site), value(3));
                        continue;
                    }
                    Action::Branch => {
                        let chosen = value(0).min(operands.len() as u64 - 2) as usize;
                        next = self.starts[clif::Block::from_u32(value(1 + chosen) as u32)];
                        continue;
                    }
                    Action::Return => return (value(0), count),
                }
            };
            slots[step.result as usize] = result & u64::MAX >> (64 - step.bits[1]);
        }
    }
}
