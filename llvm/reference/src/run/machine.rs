//! A program's memory, and the launches that change it.

use std::ops::Range;
use std::rc::Rc;

use num_bigint::BigUint;

use super::context::Surroundings;
use super::group::Group;
use super::item::{Item, State};
use crate::code::Code;
use crate::code::program::{DYNAMIC_SHARED, Program, Symbol};
use crate::memory::object::{Condition, Object};
use crate::memory::races::Races;
use crate::memory::{Memory, assemble};
use crate::stop::{Cause, Flaw, Lack, Result, stop};
use crate::values::scalar::{Row, Scalar};
use crate::{Allowed, Argument, Geometry, Launch, Outcome, Region, Stop};

#[derive(Clone)]
pub struct Machine<'m> {
    program: Rc<Program<'m>>,
    memory: Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId(u32);

/// What an object may hold.
#[derive(Clone, Copy)]
pub struct Contents<'a>(&'a Object);

impl<'a> Contents<'a> {
    pub fn size(self) -> usize {
        self.0.size()
    }

    /// Its bytes. They mean something only where [`Contents::is_exact`] holds.
    pub fn bytes(self) -> &'a [u8] {
        self.0.bytes()
    }

    pub fn is_exact(self, range: Range<usize>) -> bool {
        self.0.is_known(range)
    }

    /// Whether any launch has stored to any of it.
    pub fn is_written(self, range: Range<usize>) -> bool {
        self.0.is_written(range)
    }

    /// A range, widened to the whole of a set that it starts in.
    pub fn whole(self, range: Range<usize>) -> Range<usize> {
        self.0.held_at(range.start).filter(|held| held.len() > range.len()).unwrap_or(range)
    }

    pub fn allowed(self, range: Range<usize>) -> Allowed {
        Allowed(self.0.pieces(range))
    }
}

impl<'m> Machine<'m> {
    pub fn new(program: Rc<Program<'m>>) -> Machine<'m> {
        let memory = program.memory.borrow().clone();
        Machine { program, memory }
    }

    /// Adds memory that has the same address on the target. With an `owner`, only that work-item has it there.
    pub fn place(
        &mut self,
        name: &str,
        region: Region,
        address: u64,
        owner: Option<u32>,
        bytes: Vec<u8>,
    ) -> std::result::Result<ObjectId, Cause> {
        let object = self.memory.place(name, region, address, bytes).map_err(|cause| *cause)?;
        self.memory.object_mut(object).owner = owner;
        Ok(ObjectId(object))
    }

    /// A global variable of the module.
    pub fn global(&self, name: &wavecheck_llvm_ir::Name) -> Option<ObjectId> {
        if let Ok(Symbol::Object(object)) = self.program.symbol(name) { Some(ObjectId(object)) } else { None }
    }

    /// From now on, only what later launches store counts as written.
    pub fn forget_writes(&mut self, object: ObjectId) {
        self.memory.object_mut(object.0).settle();
    }

    pub fn contents(&self, object: ObjectId) -> Contents<'_> {
        Contents(self.memory.object(object.0))
    }

    pub fn run(&mut self, launch: &Launch) -> Outcome {
        let is_alone = launch.geometry.grid == [1; 3] && launch.geometry.group == [1; 3];
        let (before, mut races) = (self.memory.clone(), (!is_alone).then(Races::default));
        let mut outcome = self.attempt(launch, races.as_mut());
        if let Some(races) = races.as_mut().filter(|races| races.needs_second_run() && outcome.stops.is_empty()) {
            races.restart();
            self.memory = before;
            outcome = self.attempt(launch, Some(races));
        }
        Outcome { saw_races: races.is_some_and(|races| races.has_mattered), ..outcome }
    }

    /// One of the runs that the source allows: that in which each work-item goes as far as it can before the next.
    pub fn run_in_one_order(&mut self, launch: &Launch) -> Outcome {
        self.attempt(launch, None)
    }

