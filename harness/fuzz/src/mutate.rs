//! From a seed to a changed copy of one of the user's own tests, which `validate` then judges.

use std::collections::HashSet;

use wavecheck_llvm_ir::{
    self as llvm, Attribute, BinaryOp, Body, CastOp, FloatPredicate, Function, IntPredicate, Module, Op, Operand,
};
use wavecheck_session::{Error, Settings};
use wavecheck_toolchain::{Source, Target};
use wavecheck_validate::{Recipe, Request, Row, Verdict, only, validate};

use crate::generate::Dice;
use crate::types::Type;
use crate::{flags, graphics};

/// How many of a test's functions one seed changes.
const FUNCTIONS: usize = 16;

/// A file of LLVM IR, with the builds that it is for. It has at least one.
pub struct Test {
    pub source: Source,
    pub module: Module,
    pub recipes: Vec<Recipe>,
}

/// How the changed functions of one seed did.
pub struct Mutants<'a> {
    pub recipe: &'a Recipe,
    pub module: Module,
    pub rows: Vec<Row>,
}

pub fn judge<'a>(tests: &'a [Test], seed: u64, settings: &Settings) -> Result<Mutants<'a>, Error> {
    let mut dice = Dice::new(seed);
    let test = dice.pick(&Vec::from_iter(tests));
    let recipe = dice.pick(&Vec::from_iter(&test.recipes));
    let mut chosen = Vec::from_iter(test.module.functions().filter(|function| function.is_defined()));
    chosen.sort_by_cached_key(|_| dice.bits());
    chosen.truncate(FUNCTIONS);
    let original = only(&test.module, &chosen);
    let rows_of = |module: &Module, functions: &[String]| {
        let source = &test.source;
        let request =
            Request { source, module, functions, calls: &[], effort: 1, keeps_unused: false, wraps: false, settings };
        validate(&request, recipe)
    };

    let (mut module, mut aside) = (original.clone(), Dice::new(!seed));
    let conventions = match recipe.build.target {
        Target::Amdgpu(_) if recipe.triple().contains("amdhsa") => &["fastcc"][..],
        Target::Amdgpu(_) => &graphics::CONVENTIONS[..],
        _ => &[],
    };
    // A function that another calls keeps its meaning, so that a finding is of one function's changes.
    let called: HashSet<_> = original.calls().filter_map(|call| call.name()).collect();
    for function in module.functions_mut().filter(|it| it.is_defined() && !called.contains(&it.name)) {
        if function.convention.is_none() && !conventions.is_empty() && aside.chance(15) {
            function.convention = Some(aside.pick(conventions).into());
        }
        (0..2 + dice.below(5)).for_each(|_| change(function, &mut dice));
    }
    let changed = module.functions().zip(original.functions()).filter(|(new, old)| new != old);
    let names = Vec::from_iter(changed.map(|(function, _)| function.name.text().to_string()));
    let mut rows = if names.is_empty() { Vec::new() } else { rows_of(&module, &names)? };

    // What a function shows unchanged is for `validate` to report.
    let failing = |rows: &[Row]| -> Vec<String> {
        rows.iter().filter(|row| row.verdict == Verdict::Finding).map(|row| row.name.clone()).collect()
    };
    let suspects = failing(&rows);
    if !suspects.is_empty() {
        let known = failing(&rows_of(&original, &suspects)?);
        rows.retain(|row| !known.contains(&row.name));
    }
    Ok(Mutants { recipe, module, rows })
}

/// The type of generated values that is this one, if any is.
fn generated(ty: &llvm::Type) -> Option<Type> {
    let element = match *ty.scalar() {
        llvm::Type::Int(bits @ 1..=128) => Type::int(bits),
        llvm::Type::Float(kind) => Type::float(kind.bits()),
        _ => return None,
    };
    Some(element.times(ty.length().unwrap_or(1))).filter(|it| it.llvm() == *ty)
}

