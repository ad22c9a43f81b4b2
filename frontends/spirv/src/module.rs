//! One module's declarations, and its functions split into blocks.

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, ExecutionMode, LinkageType, Op, StorageClass};
use wavecheck_ir::layout::AddressMap;

use crate::decorations::Decorations;
use crate::error::{Result, malformed, unsupported};
use crate::parse::{Id, Inst, literal};
use crate::shader::Resources;
use crate::types::{Kind, Role, Scalar, Type};

#[derive(Default)]
pub struct Module {
    /// The file that it came from.
    pub name: String,
    pub version: (u8, u8),
    pub is_amd_flavour: bool,
    /// Whether it is for Vulkan. Its pointers are 64-bit addresses here, though it cannot tell.
    pub is_shader: bool,
    pub resources: Resources,
    /// As `LoadOptions` has these, for a shader.
    pub flush_singles: bool,
    pub stray: Option<u64>,
    pub pointer_bits: u32,
    /// Among how many work-items a cooperative matrix is shared out.
    pub subgroup_size: u32,
    /// The type of a function whose id stands where a pointer to it should.
    pub code_pointer: Option<Arc<Type>>,
    pub functions: Vec<Function>,
    pub variables: Vec<Variable>,
    pub entry_points: Vec<EntryPoint>,
    pub entry_functions: FxHashSet<Id>,
    /// The instructions at module scope, with each `OpFunction`.
    pub globals: Vec<Inst>,
    /// The rules of validation that it breaks, although its meaning is plain.
    pub warnings: Vec<String>,
    pub definitions: FxHashMap<Id, Definition>,
    /// The bits that the user gave to specialisation constants.
    pub specialised: FxHashMap<Id, u64>,
    pub decorations: FxHashMap<Id, Decorations>,
    pub names: FxHashMap<Id, String>,
}

/// What an id stands for.
pub enum Definition {
    Type(Arc<Type>),
    Constant(Inst),
    /// An index into `Module::variables`, and the type of the pointer.
    Variable(usize, Id),
    /// An index into `Module::functions`.
    Function(usize),
    String(String),
    InstructionSet(String),
    /// A parameter, label or result of a function, with its type.
    Local(Id),
    /// Any other result at module scope.
    Other(Inst),
}

pub struct Function {
    pub id: Id,
    pub offset: u32,
    pub result: Arc<Type>,
    pub parameters: Vec<Inst>,
    /// A declaration has none.
    pub blocks: Vec<Block>,
}

impl Function {
    /// Every instruction of its body.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }
}

/// A block. Its last instruction is its only terminator.
pub struct Block {
    pub label: Id,
    pub insts: Vec<Inst>,
}

/// A variable at module scope.
#[derive(Clone)]
pub struct Variable {
    pub id: Id,
    pub storage: StorageClass,
    pub ty: Arc<Type>,
    pub initialiser: Option<Id>,
}

pub struct EntryPoint {
    pub name: String,
    pub function: Id,
    pub model: spirv::ExecutionModel,
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
}

impl Module {
    pub fn definition(&self, id: Id) -> Result<&Definition> {
        self.definitions.get(&id).ok_or_else(|| malformed!(Undefined(id)))
    }

    pub fn ty(&self, id: Id) -> Result<&Arc<Type>> {
        match self.definition(id)? {
            Definition::Type(ty) => Ok(ty),
            _ => Err(malformed!(WrongKind { id, wanted: "a type" })),
        }
    }

    /// The type of the value `id`.
    pub fn type_of(&self, id: Id) -> Result<&Arc<Type>> {
        match self.definition(id)? {
            Definition::Constant(Inst { ty, .. }) | Definition::Local(ty) | Definition::Variable(_, ty) if *ty != 0 => {
                self.ty(*ty)
            }
            Definition::Function(_) => self.code_pointer.as_ref().ok_or_else(|| malformed!("OpMemoryModel comes late")),
            Definition::Other(inst) if inst.ty != 0 => Err(unsupported!(Opcode(inst.op))),
            _ => Err(malformed!(WrongKind { id, wanted: "a value" })),
        }
    }

    /// The type that pointers of type `pointer` point to.
    pub fn pointee(&self, pointer: &Type) -> Result<&Arc<Type>> {
        match &pointer.kind {
            Kind::Pointer(_, Some(pointee)) => self.ty(*pointee),
            Kind::Unsupported(name) => Err(unsupported!("{name}")),
            _ => Err(malformed!("a typed pointer is needed")),
        }
    }