    fn attempt(&mut self, launch: &Launch, races: Option<&mut Races>) -> Outcome {
        let (mut outcome, mut temporaries) = (Outcome::default(), Vec::new());
        if let Err(cause) = self.run_groups(launch, races, &mut temporaries, &mut outcome) {
            let line = self.program.function(launch.function).map_or(0, |function| function.line);
            let (function, instruction) = (launch.function.text().into(), String::new());
            outcome.stops.push(Stop {
                cause: *cause,
                function,
                instruction,
                line,
                source: None,
                work_group: [0; 3],
                work_item: 0,
            });
        }
        temporaries.into_iter().for_each(|object| self.memory.free(object));
        outcome
    }

    fn run_groups(
        &mut self,
        launch: &Launch,
        mut races: Option<&mut Races>,
        temporaries: &mut Vec<u32>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (program, geometry) = (self.program.clone(), launch.geometry);
        let Symbol::Function(index) = program.symbol(launch.function)? else {
            return stop(Flaw::WrongType(format!("@{}", launch.function)));
        };
        let code = program.code(index, None)?;
        let mut arguments = Vec::new();
        for (item, list) in launch.arguments.iter().enumerate() {
            arguments
                .push(list.as_ref().map(|list| self.arguments(&code, list, item as u16, temporaries)).transpose()?);
        }
        let shared = temporaries.iter().copied().filter(|&object| self.memory.object(object).region == Region::Shared);
        let shared: Vec<u32> = shared.chain(program.shared.iter().copied()).chain([DYNAMIC_SHARED]).collect();
        self.memory.object_mut(DYNAMIC_SHARED).clear(geometry.dynamic_shared_bytes as usize);
        let [dispatch, hidden] = self.launch_records(&geometry, temporaries)?;
        let mut surroundings =
            Surroundings { geometry, id: [0; 3], wave_size: program.options.wave_size, dispatch, hidden };
        let groups = geometry.grid.iter().try_fold(1u32, |count, &size| count.checked_mul(size));
        let Some(groups) = groups else { return stop(Lack::Limit("work-groups", u32::MAX.into())) };
        outcome.reached = vec![None; code.places.len()];
        outcome.reached[0] = arguments.iter().position(Option::is_some).map(|item| item as u32);
        for number in 0..groups {
            let [across, down, _] = geometry.grid;
            surroundings.id = [number % across, number / across % down, number / across / down];
            for &object in &shared {
                let size = self.memory.object(object).size();
                self.memory.object_mut(object).clear(size);
                races.iter_mut().for_each(|races| races.forget(object, size));
            }
            let items = arguments
                .iter()
                .cycle()
                .take(surroundings.items() as usize)
                .map(|list| Item::new(code.clone(), list.clone()))
                .collect();
            let (memory, races, surroundings) = (&mut self.memory, races.as_deref_mut(), &surroundings);
            let mut group = Group { program: &program, launch, memory, races, surroundings, number, items, outcome };
            group.run();
            let results = group.items.into_iter().map(|item| match item.state {
                State::Returned(row) => std::iter::zip(row, code.result.elements())
                    .map(|(value, ty)| Allowed::new(value, ty.bits()))
                    .collect(),
                _ => Vec::new(),
            });
            outcome.results = results.collect();
            if !outcome.stops.is_empty() {
                break;
            } else if outcome.steps > launch.max_steps && !launch.keeps_going {
                return stop(Cause::TooLong(launch.max_steps));
            }
        }
        Ok(())
    }

    fn temporary(
        &mut self,
        name: &str,
        region: Region,
        size: u64,
        temporaries: &mut Vec<u32>,
    ) -> Result<(u32, Scalar)> {
        let pointer = self.memory.allocate(&name.into(), region, size, 256)?;
        temporaries.push(pointer.object);
        Ok((pointer.object, Scalar::Pointer(pointer)))
    }

