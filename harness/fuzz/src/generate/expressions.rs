//! Expressions of one operation each.

use super::{Generator, Maker};
use crate::tree::{Kind, Node};
use crate::types::Type;

/// Each with the percentage of seeds that use it.
pub(super) const MAKERS: &[(u32, Maker)] = &[
    (90, |g, ty, depth| g.on_integers(ty, depth, 2, "add, sub, mul")),
    (70, |g, ty, depth| g.on_integers(ty, depth, 2, "and, or, xor")),
    (60, |g, ty, depth| g.on_integers(ty, depth, 2, "shl, lshr, ashr")),
    (35, |g, ty, depth| g.on_integers(ty, depth, 2, "smin, smax, umin, umax")),
    (15, |g, ty, depth| g.on_integers(ty, depth, 2, "udiv, urem, sdiv, srem")),
    (20, |g, ty, depth| g.on_integers(ty, depth, 1, "ctlz, cttz, ctpop, bitreverse, abs, bswap, freeze")),
    (15, |g, ty, depth| g.on_integers(ty, depth, 2, "uadd.sat, sadd.sat, usub.sat, ssub.sat")),
    (3, |g, ty, depth| g.on_integers(ty, depth, 2, "ushl.sat, sshl.sat")),
    (12, |g, ty, depth| g.on_integers(ty, depth, 3, "fshl, fshr")),
    (90, |g, ty, depth| g.on_floats(ty, depth, 2, "fadd, fsub, fmul")),
    (60, |g, ty, depth| g.on_floats(ty, depth, 1, "fneg, fabs")),
    (35, |g, ty, depth| g.on_floats(ty, depth, 3, "fma")),
    (20, |g, ty, depth| g.on_floats(ty, depth, 2, "fdiv, fdiv, copysign, frem")),
    (25, |g, ty, depth| g.on_floats(ty, depth, 2, "minnum, maxnum, minimum, maximum")),
    (25, |g, ty, depth| g.on_floats(ty, depth, 1, "floor, ceil, llvm.trunc, rint, round, roundeven, sqrt")),
    (3, |g, ty, depth| g.on_floats(ty, depth, 1, "canonicalize, nearbyint")),
    (8, Generator::scale),
    (100, Generator::comparison),
    (8, Generator::classify),
    (4, Generator::three_way),
    (55, Generator::choice),
    (15, Generator::overflow),
    (70, Generator::resize),
    (40, Generator::convert),
    (5, Generator::convert_saturating),
    (30, Generator::bitcast),
    (50, Generator::extract),
    (50, Generator::insert),
    (35, Generator::shuffle),
    (10, Generator::fold_vector),
];

pub(super) const INTEGER_TESTS: &str =
    "icmp eq, icmp ne, icmp ult, icmp ule, icmp ugt, icmp uge, icmp slt, icmp sle, icmp sgt, icmp sge";
pub(super) const FLOAT_TESTS: &str = "fcmp oeq, fcmp one, fcmp olt, fcmp ole, fcmp ogt, fcmp oge, fcmp ord, \
    fcmp ueq, fcmp une, fcmp ult, fcmp ule, fcmp ugt, fcmp uge, fcmp uno";

impl Generator {
    /// Operands of one type. The first is never a constant, so that little folds away.
    fn operands(&mut self, ty: Type, depth: u32, count: u32) -> Vec<Node> {
        (0..count).map(|nth| if nth == 0 { self.expression(ty, depth) } else { self.operand(ty, depth) }).collect()
    }

    fn on_integers(&mut self, ty: Type, depth: u32, count: u32, names: &'static str) -> Option<Node> {
        let name = self.name(names);
        let applies = match name {
            "bswap" => ty.bits.is_multiple_of(16),
            // No signed divisor of one bit is safe.
            "sdiv" | "srem" => ty.bits > 1,
            _ => true,
        };
        (applies && !ty.is_float).then(|| Node::op(name, ty, self.operands(ty, depth, count)))
    }

    fn on_floats(&mut self, ty: Type, depth: u32, count: u32, names: &'static str) -> Option<Node> {
        ty.is_float.then(|| Node::op(self.name(names), ty, self.operands(ty, depth, count)))
    }

    fn scale(&mut self, ty: Type, depth: u32) -> Option<Node> {
        ty.is_float.then(|| self.expression(ty, depth).with("ldexp", self.operand(ty.as_int(32), depth)))
    }

    pub(super) fn comparison(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let of = self.type_where(ty, |_| ty.bits == 1)?;
        let test = self.name(if of.is_float { FLOAT_TESTS } else { INTEGER_TESTS });
        Some(Node::op(test, ty, self.operands(of, depth, 2)))
    }

    /// A condition for each element of a type.
    pub(super) fn condition(&mut self, ty: Type, depth: u32) -> Node {
        let compared = if self.dice.chance(75) { self.comparison(ty.as_int(1), depth) } else { None };
        compared.unwrap_or_else(|| self.expression(ty.as_int(1), depth + 1))
    }

