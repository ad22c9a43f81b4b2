//! AMDGPU's own operations: their operands, and the processors that have them.

use wavecheck_toolchain::{Build, Target};

use crate::tree::{Kind, Node};
use crate::types::Type;

pub struct Intrinsic {
    /// After `llvm.`, with its type suffixes.
    pub name: &'static str,
    pub result: Type,
    pub operands: &'static [Slot],
    /// How the names of the processors that have it start.
    processors: &'static str,
}

#[derive(Clone, Copy)]
pub enum Slot {
    /// A child of the node.
    Value(Type),
    /// A constant of this type under this limit, from the node's immediate.
    Below(Type, u64),
    /// An `i32` constant, one of these.
    Among(&'static [u32]),
}

use Slot::{Among, Below, Value};

const I32: Type = Type::I32;
const I64: Type = Type::int(64);
const F16: Type = Type::float(16);
const F32: Type = Type::float(32);
const F64: Type = Type::float(64);
const PAIR: Type = Type::int(16).times(2);
const WORD: Slot = Value(I32);
const SINGLE: Slot = Value(F32);
const FLAG: Slot = Below(Type::BOOL, 2);
/// Every wave of the launch has these lanes.
const LANE: Slot = Below(I32, 16);
/// Permutations of quads, shifts and rotations of rows, and mirrors.
const DPP: Slot = Among(&[0x1b, 0xb1, 0x4e, 0x00, 0x101, 0x104, 0x111, 0x112, 0x118, 0x121, 0x127, 0x140, 0x141]);
const DPP_MASK: Slot = Among(&[15, 15, 15, 10, 5, 1]);
/// The compiler's choice, or a loop.
const STRATEGY: Slot = Among(&[0, 1]);

const ALL: &str = "gfx8 gfx9 gfx10 gfx11 gfx120";
const SINCE_9: &str = "gfx9 gfx10 gfx11 gfx120";
const SINCE_10: &str = "gfx10 gfx11 gfx120";
const OLD_DOTS: &str = "gfx906 gfx908 gfx90a gfx94 gfx95 gfx103";
const DOTS: &str = "gfx906 gfx908 gfx90a gfx94 gfx95 gfx103 gfx11 gfx120";

const fn row(name: &'static str, result: Type, operands: &'static [Slot], processors: &'static str) -> Intrinsic {
    Intrinsic { name, result, operands, processors }
}

/// Those whose result depends only on the lane's own operands.
pub const IN_LANE: &[Intrinsic] = &[
    row("amdgcn.ubfe.i32", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.sbfe.i32", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.ubfe.i32", I32, &[WORD, Below(I32, 33), Below(I32, 33)], ALL),
    row("amdgcn.sbfe.i32", I32, &[WORD, Below(I32, 33), Below(I32, 33)], ALL),
    row("amdgcn.mul.u24.i32", I32, &[WORD, WORD], ALL),
    row("amdgcn.mul.i24.i32", I32, &[WORD, WORD], ALL),
    row("amdgcn.mulhi.u24", I32, &[WORD, WORD], ALL),
    row("amdgcn.mulhi.i24", I32, &[WORD, WORD], ALL),
    row("amdgcn.sffbh.i32", I32, &[WORD], ALL),
    row("amdgcn.alignbyte", I32, &[WORD, WORD, Below(I32, 4)], ALL),
    row("amdgcn.perm", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.perm", I32, &[WORD, WORD, Among(&[0x0c04_0d00, 0x0706_0100, 0x0b0a_0908, 0x0c0c_0501])], ALL),
    row("amdgcn.lerp", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.sad.u8", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.sad.hi.u8", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.sad.u16", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.msad.u8", I32, &[WORD, WORD, WORD], ALL),
    row("amdgcn.qsad.pk.u16.u8", I64, &[Value(I64), WORD, Value(I64)], ALL),
    row("amdgcn.udot4", I32, &[WORD, WORD, WORD, FLAG], DOTS),
    row("amdgcn.udot8", I32, &[WORD, WORD, WORD, FLAG], DOTS),
    row("amdgcn.sdot4", I32, &[WORD, WORD, WORD, FLAG], OLD_DOTS),
    row("amdgcn.sdot8", I32, &[WORD, WORD, WORD, FLAG], OLD_DOTS),
    row("amdgcn.udot2", I32, &[Value(PAIR), Value(PAIR), WORD, FLAG], OLD_DOTS),
    row("amdgcn.sdot2", I32, &[Value(PAIR), Value(PAIR), WORD, FLAG], OLD_DOTS),
    row("amdgcn.sudot4", I32, &[FLAG, WORD, FLAG, WORD, WORD, FLAG], "gfx11 gfx120"),
    row("amdgcn.cvt.pk.i16", PAIR, &[WORD, WORD], ALL),
    row("amdgcn.cvt.pk.u16", PAIR, &[WORD, WORD], ALL),
    row("amdgcn.cvt.pknorm.i16", PAIR, &[SINGLE, SINGLE], ALL),
    row("amdgcn.cvt.pknorm.u16", PAIR, &[SINGLE, SINGLE], ALL),
    row("amdgcn.cvt.pkrtz", F16.times(2), &[SINGLE, SINGLE], ALL),
    row("amdgcn.cvt.pk.u8.f32", I32, &[SINGLE, WORD, WORD], ALL),
    row("amdgcn.cvt.off.f32.i4", F32, &[WORD], ALL),
    row("amdgcn.fmed3.f32", F32, &[SINGLE, SINGLE, SINGLE], ALL),
    row("amdgcn.fmed3.f16", F16, &[Value(F16), Value(F16), Value(F16)], SINCE_9),
    row("amdgcn.fmul.legacy", F32, &[SINGLE, SINGLE], ALL),
    row("amdgcn.fract.f16", F16, &[Value(F16)], ALL),
    row("amdgcn.fract.f32", F32, &[SINGLE], ALL),
    row("amdgcn.fract.f64", F64, &[Value(F64)], ALL),
    row("amdgcn.frexp.mant.f32", F32, &[SINGLE], ALL),
    row("amdgcn.frexp.mant.f64", F64, &[Value(F64)], ALL),
    row("amdgcn.frexp.exp.i32.f32", I32, &[SINGLE], ALL),
    row("amdgcn.frexp.exp.i16.f16", Type::int(16), &[Value(F16)], ALL),
    row("amdgcn.class.f32", Type::BOOL, &[SINGLE, WORD], ALL),
    row("amdgcn.class.f16", Type::BOOL, &[Value(F16), Below(I32, 1024)], ALL),
    row("amdgcn.rcp.f32", F32, &[SINGLE], ALL),
    row("amdgcn.rsq.f32", F32, &[SINGLE], ALL),
    row("amdgcn.cubema", F32, &[SINGLE, SINGLE, SINGLE], ALL),
    row("amdgcn.cubeid", F32, &[SINGLE, SINGLE, SINGLE], ALL),
    row("amdgcn.cubesc", F32, &[SINGLE, SINGLE, SINGLE], ALL),
    row("amdgcn.cubetc", F32, &[SINGLE, SINGLE, SINGLE], ALL),
    row("amdgcn.fma.legacy", F32, &[SINGLE, SINGLE, SINGLE], "gfx103 gfx11 gfx120"),
    row("amdgcn.fdot2", F32, &[Value(F16.times(2)), Value(F16.times(2)), SINGLE, FLAG], DOTS),
    row("amdgcn.sudot8", I32, &[FLAG, WORD, FLAG, WORD, WORD, FLAG], "gfx11 gfx120"),
    row("amdgcn.mqsad.pk.u16.u8", I64, &[Value(I64), WORD, Value(I64)], ALL),
    row("amdgcn.bitop3.i32", I32, &[WORD, WORD, WORD, Below(I32, 256)], "gfx95"),
    row("amdgcn.prng.b32", I32, &[WORD], "gfx95"),
];

/// Those that see other lanes, and so depend on the size of the wave and on which lanes run together.
pub const ACROSS_LANES: &[Intrinsic] = &[
    row("amdgcn.readfirstlane.i32", I32, &[WORD], ALL),
    row("amdgcn.readfirstlane.i64", I64, &[Value(I64)], ALL),
    row("amdgcn.readfirstlane.i16", Type::int(16), &[Value(Type::int(16))], ALL),
    row("amdgcn.readfirstlane.f32", F32, &[SINGLE], ALL),
    row("amdgcn.readlane.i32", I32, &[WORD, LANE], ALL),
    row("amdgcn.readlane.f16", F16, &[Value(F16), LANE], ALL),
    row("amdgcn.readlane.f64", F64, &[Value(F64), LANE], ALL),
    row("amdgcn.writelane.i32", I32, &[Below(I32, 200), LANE, WORD], ALL),
    row("amdgcn.ballot.i64", I64, &[Value(Type::BOOL)], ALL),
    row("amdgcn.mbcnt.lo", I32, &[WORD, WORD], ALL),
    row("amdgcn.mbcnt.hi", I32, &[WORD, WORD], ALL),
    row("amdgcn.ds.bpermute", I32, &[WORD, WORD], ALL),
    row("amdgcn.ds.swizzle", I32, &[WORD, Among(&[0x801b, 0x80b1, 0x041f, 0x101f, 0x0078])], ALL),
    row("amdgcn.update.dpp.i32", I32, &[WORD, WORD, DPP, DPP_MASK, DPP_MASK, FLAG], ALL),
    row("amdgcn.update.dpp.i32", I32, &[Among(&[0, 0, 1, u32::MAX]), WORD, DPP, DPP_MASK, DPP_MASK, FLAG], ALL),
    row("amdgcn.update.dpp.f32", F32, &[SINGLE, SINGLE, DPP, DPP_MASK, DPP_MASK, FLAG], ALL),
    row("amdgcn.update.dpp.i64", I64, &[Value(I64), Value(I64), DPP, DPP_MASK, DPP_MASK, FLAG], ALL),
    row("amdgcn.mov.dpp8.i32", I32, &[WORD, Below(I32, 1 << 24)], SINCE_10),
    row(
        "amdgcn.permlane16.i32",
        I32,
        &[WORD, WORD, Below(I32, 1 << 31), Below(I32, 65), Below(Type::BOOL, 1), FLAG],
        SINCE_10,
    ),
    row("amdgcn.wave.reduce.umin.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.max.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.add.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.xor.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.and.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.add.i64", I64, &[Value(I64), STRATEGY], ALL),
    row("amdgcn.wave.reduce.min.i64", I64, &[Value(I64), STRATEGY], ALL),
    row("amdgcn.wave.reduce.xor.i64", I64, &[Value(I64), STRATEGY], ALL),
    row("amdgcn.wave.reduce.or.i32", I32, &[WORD, STRATEGY], ALL),
    row("amdgcn.wave.reduce.umax.i64", I64, &[Value(I64), STRATEGY], ALL),
    row("amdgcn.wave.reduce.fmax.f32", F32, &[SINGLE, STRATEGY], ALL),
    row("amdgcn.ds.permute", I32, &[WORD, WORD], ALL),
    row(
        "amdgcn.permlanex16.i32",
        I32,
        &[WORD, WORD, Below(I32, 1 << 31), Below(I32, 65), Below(Type::BOOL, 1), FLAG],
        SINCE_10,
    ),
    row("amdgcn.permlane16.var", I32, &[WORD, WORD, WORD, Below(Type::BOOL, 1), FLAG], "gfx120"),
    row(WHOLE_WAVE, I32, &[WORD, DPP], ALL),
];

const CDNA: &str = "gfx908 gfx90a gfx94 gfx95";
/// These hold a matrix differently in a wave of 64, which the rows do not have.
const RDNA3: &str = "gfx11";
const RDNA4: &str = "gfx120";
const ZERO: Slot = Among(&[0]);
/// How the lanes of the second factor are swizzled.
const PATTERN: Slot = Among(&[0, 0, 0, 1, 2, 3, 4, 7]);

macro_rules! mfma {
    ($name:literal, $factor:expr, $result:expr, $processors:expr) => {
        mfma!($name, $factor, $result, $processors, PATTERN)
    };
    ($name:literal, $factor:expr, $result:expr, $processors:expr, $pattern:expr) => {
        row($name, $result, &[Value($factor), Value($factor), Value($result), ZERO, ZERO, $pattern], $processors)
    };
}

macro_rules! wmma {
    ($name:literal, signed $factor:expr, $result:expr, $processors:expr) => {
        row($name, $result, &[FLAG, Value($factor), FLAG, Value($factor), Value($result), FLAG], $processors)
    };
    ($name:literal, $factor:expr, $result:expr, $processors:expr) => {
        row($name, $result, &[Value($factor), Value($factor), Value($result)], $processors)
    };
}

/// Matrix products. The children of each are its two factors and its addend.
pub const MATRIX: &[Intrinsic] = &[
    mfma!("amdgcn.mfma.i32.4x4x4i8", I32, I32.times(4), CDNA),
    mfma!("amdgcn.mfma.i32.16x16x4i8", I32, I32.times(16), CDNA),
    mfma!("amdgcn.mfma.i32.16x16x32.i8", I64, I32.times(4), "gfx94 gfx95"),
    mfma!("amdgcn.mfma.f32.4x4x1f32", F32, F32.times(4), CDNA),
    mfma!("amdgcn.mfma.f32.16x16x4f32", F32, F32.times(4), CDNA),
    mfma!("amdgcn.mfma.f32.32x32x2f32", F32, F32.times(16), CDNA),
    mfma!("amdgcn.mfma.f32.16x16x16f16", F16.times(4), F32.times(4), CDNA),
    mfma!("amdgcn.mfma.f64.16x16x4f64", F64, F64.times(4), "gfx90a gfx94 gfx95", ZERO),
    wmma!("amdgcn.wmma.i32.16x16x16.iu8.v8i32.v4i32", signed I32.times(4), I32.times(8), RDNA3),
    wmma!("amdgcn.wmma.i32.16x16x16.iu4.v8i32.v2i32", signed I32.times(2), I32.times(8), RDNA3),
    wmma!("amdgcn.wmma.f32.16x16x16.f16.v8f32.v16f16", F16.times(16), F32.times(8), RDNA3),
    wmma!("amdgcn.wmma.i32.16x16x16.iu8.v8i32.v2i32", signed I32.times(2), I32.times(8), RDNA4),
    wmma!("amdgcn.wmma.i32.16x16x16.iu4.v8i32.i32", signed I32, I32.times(8), RDNA4),
    wmma!("amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16", F16.times(8), F32.times(8), RDNA4),
];

/// It stands for one step of a scan, in which the inactive lanes take part with zeros.
pub const WHOLE_WAVE: &str = "amdgcn.strict.wwm.i32";

impl Intrinsic {
    /// The types of a node's children.
    pub fn children(&self) -> impl Iterator<Item = Type> {
        self.operands.iter().filter_map(|slot| if let Value(ty) = slot { Some(*ty) } else { None })
    }

    /// Whether one matrix product's result can be the other's addend, on the same processors.
    pub fn chains_with(&self, other: &Intrinsic) -> bool {
        (self.result, self.processors) == (other.result, other.processors)
    }

    /// Whether both halves of a wave must hold the same factors.
    pub fn repeats_factors(&self) -> bool {
        self.processors == RDNA3
    }

    /// The row that an operation was made from.
    pub fn of(node: &Node) -> Option<&'static Intrinsic> {
        let Kind::Op(name, _) = node.kind else { return None };
        let fits = |row: &&Intrinsic| row.name == name && row.children().count() == node.children.len();
        IN_LANE.iter().chain(ACROSS_LANES).chain(MATRIX).find(fits)
    }
}

pub fn is_matrix(node: &Node) -> bool {
    matches!(node.kind, Kind::Op(name, _) if MATRIX.iter().any(|row| row.name == name))
}

/// Whether a node is for AMDGPU alone.
pub fn is_special(node: &Node) -> bool {
    matches!(node.kind, Kind::Op(name, _) if name.starts_with("amdgcn."))
        || matches!(node.kind, Kind::Buffered(_) | Kind::Bfloat(_))
}

/// Whether a build can compile a node.
pub fn is_available(node: &Node, build: &Build) -> bool {
    // Older releases spell intrinsics in other ways, and lack some flags.
    let is_recent = build.llvm.major() >= 22;
    if let Kind::Message(message) = node.kind {
        // The host runs a work-item until it meets a barrier, so none can wait there for another.
        return !matches!(build.target, Target::Host | Target::Vulkan)
            && (is_recent || message.route.scope != "cluster");
    }
    match &build.target {
        Target::Vulkan if !suits_shaders(node) => false,
        _ if !is_special(node) => {
            is_recent || !matches!(node.kind, Kind::Flagged(_) | Kind::Op("minimumnum" | "maximumnum", _))
        }
        _ if is_matrix(node) && build.gpu().is_some_and(|gpu| gpu.wave64) => false,
        Target::Amdgpu(gpu) if is_recent => {
            Intrinsic::of(node).map_or(ALL, |row| row.processors).split(' ').any(|it| gpu.processor.starts_with(it))
        }
        _ => false,
    }
}

/// A shader has no pointers or function pointers, no irreducible control flow, and only the types of HLSL.
fn suits_shaders(node: &Node) -> bool {
    let is_known = |child: &Node| matches!(child.ty.bits, 0 | 1 | 16 | 32 | 64) && child.ty.lanes <= 4;
    let is_reducible = |(index, block): (usize, &Node)| block.targets().iter().all(|&to| to == 0 || to > index);
    node.children.iter().all(is_known)
        && match node.kind {
            Kind::Graph => node.children.iter().enumerate().all(is_reducible),
            Kind::Call { .. } => node.children.len() == 2,
            Kind::Element(_) | Kind::SetElement(_) | Kind::Exchange { .. } => false,
            Kind::SharedAtomic(_) | Kind::OwnAtomic(_) | Kind::Accumulate(_) => false,
            _ => true,
        }
}
