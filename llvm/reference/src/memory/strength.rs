//! What an atomic or a fence promises, however the source spells it.

use wavecheck_llvm_ir::{Atomic, Ordering};

use crate::Region;

/// How far apart some work-items are, or may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    #[default]
    Nobody,
    Item,
    Wave,
    Group,
    Launch,
}

#[derive(Clone, Copy, Debug)]
pub struct Strength {
    pub scope: Spread,
    pub releases: bool,
    pub acquires: bool,
    /// The memories that it orders.
    pub global: bool,
    pub shared: bool,
    /// Whether a flag orders only the memory that it is in.
    pub is_one_space: bool,
}

impl Strength {
    /// An atomic that orders nothing. A barrier with it has no fence.
    pub const RELAXED: Strength = Strength {
        scope: Spread::Launch,
        releases: false,
        acquires: false,
        global: true,
        shared: true,
        is_one_space: false,
    };
    /// What a language's barrier has around it.
    pub const GROUP_FENCE: Strength =
        Strength { scope: Spread::Group, releases: true, acquires: true, ..Strength::RELAXED };

    /// The names are AMDGPU's and SPIR-V's. One that is not known reaches nobody else, and `unordered` is as good as plain.
    pub fn of_llvm(atomic: &Atomic) -> Strength {
        let name = atomic.scope.as_deref().unwrap_or_default();
        let one_space = name.strip_suffix("one-as").map(|name| name.trim_end_matches('-'));
        let scope = match one_space.unwrap_or(name) {
            _ if atomic.ordering == Ordering::Unordered => Spread::Item,
            "" | "agent" | "device" | "all_svm_devices" => Spread::Launch,
            // A cluster may be a single work-group.
            "workgroup" | "cluster" => Spread::Group,
            "wavefront" | "subgroup" => Spread::Wave,
            _ => Spread::Item,
        };
        let is = |half| [half, Ordering::AcqRel, Ordering::SeqCst].contains(&atomic.ordering);
        let (releases, acquires) = (is(Ordering::Release), is(Ordering::Acquire));
        Strength { scope, releases, acquires, is_one_space: one_space.is_some(), ..Strength::RELAXED }
    }

    /// From a `memory_order` and a `memory_scope`, where they are constants.
    pub fn of_opencl(order: Option<u64>, scope: Option<u64>) -> Strength {
        let scope = match scope {
            Some(1) => Spread::Group,
            Some(2 | 3) => Spread::Launch,
            Some(4) => Spread::Wave,
            _ => Spread::Item,
        };
        let (releases, acquires) = (matches!(order, Some(3..=5)), matches!(order, Some(2 | 4 | 5)));
        Strength { scope, releases, acquires, ..Strength::RELAXED }
    }

    /// Limits it to OpenCL's `cl_mem_fence_flags`, if they are a constant.
    pub fn with_flags(self, flags: Option<u64>) -> Strength {
        flags.map_or(self, |flags| Strength { shared: flags & 1 != 0, global: flags & 2 != 0, ..self })
    }

    /// From a scope and memory semantics, where they are constants. Semantics that name no storage class name all.
    pub fn of_spirv(scope: Option<u64>, semantics: Option<u64>) -> Strength {
        const ACQUIRE: u64 = 0x2;
        const RELEASE: u64 = 0x4;
        const BOTH: u64 = 0x8 | 0x10;
        const SHARED: u64 = 0x100;
        const GLOBAL: u64 = 0x40 | 0x200;
        let scope = match scope {
            Some(0 | 1 | 5) => Spread::Launch,
            Some(2) => Spread::Group,
            Some(3) => Spread::Wave,
            _ => Spread::Item,
        };
        let has = |bits| semantics.is_some_and(|semantics| semantics & bits != 0);
        let (global, shared) = (has(GLOBAL) || !has(SHARED), has(SHARED) || !has(GLOBAL));
        let (releases, acquires) = (has(RELEASE | BOTH), has(ACQUIRE | BOTH));
        Strength { scope, releases, acquires, global, shared, is_one_space: false }
    }

    pub fn orders(&self, region: Region) -> bool {
        if region == Region::Shared { self.shared } else { self.global }
    }
}
