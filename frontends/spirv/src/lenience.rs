//! The rules of validation that compilers break in ways that leave a module's meaning plain. Each gives a warning.
//!
//! Nothing here refuses a module. What has no plain meaning is refused where it is loaded or lifted.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, Decoration, Op, OpenclStd100Op as Cl, StorageClass};

use crate::float::Format;
use crate::lift;
use crate::module::{Definition, Function, Module};
use crate::parse::{Id, Inst};
use crate::types::{Kind, Scalar, Type};

/// One warning for each rule, which names the first instruction to break it.
pub fn warnings(module: &Module) -> Vec<String> {
    let mut rules = Rules { module, capabilities: capabilities(module), broken: BTreeMap::new() };
    let (mut declared, mut types) = (FxHashSet::default(), FxHashSet::default());
    for inst in &module.globals {
        rules.capability(inst);
        rules.global(inst, &declared);
        declared.insert(if inst.op == Op::TypeForwardPointer { inst.operands[0] } else { inst.id });
        let is_unique = matches!(inst.op, Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector);
        if is_unique && !types.insert((inst.op, &inst.operands)) {
            rules.breaks(inst, "the same type is declared twice");
        }
    }
    module.functions.iter().for_each(|function| rules.function(function));
    let mut broken: Vec<_> = rules.broken.into_iter().collect();
    broken.sort_by_key(|(_, (inst, _))| inst.offset);
    let warning = |(rule, (inst, count)): (String, (&Inst, usize))| match count {
        1 => format!("{}: {rule}", inst.place()),
        _ => format!("{} and {} more: {rule}", inst.place(), count - 1),
    };
    broken.into_iter().map(warning).collect()
}

struct Rules<'m> {
    module: &'m Module,
    capabilities: FxHashSet<Capability>,
    /// For each rule, the first instruction that breaks it, and how many do.
    broken: BTreeMap<String, (&'m Inst, usize)>,
}

/// Those that the module declares, and those that they imply.
fn capabilities(module: &Module) -> FxHashSet<Capability> {
    let declared = module.globals.iter().filter(|inst| inst.op == Op::Capability);
    let mut pending: Vec<_> = declared.filter_map(|inst| Capability::from_u32(inst.operands[0])).collect();
    let mut all = FxHashSet::default();
    while let Some(capability) = pending.pop() {
        if all.insert(capability) {
            pending.extend(rspirv::dr::Operand::Capability(capability).required_capabilities());
        }
    }
    all
}

impl<'m> Rules<'m> {
    fn breaks(&mut self, inst: &'m Inst, rule: impl Into<String>) {
        self.broken.entry(rule.into()).or_insert((inst, 0)).1 += 1;
    }

    fn capability(&mut self, inst: &'m Inst) {
        use Capability::*;
        let any_of = match (inst.op, &inst.operands[..]) {
            (Op::TypeInt, [8, ..]) => {
                &[Int8, StorageBuffer8BitAccess, StoragePushConstant8, WorkgroupMemoryExplicitLayout8BitAccessKHR][..]
            }
            (Op::TypeInt, [16, ..]) => {
                &[Int16, StorageBuffer16BitAccess, StoragePushConstant16, WorkgroupMemoryExplicitLayout16BitAccessKHR]
            }
            (Op::TypeInt, [64, ..]) => &[Int64],
            (Op::TypeInt, [32, ..]) => &[],
            (Op::TypeInt, _) => &[ArbitraryPrecisionIntegersALTERA, Int4TypeINTEL],
            (Op::TypeFloat, [16]) => &[
                Float16,
                Float16Buffer,
                StorageBuffer16BitAccess,
                StoragePushConstant16,
                WorkgroupMemoryExplicitLayout16BitAccessKHR,
            ],
            (Op::TypeFloat, [64]) => &[Float64],
            (Op::TypeVector, [_, 8 | 16]) => &[Vector16, VectorAnyINTEL],
            (Op::TypeVector, [_, 1 | 5..]) => &[VectorAnyINTEL, LongVectorEXT],
            _ => inst.capabilities(),
        };
        if !any_of.iter().any(|capability| self.capabilities.contains(capability))
            && let Some(wanted) = any_of.iter().find(|&&capability| capability != Shader)
        {
            self.breaks(inst, format!("the module does not declare the capability {wanted:?}"));
        }
    }

    fn global(&mut self, inst: &'m Inst, declared: &FxHashSet<Id>) {
        let module = self.module;
        let defined_by = |id: &Id| match module.definitions.get(id) {
            Some(Definition::Constant(inst)) => Some(inst.op),
            Some(Definition::Variable(..)) => Some(Op::Variable),
            _ => None,
        };
        let is_special = |id| {
            matches!(
                defined_by(id),
                Some(Op::Variable | Op::SpecConstant | Op::SpecConstantOp | Op::SpecConstantComposite)
            )
        };
        match (inst.op, &inst.operands[..]) {
            (Op::Name | Op::Decorate, &[id, ..]) if module.definition(id).is_err() => {
                self.breaks(inst, "its target is not defined");
            }
            (Op::Decorate, &[_, kind, bytes]) if kind == Decoration::Alignment as u32 && !bytes.is_power_of_two() => {
                self.breaks(inst, "the alignment is not a power of two");
            }
            (Op::Variable, &[storage, ..]) if storage == StorageClass::Function as u32 => {
                self.breaks(inst, "a variable of the Function storage class stands outside a function");
            }
            (Op::ConstantComposite, parts) if parts.iter().any(is_special) => {
                self.breaks(inst, "its constituents need an OpSpecConstantComposite");
            }
            (Op::SpecConstantOp, [_, id, ..]) if defined_by(id) == Some(Op::ConstantFunctionPointerINTEL) => {
                if let Ok(Scalar::Pointer(storage, _)) = module.ty(inst.ty).and_then(|ty| ty.scalar())
                    && storage != StorageClass::CodeSectionINTEL
                {
                    self.breaks(inst, format!("a function pointer is cast to the {storage:?} storage class"));
                }
            }
            _ => {}
        }
        // SPV_INTEL_function_pointers lets its constant name a function that comes later.
        let may_look_ahead = inst.id == 0 || inst.op == Op::ConstantFunctionPointerINTEL || module.is_remark(inst);
        if !may_look_ahead && inst.ids().any(|id| !declared.contains(&id) && module.definition(id).is_ok()) {
            self.breaks(inst, "it refers to an id that is defined later");
        }
    }

