//! OpenCL built-ins that take a generic pointer, whose mangled names depend on the clang that made them.
//!
//! Clang 22 writes such a pointer as `P`. The clang that built ROCm 6's libraries wrote `PU3AS0`, which also shifts the
//! numbers of the back-references after it. Both name the same function, so one that is missing forwards to its twin.

use std::collections::HashMap;

use crate::portable::unmangled;

/// A function that a module declares and does not define.
pub struct Declaration<'a> {
    name: &'a str,
    /// Its type, after any attributes.
    result: &'a str,
    parameters: Vec<&'a str>,
}

/// The mangled declarations in a printed module that take a generic pointer.
pub fn declarations(ir: &str) -> Vec<Declaration<'_>> {
    let is_generic = |parameter: &&str| parameter.split(' ').next() == Some("ptr") && !parameter.contains("addrspace(");
    let all = ir.lines().filter_map(declaration);
    all.filter(|it| it.name.starts_with("_Z") && it.parameters.iter().any(is_generic)).collect()
}

fn declaration(line: &str) -> Option<Declaration<'_>> {
    let (before, rest) = line.strip_prefix("declare ")?.split_once(" @")?;
    let (name, rest) = rest.split_once('(')?;
    // Metadata and the visibility come before the result.
    let is_preamble = |word: &&str| word.starts_with('!') || matches!(*word, "hidden" | "protected");
    let result = &before[before.split(' ').take_while(is_preamble).map(|word| word.len() + 1).sum::<usize>()..];
    let mut depth = 0;
    let is_outer_comma = |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    Some(Declaration {
        name,
        result,
        parameters: rest[..rest.rfind(')')?].split(is_outer_comma).map(str::trim).collect(),
    })
}

/// Definitions of those that the library has only under the other spelling. `symbols` lists its names, one a line.
pub fn forwarders(declarations: &[Declaration], symbols: &str) -> String {
    let twins: HashMap<String, &str> = symbols.lines().map(|symbol| (spelling_free(symbol), symbol)).collect();
    let forwarder = |Declaration { name, result, parameters }: &Declaration| {
        let twin = twins.get(&spelling_free(name)).filter(|twin| *twin != name)?;
        let named = parameters.iter().enumerate().map(|(nth, parameter)| format!("{parameter} %p{nth}"));
        let list = named.collect::<Vec<_>>().join(", ");
        let (call, value) = match bare_type(result) {
            "void" => ("call", "void".into()),
            ty => ("%value = call", format!("{ty} %value")),
        };
        Some(format!(
            "declare {result} @{twin}({list})\ndefine linkonce_odr {result} @{name}({list}) alwaysinline convergent {{\n  \
             {call} {result} @{twin}({list})\n  ret {value}\n}}\n"
        ))
    };
    declarations.iter().filter_map(forwarder).collect()
}

/// A result's type without the attributes before it.
fn bare_type(result: &str) -> &str {
    let start = if result.ends_with('>') { result.rfind('<') } else { result.rfind("ptr addrspace(") };
    start.map_or(result.rsplit(' ').next().unwrap_or(result), |start| &result[start..])
}

/// A mangled name without what the two spellings disagree on.
fn spelling_free(symbol: &str) -> String {
    let name = unmangled(symbol).unwrap_or_default();
    let parameters = symbol.split_once(name).map_or("", |(_, rest)| rest).replace("U3AS0", "");
    let pieces = parameters.split_inclusive('S').map(|piece| {
        let after_number = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        if after_number.starts_with('_') { after_number } else { piece }
    });
    std::iter::once(name).chain(["("]).chain(pieces).collect()
}
