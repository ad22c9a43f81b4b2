//! Splits a binary into instructions.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirv::{Capability, MAGIC_NUMBER, Op};

use crate::error::{Result, malformed, unsupported};

pub type Id = u32;

/// Every id is below this. SPIR-V's own universal limit is far lower.
pub const ID_LIMIT: Id = 1 << 31;
const HEADER_WORDS: usize = 5;

/// One instruction. It has at least the operands that the grammar requires.
#[derive(Clone, Debug)]
pub struct Inst {
    /// A predicated load or store counts as a plain one here.
    pub op: Op,
    opcode: u16,
    /// The result type, or 0.
    pub ty: Id,
    /// The result, or 0.
    pub id: Id,
    /// Where it starts in the file, in bytes.
    pub offset: u32,
    pub operands: SmallVec<[u32; 4]>,
}

/// A framed binary.
pub struct Binary {
    pub version: (u8, u8),
    pub generator: u32,
    pub insts: Vec<Inst>,
}

/// Whether `bytes` starts as SPIR-V does, in either byte order.
pub fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes()) || bytes.starts_with(&MAGIC_NUMBER.to_be_bytes())
}

pub fn parse(bytes: &[u8]) -> Result<Binary> {
    let (chunks, []) = bytes.as_chunks::<4>() else {
        return Err(malformed!("its {} bytes are not a whole number of words; is it cut short?", bytes.len()));
    };
    if !has_magic(bytes) || chunks.len() < HEADER_WORDS || u32::try_from(bytes.len()).is_err() {
        return Err(malformed!("it has no complete SPIR-V header"));
    }
    let decode = if chunks[0] == MAGIC_NUMBER.to_le_bytes() { u32::from_le_bytes } else { u32::from_be_bytes };
    let words: Vec<u32> = chunks.iter().copied().map(decode).collect();
    let [_, major, minor, _] = words[1].to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(unsupported!(Version(major, minor)));
    }

    let mut insts: Vec<Inst> = Vec::new();
    let mut at = HEADER_WORDS;
    while let Some(&first) = words.get(at) {
        let (count, offset) = ((first >> 16) as usize, at as u32 * 4);
        let body = words.get(at + 1..at + count);
        let body = body.ok_or_else(|| malformed!("the instruction at {offset:#x} claims {count} words"))?;
        let inst = Inst::new(first & 0xffff, body, offset, words[3].min(ID_LIMIT))?;
        match (inst.op, insts.last_mut()) {
            (
                Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL,
                Some(Inst { operands, .. }),
            ) => operands.extend(inst.operands),
            _ => insts.push(inst),
        }
        at += count;
    }
    Ok(Binary { version: (major, minor), generator: words[2], insts })
}

/// What the grammar says of an opcode.
struct Shape {
    op: Op,
    name: &'static str,
    has_type: bool,
    has_result: bool,
    /// The operands after the result.
    operands: &'static [LogicalOperand],
    least_operands: usize,
    /// A module must declare one of these, if there are any.
    capabilities: &'static [Capability],
}

static SHAPES: LazyLock<FxHashMap<u32, Shape>> = LazyLock::new(|| {
    let shape = |grammar: &'static rspirv::grammar::Instruction| {
        let has = |kind| grammar.operands.iter().any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has(OperandKind::IdResultType), has(OperandKind::IdResult));
        let operands = &grammar.operands[usize::from(has_type) + usize::from(has_result)..];
        let least_operands = operands.iter().filter(|operand| operand.quantifier == OperandQuantifier::One).count();
        let (op, name, capabilities) = (grammar.opcode, grammar.opname, grammar.capabilities);
        Shape { op, name, has_type, has_result, operands, least_operands, capabilities }
    };
    // The grammar lacks SPV_INTEL_predicated_io.
    const ID: LogicalOperand = LogicalOperand { kind: OperandKind::IdRef, quantifier: OperandQuantifier::One };
    let predicated = [(6258, Op::Load, "PredicatedLoadINTEL"), (6259, Op::Store, "PredicatedStoreINTEL")];
    let predicated = predicated.map(|(opcode, op, name)| {
        let gives = op == Op::Load;
        (
            opcode,
            Shape {
                op,
                name,
                has_type: gives,
                has_result: gives,
                operands: &[ID; 3],
                least_operands: 3,
                capabilities: &[],
            },
        )
    });
    INSTRUCTION_TABLE.iter().map(|grammar| (grammar.opcode as u32, shape(grammar))).chain(predicated).collect()
});

