//! Cutting a large kernel down in a few big steps, before `llvm-reduce` takes it.
//!
//! `llvm-reduce` replaces instructions by zero. In a long chain of arithmetic that either cuts the wrong value off from
//! the store or starves the bug of its inputs, so the chain shrinks one link at a time. Replacing each instruction by
//! one of its own operands keeps the chain whole, and half of it can go at once.

use std::collections::HashMap;

use wavecheck_llvm_ir::{CastOp, Function, Module, Name, Op, Operand, Type, Value};
use wavecheck_toolchain::Job;

use crate::subject::{Subject, model, without_names};

/// `llvm-reduce` is quick enough below so many instructions.
const SMALL: usize = 40;
/// The edits are tried in halves, then in quarters, and so on down to this many parts.
const MOST_PARTS: usize = 16;
/// Removes what the edits have made dead, and little else.
const CLEAN_UP: &str = "-passes=function(instsimplify,adce),globaldce";

/// An instruction, by its place among those of the module, and what stands in for its result. With nothing, it goes.
type Edit = (usize, Option<Operand>);

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    DropStores,
    /// Keep the operand with the longest chain behind it.
    Deepest,
    First,
    Last,
}

/// Gives the smallest IR that it finds `accept` to take.
pub fn bypass(mut subject: Subject, may_go_on: impl Fn() -> bool, accept: &mut impl FnMut(&str) -> bool) -> Subject {
    let build = subject.build.clone();
    let Ok(job) = Job::new(&build) else { return subject };
    let mut attempt = |subject: &mut Subject, edits: &[Edit]| {
        let edited = apply(model(&subject.ir), edits);
        let cleaned = || {
            let path = job.write("ll", &edited.to_string()).ok()?;
            let product = job.step(job.tool("opt").ok()?.args(["-S", CLEAN_UP]).arg(path), "ll").ok()?;
            Some(without_names(&product.text().ok()?))
        };
        cleaned().filter(|ir| accept(ir)).map(|ir| subject.ir = ir).is_some()
    };
    // If the bug does not outlive the cleaning, no edit can succeed.
    if subject.instructions() <= SMALL || !attempt(&mut subject, &[]) {
        return subject;
    }
    loop {
        let at_first = subject.instructions();
        for strategy in [Strategy::DropStores, Strategy::Deepest, Strategy::First, Strategy::Last] {
            let (mut parts, mut start) = (2, 0);
            while parts <= MOST_PARTS && subject.instructions() > SMALL && may_go_on() {
                let edits = edits(&model(&subject.ir), strategy);
                let (size, before) = (edits.len().div_ceil(parts), subject.instructions());
                match edits.get(start..edits.len().min(start + size)).filter(|part| !part.is_empty()) {
                    Some(part) if attempt(&mut subject, part) && subject.instructions() < before => {}
                    Some(_) => start += size,
                    None if size > 1 => (parts, start) = (2 * parts, 0),
                    None => break,
                }
            }
        }
        // Another round is worth its candidates only after real progress.
        if subject.instructions() * 4 >= at_first * 3 {
            return subject;
        }
    }
}

fn apply(mut module: Module, edits: &[Edit]) -> Module {
    let (mut edits, mut place) = (edits.iter().peekable(), 0);
    for block in module.functions_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain_mut(|instruction| {
            place += 1;
            let Some((_, edit)) = edits.next_if(|(at, _)| *at == place - 1) else { return true };
            let Some(value) = edit else { return false };
            instruction.op = Op::cast(CastOp::BitCast, value.clone(), value.ty.clone());
            instruction.metadata.clear();
            true
        });
    }
    module
}

/// What the strategy can simplify, in order.
fn edits(module: &Module, strategy: Strategy) -> Vec<Edit> {
    let (mut edits, mut depths) = (Vec::new(), HashMap::<&Name, usize>::new());
    for (place, instruction) in module.functions().flat_map(Function::instructions).enumerate() {
        let depth = |operand: &Operand| match &operand.value {
            Value::Local(name) => depths.get(name).copied().unwrap_or(0),
            _ => 0,
        };
        let mut choices = stand_ins(&instruction.op);
        // A `bitcast` cannot copy an aggregate.
        choices.retain(|it| {
            matches!(it.value, Value::Local(_))
                && !matches!(it.ty, Type::Struct { .. } | Type::Array(..) | Type::Named(_))
        });
        // Of equals, `max_by_key` gives the last.
        let deepest = choices.iter().rev().max_by_key(|value| depth(value));
        let chosen = match (strategy, &instruction.op) {
            (_, Op::Phi { .. }) => None,
            (Strategy::DropStores, op) => matches!(op, Op::Store { .. }).then_some(None),
            (Strategy::Deepest, _) => deepest.map(Some),
            (Strategy::First, _) => choices.first().map(Some),
            (Strategy::Last, _) => choices.last().map(Some),
        };
        edits.extend(chosen.map(|value| (place, value.map(|&value| value.clone()))));
        let own = deepest.map_or(0, |value| depth(value) + 1);
        depths.extend(instruction.result.as_ref().map(|result| (result, own)));
    }
    edits
}

/// The operands that have the type of an op's result.
fn stand_ins(op: &Op) -> Vec<&Operand> {
    match op {
        Op::Select { a, b, .. } | Op::Binary { a, b, .. } => vec![a, b],
        Op::FNeg { value, .. } | Op::Freeze(value) | Op::InsertElement { vector: value, .. } => vec![value],
        Op::Phi { .. } => op.operands(),
        Op::Call(call) if call.name().and_then(Name::intrinsic).is_some() => {
            op.operands().into_iter().filter(|operand| operand.ty == call.result).collect()
        }
        _ => Vec::new(),
    }
}
