//! What a function's attributes say about the state that it starts in.

use wavecheck_amdgpu_isa::{Feature, InstructionSet};
use wavecheck_ir::callee::Callee;

use crate::object::Descriptor;

/// The version of LLVM whose rules are followed when none is named.
const LATEST: u32 = 22;

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub callee: &'a Callee,
    pub set: InstructionSet,
}

impl<'a> Source<'a> {
    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.callee.attributes.iter().rev().find(|attribute| attribute.0 == name).map(|it| it.1.as_str())
    }

    pub fn llvm_version(self) -> u32 {
        self.attribute("llvm-version").and_then(|version| version.parse().ok()).unwrap_or(LATEST)
    }

    /// Whether the last mention of a target feature turns it on.
    pub fn enables(self, feature: &str) -> bool {
        let lists = self.callee.attributes.iter().filter(|attribute| attribute.0 == "target-features");
        let mut mentions = lists.flat_map(|list| list.1.split(',')).filter_map(|it| it.trim().strip_suffix(feature));
        mentions.rfind(|sign| matches!(*sign, "+" | "-")) == Some("+")
    }

    /// Whether it may read an implicit input, such as `dispatch-ptr`.
    pub fn wants(self, input: &str) -> bool {
        self.attribute(&format!("amdgpu-no-{input}")).is_none()
    }

    /// From LLVM 22 on, a cluster's id comes in the same register as the work-group's.
    pub fn wants_group_id(self, axis: char) -> bool {
        self.wants(&format!("workgroup-id-{axis}"))
            || self.llvm_version() >= 22 && self.wants(&format!("cluster-id-{axis}"))
    }

    /// Whether its stack is reached with scratch instructions, and not through a buffer descriptor.
    pub fn has_flat_scratch(self) -> bool {
        self.set.has(Feature::ArchitectedScratch)
            || self.enables("enable-flat-scratch") && !self.set.has(Feature::FlatScratchOffset)
    }

    /// A descriptor with the float modes that it expects, and nothing else.
    pub fn modes(self, is_shader: bool) -> Descriptor {
        let flag = |name, usual| self.attribute(name).map_or(usual, |value| value == "true");
        // The attribute is for results and then for sources. The mode has a bit that keeps each, sources first.
        let keeps = |mode: Option<&str>| {
            let mode = mode.unwrap_or("ieee");
            let (results, sources) = mode.split_once(',').unwrap_or((mode, mode));
            u32::from(sources != "preserve-sign") | u32::from(results != "preserve-sign") << 1
        };
        let (general, has_modes) = (self.attribute("denormal-fp-math"), self.set.has(Feature::IeeeMode));
        Descriptor {
            float_mode: keeps(self.attribute("denormal-fp-math-f32").or(general)) << 4 | keeps(general) << 6,
            ieee: has_modes && flag("amdgpu-ieee", !is_shader),
            dx10_clamp: !has_modes || flag("amdgpu-dx10-clamp", true),
            ..Descriptor::default()
        }
    }
}
