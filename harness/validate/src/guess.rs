//! Making up a plan for a source's kernels, from inputs on which the reference finds them defined.
//!
//! It is `validate`'s search, held to what a plan can say in a few lines: buffers are filled from seeds.

use std::fmt::Write;
use std::path::Path;

use wavecheck_ir::callee::Element;
use wavecheck_llvm_ir::Type;
use wavecheck_plan::{Plan, Syntax};
use wavecheck_reference::{Argument, Cause, Misdeed, Program, Region};
use wavecheck_session::{Executable, Reference, Settings, Unanswered, readable};
use wavecheck_toolchain::Build;

use crate::draw::{Dice, TEMPERS, Temper};
use crate::habits::Sink;
use crate::signature::{Signature, element, scalars};
use crate::survey::Survey;
use crate::{Recipe, literal};

/// A kernel gets this many launches, and then only those that reach new blocks, up to the most.
const LEAST_LAUNCHES: usize = 3;
const MOST_LAUNCHES: usize = 8;
const TRIES: usize = 24;
/// How many instructions of the source one try may run.
const MAX_STEPS: u64 = 2_000_000;
/// Buffers grow through these lengths while the kernel runs off their ends.
const LENGTHS: [u32; 3] = [256, 4096, 65536];
/// Work-groups and their size. Launches get smaller while the kernel races, or runs too long.
const SHAPES: [(u32, u32); 3] = [(2, 64), (1, 64), (1, 1)];
const SHARED_BYTES: u32 = 4096;

/// The text of a plan, unless there is some kernel on which no input gave a result.
pub fn guess_plan(reference: &Reference, build: &Build, seed: u64) -> Option<String> {
    let _span = tracing::info_span!("guess").entered();
    let (module, recipe) = (reference.module(), Recipe::of_build(build.clone(), String::new()));
    let program = Program::new(module, reference.options().clone());
    let globals = module.globals().map(|global| (&global.name, global)).collect();
    let kernels: Vec<_> = module.functions().filter(|it| it.is_defined() && it.is_kernel()).collect();
    let names: Vec<String> = kernels.iter().map(|kernel| readable(&kernel.name.text())).collect();
    let (mut text, mut launches) = (String::new(), 0);
    for (kernel, name) in std::iter::zip(kernels, &names) {
        let survey = Survey::of(kernel, &program, &globals, &Sink::default());
        let is_unique = names.iter().filter(|other| *other == name).count() == 1;
        let mut guess = Guess {
            reference: &reference.clone().asked(true),
            program: &program,
            signature: &Signature::of(kernel, &program, &recipe, survey).ok()?,
            name: if is_unique { name.clone() } else { kernel.name.text().into() },
            dice: Dice::new(seed),
            length: 0,
            shape: 0,
        };
        let kept = Some(guess.search(launches)).filter(|kept| !kept.is_empty())?;
        launches += kept.len();
        text.extend(kept);
    }
    (launches > 0).then_some(text)
}

struct Guess<'a, 'm> {
    reference: &'a Reference,
    program: &'a Program<'m>,
    signature: &'a Signature<'m>,
    name: String,
    dice: Dice,
    /// Places in [`LENGTHS`] and [`SHAPES`].
    length: usize,
    shape: usize,
}

impl Guess<'_, '_> {
    /// The statements of each launch that is worth keeping. `earlier` launches have taken their buffers' names.
    fn search(&mut self, earlier: usize) -> Vec<String> {
        let (mut kept, mut reached) = (Vec::new(), vec![false; self.signature.function.blocks.len()]);
        for attempt in 0..TRIES {
            if kept.len() >= MOST_LAUNCHES || kept.len() >= LEAST_LAUNCHES && !reached.contains(&false) {
                break;
            }
            let temper = if kept.is_empty() { Temper::Calm } else { TEMPERS[attempt % TEMPERS.len()] };
            // An integer is most often a count of work-items or a length.
            let is_counting = kept.is_empty() && attempt % 2 == 0 || attempt % 3 == 2;
            let text = self.draw(earlier + kept.len(), temper, is_counting);
            let blocks = match self.run(&text) {
                Ok(Some(blocks)) => blocks,
                Ok(None) => continue,
                Err(Cause::Unsupported(_) | Cause::Invalid(_)) if kept.is_empty() => break,
                Err(Cause::Undefined(Misdeed::OutOfBounds { .. })) if self.length + 1 < LENGTHS.len() => {
                    self.length += usize::from(kept.is_empty());
                    continue;
                }
                Err(_) => {
                    self.shape = (self.shape + usize::from(kept.is_empty() && attempt % 4 == 3)).min(SHAPES.len() - 1);
                    continue;
                }
            };
            let is_news = std::iter::zip(&blocks, &reached).any(|(now, before)| *now && !before);
            if is_news || kept.len() < LEAST_LAUNCHES {
                reached.iter_mut().zip(blocks).for_each(|(before, now)| *before |= now);
                kept.push(text);
            }
        }
        kept
    }

