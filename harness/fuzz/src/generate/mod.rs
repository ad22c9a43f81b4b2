//! From a seed to a kernel. Any change to what a seed gives needs a new version, and the old ones stay.
//!
//! A seed first picks its own few types, and its own subset of the ways to make an expression or a statement. A kernel
//! that draws on few things meets each of them often, and a common bug spoils only the kernels that have its cause.

mod dice;
mod expressions;
mod idioms;
mod loose;
mod matrix;
mod messages;
mod statements;

pub use dice::Dice;

use crate::graphics;
use crate::intrinsics::is_matrix;
use crate::tree::{Array, Input, Kernel, Kind, Node, Variable};
use crate::types::Type;

/// The version that new campaigns use. Campaigns resume and merge only with the one that began them.
pub const NEWEST: u32 = 2;

/// From the second version on, seeds that differ by a multiple of this are *relatives*. The lowest gives a kernel, and
/// each of the others that kernel with other operands here and there.
const FAMILY: u64 = 1_000_000_000_000;
/// How many relatives a seed has that a campaign may try.
const RELATIVES: u64 = 3;

/// Those to try after a seed whose kernel had something new. A relative has none of its own.
pub fn relatives(seed: u64) -> impl Iterator<Item = u64> {
    (1..=RELATIVES).filter(move |_| seed < FAMILY).map(move |nth| nth * FAMILY + seed)
}

/// A way to make a node of a type, with so many levels under it. It gives `None` where it does not apply.
type Maker = fn(&mut Generator, Type, u32) -> Option<Node>;

pub fn kernel(version: u32, own_seed: u64) -> Kernel {
    let seed = if version > 1 { own_seed % FAMILY } else { own_seed };
    let mut dice = Dice::new(seed);
    let mut swarm = |makers: &[(u32, Maker)]| -> Vec<Maker> {
        makers.iter().filter(|(percent, _)| dice.chance(*percent)).map(|(_, maker)| *maker).collect()
    };
    let expressions = [swarm(expressions::MAKERS), swarm(idioms::MAKERS)].concat();
    let mut statements = swarm(statements::MAKERS);
    let loose = if version > 1 { swarm(loose::MAKERS) } else { Vec::new() };
    if !loose.is_empty() {
        statements.extend(vec![Generator::loose as Maker; statements.len() + 1]);
    }
    if version > 1 && dice.chance(10) {
        statements.extend(vec![Generator::matrix as Maker; statements.len() / 2 + 1]);
    }
    let mut generator = Generator {
        scalars: scalars(&mut dice),
        vector_percent: dice.pick(&[0, 0, 0, 30, 70]),
        uniform_percent: dice.pick(&[0, 0, 20, 50, 100]),
        expressions,
        statements,
        loose,
        seed,
        dice,
        ..Generator::default()
    };
    let mut body = generator.kernel_body();
    // A matrix takes a group of one wave, which has nobody to pass a message to.
    if version > 1 && !body.walk().any(is_matrix) {
        body = generator.with_messages(body);
    }
    if own_seed != seed {
        generator.dice = Dice::new(own_seed);
        body = body.rewrite(|_, node| generator.other_operand(node));
    }
    let has_calls = body.walk().any(|node| node.kind == Kind::Function);
    let dice = &mut generator.dice;
    let registers = (generator.is_crowded && !has_calls).then(|| (dice.pick(&[24, 32, 48]), dice.pick(&[32, 40, 64])));
    let conventions = |dice: &mut Dice| {
        let of_graphics = Some(dice.pick(&graphics::CONVENTIONS));
        dice.pick(&[None, Some("fastcc"), Some("coldcc"), Some(graphics::CONVENTIONS[0]), of_graphics])
    };
    let convention = (version > 1 && has_calls).then(|| conventions(dice)).flatten();
    let marks_parameters = version > 1 && has_calls && dice.chance(30);
    // Whether a subnormal is flushed is open, so no branch may depend on it.
    let is_straight = !has_calls && body.walk().all(|node| node.kind != Kind::Graph);
    let flushes = version > 1 && is_straight && dice.chance(20);
    Kernel { body, inputs: own_seed, registers, convention, marks_parameters, flushes }
}

fn scalars(dice: &mut Dice) -> Vec<Type> {
    let odd = dice.pick(&[2, 3, 4, 5, 7, 9, 12, 15, 17, 23, 24, 25, 31, 33, 40, 48, 63]);
    let integers = [(100, 32), (50, 32), (50, 8), (50, 16), (50, 64), (25, 1), (20, odd), (3, 128)];
    let mut scalars: Vec<Type> =
        integers.into_iter().filter(|(percent, _)| dice.chance(*percent)).map(|(_, bits)| Type::int(bits)).collect();
    if dice.chance(45) {
        scalars.extend([32, 32, 16, 16, 64].into_iter().filter(|_| dice.chance(60)).map(Type::float));
    }
    scalars
}

