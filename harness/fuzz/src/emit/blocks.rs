//! The blocks of one function, and the phis that carry variables between them.

use std::collections::BTreeMap;

use wavecheck_llvm_ir::{self as llvm, Body, Flags, Instruction, Name, Op, Operand, Value};

use crate::tree::Variable;

pub struct Blocks {
    /// Its instructions are those of the current block.
    pub body: Body,
    /// What runs before the first block's own instructions.
    prologue: Vec<Instruction>,
    blocks: Vec<Block>,
    current: usize,
    /// Where a variable is read before it is assigned.
    entering: Vec<(Variable, usize)>,
}

#[derive(Default)]
struct Block {
    instructions: Vec<Instruction>,
    /// One for each edge.
    predecessors: Vec<usize>,
    values: BTreeMap<Variable, Operand>,
}

impl Default for Blocks {
    fn default() -> Blocks {
        let blocks = vec![Block::default()];
        Blocks { body: Body::default(), prologue: Vec::new(), blocks, current: 0, entering: Vec::new() }
    }
}

impl Blocks {
    pub fn add(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Records an edge from the current block, and gives its label.
    pub fn edge_to(&mut self, target: usize) -> Name {
        self.blocks[target].predecessors.push(self.current);
        label(target)
    }

    pub fn jump(&mut self, target: usize) {
        let label = self.edge_to(target);
        self.body.emit(Op::Br(label));
    }

    pub fn branch(&mut self, condition: &Operand, yes: usize, no: usize) {
        let (then, otherwise) = (self.edge_to(yes), self.edge_to(no));
        self.body.emit(Op::CondBr { condition: condition.clone(), then, otherwise });
    }

    /// Starts on a block, once the current one has ended.
    pub fn enter(&mut self, block: usize) {
        self.blocks[self.current].instructions = std::mem::take(&mut self.body.instructions);
        self.current = block;
    }

    /// Writes at the start of the function.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Body) -> T) -> T {
        std::mem::swap(&mut self.body.instructions, &mut self.prologue);
        let result = write(&mut self.body);
        std::mem::swap(&mut self.body.instructions, &mut self.prologue);
        result
    }

    pub fn assign(&mut self, variable: Variable, value: Operand) {
        self.blocks[self.current].values.insert(variable, value);
    }

    pub fn read(&mut self, variable: Variable) -> Operand {
        self.read_in(variable, self.current)
    }

    fn read_in(&mut self, variable: Variable, block: usize) -> Operand {
        let on_entry = || {
            self.entering.push((variable, block));
            variable.ty.local(format!("v{}", self.entering.len()))
        };
        self.blocks[block].values.entry(variable).or_insert_with(on_entry).clone()
    }

    /// Takes the blocks out. `initial` gives what a variable holds when the function starts.
    pub fn finish(&mut self, mut initial: impl FnMut(&mut Blocks, Variable) -> Operand) -> Vec<llvm::Block> {
        self.enter(0);
        let (mut phis, mut same_as) = (Vec::new(), BTreeMap::new());
        let mut done = 0;
        while let Some(&(variable, block)) = self.entering.get(done) {
            done += 1;
            let result = Name::new(format!("v{done}"));
            if block == 0 {
                same_as.insert(result, initial(self, variable).value);
                continue;
            }
            let predecessors = self.blocks[block].predecessors.clone();
            let incoming = predecessors.into_iter().map(|from| (self.read_in(variable, from), from)).collect();
            phis.push(Phi { block, result, ty: variable.ty.llvm(), incoming });
        }
        drop_needless(&mut phis, &mut same_as);

        let block = |(number, block): (usize, Block)| {
            let own = phis.extract_if(.., |phi| phi.block == number).map(|Phi { result, ty, incoming, .. }| {
                let incoming = incoming.into_iter().map(|(value, from)| (value, label(from))).collect();
                Instruction::new(Some(result), Op::Phi { flags: Flags::NONE, ty, incoming })
            });
            let mut instructions = std::mem::take(&mut self.prologue);
            instructions.extend(own.chain(block.instructions));
            for operand in instructions.iter_mut().flat_map(|instruction| instruction.op.operands_mut()) {
                operand.value = resolve(&same_as, &operand.value).clone();
            }
            llvm::Block { name: label(number), instructions }
        };
        std::mem::take(&mut self.blocks).into_iter().enumerate().map(block).collect()
    }
}

fn label(block: usize) -> Name {
    Name::new(format!("b{block}"))
}

struct Phi {
    block: usize,
    result: Name,
    ty: llvm::Type,
    incoming: Vec<(Operand, usize)>,
}

/// Removes each phi that merges only one value with itself.
fn drop_needless(phis: &mut Vec<Phi>, same_as: &mut BTreeMap<Name, Value>) {
    let mut before = usize::MAX;
    while std::mem::replace(&mut before, phis.len()) > phis.len() {
        phis.retain(|Phi { result, incoming, .. }| {
            let values = incoming.iter().map(|(operand, _)| resolve(same_as, &operand.value));
            let mut others: Vec<&Value> =
                values.filter(|it| !matches!(it, Value::Local(name) if name == result)).collect();
            others.dedup();
            let [only] = others[..] else { return true };
            same_as.insert(result.clone(), only.clone());
            false
        });
    }
}

fn resolve<'a>(same_as: &'a BTreeMap<Name, Value>, mut value: &'a Value) -> &'a Value {
    while let Value::Local(name) = value
        && let Some(other) = same_as.get(name)
    {
        value = other;
    }
    value
}
