//! What the SPIR-V back end does out of sight of its listings: it keeps types in tables, and writes a module of its own.

use std::collections::{HashMap, HashSet};

use crate::{Function, Instruction, Operand};

/// The instructions that say something of a value, and do nothing.
pub(crate) const REMARKS: [&str; 6] =
    ["OpName", "OpDecorate", "OpMemberDecorate", "OpEntryPoint", "OpExecutionMode", "OpCapability"];

/// Whether each number that lives through selection has the width and the length there that its register had before.
/// If not, an earlier pass may have put the wrong type in the tables.
pub fn keeps_types(generic: &Function, selected: &Function) -> bool {
    let defined = selected.definitions();
    let operand = |of: &Instruction| defined.get(&*of.operands.first()?.register()?.name).copied();
    let scalar = |ty: &Instruction| match &*ty.opcode {
        "OpTypeBool" => Some("s1".to_owned()),
        "OpTypeInt" | "OpTypeFloat" => Some(format!("s{}", ty.operands.first()?.number()?)),
        _ => None,
    };
    let spelt = |ty: &Instruction| match &*ty.opcode {
        "OpTypeVector" => Some(format!("<{} x {}>", ty.operands.get(1)?.number()?, scalar(operand(ty)?)?)),
        _ => scalar(ty),
    };
    let results = generic.instructions.iter().filter(|it| !it.opcode.starts_with("Op")).flat_map(|it| &it.results);
    results.into_iter().all(|result| match (defined.get(&*result.name), &result.ty) {
        // A buffer's handle and an array are no numbers, though their registers have a number's type.
        (Some(now), _) if operand(now).is_some_and(|ty| matches!(&*ty.opcode, "OpTypePointer" | "OpTypeArray")) => true,
        (Some(now), Some(ty)) if !ty.starts_with('p') => operand(now).and_then(spelt).as_ref() == Some(ty),
        _ => true,
    })
}

/// Whether a module of one function has the loads and stores of the last listing, on the same values. `name` gives the
/// specification's name for an opcode, with `Op`, and which of its words is its result.
pub fn is_emitted_as(listing: &Function, module: &[u8], name: impl Fn(u32) -> Option<(String, Option<usize>)>) -> bool {
    const HEADER_WORDS: usize = 5;
    let words = Vec::from_iter(module.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    let (mut emitted, mut rest) = (Vec::new(), words.get(HEADER_WORDS..).unwrap_or_default());
    while let Some(first) = rest.first() {
        let Some(([_, operands @ ..], after)) = rest.split_at_checked((first >> 16) as usize) else { return false };
        let Some((name, at)) = name(first & 0xffff) else { return false };
        let mut operands = operands.to_vec();
        let result = at.filter(|&at| at < operands.len()).map(|at| operands.remove(at));
        emitted.push(Emitted { name, result, operands });
        rest = after;
    }
    let is_ordered = |name: &str| ["OpFunctionParameter", "OpLoad", "OpStore", "OpLabel"].contains(&name);
    let ours =
        Vec::from_iter(listing.instructions.iter().filter(|it| is_ordered(&it.opcode) && it.opcode != "OpLabel"));
    let (labels, theirs): (Vec<&Emitted>, Vec<&Emitted>) =
        emitted.iter().filter(|it| is_ordered(&it.name)).partition(|it| it.name == "OpLabel");
    let mut pairing =
        Pairing { listing, defined: listing.definitions(), emitted: &emitted, same: HashSet::new(), depth: 0 };
    // What is read depends on when, so each of these stands only for its own twin.
    let twins = std::iter::zip(&ours, &theirs).filter_map(|(a, b)| Some((&*a.results.first()?.name, b.result?)));
    pairing.same.extend(twins);
    labels.len() == 1 && ours.len() == theirs.len() && std::iter::zip(ours, theirs).all(|(a, b)| pairing.is_same(a, b))
}

struct Emitted {
    name: String,
    result: Option<u32>,
    operands: Vec<u32>,
}

struct Pairing<'a> {
    listing: &'a Function,
    defined: HashMap<&'a str, &'a Instruction>,
    emitted: &'a [Emitted],
    /// Registers, with the ids that are known to stand for them.
    same: HashSet<(&'a str, u32)>,
    depth: usize,
}

impl<'a> Pairing<'a> {
    const MAX_DEPTH: usize = 200;

    /// LLVM's names have the types of the operands at their ends, as in `OpSelectSISCond`.
    fn is_same(&mut self, ours: &'a Instruction, theirs: &Emitted) -> bool {
        let ending = ours.opcode.strip_prefix(&theirs.name).map(|ending| ending.trim_end_matches("Cond"));
        let is_named = ending.is_some_and(|ending| ending.chars().all(|c| "SVIFPB".contains(c)));
        let operands = std::iter::zip(&ours.operands, &theirs.operands).enumerate();
        is_named
            && ours.operands.len() == theirs.operands.len()
            && operands.into_iter().all(|(nth, (operand, &word))| match operand {
                Operand::Register(register) => self.stands_for(&register.name, word),
                // The listing numbers the sets of extended instructions, and the module imports them.
                _ => operand.number().is_some_and(|it| it as u32 == word) || (&*theirs.name, nth) == ("OpExtInst", 1),
            })
    }

    fn is_decorated_alike(&self, register: &str, id: u32) -> bool {
        let is_decoration = |name: &str| matches!(name, "OpDecorate" | "OpMemberDecorate");
        let ours = self.listing.instructions.iter().filter(|it| is_decoration(&it.opcode)).filter_map(|it| {
            let (target, rest) = it.operands.split_first()?;
            let words = Vec::from_iter(rest.iter().map(|word| word.number().map(|number| number as u32)));
            (target.register()?.name == register).then_some((&*it.opcode, words))
        });
        let theirs = self.emitted.iter().filter(|it| is_decoration(&it.name) && it.operands.first() == Some(&id));
        let theirs = theirs.map(|it| (&*it.name, Vec::from_iter(it.operands[1..].iter().copied().map(Some))));
        ours.collect::<HashSet<_>>() == theirs.collect()
    }

    fn stands_for(&mut self, register: &'a str, id: u32) -> bool {
        if self.same.contains(&(register, id)) {
            return true;
        }
        let theirs = self.emitted.iter().find(|it| it.result == Some(id));
        let Some((&ours, theirs)) = self.defined.get(register).zip(theirs) else { return false };
        let is_plain =
            !matches!(&*theirs.name, "OpLoad" | "OpFunctionParameter") && self.is_decorated_alike(register, id);
        self.depth += 1;
        let is_same = is_plain && self.depth < Pairing::MAX_DEPTH && self.is_same(ours, theirs);
        self.depth -= 1;
        self.same.extend(is_same.then_some((register, id)));
        is_same
    }
}
