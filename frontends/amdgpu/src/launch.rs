//! What the runtime gives a kernel: its arguments, the hidden ones, and the dispatch packet.

use wavecheck_amdgpu_isa::Target;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::{Geometry, Kernel, Param, ParamKind};

use crate::callee::Start;
use crate::lift::scratch_descriptor;
use crate::object::{Argument, Image, KernelCode, KernelMetadata};

/// Older code reads the apertures from a register that holds only their top sixteen bits.
pub const MAP: AddressMap = AddressMap { shared_aperture: 1 << 48, private_aperture: 2 << 48, ..AddressMap::WIDE };

/// The launch record holds the dispatch packet, the queue, and the table from which graphics drivers let a prologue
/// load its scratch descriptor.
pub const QUEUE: u64 = MAP.launch_record + 256;
pub const DRIVER_TABLE: u64 = MAP.launch_record + 512;

/// Where a wave's scratch memory is within the queue's. It is not zero, so that a kernel must add it, with the carry.
pub const WAVE_OFFSET: u32 = 0x4_0000;
pub const QUEUE_SCRATCH: u64 = MAP.scratch - WAVE_OFFSET as u64;
/// Where flat addresses name lanes: the top six bits mark private memory, and the next six are the lane.
pub const FLAT_SCRATCH_BASE: u64 = 1 << 61 | WAVE_OFFSET as u64;
/// Where it is within all scratch memory, for a FLAT_SCRATCH that holds an offset.
pub const SCRATCH_OFFSET: u32 = 0x17_0000;

/// The hidden arguments of code object version 5 and of version 4, from AMDGPUUsage: a name, an offset and a size.
/// A name that ends with `_` stands for one argument for each axis.
#[rustfmt::skip]
const HIDDEN: [&[(&str, u32, u32)]; 2] = [
    &[
        ("block_count_", 0, 4), ("group_size_", 12, 2), ("remainder_", 18, 2), ("global_offset_", 40, 8), ("grid_dims", 64, 2),
        ("printf_buffer", 72, 8), ("hostcall_buffer", 80, 8), ("multigrid_sync_arg", 88, 8), ("heap_v1", 96, 8),
        ("default_queue", 104, 8), ("completion_action", 112, 8), ("dynamic_lds_size", 120, 4),
        ("private_base", 192, 4), ("shared_base", 196, 4), ("queue_ptr", 200, 8),
    ],
    &[
        ("global_offset_", 0, 8), ("hostcall_buffer", 24, 8), ("default_queue", 32, 8), ("completion_action", 40, 8),
        ("multigrid_sync_arg", 48, 8),
    ],
];
const HIDDEN_BYTES: u32 = 256;

/// Metadata for code that has none: `arguments`, and every hidden one from `start` on.
pub fn with_hidden_arguments(image: &Image, mut arguments: Vec<Argument>, start: u32) -> KernelMetadata {
    for &(name, offset, bytes) in HIDDEN[usize::from(image.header.version == 4)] {
        let axes: &[&str] = if name.ends_with('_') { &["x", "y", "z"] } else { &[""] };
        let argument =
            |(axis, index)| Argument::new(format!("hidden_{name}{axis}"), start + offset + index * bytes, bytes);
        arguments.extend(axes.iter().zip(0u32..).map(argument));
    }
    KernelMetadata { arguments, argument_bytes: start + HIDDEN_BYTES, ..KernelMetadata::default() }
}

/// The value of a symbol that a graphics driver defines: the first two words of the scratch descriptor.
pub fn driver_symbol(name: &str) -> Option<u64> {
    const SWIZZLED: u64 = 1 << 31;
    match name {
        "SCRATCH_RSRC_DWORD0" => Some(QUEUE_SCRATCH & 0xffff_ffff),
        "SCRATCH_RSRC_DWORD1" => Some(QUEUE_SCRATCH >> 32 | SWIZZLED),
        _ => None,
    }
}

/// Scalar loads may be widened up to this size, so the arguments are padded to it.
const WIDEST_LOAD: u32 = 64;

pub fn describe(code: &KernelCode) -> Kernel {
    let (descriptor, metadata) = (&code.descriptor, code.metadata.as_ref());
    let bytes = metadata.map_or(0, |it| it.argument_bytes).max(descriptor.argument_bytes);
    let params = match metadata {
        Some(metadata) => metadata.arguments.iter().filter(|it| !it.is_hidden()).map(param).collect(),
        None if bytes == 0 => Vec::new(),
        None => vec![Param { name: None, type_name: None, kind: ParamKind::Bytes, offset: 0, bytes }],
    };
    let counts = metadata.into_iter().flat_map(|it| {
        let spills = [("SGPR spills", it.sgpr_spills), ("VGPR spills", it.vgpr_spills)];
        [("SGPRs", it.sgprs), ("VGPRs", it.vgprs), ("AGPRs", it.agprs)].into_iter().chain(spills)
    });
    Kernel {
        name: code.name.clone(),
        is_entry_point: !matches!(code.start, Start::Call(_)),
        params,
        argument_bytes: bytes.next_multiple_of(WIDEST_LOAD) + WIDEST_LOAD,
        wave_size: if descriptor.wave64 { 64 } else { 32 },
        shared_bytes: descriptor.shared_bytes,
        private_bytes: descriptor.private_bytes,
        dynamic_stack: descriptor.dynamic_stack,
        max_group_size: metadata.and_then(|it| it.max_group_size),
        required_group_size: metadata.and_then(|it| it.required_group_size).filter(|size| *size != [0; 3]),
        details: counts
            .filter_map(|(name, count)| Some((name.to_owned(), count.filter(|&n| n != 0)?.to_string())))
            .collect(),
    }
}

