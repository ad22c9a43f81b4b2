//! Kernels and shaders start as each triple has them start, and what cannot be called stops only its own launch.

use anyhow::{Context, Result, ensure};
use wavecheck_device::{Argument, Device, Options};
use wavecheck_ir::callee::{Callee, Element, Passed, Piece};

use crate::conventions::{BUILDS, described, launch};

const SOURCE: &str = r#"
@shared = addrspace(3) global [8 x i32] poison
@table = addrspace(1) constant [2 x i32] [i32 5, i32 700]
@nowhere = external addrspace(1) global i32
declare void @missing()

; Stores x + 700 + 1000 * the group's id on the last axis + 10000 * the lane's on the second, by way of the stack and LDS.
define amdgpu_kernel void @kernel(i8 %pad, ptr addrspace(1) %out, i32 %x) "amdgpu-no-queue-ptr" {
  %stack = alloca [64 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %stack, i32 %x
  %flat = addrspacecast ptr addrspace(5) %slot to ptr
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %cell = getelementptr i32, ptr addrspace(3) @shared, i32 %y
  store volatile i32 %x, ptr %flat
  %a = load volatile i32, ptr addrspace(5) %slot
  store volatile i32 %a, ptr addrspace(3) %cell
  %b = load volatile i32, ptr addrspace(3) %cell
  %c = load volatile i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @table, i32 1)
  %ys = mul i32 %y, 10000
  %zs = mul i32 %z, 1000
  %bc = add i32 %b, %c
  %yz = add i32 %ys, %zs
  %sum = add i32 %bc, %yz
  %at = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %z, i32 %y
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

define void @calls_missing() {
  call void @missing()
  ret void
}

define void @reads_missing() {
  %x = load volatile i32, ptr addrspace(1) @nowhere
  ret void
}
"#;

const SHADER: &str = r#"
define CONVENTION float @CONVENTION(i32 inreg %index, float %x) {
  %stack = alloca [64 x float], addrspace(5)
  %slot = getelementptr float, ptr addrspace(5) %stack, i32 %index
  store volatile float %x, ptr addrspace(5) %slot
  %y = load volatile float, ptr addrspace(5) %slot
  ret float %y
}
"#;

const EMPTY_SHADER: &str = "define amdgpu_vs float @empty(i32 inreg %unused, float %x) {\n  ret float %x\n}\n";

fn shader(symbol: &str, convention: &str) -> Callee {
    let passed = |offset, element, in_register| {
        let pieces = vec![Piece { offset, in_memory: 0, element, vector: None }];
        Passed { pieces, in_register, is_used: true, ..Passed::default() }
    };
    let params = vec![passed(0, Element::Integer { bits: 32 }, true), passed(4, Element::Float, false)];
    Callee { params, result: passed(0, Element::Float, false), result_bytes: 4, ..described(symbol, convention, 8) }
}

pub fn start(index: usize) -> Result<()> {
    let build = BUILDS[index];
    let (mut text, mut shaders) = (SOURCE.to_owned(), Vec::new());
    if !build.triple.ends_with("amdhsa") {
        text += EMPTY_SHADER;
        shaders.push(shader("empty", "amdgpu_vs"));
        for convention in ["amdgpu_cs", "amdgpu_ps", "amdgpu_gs"] {
            text += &SHADER.replace("CONVENTION", convention);
            shaders.push(shader(convention, convention));
        }
    }
    let refusals = [
        (described("calls_missing", "ccc", 0), "a call to missing, which no object defines"),
        (described("reads_missing", "ccc", 0), "unsupported"),
        (described("absent", "ccc", 0), "no symbol"),
    ];
    let kernel = Callee {
        attributes: vec![("amdgpu-no-queue-ptr".into(), String::new())],
        ..described("kernel", "amdgpu_kernel", 20)
    };
    let callees = [kernel].into_iter().chain(shaders.clone()).chain(refusals.iter().map(|it| it.0.clone()));
    let program = build.load(&[build.compile(&text)?], callees.collect())?;
    let mut device = Device::new(program.clone(), Options::default())?;
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();

    let out = device.allocate("out", vec![0; 16])?;
    let block = [&[0; 8][..], &device.address(out).to_le_bytes(), &9u32.to_le_bytes()].concat();
    launch(&mut device, &*program, "kernel", [[1, 1, 2], [1, 2, 1]], vec![Argument::Bytes(block)])?;
    ensure!(device.contents(out) == words(&[709, 10709, 1709, 11709]), "the kernel stored {:?}", device.contents(out));

    let records = device.allocate("records", words(&[0, 0, 63, 2.5f32.to_bits()]))?;
    let wave = [[1; 3], [program.info().kernels[0].wave_size, 1, 1]];
    let arguments =
        || vec![Argument::Buffer(records), Argument::Buffer(out), Argument::Bytes(2u64.to_le_bytes().into())];
    for Callee { symbol, .. } in shaders {
        device.contents_mut(out).fill(0);
        launch(&mut device, &*program, &symbol, wave, arguments()).context(symbol.clone())?;
        ensure!(
            device.contents(out) == words(&[0, 2.5f32.to_bits(), 0, 0]),
            "{symbol} gave {:?}",
            device.contents(out)
        );
    }
    for (Callee { symbol, .. }, reason) in refusals {
        let problem = launch(&mut device, &*program, &symbol, wave, arguments()).err().context("it ran")?.to_string();
        ensure!(problem.starts_with("unsupported") && problem.contains(reason), "{symbol}: {problem}");
    }
    Ok(())
}
