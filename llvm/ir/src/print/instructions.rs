//! Printing instructions and constant expressions.

use std::fmt::{self, Display, Formatter, Result};

use super::values::value;
use super::{attachments, commas, each};
use crate::name::Quoted;
use crate::{Atomic, Call, Fragment, Instruction, Op, Type};

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{}{}{}", each("%", &self.result, " = "), self.op, attachments(", ", &self.metadata))
    }
}

impl Op {
    pub fn opcode(&self) -> &str {
        match self {
            Op::Binary { op, .. } => op.word(),
            Op::Cast { op, .. } => op.word(),
            Op::FNeg { .. } => "fneg",
            Op::ICmp { .. } => "icmp",
            Op::FCmp { .. } => "fcmp",
            Op::Select { .. } => "select",
            Op::Freeze(_) => "freeze",
            Op::Phi { .. } => "phi",
            Op::ExtractElement { .. } => "extractelement",
            Op::InsertElement { .. } => "insertelement",
            Op::ShuffleVector { .. } => "shufflevector",
            Op::ExtractValue { .. } => "extractvalue",
            Op::InsertValue { .. } => "insertvalue",
            Op::Alloca { .. } => "alloca",
            Op::Load { .. } => "load",
            Op::Store { .. } => "store",
            Op::Fence(_) => "fence",
            Op::CmpXchg { .. } => "cmpxchg",
            Op::AtomicRmw { .. } => "atomicrmw",
            Op::GetElementPtr { .. } => "getelementptr",
            Op::VaArg { .. } => "va_arg",
            Op::Ret(_) => "ret",
            Op::Br(_) | Op::CondBr { .. } => "br",
            Op::Switch { .. } => "switch",
            Op::Unreachable => "unreachable",
            Op::Call(call) => &call.opcode,
            Op::DebugRecord { kind: opcode, .. } | Op::Other { opcode, .. } => opcode,
        }
    }

    /// The opcode, and the words between it and the operands.
    fn head(&self, f: &mut Formatter) -> Result {
        let is_atomic = matches!(self, Op::Load { atomic: Some(_), .. } | Op::Store { atomic: Some(_), .. });
        write!(f, "{}{}{}", self.opcode(), if is_atomic { " atomic" } else { "" }, self.flags())?;
        match self {
            Op::ICmp { predicate, .. } => write!(f, " {predicate}"),
            Op::FCmp { predicate, .. } => write!(f, " {predicate}"),
            Op::AtomicRmw { op, .. } => write!(f, " {op}"),
            Op::GetElementPtr { in_range, .. } => each(" inrange(", in_range, ")").fmt(f),
            _ => Ok(()),
        }
    }

    /// Every operand with its type, and what stands among them.
    fn typed_operands(&self, f: &mut Formatter) -> Result {
        if let Op::GetElementPtr { ty, .. } | Op::Load { ty, .. } = self {
            write!(f, "{ty}, ")?;
        }
        commas(self.operands()).fmt(f)?;
        match self {
            Op::Cast { to, .. } => write!(f, " to {to}"),
            Op::ExtractValue { path, .. } | Op::InsertValue { path, .. } => each(", ", path, "").fmt(f),
            Op::VaArg { ty, .. } => write!(f, ", {ty}"),
            Op::Load { atomic, align, .. } | Op::Store { atomic, align, .. } => {
                write!(f, "{}{}", each("", atomic, ""), each(", align ", align, ""))
            }
            Op::AtomicRmw { atomic, align, .. } => write!(f, "{atomic}{}", each(", align ", align, "")),
            Op::CmpXchg { atomic, failure, align, .. } => {
                write!(f, "{atomic} {failure}{}", each(", align ", align, ""))
            }
            Op::CondBr { then, otherwise, .. } => write!(f, ", label %{then}, label %{otherwise}"),
            _ => Ok(()),
        }
    }

    pub(super) fn print_constant(&self, f: &mut Formatter) -> Result {
        self.head(f)?;
        write!(f, " ({})", fmt::from_fn(|f| self.typed_operands(f)))
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> Result {
        if let Op::DebugRecord { kind, arguments } = self {
            return write!(f, "#{kind}({})", commas(arguments));
        }
        self.head(f)?;
        match self {
            Op::Binary { a, b, .. } | Op::ICmp { a, b, .. } | Op::FCmp { a, b, .. } => {
                write!(f, " {a}, {}", b.untyped())
            }
            Op::Phi { ty, incoming, .. } => {
                let pairs =
                    incoming.iter().map(|(v, from)| fmt::from_fn(move |f| write!(f, "[ {}, %{from} ]", v.untyped())));
                write!(f, " {ty} {}", commas(pairs))
            }
            Op::Alloca { ty, count, align, space, .. } => {
                let space = each(", addrspace(", Some(space).filter(|space| **space != 0), ")");
                write!(f, " {ty}{}{}{space}", each(", ", count, ""), each(", align ", align, ""))
            }
            Op::Fence(atomic) => atomic.fmt(f),
            Op::Call(call) => call.print(f),
            Op::Ret(None) => f.write_str(" void"),
            Op::Br(next) => write!(f, " label %{next}"),
            Op::Switch { value, default, cases } => {
                write!(f, " {value}, label %{default} [")?;
                cases.iter().try_for_each(|(case, to)| write!(f, " {case}, label %{to}"))?;
                f.write_str(" ]")
            }
            Op::Unreachable => Ok(()),
            Op::Other { rest, .. } => rest.iter().try_for_each(|fragment| match fragment {
                Fragment::Text(text) => write!(f, " {text}"),
                Fragment::Local(name) => write!(f, " %{name}"),
            }),
            _ => f.write_str(" ").and_then(|()| self.typed_operands(f)),
        }
    }
}

impl Call {
    fn print(&self, f: &mut Formatter) -> Result {
        write!(
            f,
            "{}{}{} ",
            each(" ", &self.convention, ""),
            self.result_attributes,
            each(" addrspace(", self.space, ")")
        )?;
        if self.fixed.is_some() { self.function_type().fmt(f) } else { self.result.fmt(f) }?;
        let arguments = self.arguments.iter().map(|argument| {
            fmt::from_fn(|f| write!(f, "{}{} {}", argument.operand.ty, argument.attributes, argument.operand.untyped()))
        });
        write!(f, " {}({}){}", value(&Type::Pointer(0), &self.callee), commas(arguments), self.attributes)?;
        if !self.bundles.is_empty() {
            let bundles = self.bundles.iter().map(|(tag, operands)| {
                fmt::from_fn(move |f| write!(f, "{}({})", Quoted(tag.as_bytes()), commas(operands)))
            });
            write!(f, " [ {} ]", commas(bundles))?;
        }
        match &self.destinations[..] {
            [] => Ok(()),
            [next, unwind] if self.opcode == "invoke" => write!(f, " to label %{next} unwind label %{unwind}"),
            [next, others @ ..] => {
                write!(f, " to label %{next} [{}]", commas(others.iter().map(|name| each("label %", [name], ""))))
            }
        }
    }
}

/// With a space before it.
impl Display for Atomic {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let scope = self.scope.as_ref().map(|scope| Quoted(scope.as_bytes()));
        write!(f, "{} {}", each(" syncscope(", &scope, ")"), self.ordering)
    }
}