    /// The blocks that a launch reaches, if it writes something that the source fixes.
    fn run(&mut self, text: &str) -> Result<Option<Vec<bool>>, Cause> {
        let Ok(Some(plan)) = Plan::parse(text, Path::new(""), Syntax::Bare) else { return Ok(None) };
        let settings = Settings { max_steps: Some(MAX_STEPS), ..Settings::default() };
        let (Ok(mut run), Some(launch)) = (self.reference.start(&plan, &settings), plan.launches().next()) else {
            return Ok(None);
        };
        let outcome = match run.launch(launch) {
            Ok(outcome) => outcome,
            Err(error) => return error.cause::<Unanswered>().map_or(Ok(None), |stop| Err(stop.cause.clone())),
        };
        let has_result = plan.buffers.iter().enumerate().any(|(index, buffer)| {
            let Some(contents) = run.allowed(index).filter(|it| it.is_written(0..buffer.size())) else { return false };
            let mut elements = (0..buffer.count).map(|nth| nth * buffer.ty.size()..(nth + 1) * buffer.ty.size());
            elements.any(|bytes| contents.is_written(bytes.clone()) && contents.allowed(bytes).is_bounded())
        });
        if outcome.has_races && !has_result {
            self.shape = (self.shape + 1).min(SHAPES.len() - 1);
        }
        Ok((has_result && !outcome.stopped).then_some(outcome.reached))
    }

    fn draw(&mut self, launch: usize, temper: Temper, is_counting: bool) -> String {
        let Signature { function, callee, survey, group_sizes: (least, most), .. } = self.signature;
        let (groups, size) = SHAPES[self.shape];
        let group = self.signature.group_of(size.clamp(*least.max(&1), *most.max(&1)));
        let grid = [0, 1, 2].map(|axis| if axis < survey.group_axes { groups } else { 1 });
        let (layout, mut text, mut arguments) = (self.program.layout(), String::new(), Vec::new());
        for (nth, (param, passed)) in std::iter::zip(&function.params, &callee.params).enumerate() {
            let size = passed.by_value.map_or(layout.size(&param.ty).unwrap_or(0) as usize, |it| it.bytes as usize);
            arguments.push(match (&param.ty, passed.by_value) {
                (_, Some(_)) => {
                    let word = Element::Integer { bits: 32 };
                    let words = (0..size.div_ceil(4)).flat_map(|_| self.dice.bytes(word, temper, survey));
                    literal::by_value(passed, &Argument::Bytes(words.collect()), size)
                }
                (&Type::Pointer(space), _) if self.program.dialect().region(space) == Some(Region::Shared) => {
                    format!("local({SHARED_BYTES})")
                }
                (Type::Pointer(_), _) => {
                    let types = survey.loaded_through.get(&param.name).or(survey.stored_through.get(&param.name));
                    let pointee = types.and_then(|types| element(types.first()?, layout));
                    let (name, ty) = (
                        format!("arg{nth}_{launch}"),
                        literal::plan_type(pointee.unwrap_or(Element::Integer { bits: 32 })),
                    );
                    let seed = self.dice.below(1000);
                    let fill = match temper {
                        Temper::Calm if !ty.is_float() => format!("random({seed}, 1, 15)"),
                        Temper::Tiny if !ty.is_float() => format!("random({seed}, 0, 2)"),
                        Temper::Calm | Temper::Random | Temper::NonZero => format!("random({seed})"),
                        _ => format!("edges({seed})"),
                    };
                    let _ = writeln!(text, "BUFFER: {name} {ty}[{}] = {fill}", LENGTHS[self.length]);
                    name
                }
                (&Type::Int(32 | 64), _) if is_counting => {
                    let count = u64::from(grid[0] * group[0]).saturating_sub(launch as u64 % 2 * 7).max(1);
                    literal::by_value(passed, &Argument::Bytes(count.to_le_bytes().into()), size)
                }
                _ => {
                    let elements = scalars(passed).map(|(piece, _)| self.dice.bytes(piece.element, temper, survey));
                    literal::by_value(passed, &Argument::Elements(elements.collect()), size)
                }
            });
        }
        let dimensions = (0..3).rfind(|&axis| grid[axis] > 1 || group[axis] > 1).map_or(1, |axis| axis as u32 + 1);
        let [grid, group] = [grid, group].map(|sizes| literal::sizes(sizes, dimensions));
        let shared = if survey.has_dynamic_shared { format!(", {SHARED_BYTES}") } else { String::new() };
        text + &format!("LAUNCH: {}<<<{grid}, {group}{shared}>>>({})\n", self.name, arguments.join(", "))
    }
}
