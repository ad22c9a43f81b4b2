//! A module, with its globals laid out. A function is decoded when it is first called.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use wavecheck_llvm_ir::{
    Attributes, Denormals, Flags, FloatKind, Flush, Function, Global, Item, Layout, Module, Name, Operand,
};

use super::{Code, decode};
use crate::builtins;
use crate::memory::Memory;
use crate::memory::object::Condition;
use crate::run::context::Id;
use crate::shape::Shape;
use crate::stop::{Flaw, Lack, Result, stop};
use crate::values::float::Modes;
use crate::values::scalar::{Pointer, Scalar};
use crate::{Allowed, Dialect, Options, Region};

/// The object that functions' addresses point into, one byte for each.
const FUNCTIONS: u32 = 0;
/// The object that all unsized arrays in work-group memory name.
pub(crate) const DYNAMIC_SHARED: u32 = 1;

pub struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) layout: Layout,
    pub(crate) options: Options,
    /// As it is before any launch.
    pub(crate) memory: RefCell<Memory>,
    /// The variables that each work-group has its own copy of.
    pub(crate) shared: Vec<u32>,
    /// SPIR-V's built-in variables, which each work-item has its own copy of.
    pub(crate) inputs: Vec<(u32, Id, Shape)>,
    /// Whether its code object version is 4 or less, whose hidden arguments start with the offsets.
    pub(crate) has_old_hidden_arguments: bool,
    symbols: FxHashMap<&'m Name, Symbol<'m>>,
    functions: Vec<&'m Function>,
    groups: FxHashMap<u32, &'m Attributes>,
    decoded: RefCell<Vec<Versions<'m>>>,
}

/// A function's code, by the modes of its caller.
type Versions<'m> = Vec<(Option<Modes>, Rc<Code<'m>>)>;

#[derive(Clone, Copy)]
pub(crate) enum Symbol<'m> {
    Function(usize),
    Object(u32),
    Alias(&'m Operand),
}

impl<'m> Program<'m> {
    /// Nothing can go wrong yet: whatever cannot be run stops only a launch that reaches it.
    pub fn new(module: &'m Module, options: Options) -> Program<'m> {
        let functions: Vec<&Function> = module.functions().collect();
        let version = module.flag("amdhsa_code_object_version").or(module.flag("amdgpu_code_object_version"));
        let mut program = Program {
            module,
            layout: Layout::for_triple(&options.triple, module),
            memory: Memory::new(Dialect::of(&options.triple), options.chip).into(),
            options,
            shared: Vec::new(),
            inputs: Vec::new(),
            has_old_hidden_arguments: version.is_some_and(|version| version < 500),
            symbols: functions.iter().enumerate().map(|(nth, it)| (&it.name, Symbol::Function(nth))).collect(),
            decoded: vec![Vec::new(); functions.len()].into(),
            groups: FxHashMap::default(),
            functions,
        };
        program.allocate("a function", Region::Global, Some(program.functions.len() as u64), 1, Condition::Dead);
        program.allocate("dynamic work-group memory", Region::Shared, Some(0), 256, Condition::Writable);
        for item in &module.items {
            match item {
                Item::Global(global) => program.declare(global),
                Item::Alias(alias) if !alias.is_ifunc => {
                    _ = program.symbols.insert(&alias.name, Symbol::Alias(&alias.target))
                }
                Item::Attributes(number, members) => _ = program.groups.insert(*number, members),
                _ => {}
            }
        }
        for global in module.globals() {
            if let (Some(value), Some(&Symbol::Object(object))) =
                (&global.initialiser, program.symbols.get(&global.name))
            {
                let is_there =
                    object != DYNAMIC_SHARED && program.memory.get_mut().object(object).condition != Condition::Missing;
                let is_unreadable = is_there && program.initialise(object, 0, &global.ty, value).is_err();
                let object = program.memory.get_mut().object_mut(object);
                object.settle();
                object.condition = if is_unreadable { Condition::Missing } else { object.condition };
            }
        }
        program
    }

    /// One that is too large, or has no size, is missing.
    fn allocate(&mut self, name: &str, region: Region, size: Option<u64>, align: u64, condition: Condition) -> u32 {
        let (memory, name) = (self.memory.get_mut(), name.into());
        let whole = size.and_then(|size| memory.allocate(&name, region, size, align).ok());
        let object =
            whole.or_else(|| memory.allocate(&name, region, 0, align).ok()).map_or(FUNCTIONS, |start| start.object);
        memory.object_mut(object).condition = if whole.is_some() { condition } else { Condition::Missing };
        object
    }

    fn declare(&mut self, global: &'m Global) {
        let region = self.dialect().region(global.space).unwrap_or(Region::Global);
        // AMDGPU's space 2 is the global data share, which no launch here has.
        let size = self.layout.size(&global.ty).filter(|_| !(self.dialect().is_amdgpu && global.space == 2));
        let align = global.properties.number("align").or(self.layout.align(&global.ty)).unwrap_or(1);
        let input = builtins::input(&global.name.text()).zip(Shape::of(&global.ty, &self.layout).ok());
        let condition = match &global.initialiser {
            _ if input.is_some() => Condition::Constant,
            None if region != Region::Shared => Condition::Missing,
            _ if global.is_constant => Condition::Constant,
            _ => Condition::Writable,
        };
        let is_dynamic = region == Region::Shared && size == Some(0);
        let object = if is_dynamic {
            DYNAMIC_SHARED
        } else {
            self.allocate(&format!("@{}", global.name), region, size, align, condition)
        };
        self.shared.extend((region == Region::Shared && !is_dynamic).then_some(object));
        self.inputs.extend(input.map(|(id, shape)| (object, id, shape)));
        self.symbols.insert(&global.name, Symbol::Object(object));
    }

    pub fn module(&self) -> &'m Module {
        self.module
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The scalars of a constant.
    pub fn allowed(&self, constant: &Operand) -> Option<Vec<Allowed>> {
        let (shape, row) =
            (Shape::of(&constant.ty, &self.layout).ok()?, self.constant(&constant.ty, &constant.value).ok()?);
        Some(std::iter::zip(row, shape.elements()).map(|(value, ty)| Allowed::new(value, ty.bits())).collect())
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    pub fn dialect(&self) -> Dialect {
        Dialect::of(&self.options.triple)
    }

    pub(crate) fn symbol(&self, name: &Name) -> Result<Symbol<'m>> {
        self.symbols.get(name).copied().map_or_else(|| stop(Flaw::NoSuchName(format!("@{name}"))), Ok)
    }

    pub fn function(&self, name: &Name) -> Option<&'m Function> {
        if let Ok(Symbol::Function(index)) = self.symbol(name) { Some(self.functions[index]) } else { None }
    }

