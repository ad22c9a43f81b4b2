//! A kernel as a tree.
//!
//! Every tree is free of undefined behaviour, whatever values flow through it, since each node is written out with its
//! own guards. So the reducer may drop any statement, replace any expression by an input or move any part outwards.
//! The one rule of placement is that a node with a barrier stands in no [`Kind::Graph`] and no [`Kind::Function`].
//!
//! A value that may be poison, or one of several, is only ever stored. The reference says what is allowed there.

use crate::intrinsics::is_matrix;
use crate::message::Message;
use crate::types::Type;

/// The launch. A work-group ends in a partial wave, at either wave size.
pub const GROUPS: u32 = 6;
pub const GROUP_SIZE: u32 = 80;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub body: Node,
    /// Seeds the input buffers.
    pub inputs: u64,
    /// The most vector and scalar registers that AMDGPU may use, to make it spill.
    pub registers: Option<(u32, u32)>,
    /// The calling convention of its functions, unless that is C's.
    pub convention: Option<&'static str>,
    /// Whether their parameters are `inreg`, `signext` or `zeroext` where they can be.
    pub marks_parameters: bool,
    /// Whether subnormal singles may be flushed.
    pub flushes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub kind: Kind,
    /// [`Type::VOID`] for a statement.
    pub ty: Type,
    pub children: Vec<Node>,
}

