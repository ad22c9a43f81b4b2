//! The table of calling conventions against LLVM. A function with a random signature must get the arguments and give
//! the result when the frontend calls it, and again when a kernel that was compiled apart from it does.

use std::process::Command;
use std::sync::Arc;

use amdgpu_tables::llvm_mc;
use amdgpu_tables::random::Random;
use amdgpu_tables::trials::none_of;
use anyhow::{Context, Result, bail, ensure};
use wavecheck_amdgpu::Amdgpu;
use wavecheck_device::{Argument, Device, Launch, Options};
use wavecheck_ir::callee::{Callee, Extension, Passed};
use wavecheck_ir::{Frontend, Input, LoadOptions, Program};

use crate::signature;

#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub triple: &'static str,
    pub processor: &'static str,
    pub features: &'static str,
    pub flag: &'static str,
}

const fn build(triple: &'static str, processor: &'static str, features: &'static str, flag: &'static str) -> Build {
    Build { triple, processor, features, flag }
}

pub const BUILDS: [Build; 10] = [
    build("amdgcn-amd-amdpal", "gfx1013", "", "-global-isel"),
    build("amdgcn--", "gfx803", "", "-O2"),
    build("amdgcn-amd-amdhsa", "gfx803", "", "-O2"),
    build("amdgcn-amd-amdpal", "gfx900", "", "-O2"),
    build("amdgcn-mesa-mesa3d", "gfx906", "+enable-flat-scratch", "-O2"),
    build("amdgcn-amd-amdhsa", "gfx942", "", "-O2"),
    build("amdgcn-mesa-mesa3d", "gfx1010", "", "-O2"),
    build("amdgcn-amd-amdpal", "gfx1030", "+enable-flat-scratch,+wavefrontsize64", "-O2"),
    build("amdgcn--", "gfx1100", "-real-true16", "-O2"),
    build("amdgcn-amd-amdpal", "gfx1201", "", "-O2"),
];

const CALLED: [&str; 6] = ["ccc", "ccc", "fastcc", "coldcc", "amdgpu_gfx", "amdgpu_gfx"];
const SHADERS: [&str; 9] = [
    "amdgpu_cs",
    "amdgpu_ps",
    "amdgpu_ps",
    "amdgpu_ps",
    "amdgpu_vs",
    "amdgpu_gs",
    "amdgpu_hs",
    "amdgpu_es",
    "amdgpu_ls",
];
const IMPLICIT_INPUTS: [&str; 7] =
    ["dispatch-ptr", "queue-ptr", "implicitarg-ptr", "dispatch-id", "workgroup-id-y", "cluster-id-y", "lds-kernel-id"];

impl Build {
    pub fn compile(self, text: &str) -> Result<Vec<u8>> {
        let mut llc = Command::new("llc-22");
        llc.args(["-filetype=obj", "-mtriple", self.triple, "-mcpu", self.processor, self.flag]);
        llvm_mc::filter(llc.arg(format!("-mattr={}", self.features)), text)
    }

    pub fn load(self, objects: &[Vec<u8>], mut callees: Vec<Callee>) -> Result<Arc<dyn Program>> {
        callees.iter_mut().for_each(|it| it.attributes.push(("target-features".into(), self.features.into())));
        let inputs: Vec<_> = objects.iter().map(|bytes| Input { name: "object", bytes }).collect();
        Ok(Amdgpu.load(&inputs, &LoadOptions { check_waits: true, callees, ..LoadOptions::default() })?.into())
    }
}

pub fn described(symbol: &str, convention: &str, argument_bytes: u32) -> Callee {
    let (attributes, params, result) = Default::default();
    Callee {
        symbol: symbol.into(),
        convention: convention.into(),
        attributes,
        params,
        result,
        argument_bytes,
        result_bytes: 0,
    }
}

