//! Joins modules by the names of their imports and exports, and gives addresses to functions and variables.

use rustc_hash::FxHashMap;
use spirv::{LinkageType, StorageClass};
use wavecheck_ir::{FunctionTable, Segment};

use crate::constant::Evaluator;
use crate::error::{Context, Error, Result, malformed, unsupported};
use crate::frame::Frame;
use crate::module::{Definition, Function, Module, Variable};
use crate::parse::Id;

/// The most bytes in all the program-scope variables together.
const MAX_VARIABLE_BYTES: u64 = 1 << 30;
/// The room for each function, and the gap after each variable, so that a stray pointer points at nothing.
const FUNCTION_SPACING: u64 = 0x100;
const VARIABLE_GAP: u64 = 0x1000;
/// The private memory below the stack of a function that is no kernel, for what its caller passes pointers to.
pub const CALLERS_PRIVATE_BYTES: u32 = 4096;
const MAX_PRIVATE_BYTES: u64 = 1 << 20;
/// What the undefined part of an initialiser holds.
const UNDEFINED_BYTE: u8 = 0xbd;

/// A function or a variable of one of the modules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol {
    pub module: usize,
    pub id: Id,
}

pub struct Linked {
    /// There is at least one.
    pub modules: Vec<Module>,
    /// In the order of their addresses.
    pub functions: Vec<Symbol>,
    /// The frame of each function.
    pub frames: FxHashMap<Symbol, Result<Frame>>,
    /// Whether functions are to be called one by one, so that what is wrong with some must not stop the others.
    pub is_partial: bool,
    /// Where a shader's Private variables are in private memory, and where they end.
    pub private: FxHashMap<Symbol, u32>,
    pub private_end: u32,
    /// The variables whose initialisers cannot be worked out. They have no memory.
    broken: FxHashMap<Symbol, Error>,
    exports: FxHashMap<String, Symbol>,
    addresses: FxHashMap<Symbol, u64>,
    /// The variables in global memory.
    variables: Vec<(Symbol, Variable)>,
}

impl Linked {
    pub fn new(modules: Vec<Module>, is_partial: bool) -> Result<Self> {
        let first = modules.first().ok_or_else(|| malformed!("there is no module to load"))?;
        if let Some(other) = modules.iter().find(|module| module.pointer_bits != first.pointer_bits) {
            return Err(malformed!("{} and {} have pointers of different widths", first.name, other.name));
        }
        if let Some(other) =
            modules[1..].iter().find(|it| it.is_shader != first.is_shader || !it.resources.params.is_empty())
        {
            return Err(unsupported!("linking a Vulkan module, as {} would need", other.name));
        }
        let (functions, frames, broken, exports, addresses, variables) = Default::default();
        let mut linked = Linked {
            modules,
            functions,
            frames,
            is_partial,
            private: FxHashMap::default(),
            private_end: 0,
            broken,
            exports,
            addresses,
            variables,
        };
        linked.find_exports()?;
        linked.place()?;
        Ok(linked)
    }

    pub fn module(&self, symbol: Symbol) -> &Module {
        &self.modules[symbol.module]
    }

    /// The function of a symbol from [`Linked::functions`] or [`Linked::callee`].
    pub fn function(&self, symbol: Symbol) -> &Function {
        let module = self.module(symbol);
        &module.functions[module.function_index(symbol.id).expect("the symbol is a function")]
    }

    pub fn variable(&self, symbol: Symbol) -> Option<&Variable> {
        match self.module(symbol).definitions.get(&symbol.id)? {
            Definition::Variable(index, _) => Some(&self.module(symbol).variables[*index]),
            _ => None,
        }
    }

    pub fn label(&self, symbol: Symbol) -> String {
        self.module(symbol).label(symbol.id)
    }

    /// What the `id` of a `module` stands for after linking.
    pub fn resolve(&self, module: usize, id: Id) -> Symbol {
        let linkage = self.modules[module].decorations(id).linkage.as_ref();
        linkage.and_then(|(name, _)| self.exports.get(name)).copied().unwrap_or(Symbol { module, id })
    }

    /// As [`Linked::resolve`], for what must be a function.
    pub fn callee(&self, module: usize, id: Id) -> Result<Symbol> {
        let symbol = self.resolve(module, id);
        self.modules[module].function_index(id)?;
        self.module(symbol).function_index(symbol.id).map(|_| symbol)
    }

