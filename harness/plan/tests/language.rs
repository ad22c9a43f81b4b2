//! The plan language, from text to values.

use std::path::Path;

use wavecheck_plan::{Error, Plan, Syntax, Tolerance, Type};

const LAUNCH: &str = "LAUNCH: k<<<1, 1>>>()\n";

fn parse_as(name: &str, text: &str) -> Result<Option<Plan>, Error> {
    Plan::parse(text, Path::new(name), Syntax::of(Path::new(name), text))
}

fn canonical(name: &str, text: &str) -> String {
    parse_as(name, text).unwrap().unwrap().to_string()
}

fn elements(declaration: &str) -> Vec<u64> {
    let plan = parse_as("p.plan", &format!("BUFFER: b {declaration}\n{LAUNCH}")).unwrap().unwrap();
    let (buffer, bytes) = (&plan.buffers[0], plan.buffers[0].initial_bytes());
    (0..buffer.count).map(|index| buffer.ty.load(&bytes, index)).collect()
}

#[test]
fn every_form_prints_as_it_was_written() {
    let text = "\
BUFFER: a f32[3] = [1.5, -0.0, bits(0xffc00001)]
TOLERANCE: a within 2 ulp
BUFFER: b i8[4] = random(1, -3, 3)
BUFFER: c f16[2] = 0.1
LAUNCH: ns::f<g<int>><<<(2, 1), (3, 4), 16>>>(a, a + 2, null, local(8), -1i8, -inf_f32, 0x10, {b, {2.5, 3u16}}) offset (0, 7) cluster (2, 1)
EXPECT: b[1..3] == [_, -128] within 1.0
EXPECT: c[1] == nan
PRINT: a
";
    assert_eq!(canonical("p.plan", text), text);
}

#[test]
fn untidy_files_and_comments_of_sources_give_the_same_plan() {
    let clean = "BUFFER: b u8[2] = [1, 2]\nLAUNCH: k<<<1, 1>>>(b)\n";
    for (name, text) in [
        ("p.plan", "\u{feff}BUFFER :b\tu8 [ 2 ]=[1, # one\r\n\r\n 2,]\r\n# größe\r\nLAUNCH: k <<<1,\r\n1>>> \\\r\n(b)"),
        ("p", "BUFFER: b u8[2] = [1, 2]\rLAUNCH: k<<<1, 1>>>(b)\r"),
        (
            "k.hip",
            "// NOTE: a LAUNCH: in prose\n/// BUFFER: b u8[2] = [1,\n// 2]\nf(\"//\"); // LAUNCH: k<<<1, 1>>>(b)",
        ),
        ("k.cl", "/*\n * BUFFER: b u8[2] = [1, 2]\n LAUNCH: k<<<1, 1>>>(b) */\nLAUNCH: goto LAUNCH;"),
        ("k.ll", "; Buffer: prose\n; BUFFER: b u8[2] = \\\n; BUFFER: [1, 2]\n;; LAUNCH: k<<<1, 1>>>(b)\nPRINT:\n"),
        ("k.s", "# BUFFER: b u8[2] = [1, 2]\n// LAUNCH: k<<<1, 1>>>(b)\n"),
        ("k.test", "RUN: x --check-prefix=PRINTF\nPRINTF: y\nBUFFER: b u8[2] = [1, 2]\nLAUNCH: k<<<1, 1>>>(b)"),
    ] {
        assert_eq!(canonical(name, text), clean, "{name}");
    }
    assert!(parse_as("k.hip", "// CHECK: EXPECT: x\nint x;").unwrap().is_none());
}

#[test]
fn a_mistake_names_its_line_and_cause() {
    let deep = format!("LAUNCH: k<<<1, 1>>>({}{})", "{".repeat(99), "}".repeat(99));
    for (statement, cause) in [
        ("EXPCT: b == 1", "did you mean `EXPECT:`"),
        ("Expected: b == 1", "did you mean `EXPECT:`"),
        ("EXPECT b == 1", "did you mean `EXPECT:`"),
        ("EXPECT: c == 1", "no buffer named `c`"),
        ("EXPECT: b == [1]", "`b` has 2 elements, but the list has 1"),
        ("EXPECT: b == 256", "256 does not fit in u8"),
        ("EXPECT: b == -1", "-1 does not fit in u8"),
        ("EXPECT: b == 1.5", "not a whole number"),
        ("EXPECT: b[1..3] == 1", "past the end"),
        ("EXPECT: b[1..1] == 1", "has no elements"),
        ("EXPECT: b == 1 within -1", "no tolerance"),
        ("EXPECT: b == [1, 2", "never closed"),
        ("BUFFER: b u8[1]", "already declared on line 1"),
        ("BUFFER: h f16[1] = 70000", "does not fit in f16"),
        ("BUFFER: huge u64[0xffffffffffffffff]", "over the limit"),
        ("BUFFER: r u8[1] = random(1, 5, 4)", "LO is not above"),
        ("BUFFER: f u8[1] = file(\"absent\")", "cannot fill `f` from absent"),
        ("LAUNCH: k<<<1, (32, 33)>>>()", "1056 work-items"),
        ("LAUNCH: k<<<0, 1>>>()", "no work-groups"),
        ("LAUNCH: k<<<1, 1>>>() extra", "found `extra`"),
        ("PRINT: b", "no LAUNCH"),
        (&deep, "nest deeper"),
    ] {
        let error = parse_as("k.ll", &format!("; BUFFER: b u8[2]\n; {statement}\n")).unwrap_err().to_string();
        assert!(error.starts_with("k.ll:2: ") && error.contains(cause), "{statement}: {error}");
    }
}

