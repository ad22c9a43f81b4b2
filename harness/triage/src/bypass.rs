//! Cutting a large kernel down in a few big steps, before `llvm-reduce` takes it.
//!
//! `llvm-reduce` replaces instructions by zero. In a long chain of arithmetic that either cuts the wrong value off from
//! the store or starves the bug of its inputs, so the chain shrinks one link at a time. Replacing each instruction by
//! one of its own operands keeps the chain whole, and half of it can go at once.

use std::collections::HashMap;

use wavecheck_toolchain::Job;

use crate::subject::{Subject, without_names};
use crate::syntax::{Instruction, Type};

/// `llvm-reduce` is quick enough below so many instructions.
const SMALL: usize = 40;
/// The edits are tried in halves, then in quarters, and so on down to this many parts.
const MOST_PARTS: usize = 16;
/// Removes what the edits have made dead, and little else.
const CLEAN_UP: &str = "-passes=function(instsimplify,adce),globaldce";
const BINARY: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem";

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
    let mut attempt = |subject: &mut Subject, edits: &[(usize, String)]| {
        let mut lines: Vec<&str> = subject.ir.lines().collect();
        edits.iter().for_each(|(line, text)| lines[*line] = text);
        let cleaned = || {
            let path = job.write("ll", &lines.join("\n")).ok()?;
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
                let edits = edits(&subject.ir, strategy);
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

/// Each line that the strategy can simplify, with its new text.
fn edits(ir: &str, strategy: Strategy) -> Vec<(usize, String)> {
    let (mut edits, mut depths) = (Vec::new(), HashMap::<&str, usize>::new());
    for (line, it) in ir.lines().enumerate().filter_map(|(line, text)| Some((line, Instruction::parse(text)?))) {
        let depth = |name: &str| depths.get(name).copied().unwrap_or(0);
        let (ty, mut choices) = stand_ins(&it);
        choices.retain(|value| value.starts_with('%'));
        // Of equals, `max_by_key` gives the last.
        let deepest = choices.iter().rev().max_by_key(|value| depth(value));
        let chosen = match strategy {
            _ if it.opcode == "phi" => None,
            Strategy::DropStores => None,
            Strategy::Deepest => deepest,
            Strategy::First => choices.first(),
            Strategy::Last => choices.last(),
        };
        if let Some((result, value)) = it.result.zip(chosen) {
            edits.push((line, format!("  {result} = bitcast {ty} {value} to {ty}")));
        } else if strategy == Strategy::DropStores && it.opcode == "store" {
            edits.push((line, String::new()));
        }
        let own = deepest.map_or(0, |value| depth(value) + 1);
        depths.extend(it.result.map(|result| (result, own)));
    }
    edits
}

/// The type of an instruction's result, and its operands of that type.
fn stand_ins<'a>(it: &'a Instruction) -> (Type<'a>, Vec<&'a str>) {
    let (ty, first) = it.operand(0);
    match (it.opcode, it.intrinsic()) {
        ("select", _) => (it.operand(1).0, vec![it.operand(1).1, it.operand(2).1]),
        ("fneg" | "freeze" | "insertelement", _) => (ty, vec![first]),
        ("phi", _) => {
            let incoming = |pair: &'a String| pair.split_once("[ ")?.1.split(',').next();
            (ty, it.operands.iter().filter_map(incoming).collect())
        }
        (_, Some((_, arguments))) => {
            let alike = || arguments.iter().filter(|(ty, _)| it.returns(*ty));
            (alike().next().map_or(ty, |(ty, _)| *ty), alike().map(|(_, value)| *value).collect())
        }
        (opcode, _) if BINARY.split(' ').any(|known| known == opcode) => {
            (ty, std::iter::once(first).chain(it.operands.get(1).map(String::as_str)).collect())
        }
        _ => (ty, Vec::new()),
    }
}
