//! The loops that apply a cheap op to a whole wave: one generic loop, instantiated for each meaning and instruction set.

use std::ptr::NonNull;

use wavecheck_ir::meaning::{Absent, Bits, Meaning, Visitor};
use wavecheck_ir::{Op, Ty};

use crate::{Context, vectors};

/// The vector instructions that whole-wave loops use. Every choice gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet {
    /// Set only when the host has AVX2, FMA, BMI and POPCNT.
    avx2: bool,
}

impl InstructionSet {
    /// What every host of this architecture has.
    pub const BASELINE: InstructionSet = InstructionSet { avx2: false };

    /// The fastest that this host has.
    pub fn best() -> InstructionSet {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            InstructionSet { avx2: has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt") }
        }
        #[cfg(not(target_arch = "x86_64"))]
        InstructionSet::BASELINE
    }

    /// Whether its vectors have a fused multiply-add, and can be rounded to whole numbers.
    pub(crate) fn has_fma(self) -> bool {
        self.avx2 || cfg!(target_arch = "aarch64")
    }

    pub fn has_avx2(self) -> bool {
        self.avx2
    }
}

/// `kernel(mask, result, a, b, c, context)` applies an op to the lanes of `mask`.
///
/// An `I1` operand is a mask, and an `I1` result is returned as one. An operand in the kernel's set of scalars is the
/// value itself. Any other is the address of a plane, and an `I64`'s high plane is in the context's `operands` or
/// `results`. The result may be the same plane as an operand.
pub(crate) type Kernel = unsafe extern "C" fn(u64, u64, u64, u64, u64, *const Context) -> u64;

/// A kernel, with the operands that it takes as scalars, one bit for each.
pub(crate) struct Chosen {
    pub kernel: Kernel,
    pub scalars: u8,
}

/// The kernel for `op`, if it is a cheap one. It takes at most one of the `uniform` operands as a scalar.
pub(crate) fn for_op(set: InstructionSet, op: Op, ty: Ty, uniform: u8) -> Option<Chosen> {
    op.visit(ty, Choose { set, uniform })?
}

/// Copies one plane.
pub(crate) fn copy(set: InstructionSet) -> Kernel {
    instance::<u32, Absent, Absent, u32, 0, _>(set, |a, _, _| a)
}

/// Fills one plane with a scalar.
pub(crate) fn splat(set: InstructionSet) -> Kernel {
    instance::<u32, Absent, Absent, u32, 1, _>(set, |a, _, _| a)
}

struct Choose {
    set: InstructionSet,
    uniform: u8,
}

impl Visitor for Choose {
    type Output = Option<Chosen>;

    fn cheap<A: Bits, B: Bits, C: Bits, R: Bits>(self, f: impl Meaning<A, B, C, R>) -> Option<Chosen> {
        // Ops on masks alone are host instructions.
        if const { matches!(B::TY, Some(Ty::I1)) } {
            return None;
        }
        // The constant tests keep the forms that would seldom run from being compiled at all.
        if const { is_word::<B>() } && self.uniform & 2 != 0 {
            return Some(Chosen { kernel: instance::<A, B, C, R, 2, _>(self.set, f), scalars: 2 });
        }
        Some(Chosen { kernel: instance::<A, B, C, R, 0, _>(self.set, f), scalars: 0 })
    }

    fn costly<A: Bits, B: Bits, C: Bits, R: Bits>(self, _: impl Meaning<A, B, C, R>) -> Option<Chosen> {
        None
    }
}

const fn is_word<T: Bits>() -> bool {
    matches!(T::TY, Some(Ty::I32 | Ty::I64))
}

fn instance<A: Bits, B: Bits, C: Bits, R: Bits, const SCALARS: u8, F: Meaning<A, B, C, R>>(
    set: InstructionSet,
    _meaning: F,
) -> Kernel {
    const { assert!(size_of::<F>() == 0, "a cheap meaning captures nothing") };
    #[cfg(target_arch = "x86_64")]
    if set.avx2 {
        return avx2::<A, B, C, R, SCALARS, F>;
    }
    baseline::<A, B, C, R, SCALARS, F>
}

