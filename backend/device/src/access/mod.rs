//! The handlers that compiled code calls. Every guest memory access is checked here.
//!
//! [`wave`] moves a whole wave's data at once when it can see that all of it is in bounds. Anything else, and
//! everything while a watcher follows lanes, goes through [`lane`], which alone reports faults.

// Guest memory and the JIT's planes are reached through raw pointers.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;
mod data;
mod lane;
mod spread;
mod wave;

use wavecheck_ir::{Access, Kind, Order, Origin, Printer, Space};
use wavecheck_jit::{Context, Handler, InstructionSet, Site, lanes_of};

use crate::event::Place;
use crate::machine::{Machine, Sharing};

pub(crate) fn handler(site: &Site, set: InstructionSet) -> Handler {
    if site.observed.is_some() {
        return any_instruction;
    } else if let Kind::Order(order) = site.kind {
        return order_handler(order);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(handler) = avx2::handler(site).filter(|_| set.has_avx2()) {
        return handler;
    }
    wave::handler(site, set).unwrap_or(any_instruction)
}

/// # Safety
///
/// `context` must be a handler's, from a worker's call to compiled code.
#[inline(always)]
unsafe fn parts<'a>(context: *mut Context) -> (&'a mut Context, &'a mut Machine<'a>) {
    // SAFETY: the worker points `host` at its machine, and touches neither until compiled code has returned.
    unsafe { (&mut *context, &mut *(*context).host.cast()) }
}

/// The `memory-order` check has several of these around each access, so the usual kinds each get a copy of the code.
fn order_handler(order: Order) -> Handler {
    macro_rules! handler_of {
        ($kind:pat) => {{
            unsafe extern "C" fn handler(raw: *mut Context, site: &Site, _: u64) {
                // SAFETY: this is a handler.
                let (_, machine) = unsafe { parts(raw) };
                if let (&Kind::Order(order @ $kind), false) = (&site.kind, machine.has_stopped()) {
                    machine.order(order);
                }
            }
            handler
        }};
    }
    match order {
        Order::Begin(_) => handler_of!(Order::Begin(_)),
        Order::Issue(_) => handler_of!(Order::Issue(_)),
        Order::Wait(..) => handler_of!(Order::Wait(..)),
        _ => handler_of!(Order::Invalidate(_) | Order::WriteBack | Order::Fence(_)),
    }
}

#[inline(never)]
unsafe extern "C" fn any_instruction(raw: *mut Context, site: &Site, mask: u64) {
    // SAFETY: this is a handler.
    let (context, machine) = unsafe { parts(raw) };
    if machine.has_stopped() {
        return;
    }
    if let Sharing::Locked(lock) = machine.sharing {
        let (_held, handler) = (lock.lock(), handler(site, machine.job.options.instruction_set));
        machine.sharing = Sharing::Alone;
        machine.update_care();
        // SAFETY: that is this site's handler.
        let (_, machine) = unsafe {
            handler(raw, site, mask);
            parts(raw)
        };
        machine.sharing = Sharing::Locked(lock);
        return machine.update_care();
    }
    let mut operands = Operands { context, site };
    match &site.kind {
        _ if site.observed.is_some() => machine.observe(site, mask, |index, lane| operands.get(index, lane)),
        Kind::Load(access) => lane::load(machine, &mut operands, access, mask),
        Kind::Store(access) => {
            lane::store(machine, &operands, access, mask);
            machine.end_store();
        }
        Kind::Atomic(access, _) => lane::update(machine, &mut operands, access, mask),
        Kind::StoreInFlight(access) => {
            let places = lanes_of(mask).map(|lane| machine.place(access, operands.address(lane)));
            let offsets = places
                .filter_map(|place| if let Place::Shared(offset) = place { Some(offset) } else { None })
                .collect();
            machine.issue_store(operands.get(2, 0) as u32, site.origin, offsets, access.bytes);
        }
        Kind::StoresLanded => machine.land_stores(operands.get(0, 0) as u32),
        Kind::LaneBarrier => machine.order_lanes(),
        Kind::Print(printer) => print(machine, &mut operands, &**printer, mask),
        Kind::Report(fault) => {
            let other = (site.operand_count() != 0).then(|| Origin(operands.get(0, 0)));
            machine.fault(fault, mask, site.origin, other);
        }
        other => machine.unsupported(format!("the device has no handler for {other:?}"), mask, site.origin),
    }
}

fn print(machine: &mut Machine, operands: &mut Operands, printer: &dyn Printer, mask: u64) {
    let (site, mut text) = (operands.site, Vec::new());
    for lane in lanes_of(mask) {
        let args: Vec<u64> = (0..site.operand_count()).map(|index| operands.get(index, lane)).collect();
        let mut read = |address| {
            let mut byte = [0];
            lane::read(machine, site, &Access::new(Space::Generic, 1), address, lane, &mut byte).map(|_| byte[0])
        };
        let result = printer.print(&args, &mut read, &mut text);
        operands.set(0, lane, result.into());
    }
    machine.print(text, mask, site.origin);
}

/// A handler's operands and results. Only a handler makes one, from its own context and site.
struct Operands<'a> {
    context: &'a mut Context,
    site: &'a Site,
}

impl Operands<'_> {
    #[inline]
    fn get(&self, index: usize, lane: usize) -> u64 {
        // SAFETY: see the type's comment.
        unsafe { self.site.operand(self.context, index, lane % 64) }
    }

    #[inline]
    fn address(&self, lane: usize) -> u64 {
        // SAFETY: see the type's comment.
        unsafe { self.site.address(self.context, lane % 64) }
    }

    #[inline]
    fn set(&mut self, index: usize, lane: usize, value: u64) {
        // SAFETY: see the type's comment.
        unsafe { self.site.set_result(self.context, index, lane % 64, value) }
    }
}
