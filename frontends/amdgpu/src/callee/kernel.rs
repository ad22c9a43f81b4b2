//! How a kernel starts where the triple is not HSA, and the object says little of it or nothing.

use wavecheck_amdgpu_isa::Feature;

use super::source::Source;
use super::{UNKNOWN_LDS, Uncallable};
use crate::launch;
use crate::object::{Argument, Descriptor, Image, KernelMetadata, MAX_ARGUMENT_BYTES, Symbol, System};

/// With no system, the sizes of the launch come before the arguments, in nine words.
const SIZES: [&str; 3] = ["block_count", "grid_size", "group_size"];

pub fn describe(
    image: &Image,
    source: Source,
    symbol: &Symbol,
    wave64: bool,
) -> Result<(Descriptor, KernelMetadata), Uncallable> {
    let (system, bytes) = (image.header.system, source.callee.argument_bytes);
    if bytes > MAX_ARGUMENT_BYTES {
        return Err(Uncallable::Huge { bytes, limit: MAX_ARGUMENT_BYTES });
    }
    let mut descriptor = match system {
        System::Mesa if symbol.has_header => Descriptor::read_header(image, symbol.address)?,
        System::Hsa | System::Mesa => return Err(Uncallable::NoDescriptor),
        System::Pal | System::Unknown => {
            Descriptor { entry: symbol.address, wave64, ..infer(image, source, symbol, wave64)? }
        }
    };
    descriptor.shared_bytes = descriptor.shared_bytes.max(image.lds_end);

    let names = SIZES.iter().flat_map(|size| ['x', 'y', 'z'].map(|axis| format!("hidden_{size}_{axis}")));
    let sizes = names.zip((0..).step_by(4)).map(|(name, at)| Argument::new(name, at, 4));
    let mut arguments: Vec<_> = sizes.filter(|_| system == System::Unknown).collect();
    let start = 4 * arguments.len() as u32;
    arguments.push(Argument::new("by_value", start, bytes));
    Ok((descriptor, launch::with_hidden_arguments(image, arguments, start + bytes.next_multiple_of(4))))
}

/// Follows `GCNUserSGPRUsageInfo`. PAL's metadata merges the registers of all kernels, and so tells nothing of one.
fn infer(image: &Image, source: Source, symbol: &Symbol, wave64: bool) -> Result<Descriptor, Uncallable> {
    let (set, is_pal) = (source.set, image.header.system == System::Pal);
    let has_hidden = source.wants("implicitarg-ptr") && source.attribute("amdgpu-implicitarg-num-bytes") != Some("0");
    let pairs = [
        source.wants("dispatch-ptr"),
        source.wants("queue-ptr"),
        source.callee.argument_bytes != 0 || !source.callee.params.is_empty() || has_hidden,
        source.wants("dispatch-id"),
        source.has_flat_scratch() && !set.has(Feature::ArchitectedScratch) && !is_pal,
    ];
    // The first bit is for a scratch descriptor, which these systems supply in other ways.
    let user_values = pairs.iter().zip(1..).map(|(&wanted, bit)| u32::from(wanted) << bit).sum::<u32>();
    let group_ids = [true, source.wants_group_id('y'), source.wants_group_id('z')];
    let mut user_sgprs = 2 * user_values.count_ones() as u8;
    if image.header.processor.has(Feature::SixteenFirstSgprs) && !wave64 {
        user_sgprs = user_sgprs.max(16 - group_ids.iter().filter(|&&wanted| wanted).count() as u8);
    }
    let descriptor = if let Some(config) = symbol.config {
        let recorded = Descriptor::from_registers(set, config.rsrc1, config.rsrc2);
        if recorded.user_sgprs != user_sgprs {
            return Err(Uncallable::UserSgprs { recorded: recorded.user_sgprs, expected: user_sgprs });
        }
        Descriptor { shared_bytes: config.lds_bytes(set.lds_bytes()), ..recorded }
    } else if source.llvm_version() < 20 {
        return Err(Uncallable::OldLlvm(source.llvm_version()));
    } else if source.callee.params.iter().any(|param| param.in_register) {
        return Err(Uncallable::NoDescriptor);
    } else {
        let local_ids = if source.wants("workitem-id-z") { 3 } else { 1 + u8::from(source.wants("workitem-id-y")) };
        Descriptor {
            user_sgprs,
            group_ids,
            local_ids,
            wave_offset: true,
            shared_bytes: UNKNOWN_LDS,
            ..source.modes(false)
        }
    };
    Ok(Descriptor { user_values, dynamic_stack: true, ..descriptor })
}
