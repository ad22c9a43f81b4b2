//! AMDGPU's intrinsics for ids and for integers, from the descriptions of the instructions that they give access to.

use smallvec::smallvec;
use wavecheck_llvm_ir::{CastOp, Flags};

use super::Site;
use crate::Region;
use crate::code::{Action, Scope, instruction};
use crate::memory::strength::Strength;
use crate::run::context::Id;
use crate::stop::{Cause, Misdeed, stop};
use crate::values::bits::regroup;
use crate::values::scalar::{Row, Scalar, lift_words, ones, signed};

builtins! { site;
    "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => site.id(Id::Local, Some(axis(site))),
    "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => site.id(Id::Group, Some(axis(site))),
    "wave.id" => site.id(Id::Wave, None),
    "wavefrontsize" => site.id(Id::WaveSize, None),
    "dispatch.ptr" => site.effect(|context, []| Ok(smallvec![context.group.dispatch.clone()])),
    "implicitarg.ptr" => site.effect(|context, []| Ok(smallvec![context.group.hidden.clone()])),
    "mbcnt.lo" | "mbcnt.hi" => {
        let first = if site.name.ends_with("lo") { 0 } else { 32 };
        site.effect(move |context, [mask, sum]| {
            let below = ones((context.id(Id::Lane, 0) as u32).saturating_sub(first));
            Ok(smallvec![lift_words([&mask[0], &sum[0]], |[mask, sum]| Scalar::Known((sum + u64::from((mask & below).count_ones())) & ones(32)))])
        })
    },
    "is.shared" | "is.private" => {
        let wanted = if site.name == "is.shared" { Region::Shared } else { Region::Private };
        site.effect(move |context, [pointer]| Ok(smallvec![match context.port.memory.with_provenance(&pointer[0], 0, 0) {
            Scalar::Pointer(pointer) => (context.port.memory.object(pointer.object).region == wanted).into(),
            Scalar::Known(0) => false.into(),
            other => Scalar::vague(&[&other]),
        }]))
    },
    "s.barrier" | "s.barrier.wait" => (site.shapes.is_empty() || site.literal(0) == Some(0xffff)).then_some(Action::Barrier(Scope::Group, Strength::RELAXED)),
    "s.barrier.signal" => site.nothing().filter(|_| site.literal(0) == Some(ones(32))),
    "wave.barrier" => Some(Action::Barrier(Scope::Wave, Strength::RELAXED)),
    // Only the lanes that go on are judged, and a launch has no helper lanes.
    "kill" | "wqm.demote" => site.effect(|_, [lives]| match lives[0].decided("whether a lane is killed")? {
        0 => stop(Cause::Killed),
        _ => Ok(Row::new()),
    }),
    "ps.live" | "live.mask" => site.words(|[]| 1),
    "endpgm" => site.stop(Cause::Killed),
    "addrspacecast.nonnull" => {
        let cast = instruction::cast(&site.setting, CastOp::AddrSpaceCast, Flags::NONE, site.shapes.first()?, &site.result);
        let Action::Effect(cast) = cast? else { return None };
        // Only a pointer to something is sure not to be null.
        Some(Action::Effect(Box::new(move |context, x| if matches!(x[0], [Scalar::Pointer(_)]) { cast(context, x) } else { Ok(Row::from_elem(Scalar::Unknown, x[0].len())) })))
    },
    "unreachable" => site.stop(Misdeed::Unreachable),
    "s.waitcnt" | "s.wait.loadcnt" | "s.wait.storecnt" | "s.wait.dscnt" | "s.wait.kmcnt" | "s.wait.expcnt"
    | "s.wait.samplecnt" | "s.wait.bvhcnt" | "s.nop" | "s.sleep" | "s.sleep.var" | "s.setprio" | "s.incperflevel"
    | "s.decperflevel" | "sched.barrier" | "sched.group.barrier" | "iglp.opt" | "s.dcache.inv" | "s.dcache.inv.vol"
    | "s.dcache.wb" | "s.dcache.wb.vol" | "buffer.wbinvl1" | "buffer.wbinvl1.vol" | "buffer.wbinvl1.sc" | "s.prefetch.data"
    | "s.buffer.prefetch.data" | "flat.prefetch" | "global.prefetch" | "s.setprio.inc.wg" | "s.ttracedata" | "s.ttracedata.imm"
    | "s.memtime" | "s.memrealtime" | "s.getpc" | "s.getreg" | "groupstaticsize" | "dispatch.id" | "queue.ptr"
    | "kernarg.segment.ptr" | "implicit.buffer.ptr" | "lds.kernel.id" | "dead" => site.nothing(),

    "ubfe" | "sbfe" => {
        let (bits, is_signed) = (site.int()?.bits, site.name == "sbfe");
        site.words(move |[value, offset, width]| {
            let (offset, width) = (offset as u32 % bits.min(64), width as u32 % bits.min(64));
            let moved = if is_signed { (signed(value, bits) >> offset) as u64 } else { value >> offset } & ones(width);
            if is_signed && width > 0 { signed(moved, width) as u64 } else { moved }
        }).filter(|_| bits == 32)
    },
    "sffbh" => site.words(|[value]| match value as i32 {
        0 | -1 => u64::MAX,
        value => (value ^ value >> 31).leading_zeros().into(),
    }),
    "mul.i24" => site.words(|[a, b]| (signed(a, 24) * signed(b, 24)) as u64),
    "mul.u24" => site.words(|[a, b]| (a & ones(24)) * (b & ones(24))),
    "mulhi.i24" => site.words(|[a, b]| ((signed(a, 24) * signed(b, 24)) >> 32) as u64),
    "mulhi.u24" => site.words(|[a, b]| ((a & ones(24)) * (b & ones(24))) >> 32),
    "alignbyte" => site.words(|[high, low, by]| (high << 32 | low) >> (8 * (by & 3))),
    "perm" => site.words(|[high, low, selectors]| {
        let byte = |nth: u64| (high << 32 | low) >> (8 * nth) & 0xff;
        bytewise(|nth| match selectors >> (8 * nth) & 0xff {
            selector @ ..8 => byte(selector),
            selector @ 8..12 => (byte(2 * (selector - 8) + 1) >> 7) * 0xff,
            12 => 0,
            _ => 0xff,
        })
    }),
    "lerp" => site.words(|[a, b, c]| bytewise(|nth| (field(a, nth, 8) + field(b, nth, 8) + (field(c, nth, 8) & 1)) >> 1)),
    "sad.u8" => site.words(|[a, b, sum]| sum.wrapping_add(differences(a, b, 8, false))),
    "sad.hi.u8" => site.words(|[a, b, sum]| sum.wrapping_add(differences(a, b, 8, false) << 16)),
    "sad.u16" => site.words(|[a, b, sum]| sum.wrapping_add(differences(a, b, 16, false))),
    "msad.u8" => site.words(|[a, b, sum]| sum.wrapping_add(differences(a, b, 8, true))),
    "qsad.pk.u16.u8" | "mqsad.pk.u16.u8" => {
        let is_masked = site.name.starts_with('m');
        site.words(move |[a, b, sums]| (0..4).map(|nth| ((field(sums, nth, 16) + differences(a >> (8 * nth), b, 8, is_masked)) & 0xffff) << (16 * nth)).sum())
    },
    "mqsad.u32.u8" => site.whole(|[a, b, sums]| {
        let sum = |(nth, sum)| lift_words([&a[0], &b[0], sum], |[a, b, sum]| Scalar::Known(sum.wrapping_add(differences(a >> (8 * nth), b, 8, true)) & ones(32)));
        (0..4).zip(sums).map(sum).collect()
    }),
    "bitop3" => site.words(|[a, b, c, table]| by_truth_table([a, b, c], table)),
    "s.bitreplicate" => uniform(site, |a| (0..32).map(|bit| (field(a, bit, 1) * 3) << (2 * bit)).sum()),
    "s.quadmask" => uniform(site, |a| (0..16).map(|quad| u64::from(field(a, quad, 4) != 0) << quad).sum()),
    "s.wqm" => uniform(site, |a| (0..16).map(|quad| (u64::from(field(a, quad, 4) != 0) * 15) << (4 * quad)).sum()),
    "prng.b32" => site.words(|[a]| a << 1 ^ if a >> 31 == 1 { 197 } else { 0 }),
    "cvt.pk.i16" => pair(site, |word| signed(word, 32).clamp(-0x8000, 0x7fff) as u64),
    "cvt.pk.u16" => pair(site, |word| word.min(0xffff)),
    "udot2" | "udot4" | "udot8" | "sdot2" | "sdot4" | "sdot8" => dot(site, [0, 1, 2, 3], [site.name.starts_with('s'); 3]),
    "sudot4" | "sudot8" => dot(site, [1, 3, 4, 5], [site.literal(0)? != 0, site.literal(2)? != 0, true]),
}

