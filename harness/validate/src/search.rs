//! Looking for inputs that reach all of a function, and on which its binary is wrong.

use std::collections::HashMap;
use std::rc::Rc;

use wavecheck_ir::LoadOptions;
use wavecheck_llvm_ir::{Function, Module};
use wavecheck_reference::{Argument, Cause, Geometry, Misdeed, Program, Stop};
use wavecheck_session::{Binary, Error};

use crate::bench::{Bench, Trial};
use crate::compile::Part;
use crate::draw::{Dice, TEMPERS, Temper};
use crate::expected::{Expected, expect};
use crate::habits::{SHARED_WINDOW, Sink};
use crate::input::{Extents, Input, Maker, Rooms};
use crate::signature::{Kind, Signature};
use crate::survey::Survey;
use crate::wrap::wrap;
use crate::{Reason, Recipe, Request, Row, shrink};

/// A search ends at the first of these, times the effort, unless it is still reaching new blocks or has compared nothing.
const CALLS: u64 = 512;
const LAUNCHES: u64 = 40;
const STEPS: u64 = 64_000;
/// How many times as long such a search may go on.
const PATIENCE: u64 = 3;
/// How many bytes of memory one launch is worth.
const MEMORY_BYTES: u64 = 64 << 10;

pub fn judge_all<'m>(
    request: &Request,
    recipe: &Recipe,
    module: &'m Module,
    program: Rc<Program<'m>>,
    part: &Part,
    sink: &Sink,
    functions: &[&Function],
) -> Result<Vec<Row>, Error> {
    let globals = module.globals().map(|global| (&global.name, global)).collect();
    let (mut rows, mut by_wave_size) = (Vec::new(), HashMap::<u32, Vec<(Row, Signature)>>::new());
    for &written in functions {
        let (row, gone) = (Row::new(request, recipe, written), Reason::Uncallable("the target has no such function"));
        let signature = program
            .function(&written.name)
            .ok_or(gone)
            .and_then(|it| Signature::of(it, &program, recipe, Survey::of(it, &program, &globals, sink)));
        match signature {
            Ok(mut signature) => {
                let dropped = part.dropped_inputs.get(&written.name).into_iter().flatten();
                signature.callee.attributes.extend(dropped.map(|key| (key.clone(), String::new())));
                by_wave_size.entry(signature.wave_size).or_default().push((row, signature));
            }
            Err(reason) => rows.push(row.because(reason)),
        }
    }
    for (wave_size, subjects) in by_wave_size {
        let program = if wave_size == program.options().wave_size {
            program.clone()
        } else {
            Rc::new(Program::new(module, recipe.options(wave_size)))
        };
        let callees = subjects.iter().map(|(_, signature)| signature.callee.clone()).collect();
        let options = LoadOptions { subgroup_size: Some(wave_size), callees, ..request.settings.load_options() };
        let loaded = Binary { name: recipe.name.clone(), modules: vec![part.binary.clone()] }.load(&options);
        let bench = loaded.and_then(|loaded| Bench::new(loaded.into(), request.settings));
        let bench = match bench {
            Err(error) if error.is_internal() => return Err(error),
            Err(error) => Err(Reason::of_binary(&error, Reason::Unloadable)),
            Ok(bench) => bench.suited_to(&program).map_err(Reason::Unloadable),
        };
        match bench {
            Err(why) => rows.extend(subjects.into_iter().map(|(row, _)| row.because(why.clone()))),
            Ok(mut bench) => {
                for (row, signature) in subjects {
                    let _span = tracing::debug_span!("function", name = row.name).entered();
                    let place = format!("{}:{}: @{}", row.file, row.line, row.name);
                    rows.push(
                        Search::new(request, &program, &mut bench, &signature, row)
                            .run()
                            .map_err(|error| error.within(place))?,
                    );
                }
            }
        }
    }
    Ok(rows)
}

struct Search<'a, 'm> {
    request: &'a Request<'a>,
    program: &'a Rc<Program<'m>>,
    bench: &'a mut Bench,
    signature: &'a Signature<'m>,
    row: Row,
    dice: Dice,
    extents: Extents,
    /// Arguments that were the first to reach some block.
    favourites: Vec<Vec<Argument>>,
    /// The lanes of each launch that was the first to reach some block of the binary. Which lane did so is not known.
    models: Vec<Vec<Option<Vec<Argument>>>>,
    reached: Vec<bool>,
    /// The gravest thing that has stopped the reference.
    stop: Option<Stop>,
    /// Whether later inputs have the memory that it lacked.
    is_cured: bool,
    has_run: bool,
    has_free_values: bool,
    has_races: bool,
    steps: u64,
    /// How many lanes have started on the reference.
    started: u64,
}