/// Makes one change, if the place that the dice pick allows it. The function stays valid.
fn change(function: &mut Function, dice: &mut Dice) {
    let parameters = Vec::from_iter(function.params.iter().map(|it| Operand::local(it.ty.clone(), it.name.clone())));
    let is_arithmetic = |op: &Op| match op {
        Op::Binary { .. } | Op::ICmp { .. } | Op::FCmp { .. } | Op::Select { .. } => true,
        _ => matches!(op, Op::Cast { .. } | Op::FNeg { .. }),
    };
    let places: Vec<(usize, usize)> = (function.blocks.iter().enumerate())
        .flat_map(|(nth, block)| (0..block.instructions.len()).map(move |index| (nth, index)))
        .filter(|&(nth, index)| is_arithmetic(&function.blocks[nth].instructions[index].op))
        .collect();
    if dice.chance(12) && function.convention.is_none() && !parameters.is_empty() {
        let parameter = &mut function.params[dice.below(parameters.len() as u32) as usize];
        if generated(&parameter.ty).is_some_and(|ty| ty.bits > 1) && !parameter.attributes.has("inreg") {
            parameter.attributes.0.push(Attribute::word("inreg"));
        }
        return;
    }
    if places.is_empty() {
        return;
    }
    let ((block, index), mut before) = (dice.pick(&places), Body::within(function));
    let instructions = &mut function.blocks[block].instructions;
    let op = &mut instructions[index].op;
    match dice.below(8) {
        0 => flags::choose(op, dice.bits() as u8),
        1 | 2 => change_operation(op, dice),
        _ => {
            let mut operands = op.operands_mut();
            let operand = operands.swap_remove(dice.below(operands.len() as u32) as usize);
            if let Some(new) = other_operand(operand, &parameters, &mut before, dice) {
                *operand = new;
            }
        }
    }
    instructions.splice(index..index, before.instructions);
}

fn change_operation(op: &mut Op, dice: &mut Dice) {
    use BinaryOp::{AShr, Add, And, FAdd, FMul, FSub, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
    let mut word = |words: &'static str| dice.pick(&Vec::from_iter(words.split(' ')));
    match op {
        Op::ICmp { predicate, .. } => {
            *predicate = IntPredicate::named(word("eq ne ugt uge ult ule sgt sge slt sle")).unwrap_or(*predicate);
        }
        Op::FCmp { predicate, .. } => {
            let new = FloatPredicate::named(word("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une"));
            *predicate = new.unwrap_or(*predicate);
        }
        Op::Binary { op, .. } => {
            let families: [&[BinaryOp]; 4] =
                [&[Add, Sub, Mul, And, Or, Xor], &[Shl, LShr, AShr], &[UDiv, SDiv, URem, SRem], &[FAdd, FSub, FMul]];
            *op = families.into_iter().find(|family| family.contains(op)).map_or(*op, |family| dice.pick(family));
        }
        Op::Cast { op, flags, .. } => {
            use CastOp::{FPToSI, FPToUI, SExt, SIToFP, UIToFP, ZExt};
            let pairs = [[ZExt, SExt], [UIToFP, SIToFP], [FPToUI, FPToSI]];
            *op = pairs.into_iter().find(|pair| pair.contains(op)).map_or(*op, |pair| dice.pick(&pair));
            *flags = llvm::Flags::NONE;
        }
        Op::Select { a, b, .. } => std::mem::swap(a, b),
        _ => {}
    }
    if !matches!(op, Op::Binary { op: FAdd | FSub | FMul, .. } | Op::FCmp { .. }) {
        flags::choose(op, 0);
    }
}

/// A constant, a parameter, or the operand itself after it has been negated or has passed through a narrower type.
fn other_operand(operand: &Operand, parameters: &[Operand], before: &mut Body, dice: &mut Dice) -> Option<Operand> {
    let ty = generated(&operand.ty)?;
    let is_constant = !matches!(operand.value, llvm::Value::Local(_));
    Some(match dice.below(if is_constant { 1 } else { 6 }) {
        0 => ty.constant(&Vec::from_iter((0..dice.pick(&[1, ty.lanes])).map(|_| dice.edge_value(ty)))),
        1 => {
            let alike = Vec::from_iter(parameters.iter().filter(|it| it.ty == operand.ty));
            (!alike.is_empty()).then(|| dice.pick(&alike).clone())?
        }
        2 | 3 if ty.is_float => before.emit(Op::FNeg { flags: llvm::Flags::NONE, value: operand.clone() }),
        2 | 3 => before.binary(BinaryOp::Xor, operand, &ty.constant(&[ty.ones()])),
        _ => {
            let bits = dice.pick(if ty.is_float { &[16, 32][..] } else { &[1, 8, 16, 24, 32] }).min(ty.bits);
            let [narrow, widen] = match ty.is_float {
                true => [CastOp::FPTrunc, CastOp::FPExt],
                false => [CastOp::Trunc, dice.pick(&[CastOp::ZExt, CastOp::SExt])],
            };
            let narrowed = before.cast(narrow, operand, &Type { bits, ..ty }.llvm());
            before.cast(widen, &narrowed, &operand.ty)
        }
    })
}
