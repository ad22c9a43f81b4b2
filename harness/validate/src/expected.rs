//! Running the source on an input.

use std::rc::Rc;

use wavecheck_llvm_ir::Operand;
use wavecheck_reference::{self as reference, Allowed, Machine, ObjectId, Program, Region, Stop};

use crate::input::{Input, Object};
use crate::signature::{Kind, Signature};

/// How many instructions of the source one work-item may run.
const MAX_STEPS: u64 = 50_000;

/// What the source made of an input, once the lanes on which it has no answer were taken out.
pub struct Expected<'m> {
    pub machine: Machine<'m>,
    pub objects: Vec<ObjectId>,
    pub outcome: reference::Outcome,
}

/// Runs the source. Lanes that stop are taken out of `input`, and what stopped them is added to `stops`.
pub fn expect<'m>(
    program: &Rc<Program<'m>>,
    signature: &Signature,
    input: &mut Input,
    stops: &mut Vec<Stop>,
    steps: &mut u64,
) -> Option<Expected<'m>> {
    // Taking a lane out can stop another, where they share memory or cross lanes.
    for _ in 0..3 {
        let mut machine = Machine::new(program.clone());
        let place = |object: &Object| {
            let owner = object.lane.filter(|_| object.region == Region::Private);
            machine.place(&object.name, object.region, object.address, owner, object.bytes.clone()).ok()
        };
        let objects = input.objects.iter().map(place).collect::<Option<_>>()?;
        let (function, geometry, arguments) = (&signature.function.name, input.geometry, &input.lanes[..]);
        let mut outcome =
            machine.run(&reference::Launch { function, geometry, arguments, max_steps: MAX_STEPS, keeps_going: true });
        *steps += outcome.steps;
        let Some(first) = outcome.stops.iter().map(|stop| stop.work_item).min() else {
            return Some(Expected { machine, objects, outcome });
        };
        let could_start = outcome.steps > 0;
        if signature.kind == Kind::Kernel {
            // The work-items before the first that stopped may make a launch of their own.
            let may_shrink = signature.required_group.is_none()
                && first >= signature.group_sizes.0.max(1)
                && geometry.group[0] > first;
            (input.geometry.group, input.geometry.grid) = ([first, 1, 1], [1; 3]);
            input.lanes.iter_mut().filter(|_| !may_shrink).for_each(|lane| *lane = None);
        } else {
            outcome.stops.iter().for_each(|stop| input.lanes[stop.work_item as usize] = None);
        }
        stops.append(&mut outcome.stops);
        if !could_start || input.lanes.iter().all(Option::is_none) {
            break;
        }
    }
    None
}

/// The result that the source fixes for a lane, as a constant of its type.
pub fn fixed_result(signature: &Signature, expected: &Expected, lane: usize, program: &Program) -> Option<Operand> {
    let row = expected.outcome.results.get(lane).filter(|row| !row.is_empty() && row.iter().all(Allowed::is_exact))?;
    Some(crate::call::constant(&signature.function.result, program.layout(), &mut row.iter().map(Allowed::typical)))
}