impl Inst {
    fn new(opcode: u32, mut body: &[u32], offset: u32, bound: Id) -> Result<Self> {
        let shape = SHAPES.get(&opcode).ok_or_else(|| unsupported!(UnknownOpcode { opcode, offset }))?;
        let op = shape.op;
        if body.len() < usize::from(shape.has_type) + usize::from(shape.has_result) + shape.least_operands {
            return Err(malformed!("Op{op:?} at {offset:#x} has too few operands"));
        }
        let mut take_id = |present: bool| match present.then(|| body.split_off_first()).flatten() {
            None => Ok(0),
            Some(&id) if (1..bound).contains(&id) => Ok(id),
            Some(id) => Err(malformed!("Op{op:?} at {offset:#x} names %{id}, outside the module's bound of {bound}")),
        };
        let (ty, id) = (take_id(shape.has_type)?, take_id(shape.has_result)?);
        Ok(Inst { op, opcode: opcode as u16, ty, id, offset, operands: body.into() })
    }

    /// The instruction that an `OpSpecConstantOp` holds.
    pub fn inner(&self) -> Result<Inst> {
        let op = self.enumerant(0, Op::from_u32)?;
        Ok(Inst { op, opcode: op as u16, operands: self.rest(1).into(), ..*self })
    }

    pub fn is_predicated(&self) -> bool {
        self.opcode != self.op as u16
    }

    /// The opcode's name, without `Op`.
    pub fn name(&self) -> &'static str {
        SHAPES.get(&self.opcode.into()).map_or("", |shape| shape.name)
    }

    /// The kinds of its operands.
    pub fn grammar(&self) -> &'static [LogicalOperand] {
        SHAPES.get(&self.opcode.into()).map_or(&[], |shape| shape.operands)
    }

    pub fn capabilities(&self) -> &'static [Capability] {
        SHAPES.get(&self.opcode.into()).map_or(&[], |shape| shape.capabilities)
    }

    /// Whether operand `index` is an id. A literal among the operands of `OpExtInst` counts as one.
    pub fn is_id(&self, index: usize) -> bool {
        use OperandKind::*;
        let (grammar, index) = match (self.op, index.checked_sub(1)) {
            (Op::SpecConstantOp, Some(inner)) => {
                (SHAPES.get(&self.operands[0]).map_or(&[][..], |it| it.operands), inner)
            }
            _ => (self.grammar(), index),
        };
        if grammar.last().is_some_and(|last| last.kind == ImageOperands) && index >= grammar.len() {
            return true;
        }
        let repeated = grammar.last().filter(|last| last.quantifier == OperandQuantifier::ZeroOrMore);
        let kind = grammar.get(index).or(repeated).map(|operand| operand.kind);
        matches!(kind, Some(IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef))
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.operands.iter().enumerate().filter(|&(index, _)| self.is_id(index)).map(|(_, &id)| id)
    }

    /// The operands, split before the first that is not an id.
    pub fn ids_and_literals(&self) -> (&[Id], &[u32]) {
        self.operands.split_at((0..self.operands.len()).take_while(|&index| self.is_id(index)).count())
    }

    /// Operand `index`, counted after the result type and the result.
    pub fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| malformed!("an operand is missing"))
    }

    /// The operands from `index` on.
    pub fn rest(&self, index: usize) -> &[u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// Operand `index` as a member of one of the grammar's enumerations.
    pub fn enumerant<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        enumerant(self.word(index)?, from_word)
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> Result<(String, &[u32])> {
        let words = self.rest(index);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        let rest = words.get(bytes.len() / 4 + 1..).ok_or_else(|| malformed!("a string has no end"))?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
    }

    /// How a message names this instruction.
    pub fn place(&self) -> String {
        match self.id {
            0 => format!("Op{} at {:#x}", self.name(), self.offset),
            id => format!("%{id} = Op{} at {:#x}", self.name(), self.offset),
        }
    }
}

/// `word` as a member of one of the grammar's enumerations.
pub fn enumerant<T>(word: u32, from_word: fn(u32) -> Option<T>) -> Result<T> {
    let kind = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
    from_word(word).ok_or_else(|| unsupported!(UnknownEnumerant { kind, word }))
}

/// A literal number, whose low word comes first.
pub fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |high, &low| high << 32 | u64::from(low))
}
