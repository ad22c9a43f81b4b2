//! Random control-flow graphs, irreducible ones among them, against a walk of one work-item at a time.
//!
//! A program computes on a few cells, some of which start out the same in every work-item. Each cell is spelt in one of
//! three ways: as SSA values with phis, as a variable that can be promoted, or as one that must stay in memory.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, anyhow};
use proptest::prelude::*;
use spirv_cases::{Setup, assemble, run};
use wavecheck_device::FindingKind;

const CELLS: usize = 5;
/// One more cell counts the backward edges taken. Once it runs out none is taken, so every walk ends.
const FUEL: usize = CELLS;
const WORK_ITEMS: u32 = 21;

#[derive(Clone, Debug)]
struct Program {
    /// The first is the kernel's. Each may call those after it.
    functions: Vec<Function>,
    /// How many of the cells start out different in each work-item.
    varying: usize,
    subgroup_size: u32,
}

#[derive(Clone, Debug)]
struct Function {
    spelling: [Spelling; CELLS + 1],
    blocks: Vec<(Vec<Step>, Exit)>,
    /// Whether its edges are short. Its loops are then mostly simple ones, which the lifter makes the most of.
    is_tidy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Spelling {
    Values,
    Variable,
    Memory,
}

#[derive(Clone, Debug)]
enum Step {
    /// `cells[0] = cells[1] * 3 + cells[2] + constant`.
    Mix([usize; 3], u32),
    Copy(usize, usize),
    Set(usize, u32),
    /// The same as a copy of a small part, by way of 64-bit address arithmetic and a load from a table of `i * 7`.
    Look(usize, usize),
    /// `cells[0] = f(cells[1], cells[2])`, with the number of functions to go on by.
    Call([usize; 3], usize),
    Barrier,
}

/// A switch on two bits of a cell. The targets are taken modulo the number of blocks, and block 0 stands for a return.
#[derive(Clone, Debug)]
struct Exit {
    cell: usize,
    targets: Vec<usize>,
}

fn programs(barriers: u32) -> impl Strategy<Value = Program> {
    let (cell, cells) = (|| 0..CELLS, || prop::array::uniform3(0..CELLS));
    let step = prop_oneof![
        6 => (cells(), 0..9u32).prop_map(|(cells, constant)| Step::Mix(cells, constant)),
        6 => (cell(), 0..9u32).prop_map(|(cell, constant)| Step::Mix([cell; 3], constant * 2 + 1)),
        3 => (cell(), cell()).prop_map(|(to, from)| Step::Copy(to, from)),
        1 => (cell(), 0..9u32).prop_map(|(to, constant)| Step::Set(to, constant)),
        2 => (cell(), cell()).prop_map(|(to, from)| Step::Look(to, from)),
        1 => (cells(), 1..3usize).prop_map(|(cells, on)| Step::Call(cells, on)),
        1 + barriers => Just(if barriers > 0 { Step::Barrier } else { Step::Set(0, 0) }),
    ];
    let exit = (cell(), prop::collection::vec(0..60usize, 1..4)).prop_map(|(cell, targets)| Exit { cell, targets });
    let spelling = prop_oneof![4 => Just(Spelling::Values), 3 => Just(Spelling::Variable), 1 => Just(Spelling::Memory)];
    let blocks = prop::collection::vec((prop::collection::vec(step, 0..6), exit), 1..11);
    let function = (prop::array::uniform(spelling), blocks, any::<bool>())
        .prop_map(|(spelling, blocks, is_tidy)| Function { spelling, blocks, is_tidy });
    (prop::collection::vec(function, 1..4), 0..=3usize, prop::sample::select(vec![8, 32]))
        .prop_map(|(functions, varying, subgroup_size)| Program { functions, varying, subgroup_size })
}

pub fn check_walks() -> Result<()> {
    crate::seeded(700).run(&programs(0), |program| program.check()).map_err(|error| anyhow!("{error}"))
}

pub fn check_barriers() -> Result<()> {
    crate::seeded(300).run(&programs(1), |program| program.check()).map_err(|error| anyhow!("{error}"))
}

impl Function {
    /// Where a block goes for each value of its selector; the last is the default. `None` returns.
    /// The first always leads on, so that there is a way out when the fuel is spent.
    fn targets(&self, block: usize) -> Vec<Option<usize>> {
        let (count, picks) = (self.blocks.len(), &self.blocks[block].1.targets);
        let onward = Some(block + 1 + picks[0] % 4 / 3).filter(|&next| next < count);
        let target = |pick: &usize| match self.is_tidy {
            true => [block, block, block.saturating_sub(1), block.saturating_sub(2), block + 2, block + 3][pick % 6],
            false => pick % count,
        };
        let others = picks[1..].iter().map(|pick| Some(target(pick)).filter(|to| (1..count).contains(to)));
        [onward].into_iter().chain(others).collect()
    }

