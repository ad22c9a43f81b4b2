//! How the time and the memory to load and run a module grow with its size, for several shapes of module.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use spirv_cases::{Setup, assemble, run};

/// The size of the largest module that LLVM 22 or the Khronos translator makes of piglit's tests, rounded up.
pub const BYTES: usize = 45_000;
const RUNS: usize = 3;

/// The code that makes `%x{n + 1}` of `%x{n}`, and whatever it needs after the kernel.
type Piece = fn(usize) -> (String, String);

const SHAPES: [(&str, Piece); 6] = [
    ("one block", |n| (mix(&format!("%x{n}"), &format!("%x{}", n + 1), n), String::new())),
    ("branches", |n| (diamond(n), String::new())),
    ("loops", |n| (small_loop(n), String::new())),
    ("variables", |n| (variable(n), String::new())),
    ("functions", |n| (format!("%x{} = OpFunctionCall %i32 %g{n} %x{n}\n", n + 1), function(n))),
    ("unused kernels", |n| (format!("%x{} = OpCopyObject %i32 %x{n}\n", n + 1), kernel(n))),
];

pub fn measure(bytes: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("module.spv");
    println!("| shape | bytes | ms | MB | ten times the size: time | memory |\n|---|---|---|---|---|---|");
    for (name, piece) in SHAPES {
        let pieces = bytes * 100 / (module(piece, 200)?.len() - module(piece, 100)?.len());
        let [small, large] = [pieces, pieces * 10].map(|pieces| {
            let bytes = module(piece, pieces)?;
            std::fs::write(&path, &bytes)?;
            let runs = (0..RUNS).map(|_| cost(&path)).collect::<Result<Vec<_>>>()?;
            anyhow::Ok((bytes.len(), runs.into_iter().min().unwrap_or_default()))
        });
        let ((bytes, (time, memory)), (_, (more_time, more_memory))) = (small?, large?);
        let (times, memories) = (more_time as f64 / time as f64, more_memory as f64 / memory as f64);
        println!("| {name} | {bytes} | {} | {} | {times:.1} | {memories:.1} |", time / 1_000_000, memory / 1024);
    }
    Ok(())
}

/// The nanoseconds on a CPU and the peak kilobytes of a process that launches the module.
fn cost(module: &Path) -> Result<(u64, u64)> {
    let output = Command::new(std::env::current_exe()?).arg("launch").arg(module).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let said = String::from_utf8(output.stdout)?;
    let (time, memory) = said.trim().split_once(' ').context("no figures")?;
    Ok((time.parse()?, memory.parse()?))
}

pub fn launch(module: &Path) -> Result<()> {
    let ran = run(&std::fs::read(module)?, &Setup::line(1, 64), &[vec![0; 256]])?;
    ensure!(ran.outcome.completed, "{:?}", ran.outcome);
    let (times, status) =
        (std::fs::read_to_string("/proc/self/schedstat")?, std::fs::read_to_string("/proc/self/status")?);
    let peak = status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
    println!("{} {}", times.split(' ').next().context("no time")?, peak.context("no peak")?);
    Ok(())
}

fn module(piece: Piece, count: usize) -> Result<Vec<u8>> {
    let (code, rest): (String, String) = (0..count).map(piece).unzip();
    let (variables, code): (Vec<&str>, Vec<&str>) = code.lines().partition(|line| line.contains("OpVariable"));
    let (variables, code) = (variables.join("\n"), code.join("\n"));
    let text = format!(
        "OpEntryPoint Kernel %main \"main\"
        %main = OpFunction %void None %fn(void,global.i32)
        %out = OpFunctionParameter %global.i32
        %b0 = OpLabel
        {variables}
        %id = OpLoad %i64 %GlobalLinearId=i64
        %x0 = OpUConvert %i32 %id
        {code}
        %at = OpPtrAccessChain %global.i32 %out %id
        OpStore %at %x{count}
        OpReturn
        OpFunctionEnd
        {rest}"
    );
    Ok(assemble(&text, 64)?.bytes)
}

fn mix(from: &str, to: &str, n: usize) -> String {
    format!("{to}m = OpIMul %i32 {from} %i32:3\n{to} = OpBitwiseXor %i32 {to}m %i32:{}\n", n % 100)
}

fn diamond(n: usize) -> String {
    let (next, mixed) = (n + 1, mix(&format!("%x{n}"), &format!("%y{n}"), n));
    format!(
        "%c{n} = OpSLessThan %bool %x{n} %i32:9
        OpBranchConditional %c{n} %t{n} %b{next}
        %t{n} = OpLabel
        {mixed}OpBranch %b{next}
        %b{next} = OpLabel
        %x{next} = OpPhi %i32 %y{n} %t{n} %x{n} %b{n}\n"
    )
}

fn small_loop(n: usize) -> String {
    let (next, mixed) = (n + 1, mix(&format!("%y{n}"), &format!("%x{}", n + 1), n));
    format!(
        "OpBranch %l{n}
        %l{n} = OpLabel
        %y{n} = OpPhi %i32 %x{n} %b{n} %x{next} %l{n}
        %k{n} = OpPhi %i32 %i32:0 %b{n} %j{n} %l{n}
        {mixed}%j{n} = OpIAdd %i32 %k{n} %i32:1
        %c{n} = OpULessThan %bool %j{n} %i32:3
        OpBranchConditional %c{n} %l{n} %b{next}
        %b{next} = OpLabel\n"
    )
}

/// As at O0. Each variable is read again half of the way through the function.
fn variable(n: usize) -> String {
    let (next, early) = (n + 1, n / 2);
    format!(
        "%v{n} = OpVariable %private.i32 Function
        OpStore %v{n} %x{n}
        %c{n} = OpSLessThan %bool %x{n} %i32:9
        OpBranchConditional %c{n} %t{n} %b{next}
        %t{n} = OpLabel
        %o{n} = OpLoad %i32 %v{early}
        %s{n} = OpIAdd %i32 %o{n} %x{n}
        OpStore %v{n} %s{n}
        OpBranch %b{next}
        %b{next} = OpLabel
        %x{next} = OpLoad %i32 %v{n}\n"
    )
}

fn function(n: usize) -> String {
    let mixed = mix(&format!("%p{n}"), &format!("%r{n}"), n);
    format!(
        "%g{n} = OpFunction %i32 None %fn(i32,i32)
        %p{n} = OpFunctionParameter %i32
        %e{n} = OpLabel
        {mixed}OpReturnValue %r{n}
        OpFunctionEnd\n"
    )
}

fn kernel(n: usize) -> String {
    format!(
        "OpEntryPoint Kernel %k{n} \"k{n}\"
        %k{n} = OpFunction %void None %fn(void,global.i32)
        %p{n} = OpFunctionParameter %global.i32
        %e{n} = OpLabel
        OpStore %p{n} %i32:1
        OpReturn
        OpFunctionEnd\n"
    )
}
