//! `wavecheck inspect`.

use std::path::PathBuf;

use wavecheck_session::{Binary, Error, Inspection, KernelFacts, Report, inspect};

use crate::output::{Format, to_stdout};
use crate::render;

#[derive(clap::Args)]
pub struct Args {
    /// `-` is standard input
    binary: PathBuf,
    /// A target to take from a bundle or a host object; may repeat [default: all]
    #[arg(long = "target", value_name = "T", value_delimiter = ',')]
    targets: Vec<String>,
    /// List the code
    #[arg(long)]
    disasm: bool,
    /// List the wave-level IR that the code is lifted to
    #[arg(long)]
    ir: bool,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(args: &Args) -> Result<Report, Error> {
    let binaries = Binary::read(&args.binary, &args.targets)?;
    let inspections = binaries.iter().map(|binary| inspect(binary, args.disasm, args.ir));
    let inspections: Vec<Inspection> = inspections.collect::<Result<_, _>>()?;
    let mut report = Report::default();
    if args.format.json {
        report.extra.insert("binaries".into(), serde_json::json!(inspections));
    } else {
        to_stdout(inspections.iter().map(text).collect::<Vec<_>>().join("\n").as_bytes());
    }
    Ok(report)
}

fn text(inspection: &Inspection) -> String {
    let mut lines = vec![format!("{}: {}", inspection.name, inspection.target)];
    lines.extend(inspection.details.iter().map(|(label, value)| format!("  {label}: {value}")));
    lines.extend(inspection.kernels.iter().flat_map(kernel));
    for (name, entries) in &inspection.function_tables {
        lines.push(format!("function table {name}"));
        lines.extend(entries.iter().map(|(offset, function)| format!("  +{offset}: {function}")));
    }
    lines.extend(render::warnings(&inspection.warnings));
    for unsupported in &inspection.unsupported {
        lines.push(format!("unsupported: {}", unsupported.message));
        lines.extend(unsupported.site.iter().map(|site| format!("  at {site}")));
    }
    if inspection.unsupported.is_empty() {
        lines.push("every instruction is supported".into());
    }
    lines.extend(
        [&inspection.disassembly, &inspection.ir]
            .into_iter()
            .flatten()
            .map(|listing| format!("\n{}", listing.trim_end())),
    );
    lines.join("\n") + "\n"
}

fn kernel(kernel: &KernelFacts) -> Vec<String> {
    let mut lines = vec![format!("{} {}", if kernel.entry_point { "kernel" } else { "function" }, kernel.name)];
    lines.extend((kernel.symbol != kernel.name).then(|| format!("  symbol: {}", kernel.symbol)));
    lines.extend(kernel.arguments.iter().enumerate().map(|(nth, argument)| {
        format!(
            "  argument {}: {} (size {}, offset {})",
            nth + 1,
            argument.description,
            argument.bytes,
            argument.offset
        )
    }));
    lines.push(format!("  wave size: {}", kernel.wave_size));
    lines.push(format!("  shared memory: {} bytes", kernel.shared_bytes));
    let stack = if kernel.dynamic_stack { ", and a dynamic stack" } else { "" };
    lines.push(format!("  private memory: {} bytes{stack}", kernel.private_bytes));
    lines.extend(kernel.max_group_size.map(|most| format!("  largest work-group: {most}")));
    lines.extend(kernel.required_group_size.map(|[x, y, z]| format!("  required work-group: ({x}, {y}, {z})")));
    lines.extend(kernel.details.iter().map(|(label, value)| format!("  {label}: {value}")));
    lines
}