macro_rules! entry_point {
    ($(#[$attribute:meta])* $name:ident, $avx2:literal) => {
        $(#[$attribute])*
        unsafe extern "C" fn $name<A: Bits, B: Bits, C: Bits, R: Bits, const SCALARS: u8, F: Meaning<A, B, C, R>>(
            mask: u64,
            result: u64,
            a: u64,
            b: u64,
            c: u64,
            context: *const Context,
        ) -> u64 {
            // SAFETY: compiled code passes what `Kernel` describes.
            unsafe { apply::<A, B, C, R, SCALARS, $avx2, F>(mask, result, [a, b, c], &*context) }
        }
    };
}

entry_point!(baseline, false);
entry_point!(
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    avx2,
    true
);

/// Lanes are taken in runs of this many, so that a wave of 32 does half the work of one of 64.
const RUN: usize = 32;

#[inline(always)]
unsafe fn apply<A: Bits, B: Bits, C: Bits, R: Bits, const SCALARS: u8, const AVX2: bool, F: Meaning<A, B, C, R>>(
    mask: u64,
    result: u64,
    operands: [u64; 3],
    context: &Context,
) -> u64 {
    // SAFETY: `F` has no size, and `instance` was given a value of it, which is `Copy`.
    let meaning = unsafe { NonNull::<F>::dangling().read() };
    let (mut flags, mut first, mut rest) = (0, 0, mask);
    loop {
        let wanted = rest as u32;
        let (mut low, mut high) = ([0; RUN], [0; RUN]);
        // At most one operand is a mask, and it is the first or the last.
        let conditions: [u32; RUN] = match (A::TY, C::TY) {
            (Some(Ty::I1), _) => vectors::expand(operands[0] >> first),
            (_, Some(Ty::I1)) => vectors::expand(operands[2] >> first),
            _ => [0; RUN],
        };
        // A lane that is off often holds a small integer. As a float that is subnormal, which can make the host's
        // arithmetic a hundred times slower, so such lanes compute on zero.
        let clears = const { A::IS_HOST_FLOAT && R::IS_HOST_FLOAT };
        let kept: [u32; RUN] = if clears { vectors::expand(wanted.into()) } else { [u32::MAX; RUN] };
        for lane in 0..RUN {
            let at = |index: usize| (operands[index], context.operands[index][1], SCALARS >> index & 1 != 0);
            let own = (first + lane, conditions[lane] != 0, kept[lane]);
            // SAFETY: the caller passes operands as `Kernel` describes.
            let value = unsafe { meaning(fetch(at(0), own), fetch(at(1), own), fetch(at(2), own)) };
            let bits = if R::TY == Some(Ty::I1) { value.raw().wrapping_neg() } else { value.raw() };
            (low[lane], high[lane]) = (bits as u32, (bits >> 32) as u32);
        }
        if R::TY == Some(Ty::I1) {
            // SAFETY: only the entry point that is chosen when the host has AVX2 says so.
            flags |= u64::from(unsafe { vectors::collect::<AVX2>(&low) } & wanted) << first;
        } else {
            // SAFETY: as above. Every operand of this run has been read, so the result may overlap them.
            unsafe {
                put(result, first, low, wanted);
                if R::TY == Some(Ty::I64) {
                    put(context.results[0][1], first, high, wanted);
                }
            }
        }
        rest >>= RUN;
        if rest == 0 {
            return flags;
        }
        first = RUN;
    }
}

#[inline(always)]
unsafe fn fetch<T: Bits>((word, high, is_scalar): (u64, u64, bool), (lane, holds, kept): (usize, bool, u32)) -> T {
    // SAFETY: where this is called, `plane` is the address of one, and `lane` is below its length.
    let read = |plane: u64| u64::from(unsafe { *(plane as *const u32).add(lane) } & kept);
    T::from_raw(match T::TY {
        None => 0,
        Some(Ty::I1) => holds.into(),
        Some(_) if is_scalar => word,
        Some(Ty::I64) => read(word) | read(high) << 32,
        Some(_) => read(word),
    })
}

#[inline(always)]
unsafe fn put(plane: u64, first: usize, values: [u32; RUN], wanted: u32) {
    // SAFETY: the caller passes the address of a plane, and the start of one of its two runs.
    let run = unsafe { &mut *(plane as *mut u32).add(first).cast::<[u32; RUN]>() };
    if wanted == u32::MAX {
        *run = values;
    } else {
        let is_wanted = vectors::expand::<RUN>(wanted.into());
        // If this made an array too, LLVM would copy from one of the two, and keep both on the stack for that.
        for lane in 0..RUN {
            run[lane] = run[lane] & !is_wanted[lane] | values[lane] & is_wanted[lane];
        }
    }
}