    fn arguments(
        &mut self,
        code: &Code,
        arguments: &[Argument],
        item: u16,
        temporaries: &mut Vec<u32>,
    ) -> Result<Vec<Scalar>> {
        let number = |bytes: &[u8]| Scalar::from(BigUint::from_bytes_le(bytes));
        let mut values = Vec::new();
        for (nth, (param, shape)) in std::iter::zip(&code.function.params, &code.params).enumerate() {
            let is_indirect = param.attributes.has("byval") || param.attributes.has("byref");
            let row: Row = match arguments.get(nth) {
                Some(Argument::Shared(bytes)) => {
                    [self.temporary(&format!("%{}", param.name), Region::Shared, *bytes, temporaries)?.1]
                        .into_iter()
                        .collect()
                }
                Some(Argument::Bytes(bytes)) if is_indirect => {
                    let region =
                        param.ty.space().and_then(|space| self.memory.dialect.region(space)).unwrap_or(Region::Private);
                    let (object, pointer) =
                        self.temporary(&format!("%{}", param.name), region, bytes.len() as u64, temporaries)?;
                    self.memory.object_mut(object).set(bytes.clone());
                    [pointer].into_iter().collect()
                }
                Some(Argument::Bytes(bytes)) if bytes.len() as u64 >= shape.bytes => {
                    assemble(shape, |range| number(&bytes[range]))
                }
                Some(Argument::Elements(elements)) => {
                    let cut = |(bytes, ty): (&Vec<u8>, crate::shape::Element)| {
                        Scalar::wrapped(&BigUint::from_bytes_le(bytes).into(), ty.bits())
                    };
                    std::iter::zip(elements, shape.elements()).map(cut).collect()
                }
                _ => Row::new(),
            };
            if row.len() != shape.count {
                return stop(Flaw::WrongType(format!("the argument for %{}", param.name)));
            }
            let with_provenance = |(value, ty): (Scalar, crate::shape::Element)| {
                ty.space().map_or(value.clone(), |space| self.memory.with_provenance(&value, space, item))
            };
            values.extend(std::iter::zip(row, shape.elements()).map(with_provenance));
        }
        Ok(values)
    }

    /// The HSA dispatch packet and the hidden arguments, with the fields that a launch's shape decides.
    fn launch_records(&mut self, geometry: &Geometry, temporaries: &mut Vec<u32>) -> Result<[Scalar; 2]> {
        let Geometry { grid, group, offset, dimensions, dynamic_shared_bytes } = *geometry;
        let (mut packet, mut hidden) = (vec![(2, 2, dimensions.into())], Vec::new());
        let is_old = self.program.has_old_hidden_arguments;
        for axis in 0..3 {
            let (groups, size) = (u64::from(grid[axis]), u64::from(group[axis]));
            packet.extend([(4 + 2 * axis, 2, size), (12 + 4 * axis, 4, groups * size)]);
            hidden.push((if is_old { 0 } else { 40 } + 8 * axis, 8, offset[axis]));
            hidden.extend(
                [(4 * axis, 4, groups), (12 + 2 * axis, 2, size), (18 + 2 * axis, 2, 0)]
                    .into_iter()
                    .filter(|_| !is_old),
            );
        }
        hidden.extend(
            [(64, 2, dimensions.into()), (120, 4, dynamic_shared_bytes.into())].into_iter().filter(|_| !is_old),
        );
        let is_hsa = self.program.options.triple.contains("amdhsa");
        let mut record = |name, size: usize, fields: Vec<(usize, usize, u64)>| -> Result<Scalar> {
            let (index, pointer) = self.temporary(name, Region::Global, size as u64, temporaries)?;
            let object = self.memory.object_mut(index);
            object.write(0..size, &Scalar::Unknown);
            fields
                .into_iter()
                .filter(|_| is_hsa)
                .for_each(|(at, bytes, value)| object.write(at..at + bytes, &Scalar::Known(value)));
            object.condition = Condition::Constant;
            Ok(pointer)
        };
        Ok([record("the dispatch packet", 64, packet)?, record("the hidden arguments", 256, hidden)?])
    }
}
