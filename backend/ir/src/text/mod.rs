//! The text form, for `inspect --ir`, error messages and tests. [`read`] takes it in again.
//!
//! ```text
//! function "double" 32
//!   register w0{v0} i32x
//! block0 1
//!   @0x100 ; v_add_u32 v0, v0, v0
//!     %1:i32x = Read w0{v0}
//!     %2:i32x = Add %1, %1
//!     Write w0{v0}, %2 if 0x1:i1
//!     Return
//! ```
//!
//! A function has its wave size, and a block its steps. A per-lane type has an `x` after it. A register is `w` for the
//! wave's or `l` for a local one, its number, and then its name, which only a declaration needs. `@` sets the origin.

mod read;

use std::collections::BTreeSet;
use std::fmt::{self, Display};

pub use read::{ReadError, read};

use crate::{Access, Fault, Function, Inst, Kind, Order, Origin, Reg, Registers, Shape, Terminator, Ty, Update, Value};

impl Function {
    /// The whole function. `describe` gives the comment that heads the IR of each guest instruction.
    pub fn text(&self, registers: &Registers, describe: &dyn Fn(Origin) -> String) -> String {
        let mut lines = vec![format!("function {} {}", quoted(&self.name), self.wave_size)];
        let mentioned = self.insts().flat_map(|inst| inst.kind.registers()).chain(self.preserved.iter().copied());
        for reg in mentioned.collect::<BTreeSet<Reg>>() {
            let declared = self.register(registers, reg).map(|data| type_text(data.ty, data.shape));
            lines.push(format!("  register {} {}", self.register_text(registers, reg), declared.unwrap_or_default()));
        }
        lines.extend(self.preserved.iter().map(|&reg| format!("  preserve {}", self.register_text(registers, reg))));
        let mut current = Origin::default();
        for &block in &self.layout {
            let data = &self.blocks[block];
            lines.push(format!("{block} {}", data.steps));
            let insts = data.insts.iter().map(|inst| (inst.origin, self.inst_text(registers, inst)));
            for (origin, text) in
                insts.chain(data.terminator.iter().map(|end| (data.origin, self.terminator_text(end))))
            {
                if std::mem::replace(&mut current, origin) != origin {
                    let line = format!("  @{:#x} ; {}", origin.0, describe(origin).replace('\n', " "));
                    lines.push(line.trim_end_matches([' ', ';']).into());
                }
                lines.push(format!("    {text}"));
            }
        }
        lines.join("\n") + "\n"
    }

