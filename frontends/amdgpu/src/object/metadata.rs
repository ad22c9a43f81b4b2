//! The MessagePack note that describes each kernel's arguments.

use serde::Deserialize;

use super::error::BadKernel;

/// The most bytes of arguments that a kernel may have.
pub const MAX_ARGUMENT_BYTES: u32 = 1 << 20;
/// The note's own maps and lists nest five deep.
const MAX_DEPTH: usize = 32;

#[derive(Deserialize)]
struct Note {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<KernelMetadata>,
}

#[derive(Default, Deserialize)]
pub struct KernelMetadata {
    /// The descriptor's symbol.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".kind", default)]
    pub kind: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub argument_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_size: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_group_size: Option<[u32; 3]>,
    #[serde(rename = ".cluster_dims")]
    pub cluster_size: Option<[u32; 3]>,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: Option<u32>,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: Option<u32>,
    #[serde(rename = ".agpr_count")]
    pub agprs: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: Option<u32>,
}

#[derive(Default, Deserialize)]
pub struct Argument {
    #[serde(rename = ".name")]
    pub name: Option<String>,
    #[serde(rename = ".type_name")]
    pub type_name: Option<String>,
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub bytes: u32,
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

pub fn parse(note: &[u8]) -> Result<Vec<KernelMetadata>, rmp_serde::decode::Error> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(note);
    reader.set_max_depth(MAX_DEPTH);
    Ok(Note::deserialize(&mut reader)?.kernels)
}

impl KernelMetadata {
    pub fn validate(&self) -> Result<(), BadKernel> {
        let total = self.argument_bytes;
        if total > MAX_ARGUMENT_BYTES {
            return Err(BadKernel::HugeArguments { bytes: total, limit: MAX_ARGUMENT_BYTES });
        }
        for (index, &Argument { offset, bytes, pointee_align, .. }) in self.arguments.iter().enumerate() {
            if offset.saturating_add(bytes) > total {
                return Err(BadKernel::StrayArgument { index, bytes, offset, total });
            }
            if let Some(align) = pointee_align.filter(|align| !align.is_power_of_two()) {
                return Err(BadKernel::Alignment { index, align });
            }
        }
        Ok(())
    }
}

impl Argument {
    pub fn new(kind: impl Into<String>, offset: u32, bytes: u32) -> Self {
        Self { kind: kind.into(), offset, bytes, ..Self::default() }
    }

    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}
