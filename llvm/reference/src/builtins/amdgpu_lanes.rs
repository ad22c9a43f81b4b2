//! AMDGPU's intrinsics that cross lanes. What an inactive lane holds is unknown, since LLVM does not say.

use smallvec::smallvec;
use wavecheck_llvm_ir::{Flags, FloatPredicate, IntPredicate, RmwOp};

use super::Site;
use super::collective;
use super::reduction::{self, Operation, Span};
use crate::code::{Action, Scope};
use crate::run::meeting::Meeting;
use crate::values::integer;
use crate::values::scalar::{Row, Scalar};

builtins! { site;
    "ballot" => collective::ballot(site, 1, |meeting, lane| meeting.scalar(lane, 0).clone()),
    "icmp" => {
        let words = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];
        let (predicate, bits) = (IntPredicate::named(words.get(site.literal(2)?.checked_sub(32)? as usize)?)?, site.element(0)?.bits());
        collective::ballot(site, 2, move |meeting, lane| integer::compare(predicate, Flags::NONE, bits, meeting.scalar(lane, 0), meeting.scalar(lane, 1)))
    },
    "fcmp" => {
        let words = ["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true"];
        let (predicate, rules) = (FloatPredicate::named(words.get(site.literal(2)? as usize)?)?, site.rules()?);
        collective::ballot(site, 2, move |meeting, lane| rules.compare(predicate, meeting.scalar(lane, 0), meeting.scalar(lane, 1)))
    },
    "inverse.ballot" => wave(site, 1, |meeting, lane| smallvec![meeting.uniform(0).map_or(Scalar::Unknown, |mask| (mask >> lane & 1 == 1).into())]),
    // A lane that is off may be turned on for this, so only a quad that is all here is known.
    "wqm.vote" => wave(site, 1, |meeting, lane| {
        let vote = |other| if meeting.is_present(other) { meeting.scalar(other, 0).frozen(1) } else { Scalar::any(1) };
        smallvec![(lane & !3..=lane | 3).fold(false.into(), |any, other| Scalar::select(&any, &true.into(), &vote(other)))]
    }),
    "readfirstlane" => collective::first(site, 0),
    "readlane" => wave(site, 2, |meeting, _| meeting.from(meeting.uniform(1), 0)),
    "writelane" => wave(site, 3, |meeting, lane| match meeting.uniform(1).filter(|&target| target < meeting.size() as u64) {
        Some(target) if target != lane as u64 => meeting.row(lane, 2),
        Some(_) if meeting.present().all(|other| meeting.row(other, 0) == meeting.row(lane, 0)) => meeting.row(lane, 0),
        _ => meeting.unknown(0),
    }),
    "wave.shuffle" => collective::shuffle(site, Scope::Wave, 0, |_, source| source),
    "ds.bpermute" | "ds.bpermute.fi.b32" => {
        let reaches = reach(site);
        wave(site, 2, move |meeting, lane| meeting.from(addressed(meeting, lane).filter(|&source| reaches(lane, source as usize)), 1))
    },
    "ds.permute" => {
        let reaches = reach(site);
        wave(site, 2, move |meeting, lane| {
            let is_known = meeting.present().all(|source| addressed(meeting, source).is_some_and(|to| reaches(source, to as usize)));
            // Of several that send to one lane, the highest wins.
            match meeting.present().rfind(|&source| addressed(meeting, source) == Some(lane as u64)) {
                _ if !is_known => meeting.unknown(1),
                Some(source) => meeting.row(source, 1),
                None => smallvec![Scalar::Known(0)],
            }
        })
    },
    "ds.swizzle" => {
        let pattern = site.literal(1).filter(|&pattern| pattern < 0xc000)? as usize;
        wave(site, 1, move |meeting, lane| meeting.row(match pattern >> 15 {
            0 => lane & !31 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31,
            _ => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        }, 0))
    },
    "permlane16" | "permlanex16" => {
        let other_row = if site.name == "permlanex16" { 16 } else { 0 };
        wave(site, 4, move |meeting, lane| {
            let selectors = meeting.uniform(2 + lane % 16 / 8);
            meeting.from(selectors.map(|selectors| (lane & !15 ^ other_row) as u64 | selectors >> (4 * (lane % 8)) & 15), 1)
        })
    },
    "permlane16.var" | "permlanex16.var" => {
        let other_row = if site.name == "permlanex16.var" { 16 } else { 0 };
        wave(site, 3, move |meeting, lane| meeting.from(meeting.scalar(lane, 2).exact().map(|selector| (lane & !15 ^ other_row) as u64 | selector & 15), 1))
    },
    "permlane64" => wave(site, 1, |meeting, lane| meeting.row(if meeting.size() == 64 { lane ^ 32 } else { lane }, 0)),
    "permlane16.swap" | "permlane32.swap" => {
        let half = if site.name == "permlane16.swap" { 16 } else { 32 };
        wave(site, 2, move |meeting, lane| {
            let (first, second) = if lane & half == 0 { ((lane, 0), (lane ^ half, 0)) } else { ((lane ^ half, 1), (lane, 1)) };
            [first, second].into_iter().flat_map(|(from, operand)| if meeting.is_present(lane ^ half) { meeting.row(from, operand) } else { meeting.unknown(0) }).collect()
        })
    },
    "update.dpp" => dpp(site, 1),
    "mov.dpp" => dpp(site, 0),
    "mov.dpp8" => {
        let selectors = site.literal(1)? as usize;
        wave(site, 1, move |meeting, lane| meeting.row(lane & !7 | selectors >> (3 * (lane & 7)) & 7, 0))
    },
    "wave.reduce.add" | "wave.reduce.and" | "wave.reduce.or" | "wave.reduce.xor" | "wave.reduce.min" | "wave.reduce.max"
    | "wave.reduce.umin" | "wave.reduce.umax" | "wave.reduce.fmin" | "wave.reduce.fmax" | "wave.reduce.fadd" => {
        reduction::combine(site, Scope::Wave, 0, Operation::Update(RmwOp::named(site.name.rsplit('.').next()?)?), Span::All)
    },
    "set.inactive" => wave(site, 2, |meeting, lane| meeting.row(lane, usize::from(meeting.callers.is_some_and(|callers| callers >> lane & 1 == 0)))),
    "strict.wwm" | "wwm" => (site.shapes == [site.result.clone()]).then_some(Action::WholeWave(Vec::new())),
}

