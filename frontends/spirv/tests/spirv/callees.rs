//! Functions that are no kernels, called with records of arguments.

use anyhow::{Result, ensure};
use spirv_cases::assemble;
use wavecheck_device::{Argument, Device, Images, Launch, Options, Outcome};
use wavecheck_ir::callee::{Callee, Copied, Element, Extension, Passed, Piece};
use wavecheck_ir::{Frontend, Input, LoadOptions};

const LANES: usize = 4;
const I32: Element = Element::Integer { bits: 32 };

const MODULE: &str = r#"
OpName %mixed "mixed"
OpName %odd "odd"
OpName %pointers "pointers"
OpName %imports "imports"
OpDecorate %copy FuncParamAttr ByVal
OpDecorate %absent LinkageAttributes "absent" Import
%absent = OpVariable %global.i32 CrossWorkgroup
%points_to_absent = OpVariable %global.global.i32 CrossWorkgroup %absent

%mixed = OpFunction %{i8,2xi32} None %fn({i8,2xi32},bool,2xi32)
%swaps = OpFunctionParameter %bool
%pair = OpFunctionParameter %2xi32
%m = OpLabel
OpBranchConditional %swaps %m1 %m2
%m1 = OpLabel
%swapped = OpVectorShuffle %2xi32 %pair %pair 1 0
%first = OpCompositeConstruct %{i8,2xi32} %i8:200 %swapped
OpReturnValue %first
%m2 = OpLabel
%second = OpCompositeConstruct %{i8,2xi32} %i8:7 %pair
OpReturnValue %second
OpFunctionEnd

%odd = OpFunction %i32 None %fn(i32,i32)
%narrow = OpFunctionParameter %i32
%o = OpLabel
%halved = OpShiftRightArithmetic %i32 %narrow %i32:1
OpReturnValue %halved
OpFunctionEnd

%pointers = OpFunction %i32 None %fn(i32,private.i32,private.i32)
%own = OpFunctionParameter %private.i32
%copy = OpFunctionParameter %private.i32
%p = OpLabel
%old = OpLoad %i32 %own
%given = OpLoad %i32 %copy
OpStore %own %given
OpStore %copy %old
OpReturnValue %old
OpFunctionEnd

%imports = OpFunction %i32 None %fn(i32,i32)
%way = OpFunctionParameter %i32
%i = OpLabel
OpSwitch %way %way0 1 %way1 2 %way2
%way0 = OpLabel
%stood_in = OpFunctionCall %i32 @stand_in %way
OpReturnValue %stood_in
%way1 = OpLabel
%lacking = OpFunctionCall %i32 @nowhere %way
OpReturnValue %lacking
%way2 = OpLabel
%address = OpLoad %global.i32 %points_to_absent
%loaded = OpLoad %i32 %address
OpReturnValue %loaded
OpFunctionEnd"#;

const STAND_INS: &str = r#"
OpDecorate %f LinkageAttributes "stand_in" Export
%f = OpFunction %i32 None %fn(i32,i32)
%x = OpFunctionParameter %i32
%l = OpLabel
%y = OpIAdd %i32 %x %i32:100
OpReturnValue %y
OpFunctionEnd"#;

pub fn check_calls() -> Result<()> {
    for bits in [32, 64] {
        let (flag, byte) = (Element::Integer { bits: 1 }, Element::Integer { bits: 8 });
        let mixed = callee(
            "mixed",
            vec![passed(&[(0, flag, 1)]), passed(&[(4, I32, 2)])],
            passed(&[(0, byte, 1), (4, I32, 2)]),
            3,
        );
        let (_, results) = call(bits, mixed, &[1, 2, 3, 0, 4, 5, 1, 6, 7, 0, 8, 9], 0b1011, &Images::default())?;
        ensure!(results == [200, 3, 2, 7, 4, 5, 0, 0, 0, 7, 8, 9], "{results:?}");

        let signed = Passed { extension: Some(Extension::Sign), ..passed(&[(0, Element::Integer { bits: 24 }, 1)]) };
        let odd = callee("odd", vec![signed.clone()], Passed { extension: None, ..signed }, 1);
        let (_, results) = call(bits, odd, &[6, 0x80_0000, 0xff_ffff, 0], 15, &Images::default())?;
        ensure!(results == [3, 0xc0_0000, 0xff_ffff, 0], "{results:x?}");

        let by_value = Passed { by_value: Some(Copied { offset: 8, bytes: 4, align: 4 }), ..Passed::default() };
        let own = passed(&[(0, Element::Pointer { space: 0, bits }, 1)]);
        let pointers = callee("pointers", vec![own, by_value], passed(&[(0, I32, 1)]), 3);
        let map =
            if bits == 32 { wavecheck_ir::layout::AddressMap::NARROW } else { wavecheck_ir::layout::AddressMap::WIDE };
        let address = map.private_aperture + 8;
        let records: Vec<u32> = (50..54).flat_map(|given| [address as u32, (address >> 32) as u32, given]).collect();
        let image = |first: u8| Images {
            private_offset: 8,
            private: (first..first + 4).map(|it| vec![it, 0, 0, 0]).collect(),
            ..Images::default()
        };
        let (outcome, results) = call(bits, pointers, &records, 15, &image(20))?;
        ensure!(
            results.iter().step_by(3).copied().eq(20..24) && outcome.images == image(50),
            "{results:?} {outcome:?}"
        );
    }
    Ok(())
}

