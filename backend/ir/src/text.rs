//! The text form, for `inspect --ir` and for error messages.

use std::fmt::{self, Display};

use crate::{Access, Function, Inst, Kind, Origin, Reg, Registers, Shape, Terminator, Ty, Update, Value};

impl Function {
    /// The whole function. `describe` gives the comment that heads the IR of each guest instruction.
    pub fn text(&self, registers: &Registers, describe: &dyn Fn(Origin) -> String) -> String {
        let mut lines = vec![format!("function {} (wave of {}) {{", self.name, self.wave_size)];
        for &block in &self.layout {
            let data = &self.blocks[block];
            lines.push(format!("{block}:"));
            let insts = data.insts.iter().map(|inst| (inst.origin, self.inst_text(registers, inst)));
            let mut current = None;
            for (origin, text) in insts.chain(data.terminator.iter().map(|end| (data.origin, end.to_string()))) {
                if current.replace(origin) != Some(origin) {
                    lines.push(format!("  ; {}", describe(origin)));
                }
                lines.push(format!("    {text}"));
            }
        }
        lines.join("\n") + "\n}\n"
    }

    /// One instruction. A per-lane type has an `x` after it.
    pub fn inst_text(&self, registers: &Registers, inst: &Inst) -> String {
        let name =
            |reg: Reg| self.register(registers, reg).map_or_else(|| format!("{reg:?}"), |data| data.name.clone());
        let mut text = String::new();
        if !inst.results.is_empty() {
            let typed = |&value: &Value| {
                let data = self.values[value];
                format!("{value}:{}{}", data.ty, if data.shape == Shape::Lanes { "x" } else { "" })
            };
            text = inst.results.iter().map(typed).collect::<Vec<_>>().join(", ") + " = ";
        }
        text += &match &inst.kind {
            Kind::Op(op) => format!("{op:?}"),
            Kind::Builtin(builtin) => format!("{builtin:?}"),
            Kind::Read(reg) => format!("Read {}", name(*reg)),
            Kind::Write(reg) => format!("Write {},", name(*reg)),
            Kind::ReadIndexed { first, count } => format!("ReadIndexed {}[..{count}],", name(*first)),
            Kind::WriteIndexed { first, count } => format!("WriteIndexed {}[..{count}],", name(*first)),
            Kind::Load(access) => format!("Load({access})"),
            Kind::Store(access) => format!("Store({access})"),
            Kind::StoreInFlight(access) => format!("StoreInFlight({access})"),
            Kind::Atomic(access, Update::Op(op)) => format!("Atomic({access}, {op:?})"),
            Kind::Atomic(access, Update::Routine(routine)) => format!("Atomic({access}, {routine:?})"),
            Kind::Print(_) => "Print".into(),
            Kind::Remark(remark) => format!("Remark({:?}, {:?})", remark.kind, remark.subject),
            Kind::Report(fault) => format!("Report({:?}, {:?})", fault.kind, fault.message),
            other => format!("{other:?}"),
        };
        let operand = |&value: &Value| match self.values.get(value).and_then(|data| Some((data.constant?, data.ty))) {
            Some((bits, ty)) => format!(" {bits:#x}:{ty}"),
            None => format!(" {value}"),
        };
        text += &inst.args.iter().map(operand).collect::<Vec<_>>().join(",");
        if let Some(mask) = &inst.mask {
            text += &format!(" if{}", operand(mask));
        }
        text
    }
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
        Ok(())
    }
}

impl Display for Terminator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Terminator::Jump(target) => write!(f, "Jump {target}"),
            Terminator::Branch { condition, then, otherwise } => write!(f, "Branch {condition}, {then}, {otherwise}"),
            Terminator::Switch { index, targets, default } => write!(f, "Switch {index}, {targets:?}, {default}"),
            Terminator::Call { target, next, .. } => write!(f, "Call {target}, then {next}"),
            Terminator::Leave { target, .. } => write!(f, "Leave {target}"),
            Terminator::Return => f.write_str("Return"),
            Terminator::Barrier { rendezvous, next, .. } => write!(f, "Barrier({rendezvous:?}), then {next}"),
            Terminator::Exit => f.write_str("Exit"),
            Terminator::Fault { fault, .. } => write!(f, "Fault({:?}, {:?})", fault.kind, fault.message),
        }
    }
}
