//! The shapes that back ends match to one instruction. Each also comes slightly wrong, where a match would be a bug.

use super::expressions::{FLOAT_TESTS, INTEGER_TESTS, resize_float};
use super::{Generator, Maker};
use crate::tree::Node;
use crate::types::Type;

/// Each with the percentage of seeds that use it.
pub(super) const MAKERS: &[(u32, Maker)] = &[
    (15, |g, ty, depth| is_word(ty).then(|| g.field(ty, depth))),
    (12, |g, ty, depth| is_word(ty).then(|| g.merge_bits(ty, depth))),
    (12, |g, ty, depth| is_word(ty).then(|| g.funnel(ty, depth))),
    (12, |g, ty, _| (is_word(ty) && ty.bits >= 16).then(|| g.permute_bytes(ty))),
    (10, |g, ty, _| (ty == Type::I32).then(|| g.dot_product())),
    (15, |g, ty, depth| is_word(ty).then(|| g.narrow_arithmetic(ty, depth))),
    (10, |g, ty, depth| (is_word(ty) && ty.bits <= 32).then(|| g.high_half(ty, depth))),
    (12, |g, ty, depth| is_word(ty).then(|| g.carry(ty, depth))),
    (10, |g, ty, _| is_word(ty).then(|| g.distance(ty))),
    (6, |g, ty, _| is_word(ty).then(|| g.count_or_default(ty))),
    (15, |g, ty, depth| (ty.bits >= 8).then(|| g.clamp(ty, depth))),
    (15, |g, ty, _| (ty.bits >= 8).then(|| g.extreme(ty))),
    (30, |g, ty, depth| (ty.is_float && ty.bits <= 32).then(|| g.mixed_precision(ty, depth))),
    (15, |g, ty, depth| ty.is_float.then(|| g.float_shortcut(ty, depth))),
];

fn is_word(ty: Type) -> bool {
    !ty.is_float && ty.bits >= 8
}

impl Generator {
    /// A number, or now and then one next to it.
    fn about(&mut self, number: u32) -> u32 {
        (number + self.dice.pick(&[1, 1, 1, 1, 1, 1, 0, 2])).saturating_sub(1)
    }

