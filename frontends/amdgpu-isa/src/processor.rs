//! The processors, and the instruction sets that they share.

/// A major version of the architecture. Encodings and opcode numbers change between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Generation {
    pub const ALL: [Self; 4] = [Self::Gfx9, Self::Gfx10, Self::Gfx11, Self::Gfx12];

    pub fn name(self) -> &'static str {
        ["gfx9", "gfx10", "gfx11", "gfx12"][self as usize]
    }

    pub fn instruction_sets(self) -> impl Iterator<Item = InstructionSet> {
        InstructionSet::ALL.into_iter().filter(move |set| set.generation() == self)
    }
}

/// A set of opcodes, named for the first processor that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstructionSet {
    Gfx900,
    Gfx904,
    Gfx906,
    Gfx908,
    Gfx90a,
    Gfx942,
    Gfx950,
    Gfx1010,
    Gfx1011,
    Gfx1013,
    Gfx1030,
    Gfx1100,
    Gfx1150,
    Gfx1200,
}

use InstructionSet::*;

impl InstructionSet {
    pub const ALL: [Self; 14] = [
        Gfx900, Gfx904, Gfx906, Gfx908, Gfx90a, Gfx942, Gfx950, Gfx1010, Gfx1011, Gfx1013, Gfx1030, Gfx1100, Gfx1150,
        Gfx1200,
    ];

    pub fn name(self) -> &'static str {
        PROCESSORS.iter().find(|processor| processor.set == self).map_or("", |processor| processor.name)
    }

    pub fn generation(self) -> Generation {
        match self {
            Gfx900 | Gfx904 | Gfx906 | Gfx908 | Gfx90a | Gfx942 | Gfx950 => Generation::Gfx9,
            Gfx1010 | Gfx1011 | Gfx1013 | Gfx1030 => Generation::Gfx10,
            Gfx1100 | Gfx1150 => Generation::Gfx11,
            Gfx1200 => Generation::Gfx12,
        }
    }

    /// The letter that stands for this set in the tables.
    pub fn letter(self) -> char {
        char::from(b'a' + self as u8)
    }

    /// VGPRs and AGPRs are one file: memory instructions reach both, and tuples start at even registers.
    pub fn has_unified_registers(self) -> bool {
        matches!(self, Gfx90a | Gfx942 | Gfx950)
    }

    /// The hardware, and not the kernel's prologue, points scratch instructions at the wave's private memory.
    pub fn has_architected_scratch(self) -> bool {
        matches!(self, Gfx942 | Gfx950) || self >= Gfx1100
    }

    /// The three work-item ids arrive in one register.
    pub fn has_packed_ids(self) -> bool {
        self.has_unified_registers() || self >= Gfx1100
    }
}

/// A processor, or a generic target, as a code object names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// The `EF_AMDGPU_MACH` field of the ELF header's flags.
    pub machine: u8,
    pub set: InstructionSet,
}

impl Processor {
    pub fn from_machine(machine: u8) -> Option<Self> {
        PROCESSORS.iter().copied().find(|processor| processor.machine == machine)
    }
}

const fn processor(name: &'static str, machine: u8, set: InstructionSet) -> Processor {
    Processor { name, machine, set }
}

const PROCESSORS: &[Processor] = &[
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
    processor("gfx1100", 0x41, Gfx1100),
    processor("gfx1101", 0x46, Gfx1100),
    processor("gfx1102", 0x47, Gfx1100),
    processor("gfx1103", 0x44, Gfx1100),
    processor("gfx1150", 0x43, Gfx1150),
    processor("gfx1151", 0x4a, Gfx1150),
    processor("gfx1152", 0x55, Gfx1150),
    processor("gfx1153", 0x58, Gfx1150),
    processor("gfx1200", 0x48, Gfx1200),
    processor("gfx1201", 0x4e, Gfx1200),
    processor("gfx9-generic", 0x51, Gfx900),
    processor("gfx9-4-generic", 0x5f, Gfx942),
    processor("gfx10-1-generic", 0x52, Gfx1010),
    processor("gfx10-3-generic", 0x53, Gfx1030),
    processor("gfx11-generic", 0x54, Gfx1100),
    processor("gfx12-generic", 0x59, Gfx1200),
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

    pub fn lanes(self) -> u32 {
        if self.wave64 { 64 } else { 32 }
    }
}
