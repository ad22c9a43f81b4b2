//! What a binary holds, and which of it wavecheck cannot run.

use std::collections::BTreeMap;

use serde::Serialize;
use wavecheck_ir::{
    Entry, Fault, FaultKind, Function, Kernel, Kind, LiftError, LoadOptions, Location, Origin, Program, Terminator,
};

use crate::{Binary, Error, Site, arguments, binary, names};

#[derive(Debug, Serialize)]
pub struct Inspection {
    pub name: String,
    pub target: String,
    pub details: BTreeMap<String, String>,
    pub kernels: Vec<KernelFacts>,
    /// For each table, the function at each byte offset.
    pub function_tables: BTreeMap<String, BTreeMap<u64, String>>,
    pub unsupported: Vec<Unsupported>,
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disassembly: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct KernelFacts {
    pub name: String,
    pub symbol: String,
    /// False for an exported function, which a plan can launch too.
    pub entry_point: bool,
    pub arguments: Vec<ArgumentFacts>,
    pub wave_size: u32,
    pub shared_bytes: u32,
    pub private_bytes: u32,
    pub dynamic_stack: bool,
    pub max_group_size: Option<u32>,
    pub required_group_size: Option<[u32; 3]>,
    pub details: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct ArgumentFacts {
    pub description: String,
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Debug, Serialize)]
pub struct Unsupported {
    pub message: String,
    #[serde(flatten)]
    pub site: Option<Site>,
}

/// Loads a binary and lifts all of it. The two listings are made only on request.
pub fn inspect(binary: &Binary, with_disassembly: bool, with_ir: bool) -> Result<Inspection, Error> {
    let program =
        binary::load(std::slice::from_ref(binary), &LoadOptions { check_hazards: true, ..LoadOptions::default() })?;
    let info = program.info();
    let kernels = info.kernels.iter().enumerate().map(|(index, kernel)| Entry::kernel(index, kernel));
    let (mut unsupported, mut warnings, mut ir) = (Vec::new(), info.warnings.clone(), String::new());
    let (mut sites, mut hazards) = (BTreeMap::new(), BTreeMap::new());
    for entry in kernels.chain(program.functions()) {
        match program.lift(entry) {
            Ok(function) => {
                for (origin, fault) in faults(&function) {
                    match fault.kind {
                        FaultKind::Unsupported if !fault.is_rare => sites.insert(origin, fault.message.clone()),
                        FaultKind::Hazard => hazards.insert((origin, fault.message.clone()), fault.message.clone()),
                        _ => None,
                    };
                }
                ir.extend(with_ir.then(|| listing(&*program, &function)));
            }
            Err(LiftError::Unsupported(what)) => {
                unsupported.push(Unsupported { message: what.to_string(), site: None })
            }
            Err(LiftError::Internal(error)) => return Err(error.into()),
            Err(error) => warnings.push(error.to_string()),
        }
    }
    unsupported.extend(
        sites.into_iter().map(|(origin, message)| Unsupported { message, site: Some(program.describe(origin).into()) }),
    );
    warnings.extend(hazards.into_iter().map(|((origin, _), message)| {
        let Location { address, instruction, .. } = program.describe(origin);
        format!("hazard at {address}, `{instruction}`: {message}")
    }));
    let tables = info.function_tables.iter().map(|table| {
        (
            names::readable(&table.name),
            table.entries.iter().map(|(offset, symbol)| (*offset, names::readable(symbol))).collect(),
        )
    });
    Ok(Inspection {
        name: binary.name.clone(),
        target: info.target.clone(),
        details: info.details.iter().cloned().collect(),
        kernels: info.kernels.iter().map(facts).collect(),
        function_tables: tables.collect(),
        unsupported,
        warnings,
        disassembly: with_disassembly.then(|| program.disassemble()),
        ir: with_ir.then_some(ir),
    })
}

fn faults(function: &Function) -> impl Iterator<Item = (Origin, &Fault)> {
    let reports = function
        .insts()
        .filter_map(|inst| if let Kind::Report(fault) = &inst.kind { Some((inst.origin, fault)) } else { None });
    reports.chain(function.blocks.values().filter_map(|block| match &block.terminator {
        Some(Terminator::Fault { fault, .. }) => Some((block.origin, fault)),
        _ => None,
    }))
}

fn listing(program: &dyn Program, function: &Function) -> String {
    let describe = |origin| {
        let location = program.describe(origin);
        format!("{}: {}", location.address, location.instruction)
    };
    function.text(&program.info().registers, &describe) + "\n"
}

pub fn facts(kernel: &Kernel) -> KernelFacts {
    let argument =
        |param| ArgumentFacts { description: arguments::describe(param), offset: param.offset, bytes: param.bytes };
    KernelFacts {
        name: names::readable(&kernel.name),
        symbol: kernel.name.clone(),
        entry_point: kernel.is_entry_point,
        arguments: kernel.params.iter().map(argument).collect(),
        wave_size: kernel.wave_size,
        shared_bytes: kernel.shared_bytes,
        private_bytes: kernel.private_bytes,
        dynamic_stack: kernel.dynamic_stack,
        max_group_size: kernel.max_group_size,
        required_group_size: kernel.required_group_size,
        details: kernel.details.iter().cloned().collect(),
    }
}
