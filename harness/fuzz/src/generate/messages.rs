//! Message passing. It stands only at the top level of a kernel, where every work-item runs it once.

use super::{Dice, Generator};
use crate::message::Message;
use crate::tree::{Kind, Node};
use crate::types::Type;

/// The share of seeds that pass messages.
const PERCENT: u32 = 15;

impl Generator {
    pub(super) fn with_messages(&mut self, body: Node) -> Node {
        let mut dice = Dice::new(!self.seed);
        let mut statements = body.children;
        for _ in 0..if dice.chance(PERCENT) { 1 + dice.below(3) } else { 0 } {
            let ty = dice.pick(&[Type::I32, Type::I32, Type::int(8), Type::int(16), Type::int(64), Type::I32.times(4)]);
            self.is_uniform = false;
            let value = Node::new(Kind::Message(Message::draw(&mut dice)), ty, [self.leaf(ty)]);
            // From a graph on, some work-items may have returned.
            let room =
                statements.iter().rposition(|statement| statement.kind == Kind::Graph).unwrap_or(statements.len());
            statements.insert(dice.below(room as u32 + 1) as usize, Node::statement(Kind::Output, [value]));
        }
        Node::sequence(statements)
    }
}
