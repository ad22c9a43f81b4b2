//! What a Vulkan module needs beyond a kernel's: a place for each resource, and the layout behind each pointer.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, Dim, Op, StorageClass};
use wavecheck_ir::{Descriptor, LoadOptions, Param, ParamKind};

use crate::constant::Evaluator;
use crate::error::{Context, Result, malformed, unsupported};
use crate::module::{Definition, Module, Variable};
use crate::parse::{ID_LIMIT, Id, Inst};
use crate::types::{Kind, Role, Scalar, Type};

const MAX_DESCRIPTORS: u64 = 4096;
const MAX_PUSH_BYTES: u64 = 1 << 16;

/// The arguments of every entry point of a module: its descriptors by set and binding, then its push constants.
#[derive(Default)]
pub struct Resources {
    pub params: Vec<Param>,
    pub bytes: u32,
    /// For each variable, its offset among the arguments and how many descriptors are there.
    pub places: FxHashMap<Id, (u32, u32)>,
    /// The offsets of the descriptors of storage buffers.
    pub buffers: Vec<u32>,
    pub is_robust: bool,
}

impl Resources {
    pub fn new(module: &Module, options: &LoadOptions) -> Result<Resources> {
        use StorageClass::*;
        refuse_booleans(module)?;
        let mut bindings: BTreeMap<(u32, u32), Vec<&Variable>> = BTreeMap::new();
        for variable in
            module.variables.iter().filter(|it| matches!(it.storage, Uniform | StorageBuffer | UniformConstant))
        {
            let decorations = module.decorations(variable.id);
            let binding = decorations.binding.ok_or_else(|| malformed!("it has no Binding"));
            let key = (decorations.set.unwrap_or(0), binding.within(&module.label(variable.id))?);
            bindings.entry(key).or_default().push(variable);
        }
        let mut all = Resources { is_robust: options.robust, ..Resources::default() };
        for ((set, binding), aliases) in bindings {
            let open = options.descriptor_counts.get(&(set, binding)).map_or(1, |&count| count.into());
            let count =
                |variable: &&Variable| Some(descriptors(&variable.ty)).filter(|&count| count != 0).unwrap_or(open);
            let most = aliases.iter().map(count).max().unwrap_or(1);
            if most.saturating_add(all.params.len() as u64) > MAX_DESCRIPTORS {
                return Err(unsupported!("a shader with over {MAX_DESCRIPTORS} descriptors"));
            }
            all.places.extend(aliases.iter().map(|variable| (variable.id, (all.bytes, count(variable) as u32))));
            let (variable, is_array) = (aliases[0], matches!(aliases[0].ty.kind, Kind::Array(..)));
            for element in 0..most as u32 {
                let name =
                    name(module, variable).map(|name| if is_array { format!("{name}[{element}]") } else { name });
                let type_name = Some(format!("{} at set {set}, binding {binding}", noun(variable)));
                let kind = ParamKind::Descriptor { set, binding, element };
                all.params.push(Param { name, type_name, kind, offset: all.bytes, bytes: Descriptor::BYTES });
                all.buffers.extend((variable.storage != UniformConstant).then_some(all.bytes));
                all.bytes += Descriptor::BYTES;
            }
        }
        let pushed = || module.variables.iter().filter(|variable| variable.storage == PushConstant);
        if let Some(largest) = pushed().max_by_key(|variable| variable.ty.size) {
            if largest.ty.size > MAX_PUSH_BYTES {
                return Err(unsupported!("over {MAX_PUSH_BYTES} bytes of push constants"));
            }
            let (name, bytes) = (name(module, largest), largest.ty.size as u32);
            let type_name = Some(format!("{bytes} bytes of push constants"));
            all.places.extend(pushed().map(|variable| (variable.id, (all.bytes, 0))));
            all.params.push(Param { name, type_name, kind: ParamKind::Bytes, offset: all.bytes, bytes });
            all.bytes += bytes.next_multiple_of(4);
        }
        Ok(all)
    }
}

/// A Boolean has no size, so what the host sees of one would be our guess.
fn refuse_booleans(module: &Module) -> Result<()> {
    let mut holders = rustc_hash::FxHashSet::default();
    for inst in &module.globals {
        let holds = |count: usize| inst.operands.iter().take(count).any(|id| holders.contains(id));
        let is_holder = match inst.op {
            Op::TypeBool => true,
            Op::TypeVector | Op::TypeArray | Op::TypeRuntimeArray => holds(1),
            Op::TypeStruct => holds(usize::MAX),
            Op::TypePointer => inst.operands.get(1).is_some_and(|pointee| holders.contains(pointee)),
            _ => false,
        };
        holders.extend(is_holder.then_some(inst.id));
        let shared =
            [StorageClass::Uniform, StorageClass::StorageBuffer, StorageClass::PushConstant].map(|it| it as u32);
        if inst.op == Op::Variable
            && holders.contains(&inst.ty)
            && inst.operands.first().is_some_and(|it| shared.contains(it))
        {
            return Err(malformed!("a buffer or a push constant cannot hold a Boolean")).at(inst);
        }
    }
    Ok(())
}

/// How many descriptors a resource of this type has. It is zero if the shader does not say.
pub fn descriptors(ty: &Type) -> u64 {
    if let Kind::Array(element, count) = &ty.kind { count.saturating_mul(descriptors(element)) } else { 1 }
}