    /// Whether a value of type `given` may be a part of a composite that wants the other.
    pub fn may_stand_for(&self, given: &Type, wanted: &Type) -> Result<bool> {
        Ok(given.holds_the_same_as(wanted)? || self.is_shader && given.has_the_scalars_of(wanted)?)
    }

    pub fn address_map(&self) -> &'static AddressMap {
        if self.pointer_bits == 32 { &AddressMap::NARROW } else { &AddressMap::WIDE }
    }

    /// The name of the set that an `OpExtInst` belongs to.
    pub fn instruction_set(&self, inst: &Inst) -> Result<&str> {
        match self.definition(inst.word(0)?)? {
            Definition::InstructionSet(name) => Ok(name),
            _ => Err(malformed!("%{} is not an instruction set", inst.word(0)?)),
        }
    }

    /// Whether an instruction only describes the program, or makes a promise about it.
    pub fn is_remark(&self, inst: &Inst) -> bool {
        use Op::*;
        match inst.op {
            Line | NoLine | Nop | LifetimeStart | LifetimeStop | AssumeTrueKHR => true,
            LoopMerge | SelectionMerge | LoopControlINTEL => true,
            ExtInst | ExtInstWithForwardRefsKHR => self.instruction_set(inst).is_ok_and(|set| {
                set.starts_with("NonSemantic.") || matches!(set, "DebugInfo" | "OpenCL.DebugInfo.100" | "SPIRV.debug")
            }),
            _ => false,
        }
    }

    /// The built-in that `id` is, if it is such a variable.
    pub fn builtin(&self, id: Id) -> Option<BuiltIn> {
        self.decorations(id).builtin.filter(|_| matches!(self.definitions.get(&id), Some(Definition::Variable(..))))
    }

    /// Whether a Workgroup variable is cleared for each group. Blocks are views of one memory, so clearing one clears all.
    pub fn starts_as_zeros(&self, variable: &Variable) -> bool {
        let is_null = |variable: &Variable| {
            let initialiser = variable.initialiser.and_then(|id| self.definitions.get(&id));
            matches!(initialiser, Some(Definition::Constant(inst)) if inst.op == Op::ConstantNull)
        };
        is_null(variable) || variable.ty.role == Role::Block && self.shared_blocks().any(is_null)
    }

    /// The Workgroup variables that have an explicit layout.
    pub fn shared_blocks(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|it| it.storage == StorageClass::Workgroup && it.ty.role == Role::Block)
    }

    pub fn is_import(&self, id: Id) -> bool {
        matches!(self.decorations(id).linkage, Some((_, LinkageType::Import)))
    }

    /// Whether a parameter points to a value of which its function needs a copy. Constant memory needs none.
    pub fn needs_copy(&self, parameter: Id) -> bool {
        let pointer = self.type_of(parameter).and_then(|ty| ty.scalar());
        self.decorations(parameter).by_value
            && !matches!(pointer, Ok(Scalar::Pointer(StorageClass::UniformConstant, _)))
    }

    pub fn function_index(&self, id: Id) -> Result<usize> {
        match self.definition(id)? {
            Definition::Function(index) => Ok(*index),
            _ => Err(malformed!(WrongKind { id, wanted: "a function" })),
        }
    }

    /// The value of an integer constant that is written out, sign-extended.
    pub fn literal(&self, id: Id) -> Option<i64> {
        match self.definitions.get(&id)? {
            Definition::Constant(inst) if matches!(inst.op, Op::Constant | Op::ConstantNull) => {
                Some(self.ty(inst.ty).ok()?.scalar().ok()?.signed(literal(&inst.operands)))
            }
            _ => None,
        }
    }

    pub fn decorations(&self, id: Id) -> &Decorations {
        static NONE: LazyLock<Decorations> = LazyLock::new(Decorations::default);
        self.decorations.get(&id).unwrap_or(&NONE)
    }

    /// The name that `id` is linked by, or else its debug name.
    pub fn name_of(&self, id: Id) -> Option<&str> {
        let linked = self.decorations(id).linkage.as_ref().map(|(name, _)| name);
        linked.or(self.names.get(&id)).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// As `name_of`, with the id itself for what has no name.
    pub fn label(&self, id: Id) -> String {
        self.name_of(id).map_or_else(|| format!("%{id}"), String::from)
    }
}
