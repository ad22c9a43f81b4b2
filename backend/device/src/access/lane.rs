//! Memory accesses, one lane at a time.

use wavecheck_ir::Access;
use wavecheck_jit::{Site, lanes_of};

use super::Operands;
use crate::GarbageSource;
use crate::event::{Action, Event, Place};
use crate::machine::Machine;

type Data = [u8; Access::MAX_BYTES as usize];

pub(super) fn load(machine: &mut Machine, operands: &mut Operands, access: &Access, mask: u64) {
    // The result of a uniform load is defined even when no lane performs it.
    if operands.site.has_uniform_results() {
        (0..access.words()).for_each(|index| operands.set(index, 0, 0));
    }
    for lane in lanes_of(mask) {
        let mut data: Data = [0; _];
        let bytes = &mut data[..access.bytes as usize];
        if read(machine, operands.site, access, operands.address(lane), lane, bytes).is_none() {
            return;
        }
        for (index, &word) in data.as_chunks().0[..access.words()].iter().enumerate() {
            operands.set(index, lane, u32::from_le_bytes(word).into());
        }
    }
}

pub(super) fn read(
    machine: &mut Machine,
    site: &Site,
    access: &Access,
    address: u64,
    lane: usize,
    data: &mut [u8],
) -> Option<()> {
    let place = machine.place(access, address);
    let Some(length) = read_padded(machine, access, place, lane, data) else {
        if machine.forgives(place) {
            return Some(());
        }
        machine.refuse("reads", access.bytes, place, lane, site.origin);
        return None;
    };
    machine.watch(Event {
        action: Action::Load,
        atomic: access.atomic,
        place,
        bytes: length as u32,
        lane,
        origin: site.origin,
    });
    Some(())
}

/// Fills `data`, with garbage for as much as the access may overrun. Gives how many of the bytes are in bounds.
fn read_padded(machine: &mut Machine, access: &Access, place: Place, lane: usize, data: &mut [u8]) -> Option<usize> {
    if copy(machine, place, lane, data, false).is_some() {
        return Some(data.len());
    }
    let (extent, start) = (machine.extent(place), place.offset());
    let limit = extent.end.next_multiple_of(access.overrun_block.max(1).into());
    if machine.has_stopped() || !extent.contains(&start) || start + data.len() as u64 > limit {
        return None;
    }
    let length = (extent.end - start) as usize;
    copy(machine, place, lane, &mut data[..length], false)?;
    for (at, byte) in (extent.end..).zip(&mut data[length..]) {
        *byte = machine.job.garbage.byte(GarbageSource::Padding, at);
    }
    Some(length)
}

pub(super) fn store(machine: &mut Machine, operands: &Operands, access: &Access, mask: u64) {
    let (origin, length) = (operands.site.origin, access.bytes as usize);
    for lane in lanes_of(mask) {
        let (mut data, mut old): (Data, Data) = ([0; _], [0; _]);
        for (index, word) in data.as_chunks_mut().0[..access.words()].iter_mut().enumerate() {
            *word = (operands.get(2 + index, lane) as u32).to_le_bytes();
        }
        let place = machine.place(access, operands.address(lane));
        copy(machine, place, lane, &mut old[..length], false);
        if copy(machine, place, lane, &mut data[..length], true).is_none() {
            if machine.forgives(place) {
                continue;
            }
            return machine.refuse("writes", access.bytes, place, lane, origin);
        }
        let action = Action::Store { changes: old[..length] != data[..length] };
        machine.watch(Event { action, atomic: access.atomic, place, bytes: access.bytes, lane, origin });
    }
}

pub(super) fn update(machine: &mut Machine, operands: &mut Operands, access: &Access, mask: u64) {
    let (site, bytes) = (operands.site, access.bytes);
    let Some(function) = &site.function else { return };
    for lane in lanes_of(mask) {
        let place = machine.place(access, operands.address(lane));
        let (value, comparand) =
            (operands.get(2, lane), if site.operand_count() > 3 { operands.get(3, lane) } else { 0 });
        let change = |old: u64| function([old, value, comparand, 0]);
        let (mut data, mut length) = ([0; 8], bytes as usize);
        let old = match machine.host(place, bytes.into(), true) {
            Some(_) if place.offset() & u64::from(bytes - 1) != 0 => {
                let what = format!("an atomic update of {bytes} bytes at the misaligned address {:#x}", place.offset());
                return machine.unsupported(what, 1 << lane, site.origin);
            }
            // SAFETY: `host` has checked the bytes, and no other thread can reach them.
            Some(host) if bytes == 4 => unsafe {
                let old = host.cast::<u32>().read_unaligned().into();
                host.cast::<u32>().write_unaligned(change(old) as u32);
                old
            },
            None if machine.forgives(place) => {
                operands.set(0, lane, 0);
                continue;
            }
            _ => {
                let read = read_padded(machine, access, place, lane, &mut data[..length]);
                let old = u64::from_le_bytes(data);
                let mut new = change(old).to_le_bytes();
                let inside = read.filter(|&inside| new[inside..length] == data[inside..length]);
                match inside.filter(|&inside| copy(machine, place, lane, &mut new[..inside], true).is_some()) {
                    Some(inside) => length = inside,
                    None => return machine.refuse("updates", bytes, place, lane, site.origin),
                }
                old
            }
        };
        operands.set(0, lane, old);
        let bytes = length as u32;
        machine.watch(Event { action: Action::Update, atomic: true, place, bytes, lane, origin: site.origin });
    }
}

/// Moves `data` to or from the guest, if all of it is in bounds.
fn copy(machine: &mut Machine, place: Place, lane: usize, data: &mut [u8], writes: bool) -> Option<()> {
    let transfer = |host: *mut u8, data: &mut [u8]| {
        let (from, to) = if writes { (data.as_mut_ptr(), host) } else { (host, data.as_mut_ptr()) };
        // SAFETY: both callers below have had these bytes of guest memory checked.
        unsafe { std::ptr::copy_nonoverlapping(from, to, data.len()) }
    };
    let Place::Private(offset) = place else {
        transfer(machine.host(place, data.len() as u64, writes)?, data);
        return Some(());
    };
    let (memory, lanes) =
        (machine.private_up_to(offset.checked_add(data.len() as u64)?)?, machine.job.kernel.wave_size as usize);
    for (at, byte) in (offset as usize..).zip(data.chunks_mut(1)) {
        transfer(memory.wrapping_add((at / 4 * lanes + lane % lanes) * 4 + at % 4), byte);
    }
    Some(())
}
