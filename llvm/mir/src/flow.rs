//! What selected AMDGPU code computes, whichever registers hold its values.

use std::collections::HashMap;
use std::ops::Range;

use crate::{Function, Instruction, Operand, Register};

/// The opcodes that copy their operand, by how their names start, with how many halves they copy of a constant.
const MOVES: [(&str, usize); 8] = [
    ("S_MOV_B32", 2),
    ("S_MOV_B64", 4),
    ("V_MOV_B32_e", 2),
    ("V_MOV_B64_PSEUDO", 4),
    ("V_MOV_B64_e", 4),
    ("AV_MOV_B32_IMM_PSEUDO", 2),
    ("V_ACCVGPR_READ_B32", 2),
    ("V_ACCVGPR_WRITE_B32", 2),
];

/// Those that change no value.
const IDLE: [&str; 7] = ["S_WAIT", "S_NOP", "S_DELAY_ALU", "S_CLAUSE", "BUNDLE", "DBG_", "CFI_"];

/// What marks those that reach registers which they do not name.
const FAR_REACHING: [&str; 7] = ["MOVREL", "INDIRECT", "GPR_IDX", "CALL", "RETURN", "PC_B64", "INLINEASM"];

/// The instructions of a block in order, less its copies. Each operand says where its bits come from.
#[derive(Debug)]
pub struct Flow(Vec<(String, Vec<Input>)>);

#[derive(Debug)]
enum Input {
    Halves(Vec<Half>),
    Other(String),
}

/// Sixteen bits of a value.
#[derive(Clone, Debug, PartialEq)]
enum Half {
    Undefined,
    Constant(u16),
    /// What a register held at the start.
    Initial(Place),
    /// Of an instruction, by its position, its result and the position in that.
    Result([usize; 3]),
}

/// A virtual register or a word of a real one, and one of its halves.
type Place = (String, usize);

/// Whether an opcode only copies, waits or gives a constant, so that it says nothing of what is computed.
pub fn is_bookkeeping(opcode: &str) -> bool {
    let mut starts = MOVES.iter().map(|(start, _)| start).chain(&IDLE);
    starts.any(|start| opcode.starts_with(start)) || ["COPY", "REG_SEQUENCE", "IMPLICIT_DEF", "KILL"].contains(&opcode)
}

impl Flow {
    pub fn of(function: &Function) -> Option<Flow> {
        let mut machine = Machine::default();
        for register in function.registers().filter(|register| register.is_virtual()) {
            machine.sizes.extend(register.class.as_deref().and_then(size).map(|size| (register.name.clone(), size)));
        }
        function.instructions.iter().try_for_each(|instruction| machine.step(instruction))?;
        (function.blocks == 1 && !function.is_generic()).then_some(Flow(machine.done))
    }

    /// Whether `later` does the same to the same values. It may have anything where this has undefined bits.
    pub fn is_kept_by(&self, later: &Flow) -> bool {
        let is_kept = |pair: (&Input, &Input)| match pair {
            (Input::Halves(old), Input::Halves(new)) => {
                old.len() == new.len()
                    && std::iter::zip(old, new).all(|(old, new)| old == new || *old == Half::Undefined)
            }
            (Input::Other(old), Input::Other(new)) => old == new,
            _ => false,
        };
        self.0.len() == later.0.len()
            && std::iter::zip(&self.0, &later.0).all(|((opcode, old), (other, new))| {
                opcode == other && old.len() == new.len() && std::iter::zip(old, new).all(is_kept)
            })
    }
}

#[derive(Default)]
struct Machine {
    /// Of the virtual registers, in halves.
    sizes: HashMap<String, usize>,
    held: HashMap<Place, Half>,
    done: Vec<(String, Vec<Input>)>,
}

impl Machine {
    fn step(&mut self, instruction: &Instruction) -> Option<()> {
        let (opcode, operands) = (&*instruction.opcode, Vec::from_iter(instruction.explicit()));
        let moved = MOVES.iter().find(|(start, _)| opcode.starts_with(start)).map(|(_, halves)| *halves);
        let value = match (opcode, &instruction.results[..], &operands[..]) {
            _ if FAR_REACHING.iter().any(|mark| opcode.contains(mark)) => return None,
            (_, [], _) if IDLE.iter().any(|start| opcode.starts_with(start)) => return Some(()),
            // The message that frees a wave's registers as it ends.
            ("S_SENDMSG", [], [message]) if message.number() == Some(3) => return Some(()),
            // On gfx1250 a kernel starts by setting bit 25 of MODE, which only says how memory instructions are replayed.
            ("S_SETREG_IMM32_B32", [], [_, field]) if field.number() == Some(25 << 6 | 1) => return Some(()),
            ("KILL", ..) if instruction.results.iter().all(|result| !result.is_virtual()) => return Some(()),
            ("IMPLICIT_DEF", [result], []) => vec![Half::Undefined; self.places(result)?.len()],
            // A Boolean's register is as wide as the lane mask that it is given.
            ("COPY", [result], [Operand::Register(source)]) if result.class.as_deref() == Some("vreg_1") => {
                let is_mask = source.class.as_deref().is_some_and(|class| class.starts_with("sreg_"));
                let mask = self.read(source).filter(|_| is_mask)?;
                self.sizes.insert(result.name.clone(), mask.len());
                mask
            }
            ("COPY", [result], [Operand::Register(source)]) => self.resized(source, self.places(result)?.len())?,
            ("REG_SEQUENCE", [result], parts) => {
                self.assembled(vec![Half::Undefined; self.places(result)?.len()], parts)?
            }
            ("INSERT_SUBREG", [_], [Operand::Register(whole), part @ ..]) => self.assembled(self.read(whole)?, part)?,
            ("V_MOV_B16_t16_e64", [_], [plain, Operand::Register(source), low])
                if (plain.number(), low.number()) == (Some(0), Some(0)) =>
            {
                self.resized(source, 1)?
            }
            (_, [_], [Operand::Register(source)]) if moved.is_some() => self.read(source)?,
            // How a literal is widened to 64 bits is for the hardware to say, unless every way gives the same.
            (_, [_], [constant])
                if let Some((halves, bits)) = moved.zip(constant.number())
                    && (halves == 2 || opcode.ends_with("PSEUDO") || (-16..=i32::MAX.into()).contains(&bits)) =>
            {
                (0..halves).map(|nth| Half::Constant((bits >> (16 * nth)) as u16)).collect()
            }
            _ => return self.compute(instruction),
        };
        self.write(instruction.results.first()?, value)
    }