    /// The address of a function, or of a variable in global memory.
    pub fn address(&self, symbol: Symbol) -> Result<u64> {
        if let Some(error) = self.broken.get(&symbol) {
            return Err(error.clone());
        }
        if let Some(&address) = self.addresses.get(&symbol) {
            return Ok(address);
        }
        let (module, name) = (self.module(symbol), self.label(symbol));
        let variable = self.variable(symbol).ok_or_else(|| malformed!("{name} has no address"))?;
        variable.ty.supported().and(module.decorations(symbol.id).supported())?;
        match module.is_import(symbol.id) && in_global_memory(module, variable) {
            true => Err(self.undefined(symbol)),
            false => Err(unsupported!("the address of {name}, in the {:?} storage class", variable.storage)),
        }
    }

    /// The error for an import that nothing exports.
    pub fn undefined(&self, symbol: Symbol) -> Error {
        if self.is_partial {
            let name = self.label(symbol);
            return if self.variable(symbol).is_some() {
                unsupported!(ImportedVariable(name))
            } else {
                unsupported!(Import(name))
            };
        }
        malformed!("no binary defines `{}`; name the one that does as well", self.label(symbol))
    }

    /// The function at `address`, or else what is there.
    pub fn function_at(&self, address: u64) -> std::result::Result<Symbol, String> {
        let offset = address.wrapping_sub(self.modules[0].address_map().image.start);
        let function = self.functions.get((offset / FUNCTION_SPACING) as usize);
        function.filter(|_| offset.is_multiple_of(FUNCTION_SPACING)).copied().ok_or_else(|| {
            let holds = |(symbol, variable): &&(Symbol, Variable)| {
                address.wrapping_sub(self.addresses[symbol]) < variable.ty.size
            };
            match self.variables.iter().find(holds) {
                Some(&(symbol, _)) => format!("the variable {}", self.label(symbol)),
                None if address == 0 => "a null pointer".into(),
                None => "no function".into(),
            }
        })
    }

    fn find_exports(&mut self) -> Result<()> {
        for (index, module) in self.modules.iter().enumerate() {
            let functions = module.functions.iter().filter(|function| !function.blocks.is_empty());
            let variables = module.variables.iter().map(|variable| variable.id).filter(|&id| !module.is_import(id));
            for id in functions.map(|function| function.id).chain(variables) {
                let Some((name, kind)) = &module.decorations(id).linkage else { continue };
                let symbol = Symbol { module: index, id };
                let earlier = *self.exports.entry(name.clone()).or_insert(symbol);
                let other = &self.modules[earlier.module];
                let is_once = matches!(other.decorations(earlier.id).linkage, Some((_, LinkageType::LinkOnceODR)));
                if earlier != symbol && !is_once && *kind != LinkageType::LinkOnceODR {
                    return Err(malformed!("`{name}` is defined in both {} and {}", other.name, module.name));
                }
            }
        }
        Ok(())
    }

    fn place(&mut self) -> Result<()> {
        let image = &self.modules[0].address_map().image;
        let mut next = image.start;
        for (index, module) in self.modules.iter().enumerate() {
            for function in &module.functions {
                let symbol = Symbol { module: index, id: function.id };
                self.functions.push(symbol);
                self.frames.insert(symbol, Frame::new(module, function));
                self.addresses.insert(symbol, next);
                next += FUNCTION_SPACING;
            }
        }

        let mut total = 0u64;
        for (index, module) in self.modules.iter().enumerate() {
            for variable in &module.variables {
                let (symbol, decorations) =
                    (Symbol { module: index, id: variable.id }, module.decorations(variable.id));
                let defined_here = !module.is_import(variable.id) && self.resolve(index, variable.id) == symbol;
                let supported = variable.ty.supported().and(decorations.supported()).is_ok();
                if module.is_shader && variable.storage == StorageClass::Private && supported {
                    let start = self.private_end.max(if self.is_partial { CALLERS_PRIVATE_BYTES } else { 0 });
                    let end = variable.ty.size.saturating_add(start.into());
                    if end > MAX_PRIVATE_BYTES {
                        return Err(unsupported!("over {MAX_PRIVATE_BYTES} bytes of Private variables"));
                    }
                    self.private.insert(symbol, start);
                    self.private_end = (end as u32).next_multiple_of(16);
                }
                if !(defined_here && supported && in_global_memory(module, variable)) {
                    continue;
                }
                let address =
                    (next + VARIABLE_GAP).next_multiple_of(VARIABLE_GAP.max(decorations.alignment.unwrap_or(1)));
                (next, total) = (address.saturating_add(variable.ty.size), total.saturating_add(variable.ty.size));
                if total > MAX_VARIABLE_BYTES || next > image.end {
                    let most = MAX_VARIABLE_BYTES.min(image.end - image.start);
                    let name = module.label(variable.id);
                    return Err(malformed!("{}: with {name}, the variables take over {most} bytes", module.name));
                }
                self.addresses.insert(symbol, address);
                self.variables.push((symbol, variable.clone()));
            }
        }
        Ok(())
    }

