//! Reads a module and checks the rules that its meaning depends on.

use std::collections::BTreeMap;
use std::sync::Arc;

use rspirv::grammar::reflect::is_block_terminator;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{AddressingModel, Dim, ExecutionMode, ExecutionModel, FPEncoding, MemoryModel, Op, StorageClass};

use wavecheck_ir::LoadOptions;

use crate::constant::Evaluator;
use crate::decorations::Decorations;
use crate::error::{Context, Error, Result, malformed, unsupported};
use crate::float::Format;
use crate::module::{Block, Definition, EntryPoint, Function, Module, Variable};
use crate::parse::{Id, Inst, parse};
use crate::shader;
use crate::types::{Image, Kind, Role, Scalar, Type};

pub fn load(name: &str, bytes: &[u8], options: &LoadOptions) -> Result<Module> {
    let specialisations = &options.specialisations;
    let binary = parse(bytes)?;
    // LLVM marks AMD's flavour by the greatest version in the generator's word.
    let is_amd_flavour = binary.generator & 0xffff == 0xffff;
    let required = binary.insts.iter().find_map(|inst| match (inst.op, &inst.operands[..]) {
        (Op::ExecutionMode, &[_, mode, size]) if mode == ExecutionMode::SubgroupSize as u32 => Some(size),
        _ => None,
    });
    let subgroup_size = required.or(options.subgroup_size).unwrap_or(crate::program::DEFAULT_SUBGROUP_SIZE);
    let module =
        Module { name: name.into(), version: binary.version, is_amd_flavour, subgroup_size, ..Module::default() };
    let mut loader = Loader { module, specialisations, forward: FxHashSet::default(), modes: FxHashMap::default() };
    let (mut insts, mut globals) = (binary.insts.into_iter(), Vec::new());
    while let Some(inst) = insts.next() {
        match inst.op {
            Op::Function => loader.function(&inst, &mut insts).at(&inst)?,
            _ => loader.global(&inst).at(&inst)?,
        }
        globals.push(inst);
    }
    if loader.module.pointer_bits == 0 {
        return Err(malformed!("it has no OpMemoryModel"));
    }
    for inst in &globals {
        loader.check_references(inst).at(inst)?;
    }
    for entry in &mut loader.module.entry_points {
        entry.modes = loader.modes.get(&entry.function).cloned().unwrap_or_default();
    }
    let module = Module { globals, ..loader.module };
    let mut module = Module { warnings: crate::lenience::warnings(&module), ..module };
    if module.is_shader {
        module.resources = shader::Resources::new(&module, options)?;
        (module.stray, module.flush_singles) = (options.stray, options.flush_singles);
        shader::follow_layouts(&mut module);
    }
    Ok(module)
}

struct Loader<'a> {
    module: Module,
    specialisations: &'a BTreeMap<u32, String>,
    /// Pointer types that are declared and not yet defined.
    forward: FxHashSet<Id>,
    modes: FxHashMap<Id, Vec<(ExecutionMode, Vec<u32>)>>,
}