    fn function(&mut self, function: &'m Function) {
        for (index, block) in function.blocks.iter().enumerate() {
            for inst in block.insts.iter().filter(|inst| !self.module.is_remark(inst)) {
                self.capability(inst);
                if inst.op == Op::Variable && index > 0 {
                    self.breaks(inst, "it does not stand in its function's first block");
                }
                self.types(function, inst).into_iter().for_each(|rule| self.breaks(inst, rule));
            }
        }
        if let Some(block) = lift::misplaced_block(self.module, function) {
            self.breaks(&function.blocks[block].insts[0], "its block comes before one that dominates it");
        }
    }

    /// The rule about types that an instruction in a function breaks, if any.
    fn types(&self, function: &Function, inst: &Inst) -> Option<&'static str> {
        let module = self.module;
        let ty = |id: Id| module.type_of(id).ok().map(|ty| &**ty);
        let pointee = |id: Id| module.pointee(ty(id)?).ok().map(|ty| &**ty);
        let result = module.ty(inst.ty).ok().map(|ty| &**ty);
        let differ = |a: Option<&Type>, b: Option<&Type>| a.zip(b).is_some_and(|(a, b)| !std::ptr::eq(a, b));
        let (is_broken, rule) = match (inst.op, &inst.operands[..]) {
            (Op::Load, &[pointer, ..]) => (differ(pointee(pointer), result), POINTER),
            (Op::Store, &[pointer, value, ..]) => (differ(pointee(pointer), ty(value)), POINTER),
            (Op::ReturnValue, &[value]) => (differ(ty(value), Some(&function.result)), OPERAND),
            (Op::Select, &[_, then, otherwise]) => (differ(ty(then), result) || differ(ty(otherwise), result), OPERAND),
            (Op::Phi, pairs) => {
                let (pairs, mut seen) = (pairs.as_chunks::<2>().0, FxHashMap::default());
                match pairs.iter().any(|&[value, label]| seen.insert(label, value).is_some()) {
                    true => (true, "it names a block twice"),
                    false => (pairs.iter().any(|&[value, _]| differ(ty(value), result)), OPERAND),
                }
            }
            (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                let parameters = &module.functions[module.function_index(callee).ok()?].parameters;
                (parameters.iter().zip(arguments).any(|(wanted, &given)| differ(ty(wanted.id), ty(given))), OPERAND)
            }
            (Op::ExtInst, &[_, function, ref operands @ ..]) if module.instruction_set(inst).ok()? == "OpenCL.std" => {
                let component = |ty: Option<&Type>| ty?.scalar().ok();
                match (Cl::from_u32(function)?, operands) {
                    (Cl::vloadn, &[_, pointer, _]) => (component(pointee(pointer)) != component(result), POINTER),
                    (Cl::vstoren, &[data, _, pointer]) => (component(pointee(pointer)) != component(ty(data)), POINTER),
                    (Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn, &[_, pointer, ..])
                    | (Cl::vstore_half | Cl::vstore_halfn | Cl::vstorea_halfn, &[_, _, pointer])
                    | (Cl::vstore_half_r | Cl::vstore_halfn_r | Cl::vstorea_halfn_r, &[_, _, pointer, _]) => {
                        (component(pointee(pointer)) != Some(Scalar::Float(Format::F16)), POINTER)
                    }
                    _ => {
                        let is_scalar = |&id: &Id| ty(id).is_some_and(|ty| matches!(ty.kind, Kind::Scalar(_)));
                        (result?.part_count() > 0 && operands.iter().any(is_scalar), "a scalar stands for a vector")
                    }
                }
            }
            _ if is_integer_arithmetic(inst.op) => {
                let is_other = |ty: &Type| matches!(ty.scalar(), Ok(Scalar::Bool | Scalar::Pointer(..)));
                (inst.ids().filter_map(ty).any(is_other), "a Boolean or a pointer stands for an integer")
            }
            _ => return None,
        };
        is_broken.then_some(rule)
    }
}

const POINTER: &str = "its pointer points to another type than the one that it moves";
const OPERAND: &str = "an operand has another type than the one declared for it";

fn is_integer_arithmetic(op: Op) -> bool {
    use Op::*;
    matches!(op, IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SNegate | Not | BitwiseAnd | BitwiseOr | BitwiseXor)
        || matches!(op, UConvert | SConvert | ConvertUToF | ConvertSToF)
        || (IEqual as u32..=SLessThanEqual as u32).contains(&(op as u32))
        || matches!(op, ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic)
}
