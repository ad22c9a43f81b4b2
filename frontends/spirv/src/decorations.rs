//! What the decorations of an id mean for its execution.

use std::collections::BTreeMap;

use spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType};

use crate::error::{Result, unsupported};
use crate::parse::Inst;

#[derive(Clone, Debug, Default)]
pub struct Decorations {
    pub alignment: Option<u64>,
    pub builtin: Option<BuiltIn>,
    pub by_value: bool,
    pub constant: bool,
    pub linkage: Option<(String, LinkageType)>,
    pub packed: bool,
    pub rounding: Option<FPRoundingMode>,
    pub saturated: bool,
    pub spec_id: Option<u32>,
    pub is_block: bool,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub array_stride: Option<u64>,
    /// For a struct, how its members lie.
    pub members: BTreeMap<u32, Decorations>,
    pub offset: Option<u64>,
    pub matrix_stride: Option<u64>,
    pub is_row_major: bool,
    /// The result may legally differ from the one that IEEE 754 gives.
    pub relaxed: bool,
    /// A decoration that would change the meaning, and that wavecheck does not implement.
    pub unsupported: Option<Decoration>,
}

impl Decorations {
    /// Applies an `OpDecorate` or one of its variants.
    pub fn apply(&mut self, inst: &Inst) -> Result<()> {
        use Decoration::*;
        match inst.enumerant(1, Decoration::from_u32)? {
            // LLVM 22 sign-extends an alignment of 128 from a byte, so only the lowest set bit counts.
            Alignment => self.alignment = 1u64.checked_shl(inst.word(2)?.trailing_zeros()).filter(|&a| a < 1 << 32),
            BuiltIn => self.builtin = Some(inst.enumerant(2, spirv::BuiltIn::from_u32)?),
            Constant => self.constant = true,
            CPacked => self.packed = true,
            FPFastMathMode => self.relaxed |= inst.word(2)? != 0,
            FPMaxErrorDecorationINTEL => self.relaxed = true,
            FPRoundingMode => self.rounding = Some(inst.enumerant(2, spirv::FPRoundingMode::from_u32)?),
            FuncParamAttr => self.by_value |= inst.word(2)? == FunctionParameterAttribute::ByVal as u32,
            LinkageAttributes => {
                let (name, rest) = inst.string(2)?;
                let kind = inst.enumerant(inst.operands.len() - rest.len(), LinkageType::from_u32)?;
                self.linkage = Some((name, kind));
            }
            SaturatedConversion => self.saturated = true,
            SpecId => self.spec_id = Some(inst.word(2)?),
            Block | BufferBlock => self.is_block = true,
            DescriptorSet => self.set = Some(inst.word(2)?),
            Binding => self.binding = Some(inst.word(2)?),
            ArrayStride => self.array_stride = Some(inst.word(2)?.into()),
            Offset => self.offset = Some(inst.word(2)?.into()),
            MatrixStride => self.matrix_stride = Some(inst.word(2)?.into()),
            RowMajor => self.is_row_major = true,
            RelaxedPrecision => self.relaxed = true,
            ColMajor | CounterBuffer | Flat | GLSLPacked | GLSLShared | Invariant | Location | UserTypeGOOGLE => {}
            // How an FPGA is to build a memory.
            RegisterALTERA
            | MemoryALTERA
            | NumbanksALTERA
            | BankwidthALTERA
            | MaxPrivateCopiesALTERA
            | SinglepumpALTERA
            | DoublepumpALTERA
            | MaxReplicatesALTERA
            | SimpleDualPortALTERA
            | MergeALTERA
            | BankBitsALTERA
            | ForcePow2DepthALTERA
            | StridesizeALTERA
            | WordsizeALTERA
            | TrueDualPortALTERA
            | BufferLocationALTERA => {}
            // Promises and hints. Every access is made as written, in order, and nothing is contracted.
            Aliased
            | AliasedPointer
            | AliasScopeINTEL
            | AlignmentId
            | CacheControlLoadINTEL
            | CacheControlStoreINTEL
            | Coherent
            | HostAccessINTEL
            | ImplementInRegisterMapALTERA
            | InitModeALTERA
            | MaxByteOffset
            | MaxByteOffsetId
            | NoAliasINTEL
            | NoContraction
            | NoSignedWrap
            | NoUnsignedWrap
            | NonReadable
            | NonUniform
            | NonWritable
            | ReferencedIndirectlyINTEL
            | Restrict
            | RestrictPointer
            | SideEffectsINTEL
            | StackCallINTEL
            | Uniform
            | UniformId
            | UserSemantic
            | Volatile => {}
            other => self.unsupported = Some(other),
        }
        Ok(())
    }

    pub fn supported(&self) -> Result<()> {
        self.unsupported.map_or(Ok(()), |decoration| Err(unsupported!(Decoration(decoration))))
    }

    /// Adds the decorations of a struct's member.
    pub fn merge_member(&mut self, index: u32, member: &Decorations) {
        self.unsupported = self.unsupported.or(member.unsupported);
        self.members.entry(index).or_default().merge(member);
    }

    /// Adds the decorations of a group.
    pub fn merge(&mut self, group: &Decorations) {
        *self = Decorations {
            alignment: self.alignment.or(group.alignment),
            builtin: self.builtin.or(group.builtin),
            by_value: self.by_value || group.by_value,
            constant: self.constant || group.constant,
            linkage: self.linkage.take().or_else(|| group.linkage.clone()),
            packed: self.packed || group.packed,
            rounding: self.rounding.or(group.rounding),
            saturated: self.saturated || group.saturated,
            spec_id: self.spec_id.or(group.spec_id),
            relaxed: self.relaxed || group.relaxed,
            unsupported: self.unsupported.or(group.unsupported),
            is_block: self.is_block || group.is_block,
            set: self.set.or(group.set),
            binding: self.binding.or(group.binding),
            array_stride: self.array_stride.or(group.array_stride),
            members: std::mem::take(&mut self.members),
            offset: self.offset.or(group.offset),
            matrix_stride: self.matrix_stride.or(group.matrix_stride),
            is_row_major: self.is_row_major || group.is_row_major,
        };
    }
}