    fn classify(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let of = self.type_where(ty, |of| of.is_float && ty.bits == 1)?;
        // The two lowest bits tell the kinds of NaN apart, so they go together.
        let classes = self.dice.below(256) << 2 | self.dice.pick(&[0, 3]);
        Some(Node::new(Kind::Op("is.fpclass", classes.into()), ty, [self.expression(of, depth)]))
    }

    fn three_way(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let of = self.type_where(ty, |of| !of.is_float && !ty.is_float && ty.bits > 1)?;
        Some(Node::op(self.name("scmp, ucmp"), ty, self.operands(of, depth, 2)))
    }

    fn choice(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let shape = if self.dice.chance(30) { ty.element() } else { ty };
        Some(self.condition(shape, depth.saturating_sub(1)).select(self.operand(ty, depth), self.operand(ty, depth)))
    }

    fn overflow(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let name = self.name(
            "uadd.with.overflow, sadd.with.overflow, usub.with.overflow, ssub.with.overflow, umul.with.overflow, \
             smul.with.overflow",
        );
        let of = self.type_where(ty, |of| !of.is_float && !ty.is_float && (ty.bits == 1 || of.bits == ty.bits))?;
        let operands = self.operands(of, depth, 2);
        let [result, flag] =
            [(0, of), (1, of.as_int(1))].map(|(nth, ty)| Node::new(Kind::Op(name, nth), ty, &*operands));
        Some(if ty.bits == 1 { flag } else { flag.select(self.operand(ty, 0), result) })
    }

    fn resize(&mut self, ty: Type, depth: u32) -> Option<Node> {
        if !ty.is_float && self.dice.chance(25) {
            return Some(self.condition(ty, depth).resize(self.dice.chance(50), ty.bits));
        }
        let from = self.type_where(ty, |from| from.is_float == ty.is_float && from.bits != ty.bits)?;
        let value = self.expression(from, depth);
        Some(if ty.is_float { resize_float(value, ty.bits) } else { value.resize(self.dice.chance(50), ty.bits) })
    }

    fn convert(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.type_where(ty, |from| from.is_float != ty.is_float)?;
        let name = self.name(if ty.is_float { "sitofp, uitofp" } else { "fptosi, fptoui" });
        Some(Node::op(name, ty, [self.expression(from, depth)]))
    }

    fn convert_saturating(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.type_where(ty, |from| from.is_float && !ty.is_float)?;
        Some(Node::op(self.name("fptosi.sat, fptoui.sat"), ty, [self.expression(from, depth)]))
    }

    fn bitcast(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let (total, scalar) = (ty.bits * ty.lanes, self.dice.pick(&self.scalars));
        let from = scalar.times(total / scalar.bits);
        let is_plain = |ty: Type| ty.container() == ty && ty.bits <= 64;
        let lanes: &[u32] = if self.vector_percent > 0 { &[1, 2, 3, 4, 8] } else { &[1] };
        let applies = is_plain(ty) && is_plain(from) && from.bits * from.lanes == total && lanes.contains(&from.lanes);
        (applies && from != ty).then(|| Node::op("bitcast", ty, [self.expression(from, depth)]))
    }

    /// A vector of the elements of a type, if the seed has vectors.
    fn vector_of(&mut self, ty: Type) -> Option<Type> {
        let applies = self.vector_percent > 0 && matches!(ty.bits, 1 | 8 | 16 | 32 | 64);
        applies.then(|| ty.times(self.dice.pick(if ty.bits == 64 { &[2, 3] } else { &[2, 2, 3, 4, 4, 8] })))
    }

    pub(super) fn index(&mut self, depth: u32) -> Node {
        if self.dice.chance(60) {
            Node::constant(Type::I32, self.dice.bits().into())
        } else {
            self.expression(Type::I32, depth)
        }
    }

    fn extract(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.vector_of(ty).filter(|_| !ty.is_vector())?;
        Some(Node::op("extractelement", ty, [self.expression(from, depth), self.index(0)]))
    }

    fn insert(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let mut operands = || [self.operand(ty, depth), self.expression(ty.element(), depth), self.index(0)];
        ty.is_vector().then(|| Node::op("insertelement", ty, operands()))
    }

    fn shuffle(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.vector_of(ty).filter(|_| ty.is_vector())?;
        Some(Node::new(Kind::Op("shufflevector", self.dice.bits()), ty, self.operands(from, depth, 2)))
    }

    fn fold_vector(&mut self, ty: Type, depth: u32) -> Option<Node> {
        let from = self.vector_of(ty).filter(|_| !ty.is_vector() && !ty.is_float)?;
        let name = self.name(
            "vector.reduce.add, vector.reduce.mul, vector.reduce.and, vector.reduce.or, vector.reduce.xor, \
             vector.reduce.smin, vector.reduce.smax, vector.reduce.umin, vector.reduce.umax",
        );
        Some(Node::op(name, ty, [self.expression(from, depth)]))
    }
}

pub(super) fn resize_float(value: Node, bits: u32) -> Node {
    let ty = Type { bits, ..value.ty };
    if ty == value.ty { value } else { Node::op(if bits > value.ty.bits { "fpext" } else { "fptrunc" }, ty, [value]) }
}