impl<'a, 'm> Search<'a, 'm> {
    fn new(
        request: &'a Request,
        program: &'a Rc<Program<'m>>,
        bench: &'a mut Bench,
        signature: &'a Signature<'m>,
        row: Row,
    ) -> Self {
        // A function's inputs depend on its name, and not on what else is in the file.
        let dice = Dice::new(
            row.name.bytes().fold(request.settings.seed, |seed, byte| wavecheck_plan::split_mix(seed, byte.into())),
        );
        let (extents, favourites, stop, has_run, has_free_values, has_races, steps, started) = Default::default();
        let reached = vec![false; signature.function.blocks.len()];
        Search {
            request,
            program,
            bench,
            signature,
            row,
            dice,
            extents,
            favourites,
            models: Vec::new(),
            reached,
            stop,
            is_cured: false,
            has_run,
            has_free_values,
            has_races,
            steps,
            started,
        }
    }

    fn run(mut self) -> Result<Row, Error> {
        for call in self.request.calls.iter().filter(|call| call.function == self.signature.function.name) {
            let (mut input, stated) = call.input(self.program, self.signature)?;
            let mut stops = Vec::new();
            let Some(expected) =
                expect(self.program, self.signature, &mut input, &mut stops, &mut 0).filter(|_| stops.is_empty())
            else {
                return Err(call.unanswered(stops.into_iter().next()));
            };
            match self.bench.try_out(self.program, self.signature, &input, &expected, stated.as_deref())? {
                Trial::Wrong(wrong) => {
                    let wrapped = self.request.wraps.then(|| wrap(self.program, self.signature, &input)).flatten();
                    return Ok(Row { call: Some(call.to_string()), wrapped, ..self.row.with(wrong.finding) });
                }
                Trial::Lacking(reason) => return Ok(self.row.because(reason)),
                Trial::Agrees { calls, values, .. } => {
                    (self.row.calls, self.row.values) = (self.row.calls + calls, self.row.values + values)
                }
                Trial::Void => {}
            }
        }
        self.bench.forget_blocks();
        let (effort, mut last_news) = (u64::from(self.request.effort), 0);
        for launch in 0.. {
            let is_hopeful = self.row.values == 0 && (self.stop.is_some() || self.has_free_values)
                || launch < last_news + 4 && (self.reached.contains(&false) || !self.models.is_empty());
            let times = effort * if is_hopeful { PATIENCE } else { 1 };
            // Other inputs seldom settle a branch that every one so far has left open.
            let is_open = !self.has_run && matches!(self.stop, Some(Stop { cause: Cause::Undecided(_), .. }));
            let is_spent = launch >= LAUNCHES * times
                || launch >= TEMPERS.len() as u64 / 2 * effort
                    && (self.row.calls >= CALLS * times || self.steps >= STEPS * if is_open { effort } else { times });
            let is_hopeless = self.row.values == 0
                && launch >= 8
                && self.stop.as_ref().is_some_and(|stop| {
                    matches!(stop.cause, Cause::Unsupported(_) | Cause::Invalid(_) | Cause::TooLong(_))
                });
            if is_spent || is_hopeless {
                break;
            }
            let mut input = match self.draw(launch) {
                Ok(input) => input,
                Err(_) if self.has_run || self.stop.is_some() => continue,
                Err(reason) => return Ok(self.row.because(reason)),
            };
            let Some(expected) = self.expect(&mut input) else { continue };
            match self.bench.try_out(self.program, self.signature, &input, &expected, None)? {
                Trial::Wrong(wrong) => {
                    return shrink::report(
                        self.request,
                        self.row,
                        self.program,
                        self.bench,
                        self.signature,
                        input,
                        *wrong,
                    );
                }
                Trial::Lacking(reason) => return Ok(self.row.because(reason)),
                Trial::Void => continue,
                Trial::Agrees { calls, values, free, is_news } => {
                    if is_news && self.has_run {
                        last_news = launch;
                        self.models.push(input.lanes.clone());
                    }
                    (self.row.calls, self.row.values) = (self.row.calls + calls, self.row.values + values);
                    (self.has_run, self.has_free_values) = (true, self.has_free_values || free > 0);
                }
            }
            for (is_reached, lane) in self.reached.iter_mut().zip(&expected.outcome.reached) {
                if let Some(lane) = lane.filter(|_| !*is_reached) {
                    (*is_reached, last_news) = (true, launch);
                    self.favourites.extend(
                        input
                            .lanes
                            .get(lane as usize)
                            .cloned()
                            .flatten()
                            .filter(|_| self.signature.function.blocks.len() > 1),
                    );
                }
            }
        }
        self.row.blocks.reached = self.reached.iter().filter(|is_reached| **is_reached).count();
        let is_lacking = self.stop.as_ref().is_some_and(|stop| matches!(stop.cause, Cause::Unsupported(_)));
        let stopped = self
            .stop
            .filter(|_| !(self.is_cured && self.has_run))
            .map(|Stop { cause, line, .. }| Reason::Reference { cause, line });
        self.row.notes.extend(
            stopped
                .iter()
                .filter(|_| is_lacking && self.row.values > 0)
                .map(|reason| format!("some inputs were dropped, at {reason}")),
        );
        Ok(match stopped {
            _ if self.row.values > 0 => self.row,
            Some(reason) if is_lacking || !self.has_free_values => self.row.because(reason),
            _ => self.row.because(if self.has_free_values { Reason::AllFree } else { Reason::NothingObservable }),
        })
    }

