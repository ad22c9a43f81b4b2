//! The blocks of one function, and the phis that carry variables between them.

use std::collections::BTreeMap;
use std::fmt::Write;

use wavecheck_toolchain::ir_text::tokens;
use wavecheck_toolchain::ir_writer::{Body, Value};

use crate::tree::Variable;

pub struct Blocks {
    /// Its text is that of the current block.
    pub body: Body,
    /// What runs before the first block's own text.
    prologue: String,
    blocks: Vec<Block>,
    current: usize,
    /// Where a variable is read before it is assigned.
    entering: Vec<(Variable, usize)>,
}

#[derive(Default)]
struct Block {
    text: String,
    /// One for each edge.
    predecessors: Vec<usize>,
    values: BTreeMap<Variable, Value>,
}

impl Default for Blocks {
    fn default() -> Blocks {
        let blocks = vec![Block::default()];
        Blocks { body: Body::default(), prologue: String::new(), blocks, current: 0, entering: Vec::new() }
    }
}

impl Blocks {
    pub fn add(&mut self) -> usize {
        self.blocks.push(Block::default());
        self.blocks.len() - 1
    }

    /// Records an edge from the current block, and gives its label.
    pub fn edge_to(&mut self, target: usize) -> String {
        self.blocks[target].predecessors.push(self.current);
        format!("label %b{target}")
    }

    pub fn line(&mut self, instruction: String) {
        self.body.emit("void", instruction);
    }

    pub fn jump(&mut self, target: usize) {
        let label = self.edge_to(target);
        self.line(format!("br {label}"));
    }

    pub fn branch(&mut self, condition: &Value, yes: usize, no: usize) {
        let (yes, no) = (self.edge_to(yes), self.edge_to(no));
        self.line(format!("br {condition}, {yes}, {no}"));
    }

    /// Starts on a block, once the current one has ended.
    pub fn enter(&mut self, block: usize) {
        self.blocks[self.current].text = std::mem::take(&mut self.body.text);
        self.current = block;
    }

    /// Writes at the start of the function.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Body) -> T) -> T {
        std::mem::swap(&mut self.body.text, &mut self.prologue);
        let result = write(&mut self.body);
        std::mem::swap(&mut self.body.text, &mut self.prologue);
        result
    }

    pub fn assign(&mut self, variable: Variable, value: Value) {
        self.blocks[self.current].values.insert(variable, value);
    }

    pub fn read(&mut self, variable: Variable) -> Value {
        self.read_in(variable, self.current)
    }

    fn read_in(&mut self, variable: Variable, block: usize) -> Value {
        let on_entry = || {
            self.entering.push((variable, block));
            variable.ty.value(format!("%v{}", self.entering.len()))
        };
        self.blocks[block].values.entry(variable).or_insert_with(on_entry).clone()
    }

    /// The text of all blocks. `initial` gives what a variable holds when the function starts.
    pub fn finish(&mut self, mut initial: impl FnMut(&mut Blocks, Variable) -> Value) -> String {
        self.enter(0);
        let (mut phis, mut same_as) = (Vec::new(), BTreeMap::new());
        let mut done = 0;
        while let Some(&(variable, block)) = self.entering.get(done) {
            done += 1;
            let result = variable.ty.value(format!("%v{done}"));
            if block == 0 {
                same_as.insert(result.name, initial(self, variable).name);
                continue;
            }
            let predecessors = self.blocks[block].predecessors.clone();
            let incoming = predecessors.into_iter().map(|from| (self.read_in(variable, from).name, from)).collect();
            phis.push(Phi { block, result, incoming });
        }
        drop_needless(&mut phis, &mut same_as);

        let mut text = String::new();
        for (number, block) in self.blocks.iter().enumerate() {
            let _ = write!(text, "b{number}:\n{}", if number == 0 { &self.prologue[..] } else { "" });
            for Phi { result, incoming, .. } in phis.iter().filter(|phi| phi.block == number) {
                let pairs: Vec<String> = incoming.iter().map(|(name, from)| format!("[ {name}, %b{from} ]")).collect();
                let _ = writeln!(text, "  {} = phi {} {}", result.name, result.ty, pairs.join(", "));
            }
            text += &block.text;
        }
        tokens(&text).map(|token| resolve(&same_as, token)).collect()
    }
}

struct Phi {
    block: usize,
    result: Value,
    incoming: Vec<(String, usize)>,
}

/// Removes each phi that merges only one value with itself.
fn drop_needless(phis: &mut Vec<Phi>, same_as: &mut BTreeMap<String, String>) {
    let mut before = usize::MAX;
    while std::mem::replace(&mut before, phis.len()) > phis.len() {
        phis.retain(|Phi { result, incoming, .. }| {
            let names = incoming.iter().map(|(name, _)| resolve(same_as, name));
            let mut others: Vec<String> = names.filter(|name| *name != result.name).map(String::from).collect();
            others.dedup();
            let Ok([only]) = <[String; 1]>::try_from(others) else { return true };
            same_as.insert(result.name.clone(), only);
            false
        });
    }
}

fn resolve<'a>(same_as: &'a BTreeMap<String, String>, mut name: &'a str) -> &'a str {
    while let Some(other) = same_as.get(name) {
        name = other;
    }
    name
}
