//! Where calls and returns land, with the instructions that are sure to follow there.

use rustc_hash::FxHashMap;
use wavecheck_amdgpu_isa::{Field, Place, Target};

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
        let returns = image.functions.values().flat_map(|function| returns(image, target, function));
        let landing = |(address, from)| Landing { from, ops: straight_line(image, target, address) };
        Self(entries.chain(returns).map(landing).filter(|landing| !landing.ops.is_empty()).collect())
    }

    /// Where the call or the return at `address` may land.
    pub fn reachable(&self, image: &Image, address: u64, control: Control) -> impl Iterator<Item = &Landing> {
        let own = image.function_around(address).map(|function| function.address as u32);
        self.0.iter().filter(move |landing| match landing.from {
            From::Call => control == Control::Call,
            From::Return(callee) => control == Control::Jump && (callee.is_none() || callee == own),
        })
    }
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

/// The address after each call in a function. A direct call adds a constant to the program counter.
fn returns(image: &Image, target: Target, function: &Symbol) -> Vec<(u64, From)> {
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
                found.push((next, From::Return(known)));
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