/// Launches a kernel, which must end well.
pub fn launch(
    device: &mut Device,
    program: &dyn Program,
    name: &str,
    shape: [[u32; 3]; 2],
    arguments: Vec<Argument>,
) -> Result<()> {
    let kernel = program.info().kernels.iter().position(|kernel| kernel.name == name).context("there is no kernel")?;
    let [grid, group] = shape;
    let outcome = device.launch(&Launch {
        kernel,
        grid,
        group,
        offset: [0; 3],
        dimensions: 3,
        dynamic_shared_bytes: 0,
        cluster: None,
        arguments,
    })?;
    match (outcome.unsupported, outcome.findings.first()) {
        (Some(unsupported), _) => bail!("unsupported: {}", unsupported.what),
        (_, Some(finding)) => bail!("{}", finding.message),
        _ => Ok(()),
    }
}

pub fn agree_with_llvm(index: usize) -> Result<()> {
    let (build, mut random) = (BUILDS[index], Random::seeded(index as u64));
    let has_flat_scratch =
        build.features.contains("flat-scratch") || ["gfx942", "gfx1100", "gfx1201"].contains(&build.processor);
    let is_allowed = |convention: &&&str| !(convention.starts_with("amdgpu") && build.triple.ends_with("amdhsa"));
    let (mut callees, mut callers) = (Vec::new(), Vec::new());
    for (number, convention) in CALLED.iter().chain(&CALLED).chain(&SHADERS).filter(is_allowed).enumerate() {
        let is_compute = !convention.starts_with("amdgpu");
        let mut callee = signature::random(format!("f{number}"), convention, number != 0, &mut random);
        if is_compute && random.one_in(2) {
            let unused = IMPLICIT_INPUTS.iter().filter(|_| random.one_in(2));
            callee.attributes.extend(unused.map(|input| (format!("amdgpu-no-{input}"), String::new())));
        }
        // LLVM's callers put `inreg` arguments on top of the scratch descriptor (see inreg_argument.ll).
        let is_agreed =
            has_flat_scratch && callee.attributes.is_empty() || callee.params.iter().all(|it| !it.in_register);
        // GlobalISel cannot make every call, crashes on some odd widths, and loses half of a `<2 x bfloat>`.
        let is_global = build.flag == "-global-isel";
        if is_global
            && ["bfloat", "i7", "i24", "i48", "x i1>", "x i8>"]
                .iter()
                .any(|it| signature::definition(&callee).contains(it))
        {
            continue;
        } else if is_compute && is_agreed && !is_global {
            callers.push(callee.clone());
        }
        callees.push(callee);
    }
    let definitions: String = callees.iter().map(signature::definition).collect();
    let texts = [definitions, callers.iter().map(signature::caller).collect()];
    let objects: Vec<_> =
        texts.iter().filter(|it| !it.is_empty()).map(|it| build.compile(it)).collect::<Result<_>>()?;
    let kernels = callers.iter().map(|it| described(&format!("calls_{}", it.symbol), "amdgpu_kernel", 16));
    let program = build.load(&objects, callees.iter().cloned().chain(kernels).collect())?;
    let mut device = Device::new(program.clone(), Options::default())?;
    let calls = callees.iter().map(|it| (it, false)).chain(callers.iter().map(|it| (it, true)));
    let problems = calls.filter_map(|(callee, by_llvm)| {
        let problem = call(&mut device, &*program, callee, by_llvm, &mut random).err()?;
        let head = signature::definition(callee).lines().next()?.to_owned();
        Some(format!("{problem}, called by {}: {head}", if by_llvm { "LLVM" } else { "the frontend" }))
    });
    none_of(problems.collect())
}