    fn may_go_back(&self, block: usize) -> bool {
        self.targets(block).iter().flatten().any(|&to| to <= block)
    }
}

impl Program {
    fn check(&self) -> Result<(), TestCaseError> {
        let walk = |item| {
            let mut barriers = Vec::new();
            let cells = std::array::from_fn(|cell| if cell < self.varying { item * (2 * cell as u32 + 1) } else { 5 });
            (self.walk(0, cells, &mut Vec::new(), &mut barriers), barriers)
        };
        let (wanted, barriers): (Vec<u32>, BTreeSet<_>) = (0..WORK_ITEMS).map(walk).unzip();
        let text = self.text();
        let module = assemble(&text, 64).expect("the text is right");
        let setup = Setup { subgroup_size: Some(self.subgroup_size), ..Setup::line(1, WORK_ITEMS) };
        let table = (0..16u32).flat_map(|index| (index * 7).to_le_bytes()).collect();
        let ran = run(&module.bytes, &setup, &[vec![0; 4 * WORK_ITEMS as usize], table]);
        let ran = ran.map_err(|error| TestCaseError::fail(format!("{error}\n{text}")))?;
        let kinds: Vec<_> = ran.outcome.findings.iter().map(|finding| finding.kind).collect();
        let sites = |calls: &Vec<Vec<Site>>| calls.iter().map(|stack| stack[stack.len() - 1]).collect::<Vec<_>>();
        if barriers.len() == 1 {
            prop_assert!(ran.outcome.completed, "{:?}\n{text}", ran.outcome);
        } else if barriers.iter().map(sites).collect::<BTreeSet<_>>().len() > 1 || !ran.outcome.completed {
            // Work-items that reach one barrier through different calls may be told apart, and need not be.
            prop_assert_eq!(kinds, [FindingKind::BarrierDivergence], "{}", text);
            return Ok(());
        }
        let found: Vec<u32> = ran.buffers[0].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        prop_assert_eq!(found, wanted, "{}", text);
        Ok(())
    }

    /// Runs a function for one work-item, and lists each barrier that it meets with the calls that led there.
    fn walk(&self, index: usize, mut cells: [u32; CELLS], stack: &mut Vec<Site>, met: &mut Vec<Vec<Site>>) -> u32 {
        let (function, mut fuel, mut next) = (&self.functions[index], 6, Some(0));
        while let Some(block) = next {
            let (steps, exit) = &function.blocks[block];
            for (number, step) in steps.iter().enumerate() {
                stack.push((index, block, number));
                match *step {
                    Step::Mix([to, x, y], constant) => {
                        cells[to] = cells[x].wrapping_mul(3).wrapping_add(cells[y]).wrapping_add(constant);
                    }
                    Step::Copy(to, from) => cells[to] = cells[from],
                    Step::Set(to, constant) => cells[to] = constant,
                    Step::Look(to, from) => cells[to] = (cells[from] % 8 + 2) * 7,
                    Step::Call([to, x, y], on) if index + on < self.functions.len() => {
                        cells[to] = self.walk(index + on, [cells[x], cells[y], 1, 2, 3], stack, met);
                    }
                    Step::Call(..) => {}
                    Step::Barrier => met.push(stack.clone()),
                }
                stack.pop();
            }
            let (targets, mut choice) = (function.targets(block), cells[exit.cell] as usize >> 1 & 3);
            if function.may_go_back(block) {
                fuel -= 1;
                choice = if fuel > 0 { choice } else { 0 };
            }
            next = targets[choice.min(targets.len() - 1)];
        }
        cells.into_iter().fold(0, |sum: u32, cell| sum.wrapping_mul(31).wrapping_add(cell))
    }

    fn text(&self) -> String {
        let mut text = "OpEntryPoint Kernel %main \"main\"
            %main = OpFunction %void None %fn(void,global.i32,global.i32)
            %out = OpFunctionParameter %global.i32
            %table = OpFunctionParameter %global.i32
            %entry = OpLabel
            %id = OpLoad %i64 %GlobalLinearId=i64
            %item = OpUConvert %i32 %id\n"
            .to_owned();
        let mut arguments = String::new();
        for cell in 0..CELLS {
            let _ = writeln!(text, "%start{cell} = OpIMul %i32 %item %i32:{}", 2 * cell + 1);
            arguments += &if cell < self.varying { format!(" %start{cell}") } else { " %i32:5".into() };
        }
        let _ = writeln!(
            text,
            "%result = OpFunctionCall %i32 %F0 %table{arguments}
            %at = OpPtrAccessChain %global.i32 %out %id
            OpStore %at %result
            OpReturn
            OpFunctionEnd"
        );
        for (index, function) in self.functions.iter().enumerate() {
            text += &Speller::new(function, index, self.functions.len()).function();
        }
        text
    }
}

/// A function, a block and a step.
type Site = (usize, usize, usize);

/// Writes one function.
struct Speller<'a> {
    function: &'a Function,
    index: usize,
    functions: usize,
    /// For each block, those that lead to it. One past the last block is the one that most returns go through.
    predecessors: Vec<Vec<usize>>,
    code: String,
    /// The value that each cell has now, and the address that a look with it would load from, if that is at hand.
    cells: Vec<(String, Option<String>)>,
    temporaries: usize,
}

