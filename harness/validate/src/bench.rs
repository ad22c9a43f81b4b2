//! Running the binary on an input, and finding each of its results.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use wavecheck_device::{self as device, Device, Images};
use wavecheck_ir::callee::{Element, Extension};
use wavecheck_ir::{Descriptor, Param, ParamKind};
use wavecheck_plan::Type;
use wavecheck_reference::{self as reference, Allowed, Argument, Program, Region};
use wavecheck_session::{Error, Finding, Kind as FindingKind, Settings, device_options};
use wavecheck_toolchain as toolchain;

use crate::Reason;
use crate::expected::Expected;
use crate::habits::{SHARED_WINDOW, SINK_BYTES, address_map};
use crate::input::{ARENA_BYTES, Input, Object, PRIVATE_WINDOW, aperture, in_memory};
use crate::signature::{Kind, Signature, scalars};
use crate::tally::{Tally, Wrong};

/// How many instructions a wave may run. One instruction of the source can become a loop, as a wide division does.
const MAX_DEVICE_STEPS: u64 = 200_000_000;
/// Room for the largest records of a whole wave.
const RECORDS_BYTES: usize = 64 << 14;

/// A binary on a device, with the buffers that all its functions share.
pub struct Bench {
    program: Arc<dyn wavecheck_ir::Program>,
    kernels: HashMap<String, usize>,
    device: Device,
    sink: device::Buffer,
    arena: device::Buffer,
    arguments: device::Buffer,
    results: device::Buffer,
}

pub enum Trial {
    Agrees {
        calls: u64,
        values: u64,
        free: u64,
        /// Whether it reached a block of the binary for the first time.
        is_news: bool,
    },
    Wrong(Box<Wrong>),
    /// The binary cannot be run on this input.
    Lacking(Reason),
    /// It went wrong for a choice of ours, such as the size of its stack.
    Void,
}

/// A shader's descriptor, for all that the source's pointer to the same resource can reach.
fn resource(param: &Param, signature: &Signature, input: &Input) -> Option<device::Argument> {
    let ParamKind::Descriptor { set, binding, element } = param.kind else { return None };
    let is_it = |param| toolchain::Descriptor::of(param) == Some(toolchain::Descriptor { set, binding, element });
    let Some(nth) = signature.function.params.iter().position(is_it) else { return Some(device::Argument::Null) };
    let pointer = in_memory(&signature.callee.params[nth], &input.lanes.iter().flatten().next()?[nth], 8);
    let address = Type::U64.load(&pointer, 0);
    let rest = |object: &Object| (object.bytes.len() as u64).checked_sub(address.checked_sub(object.address)?);
    let bytes = input.objects.iter().filter_map(rest).max().unwrap_or(0) as u32;
    let words = Descriptor { bytes, ..Descriptor::default() }.words().into_iter().flat_map(u32::to_le_bytes);
    Some(device::Argument::Bytes(pointer.into_iter().chain(words).collect()))
}

impl Bench {
    pub fn new(program: Arc<dyn wavecheck_ir::Program>, settings: &Settings) -> Result<Bench, Error> {
        let max_steps = settings.max_steps.or(Some(MAX_DEVICE_STEPS));
        let mut device = Device::new(
            program.clone(),
            device::Options { max_steps, counts_blocks: true, ..device_options(settings) },
        )?;
        let (sink, arena) = (
            device.allocate("the records", vec![0; SINK_BYTES as usize])?,
            device.allocate("the arguments' memory", vec![0; ARENA_BYTES as usize])?,
        );
        let (arguments, results) = (
            device.allocate("the arguments", vec![0; RECORDS_BYTES])?,
            device.allocate("the results", vec![0; RECORDS_BYTES])?,
        );
        let kernels =
            program.info().kernels.iter().enumerate().map(|(index, kernel)| (kernel.name.clone(), index)).collect();
        Ok(Bench { program, kernels, device, sink, arena, arguments, results })
    }

    pub fn suited_to(self, source: &Program) -> Result<Bench, String> {
        let is_as_wide = self.program.info().map.pointer_bytes == address_map(source.layout()).pointer_bytes;
        if is_as_wide { Ok(self) } else { Err("its pointers are not as wide as those of the triple".into()) }
    }

    /// Every block of the binary is new again.
    pub fn forget_blocks(&mut self) {
        self.device.forget_blocks();
    }

    /// The buffer that holds a global object, and its range there.
    fn find(&self, object: &Object) -> (device::Buffer, Range<usize>) {
        let buffer = if object.address < self.device.address(self.arena) { self.sink } else { self.arena };
        let start = (object.address - self.device.address(buffer)) as usize;
        (buffer, start..start + object.bytes.len())
    }