/// Each bit of the result is that bit of `table` which the operands' bits number. The first operand's counts four.
pub fn by_truth_table([a, b, c]: [u64; 3], table: u64) -> u64 {
    let term = |row: u64| {
        [(a, 4), (b, 2), (c, 1)]
            .iter()
            .fold(u64::MAX, |all, (word, bit)| all & if row & bit != 0 { *word } else { !word })
    };
    (0..8).filter(|row| table >> row & 1 == 1).fold(0, |any, row| any | term(row))
}

fn axis(site: &Site) -> u64 {
    site.name.bytes().last().map_or(0, |letter| (letter - b'x').into())
}

/// A function whose result is undefined unless all lanes give it the same operand.
fn uniform(site: &Site, meaning: fn(u64) -> u64) -> Option<Action> {
    site.meet(Scope::Wave, 1, move |meeting, _| {
        smallvec![meeting.uniform(0).map_or(Scalar::Unknown, |a| Scalar::Known(meaning(a)))]
    })
}

fn field(word: u64, nth: u32, width: u32) -> u64 {
    word >> (nth * width) & ones(width)
}

fn bytewise(byte: impl Fn(u32) -> u64) -> u64 {
    (0..4).map(|nth| byte(nth) << (8 * nth)).sum()
}

/// The sum of absolute differences. With a mask, a field that is zero in `b` does not count.
fn differences(a: u64, b: u64, width: u32, is_masked: bool) -> u64 {
    let pairs = (0..32 / width).map(|nth| (field(a, nth, width), field(b, nth, width)));
    pairs.filter(|&(_, b)| !is_masked || b != 0).map(|(a, b)| a.abs_diff(b)).sum()
}