impl<'a> Speller<'a> {
    fn new(function: &'a Function, index: usize, functions: usize) -> Self {
        let count = function.blocks.len();
        let (mut predecessors, mut pending) = (vec![Vec::new(); count + 1], vec![0]);
        while let Some(from) = pending.pop() {
            let targets = function.targets(from);
            let targets: BTreeSet<_> = targets.iter().map(|to| to.unwrap_or(count)).collect();
            for to in targets.into_iter().filter(|_| function.targets(from) != [None]) {
                pending.extend((predecessors[to].is_empty() && to < count).then_some(to));
                predecessors[to].push(from);
            }
        }
        Speller { function, index, functions, predecessors, code: String::new(), cells: Vec::new(), temporaries: 0 }
    }

    fn function(mut self) -> String {
        let (index, count) = (self.index, self.function.blocks.len());
        let mut text = format!("%F{index} = OpFunction %i32 None %fn(i32,global.i32,i32,i32,i32,i32,i32)\n");
        let _ = writeln!(text, "%F{index}table = OpFunctionParameter %global.i32");
        (0..CELLS).for_each(|cell| _ = writeln!(text, "%F{index}P{cell} = OpFunctionParameter %i32"));

        // Start with a phi for each cell in each block, and drop those that have one value until none has.
        let reached: Vec<usize> = (0..=count).filter(|&at| at == 0 || !self.predecessors[at].is_empty()).collect();
        let phi = |block, cell| (format!("%F{index}B{block}C{cell}"), None);
        let mut starts: Vec<Vec<_>> = (0..=count).map(|at| (0..=CELLS).map(|cell| phi(at, cell)).collect()).collect();
        loop {
            let (mut ends, mut bodies, mut changed) = (vec![Vec::new(); count + 1], Vec::new(), false);
            for &block in &reached {
                self.cells = starts[block].clone();
                self.block(block);
                bodies.push(std::mem::take(&mut self.code));
                ends[block] = self.cells.clone();
            }
            let mut whole = text.clone();
            for (&block, body) in reached.iter().zip(bodies) {
                let _ = writeln!(whole, "%F{index}B{block} = OpLabel");
                for cell in (0..=CELLS).filter(|&cell| block > 0 && self.function.spelling[cell] == Spelling::Values) {
                    let (own, froms) = (phi(block, cell), &self.predecessors[block]);
                    let given: BTreeSet<_> =
                        froms.iter().map(|&from| &ends[from][cell]).filter(|&it| *it != own).collect();
                    if let (1, Some(&only), false) = (given.len(), given.first(), changed || starts[block][cell] != own)
                    {
                        for start in starts.iter_mut().flatten().filter(|start| start.0 == own.0) {
                            *start = (only.0.clone(), start.1.clone().or(only.1.clone()));
                        }
                        changed = true;
                    } else if starts[block][cell] == own {
                        let pairs = froms.iter().map(|&from| format!(" {} %F{index}B{from}", ends[from][cell].0));
                        let _ = writeln!(whole, "{} = OpPhi %i32{}", own.0, pairs.collect::<String>());
                    }
                }
                whole += &body;
            }
            if !changed {
                return whole + "OpFunctionEnd\n";
            }
        }
    }