    /// An operator, or now and then a similar one.
    fn mostly(&mut self, usual: &'static str, others: &'static str) -> &'static str {
        if self.dice.chance(85) { usual } else { self.name(others) }
    }

    /// A value that is known to fit in so many bits.
    fn narrowed(&mut self, value: Node, is_signed: bool, bits: u32) -> Node {
        let (ty, bits) = (value.ty, bits.clamp(1, value.ty.bits));
        let spare = ty.bits - bits;
        match (is_signed, self.dice.below(3)) {
            (_, 0) if matches!(bits, 8 | 16 | 32) => value.resize(false, bits).resize(is_signed, ty.bits),
            (_, 1) => value.with_constant(if is_signed { "ashr" } else { "lshr" }, spare),
            (true, _) => value.with_constant("shl", spare).with_constant("ashr", spare),
            (false, _) => value.with_constant("and", ty.ones() >> spare),
        }
    }

    fn field(&mut self, ty: Type, depth: u32) -> Node {
        let (value, right) = (self.expression(ty, depth), self.name("lshr, ashr"));
        match self.dice.below(4) {
            0 => value.with(right, self.operand(ty, 0)).with_constant("and", ty.ones() >> self.dice.below(ty.bits)),
            1 => value.with_constant("shl", self.dice.below(ty.bits)).with_constant(right, self.dice.below(ty.bits)),
            2 => {
                let mask = Node::constant(ty, 1).with("shl", self.leaf(ty)).with_constant("add", ty.ones());
                value.with(right, self.operand(ty, 0)).with("and", mask)
            }
            _ => {
                let spare = Node::constant(ty, self.about(ty.bits).into()).with("sub", self.leaf(ty));
                value.with("shl", spare.clone()).with(right, spare)
            }
        }
    }

    fn merge_bits(&mut self, ty: Type, depth: u32) -> Node {
        let (yes, no, mask) = (self.expression(ty, depth), self.operand(ty, 0), self.operand(ty, 0));
        let [first, second, third] = [(); 3].map(|()| self.name("and, or, xor"));
        match self.dice.below(3) {
            0 => yes.with("and", mask.clone()).with("or", no.with("and", mask.with_constant("xor", ty.ones()))),
            1 => yes.with("xor", no.clone()).with("and", mask).with("xor", no),
            _ => {
                let (a, b) = (self.leaf(ty), self.leaf(ty));
                let shared = a.clone().with(first, b.clone());
                let other = if self.dice.chance(50) { shared.clone() } else { b.with_constant("xor", ty.ones()) };
                shared.with(second, mask).with(third, other.with(self.name("and, or, xor"), a))
            }
        }
    }

    fn funnel(&mut self, ty: Type, depth: u32) -> Node {
        let high = self.expression(ty, depth.min(1));
        let low = if self.dice.chance(50) { high.clone() } else { self.leaf(ty) };
        let (count, by) = (self.leaf(ty), self.dice.below(ty.bits));
        let (left, right) = match self.dice.below(3) {
            0 => (count.clone(), low.with("lshr", Node::constant(ty, 0).with("sub", count))),
            1 => (count.clone(), low.with_constant("lshr", 1u32).with("lshr", count.with_constant("xor", ty.ones()))),
            _ => (
                Node::constant(ty, by.into()),
                low.with_constant(self.mostly("lshr", "ashr"), self.about(ty.bits - by)),
            ),
        };
        high.with("shl", left).with(self.mostly("or", "add, xor"), right)
    }

    /// Part `index` of a word, extended.
    fn part(&mut self, word: Node, is_signed: bool, bits: u32, index: u32) -> Node {
        let ty = word.ty;
        if ty == Type::I32 && self.vector_percent > 0 {
            let parts = Node::op("bitcast", Type::int(bits).times(32 / bits), [word]);
            let part = Node::op("extractelement", Type::int(bits), [parts, Node::constant(ty, index.into())]);
            return part.resize(is_signed, 32);
        }
        let shifted = word.with_constant(self.name("lshr, ashr"), index * bits);
        if is_signed || self.dice.chance(30) {
            shifted.resize(false, bits).resize(is_signed, ty.bits)
        } else {
            shifted.with_constant("and", Type::int(bits).ones())
        }
    }

    fn permute_bytes(&mut self, ty: Type) -> Node {
        let (words, count) = ([self.leaf(ty), self.leaf(ty)], ty.bits / 8);
        let mut whole = Node::constant(ty, 0);
        for place in 0..count.min(4) {
            let (word, index, is_signed) = (self.dice.below(2), self.dice.below(count), self.dice.chance(10));
            let bits = self.dice.pick(&[8, 8, 8, 8, 16]);
            let byte = self.part(words[word as usize].clone(), is_signed, bits, index * 8 / bits);
            let byte = byte.with_constant("shl", 8 * place);
            whole = if place == 0 { byte } else { whole.with(self.mostly("or", "add, xor"), byte) };
        }
        whole
    }

    fn dot_product(&mut self) -> Node {
        let (words, is_signed) = ([self.leaf(Type::I32), self.leaf(Type::I32)], self.dice.chance(50));
        let (bits, mut sum) = (self.dice.pick(&[8, 8, 16]), self.operand(Type::I32, 0));
        for term in 0..32 / bits - u32::from(self.dice.chance(20)) {
            let [a, b] = words.clone().map(|word| {
                let index = if self.dice.chance(85) { term } else { self.dice.below(32 / bits) };
                let is_signed = is_signed != self.dice.chance(6);
                self.part(word, is_signed, bits, index)
            });
            sum = a.with("mul", b).with(self.mostly("add", "add, or, sub, uadd.sat, sadd.sat"), sum);
        }
        sum
    }

    /// Multiplication and division take short cuts when their operands are small.
    fn narrow_arithmetic(&mut self, ty: Type, depth: u32) -> Node {
        let (bits, is_signed) = (self.dice.pick(&[8, 12, 16, 23, 24, 24, 32, 32]), self.dice.chance(50));
        let [a, b] = [self.expression(ty, depth), self.leaf(ty)].map(|value| {
            let (is_signed, bits) = (is_signed != self.dice.chance(10), self.about(bits));
            self.narrowed(value, is_signed, bits)
        });
        match self.name("mul, mul, mul, udiv, sdiv, urem, srem") {
            "mul" if self.dice.chance(60) => a.with("mul", b).with("add", self.operand(ty, 0)),
            name => a.with(name, b),
        }
    }

    /// The high part of a product or a sum, made at twice the width.
    fn high_half(&mut self, ty: Type, depth: u32) -> Node {
        let (wide, is_signed) = (2 * ty.container().bits, self.dice.chance(50));
        let [a, b] = [self.expression(ty, depth), self.operand(ty, 0)]
            .map(|value| value.resize(is_signed != self.dice.chance(10), wide));
        let (exact, by) = match self.dice.below(4) {
            0 => (a.with("add", b).with_constant("add", self.dice.below(2)), 1),
            1 => (a.with(self.name("add, sub"), b), ty.bits),
            _ => (a.with("mul", b), ty.bits),
        };
        exact.with_constant(self.name("lshr, ashr"), self.about(by)).resize(false, ty.bits)
    }

    fn carry(&mut self, ty: Type, depth: u32) -> Node {
        let (a, b, operator) = (self.leaf(ty), self.operand(ty, 0), self.name("add, sub"));
        let result = a.clone().with(operator, b.clone());
        let carry = match self.dice.below(3) {
            0 => self.condition(ty, depth),
            _ if operator == "add" => result.clone().compare(self.mostly("icmp ult", INTEGER_TESTS), a),
            _ => a.compare(self.mostly("icmp ult", INTEGER_TESTS), b),
        };
        match self.dice.below(3) {
            0 => carry.select(Node::constant(ty, self.dice.pick(&[0, u128::MAX])), result),
            1 => result.with(self.name("add, sub"), carry.resize(self.dice.chance(50), ty.bits)),
            _ => {
                let high = self.leaf(ty).with(operator, carry.resize(self.dice.chance(20), ty.bits));
                high.with(self.name("add, sub"), self.leaf(ty))
            }
        }
    }

    fn distance(&mut self, ty: Type) -> Node {
        let (a, b) = (self.leaf(ty), self.operand(ty, 0));
        let (up, down) = (a.clone().with("sub", b.clone()), b.clone().with("sub", a.clone()));
        let distance = match self.dice.below(3) {
            0 => a.compare(self.name(INTEGER_TESTS), b).select(up, down),
            1 => Node::op("abs", ty, [up]),
            _ => a.clone().with(self.name("umax, smax"), b.clone()).with("sub", a.with(self.name("umin, smin"), b)),
        };
        distance.with("add", self.operand(ty, 0))
    }

    fn count_or_default(&mut self, ty: Type) -> Node {
        let value = self.leaf(ty);
        let count = Node::op(self.name("ctlz, cttz"), ty, [value.clone()]);
        let default = Node::constant(ty, self.dice.pick(&[u128::MAX, u128::MAX, ty.bits.into(), 0]));
        let is_zero = value.compare(self.name("icmp eq, icmp ne"), Node::constant(ty, 0));
        if self.dice.chance(50) { is_zero.select(default, count) } else { is_zero.select(count, default) }
    }

    fn clamp(&mut self, ty: Type, depth: u32) -> Node {
        let half = ty.as_int(self.dice.pick(&[ty.bits / 2, ty.bits / 4]));
        let [low, high] = match self.dice.below(4) {
            0 | 1 if ty.is_float => [0, ty.power_of_two(0)].map(|bits| Node::constant(ty, bits)),
            0 => [0, half.ones()].map(|bits| Node::constant(ty, bits)),
            1 => [!(half.sign() - 1), half.sign() - 1].map(|bits| Node::constant(ty, bits)),
            _ => [self.constant(ty), self.operand(ty, 0)],
        };
        let pairs: &[_] = match ty.is_float {
            true => &[("maxnum", "minnum"), ("maxnum", "minnum"), ("maximum", "minimum")],
            false => &[("smax", "smin"), ("umax", "umin"), ("smax", "umin")],
        };
        let ((raise, lower), value) = (self.dice.pick(pairs), self.expression(ty, depth));
        let clamped = if self.dice.chance(50) {
            value.with(raise, low).with(lower, high)
        } else {
            value.with(lower, high).with(raise, low)
        };
        let is_packed = !ty.is_float && half.bits >= 8 && half == half.container() && self.dice.chance(40);
        if is_packed { clamped.resize(false, half.bits).resize(self.dice.chance(50), ty.bits) } else { clamped }
    }

    /// A minimum or maximum as a comparison and a choice, perhaps of the negations.
    fn extreme(&mut self, ty: Type) -> Node {
        let (a, b) = (self.leaf(ty), self.operand(ty, 0));
        let test = a.clone().compare(self.name(if ty.is_float { FLOAT_TESTS } else { INTEGER_TESTS }), b.clone());
        let [a, b] = [a, b].map(|value| match self.dice.chance(20) {
            true if ty.is_float => Node::op(self.name("fneg, fabs"), ty, [value]),
            true => Node::constant(ty, 0).with("sub", value),
            false => value,
        });
        if self.dice.chance(50) { test.select(a, b) } else { test.select(b, a) }
    }

    fn mixed_precision(&mut self, ty: Type, depth: u32) -> Node {
        let name = self.name("fma, fmul, fadd, fsub");
        let operand = |_| {
            let from = Type { bits: self.dice.pick(&[16, 16, 32]), ..ty };
            resize_float(self.expression(from, depth.min(1)), 32)
        };
        let operands: Vec<Node> = (0..if name == "fma" { 3 } else { 2 }).map(operand).collect();
        resize_float(Node::op(name, Type { bits: 32, ..ty }, operands), ty.bits)
    }

    /// A fraction, a scaling, a reciprocal or a converted byte.
    fn float_shortcut(&mut self, ty: Type, depth: u32) -> Node {
        let value = self.expression(ty, depth.min(1));
        let mut power = || {
            Node::constant(
                ty,
                ty.power_of_two(self.dice.below(9) as i32 - 3) | (ty.sign() * u128::from(self.dice.below(2))),
            )
        };
        let (one, other) = (power(), power());
        match self.dice.below(5) {
            0 => {
                let fraction = value.clone().with("fsub", Node::op("floor", ty, [value]));
                fraction.with_constant(self.mostly("minnum", "minimum"), ty.power_of_two(0) - 1)
            }
            1 => value.with("fmul", self.condition(ty, 0).select(one, other)),
            2 => value.with(self.name("fmul, fdiv"), one),
            3 => one.with("fdiv", value),
            _ => {
                let (word, is_signed, index) = (self.leaf(ty.as_int(32)), self.dice.chance(20), self.dice.below(4));
                Node::op(self.name("uitofp, sitofp"), ty, [self.part(word, is_signed, 8, index)])
            }
        }
    }
}