    fn expect(&mut self, input: &mut Input) -> Option<Expected<'m>> {
        let mut stops = Vec::new();
        self.started += if self.signature.kind == Kind::Kernel {
            input.geometry.group.iter().product::<u32>().into()
        } else {
            input.lanes.iter().flatten().count() as u64
        };
        let expected = expect(self.program, self.signature, input, &mut stops, &mut self.steps);
        self.has_races |= expected.as_ref().is_some_and(|expected| expected.outcome.saw_races);
        // Once some inputs give values, memory grows only for those that just miss it.
        let reach = if self.row.values > 0 { 4096 } else { u64::MAX };
        let gravity = |stop: &Stop| match &stop.cause {
            Cause::Unsupported(_) | Cause::Invalid(_) => 2,
            Cause::Undefined(Misdeed::OutOfBounds { .. } | Misdeed::Poison(_)) => 0,
            _ => 1,
        };
        for stop in stops {
            let has_grown = match &stop.cause {
                // Its own variables would lie there.
                Cause::Undefined(Misdeed::Wild { address, space: 3 }) if *address < SHARED_WINDOW.end => {
                    let is_free = self.program.dialect().is_amdgpu && !self.signature.survey.uses_shared_variables;
                    is_free && !std::mem::replace(&mut self.extents.has_all_shared, true)
                }
                Cause::Undefined(misdeed) => self.extents.learn(misdeed, input, reach),
                _ => false,
            };
            if self.stop.as_ref().is_none_or(|known| !has_grown && (self.is_cured || gravity(&stop) >= gravity(known)))
            {
                (self.stop, self.is_cured) = (Some(stop), has_grown);
            }
        }
        expected
    }

    fn draw(&mut self, launch: u64) -> Result<Input, Reason> {
        let Signature { survey, kind, wave_size, group_sizes: (least, most), .. } = self.signature;
        let is_stuck = !self.has_run && launch.is_multiple_of(2);
        let temper = if is_stuck {
            [Temper::Calm, Temper::Tiny][launch as usize / 2 % 2]
        } else {
            TEMPERS[launch as usize % TEMPERS.len()]
        };
        let differ = *kind != Kind::Kernel
            && (0..self.signature.function.params.len()).any(|nth| !self.signature.is_uniform(nth));
        // Lanes that all store to one place leave nothing to compare there.
        let is_alone = !survey.records.is_empty()
            || self.has_races && launch % 4 != 3
            || !(differ || survey.item_axes > 0 || survey.is_collective) && launch != 1;
        let affordable =
            (STEPS / 8 * self.started).checked_div(self.steps).map_or(4, |lanes| lanes.clamp(1, 128) as u32);
        let lanes = if is_alone {
            1
        } else {
            affordable.min(*most).min(if *kind == Kind::Kernel && launch % 5 == 4 { 128 } else { *wave_size })
        };
        let mut geometry = Geometry {
            grid: [1; 3],
            group: [*wave_size, 1, 1],
            offset: [0; 3],
            dimensions: 1,
            dynamic_shared_bytes: 0,
        };
        let mut mask = u64::MAX >> (64 - lanes.min(64));
        if *kind == Kind::Kernel {
            let lanes = lanes.max(*least);
            geometry.dimensions = survey.item_axes.max(survey.group_axes).max(1);
            geometry.group = self.signature.group_of(lanes);
            geometry.dimensions = geometry
                .dimensions
                .max(geometry.group.iter().rposition(|&size| size > 1).map_or(1, |axis| axis as u32 + 1));
            let has_windows = self.extents.has_all_shared
                || survey.records.iter().any(|it| it.region != wavecheck_reference::Region::Global)
                || self.signature.function.params.iter().any(|it| it.ty.space() == Some(3));
            let groups = if has_windows || is_alone && self.has_races || launch.is_multiple_of(3) {
                0
            } else {
                survey.group_axes as usize
            };
            geometry.grid[..groups].fill(2);
            geometry.dynamic_shared_bytes = if survey.uses_shared_variables && !has_windows { 1024 } else { 0 };
        } else if launch % 3 == 2 && most >= wave_size {
            // Some lanes are off, and not only the last ones.
            mask =
                if lanes == 1 { 1 << self.dice.below(*wave_size as usize) } else { (mask & self.dice.word()).max(2) };
        }
        let (signature, program, generation) = (self.signature, &**self.program, self.program.options().generation);
        // Some intrinsics mean something only for a uniform operand, and some bugs need lanes to agree.
        let shared = match launch % 4 {
            1 if survey.is_collective && self.row.values == 0 => u64::MAX,
            3 if survey.is_collective || self.reached.len() > 1 => self.dice.word(),
            _ => 0,
        };
        let model =
            (launch % 2 == 1 && !self.models.is_empty()).then(|| &self.models[self.dice.below(self.models.len())]);
        let maker = Maker {
            shared,
            signature,
            program,
            extents: &self.extents,
            dice: &mut self.dice,
            temper,
            generation,
            rooms: Rooms::new(program),
            objects: Vec::new(),
            budget: MEMORY_BYTES,
        };
        maker.input(geometry, mask, &self.favourites, model.map_or(&[], Vec::as_slice))
    }
}