/// What a node does. Its children are named in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// The bits of each element.
    Constant(Vec<u128>),
    Read(Variable),
    /// An instruction or intrinsic, by LLVM's name, with whatever immediate it takes. (operands)
    Op(&'static str, u64),
    /// An operation with the poison or fast-math flags that these bits [choose](crate::flags::choose). (operation)
    Flagged(u8),
    /// An operation on singles that is done in `bfloat`. (operands)
    Bfloat(&'static str),
    /// Swaps a value with the work-item's own cell, through a buffer descriptor. (value)
    Buffered(Addressing),
    /// (index)
    Element(Array),
    /// Each work-item puts a value in shared memory, and takes another's. (value, whose)
    Exchange {
        is_flat: bool,
    },
    /// Each work-item sets its own cell of shared memory, updates some cell, and reads its own. (start, cell, operand)
    SharedAtomic(&'static str),
    /// An atomic on a cell of global memory that no other work-item touches. (operands)
    OwnAtomic(&'static str),
    /// Some work-items send a value to others. It runs only once, so it is in no [`Kind::Repeat`] either. (value)
    Message(Message),
    /// Calls one of some functions, which get copies of the variables that they use. (choice, functions)
    Call {
        through_table: bool,
    },
    /// It touches no global or shared memory. (statement, result)
    Function,

    /// (statements)
    Sequence,
    /// Stores to a part of an output buffer that is this node's alone. (value)
    Output,
    /// (value)
    Assign(Variable),
    /// (index, value)
    SetElement(Array),
    /// An atomic whose order does not matter, on cells that every work-item updates. (cell, operand)
    Accumulate(&'static str),
    /// A loop of one to four rounds, as this input of the work-group says. (statement)
    Repeat(Variable),
    /// Any control flow. It starts at its first block, and takes a bounded number of back edges. (blocks)
    Graph,
    /// It goes on to one of these blocks, of which the first is a later one. One past the last block leaves the graph,
    /// and two past it ends the kernel. (statement, choice)
    Block(Vec<usize>),
}

/// How a work-item reaches its own cell of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    Offset,
    /// By a descriptor of its own, which the compiler must loop over.
    Descriptor,
    /// By a fat pointer.
    Pointer,
}

/// Until it is assigned, a variable holds an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Variable {
    pub id: u32,
    pub ty: Type,
    pub input: Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// From a buffer, by work-item.
    Divergent,
    /// From a buffer, by work-group.
    Uniform,
    /// An argument of the kernel, with these bits.
    Argument(u64),
    /// The work-item's id in its group.
    Id,
}

/// An array in private memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Array {
    pub id: u32,
    pub element: Type,
    pub length: u32,
    /// Whether functions get a pointer to their caller's array, in place of having their own.
    pub is_passed: bool,
    pub is_flat: bool,
    pub is_volatile: bool,
}

impl Node {
    pub fn new(kind: Kind, ty: Type, children: impl Into<Vec<Node>>) -> Node {
        Node { kind, ty, children: children.into() }
    }

    pub fn statement(kind: Kind, children: impl Into<Vec<Node>>) -> Node {
        Node::new(kind, Type::VOID, children)
    }

    /// Statements in order, with nested sequences flattened.
    pub fn sequence(statements: impl IntoIterator<Item = Node>) -> Node {
        let flat = |node: Node| if node.kind == Kind::Sequence { node.children } else { vec![node] };
        Node::statement(Kind::Sequence, statements.into_iter().flat_map(flat).collect::<Vec<_>>())
    }

    pub fn constant(ty: Type, bits: u128) -> Node {
        Node::new(Kind::Constant(vec![bits & ty.ones()]), ty, [])
    }

    pub fn read(variable: Variable) -> Node {
        Node::new(Kind::Read(variable), variable.ty, [])
    }

    pub fn op(name: &'static str, ty: Type, operands: impl Into<Vec<Node>>) -> Node {
        Node::new(Kind::Op(name, 0), ty, operands)
    }

    /// An operation whose result has the type of this, its first operand.
    pub fn with(self, name: &'static str, other: Node) -> Node {
        Node::op(name, self.ty, [self, other])
    }

    pub fn with_constant(self, name: &'static str, bits: impl Into<u128>) -> Node {
        let constant = Node::constant(self.ty, bits.into());
        self.with(name, constant)
    }

    pub fn compare(self, test: &'static str, other: Node) -> Node {
        Node::op(test, self.ty.as_int(1), [self, other])
    }

    pub fn select(self, yes: Node, no: Node) -> Node {
        Node::op("select", yes.ty, [self, yes, no])
    }

    /// An integer at another width.
    pub fn resize(self, is_signed: bool, bits: u32) -> Node {
        let name = match bits.cmp(&self.ty.bits) {
            std::cmp::Ordering::Equal => return self,
            std::cmp::Ordering::Less => "trunc",
            std::cmp::Ordering::Greater if is_signed => "sext",
            std::cmp::Ordering::Greater => "zext",
        };
        Node::op(name, self.ty.as_int(bits), [self])
    }

    pub fn is_expression(&self) -> bool {
        self.ty != Type::VOID && self.kind != Kind::Function
    }

    pub fn is_statement(&self) -> bool {
        self.ty == Type::VOID && !matches!(self.kind, Kind::Block(_))
    }

    /// The node and all under it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(node.children.iter().rev());
            Some(node)
        })
    }

    /// The variables that it assigns, or any node under it.
    pub fn assigned(&self) -> impl Iterator<Item = Variable> {
        self.walk().filter_map(|node| if let Kind::Assign(variable) = node.kind { Some(variable) } else { None })
    }

    /// A copy in which `replacement` has had its say on each node, given with its position in [`Node::walk`].
    pub fn rewrite(&self, mut replacement: impl FnMut(usize, &Node) -> Option<Node>) -> Node {
        fn visit(node: &Node, next: &mut usize, replacement: &mut impl FnMut(usize, &Node) -> Option<Node>) -> Node {
            if let Some(new) = replacement(*next, node) {
                *next += node.walk().count();
                return new;
            }
            *next += 1;
            let children: Vec<Node> = node.children.iter().map(|child| visit(child, next, replacement)).collect();
            match node.kind {
                Kind::Sequence => Node::sequence(children),
                _ => Node::new(node.kind.clone(), node.ty, children),
            }
        }
        visit(self, &mut 0, &mut replacement)
    }

    /// The ways out of a block.
    pub fn targets(&self) -> &[usize] {
        if let Kind::Block(targets) = &self.kind { targets } else { &[] }
    }
}

impl Kernel {
    /// A kernel with no attributes.
    pub fn plain(body: Node, inputs: u64) -> Kernel {
        Kernel { body, inputs, registers: None, convention: None, marks_parameters: false, flushes: false }
    }

    /// A matrix needs every lane of its waves.
    pub fn group_size(&self) -> u32 {
        if self.body.walk().any(is_matrix) { 64 } else { GROUP_SIZE }
    }

    /// The names of its attributes.
    pub fn attributes(&self) -> impl Iterator<Item = &'static str> {
        let (marks, flushes) =
            (self.marks_parameters.then_some("marked parameters"), self.flushes.then_some("flushing"));
        [self.registers.map(|_| "spills"), self.convention, marks, flushes].into_iter().flatten()
    }

    /// What the reducer makes smaller.
    pub fn size(&self) -> usize {
        let weight = |node: &Node| match node.kind {
            Kind::Sequence => 0,
            Kind::Constant(_) => 2,
            Kind::Read(Variable { input: Input::Divergent, .. }) => 1,
            Kind::Read(_) => 2,
            _ => 3 + node.targets().len(),
        };
        self.body.walk().map(weight).sum::<usize>() + self.attributes().count()
    }
}
