//! Whether callers and callees agree on where arguments are.

use std::collections::{HashMap, HashSet};

use crate::{File, Function, Operand, Register};

/// A caller, its callee, and a register from which that takes an argument though the call does not set it. The file is
/// from just after instruction selection.
pub fn unset_argument(file: &File) -> Option<(String, String, String)> {
    let functions: Vec<(&str, Function)> = file.documents.iter().map(|it| (&*it.name, it.body())).collect();
    let taken: HashMap<&str, Vec<String>> =
        functions.iter().map(|(name, function)| (*name, arguments(function))).collect();
    let calls = functions.iter().flat_map(|(name, function)| function.instructions.iter().map(move |it| (name, it)));
    calls.filter(|(_, it)| is_call(&it.opcode)).find_map(|(caller, call)| {
        let callee = call.operands.iter().find_map(|operand| operand.text()?.strip_prefix('@'))?;
        let set: HashSet<String> =
            call.operands.iter().filter_map(Operand::register).filter(|it| !it.is_written).flat_map(words).collect();
        let unset = taken.get(callee)?.iter().find(|word| !set.contains(*word))?;
        Some((caller.to_string(), callee.into(), format!("${unset}")))
    })
}

fn is_call(opcode: &str) -> bool {
    opcode.contains("SI_CALL") || opcode.starts_with("SI_TCRETURN")
}

fn words(register: &Register) -> Vec<String> {
    register.words().map_or(Vec::new(), |(words, _)| words)
}

/// The words that a function starts by copying, and goes on to use. The stack and the return address are no arguments.
fn arguments(function: &Function) -> Vec<String> {
    let operands = function.instructions.iter().flat_map(|it| &it.operands).filter_map(Operand::register);
    let used: HashSet<&str> = operands.map(|it| &*it.name).collect();
    let copies = function
        .instructions
        .iter()
        .take_while(|it| it.opcode == "COPY" && it.results.iter().all(Register::is_virtual));
    let sources = copies.filter(|it| it.results.iter().any(|to| used.contains(&*to.name))).flat_map(|it| &it.operands);
    let is_argument = |word: &String| {
        word.starts_with("vgpr")
            || word.strip_prefix("sgpr").is_some_and(|number| number.parse().is_ok_and(|it: u8| it < 30))
    };
    sources.filter_map(Operand::register).flat_map(words).filter(is_argument).collect()
}