    pub fn inst_text(&self, registers: &Registers, inst: &Inst) -> String {
        let name = |reg: &Reg| self.register_text(registers, *reg);
        let (head, first) = match &inst.kind {
            Kind::Op(op) => (format!("{op:?}"), vec![]),
            Kind::WaveRoutine(routine) => ("WaveRoutine".into(), vec![quoted(routine.name)]),
            Kind::Routine(routine) => ("Routine".into(), vec![quoted(routine.name)]),
            Kind::Builtin(builtin) => (format!("{builtin:?}"), vec![]),
            Kind::Read(reg) => ("Read".into(), vec![name(reg)]),
            Kind::Write(reg) => ("Write".into(), vec![name(reg)]),
            Kind::ReadIndexed { first, count } => ("ReadIndexed".into(), vec![name(first), count.to_string()]),
            Kind::WriteIndexed { first, count } => ("WriteIndexed".into(), vec![name(first), count.to_string()]),
            Kind::Scan(op) => ("Scan".into(), vec![format!("{op:?}")]),
            Kind::Load(access) => (format!("Load({access})"), vec![]),
            Kind::Store(access) => (format!("Store({access})"), vec![]),
            Kind::StoreInFlight(access) => (format!("StoreInFlight({access})"), vec![]),
            Kind::Atomic(access, Update::Op(op)) => (format!("Atomic({access})"), vec![format!("{op:?}")]),
            Kind::Atomic(access, Update::Routine(routine)) => (format!("Atomic({access})"), vec![quoted(routine.name)]),
            Kind::Order(order) => match *order {
                Order::Begin(caches) => ("Begin".into(), vec![caches.to_string()]),
                Order::Issue(queue) => ("Issue".into(), vec![format!("{queue:?}")]),
                Order::Wait(queue, count) => ("Wait".into(), vec![format!("{queue:?}"), count.to_string()]),
                Order::Invalidate(caches) => ("Invalidate".into(), vec![caches.to_string()]),
                Order::WriteBack => ("WriteBack".into(), vec![]),
                Order::Fence(fence) => ("Fence".into(), vec![fence.to_bits().to_string()]),
            },
            Kind::Garbage(_) => ("Garbage".into(), vec![]),
            Kind::Print(_) => ("Print".into(), vec![]),
            Kind::Remark(remark) => ("Remark".into(), vec![format!("{:?}", remark.kind), quoted(&remark.subject)]),
            Kind::Report(fault) => ("Report".into(), fault_text(fault)),
            other => (format!("{other:?}"), vec![]),
        };
        let typed = |&value: &Value| format!("{value}:{}", type_text(self.values[value].ty, self.values[value].shape));
        let results = inst.results.iter().map(typed).collect::<Vec<_>>().join(", ");
        let mask = inst.mask.map(|mask| format!(" if {}", self.operand_text(mask))).unwrap_or_default();
        let equals = if results.is_empty() { "" } else { " = " };
        format!("{results}{equals}{}{mask}", self.line(&head, first, &inst.args))
    }

    pub fn terminator_text(&self, terminator: &Terminator) -> String {
        let mut first: Vec<String> = terminator.successors().iter().map(ToString::to_string).collect();
        let head = match terminator {
            Terminator::Jump(_) => "Jump",
            Terminator::Branch { .. } => "Branch",
            Terminator::Switch { .. } => "Switch",
            Terminator::Call { return_address, .. } => {
                first.push(format!("{return_address:#x}"));
                "Call"
            }
            Terminator::Leave { .. } => "Leave",
            Terminator::Return => "Return",
            Terminator::Barrier { rendezvous, .. } => {
                first.push(format!("{rendezvous:?}"));
                "Barrier"
            }
            Terminator::Exit => "Exit",
            Terminator::Fault { fault, .. } => {
                first = fault_text(fault);
                "Fault"
            }
        };
        self.line(head, first, &terminator.operands())
    }

    fn line(&self, head: &str, mut items: Vec<String>, operands: &[Value]) -> String {
        items.extend(operands.iter().map(|&value| self.operand_text(value)));
        format!("{head} {}", items.join(", ")).trim_end().into()
    }

    fn operand_text(&self, value: Value) -> String {
        match self.values.get(value).and_then(|data| Some((data.constant?, data.ty))) {
            Some((bits, ty)) => format!("{bits:#x}:{ty}"),
            None => value.to_string(),
        }
    }

    fn register_text(&self, registers: &Registers, reg: Reg) -> String {
        let name = self.register(registers, reg).map(|data| data.name.replace(['}', '\n'], " ")).unwrap_or_default();
        match reg {
            Reg::Wave(index) => format!("w{index}{{{name}}}"),
            Reg::Local(index) => format!("l{index}{{{name}}}"),
        }
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn type_text(ty: Ty, shape: Shape) -> String {
    format!("{ty}{}", if shape == Shape::Lanes { "x" } else { "" })
}

fn fault_text(fault: &Fault) -> Vec<String> {
    vec![format!("{:?}", fault.kind), quoted(&fault.message)]
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "i{}", self.bits())
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}, {} bytes", self.space, self.bytes)?;
        if self.offset != 0 {
            write!(f, ", at {:+}", self.offset)?;
        }
        if self.overrun_block != 0 {
            write!(f, ", overrun {}", self.overrun_block)?;
        }
        f.write_str(if self.atomic { ", atomic" } else { "" })
    }
}
