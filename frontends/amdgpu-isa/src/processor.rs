//! The table of processors: the instruction set of each, and the features of each set.

use crate::feature::Feature::{self, *};
use crate::feature::Features;

/// A family of encodings, with a table of opcodes. It decides where fields lie, and nothing about what they mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Generation {
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    pub const ALL: [Self; 5] = [Self::Gfx8, Self::Gfx9, Self::Gfx10, Self::Gfx11, Self::Gfx12];

    pub fn name(self) -> &'static str {
        ["gfx8", "gfx9", "gfx10", "gfx11", "gfx12"][self as usize]
    }

    pub fn instruction_sets(self) -> impl Iterator<Item = InstructionSet> {
        InstructionSet::ALL.into_iter().filter(move |set| set.generation() == self)
    }
}

const GCN: Features = Features::NONE
    .with(&[NamedHighSgprs, DppAcrossRows, ScalarOffsetModes, FlatOvertakes, IeeeMode])
    .with(&[DppMovesShiftedValue, CountedSgprs, ManualWaitStates]);
const GCN3: Features = GCN
    .with(&[TrapBaseSgprs, PlainAddCarries, NarrowSdwa, ExtremesKeepSubnormals, UnsignedScalarOffsets])
    .with(&[LdsLimitInM0, FlatScratchOffset, ElementSizeField]);
const GCN5: Features = GCN.with(&[ApertureOperands, ApertureRegister, MergedShaders, LateM0]);
const CDNA2: Features = GCN5.with(&[UnifiedRegisters, AlignedTuples, DppRowShare, PackedIds]);
const CDNA3: Features = CDNA2.with(&[ArchitectedScratch, ScopeBits, FasterMatrices, OverlappedValu]);
const RDNA1: Features = Features::NONE
    .with(&[Wave32, WaveInHalves, LongLiterals, DppRowShare, DppFetchInactive, KeepsOtherHalf, ScratchWithNoAddress])
    .with(&[RangeCheckModes, UnifiedFormats, StoreCounter, IeeeMode, ApertureRegister, FlatScratchRegisters])
    .with(&[ApertureOperands, MergedShaders, DppMovesShiftedValue]);
const RDNA2: Features = RDNA1.with(&[CycleCounter]);
const RDNA3: Features = RDNA2
    .with(&[NullBeforeM0, True16, PackedInlineInBothHalves, ArchitectedScratch, SwizzleSizes, FewerFormats])
    .with(&[DeallocatesVgprs, PackedIds, RepeatedFactors, PermlaneMissesExec, LateMaskReads])
    .without(&[ScratchWithNoAddress, DppMovesShiftedValue]);
const RDNA4: Features = RDNA3
    .with(&[ByteSelect, SignedOffsets, AppendWithoutM0, WideCycleCounter, SchedulingMode, IdsInTrapRegisters])
    .with(&[CachedSgprs, ScopeField])
    .without(&[
        WaveInHalves,
        IeeeMode,
        ApertureRegister,
        FlatScratchRegisters,
        CycleCounter,
        RepeatedFactors,
        LateMaskReads,
    ]);
const CDNA5: Features = RDNA4
    .with(&[OnlyWave32, AlignedTuples, VgprBanks, WideLiterals, LongDuals, WidePackedOpcodes, PackedScalarsRepeat])
    .with(&[ScaledOffsets, LanesInFlatScratch, WideDescriptors, Tensors, TranslationCounter, DeepWmma, Clusters])
    .without(&[CachedSgprs, MergedShaders]);

/// Declares each instruction set, with its generation, the KiB of LDS that a work-group can have, and its features.
macro_rules! instruction_sets {
    ($($name:ident: $generation:ident, $lds:literal, $features:expr;)*) => {
        /// The opcodes and features that some processors share, named for the first of them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum InstructionSet { $($name,)* }

        const SETS: &[(Generation, u32, Features)] = &[$((Generation::$generation, $lds, $features),)*];

        impl InstructionSet {
            pub const ALL: [Self; SETS.len()] = [$(Self::$name,)*];
        }
    };
}