#[derive(Default)]
struct Generator {
    seed: u64,
    dice: Dice,
    scalars: Vec<Type>,
    vector_percent: u32,
    uniform_percent: u32,
    expressions: Vec<Maker>,
    statements: Vec<Maker>,
    loose: Vec<Maker>,
    variables: Vec<Variable>,
    arrays: Vec<Array>,
    /// Whether the statement in hand reads only what is the same for the whole work-group.
    is_uniform: bool,
    /// How many graphs are around the node in hand.
    graphs: u32,
    /// How many of them have back edges.
    loops: u32,
    /// What the function around it returns, unless that is the kernel.
    result: Option<Type>,
    /// Whether many values have been made to live at once.
    is_crowded: bool,
    /// How many more nodes may be made before only leaves are.
    budget: u32,
}

impl Generator {
    fn ty(&mut self) -> Type {
        let scalar = self.dice.pick(&self.scalars);
        let lanes: &[u32] = match scalar.bits {
            _ if !self.dice.chance(self.vector_percent) => &[1],
            8 => &[2, 3, 4, 4, 8],
            1 | 16 => &[2, 2, 3, 4],
            32 => &[2, 3, 4],
            64 => &[2],
            _ => &[1],
        };
        scalar.times(self.dice.pick(lanes))
    }

    /// One of the seed's scalar types that suits, with the lanes of `like`.
    fn type_where(&mut self, like: Type, suits: impl Fn(Type) -> bool) -> Option<Type> {
        let fits = |scalar: Type| !like.is_vector() || scalar.bits <= 64 && scalar.container() == scalar;
        let choices: Vec<Type> = self.scalars.iter().copied().filter(|&ty| suits(ty) && fits(ty)).collect();
        (!choices.is_empty()).then(|| self.dice.pick(&choices).times(like.lanes))
    }

    /// One of a list of words. Each seed keeps to about half of any list.
    fn name(&mut self, words: &'static str) -> &'static str {
        let is_kept =
            |word: &&str| Dice::new(word.bytes().fold(self.seed, |h, b| h.wrapping_mul(131) ^ u64::from(b))).chance(50);
        let all: Vec<&str> = words.split(", ").collect();
        let kept: Vec<&str> = all.iter().copied().filter(is_kept).collect();
        self.dice.pick(if kept.is_empty() { &all } else { &kept })
    }

    /// Tries some of the makers, until one applies.
    fn make(&mut self, makers: &[Maker], ty: Type, depth: u32) -> Option<Node> {
        if depth == 0 || self.budget == 0 || makers.is_empty() {
            return None;
        }
        self.budget -= 1;
        (0..12).find_map(|_| self.dice.pick(makers)(self, ty, depth - 1))
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Node {
        self.make(&self.expressions.clone(), ty, depth).unwrap_or_else(|| self.leaf(ty))
    }

    /// An expression that is often shallower, or a constant.
    fn operand(&mut self, ty: Type, depth: u32) -> Node {
        match self.dice.below(10) {
            0..3 => self.constant(ty),
            3..6 => self.leaf(ty),
            _ => self.expression(ty, depth),
        }
    }

    /// What a relative has in place of a leaf, if that differs. It may be uniform where the leaf was not.
    fn other_operand(&mut self, node: &Node) -> Option<Node> {
        if !matches!(node.kind, Kind::Constant(_) | Kind::Read(_)) || !self.dice.chance(25) {
            return None;
        }
        (self.budget, self.is_uniform) = (1, self.dice.chance(35));
        Some(self.operand(node.ty, u32::from(node.ty.lanes <= 4)))
    }

    fn constant(&mut self, ty: Type) -> Node {
        let count = if self.dice.chance(50) { 1 } else { ty.lanes };
        Node::new(Kind::Constant((0..count).map(|_| self.dice.edge_value(ty)).collect()), ty, [])
    }

    fn leaf(&mut self, ty: Type) -> Node {
        let is_uniform = |variable: &Variable| matches!(variable.input, Input::Uniform | Input::Argument(_));
        let suits = |variable: &&Variable| variable.ty == ty && (!self.is_uniform || is_uniform(variable));
        let known: Vec<Variable> = self.variables.iter().filter(suits).copied().collect();
        let is_new = self.dice.below(known.len() as u32 + 2) < 2;
        Node::read(if is_new { self.variable(ty) } else { self.dice.pick(&known) })
    }

    fn variable(&mut self, ty: Type) -> Variable {
        let is_plain = ty == ty.container().element() && ty.bits <= 64;
        let input = match self.is_uniform || self.dice.chance(self.uniform_percent / 2) {
            true if is_plain && self.dice.chance(25) => Input::Argument(self.dice.edge_value(ty) as u64),
            true => Input::Uniform,
            false if ty == Type::I32 && self.dice.chance(8) => Input::Id,
            false => Input::Divergent,
        };
        self.variables.push(Variable { id: self.variables.len() as u32, ty, input });
        self.variables[self.variables.len() - 1]
    }
}

#[cfg(test)]
mod tests {
    use wavecheck_plan::split_mix;

    /// This says nothing of whether the kernels are right, only that stored campaigns still mean the same ones.
    #[test]
    fn a_version_always_gives_the_same_kernels() {
        let digest = |version| {
            let text: String = (0..300).map(|seed| crate::source(version, seed)).collect();
            text.bytes().fold(0, |digest, byte| split_mix(digest, byte.into()))
        };
        let digests = Vec::from_iter((1..=super::NEWEST).map(digest));
        assert_eq!(digests, [10979348501490208749, 2999001311161124574], "a change to the kernels needs a new version");
    }
}