/// Gives `passed` a random value in `record`, and puts what should be seen of it in `seen`.
fn fill(passed: &Passed, record: &mut [u8], seen: &mut [u8], random: &mut Random) {
    let copied = passed.by_value.iter().flat_map(|it| (it.offset..it.offset + it.bytes).step_by(4)).map(|at| (at, 32));
    let own =
        passed.pieces.iter().flat_map(|&piece| signature::elements(piece).map(move |at| (at, piece.element.bits())));
    for (at, bits) in copied.chain(own) {
        let (place, spare) = (at as usize..(at + bits.div_ceil(32) * 4) as usize, 128 - bits);
        // With this bit clear no float is a NaN, which a move may make quiet.
        let value = (u128::from(random.bits()) << 64 | u128::from(random.bits())) & !(1 << 126);
        let extended =
            if passed.extension == Some(Extension::Sign) { (value as i128 >> spare) as u128 } else { value >> spare };
        record[place.clone()].copy_from_slice(&(value >> spare).to_le_bytes()[..place.len()]);
        seen[place.clone()].copy_from_slice(&extended.to_le_bytes()[..place.len()]);
    }
}

fn call(device: &mut Device, program: &dyn Program, callee: &Callee, by_llvm: bool, random: &mut Random) -> Result<()> {
    let (lanes, [given, returned]) = (
        program.info().kernels[0].wave_size as usize,
        [callee.argument_bytes, callee.result_bytes].map(|it| it as usize),
    );
    let mask = if by_llvm { u64::MAX } else { random.bits() | 1 << 20 };
    let [arguments, results, mirrors] =
        [given, returned, given + returned].map(|bytes| device.allocate("records", vec![0; 4 + lanes * bytes]));
    let (arguments, results, mirrors) = (arguments?, results?, mirrors?);
    let (shared, mut expected) = (random.bits(), Vec::new());
    for lane in 0..lanes {
        let (mut record, mut mirror, mut seen, mut result) =
            (vec![0; given], vec![0; given + returned], vec![0; given], vec![0; returned]);
        for (passed, number) in callee.params[..callee.params.len() - 1].iter().zip(0..) {
            let mut values = Random::seeded(if passed.in_register { shared ^ number } else { random.bits() });
            fill(passed, &mut record, if passed.is_used { &mut seen } else { &mut mirror }, &mut values);
        }
        // A shader's integer results are uniform.
        let mut values = Random::seeded(if callee.convention.ends_with('s') { !shared } else { random.bits() });
        mirror[..given].fill(0);
        fill(&callee.result, &mut mirror[given..], &mut result, &mut values);
        let address = (device.address(mirrors) + (lane * mirror.len()) as u64).to_le_bytes();
        [&mut record, &mut seen].into_iter().for_each(|it| it[given - 8..].copy_from_slice(&address));
        device.contents_mut(arguments)[lane * given..][..given].copy_from_slice(&record);
        device.contents_mut(mirrors)[lane * mirror.len()..][..mirror.len()].copy_from_slice(&mirror);
        expected.push(if mask >> lane & 1 != 0 { (seen, result) } else { (vec![0; given], vec![0; returned]) });
    }
    let (name, values) = match by_llvm {
        true => (
            format!("calls_{}", callee.symbol),
            vec![Argument::Bytes([arguments, results].map(|it| device.address(it).to_le_bytes()).concat())],
        ),
        false => (
            callee.symbol.clone(),
            vec![Argument::Buffer(arguments), Argument::Buffer(results), Argument::Bytes(mask.to_le_bytes().into())],
        ),
    };
    launch(device, program, &name, [[1; 3], [lanes as u32, 1, 1]], values)?;
    for (lane, (seen, result)) in expected.iter().enumerate() {
        let got = &device.contents(mirrors)[lane * (given + returned)..][..given];
        let first = |a: &[u8], b: &[u8]| a.iter().zip(b).position(|(a, b)| a != b);
        ensure!(got == seen, "lane {lane} got other arguments at byte {:?}", first(got, seen));
        let got = &device.contents(results)[lane * returned..][..returned];
        ensure!(got == result, "lane {lane} returned {got:x?} for {result:x?}");
    }
    Ok(())
}