    /// Runs the binary on an input, and holds it to what the source gave. `stated` is the result that a plan expects.
    pub fn try_out(
        &mut self,
        program: &Program,
        signature: &Signature,
        input: &Input,
        expected: &Expected,
        stated: Option<&[Allowed]>,
    ) -> Result<Trial, Error> {
        let Some(&kernel) = self.kernels.get(&signature.callee.symbol) else {
            return Ok(Trial::Lacking(Reason::Binary("it has no such function".into())));
        };
        let shared_start = if input.has_all_shared() { 0 } else { SHARED_WINDOW.start };
        let (map, mut images) = (
            address_map(program.layout()),
            Images {
                shared_offset: shared_start as u32,
                private_offset: PRIVATE_WINDOW.start as u32,
                ..Images::default()
            },
        );
        let window = |object: &Object| {
            let start = (object.address
                - aperture(program, &map, object.region)
                - if object.region == Region::Shared { shared_start } else { PRIVATE_WINDOW.start })
                as usize;
            start..start + object.bytes.len()
        };
        let fill = |image: &mut Vec<u8>, object: &Object| {
            image.resize(image.len().max(window(object).end), 0);
            image[window(object)].copy_from_slice(&object.bytes);
        };
        for object in &input.objects {
            match object.region {
                Region::Global => {
                    let (buffer, range) = self.find(object);
                    self.device.contents_mut(buffer)[range].copy_from_slice(&object.bytes);
                }
                Region::Shared => fill(&mut images.shared, object),
                Region::Private => {
                    images.private.resize(
                        input.lanes.len().max(input.geometry.group[0].min(signature.wave_size) as usize),
                        Vec::new(),
                    );
                    let owners = images
                        .private
                        .iter_mut()
                        .enumerate()
                        .filter(|(lane, _)| object.lane.is_none_or(|owner| owner as usize == *lane));
                    owners.for_each(|(_, image)| fill(image, object));
                }
            }
        }
        if !images.shared.is_empty()
            && u64::from(self.program.info().kernels[kernel].shared_bytes) > SHARED_WINDOW.start
        {
            return Ok(Trial::Lacking(Reason::Uncallable(
                "its own work-group variables leave no room for its arguments'",
            )));
        }
        let Some(launch) = self.launch(kernel, signature, input) else {
            return Ok(Trial::Lacking(Reason::Binary("its parameters are not those of the source".into())));
        };
        self.device.reset_image();
        [self.sink, self.arena].into_iter().for_each(|buffer| self.device.forget_writes(buffer));
        let ran = match self.device.launch_with(&launch, &images).map_err(Error::from) {
            Err(error) if !error.is_internal() => return Ok(Trial::Lacking(Reason::of_binary(&error, Reason::Binary))),
            outcome => outcome?,
        };
        if let Some(device::Unsupported { what, .. }) = ran.unsupported {
            return Ok(Trial::Lacking(Reason::Binary(what)));
        } else if ran.findings.iter().any(|finding| finding.kind == device::FindingKind::StackOverflow) {
            return Ok(Trial::Void);
        }
        // The lanes that do not call a function are ours to choose, and a barrier in it needs them all.
        let is_partial = signature.kind != Kind::Kernel && input.lanes.iter().any(Option::is_none);
        if is_partial && ran.findings.iter().any(|finding| finding.kind == device::FindingKind::BarrierDivergence) {
            return Ok(Trial::Void);
        }
        let fault = ran.findings.iter().find(|finding| !(expected.outcome.saw_races && finding.is_about_order())).map(
            |found| {
                let lane = (signature.kind != Kind::Kernel).then_some(found.actor.lane as usize);
                Wrong { finding: wavecheck_session::finding(&Default::default(), found), lane }
            },
        );
        let mut tally = Tally::default();
        if ran.completed {
            self.compare_results(signature, input, expected, stated, &mut tally);
            for (object, &id) in std::iter::zip(&input.objects, &expected.objects) {
                let (buffer, range) =
                    if object.region == Region::Global { self.find(object) } else { (self.arena, window(object)) };
                let found = match (object.region, object.lane) {
                    (Region::Global, _) => self.device.contents(buffer),
                    (Region::Shared, _) => &ran.images.shared,
                    (Region::Private, lane) => {
                        &ran.images.private[lane.map_or_else(
                            || input.lanes.iter().position(Option::is_some).unwrap_or(0),
                            |lane| lane as usize,
                        )]
                    }
                };
                tally.memory(
                    &object.name,
                    object.element,
                    object.start,
                    object.lane,
                    expected.machine.contents(id),
                    &found[range],
                );
            }
            self.compare_variables(program, signature, expected, &mut tally);
            tally.wrong = tally.wrong.take().or_else(|| self.stray_store(input));
        }
        let calls = if signature.kind == Kind::Kernel {
            input.geometry.group.iter().chain(&input.geometry.grid).map(|&size| u64::from(size)).product()
        } else {
            input.lanes.iter().flatten().count() as u64
        };
        let approximated: Vec<&str> = ran
            .remarks
            .iter()
            .filter(|it| it.kind == wavecheck_ir::RemarkKind::Approximated)
            .map(|it| it.subject.as_str())
            .collect();
        if let Some(wrong) = tally.wrong.as_mut().filter(|_| !approximated.is_empty()) {
            wrong
                .finding
                .notes
                .push(format!("these ran, and hardware only approximates them: {}", approximated.join(", ")));
        }
        Ok(tally.wrong.or(fault).map_or(
            Trial::Agrees { calls, values: tally.values, free: tally.free, is_news: ran.new_blocks > 0 },
            |wrong| Trial::Wrong(wrong.into()),
        ))
    }

