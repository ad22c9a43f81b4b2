//! Statements: control flow, memory, calls and register pressure.

use std::collections::BTreeSet;

use super::{Generator, Maker};
use crate::tree::{Array, Input, Kind, Node, Variable};
use crate::types::Type;

/// Each with the percentage of seeds that use it. They are given the type to work on, and how deep
/// statements may still nest, which keeps a kernel's steps few.
pub(super) const MAKERS: &[(u32, Maker)] = &[
    (25, |g, _, depth| (depth > 0).then(|| g.graph(depth, Shape::Forward))),
    (20, |g, _, depth| (depth > 0).then(|| g.graph(depth, Shape::Loop))),
    (12, |g, _, depth| (depth > 0).then(|| g.graph(depth, Shape::Any))),
    (15, |g, _, depth| (depth > 0).then(|| g.repeat(depth))),
    (18, Generator::use_array),
    (12, Generator::exchange),
    (10, Generator::atomic),
    (12, |g, ty, depth| g.call(ty, depth, 1)),
    (6, |g, ty, depth| g.call(ty, depth, 2)),
    (6, Generator::crowd),
];

/// Atomics whose results are the same in any order.
const COMMUTING: &str = "add, sub, and, or, xor, min, max, umin, umax";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Forward,
    /// Back edges go only to the first block, so the graph is reducible.
    Loop,
    Any,
}

impl Generator {
    pub(super) fn kernel_body(&mut self) -> Node {
        self.budget = self.dice.pick(&[12, 20, 30, 45]);
        let mut statements = vec![self.statement(2)];
        while self.budget > 0 && statements.len() < 10 {
            statements.push(self.statement(2));
        }
        let mut body = Node::sequence(statements);
        // What was assigned under control flow is read after it, through phis.
        let carried = assigned(body.children.iter().flat_map(|statement| &statement.children));
        if let Some(Node { kind: Kind::Graph, children: blocks, .. }) = body.children.last_mut() {
            // No barrier follows, so work-items may return early.
            let end = blocks.len() + 1;
            if let Kind::Block(targets) = &mut blocks[self.dice.below(end as u32 - 1) as usize].kind
                && let [_, .., last] = &mut targets[..]
            {
                *last = end;
            }
        }
        Node::sequence([body].into_iter().chain(carried.into_iter().map(|variable| output(Node::read(variable)))))
    }

    fn statement(&mut self, depth: u32) -> Node {
        self.is_uniform = self.dice.chance(self.uniform_percent);
        let ty = self.result.unwrap_or_else(|| self.ty());
        let special = if self.dice.chance(55) { self.make(&self.statements.clone(), ty, depth + 1) } else { None };
        special.unwrap_or_else(|| {
            let levels = if self.graphs > 0 { 1 + self.dice.below(2) } else { 1 + self.dice.below(3) };
            // However little is left of the budget, a loop's variables should change.
            self.budget = self.budget.max(1);
            let value = self.expression(ty, levels);
            self.keep(value)
        })
    }

    fn some_statements(&mut self, most: u32, depth: u32) -> Node {
        let count = if self.budget == 0 { self.dice.below(2) } else { self.dice.below(most + 1) };
        Node::sequence((0..count).map(|_| self.statement(depth)).collect::<Vec<_>>())
    }

    /// Makes a value count: as an output, or in a variable that later statements may read.
    fn keep(&mut self, value: Node) -> Node {
        if self.result.is_none() && self.dice.chance(if self.graphs > 0 { 20 } else { 40 }) {
            return output(value);
        }
        let Kind::Read(variable) = self.leaf(value.ty).kind else { unreachable!("a leaf is a variable") };
        let assign = Node::statement(Kind::Assign(variable), [value]);
        if self.graphs > 0 || self.result.is_some() {
            assign
        } else {
            Node::sequence([assign, output(Node::read(variable))])
        }
    }

    fn graph(&mut self, depth: u32, shape: Shape) -> Node {
        let count = 2 + self.dice.below(if depth > 1 { 6 } else { 2 }) as usize;
        self.graphs += 1;
        self.loops += u32::from(shape != Shape::Forward);
        let block = |index: usize| {
            let statements = self.some_statements(2, depth - 1);
            let mut later = || index + 1 + self.dice.below((count - index) as u32) as usize;
            let mut targets = vec![later().max(later()), index + 1, later(), later()];
            if targets[0] == targets[1] {
                targets[0] = count.min(index + 2);
            }
            targets.truncate(self.dice.pick(&[1, 2, 2, 2, 2, 2, 3, 4]));
            targets.dedup();
            if shape != Shape::Forward && (index + 1 == count || self.dice.chance(35)) {
                let back = if shape == Shape::Loop { 0 } else { self.dice.below(index as u32 + 1) as usize };
                targets.truncate(targets.len().max(2) - 1);
                targets.push(back);
            }
            self.is_uniform = self.dice.chance(self.uniform_percent);
            let choice = match targets.len() {
                1 => Node::constant(Type::BOOL, 0),
                2 => self.condition(Type::BOOL, 0),
                _ => self.expression(Type::I32, 1),
            };
            Node::statement(Kind::Block(targets), [statements, choice])
        };
        let blocks: Vec<Node> = (0..count).map(block).collect();
        self.graphs -= 1;
        self.loops -= u32::from(shape != Shape::Forward);
        Node::statement(Kind::Graph, blocks)
    }

