//! Targets and optimisation levels, as the command line spells them.

use std::fmt;
use std::str::FromStr;

/// What a source is compiled for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Amdgpu(Gpu),
    Spirv64,
    Spirv32,
    /// SPIR-V from the Khronos translator, `llvm-spirv`, in place of `llc`.
    Khronos {
        pointer_bits: u32,
    },
    /// AMD's flavour of SPIR-V, which keeps AMDGPU's intrinsics.
    AmdgcnSpirv,
    /// Compute shaders, from whichever compiler takes the source.
    Vulkan,
    /// The CPU that wavecheck runs on.
    Host,
    /// The source's IR, interpreted.
    Reference,
}

/// An AMDGPU processor.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gpu {
    /// Such as `gfx906` or `gfx10-3-generic`.
    pub processor: String,
    /// Waves of 64 on a processor whose default is 32.
    pub wave64: bool,
    /// The settings of a target id, such as `xnack+`.
    pub features: Vec<String>,
}

impl Gpu {
    /// The processor and its features, as clang spells them.
    pub fn target_id(&self) -> String {
        self.features.iter().fold(self.processor.clone(), |id, feature| format!("{id}:{feature}"))
    }

    /// The first part of its number: 9 for gfx942, and 11 for gfx1100 or gfx11-generic.
    pub fn generation(&self) -> u32 {
        let number = self.processor.trim_start_matches("gfx");
        number.get(..1 + usize::from(number.starts_with('1'))).and_then(|digits| digits.parse().ok()).unwrap_or(0)
    }

    pub fn wave_size(&self) -> u32 {
        if self.wave64 || !self.processor.starts_with("gfx1") { 64 } else { 32 }
    }
}

impl Target {
    /// What `cross` builds when no target is named.
    pub fn defaults() -> Vec<Target> {
        vec![Target::Spirv64, Target::gpu("gfx906"), Target::gpu("gfx1100")]
    }

    /// A processor, with its default wave size and features.
    pub fn gpu(processor: &str) -> Target {
        Target::Amdgpu(Gpu { processor: processor.into(), wave64: false, features: Vec::new() })
    }

    /// Whether a compiler makes a binary for it. The others run the source.
    pub fn has_binary(&self) -> bool {
        !matches!(self, Target::Host | Target::Reference)
    }

    pub fn is_spirv(&self) -> bool {
        matches!(
            self,
            Target::Spirv64 | Target::Spirv32 | Target::Khronos { .. } | Target::AmdgcnSpirv | Target::Vulkan
        )
    }

    /// The target whose IR this one takes.
    pub(crate) fn dialect(&self) -> &Target {
        match self {
            Target::Khronos { pointer_bits: 32 } => &Target::Spirv32,
            Target::Khronos { .. } => &Target::Spirv64,
            other => other,
        }
    }

    pub fn triple(&self) -> String {
        match self {
            Target::Amdgpu(_) | Target::Reference => "amdgcn-amd-amdhsa".into(),
            Target::Spirv64 => "spirv64-unknown-unknown".into(),
            Target::Spirv32 => "spirv32-unknown-unknown".into(),
            Target::Khronos { pointer_bits } => {
                format!("spir{}-unknown-unknown", if *pointer_bits == 64 { "64" } else { "" })
            }
            Target::AmdgcnSpirv => "spirv64-amd-amdhsa".into(),
            Target::Vulkan => "spirv-unknown-vulkan-compute".into(),
            Target::Host => format!("{}-unknown-linux-gnu", std::env::consts::ARCH),
        }
    }

    /// `-mcpu` and `-mattr`, for `opt`, `llc` and `llvm-mc`.
    pub fn machine_flags(&self) -> Vec<String> {
        let Target::Amdgpu(gpu) = self else { return Vec::new() };
        let mut flags = vec![format!("-mcpu={}", gpu.processor)];
        flags.extend(gpu.wave64.then(|| "-mattr=+wavefrontsize64".into()));
        flags.extend(gpu.features.iter().map(|feature| {
            let (name, sign) = feature.split_at(feature.len() - 1);
            format!("-mattr={sign}{name}")
        }));
        flags
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        let mut parts = text.split(':');
        let processor = parts.next().unwrap_or_default();
        let is_gpu = processor.strip_prefix("gfx").is_some_and(|number| {
            number.starts_with(|c: char| c.is_ascii_digit())
                && number.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        });
        match text {
            "spirv64" => return Ok(Target::Spirv64),
            "spirv32" => return Ok(Target::Spirv32),
            "spirv64:khronos" => return Ok(Target::Khronos { pointer_bits: 64 }),
            "spirv32:khronos" => return Ok(Target::Khronos { pointer_bits: 32 }),
            "amdgcnspirv" => return Ok(Target::AmdgcnSpirv),
            "vulkan" => return Ok(Target::Vulkan),
            "host" => return Ok(Target::Host),
            "reference" => return Ok(Target::Reference),
            _ if is_gpu => {}
            _ => {
                return Err(
                    "a target is a gfx name such as gfx906, spirv64, spirv32, spirv64:khronos, amdgcnspirv, vulkan, host or reference"
                        .into(),
                );
            }
        }
        let mut gpu = Gpu { processor: processor.into(), wave64: false, features: Vec::new() };
        let has_wave32 = gpu.wave_size() == 32;
        for part in parts {
            match part {
                "wave64" => gpu.wave64 = has_wave32,
                "wave32" if has_wave32 => gpu.wave64 = false,
                "wave32" => return Err(format!("{processor} has only waves of 64")),
                "xnack+" | "xnack-" | "sramecc+" | "sramecc-" => gpu.features.push(part.into()),
                _ => return Err(format!("`{part}` is not wave32, wave64, xnack+, xnack-, sramecc+ or sramecc-")),
            }
        }
        Ok(Target::Amdgpu(gpu))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Amdgpu(gpu) => write!(f, "{}{}", gpu.target_id(), if gpu.wave64 { ":wave64" } else { "" }),
            Target::Spirv64 => f.write_str("spirv64"),
            Target::Spirv32 => f.write_str("spirv32"),
            Target::Khronos { pointer_bits } => write!(f, "spirv{pointer_bits}:khronos"),
            Target::AmdgcnSpirv => f.write_str("amdgcnspirv"),
            Target::Vulkan => f.write_str("vulkan"),
            Target::Host => f.write_str("host"),
            Target::Reference => f.write_str("reference"),
        }
    }
}

/// An optimisation level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Opt {
    O0,
    O1,
    #[default]
    O2,
    O3,
    Os,
}

impl Opt {
    pub const ALL: [Opt; 5] = [Opt::O0, Opt::O1, Opt::O2, Opt::O3, Opt::Os];
}

impl FromStr for Opt {
    type Err = String;

    fn from_str(text: &str) -> Result<Opt, String> {
        let named = Opt::ALL.into_iter().find(|opt| opt.to_string()[1..] == *text.trim_start_matches(['-', 'O']));
        named.ok_or_else(|| "a level is O0, O1, O2, O3 or Os".into())
    }
}

impl fmt::Display for Opt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