fn wave(site: &Site, count: usize, meaning: impl Fn(&Meeting, usize) -> Row + 'static) -> Option<Action> {
    site.meet(Scope::Wave, count, meaning)
}

/// The lane whose byte address a lane's first operand is.
fn addressed(meeting: &Meeting, lane: usize) -> Option<u64> {
    Some(meeting.scalar(lane, 0).exact()? / 4 % meeting.size() as u64)
}

/// Whether a permute gets from one lane to another. On gfx10 and gfx11, each half of a wave of 64 keeps to itself.
fn reach(site: &Site) -> impl Fn(usize, usize) -> bool + use<> {
    let is_split = matches!(site.setting.options.generation, 10 | 11);
    move |from, to| !is_split || from / 32 == to / 32
}

/// The source is operand `at`, after the old value if there is one. Its control, two masks and a flag follow.
fn dpp(site: &Site, at: usize) -> Option<Action> {
    let [control, rows, banks, gives_zero] = [1, 2, 3, 4].map(|nth| site.literal(at + nth).map(|value| value as usize));
    let (control, rows, banks, gives_zero) = (control?, rows?, banks?, gives_zero? != 0);
    dpp_source(control, 0, 64)?;
    wave(site, at + 1, move |meeting, lane| {
        let old = || if at == 1 { meeting.row(lane, 0) } else { meeting.unknown(0) };
        match dpp_source(control, lane, meeting.size()).flatten() {
            _ if rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 0 => old(),
            Some(source) if meeting.is_present(source) => meeting.row(source, at),
            // AMD's guides leave it open what the rows that a broadcast does not reach get.
            None if matches!(control, 0x142 | 0x143) => meeting.unknown(at),
            _ if gives_zero => old().iter().map(|_| Scalar::Known(0)).collect(),
            _ => old(),
        }
    })
}

/// The lane that a lane reads, if it is in range. `None` for a control that means nothing.
fn dpp_source(control: usize, lane: usize, size: usize) -> Option<Option<usize>> {
    let (row, column, by) = (lane & !15, lane & 15, control & 15);
    Some(match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + by < 16).then_some(lane + by),
        0x111..=0x11f => column.checked_sub(by).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - by) % 16),
        0x130 => (lane + 1 < size).then_some(lane + 1),
        0x134 => Some((lane + 1) % size),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + size - 1) % size),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + by),
        0x160..=0x16f => Some(lane ^ by),
        _ => return None,
    })
}
