//! Making an input that shows a finding as small as it will go.

use std::rc::Rc;

use wavecheck_ir::callee::Element;
use wavecheck_plan::Type;
use wavecheck_reference::{Argument, Program};
use wavecheck_session::Error;

use crate::bench::{Bench, Trial};
use crate::expected::{expect, fixed_result};
use crate::input::Input;
use crate::signature::{Kind, Signature, scalars};
use crate::tally::Wrong;
use crate::wrap::wrap;
use crate::{Call, Request, Row};

/// How many launches shrinking may take.
const MAX_TRIES: u32 = 400;

struct Shrinker<'a, 'm> {
    program: &'a Rc<Program<'m>>,
    bench: &'a mut Bench,
    signature: &'a Signature<'m>,
    input: Input,
    wrong: Wrong,
    tries: u32,
}

/// The row for a finding, with a call that shows it again if there is one.
pub fn report<'m>(
    request: &Request,
    row: Row,
    program: &Rc<Program<'m>>,
    bench: &mut Bench,
    signature: &Signature<'m>,
    input: Input,
    wrong: Wrong,
) -> Result<Row, Error> {
    let mut shrinker = Shrinker { program, bench, signature, input, wrong, tries: 0 };
    shrinker.fewer_lanes()?;
    shrinker.plainer_values()?;
    let lane = shrinker.wrong.lane.filter(|&lane| shrinker.input.lanes.get(lane).is_some_and(Option::is_some));
    let lane = lane.or(shrinker.input.lanes.iter().position(Option::is_some)).unwrap_or(0);
    let wrapped = request.wraps.then(|| wrap(program, signature, &shrinker.input)).flatten();
    let mut call = Call::of(program, signature, &shrinker.input, lane);
    // A call has one lane and plain memory, so it is offered only if it shows the same.
    shrinker.tries = 0;
    let shows = call.input(program, signature).map_or(Ok(false), |(input, _)| shrinker.adopt(|old| *old = input))?;
    let Shrinker { mut input, wrong: Wrong { mut finding, .. }, .. } = shrinker;
    if shows {
        let expected = expect(program, signature, &mut input, &mut Vec::new(), &mut 0);
        call.expected = expected.and_then(|expected| fixed_result(signature, &expected, 0, program));
    } else {
        let lanes = input.lanes.iter().flatten().count();
        finding.notes.push(format!(
            "it took {lanes} lanes, or memory that a call cannot spell out; lane {lane} had {}",
            call.without_keyword()
        ));
    }
    Ok(Row { call: shows.then(|| call.to_string()), wrapped, ..row.with(finding) })
}

impl Shrinker<'_, '_> {
    /// Keeps a change if the finding stays.
    fn adopt(&mut self, change: impl FnOnce(&mut Input)) -> Result<bool, Error> {
        let mut input = self.input.clone();
        change(&mut input);
        self.tries += 1;
        let has_lanes = input.lanes.iter().any(Option::is_some) && self.tries <= MAX_TRIES;
        let Some(expected) =
            has_lanes.then(|| expect(self.program, self.signature, &mut input, &mut Vec::new(), &mut 0)).flatten()
        else {
            return Ok(false);
        };
        match self.bench.try_out(self.program, self.signature, &input, &expected, None)? {
            Trial::Wrong(wrong) if wrong.finding.kind == self.wrong.finding.kind => {
                (self.input, self.wrong) = (input, *wrong)
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn fewer_lanes(&mut self) -> Result<(), Error> {
        if self.signature.kind == Kind::Kernel {
            self.adopt(|input| input.geometry.grid = [1; 3])?;
            let sizes = (self.signature.group_sizes.0.max(1)..self.input.geometry.group[0])
                .filter(|_| self.signature.required_group.is_none());
            for size in sizes.take(64) {
                if self.adopt(|input| input.geometry.group[0] = size)? {
                    break;
                }
            }
            return Ok(());
        }
        let only = |kept: usize| {
            move |input: &mut Input| {
                input.lanes.iter_mut().enumerate().filter(|(lane, _)| *lane != kept).for_each(|(_, it)| *it = None)
            }
        };
        if !self.wrong.lane.map_or(Ok(false), |lane| self.adopt(only(lane)))? {
            for lane in (0..self.input.lanes.len()).rev() {
                if self.input.lanes[lane].is_some() {
                    self.adopt(|input| input.lanes[lane] = None)?;
                }
            }
        }
        let Input { lanes, objects, .. } = &mut self.input;
        objects.retain(|object| object.lane.is_none_or(|lane| lanes[lane as usize].is_some()));
        Ok(())
    }

    fn plainer_values(&mut self) -> Result<(), Error> {
        let Signature { callee, function, survey, .. } = self.signature;
        for (nth, passed) in callee
            .params
            .iter()
            .enumerate()
            .filter(|(nth, _)| !survey.descriptors.contains_key(&function.params[*nth].name))
        {
            for (index, (piece, _)) in scalars(passed).enumerate() {
                for plain in plain_values(piece.element) {
                    let set = |input: &mut Input| {
                        for arguments in input.lanes.iter_mut().flatten() {
                            if let Argument::Elements(elements) = &mut arguments[nth] {
                                elements[index]
                                    .iter_mut()
                                    .zip(plain.to_le_bytes().into_iter().chain(std::iter::repeat(0)))
                                    .for_each(|(byte, new)| *byte = new);
                            }
                        }
                    };
                    if self.adopt(set)? {
                        break;
                    }
                }
            }
        }
        for nth in 0..self.input.objects.len() {
            // Zeros at the end need not be written down.
            let size = self.input.objects[nth].bytes.len();
            for kept in [0, 4, 8, 16, 32, 64, 256, 1024].into_iter().filter(|&kept| kept < size) {
                if self.adopt(|input| input.objects[nth].bytes[kept..].fill(0))? {
                    break;
                }
            }
        }
        Ok(())
    }
}

fn plain_values(element: Element) -> Vec<u64> {
    let floats = |ty: Type| [0.0, 1.0, -1.0, 2.0, 1.5].map(|value| ty.round(value)).into();
    match element {
        Element::Pointer { .. } => Vec::new(),
        Element::Integer { bits: 1 } => vec![0],
        Element::Integer { .. } => vec![0, 1, 2],
        Element::Half => floats(Type::F16),
        Element::BFloat => floats(Type::Bf16),
        Element::Float => floats(Type::F32),
        Element::Double => floats(Type::F64),
    }
}