    pub(crate) fn address_of_function(&self, index: usize) -> Scalar {
        let start = self.memory.borrow().start(FUNCTIONS);
        Scalar::Pointer(Pointer { address: start.address + index as u64, ..start })
    }

    /// The index of the function that a pointer points to.
    pub(crate) fn function_at(&self, pointer: &Pointer) -> Option<usize> {
        let index = pointer.address.wrapping_sub(self.memory.borrow().start(FUNCTIONS).address) as usize;
        (pointer.object == FUNCTIONS && index < self.functions.len()).then_some(index)
    }

    /// A function's own attributes, after those that the options give every function.
    pub fn attributes(&self, function: &Function) -> Attributes {
        let mut all = self.options.attributes.clone();
        for attribute in &function.attributes.0 {
            match attribute {
                wavecheck_llvm_ir::Attribute::Group(number) => {
                    all.0.extend(self.groups.get(number).iter().flat_map(|group| group.0.clone()))
                }
                other => all.0.push(other.clone()),
            }
        }
        all
    }

    /// A function, as it runs when one in `caller` modes calls it.
    pub(crate) fn code(&self, index: usize, caller: Option<Modes>) -> Result<Rc<Code<'m>>> {
        if let Some((_, code)) = self.decoded.borrow()[index].iter().find(|(modes, _)| *modes == caller) {
            return Ok(code.clone());
        }
        let function = self.functions[index];
        if !function.is_defined() {
            return stop(Lack::Function(function.name.to_string()));
        }
        let attributes = self.attributes(function);
        let code = Rc::new(decode::function(self, function, self.modes(&attributes, caller), self.flags(&attributes))?);
        self.decoded.borrow_mut()[index].push((caller, code.clone()));
        Ok(code)
    }

    fn modes(&self, attributes: &Attributes, caller: Option<Modes>) -> Modes {
        let stated = [FloatKind::Half, FloatKind::BFloat, FloatKind::Float, FloatKind::Double]
            .map(|kind| attributes.denormals(kind));
        Modes(std::array::from_fn(|format| {
            let settle = |side: fn(&Denormals) -> Flush| match (
                side(&stated[format]),
                caller.map(|caller| side(&caller.0[format])),
            ) {
                (Flush::Dynamic, Some(inherited)) => inherited,
                // An attribute only says what the mode is taken to be. The kernel is what sets it.
                (own, Some(inherited)) if own != inherited => Flush::Dynamic,
                // GPUs compute in `float` for `bfloat`.
                (own, _) if format == 1 && own != side(&stated[2]) => Flush::Dynamic,
                (Flush::PreserveSign, _) if self.options.may_keep_denormals => Flush::Dynamic,
                (own, _) => own,
            };
            Denormals { results: settle(|mode| mode.results), inputs: settle(|mode| mode.inputs) }
        }))
    }

    /// The fast-math flags that attributes give to every instruction of a function.
    fn flags(&self, attributes: &Attributes) -> Flags {
        let implied = [
            ("no-nans-fp-math", Flags::NNAN),
            ("no-infs-fp-math", Flags::NINF),
            ("no-signed-zeros-fp-math", Flags::NSZ),
            ("approx-func-fp-math", Flags::AFN),
            ("unsafe-fp-math", Flags::FAST.without(Flags::NNAN | Flags::NINF)),
        ];
        let set = implied.into_iter().filter(|(key, _)| attributes.string(key) == Some("true"));
        set.fold(self.options.flags, |all, (_, flags)| all | flags)
    }
}
