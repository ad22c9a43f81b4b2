//! The first instruction of the IR whose value a build gets wrong.
//!
//! A binary does not say which register holds which value, and one more store could undo the fold at fault. So a value is
//! stored *in place of* the wrong one, and the build of that is held to the reference. The search goes up from the wrong
//! store for as long as some operand is wrong as well.

use wavecheck_llvm_ir::{BinaryOp, Body, CastOp, Function, Module, Op, Operand, Type, Value};
use wavecheck_plan::{Fill, Plan};
use wavecheck_session::{Kind, Step};

use crate::lab::{self, Oracle};
use crate::subject::{Subject, model};

/// Each try takes a compiler run, so wider values and longer IR are left alone.
const MOST_PARTS: u32 = 16;
const MOST_INSTRUCTIONS: usize = 200;

pub struct Origin {
    pub instruction: String,
    /// Each that is no constant, with its bits.
    pub operands: Vec<(String, String)>,
    pub right: String,
    pub found: String,
    /// The machine instructions that computed it.
    pub history: Vec<Step>,
}

struct Probe<'a> {
    subject: &'a Subject,
    oracle: &'a Oracle,
    module: &'a Module,
    /// Its wrong buffer holds plain bits.
    plan: &'a Plan,
    buffer: usize,
    /// The store, by its function, its block and its place there.
    store: [usize; 3],
}

impl Origin {
    /// It is `None` if no one store has the wrong value, as when an address or a branch is wrong.
    pub fn find(subject: &Subject, oracle: &Oracle) -> Option<Origin> {
        let expect = oracle.plan.expects().last().filter(|_| oracle.symptom.kind == Kind::Mismatch)?;
        let (module, buffer) = (&model(&subject.ir), expect.slice.buffer);
        let mut plan = lab::launches_only(&oracle.plan, usize::MAX);
        let wrong = &mut plan.buffers[buffer];
        wrong.fill = Fill::File { path: Default::default(), bytes: wrong.initial_bytes().into() };
        (wrong.ty, wrong.tolerance) = (wavecheck_plan::Type::unsigned(wrong.ty.size())?, None);
        let mut stores = Vec::new();
        for (nth, function) in module.functions().enumerate().filter(|_| subject.instructions() <= MOST_INSTRUCTIONS) {
            for (block, instructions) in function.blocks.iter().map(|block| &block.instructions).enumerate() {
                stores.extend(instructions.iter().enumerate().filter_map(|(at, it)| match &it.op {
                    Op::Store { value, .. } => Some(([nth, block, at], value)),
                    _ => None,
                }));
            }
        }
        let probe = |store| Probe { subject, oracle, module, plan: &plan, buffer, store };
        stores.into_iter().rev().find_map(|(store, value)| probe(store).origin_of(value))
    }
}

