//! Matrix products. They need every lane of a wave, so they stand outside all control flow.

use super::Generator;
use crate::intrinsics::{Intrinsic, MATRIX};
use crate::tree::{Kind, Node};
use crate::types::Type;

impl Generator {
    pub(super) fn matrix(&mut self, _: Type, _: u32) -> Option<Node> {
        if self.graphs > 0 || self.result.is_some() {
            return None;
        }
        let row = self.dice.pick(&Vec::from_iter(MATRIX));
        let mut value = self.operand(row.result, 0);
        // A product that waits for another, or for a plain instruction, is where the hazards are.
        for _ in 0..=self.dice.below(3) {
            let kin = Vec::from_iter(MATRIX.iter().filter(|other| other.chains_with(row)));
            let row = self.dice.pick(&kin);
            value = self.product(row, value);
            if self.dice.chance(40) {
                let name = self.name(if row.result.is_float { "fadd, fmul" } else { "add, xor, smax" });
                value = value.with(name, self.operand(row.result, 0));
            }
        }
        Some(Node::statement(Kind::Output, [value]))
    }

    fn product(&mut self, row: &Intrinsic, addend: Node) -> Node {
        let was_uniform = self.is_uniform;
        self.is_uniform |= row.repeats_factors();
        let mut children = Vec::from_iter(row.children().take(2).map(|ty| self.operand(ty, 0)));
        self.is_uniform = was_uniform;
        children.push(addend);
        Node::new(Kind::Op(row.name, self.dice.bits()), row.result, children)
    }
}
