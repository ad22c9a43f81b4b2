//! Checks a launch against its kernel, and lays out its arguments.

use wavecheck_ir::{Descriptor, Geometry, Kernel, Param, ParamKind, Program, Refusal};

use crate::garbage::Pools;
use crate::memory::Memory;
use crate::{ArgumentError, ArgumentProblem, BadInput, Buffer, Error, GarbageSource, Images, Options, limits};

#[derive(Clone, Debug)]
pub struct Launch {
    /// An index into the program's kernels.
    pub kernel: usize,
    /// In work-groups.
    pub grid: [u32; 3],
    /// In work-items.
    pub group: [u32; 3],
    pub offset: [u64; 3],
    pub dimensions: u32,
    pub dynamic_shared_bytes: u64,
    /// In work-groups. Without it, the kernel decides.
    pub cluster: Option<[u32; 3]>,
    /// One for each of the kernel's params.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Buffer(Buffer),
    Null,
    /// This many bytes of shared memory.
    Shared(u64),
    /// Exactly as many bytes as the param has.
    Bytes(Vec<u8>),
}

/// A launch that has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Prepared {
    pub kernel: usize,
    pub geometry: Geometry,
    /// Where a lane's stack ends. Only an image lies above that.
    pub stack_end: u32,
    pub cluster: [u32; 3],
}

/// Puts the launch's blocks in `memory`.
pub(crate) fn prepare(
    program: &dyn Program,
    launch: &Launch,
    images: &Images,
    options: &Options,
    garbage: &Pools,
    memory: &mut Memory,
) -> Result<Prepared, Error> {
    let kernel = program.info().kernels.get(launch.kernel).ok_or(BadInput::NoSuchKernel(launch.kernel))?;
    check_shape(kernel, launch, images)?;
    let cluster = program.cluster_size(launch.kernel, launch.cluster).map_err(Error::Unsupported)?;
    if !std::iter::zip(launch.grid, cluster).all(|(groups, size)| groups.is_multiple_of(size)) {
        return Err(Error::Unsupported(Refusal::new("a grid that is no whole number of clusters")));
    }
    if launch.arguments.len() != kernel.params.len() {
        let (wanted, given) = (kernel.params.len(), launch.arguments.len());
        return Err(BadInput::ArgumentCount { kernel: kernel.name.clone(), wanted, given }.into());
    }
    at_most("bytes of arguments", kernel.argument_bytes.into(), limits::ARGUMENT_BYTES.into())?;
    let mut block: Vec<u8> =
        (0..kernel.argument_bytes).map(|at| garbage.byte(GarbageSource::Padding, at.into())).collect();
    let mut shared_bytes = launch.dynamic_shared_bytes.saturating_add(kernel.shared_bytes.into());
    for (index, (param, argument)) in kernel.params.iter().zip(&launch.arguments).enumerate() {
        let place = block.get_mut(param.offset as usize..).and_then(|rest| rest.get_mut(..param.bytes as usize));
        let result = match place {
            Some(place) => write_argument(param, argument, place, memory, &mut shared_bytes),
            None => Err(ArgumentProblem::OutsideBlock),
        };
        result.map_err(|problem| {
            let error = ArgumentError { kernel: kernel.name.clone(), index, problem };
            match problem {
                ArgumentProblem::Opaque => Error::Unsupported(Refusal::new(error)),
                _ => BadInput::from(error).into(),
            }
        })?;
    }
    let stack_bytes = if kernel.dynamic_stack { options.stack_bytes } else { 0 };
    let stack_end = (u64::from(kernel.private_bytes) + u64::from(stack_bytes)).next_multiple_of(4);
    let end_of =
        |offset: u32, image: &Vec<u8>| if image.is_empty() { 0 } else { u64::from(offset) + image.len() as u64 };
    let private_ends = images.private.iter().map(|image| end_of(images.private_offset, image));
    let private_bytes = private_ends.fold(stack_end, u64::max).next_multiple_of(4);
    let dynamic_shared_bytes = shared_bytes - u64::from(kernel.shared_bytes);
    let shared_bytes = shared_bytes.max(end_of(images.shared_offset, &images.shared));
    let shared_bytes = at_most("bytes of shared memory", shared_bytes, limits::SHARED_BYTES)? as u32;
    let geometry = Geometry {
        grid: launch.grid,
        group: launch.group,
        offset: launch.offset,
        dimensions: launch.dimensions,
        shared_bytes,
        dynamic_shared_bytes: dynamic_shared_bytes as u32,
        private_bytes: at_most("bytes of private memory and stack", private_bytes, limits::PRIVATE_BYTES)? as u32,
    };
    let record = program.prepare_launch(launch.kernel, &geometry, &mut block);
    memory.set_launch_blocks([block, record]);
    Ok(Prepared { kernel: launch.kernel, geometry, stack_end: stack_end as u32, cluster })
}

