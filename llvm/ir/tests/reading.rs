//! What the reader makes of text, with no LLVM at hand.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wavecheck_llvm_ir::{Denormals, FloatKind, Flush, Layout, MAX_DEPTH, Module, Operand, Problem, Type, Value};

const SYNTAX: &str = include_str!("syntax.ll");

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let untidy = format!("\u{feff}{}", SYNTAX.replace('\n', " \t\r\n"));
    assert_eq!(Module::read(&untidy), Module::read(SYNTAX));
}

#[test]
fn instructions_keep_their_lines() {
    let lines = |text: &str| -> Vec<u32> {
        let module = Module::read(text).unwrap();
        module.functions().flat_map(|function| function.instructions()).map(|inst| inst.line).collect()
    };
    assert_eq!(lines(SYNTAX)[0], 24);
    assert_eq!(lines(&Module::read(SYNTAX).unwrap().on_its_lines()), lines(SYNTAX));
}

#[test]
fn debug_information_gives_a_source_line() {
    let module = Module::read(SYNTAX).unwrap();
    let last = module.function(&"once".into()).unwrap().instructions().last().unwrap();
    assert_eq!(module.source_line(last), Some(("a, (b.c".into(), 41)));
}

#[test]
fn an_error_names_the_place_and_the_cause() {
    let error = Module::read("define void @f() {\n  %x = add i32 1 2\n}").unwrap_err();
    assert_eq!(error.to_string(), "2:18: expected `,`, but found `2`");
}

#[test]
fn every_spelling_of_a_float_has_its_bits() {
    for (text, bits) in [
        ("float 0.5", 0x3f00_0000),
        ("float 0x3FE0000000000000", 0x3f00_0000),
        ("float f0x3F000000", 0x3f00_0000),
        ("float 0x1.0p-1", 0x3f00_0000),
        ("float -inf", 0xff80_0000),
        ("float +qnan", 0x7fc0_0000),
        ("float +snan(0x1)", 0x7f80_0001),
        ("float 0x7FF0000020000000", 0x7f80_0001),
        ("half -2.0", 0xc000),
        ("bfloat 1.0", 0x3f80),
    ] {
        assert_eq!(text.parse::<Operand>().map(|operand| operand.value), Ok(Value::Float(bits)), "{text}");
    }
    assert!("float 0x3FB999999999999A".parse::<Operand>().is_err());
}

#[test]
fn both_spellings_of_the_denormal_mode_agree() {
    let flushed = Denormals { results: Flush::PreserveSign, inputs: Flush::PreserveSign };
    for text in ["denormal_fpenv(float: preservesign)", r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#] {
        let mut module = Module::read(&format!("declare void @f() {text}")).unwrap();
        module.edit_function_attributes(|attributes| attributes.respell_denormals());
        let attributes = &module.functions().next().unwrap().attributes;
        assert_eq!(attributes.denormals(FloatKind::Float), flushed);
        assert_eq!(attributes.denormals(FloatKind::Double), Denormals::default());
    }
}

/// The figures are those of AMDGPUUsage's table of address spaces, and the LangRef's rules for a layout.
#[test]
fn sizes_follow_the_layout() {
    let module = Module::read("%loop = type { %loop } %s = type { i8, ptr addrspace(3), i64 }").unwrap();
    let layout = Layout::for_triple("amdgcn--", &module);
    for (text, size) in
        [("%s", Some(16)), ("<3 x i32>", Some(16)), ("i48", Some(8)), ("<{ i8, i32 }>", Some(5)), ("%loop", None)]
    {
        assert_eq!(layout.size(&text.parse::<Type>().unwrap()), size, "{text}");
    }
    assert_eq!((layout.pointer_bits(7), layout.index_bits(7)), (160, 32));
}

#[test]
fn deep_nesting_is_refused() {
    for opening in ["[1 x ", "{", "void ("] {
        let error = opening.repeat(MAX_DEPTH * 1000).parse::<Type>().unwrap_err();
        assert_eq!(error.problem, Problem::TooDeep);
    }
    assert_eq!(Module::read(&format!("!0 = {}", "!{".repeat(100_000))).unwrap_err().problem, Problem::TooDeep);
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Damaged text is refused, or else is read as something that can be measured and printed.
    #[test]
    fn damage_never_panics(edits in prop::collection::vec((0..SYNTAX.len(), 0..12usize, 0..SYNTAX.len(), 0..12usize), 1..4)) {
        let mut bytes = SYNTAX.as_bytes().to_vec();
        for (at, cut, from, length) in edits {
            let (at, piece) = (at.min(bytes.len()), &SYNTAX.as_bytes()[from..SYNTAX.len().min(from + length)]);
            bytes.splice(at..bytes.len().min(at + cut), piece.iter().copied());
        }
        if let Ok(module) = Module::read(&String::from_utf8_lossy(&bytes)) {
            let layout = Layout::for_triple("amdgcn", &module);
            module.globals().for_each(|global| _ = layout.size(&global.ty));
            let _ = Module::read(&module.to_string());
        }
    }
}
