//! Loops, graphs and calls.

use std::collections::BTreeSet;

use wavecheck_llvm_ir::{
    self as llvm, Attribute, Attributes, BinaryOp, Brackets, Call, CastOp, Global, IntPredicate, Item, Linkage, Name,
    Op, Operand, Value,
};

use super::Function;
use super::ops::below;
use crate::graphics;
use crate::tree::{Array, Input, Kind, Node, Variable};
use crate::types::Type;

/// How many times a work-item may pass a block with a back edge, in one run of a graph.
const FUEL: u128 = 7;

impl Function<'_> {
    /// A new variable that starts at zero here.
    fn counter(&mut self) -> Variable {
        self.counters += 1;
        let counter = Variable { id: u32::MAX - self.counters, ty: Type::I32, input: Input::Divergent };
        self.blocks.assign(counter, Type::I32.constant(&[0]));
        counter
    }

    /// Adds one to a counter, and tells whether it is still within a limit.
    fn count(&mut self, counter: Variable, limit: &Operand) -> Operand {
        let before = self.blocks.read(counter);
        let after = self.blocks.body.binary(BinaryOp::Add, &before, &before.constant(1));
        self.blocks.assign(counter, after.clone());
        self.blocks.body.icmp(IntPredicate::Ule, &after, limit)
    }

    pub(super) fn repeat(&mut self, rounds: Variable, statement: &Node) {
        let rounds = self.blocks.read(rounds);
        let rounds = self.blocks.body.binary(BinaryOp::And, &rounds, &rounds.constant(3));
        let (counter, head) = (self.counter(), self.blocks.add());
        self.blocks.jump(head);
        self.blocks.enter(head);
        self.statement(statement);
        let (goes_on, exit) = (self.count(counter, &rounds), self.blocks.add());
        self.blocks.branch(&goes_on, head, exit);
        self.blocks.enter(exit);
    }

    pub(super) fn graph(&mut self, nodes: &[Node]) {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![0]);
        while let Some(index) = pending.pop() {
            if reached.insert(index) {
                pending.extend(nodes.get(index).map_or(&[][..], Node::targets));
            }
        }
        let blocks: Vec<usize> =
            (0..nodes.len() + 2).map(|index| if reached.contains(&index) { self.blocks.add() } else { 0 }).collect();
        let fuel = self.counter();
        self.blocks.jump(blocks[0]);
        for (index, node) in nodes.iter().enumerate().filter(|(index, _)| reached.contains(index)) {
            self.blocks.enter(blocks[index]);
            self.statement(&node.children[0]);
            let goes_back = node.targets().iter().any(|&target| target <= index);
            let targets: Vec<usize> = node.targets().iter().map(|&target| blocks[target]).collect();
            self.leave(&node.children[1], &targets, goes_back.then_some(fuel));
        }
        if reached.contains(&(nodes.len() + 1)) {
            self.blocks.enter(blocks[nodes.len() + 1]);
            self.blocks.body.emit(Op::Ret(None));
        }
        self.blocks.enter(blocks[nodes.len()]);
    }

    /// Ends a block. Out of fuel, it takes the first target.
    fn leave(&mut self, choice: &Node, targets: &[usize], fuel: Option<Variable>) {
        let [first, others @ ..] = targets else { return };
        if others.is_empty() {
            return self.blocks.jump(*first);
        }
        let mut value = self.expression(choice);
        let has_fuel = fuel.map(|fuel| self.count(fuel, &Type::I32.constant(&[FUEL])));
        let body = &mut self.blocks.body;
        if choice.ty == Type::BOOL {
            let condition = has_fuel.map_or(value.clone(), |has_fuel| body.binary(BinaryOp::And, &value, &has_fuel));
            if first % 2 == 0 {
                return self.blocks.branch(&condition, others[0], *first);
            }
            let opposite = body.binary(BinaryOp::Xor, &condition, &Type::BOOL.constant(&[1]));
            return self.blocks.branch(&opposite, *first, others[0]);
        }
        value = below(body, choice, &value, 4);
        if let Some(has_fuel) = has_fuel {
            value = body.select(&has_fuel, &value, &value.constant(0));
        }
        let default = self.blocks.edge_to(*first);
        let cases = (1..)
            .zip(others)
            .map(|(case, &target): (u32, _)| (value.constant(case), self.blocks.edge_to(target)))
            .collect();
        self.blocks.body.emit(Op::Switch { value, default, cases });
    }

    pub(super) fn call(&mut self, node: &Node, through_table: bool) -> Operand {
        let (choice, functions) = (&node.children[0], &node.children[1..]);
        let (mut variables, mut arrays) = (BTreeSet::new(), BTreeSet::new());
        for node in functions.iter().flat_map(Node::walk) {
            match node.kind {
                Kind::Read(variable) | Kind::Repeat(variable) => drop(variables.insert(variable)),
                Kind::Element(array) | Kind::SetElement(array) if array.is_passed => drop(arrays.insert(array)),
                _ => {}
            }
        }
        let (variables, arrays) = (Vec::from_iter(variables), Vec::from_iter(arrays));
        let mut arguments: Vec<Operand> = variables.iter().map(|&variable| self.blocks.read(variable)).collect();
        arguments.extend(arrays.iter().map(|&array| self.array(array)));
        let callees: Vec<Operand> =
            functions.iter().map(|function| self.define(function, &variables, &arrays, &arguments)).collect();
        let callee = match &callees[..] {
            [yes, no] if through_table => {
                let (table, choice) = (self.text.new_symbol(), self.expression(choice));
                let (pointer, entries) =
                    (yes.ty.clone(), Value::Aggregate(Brackets::Array, vec![no.clone(), yes.clone()]));
                let ty = llvm::Type::array(2, pointer.clone());
                let global = Global::new(table.clone(), 1, ty.clone(), Some(entries));
                self.text.definitions.push(Item::Global(Global {
                    linkage: Some(Linkage::Internal),
                    is_constant: true,
                    ..global
                }));
                let body = &mut self.blocks.body;
                let index = body.cast(CastOp::ZExt, &choice, &Type::I32.llvm());
                let entry = body.emit(Op::offset(&ty, &Operand::global(1, table), &[Operand::int(32, 0), index]));
                body.load(&pointer, &entry, Some(8))
            }
            [yes, no] => {
                let choice = self.expression(choice);
                self.blocks.body.select(&choice, yes, no)
            }
            _ => callees[0].clone(),
        };
        let opcode = if arrays.is_empty() { "tail call" } else { "call" }.into();
        let convention = self.convention_of_callees();
        let mut call =
            Call { opcode, convention, callee: callee.value, ..Call::new(node.ty.llvm(), "callee", arguments) };
        std::iter::zip(&mut call.arguments, &variables)
            .for_each(|(it, &variable)| it.attributes = self.marks(variable));
        self.blocks.body.emit(Op::Call(call.into()))
    }

    /// Nothing can call a shader, so only the outermost functions are such.
    fn convention_of_callees(&self) -> Option<String> {
        let is_inner = self.text.outermost.is_some() && !self.is_kernel;
        if is_inner { Some(graphics::CONVENTIONS[0].into()) } else { self.text.convention.map(String::from) }
    }

    /// The attributes of the parameter that takes a variable.
    fn marks(&self, variable @ Variable { id, ty, input }: Variable) -> Attributes {
        let Some(assigned) = &self.text.assigned else { return Attributes::default() };
        let is_uniform = matches!(input, Input::Uniform | Input::Argument(_)) && !assigned.contains(&variable);
        let is_narrow = !ty.is_float && !ty.is_vector() && ty.bits < 32;
        let marks = [is_uniform.then_some("inreg"), is_narrow.then_some(["signext", "zeroext"][id as usize % 2])];
        Attributes(marks.into_iter().flatten().map(Attribute::word).collect())
    }

    /// Writes a function whose parameters are `variables` and then `arrays`, with the types of `arguments`.
    fn define(&mut self, node: &Node, variables: &[Variable], arrays: &[Array], arguments: &[Operand]) -> Operand {
        let name = self.text.new_symbol();
        let parameters: Vec<Operand> = arguments
            .iter()
            .enumerate()
            .map(|(nth, argument)| Operand::local(argument.ty.clone(), Name::new(format!("p{nth}"))))
            .collect();
        let mut function = Function::new(self.text);
        function.arrays.extend(arrays.iter().copied().zip(parameters[variables.len()..].iter().cloned()));
        function.statement(&node.children[0]);
        let result = function.expression(&node.children[1]);
        function.blocks.body.emit(Op::ret(result));
        let blocks = function.finish(|_, variable| parameters[variables.partition_point(|&v| v < variable)].clone());
        // LLVM holds only a function that other modules can see to the calling convention.
        let linkage = self.text.symbols.is_multiple_of(2).then_some(Linkage::Internal);
        let mut function =
            llvm::Function { linkage, ..super::definition(name.clone(), node.ty.llvm(), &parameters, blocks) };
        function.convention = self.convention_of_callees();
        if let Some(outermost) = self.text.outermost.as_mut().filter(|_| self.is_kernel) {
            outermost.push(name.clone());
            function.linkage = None;
        }
        function.attributes.0.push(Attribute::word("noinline"));
        std::iter::zip(&mut function.params, variables)
            .for_each(|(it, &variable)| it.attributes = self.marks(variable));
        self.text.definitions.push(Item::Function(function));
        Operand::global(0, name)
    }
}