    fn launch(&mut self, kernel: usize, signature: &Signature, input: &Input) -> Option<device::Launch> {
        let (callee, params) = (&signature.callee, &self.program.info().kernels[kernel].params);
        let first = input.lanes.iter().flatten().next()?;
        let arguments = match signature.kind {
            Kind::Kernel if callee.convention == "amdgpu_kernel" && self.program.info().target.starts_with("gfx") => {
                let mut block = vec![0; callee.argument_bytes as usize];
                for (passed, argument) in std::iter::zip(&callee.params, first) {
                    let Some(start) =
                        passed.by_value.map(|copied| copied.offset).or(passed.pieces.first().map(|piece| piece.offset))
                    else {
                        continue;
                    };
                    // Each later argument lies further on, and overwrites these zeros.
                    let rest = &mut block[start as usize..];
                    rest.copy_from_slice(&in_memory(passed, argument, rest.len()));
                }
                params.iter().map(|_| device::Argument::Bytes(block.clone())).collect()
            }
            Kind::Kernel if self.program.info().target == "vulkan" => {
                params.iter().map(|param| resource(param, signature, input)).collect::<Option<_>>()?
            }
            Kind::Kernel => {
                let each = params.iter().zip(&callee.params).zip(first).map(|((param, passed), argument)| {
                    device::Argument::Bytes(in_memory(passed, argument, param.bytes as usize))
                });
                Some(each.collect()).filter(|_| params.len() == first.len())?
            }
            _ => {
                let (size, mut mask) = (callee.argument_bytes as usize, 0u64);
                for (lane, arguments) in
                    input.lanes.iter().enumerate().filter_map(|(lane, it)| Some((lane, it.as_ref()?)))
                {
                    let record = self.device.contents_mut(self.arguments).get_mut(lane * size..(lane + 1) * size)?;
                    record.fill(0);
                    mask |= 1 << lane;
                    let mut put = |at: u32, bytes: &[u8]| record[at as usize..][..bytes.len()].copy_from_slice(bytes);
                    for (passed, argument) in std::iter::zip(&callee.params, arguments) {
                        match (argument, passed.by_value) {
                            (Argument::Bytes(bytes), Some(copied)) => put(copied.offset, bytes),
                            (Argument::Elements(all), _) => {
                                scalars(passed).zip(all).for_each(|((piece, nth), bytes)| {
                                    put(piece.offset + nth * piece.element.bytes(), bytes)
                                })
                            }
                            _ => {}
                        }
                    }
                }
                self.device.contents(self.results).get(..input.lanes.len() * callee.result_bytes as usize)?;
                vec![
                    device::Argument::Buffer(self.arguments),
                    device::Argument::Buffer(self.results),
                    device::Argument::Bytes(mask.to_le_bytes().into()),
                ]
            }
        };
        let reference::Geometry { grid, group, offset, dimensions, dynamic_shared_bytes } = input.geometry;
        Some(device::Launch {
            kernel,
            grid,
            group,
            offset,
            dimensions,
            dynamic_shared_bytes: dynamic_shared_bytes.into(),
            cluster: None,
            arguments,
        })
    }