fn param(argument: &Argument) -> Param {
    let kind = match (argument.kind.as_str(), argument.type_name.as_deref()) {
        ("global_buffer", _) if argument.bytes == 8 => ParamKind::Pointer,
        ("dynamic_shared_pointer", _) if argument.bytes == 4 => {
            ParamKind::Shared { align: argument.pointee_align.unwrap_or(1), base: 0, null: u32::MAX.into() }
        }
        ("by_value", Some("half" | "float" | "double")) => ParamKind::Float,
        ("by_value", Some("char" | "uchar" | "short" | "ushort" | "int" | "uint" | "long" | "ulong")) => {
            ParamKind::Integer
        }
        ("by_value", _) => ParamKind::Bytes,
        _ => ParamKind::Unsupported,
    };
    let Argument { name, type_name, offset, bytes, .. } = argument;
    Param { name: name.clone(), type_name: type_name.clone(), kind, offset: *offset, bytes: *bytes }
}

pub fn fill_hidden_arguments(code: &KernelCode, geometry: &Geometry, arguments: &mut [u8]) {
    for argument in code.metadata.iter().flat_map(|metadata| &metadata.arguments) {
        let value = argument.kind.strip_prefix("hidden_").and_then(|name| hidden_value(name, geometry));
        let place = arguments.iter_mut().skip(argument.offset as usize).take(argument.bytes as usize);
        place.zip(value.into_iter().flat_map(u64::to_le_bytes)).for_each(|(place, byte)| *place = byte);
    }
}

fn hidden_value(name: &str, geometry: &Geometry) -> Option<u64> {
    let (stem, last) = name.rsplit_once('_')?;
    Some(match (stem, ["x", "y", "z"].iter().position(|&axis| axis == last)) {
        ("block_count", Some(axis)) => geometry.grid[axis].into(),
        ("grid_size", Some(axis)) => u64::from(geometry.grid[axis]) * u64::from(geometry.group[axis]),
        ("group_size", Some(axis)) => geometry.group[axis].into(),
        ("remainder", Some(_)) => 0,
        ("global_offset", Some(axis)) => geometry.offset[axis],
        _ => match name {
            "grid_dims" => geometry.dimensions.into(),
            "dynamic_lds_size" => geometry.dynamic_shared_bytes.into(),
            "shared_base" => MAP.shared_aperture >> 32,
            "private_base" => MAP.private_aperture >> 32,
            "queue_ptr" => QUEUE,
            "hostcall_buffer" => crate::hostcall::ADDRESS,
            // The rest point to services of the runtime: the heap, device queues.
            _ => MAP.services,
        },
    })
}

/// An HSA kernel dispatch packet, as much of `amd_queue_t` as compiled code reads, and the driver's table.
pub fn record(code: &KernelCode, target: Target, geometry: &Geometry) -> Vec<u8> {
    const KERNEL_DISPATCH: u64 = 2;
    let queue = (QUEUE - MAP.launch_record) as usize;
    let mut record = vec![0; 2 * queue];
    let mut put =
        |at: usize, bytes: usize, value: u64| record[at..][..bytes].copy_from_slice(&value.to_le_bytes()[..bytes]);
    put(0, 2, KERNEL_DISPATCH);
    put(2, 2, geometry.dimensions.into());
    for axis in 0..3 {
        put(4 + 2 * axis, 2, geometry.group[axis].into());
        put(12 + 4 * axis, 4, u64::from(geometry.grid[axis]) * u64::from(geometry.group[axis]));
    }
    put(24, 4, geometry.private_bytes.into());
    put(28, 4, geometry.shared_bytes.into());
    put(32, 8, code.descriptor.address);
    put(40, 8, MAP.arguments);
    put(queue + 0x40, 4, MAP.shared_aperture >> 32);
    put(queue + 0x44, 4, MAP.private_aperture >> 32);
    // PAL has one descriptor for graphics, and then one for compute shaders.
    record.extend(scratch_descriptor(target, QUEUE_SCRATCH).map(u32::to_le_bytes).as_flattened().repeat(2));
    record
}
