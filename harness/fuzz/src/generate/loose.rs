//! Statements whose results the source may leave open, or that only AMDGPU has. Each goes straight to an output, so
//! that no branch or address depends on it.

use super::{Generator, Maker};
use crate::intrinsics::{ACROSS_LANES, IN_LANE, Intrinsic};
use crate::tree::{Addressing, Kind, Node};
use crate::types::Type;

/// Each with the percentage of seeds that use it. These are used only inside [`Generator::loose`].
pub(super) const MAKERS: &[(u32, Maker)] = &[
    (45, Generator::flagged),
    (50, |g, ty, depth| g.intrinsic(IN_LANE, ty, depth)),
    // In a loop, nothing says which lanes run together.
    (40, |g, ty, depth| if g.loops == 0 { g.intrinsic(ACROSS_LANES, ty, depth) } else { None }),
    (15, Generator::loose_float),
    (12, Generator::bfloat),
    (12, Generator::buffered),
];

impl Generator {
    pub(super) fn loose(&mut self, ty: Type, _: u32) -> Option<Node> {
        if self.result.is_some() || self.loose.is_empty() {
            return None;
        }
        let usual = self.expressions.clone();
        // About a third of the operations are the new ones.
        self.expressions.extend(self.loose.iter().cycle().take(usual.len() / 2 + 1));
        self.budget = self.budget.max(4);
        let depth = 2 + self.dice.below(2);
        let value = self.expression(ty, depth);
        self.expressions = usual;
        // A divisor's guard is no help against poison.
        let divides = |node: &Node| matches!(node.kind, Kind::Op("udiv" | "sdiv" | "urem" | "srem", _));
        let is_safe = !value.walk().any(divides);
        is_safe.then(|| Node::statement(Kind::Output, [value]))
    }

    fn flagged(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let operation = self.expression(ty, depth + 1);
        let choice = (self.dice.bits() | self.dice.bits() & 7) as u8;
        matches!(operation.kind, Kind::Op(..)).then(|| Node::new(Kind::Flagged(choice), ty, [operation]))
    }

    fn intrinsic(&mut self, table: &'static [Intrinsic], ty: Type, depth: u32) -> Option<Node> {
        let rows = Vec::from_iter(table.iter().filter(|row| row.result == ty));
        let row = (!rows.is_empty()).then(|| self.dice.pick(&rows))?;
        let children = Vec::from_iter(row.children().map(|ty| self.operand(ty, depth)));
        Some(Node::new(Kind::Op(row.name, self.dice.bits()), ty, children))
    }

    /// Operations that may round twice, or give either of two NaNs.
    fn loose_float(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let name = self.name("fmuladd, minimumnum, maximumnum");
        let count = if name == "fmuladd" { 3 } else { 2 };
        ty.is_float.then(|| Node::op(name, ty, Vec::from_iter((0..count).map(|_| self.operand(ty, depth)))))
    }

    fn bfloat(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let name = self.name("fadd, fsub, fmul, fdiv, minimum, maximum");
        (ty.element() == Type::float(32))
            .then(|| Node::new(Kind::Bfloat(name), ty, [self.expression(ty, depth), self.operand(ty, depth)]))
    }

    fn buffered(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let fits = matches!((ty.bits, ty.lanes), (8 | 16 | 32 | 64, 1) | (16, 2 | 4) | (32, 2..=4));
        let addressing = self.dice.pick(&[Addressing::Offset, Addressing::Descriptor, Addressing::Pointer]);
        (fits && !ty.is_float).then(|| Node::new(Kind::Buffered(addressing), ty, [self.expression(ty, depth)]))
    }
}