    fn compare_results(
        &self,
        signature: &Signature,
        input: &Input,
        expected: &Expected,
        stated: Option<&[Allowed]>,
        tally: &mut Tally,
    ) {
        let (result, size) = (&signature.callee.result, signature.callee.result_bytes as usize);
        let lanes =
            (0..input.lanes.len()).filter(|&lane| input.lanes[lane].is_some() && signature.kind != Kind::Kernel);
        for (order, lane) in lanes.enumerate() {
            let record = &self.device.contents(self.results)[lane * size..][..size];
            for (side, row) in stated
                .map(|row| ("expected", row))
                .into_iter()
                .chain([("reference", &expected.outcome.results[lane][..])])
            {
                let elements = scalars(result)
                    .zip(row)
                    .enumerate()
                    .filter(|(_, ((piece, _), _))| order == 0 || !signature.is_uniform_result(piece));
                for (index, ((piece, nth), allowed)) in elements {
                    let bytes = &record[(piece.offset + nth * piece.element.bytes()) as usize..]
                        [..piece.element.bytes() as usize];
                    let extension = result.extension.filter(|_| piece.vector.is_none() && result.pieces.len() == 1);
                    let place = || ("result".into(), index, side, Some(lane as u32));
                    tally.element(allowed, piece.element, bytes, place);
                    if let (Some(extension), bits @ ..32, true) = (extension, piece.element.bits(), allowed.is_exact())
                    {
                        let word = Type::U32.load(&[allowed.typical(), vec![0; 4]].concat(), 0) << (64 - bits);
                        let whole = if extension == Extension::Sign {
                            (word as i64 >> (64 - bits)) as u32
                        } else {
                            (word >> (64 - bits)) as u32
                        };
                        tally.element(
                            &Allowed::exactly(&whole.to_le_bytes(), 32),
                            Element::Integer { bits: 32 },
                            bytes,
                            || ("extended result".into(), index, side, Some(lane as u32)),
                        );
                    }
                }
            }
        }
    }

    fn compare_variables(&self, program: &Program, signature: &Signature, expected: &Expected, tally: &mut Tally) {
        for global in &signature.survey.variables {
            let contents = expected.machine.global(&global.name).map(|object| expected.machine.contents(object));
            let found = self
                .program
                .variable(&global.name.text())
                .zip(contents)
                .and_then(|(address, contents)| self.device.image(address, contents.size()));
            let innermost =
                std::iter::successors(Some(&global.ty), |ty| program.layout().member(ty, 0)).take(100).last();
            let element = innermost
                .and_then(|ty| crate::signature::element(ty, program.layout()))
                .unwrap_or(Element::Integer { bits: 8 });
            if let (Some(contents), Some(found)) = (contents, found) {
                tally.memory(&format!("@{}", global.name), element, 0, None, contents, found);
            }
        }
    }

    /// A store to global memory that lands in no object.
    fn stray_store(&self, input: &Input) -> Option<Wrong> {
        [self.sink, self.arena].into_iter().filter(|&it| self.device.written(it).is_marked()).find_map(|buffer| {
            let mut ranges: Vec<Range<usize>> = input
                .objects
                .iter()
                .filter(|it| it.region == Region::Global)
                .map(|it| self.find(it))
                .filter(|(of, _)| *of == buffer)
                .map(|(_, range)| range)
                .collect();
            ranges.sort_by_key(|range| range.start);
            let (written, size) = (self.device.written(buffer), self.device.contents(buffer).len());
            let (ends, starts) = (
                [0].into_iter().chain(ranges.iter().map(|range| range.end)),
                ranges.iter().map(|range| range.start).chain([size]),
            );
            let is_any = |gap: &Range<usize>| {
                // With no early exit this goes many words at a time.
                written.words()[gap.start / 64..gap.end.div_ceil(64)].iter().fold(0, |any, word| any | word) != 0
                    && written.any(gap.clone())
            };
            let address = self.device.address(buffer)
                + ends
                    .zip(starts)
                    .map(|(from, to)| from..to.max(from))
                    .find(is_any)?
                    .find(|&at| written.any(at..at + 1))? as u64;
            let nearest = input.objects.iter().min_by_key(|object| address.abs_diff(object.address + object.start));
            let place = nearest.map(|it| {
                format!(
                    ", at {} bytes from where {} points",
                    address.wrapping_sub(it.address + it.start) as i64,
                    it.name
                )
            });
            let message = format!("it stores outside the memory that the source does{}", place.unwrap_or_default());
            Some(Wrong {
                finding: Finding {
                    kind: FindingKind::OutOfBounds,
                    message,
                    memory_address: Some(format!("{address:#x}")),
                    ..Finding::default()
                },
                lane: None,
            })
        })
    }
}