pub fn check_refusals() -> Result<()> {
    let unary = |name, element| callee(name, vec![passed(&[(0, element, 1)])], passed(&[(0, I32, 1)]), 1);
    let i24 = Element::Integer { bits: 24 };
    for (callee, argument, expected) in [
        (unary("imports", I32), 5, Ok(105)),
        (unary("imports", I32), 1, Err("`nowhere`, which no binary defines")),
        (unary("imports", I32), 2, Err("`absent`, which no binary defines")),
        (unary("dropped", I32), 0, Err("`dropped`, which no binary defines")),
        (unary("odd", Element::Float), 0, Err("parameter 1 has another type")),
        (unary("odd", i24), 0x7f_fffe, Ok(0x3f_ffff)),
        (unary("odd", i24), 0x80_0000, Err("a negative i24 that is passed in 32 bits")),
    ] {
        let (outcome, results) = call(64, callee, &[argument; LANES], 1, &Images::default())?;
        match (outcome.unsupported, expected) {
            (None, Ok(result)) => ensure!(outcome.completed && results[0] == result, "{results:?}"),
            (Some(unsupported), Err(text)) => ensure!(unsupported.what.contains(text), "{unsupported:?}"),
            (got, _) => anyhow::bail!("{got:?} is not {expected:?}"),
        }
    }
    Ok(())
}

/// Each piece is an offset, an element and a count.
fn passed(pieces: &[(u32, Element, u32)]) -> Passed {
    let piece =
        |&(offset, element, count)| Piece { offset, in_memory: 0, element, vector: Some(count).filter(|&it| it > 1) };
    Passed { pieces: pieces.iter().map(piece).collect(), is_used: true, ..Passed::default() }
}

/// Both of its records have as many `words`.
fn callee(symbol: &str, params: Vec<Passed>, result: Passed, words: u32) -> Callee {
    let (symbol, convention) = (symbol.into(), "spir_func".into());
    Callee {
        symbol,
        convention,
        attributes: Vec::new(),
        params,
        result,
        argument_bytes: 4 * words,
        result_bytes: 4 * words,
    }
}

fn call(bits: u32, callee: Callee, records: &[u32], lanes: u64, images: &Images) -> Result<(Outcome, Vec<u32>)> {
    let modules = [assemble(MODULE, bits)?, assemble(STAND_INS, bits)?];
    let inputs = modules.each_ref().map(|module| Input { name: "test.spv", bytes: &module.bytes });
    let symbol = callee.symbol.clone();
    let options = LoadOptions { subgroup_size: Some(LANES as u32), callees: vec![callee], ..LoadOptions::default() };
    let program = wavecheck_spirv::Spirv.load(&inputs, &options)?;
    let kernel = program.info().kernels.iter().position(|kernel| kernel.name == symbol).expect("a callee has a kernel");
    let mut device = Device::new(program.into(), Options::default())?;
    let arguments = device.allocate("arguments", records.iter().flat_map(|word| word.to_le_bytes()).collect())?;
    let results = device.allocate("results", vec![0; 4 * records.len()])?;
    let arguments =
        vec![Argument::Buffer(arguments), Argument::Buffer(results), Argument::Bytes(lanes.to_le_bytes().into())];
    let (grid, group) = ([1; 3], [LANES as u32, 1, 1]);
    let launch = Launch {
        kernel,
        grid,
        group,
        offset: [0; 3],
        dimensions: 1,
        dynamic_shared_bytes: 0,
        cluster: None,
        arguments,
    };
    let outcome = device.launch_with(&launch, images)?;
    Ok((outcome, device.contents(results).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()))
}