    fn block(&mut self, block: usize) {
        let (index, count) = (self.index, self.function.blocks.len());
        self.temporaries = block * 1000;
        if block == 0 {
            self.open();
        }
        for step in self.function.blocks.get(block).map_or(&[][..], |block| &block.0) {
            self.step(step);
        }
        if block == count || self.function.targets(block) == [None] {
            let sum = (0..CELLS).fold("%i32:0".into(), |sum: String, cell| {
                let (scaled, cell) = (self.emit(format!("OpIMul %i32 {sum} %i32:31")), self.get(cell));
                self.emit(format!("OpIAdd %i32 {scaled} {cell}"))
            });
            return self.line(format!("OpReturnValue {sum}"));
        }
        let label = |to: &Option<usize>| format!("%F{index}B{}", to.unwrap_or(count));
        let labels: Vec<String> = self.function.targets(block).iter().map(label).collect();
        let cell = self.get(self.function.blocks[block].1.cell);
        let half = self.emit(format!("OpShiftRightLogical %i32 {cell} %i32:1"));
        let mut choice = self.emit(format!("OpBitwiseAnd %i32 {half} %i32:3"));
        if self.function.may_go_back(block) {
            let fuel = self.get(FUEL);
            let left = self.emit(format!("OpISub %i32 {fuel} %i32:1"));
            let has_some = self.emit(format!("OpSGreaterThan %bool {left} %i32:0"));
            choice = self.emit(format!("OpSelect %i32 {has_some} {choice} %i32:0"));
            self.set(FUEL, left);
        }
        let terminator = match &labels[..] {
            [first, second] => {
                format!("OpBranchConditional {} {first} {second}", self.emit(format!("OpIEqual %bool {choice} %i32:0")))
            }
            [first, second, third] => format!("OpSwitch {choice} {third} 0 {first} 1 {second}"),
            only => format!("OpBranch {}", only[0]),
        };
        self.line(terminator);
    }

    fn open(&mut self) {
        let index = self.index;
        for (cell, spelling) in self.function.spelling.into_iter().enumerate() {
            match spelling {
                Spelling::Values => {}
                Spelling::Variable => self.line(format!("%F{index}V{cell} = OpVariable %private.i32 Function")),
                Spelling::Memory => self.line(format!("%F{index}A{cell} = OpVariable %private.[40]i32 Function")),
            }
        }
        for cell in 0..=CELLS {
            if self.function.spelling[cell] == Spelling::Memory {
                self.line(format!("%F{index}V{cell} = OpAccessChain %private.i32 %F{index}A{cell} %i32:9"));
            }
            self.set(cell, if cell == FUEL { "%i32:6".into() } else { format!("%F{index}P{cell}") });
        }
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Mix([to, x, y], constant) => {
                let (x, y) = (self.get(x), self.get(y));
                let scaled = self.emit(format!("OpIMul %i32 {x} %i32:3"));
                let sum = self.emit(format!("OpIAdd %i32 {scaled} {y}"));
                let sum = self.emit(format!("OpIAdd %i32 {sum} %i32:{constant}"));
                self.set(to, sum);
            }
            Step::Copy(to, from) => {
                let value = self.get(from);
                let copy = if to < from { self.emit(format!("OpCopyObject %i32 {value}")) } else { value };
                self.set(to, copy);
            }
            Step::Set(to, constant) => self.set(to, format!("%i32:{constant}")),
            Step::Look(to, from) => {
                let value = self.get(from);
                let fresh = self.address(&value);
                let address = self.cells[from].1.clone().unwrap_or(fresh);
                let loaded = self.emit(format!("OpLoad %i32 {address}"));
                self.set(to, loaded);
            }
            Step::Call([to, x, y], on) if self.index + on < self.functions => {
                let (x, y, own, callee) = (self.get(x), self.get(y), self.index, self.index + on);
                let result =
                    self.emit(format!("OpFunctionCall %i32 %F{callee} %F{own}table {x} {y} %i32:1 %i32:2 %i32:3"));
                self.set(to, result);
            }
            Step::Call(..) => {}
            Step::Barrier => self.line("OpControlBarrier %i32:2 %i32:2 %i32:0".into()),
        }
    }

    fn address(&mut self, value: &str) -> String {
        let low = self.emit(format!("OpBitwiseAnd %i32 {value} %i32:7"));
        let wide = self.emit(format!("OpUConvert %i64 {low}"));
        let index = self.emit(format!("OpIAdd %i64 {wide} %i64:2"));
        self.emit(format!("OpPtrAccessChain %global.i32 %F{}table {index}", self.index))
    }

    fn get(&mut self, cell: usize) -> String {
        match self.function.spelling[cell] {
            Spelling::Values => self.cells[cell].0.clone(),
            _ => self.emit(format!("OpLoad %i32 %F{}V{cell}", self.index)),
        }
    }

    fn set(&mut self, cell: usize, value: String) {
        match self.function.spelling[cell] {
            Spelling::Values => {
                self.cells[cell] = (value.clone(), cell.is_multiple_of(2).then(|| self.address(&value)))
            }
            _ => self.line(format!("OpStore %F{}V{cell} {value}", self.index)),
        }
    }

    fn emit(&mut self, instruction: String) -> String {
        self.temporaries += 1;
        let id = format!("%F{}T{}", self.index, self.temporaries);
        self.line(format!("{id} = {instruction}"));
        id
    }

    fn line(&mut self, line: String) {
        self.code += &(line + "\n");
    }
}