/// GLSL names a block's type, and need not name its variable.
fn name(module: &Module, variable: &Variable) -> Option<String> {
    let of_type = || match module.type_of(variable.id).ok()?.kind {
        Kind::Pointer(_, pointee) => module.name_of(pointee?),
        _ => None,
    };
    module.name_of(variable.id).or_else(of_type).map(String::from)
}

fn noun(variable: &Variable) -> &'static str {
    match variable.ty.innermost().role {
        Role::Handle(Some(image)) if image.dimensions == Dim::DimBuffer => "texel buffer",
        Role::Handle(Some(_)) => "image",
        Role::Handle(None) => "sampler",
        _ => "buffer",
    }
}

/// The size that a constant decorated as `WorkgroupSize` gives, in place of any execution mode.
pub fn group_size(module: &Module) -> Result<Option<[u32; 3]>> {
    let is_size =
        |inst: &&Inst| inst.op.is_constant() && module.decorations(inst.id).builtin == Some(BuiltIn::WorkgroupSize);
    let Some(inst) = module.globals.iter().find(is_size) else { return Ok(None) };
    let &[x, y, z] = &inst.operands[..] else {
        return Err(malformed!("a work-group's size is three numbers")).at(inst);
    };
    let [x, y, z] = [x, y, z].map(|id| Evaluator::number(module, id).map(|size| size as u32));
    Ok(Some([x?, y?, z?]))
}

/// Gives pointers the types of what they really point to. SPIR-V keeps a matrix's layout with the struct that holds it,
/// and the step of a pointer with the pointer's type, so neither is in the type that is pointed to.
pub fn follow_layouts(module: &mut Module) {
    let mut next = ID_LIMIT;
    let mut declare = |module: &mut Module, ty: Arc<Type>| {
        next -= 1;
        while module.definitions.contains_key(&next) {
            next -= 1;
        }
        module.definitions.insert(next, Definition::Type(ty));
        next
    };
    let pointers: Vec<Id> =
        module.globals.iter().filter(|inst| inst.op == Op::TypePointer).map(|inst| inst.id).collect();
    let has_shared_blocks = module.shared_blocks().next().is_some();
    for id in pointers {
        let Ok(pointer) = module.ty(id).cloned() else { continue };
        // Without blocks, work-group memory has no explicit layout, and a stride means nothing.
        if matches!(pointer.kind, Kind::Pointer(Scalar::Pointer(StorageClass::Workgroup, _), _)) && !has_shared_blocks {
            continue;
        }
        if let (Kind::Pointer(scalar, _), Ok(pointee), stride @ Some(_)) =
            (&pointer.kind, module.pointee(&pointer), module.decorations(id).array_stride)
        {
            let pointee = declare(module, pointee.strided(stride));
            module
                .definitions
                .insert(id, Definition::Type(Arc::new(Type::simple(Kind::Pointer(*scalar, Some(pointee))))));
        }
    }

    let mut functions = std::mem::take(&mut module.functions);
    let mut retyped = rustc_hash::FxHashSet::default();
    for inst in functions.iter_mut().flat_map(|function| &mut function.blocks).flat_map(|block| &mut block.insts) {
        let is_step =
            matches!(inst.op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::CopyObject);
        let keeps_layout = matches!(inst.op, Op::Load | Op::CopyMemory | Op::PtrEqual | Op::PtrNotEqual);
        if !is_step && !keeps_layout && !module.is_remark(inst) {
            // Anywhere else, such a pointer would lose its layout.
            for id in inst.ids().skip((inst.op == Op::Store).into()).filter(|id| retyped.contains(id)) {
                module.decorations.entry(id).or_default().unsupported = Some(Decoration::MatrixStride);
            }
        }
        let Some(actual) = is_step.then(|| laid_out_target(module, inst)).flatten() else { continue };
        let Ok(scalar) = module.ty(inst.ty).and_then(|ty| ty.scalar()) else { continue };
        let pointee = declare(module, actual);
        inst.ty = declare(module, Arc::new(Type::simple(Kind::Pointer(scalar, Some(pointee)))));
        module.definitions.insert(inst.id, Definition::Local(inst.ty));
        retyped.insert(inst.id);
    }
    module.functions = functions;
}

/// What an access chain leads to, if that is laid out otherwise than its result's type says.
fn laid_out_target(module: &Module, inst: &Inst) -> Option<Arc<Type>> {
    let mut ty = module.pointee(module.type_of(inst.operands[0]).ok()?).ok()?;
    for &index in inst.rest(1 + usize::from(inst.op == Op::PtrAccessChain)) {
        ty = match &ty.kind {
            Kind::Array(element, _) | Kind::Vector(element, _) => element,
            _ => ty.part(module.literal(index)? as u64).ok()?.ty,
        };
    }
    /// The distances between the elements of nested arrays.
    fn strides(ty: &Type) -> impl Iterator<Item = u64> {
        let nest = std::iter::successors(Some(ty), |ty| match &ty.kind {
            Kind::Array(element, _) | Kind::Vector(element, _) => Some(&**element),
            _ => None,
        });
        nest.skip(1).map(|element| element.size)
    }
    let declared = module.pointee(module.ty(inst.ty).ok()?).ok()?;
    (!strides(ty).eq(strides(declared))).then(|| ty.clone())
}