instruction_sets! {
    Gfx801: Gfx8, 64, GCN3.with(&[UnpackedD16]);
    Gfx810: Gfx8, 64, GCN3;
    Gfx900: Gfx9, 64, GCN5;
    Gfx904: Gfx9, 64, GCN5;
    Gfx906: Gfx9, 64, GCN5;
    Gfx908: Gfx9, 64, GCN5.with(&[FlushingAtomicAdd]);
    Gfx90a: Gfx9, 64, CDNA2.with(&[FlushingAtomicAdd, FlushingMatrices]);
    Gfx942: Gfx9, 64, CDNA3.with(&[FnuzFloats]);
    Gfx950: Gfx9, 160, CDNA3.with(&[WiderMatrices]);
    Gfx1010: Gfx10, 64, RDNA1.with(&[Rdna1Errata, PermlaneMissesExec]);
    Gfx1011: Gfx10, 64, RDNA1.with(&[Rdna1Errata, PermlaneMissesExec]);
    Gfx1013: Gfx10, 64, RDNA1.with(&[Rdna1Errata, PermlaneMissesExec]);
    Gfx1030: Gfx10, 64, RDNA2;
    Gfx1100: Gfx11, 64, RDNA3.with(&[LateTranscendentals]);
    Gfx1150: Gfx11, 64, RDNA3;
    Gfx1170: Gfx11, 64, RDNA3.with(&[ByteSelect]).without(&[IeeeMode, RepeatedFactors]);
    Gfx1200: Gfx12, 64, RDNA4;
    Gfx1250: Gfx12, 320, CDNA5.with(&[SetregClobbersBanks]);
    Gfx1251: Gfx12, 320, CDNA5;
}

use InstructionSet::*;

impl InstructionSet {
    pub fn name(self) -> &'static str {
        PROCESSORS.iter().find(|processor| processor.set == self).map_or("", |processor| processor.name)
    }

    pub fn generation(self) -> Generation {
        SETS[self as usize].0
    }

    /// The most LDS that one work-group can have.
    pub fn lds_bytes(self) -> u32 {
        SETS[self as usize].1 << 10
    }

    pub fn vgprs(self) -> u16 {
        if self.has(VgprBanks) { 1024 } else { 256 }
    }

    pub fn has(self, feature: Feature) -> bool {
        SETS[self as usize].2.has(feature)
    }

    /// The letter that stands for this set in its generation's table.
    pub fn letter(self) -> char {
        char::from(b'a' + self.generation().instruction_sets().take_while(|&set| set != self).count() as u8)
    }

    /// The name under which most sets know the instruction that this one calls `mnemonic`.
    pub fn usual_name(self, mnemonic: &str) -> &str {
        match mnemonic {
            "s_get_pc_i64" => "s_getpc_b64",
            "s_set_pc_i64" => "s_setpc_b64",
            "s_swap_pc_i64" => "s_swappc_b64",
            "s_call_i64" => "s_call_b64",
            _ if !self.has(PlainAddCarries) => mnemonic,
            "v_add_u32" => "v_add_co_u32",
            "v_sub_u32" => "v_sub_co_u32",
            "v_subrev_u32" => "v_subrev_co_u32",
            "v_addc_u32" => "v_addc_co_u32",
            "v_subb_u32" => "v_subb_co_u32",
            "v_subbrev_u32" => "v_subbrev_co_u32",
            _ => mnemonic,
        }
    }

    /// The target with the wave size that compilers choose unless told otherwise.
    pub fn usual_target(self) -> Target {
        Target { set: self, wave64: !self.has(Wave32) }
    }
}

/// A processor, or a generic target, as a code object names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// The `EF_AMDGPU_MACH` field of the ELF header's flags.
    pub machine: u8,
    pub set: InstructionSet,
    /// What it has beyond its set's features. None of it changes what an instruction means.
    own: Features,
}

impl Processor {
    pub fn from_name(name: &str) -> Option<Self> {
        PROCESSORS.iter().copied().find(|processor| processor.name == name)
    }

    pub fn has(self, feature: Feature) -> bool {
        self.set.has(feature) || self.own.has(feature)
    }

