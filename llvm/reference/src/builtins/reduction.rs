//! Reductions and scans over a wave or a work-group.

use wavecheck_llvm_ir::{BinaryOp, Flags, RmwOp};

use super::collective::is_true;
use super::{Site, atomics};
use crate::code::{Action, Scope};
use crate::memory::strength::Strength;
use crate::values::float::Rules;
use crate::values::integer;
use crate::values::loose::Spans;
use crate::values::scalar::{Row, Scalar, ones};

/// Whose values a work-item's result combines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    All,
    Inclusive,
    Exclusive,
    /// Those of its own aligned run of so many lanes.
    Cluster(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Update(RmwOp),
    Product,
    /// Any value but zero is true, in the operands and in the result.
    Logical(RmwOp),
}

impl Operation {
    /// From a word such as `add`, `umin`, `mul` or `logical_xor`.
    pub fn named(site: &Site, word: &str) -> Option<Operation> {
        match word.strip_prefix("logical") {
            Some(rest) => RmwOp::named(rest.trim_start_matches('_')).map(Operation::Logical),
            None if matches!(word, "mul" | "fmul") => Some(Operation::Product),
            None => atomics::named(site, word).map(Operation::Update),
        }
    }
}

impl Span {
    /// A size that is not a constant power of two is not allowed.
    pub fn cluster(site: &Site, operand: usize) -> Option<Span> {
        site.literal(operand).filter(|size| size.is_power_of_two()).map(Span::Cluster)
    }

    fn has(self, lane: usize, other: usize) -> bool {
        match self {
            Span::All => true,
            Span::Inclusive => other <= lane,
            Span::Exclusive => other < lane,
            Span::Cluster(size) => other as u64 / size == lane as u64 / size,
        }
    }
}

pub fn combine(site: &Site, scope: Scope, operand: usize, operation: Operation, span: Span) -> Option<Action> {
    use Operation::*;
    let (shape, bits) = (site.shapes.get(operand)?.clone(), site.result.bits());
    let format = shape.element().format();
    let update = match operation {
        Update(op) | Logical(op) => Some(atomics::Update::new(&site.setting, op, shape, Strength::RELAXED)?),
        Product => None,
    };
    let join = move |a: &Scalar, b: &Scalar| match (&update, format) {
        (Some(update), _) => update.combine(a, b),
        (None, Some(format)) => Rules::from(format).perhaps_flushing().multiply(a, b),
        (None, None) => integer::binary(BinaryOp::Mul, Flags::NONE, bits, a, b).unwrap_or(Scalar::Unknown),
    };
    let identity = Scalar::Known(match (operation, format) {
        (Update(RmwOp::FMin), Some(format)) => format.infinity(),
        (Update(RmwOp::FMax), Some(format)) => format.infinity() | format.sign(),
        (Update(RmwOp::And | RmwOp::UMin), _) => ones(bits),
        (Update(RmwOp::Min), _) => ones(bits) >> 1,
        (Update(RmwOp::Max), _) => ones(bits) ^ ones(bits) >> 1,
        (Product, Some(format)) => format.nearest(1.0),
        (Product | Logical(RmwOp::And), _) => 1,
        _ => 0,
    });
    // A sum or a product of floats depends on its order.
    let has_order = format.is_some() && matches!(operation, Update(RmwOp::FAdd) | Product);
    let truth = matches!(operation, Logical(_)).then(|| Scalar::from(Spans::new([(1, ones(bits))])));
    site.meet(scope, operand + 1, move |meeting, lane| {
        let others = meeting.present().filter(|&other| span.has(lane, other));
        if has_order && others.clone().count() > 2
            || matches!(span, Span::Cluster(size) if size > meeting.size() as u64)
        {
            return meeting.unknown(operand);
        }
        let read = |value: &Scalar| if truth.is_some() { is_true(value) } else { value.clone() };
        let rows = others.map(|other| meeting.row(other, operand).iter().map(read).collect::<Row>());
        let combined = rows.reduce(|all, row| std::iter::zip(&all, &row).map(|(a, b)| join(a, b)).collect());
        let combined = combined.unwrap_or_else(|| Row::from_elem(identity.clone(), meeting.unknown(operand).len()));
        let finish = |value: &Scalar| match &truth {
            Some(truth) => Scalar::select(value, truth, &Scalar::Known(0)),
            // Starting from the identity, as hardware may, changes a NaN or a negative zero.
            None => value.or(&join(&identity, value)),
        };
        combined.iter().map(finish).collect()
    })
}