    fn compute(&mut self, instruction: &Instruction) -> Option<()> {
        let (mut inputs, mut results) = (Vec::new(), Vec::from_iter(&instruction.results));
        // A volatile access gets its last operand late, and that only says which caches to use.
        let is_volatile = ["(volatile load (", "(volatile store ("].iter().any(|it| instruction.memory.starts_with(it));
        let policy = instruction
            .explicit()
            .count()
            .checked_sub(1)
            .filter(|_| is_volatile && instruction.opcode.starts_with("GLOBAL_"));
        for (nth, operand) in instruction.operands.iter().enumerate() {
            match operand {
                Operand::Other(_) if Some(nth) == policy => {}
                Operand::Other(text) => inputs.push(Input::Other(text.clone())),
                // Passes add these, to say how long a register lives.
                Operand::Register(it) if it.is_implicit && (it.is_virtual() || it.name.contains("gpr")) => {}
                Operand::Register(it) if it.is_implicit && instruction.operands[..nth].contains(operand) => {}
                Operand::Register(it) if it.is_written => results.push(it),
                Operand::Register(it) if !it.is_virtual() && it.words().is_none() => {
                    inputs.push(Input::Other(it.name.clone()));
                }
                Operand::Register(it) => inputs.push(Input::Halves(self.read(it)?)),
            }
        }
        for (nth, result) in results.into_iter().enumerate() {
            let halves = (0..self.places(result)?.len()).map(|half| Half::Result([self.done.len(), nth, half]));
            self.write(result, halves.collect())?;
        }
        self.done.push((instruction.opcode.clone(), inputs));
        Some(())
    }

    fn places(&self, register: &Register) -> Option<Vec<Place>> {
        if let Some((words, half)) = register.words() {
            let halves = half.map_or(0..2, |half| half..half + 1);
            return Some(words.iter().flat_map(|word| halves.clone().map(|half| (word.clone(), half))).collect());
        }
        let size = *self.sizes.get(&register.name)?;
        let halves = register.part.as_deref().map_or(Some(0..size), part).filter(|halves| halves.end <= size)?;
        Some(halves.map(|half| (register.name.clone(), half)).collect())
    }

    fn read(&self, register: &Register) -> Option<Vec<Half>> {
        let half = |place: Place| match self.held.get(&place) {
            Some(half) if !(register.is_undefined && register.is_virtual()) => half.clone(),
            _ if register.is_virtual() => Half::Undefined,
            _ => Half::Initial(place),
        };
        Some(self.places(register)?.into_iter().map(half).collect())
    }

    /// A scalar register has no halves, so a 16-bit value is in the low one of a whole word.
    fn resized(&self, source: &Register, size: usize) -> Option<Vec<Half>> {
        let mut halves = self.read(source)?;
        let is_scalar = source.class.as_deref().unwrap_or(&source.name[1..]).starts_with('s');
        if is_scalar && (halves.len(), size) == (2, 1) {
            halves.pop();
        }
        // A copy of the scalar condition spreads it over a lane mask.
        (halves.len() == size && source.name != "$scc").then_some(halves)
    }

    /// `whole`, with each of some registers in the part that is named after it.
    fn assembled(&self, mut whole: Vec<Half>, parts: &[&Operand]) -> Option<Vec<Half>> {
        for pair in parts.chunks(2) {
            let range = part(pair.get(1)?.text()?.strip_prefix("%subreg.")?)?;
            let halves = self.resized(pair[0].register()?, range.len())?;
            whole.get_mut(range)?.clone_from_slice(&halves);
        }
        Some(whole)
    }

    /// Once the mask has changed, a vector move is no plain copy.
    fn write(&mut self, register: &Register, value: Vec<Half>) -> Option<()> {
        let places =
            self.places(register).filter(|it| it.len() == value.len() && !register.name.starts_with("$exec"))?;
        self.held.extend(std::iter::zip(places, value));
        Some(())
    }
}

/// How many halves a register of a class such as `sreg_64_xexec` has. The class of one bit has no size yet.
pub(crate) fn size(class: &str) -> Option<usize> {
    let bits: usize = class.split('_').find_map(|word| word.parse().ok())?;
    (16..=1024).contains(&bits).then_some(bits / 16)
}

/// The halves that a name such as `sub1_sub2` or `sub1_hi16` picks.
pub(crate) fn part(name: &str) -> Option<Range<usize>> {
    let mut range: Option<Range<usize>> = None;
    for word in name.split('_') {
        let start = range.as_ref().map_or(0, |range| range.start);
        range = Some(match word {
            "lo16" => start..start + 1,
            "hi16" => start + 1..start + 2,
            _ => {
                let first = 2 * usize::from(word.strip_prefix("sub")?.parse::<u8>().ok()?);
                range.map_or(Some(first), |range| (range.end == first).then_some(start))?..first + 2
            }
        });
    }
    range
}
