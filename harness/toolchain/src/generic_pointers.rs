//! OpenCL built-ins that take a pointer, whose mangled names depend on the compiler that made them.
//!
//! Clang 22 writes a generic pointer as `P`. The clang that built ROCm 6's libraries wrote `PU3AS0`, which also shifts the
//! numbers of the back-references after it, and SPIR numbers the generic and constant spaces in its own way. All name
//! the same function, so one that is missing forwards to its twin.

use std::collections::HashMap;

use wavecheck_llvm_ir::{Attribute, Attributes, Body, Function, Item, Linkage, Module, Name, Op, Operand};

/// The mangled functions that a module declares and that take a pointer.
pub fn declarations(module: &Module) -> Vec<&Function> {
    let takes_pointer = |function: &Function| function.params.iter().any(|param| param.ty.space().is_some());
    module.functions().filter(|it| !it.is_defined() && it.name.unmangled().is_some() && takes_pointer(it)).collect()
}

/// Definitions of those that the library has only under another spelling. `symbols` lists its names, one a line.
pub fn forwarders(declarations: &[&Function], symbols: &str) -> Vec<Item> {
    let twins: HashMap<String, Name> =
        symbols.lines().map(Name::new).map(|name| (spelling_free(&name), name)).collect();
    let forwarder = |declared: &&Function| {
        let twin = twins.get(&spelling_free(&as_on_amdgpu(declared))).filter(|twin| **twin != declared.name)?;
        let arguments = declared.params.iter().map(|param| Operand::local(param.ty.clone(), param.name.clone()));
        let mut body = Body::default();
        let result = body.call(&twin.text(), &declared.result, &Vec::from_iter(arguments));
        let plain = Function::new(twin.clone(), declared.result.clone(), []);
        let (params, result_attributes) = (declared.params.clone(), declared.result_attributes.clone());
        let twin = Function { params, result_attributes, ..plain };
        let forwarder = Function {
            name: declared.name.clone(),
            linkage: Some(Linkage::LinkOnceOdr),
            attributes: Attributes(["alwaysinline", "convergent"].map(Attribute::word).into()),
            blocks: body.finish(Op::ret(result)),
            ..twin.clone()
        };
        Some([twin, forwarder].map(Item::Function))
    };
    declarations.iter().filter_map(forwarder).flatten().collect()
}

/// The name that a function from SPIR would have, now that its parameters are in AMDGPU's address spaces.
fn as_on_amdgpu(function: &Function) -> Name {
    let (name, has_constant) = (function.name.text(), function.params.iter().any(|it| it.ty.space() == Some(4)));
    Name::new(if has_constant { name.replace("U3AS2", "U3AS4") } else { name.replace("U3AS4", "") })
}

/// A mangled name without what the spellings disagree on.
fn spelling_free(symbol: &Name) -> String {
    let (name, parameters) = symbol.unmangled().unwrap_or_default();
    let parameters = parameters.replace("U3AS0", "");
    let pieces = parameters.split_inclusive('S').enumerate().map(|(nth, piece)| {
        let after_number = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        if nth > 0 && after_number.starts_with('_') { after_number } else { piece }
    });
    std::iter::once(name).chain(["("]).chain(pieces).collect()
}