    /// The variables in global memory as they start out, and those among them that point to functions.
    pub fn contents(&mut self) -> Result<(Vec<Segment>, Vec<FunctionTable>)> {
        loop {
            // A variable that loses its memory takes with it those whose initialisers point to it.
            let mut broken = Vec::new();
            let contents = self.initial_contents(&mut broken);
            match broken.first() {
                None => return Ok(contents),
                Some((_, error)) if !self.is_partial => return Err(error.clone()),
                Some(_) => self.broken.extend(broken),
            }
        }
    }

    fn initial_contents(&self, broken: &mut Vec<(Symbol, Error)>) -> (Vec<Segment>, Vec<FunctionTable>) {
        let evaluator =
            |(index, module)| Evaluator::new(module, Box::new(move |id| self.address(self.resolve(index, id))));
        let mut evaluators: Vec<_> = self.modules.iter().enumerate().map(evaluator).collect();
        let (mut segments, mut tables) = (Vec::new(), Vec::new());
        for &(symbol, ref variable) in self.variables.iter().filter(|(symbol, _)| !self.broken.contains_key(symbol)) {
            let (module, name) = (self.module(symbol), self.label(symbol));
            let (mut bytes, mut entries) = (Vec::new(), Vec::new());
            let mut write = |offset: u64, size: u64, bits: Option<u64>| {
                let (start, size) = (offset as usize, size as usize);
                bytes.resize(bytes.len().max(start + size), 0);
                let Some(bits) = bits else { return bytes[start..start + size].fill(UNDEFINED_BYTE) };
                bytes[start..start + size].copy_from_slice(&bits.to_le_bytes()[..size]);
                if size as u32 * 8 == module.pointer_bits && self.is_function(bits) {
                    entries.extend(self.function_at(bits).map(|function| (offset, self.label(function))));
                }
            };
            if let Some(id) = variable.initialiser {
                let constant = evaluators[symbol.module].constant(id);
                let written = constant.and_then(|constant| match module.type_of(id)? {
                    ty if ty.size <= variable.ty.size => constant.lay_out(ty, 0, &mut write),
                    _ => Err(malformed!("%{id} is too large for it")),
                });
                broken.extend(
                    written
                        .within(&format!("the initialiser of {name}"))
                        .within(&module.name)
                        .err()
                        .map(|error| (symbol, error)),
                );
            }
            if !entries.is_empty() {
                tables.push(FunctionTable { name: name.clone(), entries });
            }
            let writable = variable.storage != StorageClass::UniformConstant && !module.decorations(symbol.id).constant;
            segments.push(Segment {
                name,
                address: self.addresses[&symbol],
                bytes,
                size: variable.ty.size.max(1),
                writable,
            });
        }
        (segments, tables)
    }

    fn is_function(&self, address: u64) -> bool {
        let offset = address.wrapping_sub(self.modules[0].address_map().image.start);
        offset.is_multiple_of(FUNCTION_SPACING) && offset / FUNCTION_SPACING < self.functions.len() as u64
    }
}

/// LLVM gives a global in its address space 0 or 4 the Function or Generic class. There is still only one of it.
fn in_global_memory(module: &Module, variable: &Variable) -> bool {
    use StorageClass::*;
    match variable.storage {
        _ if module.is_shader || module.builtin(variable.id).is_some() => false,
        CrossWorkgroup | UniformConstant | DeviceOnlyALTERA | HostOnlyALTERA | Function | Generic => true,
        Private => module.decorations(variable.id).constant,
        _ => false,
    }
}