impl Loader<'_> {
    fn define(&mut self, id: Id, definition: Definition) -> Result<()> {
        match self.module.definitions.insert(id, definition) {
            Some(_) if !self.forward.remove(&id) => Err(malformed!(DefinedTwice(id))),
            _ => Ok(()),
        }
    }

    /// Takes in an instruction at module scope.
    fn global(&mut self, inst: &Inst) -> Result<()> {
        let module = &mut self.module;
        match inst.op {
            Op::MemoryModel if module.pointer_bits != 0 => return Err(malformed!("the module has two")),
            Op::MemoryModel => {
                (module.pointer_bits, module.is_shader) = addressing(inst)?;
                let pointer = Scalar::Pointer(StorageClass::CodeSectionINTEL, module.pointer_bits);
                module.code_pointer = Some(Arc::new(Type::simple(Kind::Pointer(pointer, None))));
            }
            Op::EntryPoint => {
                let (model, function, name) =
                    (inst.enumerant(0, ExecutionModel::from_u32)?, inst.word(1)?, inst.string(2)?.0);
                module.entry_points.push(EntryPoint { name, function, model, modes: Vec::new() });
                module.entry_functions.insert(function);
            }
            Op::ExecutionMode | Op::ExecutionModeId => {
                let mode = inst.enumerant(1, ExecutionMode::from_u32)?;
                self.modes.entry(inst.word(0)?).or_default().push((mode, inst.rest(2).to_vec()));
            }
            Op::Name => drop(module.names.insert(inst.word(0)?, inst.string(1)?.0)),
            Op::String => self.define(inst.id, Definition::String(inst.string(0)?.0))?,
            Op::ExtInstImport => self.define(inst.id, Definition::InstructionSet(inst.string(0)?.0))?,
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                module.decorations.entry(inst.word(0)?).or_default().apply(inst)?;
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                let (mut member, mut decorations) = (inst.clone(), Decorations::default());
                member.operands.remove(1);
                decorations.apply(&member)?;
                module.decorations.entry(inst.word(0)?).or_default().merge_member(inst.word(1)?, &decorations);
            }
            Op::GroupDecorate => {
                let group = module.decorations(inst.word(0)?).clone();
                inst.rest(1).iter().for_each(|&target| module.decorations.entry(target).or_default().merge(&group));
            }
            Op::GroupMemberDecorate => {
                let group = module.decorations(inst.word(0)?).clone();
                for &[target, member] in inst.rest(1).as_chunks().0 {
                    module.decorations.entry(target).or_default().merge_member(member, &group);
                }
            }
            Op::Variable => {
                let (ty, initialiser) = (module.pointee(module.ty(inst.ty)?)?, inst.operands.get(1).copied());
                let (storage, index) = (inst.enumerant(0, StorageClass::from_u32)?, module.variables.len());
                module.variables.push(Variable { id: inst.id, storage, ty: ty.clone(), initialiser });
                self.define(inst.id, Definition::Variable(index, inst.ty))?;
            }
            Op::TypeForwardPointer => {
                let pointer = Type::simple(Kind::Pointer(self.pointer(inst, 1)?, None));
                self.define(inst.word(0)?, Definition::Type(Arc::new(pointer)))?;
                self.forward.insert(inst.word(0)?);
            }
            Op::Capability | Op::Extension | Op::Nop => {}
            op if op.is_debug() => {}
            op if op.is_constant() || matches!(op, Op::Undef | Op::ConstantFunctionPointerINTEL) => {
                if let Some(spec_id) = module.decorations(inst.id).spec_id
                    && let Some(text) = self.specialisations.get(&spec_id)
                {
                    let bits = specialise(module.ty(inst.ty)?.scalar()?, text);
                    let refusal = || malformed!("`{text}` is no value for the specialisation constant {spec_id}");
                    module.specialised.insert(inst.id, bits.ok_or_else(refusal)?);
                }
                self.define(inst.id, Definition::Constant(inst.clone()))?;
            }
            op if op.is_type() || inst.name().starts_with("Type") => {
                // A type that wavecheck lacks stops only the code that uses it.
                let ty = match self.declare_type(inst) {
                    Err(Error::Unsupported(what)) => Type::simple(Kind::Unsupported(what.to_string())),
                    ty => ty?,
                };
                self.define(inst.id, Definition::Type(Arc::new(ty)))?;
            }
            _ if inst.id != 0 => self.define(inst.id, Definition::Other(inst.clone()))?,
            op if op.is_annotation() => return Err(unsupported!(Opcode(op))),
            _ => return Err(malformed!("it stands outside a function")),
        }
        Ok(())
    }

    fn pointer(&self, inst: &Inst, storage_operand: usize) -> Result<Scalar> {
        match self.module.pointer_bits {
            0 => Err(malformed!("a pointer type comes before OpMemoryModel")),
            bits => Ok(Scalar::Pointer(inst.enumerant(storage_operand, StorageClass::from_u32)?, bits)),
        }
    }

    fn declare_type(&self, inst: &Inst) -> Result<Type> {
        let module = &self.module;
        let decorations = module.decorations(inst.id);
        decorations.supported()?;
        let sized = |id| match module.ty(id)? {
            ty if matches!(ty.kind, Kind::Void | Kind::Function) => Err(malformed!("%{id} has no size")),
            ty => ty.supported().map(|()| ty.clone()),
        };
        let kind = match inst.op {
            Op::TypeVoid => Kind::Void,
            Op::TypeBool => Kind::Scalar(Scalar::Bool),
            Op::TypeInt => match inst.word(0)? {
                0 => return Err(malformed!("an integer has no bits")),
                bits @ 1..=64 => Kind::Scalar(Scalar::Int(bits)),
                bits => return Type::wide(bits),
            },
            Op::TypeFloat => Kind::Scalar(Scalar::Float(float_format(inst)?)),
            Op::TypeEvent if module.pointer_bits != 0 => Kind::Scalar(Scalar::Int(module.pointer_bits)),
            Op::TypePointer => Kind::Pointer(self.pointer(inst, 0)?, Some(inst.word(1)?)),
            Op::TypeFunction => Kind::Function,
            Op::TypeVector => {
                let (element, count) = (sized(inst.word(0)?)?, inst.word(1)?);
                let (size, align, vector) =
                    (element.size * u64::from(count), element.align, Type::vector(element, count)?);
                return Ok(if module.is_shader { Type { size, align, ..vector } } else { vector });
            }
            Op::TypeMatrix => {
                let (column, count) = (sized(inst.word(0)?)?, inst.word(1)?);
                if !(2..=4).contains(&count)
                    || !(2..=4).contains(&column.part_count())
                    || column.scalar()?.format().is_none()
                {
                    return Err(malformed!("a matrix has 2 to 4 columns of 2 to 4 floats"));
                }
                return Ok(Type { role: Role::Matrix, ..Type::array(column, count.into())? });
            }
            Op::TypeCooperativeMatrixKHR => {
                let [scope, rows, columns] = [1, 2, 3].map(|index| Evaluator::number(module, inst.word(index)?));
                let (component, rows, columns, lanes) = (sized(inst.word(0)?)?, rows?, columns?, module.subgroup_size);
                if scope? != spirv::Scope::Subgroup as u64 {
                    return Err(unsupported!("a cooperative matrix whose scope is not a subgroup"));
                }
                let fits = [rows, columns].iter().all(|side| (1..=128).contains(side));
                if !fits || !(rows * columns).is_multiple_of(lanes.into()) {
                    return Err(unsupported!("a cooperative matrix of {rows} by {columns} in a subgroup of {lanes}"));
                }
                let role = Role::Cooperative { rows: rows as u16, columns: columns as u16 };
                return Ok(Type { role, ..Type::vector(component, (rows * columns) as u32 / lanes)? });
            }
            Op::TypeImage if module.is_shader => {
                let (dimensions, format) = (inst.enumerant(1, Dim::from_u32)?, inst.word(6)?);
                return Ok(Type::handle(Some(Image { dimensions, is_arrayed: inst.word(3)? != 0, format })));
            }
            Op::TypeSampledImage if module.is_shader => return Ok(Type::clone(&*sized(inst.word(0)?)?)),
            Op::TypeSampler if module.is_shader => return Ok(Type::handle(None)),
            Op::TypeRuntimeArray => return Type::array(sized(inst.word(0)?)?.strided(decorations.array_stride), 0),
            Op::TypeArray => {
                let element = sized(inst.word(0)?)?.strided(decorations.array_stride);
                return Type::array(element, Evaluator::number(module, inst.word(1)?)?);
            }
            Op::TypeStruct => {
                let member = |(index, &id)| {
                    Ok(match decorations.members.get(&index) {
                        Some(&Decorations { matrix_stride: Some(stride), is_row_major, .. }) => {
                            sized(id)?.with_matrix_stride(stride, is_row_major)
                        }
                        _ => sized(id)?,
                    })
                };
                let members: Vec<_> = (0..).zip(&inst.operands).map(member).collect::<Result<_>>()?;
                let offsets: Vec<u64> = (0..).map_while(|index| decorations.members.get(&index)?.offset).collect();
                let ty = match decorations.members.values().any(|member| member.offset.is_some()) {
                    false => Type::structure(members, decorations.packed)?,
                    true if offsets.len() == members.len() => Type::placed(members, &offsets)?,
                    true => return Err(malformed!("only some of its members have an Offset")),
                };
                return Ok(Type { role: if decorations.is_block { Role::Block } else { Role::Plain }, ..ty });
            }
            op => return Err(unsupported!(Opcode(op))),
        };
        Ok(Type::simple(kind))
    }

    /// Takes in a function, up to its `OpFunctionEnd`.
    fn function(&mut self, head: &Inst, insts: &mut impl Iterator<Item = Inst>) -> Result<()> {
        let result = self.module.ty(head.ty)?.clone();
        let mut function = Function { id: head.id, offset: head.offset, result, parameters: vec![], blocks: vec![] };
        let mut open: Option<Block> = None;
        loop {
            let inst = insts.next().ok_or_else(|| malformed!("it has no OpFunctionEnd; is the file cut short?"))?;
            if inst.id != 0 {
                self.define(inst.id, Definition::Local(inst.ty)).at(&inst)?;
            }
            match (inst.op, &mut open) {
                (Op::FunctionEnd, None) => break,
                (Op::FunctionParameter, None) if function.blocks.is_empty() => function.parameters.push(inst),
                (Op::Label, None) => open = Some(Block { label: inst.id, insts: Vec::new() }),
                (_, None) if self.module.is_remark(&inst) => {}
                (Op::Label | Op::FunctionEnd | Op::Function | Op::FunctionParameter, Some(block)) => {
                    return Err(malformed!("the block %{} has no terminator", block.label));
                }
                (op, Some(block)) => {
                    block.insts.push(inst);
                    function.blocks.extend(open.take_if(|_| is_block_terminator(op)));
                }
                (_, None) => return Err(malformed!("{} stands outside a block", inst.place())),
            }
        }
        self.module.functions.push(function);
        self.define(head.id, Definition::Function(self.module.functions.len() - 1))
    }

    /// Checks what an instruction at module scope refers to, once every id is known.
    fn check_references(&self, inst: &Inst) -> Result<()> {
        let module = &self.module;
        match inst.op {
            Op::EntryPoint if module.functions[module.function_index(inst.word(1)?)?].blocks.is_empty() => {
                return Err(malformed!("its function has no body"));
            }
            Op::TypePointer => drop(module.ty(inst.word(1)?)?),
            Op::TypeForwardPointer if self.forward.contains(&inst.word(0)?) => {
                return Err(malformed!("the pointer type is never defined"));
            }
            Op::Function => {
                let function = &module.functions[module.function_index(inst.id)?];
                function.parameters.iter().try_for_each(|parameter| module.ty(parameter.ty).map(drop))?;
                if function.blocks.is_empty() && module.name_of(inst.id).is_none() {
                    return Err(malformed!("it has neither a body nor a name to link by"));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// The bits of a value of type `scalar` that the user wrote as `text`.
fn specialise(scalar: Scalar, text: &str) -> Option<u64> {
    let text = text.trim();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let size = digits.strip_prefix("0x").map_or(digits.parse(), |digits| u64::from_str_radix(digits, 16));
    match (scalar, text) {
        (Scalar::Bool, "true" | "1") => Some(1),
        (Scalar::Bool, "false" | "0") => Some(0),
        (Scalar::Float(Format::F32), _) => text.parse::<f32>().ok().map(|value| Format::F32.encode(value.into())),
        (Scalar::Float(format), _) => text.parse().ok().map(|value| format.encode(value)),
        (Scalar::Int(bits), _) => {
            let value = sign * i128::from(size.ok()?);
            (-1 << (bits - 1)..1 << bits).contains(&value).then_some(value as u64)
        }
        _ => None,
    }
}

/// The width of a pointer, and whether the module is a shader.
fn addressing(inst: &Inst) -> Result<(u32, bool)> {
    match (inst.enumerant(0, AddressingModel::from_u32)?, inst.enumerant(1, MemoryModel::from_u32)?) {
        (AddressingModel::Physical32, MemoryModel::OpenCL) => Ok((32, false)),
        (AddressingModel::Physical64, MemoryModel::OpenCL) => Ok((64, false)),
        (
            AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64,
            MemoryModel::Simple | MemoryModel::GLSL450 | MemoryModel::Vulkan,
        ) => Ok((64, true)),
        (addressing, memory) => Err(unsupported!("{addressing:?} addressing with the {memory:?} memory model")),
    }
}

fn float_format(inst: &Inst) -> Result<Format> {
    let encoding = inst.operands.get(1).map(|_| inst.enumerant(1, FPEncoding::from_u32)).transpose()?;
    match (inst.word(0)?, encoding) {
        (16, None) => Ok(Format::F16),
        (32, None) => Ok(Format::F32),
        (64, None) => Ok(Format::F64),
        (16, Some(FPEncoding::BFloat16KHR)) => Ok(Format::BF16),
        (_, Some(encoding)) => Err(unsupported!("floats of encoding {encoding:?}")),
        (bits, None) => Err(unsupported!("a float of {bits} bits")),
    }
}
