//! Reading instructions and constant expressions.

use super::{Reader, Result, Token};
use crate::{
    Atomic, BinaryOp, Call, CallArgument, CastOp, Flags, FloatPredicate, Fragment, Instruction, IntPredicate, Name, Op,
    Operand, Ordering, RmwOp, Type,
};

const OTHER_OPCODES: [&str; 8] =
    ["indirectbr", "resume", "landingpad", "catchswitch", "catchpad", "catchret", "cleanuppad", "cleanupret"];

pub(super) fn is_opcode(word: &str) -> bool {
    matches!(
        word,
        "fneg" | "icmp" | "fcmp" | "select" | "freeze" | "phi" | "extractelement" | "insertelement" | "shufflevector"
    ) || matches!(word, "extractvalue" | "insertvalue" | "getelementptr" | "va_arg")
        || matches!(word, "alloca" | "load" | "store" | "fence" | "cmpxchg" | "atomicrmw")
        || matches!(word, "call" | "invoke" | "callbr" | "tail" | "musttail" | "notail")
        || matches!(word, "ret" | "br" | "switch" | "unreachable")
        || BinaryOp::named(word).is_some()
        || CastOp::named(word).is_some()
        || OTHER_OPCODES.contains(&word)
}

impl Reader<'_> {
    /// An instruction. One that gives a value and names none is left for the caller to number.
    pub(super) fn instruction(&mut self) -> Result<Instruction> {
        let line = self.line;
        let result = (self.token == Token::Local).then(|| self.name(Token::Local)).transpose()?;
        if result.is_some() {
            self.expect("=")?;
        }
        let op = self.op()?;
        let mut metadata = Vec::new();
        while self.eat(",") {
            metadata.push(self.attachment()?);
        }
        Ok(Instruction { result, op, metadata, line })
    }

    fn flags(&mut self) -> Flags {
        std::iter::from_fn(|| self.optional(Flags::named)).fold(Flags::NONE, |all, flag| all | flag)
    }

    /// Takes a comma, unless it is the one before the instruction's metadata.
    fn has_more(&mut self) -> bool {
        self.text() == "," && self.second().0 != Token::MetadataName && self.eat(",")
    }

    fn more<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        std::iter::from_fn(|| self.has_more().then(|| rule(self))).collect()
    }

    fn op(&mut self) -> Result<Op> {
        if self.token == Token::DebugRecord {
            let kind = self.take()[1..].into();
            self.expect("(")?;
            return Ok(Op::DebugRecord { kind, arguments: self.list(")", Self::metadata)? });
        }
        let line = self.line;
        let opcode = self.required("an instruction", |word| is_opcode(word).then_some(word))?;
        let is_atomic = matches!(opcode, "load" | "store") && self.eat("atomic");
        if let "tail" | "musttail" | "notail" = opcode {
            self.expect("call")?;
            return self.call(format!("{opcode} call"));
        } else if let "call" | "invoke" | "callbr" = opcode {
            return self.call(opcode.into());
        }
        let flags = self.flags();
        let operand = Self::operand;
        Ok(match opcode {
            "freeze" => Op::Freeze(self.operand()?),
            "phi" => {
                let ty = self.ty()?;
                let pair = |reader: &mut Self| {
                    reader.within("[", |r| Ok((r.operand_of(&ty)?, r.then(|r| r.name(Token::Local))?)), "]")
                };
                let mut incoming = Vec::from_iter((self.text() == "[").then(|| pair(self)).transpose()?);
                incoming.extend(self.more(pair)?);
                Op::Phi { flags, ty, incoming }
            }
            "alloca" => {
                let (ty, mut count, mut align, mut space) = (self.ty()?, None, None, 0);
                while self.has_more() {
                    match self.address_space()? {
                        Some(number) => space = number,
                        None if self.eat("align") => align = Some(self.number()?),
                        None => count = Some(self.operand()?),
                    }
                }
                Op::Alloca { flags, ty, count, align, space }
            }
            "load" => {
                let (ty, pointer) = (self.ty()?, self.then(operand)?);
                Op::Load {
                    flags,
                    ty,
                    pointer,
                    atomic: is_atomic.then(|| self.atomic()).transpose()?,
                    align: self.align()?,
                }
            }
            "store" => {
                let (value, pointer) = (self.operand()?, self.then(operand)?);
                let atomic = is_atomic.then(|| self.atomic()).transpose()?;
                Op::Store { flags, value, pointer, atomic, align: self.align()? }
            }
            "fence" => Op::Fence(self.atomic()?),
            "cmpxchg" => Op::CmpXchg {
                flags,
                pointer: self.operand()?,
                expected: self.then(operand)?,
                new: self.then(operand)?,
                atomic: self.atomic()?,
                failure: self.required("an ordering", Ordering::named)?,
                align: self.align()?,
            },
            "atomicrmw" => Op::AtomicRmw {
                flags,
                op: self.required("an atomic operation", RmwOp::named)?,
                pointer: self.operand()?,
                value: self.then(operand)?,
                atomic: self.atomic()?,
                align: self.align()?,
            },
            "va_arg" => Op::VaArg { list: self.operand()?, ty: self.then(Self::ty)? },
            "ret" => {
                let ty = self.ty()?;
                Op::Ret((ty != Type::Void).then(|| self.operand_of(&ty)).transpose()?)
            }
            "br" if self.text() == "label" => Op::Br(self.label()?),
            "br" => Op::CondBr {
                condition: self.operand()?,
                then: self.then(Self::label)?,
                otherwise: self.then(Self::label)?,
            },
            "switch" => {
                let (value, default, mut cases) = (self.operand()?, self.then(Self::label)?, Vec::new());
                self.expect("[")?;
                while !self.eat("]") {
                    cases.push((self.operand()?, self.then(Self::label)?));
                }
                Op::Switch { value, default, cases }
            }
            "unreachable" => Op::Unreachable,
            _ if OTHER_OPCODES.contains(&opcode) => Op::Other { opcode: opcode.into(), rest: self.fragments(line) },
            _ => {
                let predicate = self.predicate(opcode)?;
                self.pure(opcode, flags, predicate, |reader, first| reader.operand_of(&first.ty))?
            }
        })
    }

    pub(super) fn expression(&mut self) -> Result<Op> {
        let opcode = self.take();
        let flags = self.flags();
        let range = self.eat("inrange").then(|| self.parenthesised()).transpose()?;
        let predicate = self.predicate(opcode)?;
        let mut op = self.within("(", |reader| reader.pure(opcode, flags, predicate, |r, _| r.operand()), ")")?;
        if let Op::GetElementPtr { in_range, .. } = &mut op {
            *in_range = range;
        }
        Ok(op)
    }

    fn predicate(&mut self, opcode: &str) -> Result<Predicate> {
        Ok(match opcode {
            "icmp" => Predicate::Int(self.required("a predicate", IntPredicate::named)?),
            "fcmp" => Predicate::Float(self.required("a predicate", FloatPredicate::named)?),
            _ => Predicate::None,
        })
    }

    /// The operands of an op that a constant may be too. Only there has a second operand a type of its own.
    fn pure(
        &mut self,
        opcode: &str,
        flags: Flags,
        predicate: Predicate,
        second: fn(&mut Self, &Operand) -> Result<Operand>,
    ) -> Result<Op> {
        let operand = Self::operand;
        if opcode == "getelementptr" {
            let (ty, base) = (self.ty()?, self.then(operand)?);
            // Before LLVM 19, `inrange` marked an index. LLVM itself drops that when it upgrades a module.
            let indices = self.more(|reader| (reader.eat("inrange"), reader.operand()).1)?;
            return Ok(Op::GetElementPtr { flags, in_range: None, ty, base, indices });
        }
        let a = self.operand()?;
        if let Some(op) = CastOp::named(opcode) {
            self.expect("to")?;
            return Ok(Op::Cast { op, flags, value: a, to: self.ty()? });
        }
        Ok(match (opcode, predicate, BinaryOp::named(opcode)) {
            (_, _, Some(op)) => Op::Binary { op, flags, b: self.then(|r| second(r, &a))?, a },
            (_, Predicate::Int(predicate), _) => Op::ICmp { flags, predicate, b: self.then(|r| second(r, &a))?, a },
            (_, Predicate::Float(predicate), _) => Op::FCmp { flags, predicate, b: self.then(|r| second(r, &a))?, a },
            ("fneg", ..) => Op::FNeg { flags, value: a },
            ("select", ..) => Op::Select { flags, condition: a, a: self.then(operand)?, b: self.then(operand)? },
            ("extractelement", ..) => Op::ExtractElement { vector: a, index: self.then(operand)? },
            ("insertelement", ..) => {
                Op::InsertElement { vector: a, element: self.then(operand)?, index: self.then(operand)? }
            }
            ("shufflevector", ..) => Op::ShuffleVector { a, b: self.then(operand)?, mask: self.then(operand)? },
            ("extractvalue", ..) => Op::ExtractValue { aggregate: a, path: self.more(Self::number)? },
            ("insertvalue", ..) => {
                Op::InsertValue { aggregate: a, element: self.then(operand)?, path: self.more(Self::number)? }
            }
            _ => return self.expected("a constant expression"),
        })
    }

    fn label(&mut self) -> Result<Name> {
        self.expect("label")?;
        self.name(Token::Local)
    }

    fn align(&mut self) -> Result<Option<u64>> {
        self.has_more().then(|| self.expect("align").and_then(|()| self.number())).transpose()
    }

    fn atomic(&mut self) -> Result<Atomic> {
        let scope = self.eat("syncscope").then(|| self.within("(", Self::string, ")")).transpose()?;
        Ok(Atomic { scope, ordering: self.required("an ordering", Ordering::named)? })
    }

    /// The rest of a line, with a landing pad's clauses from the lines below.
    fn fragments(&mut self, mut line: u32) -> Vec<Fragment> {
        let mut rest = Vec::new();
        loop {
            if matches!(self.text(), "catch" | "filter" | "cleanup") {
                line = self.line;
            }
            let is_at_metadata = self.text() == "," && self.second().0 == Token::MetadataName;
            if self.line != line || self.token == Token::End || is_at_metadata {
                return rest;
            }
            rest.push(match (self.token, self.take()) {
                (Token::Local, name) => Fragment::Local(Name::spelt(&name[1..])),
                (_, text) => Fragment::Text(text.into()),
            });
        }
    }

    fn call(&mut self, opcode: String) -> Result<Op> {
        let flags = std::iter::from_fn(|| self.optional(|word| Flags::named(word).filter(|&f| Flags::FAST.has(f))));
        let flags = flags.fold(Flags::NONE, |all, flag| all | flag);
        let convention = self.convention()?;
        let result_attributes = self.attributes_while(|word| word != "addrspace")?;
        let space = self.address_space()?;
        let (result, fixed) = match self.ty()? {
            Type::Function(function) => (function.result.clone(), function.is_variadic.then(|| function.params.len())),
            result => (result, None),
        };
        let callee = self.operand_of(&Type::Pointer(space.unwrap_or(0)))?.value;
        self.expect("(")?;
        let arguments = self.list(")", |reader| {
            let (ty, attributes) = (reader.ty()?, reader.attributes()?);
            Ok(CallArgument { operand: reader.operand_of(&ty)?, attributes })
        })?;
        let attributes = self.attributes()?;
        let bundle = |reader: &mut Self| {
            Ok((reader.string()?, reader.expect("(").and_then(|()| reader.list(")", Self::operand))?))
        };
        let bundles = if self.eat("[") { self.list("]", bundle)? } else { Vec::new() };
        let mut destinations = Vec::new();
        if let "invoke" | "callbr" = &*opcode {
            self.expect("to")?;
            destinations.push(self.label()?);
            match self.eat("unwind") {
                true => destinations.push(self.label()?),
                false => destinations.extend(self.expect("[").and_then(|()| self.list("]", Self::label))?),
            }
        }
        let call = Call {
            opcode,
            flags,
            convention,
            result_attributes,
            space,
            result,
            fixed,
            callee,
            arguments,
            attributes,
            bundles,
            destinations,
        };
        Ok(Op::Call(call.into()))
    }
}

#[derive(Clone, Copy)]
enum Predicate {
    None,
    Int(IntPredicate),
    Float(FloatPredicate),
}
