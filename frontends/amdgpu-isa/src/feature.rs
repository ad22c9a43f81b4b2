//! The ways in which processors differ, beyond their encodings and opcodes.
//!
//! Code asks for a feature, never for a generation. `processor.rs` says which processors have each.

/// One difference, from AMD's ISA guides unless it names another source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    // Waves and registers.
    /// A kernel may ask for waves of 32 lanes, and those are the compiler's default.
    Wave32,
    /// A wave of 64 lanes runs as two halves, and a permutation through LDS reaches only a lane's own.
    WaveInHalves,
    /// A descriptor counts the SGPRs that a wave has. Later, every wave has them all.
    CountedSgprs,
    /// VGPRs and AGPRs are one file, and memory instructions reach both.
    UnifiedRegisters,
    /// `flat_scratch` and `xnack_mask` take the places of s102 to s105.
    NamedHighSgprs,
    /// The trap handler's two addresses take the places of the first four trap registers.
    TrapBaseSgprs,
    /// M0 and NULL have traded their numbers.
    NullBeforeM0,
    /// A tuple of vector registers starts at an even one.
    AlignedTuples,
    /// There are 1,024 VGPRs, and MODE holds the two high bits of each operand's number.
    VgprBanks,
    /// Waves have 32 lanes, and never 64.
    OnlyWave32,

    // Operands and modifiers.
    /// The apertures can be read as operands.
    ApertureOperands,
    /// `v_add_u32` and its kin have a carry, and so are what later came to be called `v_add_co_u32`.
    PlainAddCarries,
    /// SDWA takes only VGPRs, has no `omod`, and compares only into VCC.
    NarrowSdwa,
    /// A minimum, a maximum or a median passes a subnormal on, whatever the mode says. From LLVM.
    ExtremesKeepSubnormals,
    /// The long encodings may have a literal.
    LongLiterals,
    /// A short encoding may have a literal of 64 bits.
    WideLiterals,
    /// Dual instructions have a long encoding, with three sources and negation.
    LongDuals,
    /// Packed opcodes have eight bits.
    WidePackedOpcodes,
    /// A packed single-precision instruction sees the first word of a scalar source in both halves. From LLVM.
    PackedScalarsRepeat,
    /// DPP can shift the whole wave, and broadcast from one row to the next.
    DppAcrossRows,
    /// DPP can give every lane of a row the value of one.
    DppRowShare,
    /// DPP has `row_xmask`, and can read inactive lanes.
    DppFetchInactive,
    /// DPP on a reversed shift moves the value, and not the count. From LLVM's pull request 216835.
    DppMovesShiftedValue,
    /// `op_sel` on a conversion of one byte is written `byte_sel`.
    ByteSelect,
    /// Every 16-bit vector result keeps the other half of its register, and not only one with `op_sel`.
    KeepsOtherHalf,
    /// The halves of a VGPR are registers with names of their own.
    True16,
    /// A packed instruction with no `op_sel` sees an inline constant in both halves.
    PackedInlineInBothHalves,
    /// `fp8` and `bf8` are the FNUZ formats, and not the Open Compute Project's.
    FnuzFloats,

    // Memory.
    /// A scalar access has one field for its offset, and bits that say whether it is a register or a number.
    ScalarOffsetModes,
    /// That offset has no sign.
    UnsignedScalarOffsets,
    /// M0 holds the size of LDS, and an access past it does nothing.
    LdsLimitInM0,
    /// FLAT_SCRATCH holds a size, and an offset in units of 256 bytes.
    FlatScratchOffset,
    /// Each 16-bit component of a formatted access has a register to itself.
    UnpackedD16,
    /// A buffer descriptor has a field for the size of a swizzled element, and counts in bytes unless it swizzles.
    ElementSizeField,
    /// Flat and buffer offsets are signed too.
    SignedOffsets,
    /// The cache policy bits are written `sc0`, `sc1` and `nt`.
    ScopeBits,
    /// The cache policy is a hint and a scope.
    ScopeField,
    /// The hardware, and not the kernel's prologue, points scratch instructions at the wave's private memory.
    ArchitectedScratch,
    /// One value of a scratch instruction's base turns the vector address off as well.
    ScratchWithNoAddress,
    /// A buffer descriptor chooses among four range checks.
    RangeCheckModes,
    /// A buffer descriptor has two bits for swizzling, which give the size of an element.
    SwizzleSizes,
    /// A buffer's data format and number format are one code.
    UnifiedFormats,
    /// Those codes leave out most of the packed formats, and so fit six bits.
    FewerFormats,
    /// `ds_append` and `ds_consume` take no base from M0.
    AppendWithoutM0,
    /// A single-precision atomic add in global memory flushes subnormals, whatever the mode says.
    FlushingAtomicAdd,
    /// What returns nothing is counted apart from the loads.
    StoreCounter,
    /// A flat instruction leaves at once the queue that none of its lanes needs.
    FlatOvertakes,
    /// An offset in a register may be scaled by the size of the access. One in a VGPR is signed, and flat accesses
    /// may have a scalar base.
    ScaledOffsets,
    /// A flat address of private memory names its lane, and there is no private aperture.
    LanesInFlatScratch,
    /// A buffer descriptor has 57 bits of address, and counts bytes in 45.
    WideDescriptors,
    /// The image encoding holds the instructions that move tensors, and there are no images.
    Tensors,
    /// A memory instruction may be replayed until its address has been translated, which `xcnt` counts.
    TranslationCounter,

    // Hardware registers and messages.
    /// MODE has the bits IEEE and DX10_CLAMP. Without them the first is clear and the second set.
    IeeeMode,
    /// SH_MEM_BASES holds the apertures.
    ApertureRegister,
    /// FLAT_SCRATCH is a pair of hardware registers.
    FlatScratchRegisters,
    /// SHADER_CYCLES has twenty bits.
    CycleCounter,
    /// SHADER_CYCLES is a pair of registers.
    WideCycleCounter,
    /// A wave may turn off the hardware's checks of dependencies.
    SchedulingMode,
    /// `s_setreg_imm32_b32` on MODE sets the VGPRs' banks from its literal, whatever field it names. From LLVM.
    SetregClobbersBanks,
    /// A wave may give its VGPRs back before it ends.
    DeallocatesVgprs,

    // Matrices.
    /// WMMA has all of `A` and `B` in each sixteen lanes, and a register for each element of `D` however narrow.
    RepeatedFactors,
    /// MFMA flushes the subnormals of 16-bit factors, and of their products and sums.
    FlushingMatrices,
    /// MFMA on narrow factors runs in a unit of its own, in half the passes. `blgp` negates doubles.
    FasterMatrices,
    /// That unit takes twice as many elements, and a wait state more. How it sums has not been published.
    WiderMatrices,
    /// WMMA is at least twice as deep, runs beside the other vector instructions, and may scale its factors.
    DeepWmma,

    // Hazards. `frontends/amdgpu/src/hazards` has the rules that each brings.
    /// The hardware leaves some dependencies between its units to be kept by wait states.
    ManualWaitStates,
    /// So it does with M0, where the scalar unit has just written it.
    LateM0,
    /// Vector instructions of different kinds overlap, and forward fewer of their results.
    OverlappedValu,
    /// The errata of the first RDNA processors.
    Rdna1Errata,
    /// A permutation of lanes may miss the EXEC that a compare has just written.
    PermlaneMissesExec,
    /// A transcendental's result may be read before it is there.
    LateTranscendentals,
    /// A lane mask may still be being read when the scalar unit writes it.
    LateMaskReads,
    /// Once the vector unit has read an SGPR, a later write of it may not be seen at once.
    CachedSgprs,

    // The start of a kernel, from AMDGPUUsage.
    /// The three work-item ids arrive in one register.
    PackedIds,
    /// The work-group's ids and the wave's arrive in trap registers.
    IdsInTrapRegisters,
    /// Work-groups may be launched in clusters.
    Clusters,
    /// Hull and geometry shaders are merged with the stage before, and get their scratch offset in s5.
    MergedShaders,
    /// A kernel with waves of 32 lanes must ask for sixteen SGPRs. From LLVM.
    SixteenFirstSgprs,
}

/// A set of features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Features(u128);

impl Features {
    pub const NONE: Self = Self(0);

    pub const fn with(self, features: &[Feature]) -> Self {
        match features {
            [] => self,
            [first, rest @ ..] => Self(self.0 | 1 << *first as u32).with(rest),
        }
    }

    pub const fn without(self, features: &[Feature]) -> Self {
        Self(self.0 & !Self::NONE.with(features).0)
    }

    pub fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }
}