    fn repeat(&mut self, depth: u32) -> Node {
        // This input is no statement's to assign, so the loop stays uniform and may hold barriers.
        let rounds = Variable { id: 200 + self.dice.below(8), ty: Type::I32, input: Input::Uniform };
        let inner = depth - 1;
        Node::statement(Kind::Repeat(rounds), [Node::sequence([self.statement(inner), self.some_statements(2, inner)])])
    }

    fn use_array(&mut self, ty: Type, _: u32) -> Option<Node> {
        let element = Some(ty.element()).filter(|ty| *ty == ty.container() && ty.bits <= 64)?;
        if self.arrays.len() < 2 && (self.arrays.is_empty() || self.dice.chance(30)) {
            let (id, length) = (self.arrays.len() as u32, self.dice.pick(&[2, 3, 4, 5, 8, 12]));
            let [is_passed, is_flat, is_volatile] = [50, 25, 25].map(|percent| self.dice.chance(percent));
            self.arrays.push(Array { id, element, length, is_passed, is_flat, is_volatile });
        }
        let array = self.dice.pick(&self.arrays);
        // The bits of a NaN are open, so only integers are seen in parts.
        let is_part = !element.is_float && !array.element.is_float && element.bits < array.element.bits;
        let [written, read] = [(); 2].map(|()| if is_part && self.dice.chance(50) { element } else { array.element });
        let write = Node::statement(Kind::SetElement(array), [self.index(1), self.expression(written, 1)]);
        let read = Node::new(Kind::Element(array), read, [self.expression(Type::I32, 0)]);
        Some(Node::sequence([write, self.keep(read)]))
    }

    fn exchange(&mut self, ty: Type, _: u32) -> Option<Node> {
        if self.graphs > 0 || self.result.is_some() || ty != ty.container() || ty.lanes == 3 || ty.bits > 64 {
            return None;
        }
        let value = self.expression(ty, 1);
        let shared = if matches!((ty.is_float, ty.bits, ty.lanes), (false, 32 | 64, 1)) && self.dice.chance(40) {
            Node::new(Kind::SharedAtomic(self.name(COMMUTING)), ty, [value, self.index(0), self.operand(ty, 1)])
        } else {
            Node::new(Kind::Exchange { is_flat: self.dice.chance(25) }, ty, [value, self.expression(Type::I32, 1)])
        };
        Some(self.keep(shared))
    }

    fn atomic(&mut self, ty: Type, _: u32) -> Option<Node> {
        if self.result.is_some() || ty.is_vector() || !matches!(ty.bits, 32 | 64) {
            return None;
        }
        let mut operands = vec![self.expression(ty, 1)];
        if !ty.is_float && self.dice.chance(50) {
            return Some(Node::statement(Kind::Accumulate(self.name(COMMUTING)), [self.index(0), operands.remove(0)]));
        }
        let others = if ty.is_float { "fadd, fsub, xchg" } else { "xchg, cmpxchg, nand, uinc_wrap, udec_wrap" };
        let names = if ty.is_float || self.dice.chance(40) { others } else { COMMUTING };
        let name = self.name(names);
        operands.extend((name == "cmpxchg").then(|| self.operand(ty, 1)));
        Some(self.keep(Node::new(Kind::OwnAtomic(name), ty, operands)))
    }

    fn call(&mut self, ty: Type, depth: u32, callees: u32) -> Option<Node> {
        if depth == 0 {
            return None;
        }
        let mut children = vec![self.condition(Type::BOOL, 0)];
        let outer = self.result.replace(ty);
        for _ in 0..callees {
            let statements = self.some_statements(2, depth - 1);
            let tail_call = if self.dice.chance(20) { self.call_only(ty) } else { None };
            let result = tail_call.unwrap_or_else(|| {
                let variables = assigned(statements.children.iter()).into_iter().filter(|variable| variable.ty == ty);
                let add =
                    |sum: Node, variable| sum.with(if ty.is_float { "fadd" } else { "add" }, Node::read(variable));
                variables.fold(self.expression(ty, 2), add)
            });
            children.push(Node::new(Kind::Function, ty, [statements, result]));
        }
        self.result = outer;
        let call = Node::new(Kind::Call { through_table: self.dice.chance(50) }, ty, children);
        Some(self.keep(call))
    }

    /// A call that is all that is left for its caller to do.
    fn call_only(&mut self, ty: Type) -> Option<Node> {
        let function = Node::new(Kind::Function, ty, [Node::sequence([]), self.expression(ty, 2)]);
        Some(Node::new(Kind::Call { through_table: false }, ty, [Node::constant(Type::BOOL, 0), function]))
    }

    /// Keeps many values alive across some statements.
    fn crowd(&mut self, _: Type, depth: u32) -> Option<Node> {
        if depth == 0 || self.result.is_some() || std::mem::replace(&mut self.is_crowded, true) {
            return None;
        }
        let ty = self.dice.pick(&[Type::int(64), Type::I32.times(4), Type::I32.times(2)]);
        let crowd: Vec<Variable> = (0..10 + self.dice.below(12)).map(|_| self.variable(ty)).collect();
        self.graphs += 1;
        let between = Node::sequence([self.graph(depth, Shape::Loop), self.statement(depth)]);
        self.graphs -= 1;
        let fold = |sum: Node, variable: &Variable| sum.with(self.name("add, xor, sub"), Node::read(*variable));
        Some(Node::sequence([between, output(crowd[1..].iter().fold(Node::read(crowd[0]), fold))]))
    }
}

fn assigned<'a>(statements: impl Iterator<Item = &'a Node>) -> BTreeSet<Variable> {
    statements.flat_map(Node::assigned).collect()
}

fn output(value: Node) -> Node {
    Node::statement(Kind::Output, [value])
}