fn pair(site: &Site, narrow: fn(u64) -> u64) -> Option<Action> {
    site.whole(move |halves: [_; 2]| {
        halves.iter().map(|half| lift_words([&half[0]], |[word]| Scalar::Known(narrow(word) & 0xffff))).collect()
    })
}

/// `places` are those of the two vectors, the sum and the flag for clamping, and `signs` are for the first three.
fn dot(site: &Site, places: [usize; 4], signs: [bool; 3]) -> Option<Action> {
    let (count, clamps) = (site.name.chars().last()?.to_digit(10)?, site.literal(places[3])? != 0);
    let widths = [site.element(places[0])?.bits(), site.element(places[1])?.bits(), site.element(places[2])?.bits()];
    let read = move |word, width, nth: usize| if signs[nth] { signed(word, width) } else { word as i64 };
    Some(Action::Whole(Box::new(move |x| {
        let [a, b, sum] = [0, 1, 2].map(|nth| regroup(x[places[nth]], widths[nth], 32).remove(0));
        Ok(smallvec![lift_words([&a, &b, &sum], |[a, b, sum]| {
            let term =
                |nth| read(field(a, nth, 32 / count), 32 / count, 0) * read(field(b, nth, 32 / count), 32 / count, 1);
            let total = (0..count).map(term).sum::<i64>() + read(sum, 32, 2);
            let (least, most) = if signs[2] { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
            Scalar::Known(if clamps { total.clamp(least, most) } else { total } as u64 & ones(32))
        })])
    })))
}
