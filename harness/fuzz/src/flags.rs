//! The flags that make promises about an instruction's operands, or loosen its result.

use wavecheck_llvm_ir::{BinaryOp, CastOp, Flags, Op, Type};

/// `reassoc` is not among them, since it leaves nothing to compare.
const FAST_MATH: &[Flags] = &[Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::CONTRACT, Flags::ARCP, Flags::AFN];

/// Gives an instruction those of the flags that it can have for which `choice` has a bit, and takes the others away.
pub fn choose(op: &mut Op, choice: u8) {
    let is_float = |ty: &Type| matches!(ty.scalar(), Type::Float(_));
    let (flags, possible): (&mut Flags, &[Flags]) = match op {
        Op::Binary { op, flags, .. } => match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl => (flags, &[Flags::NUW, Flags::NSW]),
            BinaryOp::LShr | BinaryOp::AShr | BinaryOp::UDiv | BinaryOp::SDiv => (flags, &[Flags::EXACT]),
            BinaryOp::Or => (flags, &[Flags::DISJOINT]),
            BinaryOp::And | BinaryOp::Xor | BinaryOp::URem | BinaryOp::SRem => return,
            _ => (flags, FAST_MATH),
        },
        Op::Cast { op: CastOp::Trunc, flags, .. } => (flags, &[Flags::NUW, Flags::NSW]),
        Op::Cast { op: CastOp::ZExt | CastOp::UIToFP, flags, .. } => (flags, &[Flags::NNEG]),
        Op::ICmp { flags, .. } => (flags, &[Flags::SAMESIGN]),
        Op::FNeg { flags, .. } | Op::FCmp { flags, .. } => (flags, FAST_MATH),
        Op::Select { flags, a, .. } if is_float(&a.ty) => (flags, FAST_MATH),
        Op::Call(call) if is_float(&call.result) => (&mut call.flags, FAST_MATH),
        _ => return,
    };
    let chosen = possible.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1);
    *flags = chosen.fold(Flags::NONE, |all, (_, &flag)| all | flag);
}