#[test]
fn fills_follow_their_definitions() {
    // The first outputs of the reference SplitMix64 for this seed.
    let outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423];
    assert_eq!(elements("u64[3] = random(1234567)"), outputs);
    assert_eq!(elements("u8[3] = random(1234567)"), outputs.map(|x| x & 0xff));
    assert_eq!(elements("i8[3] = random(1234567, -5, 4)"), [2, 0xfe, 0xfe]);
    assert_eq!(elements("f64[1] = random(1234567, 0, 9007199254740992)"), [((outputs[0] >> 11) as f64).to_bits()]);
    assert_eq!(elements("u16[1]"), [0xcdcd]);
    assert_eq!(elements("bf16[3] = iota"), [0, 0x3f80, 0x4000]);
    assert_eq!(elements("i8[2] = [0xff, -0x80]"), [0xff, 0x80]);
    // Just above a tie, which rounding by way of f64 would lose.
    assert_eq!(elements("f16[4] = [1.00048828125000000000001, 0x1p-24, -inf, nan]"), [0x3c01, 1, 0xfc00, 0x7e00]);
    let edges = elements("f32[400] = edges(1)");
    assert!([0x8000_0000, 1, 0x7f80_0000, 0x7fc0_0000].iter().all(|edge| edges.contains(edge)));
}

#[test]
fn files_are_raw_or_npy() {
    let folder = tempfile::tempdir().unwrap();
    let header = b"{'descr': '<u2', 'fortran_order': False, 'shape': (2,), }\n";
    let npy = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, &[1, 0, 2, 1]].concat();
    std::fs::write(folder.path().join("a.npy"), npy).unwrap();
    std::fs::write(folder.path().join("a#.raw"), [1, 0, 2, 1]).unwrap();
    let fill = |declaration: &str| {
        let plan = Plan::parse(&format!("BUFFER: b {declaration}\n{LAUNCH}"), &folder.path().join("p"), Syntax::Bare);
        plan.map(|plan| plan.unwrap().buffers[0].initial_bytes()).map_err(|error| error.message)
    };
    assert_eq!(fill("u16[2] = file(\"a.npy\")").unwrap(), [1, 0, 2, 1]);
    assert_eq!(fill("u32[1] = file(\"a#.raw\")").unwrap(), [1, 0, 2, 1]);
    assert!(fill("f32[1] = file(\"a.npy\")").unwrap_err().contains("`<u2`"));
    assert!(fill("u8[5] = file(\"a#.raw\")").unwrap_err().contains("4 bytes, not 5"));
}

#[test]
fn floats_compare_by_bits_unless_there_is_a_tolerance() {
    let equal = |a: f32, b: f32, tolerance| Type::F32.equal(a.to_bits().into(), b.to_bits().into(), tolerance);
    let tiny = f32::from_bits(1);
    assert!(equal(f32::NAN, -f32::NAN, None) && !equal(0.0, -0.0, None));
    assert!(equal(0.0, -0.0, Some(Tolerance::Ulps(0))) && equal(0.0, -0.0, Some(Tolerance::Absolute(0.0))));
    assert!(equal(tiny, -tiny, Some(Tolerance::Ulps(2))) && !equal(tiny, -tiny, Some(Tolerance::Ulps(1))));
    assert!(!equal(f32::MAX, f32::INFINITY, Some(Tolerance::Ulps(9))));
    assert!(!equal(1.0, f32::NAN, Some(Tolerance::Absolute(f64::INFINITY))));
}

#[test]
fn a_buffer_may_be_named_like_a_function() {
    let text = "BUFFER: bits u32[1] = bits(0x5)\nBUFFER: local u32[1]\nLAUNCH: k<<<1, 1>>>(bits, local, local (8), bits(0x1)_f32)";
    let plan = Plan::parse(text, Path::new("p"), Syntax::Bare).unwrap().unwrap();
    let arguments = &plan.launches().next().unwrap().arguments[..];
    use wavecheck_plan::Argument::{Buffer, Local, Typed};
    assert!(matches!(arguments, [Buffer(0), Buffer(1), Local(8), Typed(Type::F32, 1)]), "{arguments:?}");
}