impl Probe<'_> {
    fn origin_of(&self, stored: &Operand) -> Option<Origin> {
        let (mut value, mut wrong) = (stored, self.wrong_part(stored)?);
        if self.wrong_part(&Operand::new(Type::Int(8), Value::Int(0.into()))).is_some() {
            return None;
        }
        let function = self.module.functions().nth(self.store[0])?;
        let definition = |value: &Operand| match &value.value {
            Value::Local(name) => function.instructions().find(|it| it.result.as_ref() == Some(name)),
            _ => None,
        };
        // The operands of a phi need not be there at the store.
        let operands = |value| match &definition(value)?.op {
            Op::Phi { .. } => None,
            op => Some(op.operands().into_iter().filter(|it| matches!(it.value, Value::Local(_)))),
        };
        while let Some(earlier) =
            operands(value).and_then(|mut all| all.find_map(|it| Some((it, self.wrong_part(it)?))))
        {
            (value, wrong) = earlier;
        }
        let (part, index) = wrong;
        let right =
            |value: &Operand| self.bits(value, index, |ir| lab::reference(&lab::ir_source(ir), &self.subject.build));
        let ir = self.storing(value, part)?;
        let values = &self.run(lab::reference(&lab::ir_source(&ir), &self.subject.build))?;
        let oracle =
            Oracle { plan: lab::expecting(self.plan, self.buffer, index..index + 1, values), ..self.oracle.clone() };
        let finding = oracle.explain(&self.subject.build, lab::compile_ir(&ir, &self.subject.build));
        Some(Origin {
            instruction: definition(value).map_or(value.to_string(), |it| it.to_string().trim().into()),
            operands: operands(value)
                .into_iter()
                .flatten()
                .filter_map(|it| Some((it.to_string(), right(it)?)))
                .collect(),
            right: right(value)?,
            found: self.bits(value, index, |ir| lab::compile_ir(ir, &self.subject.build))?,
            history: finding.map(|finding| finding.history).unwrap_or_default(),
        })
    }

    /// A value is stored in parts that are as wide as the buffer's elements.
    fn part_bits(&self) -> u32 {
        8 * self.plan.buffers[self.buffer].ty.size() as u32
    }

    fn parts(&self, value: &Operand) -> std::ops::Range<u32> {
        0..bits_of(&value.ty).map(|bits| bits.div_ceil(self.part_bits())).filter(|&it| it <= MOST_PARTS).unwrap_or(0)
    }

    /// The IR, with one part of a value in the store.
    fn storing(&self, value: &Operand, part: u32) -> Option<String> {
        let (mut module, [function, block, at]) = (self.module.clone(), self.store);
        let function: &mut Function = module.functions_mut().nth(function)?;
        let (mut body, whole) = (Body::within(function), Type::Int(bits_of(&value.ty)?));
        let mut bits = body.cast(CastOp::BitCast, value, &whole);
        if part > 0 {
            bits = body.binary(BinaryOp::LShr, &bits, &bits.constant(part * self.part_bits()));
        }
        let bits = body.resize(CastOp::ZExt, &bits, &Type::Int(self.part_bits()));
        let instructions = &mut function.blocks[block].instructions;
        let Op::Store { value, .. } = &mut instructions[at].op else { return None };
        *value = bits;
        instructions.splice(at..at, body.instructions);
        Some(module.to_string())
    }

    fn run(&self, compiled: lab::Compiled) -> Option<wavecheck_session::Values> {
        let mut run = lab::run(compiled.ok()?, self.plan, &self.oracle.settings).ok()?;
        run.findings.is_empty().then(|| run.buffers.swap_remove(self.buffer))
    }

    /// A part of the value that the build gets wrong, and the element that shows it.
    fn wrong_part(&self, value: &Operand) -> Option<(u32, usize)> {
        self.parts(value).find_map(|part| {
            let (ir, build) = (self.storing(value, part)?, &self.subject.build);
            let right = self.run(lab::reference(&lab::ir_source(&ir), build))?;
            Some((part, right.first_forbidden(&self.run(lab::compile_ir(&ir, build))?, None)?))
        })
    }

    /// A value in hexadecimal, for the work-item that stores to an element. What has no one value is shown as `?`.
    fn bits(&self, value: &Operand, index: usize, compile: impl Fn(&str) -> lab::Compiled) -> Option<String> {
        let width = self.part_bits() as usize / 4;
        let digits = self.parts(value).rev().map(|part| {
            let bits = self.run(compile(&self.storing(value, part)?))?.exact(index);
            Some(bits.map_or("?".repeat(width), |bits| format!("{bits:0width$x}")))
        });
        let digits = digits.collect::<Option<String>>()?;
        Some(format!("0x{}", digits.get(digits.len().checked_sub(bits_of(&value.ty)?.div_ceil(4) as usize)?..)?))
    }
}

fn bits_of(ty: &Type) -> Option<u32> {
    let each = if let Type::Float(kind) = ty.scalar() { kind.bits() } else { ty.scalar().int_bits()? };
    each.checked_mul(ty.length().unwrap_or(1))
}
