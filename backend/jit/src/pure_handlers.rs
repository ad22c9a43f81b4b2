//! Handlers for the pure instructions that are not worth vectorising: routines, costly ops and moves between lanes.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::sync::Arc;

use wavecheck_ir::meaning::{Bits, Meaning, Visitor};
use wavecheck_ir::{Kind, Op, Plane, Routine, Ty, WaveRoutine};

use crate::state::MAX_OPERANDS;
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

pub(crate) fn for_site(site: &Site) -> Option<Handler> {
    match site.kind {
        _ if site.observed.is_some() => None,
        Kind::Op(_) | Kind::Routine(_) => Some(each_lane),
        Kind::Shuffle | Kind::Scatter | Kind::Scan(_) => Some(across_lanes),
        Kind::WaveRoutine(_) if site.wave_size <= 32 => Some(whole_wave::<32>),
        Kind::WaveRoutine(_) => Some(whole_wave::<LANES>),
        _ => None,
    }
}

thread_local! {
    /// Room for a routine's results, since each may be bound for the plane of an operand.
    static RESULTS: RefCell<[Plane; WaveRoutine::MAX_RESULTS]> = const { RefCell::new([[0; LANES]; _]) };
}

unsafe extern "C" fn whole_wave<const N: usize>(context: *mut Context, site: &Site, _: u64) {
    let Kind::WaveRoutine(routine) = &site.kind else { return };
    // SAFETY: this is a handler, and this is its context. Each operand and result is passed as the address of a plane,
    // and no result is written until the operands have been dropped.
    RESULTS.with_borrow_mut(|results| unsafe {
        let (context, results) = (&*context, &mut results[..site.results.len()]);
        let mut operands = [MaybeUninit::<&Plane>::uninit(); MAX_OPERANDS];
        let operands = &mut operands[..site.operands.len()];
        operands
            .iter_mut()
            .zip(&context.operands)
            .for_each(|(to, [plane, _])| _ = to.write(&*(*plane as *const Plane)));
        (routine.function)(operands.assume_init_ref(), results);
        for (result, [plane, _]) in results.iter().zip(&context.results) {
            // A longer copy would be a call.
            for (nth, run) in result[..N].as_chunks::<32>().0.iter().enumerate() {
                (*plane as *mut [u32; 32]).add(nth).write(*std::hint::black_box(run));
            }
        }
    });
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
