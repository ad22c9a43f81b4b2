//! Memory instructions: an addressing, an action and a width, as in `global_load_b32`.
//!
//! The addressing follows from the encoding and its operands, so a row has only the rest.

use wavecheck_ir::{Op, Ty};

use crate::matrix::Transposition;
use crate::meanings::atomic::Atomic;
use crate::meanings::minifloat::{BF16, F16};

#[derive(Clone, Copy)]
pub struct Memory {
    pub transfer: Transfer,
    /// For an LDS instruction with two addresses: how many elements each unit of an offset is.
    pub pair_stride: Option<u32>,
}

#[derive(Clone, Copy)]
pub enum Transfer {
    Load(Width),
    Store(Width),
    Transposed(&'static Transposition),
    /// A load whose data goes to LDS.
    LoadToLds(Width),
    /// An asynchronous copy between global memory and each lane's own address in LDS.
    Copy {
        stores: bool,
        bytes: u32,
    },
    /// Takes one from the count of a barrier in LDS, once the wave's asynchronous loads have landed.
    ArriveAfterCopies,
    /// With `compared_first`, the first operand is the one that memory is compared with.
    Atomic {
        update: Atomic,
        ty: Ty,
        compared_first: bool,
    },
    /// Adds or subtracts the number of active lanes.
    CountLanes(Op),
    /// Moves the registers whose bits are set in M0.
    Block {
        stores: bool,
    },
    /// Converts `components` values of width `ty` from or to the buffer's format.
    Formatted {
        stores: bool,
        components: usize,
        ty: Ty,
        is_high: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: u32,
    pub is_signed: bool,
    /// Whether the high half of the register is meant, if only one half is.
    pub half: Option<bool>,
}

pub fn row(mnemonic: &str) -> Option<Memory> {
    if let Some(transposition) = Transposition::find(mnemonic) {
        return Some(Memory { transfer: Transfer::Transposed(transposition), pair_stride: None });
    } else if let Some(name) = mnemonic.strip_prefix("ds_") {
        return lds_row(name);
    }
    let units = ["global_", "cluster_", "flat_", "scratch_", "buffer_", "tbuffer_", "s_buffer_", "s_"];
    let (action, rest) = units.iter().find_map(|unit| mnemonic.strip_prefix(unit))?.split_once('_')?;
    let transfer = match (action, rest) {
        ("atomic", _) => atomic(rest)?,
        ("load" | "store", "block") => Transfer::Block { stores: action == "store" },
        ("load" | "store", _) if rest.contains("format") => formatted(action == "store", rest)?,
        ("load" | "store", _) if rest.starts_with("async_") => {
            Transfer::Copy { stores: action == "store", bytes: width(rest.rsplit('_').next()?)?.bytes }
        }
        ("load", _) if rest.starts_with("lds_") => Transfer::LoadToLds(width(&rest[4..])?),
        ("load", _) => Transfer::Load(width(rest)?),
        ("store", _) => Transfer::Store(width(rest)?),
        _ => return None,
    };
    Some(Memory { transfer, pair_stride: None })
}

fn lds_row(name: &str) -> Option<Memory> {
    let single = |transfer| Some(Memory { transfer, pair_stride: None });
    let (action, rest) = name.split_once('_').unwrap_or((name, ""));
    let pair_stride = [("2st64", 64), ("2addr_stride64", 64), ("2addr", 1), ("2", 1)]
        .into_iter()
        .find(|(mark, _)| {
            rest.starts_with(mark) || ["read", "write", "wrxchg"].iter().any(|it| action.strip_prefix(it) == Some(mark))
        })
        .map(|(_, stride)| stride);
    let element = if pair_stride.is_some() { rest.rsplit('_').next()? } else { rest };
    let transfer = match action {
        "atomic" if rest == "async_barrier_arrive_b64" => Transfer::ArriveAfterCopies,
        "atomic" => atomic(&rest.replace("_rtn", ""))?,
        "append" => return single(Transfer::CountLanes(Op::Add)),
        "consume" => return single(Transfer::CountLanes(Op::Sub)),
        "read" | "read2" | "read2st64" | "load" => Transfer::Load(width(element)?),
        "write" | "write2" | "write2st64" | "store" => Transfer::Store(width(element)?),
        "wrxchg" | "wrxchg2" | "wrxchg2st64" | "storexchg" => atomic(&format!("swap_{}", rest.rsplit('_').next()?))?,
        _ => atomic(&name.replace("_rtn", ""))?,
    };
    Some(Memory { transfer, pair_stride })
}

/// A size, with `d16` or `d16_hi` before or after it. An access with no address of its own says `addtid` too, and
/// one that a wave may then sleep on says `monitor`.
fn width(name: &str) -> Option<Width> {
    let mut words = name.split('_').filter(|word| !matches!(*word, "d16" | "hi" | "addtid" | "monitor"));
    let (bytes, is_signed) = match words.next()? {
        "ubyte" | "byte" | "u8" | "b8" => (1, false),
        "sbyte" | "i8" => (1, true),
        "ushort" | "short" | "u16" | "b16" => (2, false),
        "sshort" | "i16" => (2, true),
        "dword" | "b32" => (4, false),
        "dwordx2" | "b64" => (8, false),
        "dwordx3" | "b96" => (12, false),
        "dwordx4" | "b128" => (16, false),
        "dwordx8" | "b256" => (32, false),
        "dwordx16" | "b512" => (64, false),
        _ => return None,
    };
    words.next().is_none().then_some(Width {
        bytes,
        is_signed,
        half: name.contains("d16").then(|| name.contains("_hi")),
    })
}

fn formatted(stores: bool, name: &str) -> Option<Transfer> {
    let ty = if name.contains("d16") { Ty::I16 } else { Ty::I32 };
    Some(Transfer::Formatted { stores, components: name.rsplit('_').next()?.len(), ty, is_high: name.contains("_hi") })
}

/// An operation and a type. Before gfx11, those in global memory have `x2` for 64 bits and nothing for 32.
#[rustfmt::skip]
fn atomic(name: &str) -> Option<Transfer> {
    let is_type = |word: &str| word == "x2" || word.len() <= 4 && ["16", "32", "64"].iter().any(|bits| word.ends_with(bits));
    let (operation, kind) = name.rsplit_once('_').filter(|(_, last)| is_type(last)).unwrap_or((name, ""));
    let ty = if kind == "x2" || kind.ends_with("64") { Ty::I64 } else { Ty::I32 };
    let update = match (operation, kind) {
        ("pk_add", "f16") => Atomic::PairAdd(F16),
        ("pk_add", "bf16") => Atomic::PairAdd(BF16),
        ("add", "f32" | "f64") => Atomic::FloatAdd,
        ("min" | "min_num", "f32" | "f64") | ("fmin", _) => Atomic::Op(Op::FMin),
        ("max" | "max_num", "f32" | "f64") | ("fmax", _) => Atomic::Op(Op::FMax),
        ("cmpswap" | "cmpst" | "cmpstore", "f32" | "f64") | ("fcmpswap", _) => Atomic::ReplaceIfFloatEqual,
        ("min", "i32" | "i64") | ("smin", _) => Atomic::Op(Op::SMin),
        ("max", "i32" | "i64") | ("smax", _) => Atomic::Op(Op::SMax),
        ("min" | "umin", _) => Atomic::Op(Op::UMin),
        ("max" | "umax", _) => Atomic::Op(Op::UMax),
        ("cmpswap" | "cmpst" | "cmpstore", _) => Atomic::Op(Op::ReplaceIfEqual),
        ("swap", _) => Atomic::Op(Op::Replace),
        ("add", _) => Atomic::Op(Op::Add),
        ("sub", _) => Atomic::Op(Op::Sub),
        ("and", _) => Atomic::Op(Op::And),
        ("or", _) => Atomic::Op(Op::Or),
        ("xor", _) => Atomic::Op(Op::Xor),
        ("csub" | "sub_clamp", _) => Atomic::Op(Op::USubSat),
        ("rsub", _) => Atomic::ReverseSub,
        ("inc", _) => Atomic::Increment,
        ("dec", _) => Atomic::Decrement,
        ("cond_sub", _) => Atomic::SubIfEnough,
        ("wrap", _) => Atomic::SubOrAdd,
        ("mskor", _) => Atomic::MaskOr,
        ("barrier_arrive", _) => Atomic::Arrive,
        ("condxchg32", _) => Atomic::ReplaceMarkedWords,
        _ => return None,
    };
    Some(Transfer::Atomic { update, ty, compared_first: operation == "cmpst" })
}