fn check_shape(kernel: &Kernel, launch: &Launch, images: &Images) -> Result<(), BadInput> {
    let volume = |sizes: [u32; 3]| sizes.into_iter().fold(1, |volume: u64, size| volume.saturating_mul(size.into()));
    let (groups, group_size) = (volume(launch.grid), volume(launch.group));
    if groups == 0 || group_size == 0 {
        return Err(BadInput::EmptyLaunch);
    }
    at_most("work-items in a work-group", group_size, limits::GROUP_SIZE)?;
    at_most("work-items", groups.saturating_mul(group_size), limits::WORK_ITEMS)?;
    if !images.shared.is_empty() || !images.private.is_empty() {
        at_most("work-groups with preset images", groups, 1)?;
        at_most("images of private memory", images.private.len() as u64, group_size)?;
    }
    if let Some(most) = kernel.max_group_size.filter(|&most| group_size > most.into()) {
        return Err(BadInput::GroupTooLarge { kernel: kernel.name.clone(), most, given: group_size });
    }
    if let Some(required) = kernel.required_group_size.filter(|&required| required != launch.group) {
        return Err(BadInput::OtherGroupSize { kernel: kernel.name.clone(), required, given: launch.group });
    }
    if !kernel.wave_size.is_power_of_two() || kernel.wave_size > 64 {
        return Err(BadInput::WaveSize(kernel.wave_size));
    }
    Ok(())
}

fn write_argument(
    param: &Param,
    argument: &Argument,
    place: &mut [u8],
    memory: &Memory,
    shared_bytes: &mut u64,
) -> Result<(), ArgumentProblem> {
    let pointer = match (param.kind, argument) {
        (ParamKind::Unsupported, _) => return Err(ArgumentProblem::Opaque),
        (_, Argument::Bytes(bytes)) if bytes.len() == place.len() => {
            place.copy_from_slice(bytes);
            return Ok(());
        }
        (_, Argument::Bytes(_)) => return Err(ArgumentProblem::OtherSize),
        (ParamKind::Shared { null, .. }, Argument::Null) => null,
        (ParamKind::Shared { align, base, .. }, &Argument::Shared(bytes)) => {
            let start = shared_bytes.checked_next_multiple_of(align.max(1).into()).unwrap_or(u64::MAX);
            *shared_bytes = start.saturating_add(bytes);
            base.wrapping_add(start)
        }
        (ParamKind::Shared { .. }, _) => return Err(ArgumentProblem::WantsShared),
        (_, Argument::Shared(_)) => return Err(ArgumentProblem::NotShared),
        (ParamKind::Descriptor { .. }, _) if place.len() == Descriptor::BYTES as usize => {
            place.fill(0);
            if let &Argument::Buffer(buffer) = argument {
                let buffer = memory.buffer(buffer);
                place[..8].copy_from_slice(&buffer.address.to_le_bytes());
                place[8..12].copy_from_slice(&u32::try_from(buffer.bytes().len()).unwrap_or(u32::MAX).to_le_bytes());
            }
            return Ok(());
        }
        (_, Argument::Null) => 0,
        (_, &Argument::Buffer(buffer)) => memory.buffer(buffer).address,
    };
    match place.len() {
        8 => place.copy_from_slice(&pointer.to_le_bytes()),
        4 => place.copy_from_slice(&u32::try_from(pointer).or(Err(ArgumentProblem::TooNarrow))?.to_le_bytes()),
        _ => return Err(ArgumentProblem::NotPointer),
    }
    Ok(())
}

fn at_most(what: &'static str, count: u64, limit: u64) -> Result<u64, BadInput> {
    if count <= limit { Ok(count) } else { Err(BadInput::PastLimit { what, count, limit }) }
}