    const fn with(self, features: &[Feature]) -> Self {
        Self { own: self.own.with(features), ..self }
    }

    pub fn from_machine(machine: u8) -> Option<Self> {
        PROCESSORS.iter().copied().find(|processor| processor.machine == machine)
    }
}

const fn processor(name: &'static str, machine: u8, set: InstructionSet) -> Processor {
    Processor { name, machine, set, own: Features::NONE }
}

const PROCESSORS: &[Processor] = &[
    processor("gfx801", 0x28, Gfx801),
    processor("gfx802", 0x29, Gfx801),
    processor("gfx803", 0x2a, Gfx801),
    processor("gfx805", 0x3c, Gfx801),
    processor("gfx810", 0x2b, Gfx810),
    processor("gfx900", 0x2c, Gfx900),
    processor("gfx902", 0x2d, Gfx900),
    processor("gfx904", 0x2e, Gfx904),
    processor("gfx906", 0x2f, Gfx906),
    processor("gfx908", 0x30, Gfx908),
    processor("gfx909", 0x31, Gfx900),
    processor("gfx90a", 0x3f, Gfx90a),
    processor("gfx90c", 0x32, Gfx900),
    processor("gfx942", 0x4c, Gfx942),
    processor("gfx940", 0x40, Gfx942),
    processor("gfx941", 0x4b, Gfx942),
    processor("gfx950", 0x4f, Gfx950),
    processor("gfx1010", 0x33, Gfx1010),
    processor("gfx1011", 0x34, Gfx1011),
    processor("gfx1012", 0x35, Gfx1011),
    processor("gfx1013", 0x42, Gfx1013),
    processor("gfx1030", 0x36, Gfx1030),
    processor("gfx1031", 0x37, Gfx1030),
    processor("gfx1032", 0x38, Gfx1030),
    processor("gfx1033", 0x39, Gfx1030),
    processor("gfx1034", 0x3e, Gfx1030),
    processor("gfx1035", 0x3d, Gfx1030),
    processor("gfx1036", 0x45, Gfx1030),
    processor("gfx1100", 0x41, Gfx1100).with(&[SixteenFirstSgprs]),
    processor("gfx1101", 0x46, Gfx1100),
    processor("gfx1102", 0x47, Gfx1100).with(&[SixteenFirstSgprs]),
    processor("gfx1103", 0x44, Gfx1100),
    processor("gfx1150", 0x43, Gfx1150),
    processor("gfx1151", 0x4a, Gfx1150),
    processor("gfx1152", 0x55, Gfx1150),
    processor("gfx1153", 0x58, Gfx1150),
    processor("gfx1154", 0x57, Gfx1150),
    processor("gfx1170", 0x5d, Gfx1170),
    processor("gfx1171", 0x5e, Gfx1170),
    processor("gfx1172", 0x5c, Gfx1170),
    processor("gfx1200", 0x48, Gfx1200),
    processor("gfx1201", 0x4e, Gfx1200),
    processor("gfx1250", 0x49, Gfx1250),
    processor("gfx1251", 0x5a, Gfx1251),
    processor("gfx9-generic", 0x51, Gfx900),
    processor("gfx9-4-generic", 0x5f, Gfx942),
    processor("gfx10-1-generic", 0x52, Gfx1010),
    processor("gfx10-3-generic", 0x53, Gfx1030),
    processor("gfx11-generic", 0x54, Gfx1100).with(&[SixteenFirstSgprs]),
    processor("gfx11-7-generic", 0x62, Gfx1170),
    processor("gfx12-generic", 0x59, Gfx1200),
    processor("gfx12-5-generic", 0x5b, Gfx1250),
];

/// All that decoding depends on. The wave size sets the width of lane masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub set: InstructionSet,
    pub wave64: bool,
}

impl Target {
    pub fn generation(self) -> Generation {
        self.set.generation()
    }

    pub fn has(self, feature: Feature) -> bool {
        self.set.has(feature)
    }

    pub fn lanes(self) -> u32 {
        if self.wave64 { 64 } else { 32 }
    }
}
