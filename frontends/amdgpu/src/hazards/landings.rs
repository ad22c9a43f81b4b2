//! Where calls and returns land, with the instructions that are sure to follow there.

use rustc_hash::{FxHashMap, FxHashSet};
use wavecheck_amdgpu_isa::{Field, Inst, Place, Target};

use super::{Modes, Op};
use crate::lift::{branch_target, fetch};
use crate::object::{Image, Symbol};
use crate::program::Linked;
use crate::rows::{Condition, Control};

/// No rule that counts looks further than this.
const REACH: usize = 20;

pub struct Landings(Vec<Landing>);

pub struct Landing {
    from: From,
    /// With their addresses, up to the first branch that has a condition. There is at least one.
    pub ops: Vec<(u64, Op)>,
}

#[derive(Clone, Copy, PartialEq)]
enum From {
    /// It is the start of a function.
    Call,
    /// It follows a call of the function whose address has this low word, if that is known.
    Return(Option<u32>),
}

impl Landings {
    pub fn new(program: &Linked, target: Target) -> Self {
        let image = &program.image;
        let entries = program.callable().map(|function| (function.address, From::Call));
        let passes_on =
            |function: &&Symbol| image.instructions(target, function).any(|(_, it)| is_tail_call(&it.first));
        let passing: FxHashSet<u32> = image.functions.values().filter(passes_on).map(|it| it.address as u32).collect();
        // Any function may return in the place of one that ends in a tail call.
        let returns = (image.functions.values().flat_map(|function| returns(image, target, function)))
            .map(|(address, callee)| (address, From::Return(callee.filter(|it| !passing.contains(it)))));
        let landing = |(address, from)| Landing { from, ops: straight_line(image, target, address) };
        Self(entries.chain(returns).map(landing).filter(|landing| !landing.ops.is_empty()).collect())
    }

    /// Where the call, the tail call or the return at `address` may land.
    pub fn reachable(&self, image: &Image, address: u64, jump: &Op) -> impl Iterator<Item = &Landing> {
        let (control, is_tail_call) = (jump.control, is_tail_call(&jump.inst));
        let own = image.function_around(address).map(|function| function.address as u32);
        self.0.iter().filter(move |landing| match landing.from {
            From::Call => control == Control::Call || is_tail_call,
            From::Return(callee) => control == Control::Jump && (callee.is_none() || callee == own),
        })
    }
}

/// Compilers keep the return address in `s[30:31]`, so a jump through other registers may be one.
fn is_tail_call(inst: &Inst) -> bool {
    inst.target.set.usual_name(inst.mnemonic()) == "s_setpc_b64"
        && inst.operand(Field::Src0).is_some_and(|through| through.place != Place::Scalar(30))
}

fn straight_line(image: &Image, target: Target, mut address: u64) -> Vec<(u64, Op)> {
    let (mut ops, mut modes) = (Vec::new(), Modes::at_start(image));
    while let (..REACH, Ok((decoded, actions))) = (ops.len(), fetch(image, target, address)) {
        let op = Op::new(&decoded.in_banks(modes.banks), &actions, modes);
        let (next, control) = (address + u64::from(decoded.bytes), op.control);
        modes = modes.after(&op.inst);
        ops.push((address, op));
        address = match control {
            Control::Branch(Condition::Always) => branch_target(&decoded.first, next),
            Control::Branch(_) | Control::Call | Control::Jump | Control::End | Control::Illegal => break,
            _ => next,
        };
    }
    ops
}

/// The address after each call in a function, with the low word of its target. A direct call adds a constant to the program counter.
fn returns(image: &Image, target: Target, function: &Symbol) -> Vec<(u64, Option<u32>)> {
    let (mut found, mut low_words) = (Vec::new(), FxHashMap::<u8, u32>::default());
    for (address, decoded) in image.instructions(target, function) {
        let (inst, next) = (&decoded.first, address + u64::from(decoded.bytes));
        let place = |field| inst.operand(field).map(|operand| operand.place);
        let known =
            if let Some(Place::Scalar(number)) = place(Field::Src0) { low_words.get(&number).copied() } else { None };
        let value = match (target.set.usual_name(inst.mnemonic()), place(Field::Src1)) {
            ("s_getpc_b64", _) => Some(next as u32),
            (name, Some(Place::Literal(offset))) if name.starts_with("s_add_") => {
                known.map(|it| it.wrapping_add(offset))
            }
            ("s_add_nc_u64", Some(Place::WideLiteral(offset))) => known.map(|it| it.wrapping_add(offset as u32)),
            ("s_swappc_b64", _) => {
                found.push((next, known));
                None
            }
            _ => None,
        };
        if let Some(Place::Scalar(number)) = place(Field::Dst).or(place(Field::Data)) {
            match value {
                Some(value) => low_words.insert(number, value),
                None => low_words.remove(&number),
            };
        }
    }
    found
}
