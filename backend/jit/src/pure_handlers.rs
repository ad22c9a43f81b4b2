//! Handlers for the pure instructions that are not worth vectorising: routines, costly ops and moves between lanes.

use std::sync::Arc;

use wavecheck_ir::meaning::{Bits, Meaning, Visitor};
use wavecheck_ir::{Kind, Op, Plane, Routine, Ty};

use crate::site::Passing;
use crate::{Context, Handler, LANES, Site, lanes_of};

/// A meaning on one lane's zero-extended operands. Its answer fits the result's type.
pub type LaneFunction = Arc<dyn Fn([u64; 4]) -> u64 + Send + Sync>;

pub fn lane_function(op: Op, ty: Ty) -> Option<LaneFunction> {
    struct Erase;
    impl Visitor for Erase {
        type Output = LaneFunction;
        fn cheap<A: Bits, B: Bits, C: Bits, R: Bits>(self, f: impl Meaning<A, B, C, R>) -> LaneFunction {
            Arc::new(move |[a, b, c, _]| f(A::from_raw(a), B::from_raw(b), C::from_raw(c)).raw())
        }
    }
    op.visit(ty, Erase)
}

pub(crate) fn routine_function(routine: &Routine) -> LaneFunction {
    let (function, ones) = (routine.function.clone(), routine.result.ones());
    Arc::new(move |operands| function(operands) & ones)
}

pub(crate) fn for_kind(kind: &Kind) -> Option<Handler> {
    match kind {
        Kind::Op(_) | Kind::Routine(_) => Some(each_lane),
        Kind::Shuffle | Kind::Scatter | Kind::Scan(_) => Some(across_lanes),
        Kind::WaveRoutine(_) => Some(whole_wave),
        _ => None,
    }
}

thread_local! {
    /// Room for a routine's operands and results. The lanes past the wave's own keep what an earlier call left.
    static PLANES: std::cell::Cell<Vec<Plane>> = const { std::cell::Cell::new(Vec::new()) };
}

/// Works on copies, since a result may be the same plane as an operand.
unsafe extern "C" fn whole_wave(context: *mut Context, site: &Site, _: u64) {
    let Kind::WaveRoutine(routine) = &site.kind else { return };
    let size = site.wave_size as usize;
    let (mut planes, count) = (PLANES.take(), site.operands.len() + site.results.len());
    planes.resize(planes.len().max(count), [0; LANES]);
    let (operands, results) = planes[..count].split_at_mut(site.operands.len());
    results.fill([0; LANES]);
    // SAFETY: this is a handler, and this is its context. An `I32` is passed as a scalar or as the address of a plane.
    unsafe {
        let context = &*context;
        for ((copy, passing), [word, _]) in operands.iter_mut().zip(&site.operands).zip(&context.operands) {
            match passing {
                Passing::Scalar => copy.fill(*word as u32),
                _ => std::ptr::copy_nonoverlapping(*word as *const u32, copy.as_mut_ptr(), size),
            }
        }
        (routine.function)(operands, results);
        for (result, [plane, _]) in results.iter().zip(&context.results) {
            std::ptr::copy_nonoverlapping(result.as_ptr(), *plane as *mut u32, size);
        }
    }
    PLANES.set(planes);
}

unsafe extern "C" fn each_lane(context: *mut Context, site: &Site, mask: u64) {
    let Some(function) = &site.function else { return };
    // SAFETY: this is a handler, and these are its context and lanes.
    unsafe {
        let context = &mut *context;
        for lane in lanes_of(mask) {
            let mut operands = [0; 4];
            for (index, operand) in operands.iter_mut().enumerate().take(site.operand_count()) {
                *operand = site.operand(context, index, lane);
            }
            site.set_result(context, 0, lane, function(operands));
        }
    }
}

/// Gives every lane its result, whatever the mask.
unsafe extern "C" fn across_lanes(context: *mut Context, site: &Site, mask: u64) {
    let size = site.wave_size as usize;
    let mut results = [0; LANES];
    // SAFETY: this is a handler, and these are its context and lanes.
    unsafe {
        let context = &mut *context;
        let value = |lane| site.operand(context, 0, lane);
        let partner = |lane| site.operand(context, 1, lane) as usize & (size - 1);
        match (&site.kind, &site.function) {
            (Kind::Scatter, _) => lanes_of(mask).for_each(|lane| results[partner(lane)] = value(lane)),
            (_, None) => (0..size).for_each(|lane| results[lane] = value(partner(lane))),
            (_, Some(fold)) => {
                let mut total = None;
                for (lane, result) in results.iter_mut().enumerate().take(size) {
                    if mask >> lane & 1 != 0 {
                        total = Some(total.map_or(value(lane), |total| fold([total, value(lane), 0, 0])));
                    }
                    *result = total.unwrap_or(site.operand(context, 1, lane));
                }
            }
        }
        (0..size).for_each(|lane| site.set_result(context, 0, lane, results[lane]));
    }
}
