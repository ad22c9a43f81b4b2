//! `--bless`.

use crate::desk::Desk;

/// Operation 3 divides by three, so `v` ends as 3, 10 and 20.
const PLAN: &str = "BUFFER: op u32[3] = 3\r\nBUFFER: v u32[3] = [9, 30, 60]\r\nLAUNCH: apply<<<1, 3>>>(op, v, v)\r\n";
const BOTH: &str = "wavecheck diff %S/bin/table.spv %S/bin/table.gfx906.co --plan %s";

#[test]
fn only_the_wrong_values_change() {
    let desk = Desk::new();
    let test = |values| format!("\u{feff}RUN: {BOTH} > /dev/null\r\n{PLAN}EXPECT: v == [{values}]  # größe\r\n");
    desk.write("a.test", test("0x3,  0, _")).run("test a.test").exits(101);
    desk.run("test a.test --bless").exits(0).says("-EXPECT: v == [0x3,  0, _]").says("+EXPECT: v == [0x3,  10, _]");
    assert_eq!(desk.read("a.test"), test("0x3,  10, _"));
    desk.run("test a.test").exits(0);
}

#[test]
fn it_needs_variants_that_all_agree() {
    let desk = Desk::new();
    let plan = desk.read("bin/checksum.hip") + "// EXPECT: sums == 0\n";
    let ran = desk.write("p.hip", &plan).run("diff bin/checksum.spv bin/checksum.gfx906.co --plan p.hip --bless");
    ran.exits(1).says("nothing was blessed");
    assert_eq!(desk.read("p.hip"), plan);
}

#[test]
fn what_is_meant_to_fail_stays_wrong() {
    let desk = Desk::new();
    for header in [format!("RUN: not {BOTH}"), format!("XFAIL: *\nRUN: {BOTH}")] {
        let test = format!("{header}\n{PLAN}EXPECT: v == 0\n");
        desk.write("a.test", &test).run("test a.test --bless").exits(0);
        assert_eq!(desk.read("a.test"), test);
    }
}

#[test]
fn what_nothing_wrote_is_not_written_down() {
    let desk = Desk::new();
    let plan = |values| {
        format!(
            "{}EXPECT: out == [{values}]\n",
            PLAN.replace("LAUNCH", "BUFFER: out u32[4]\nLAUNCH").replace("v, v", "v, out")
        )
    };
    let bless = "diff bin/table.spv bin/table.gfx906.co --plan p.plan --bless";
    desk.write("p.plan", plan("0, 0, 0, 0")).run(bless).exits(1).says("parts of `out` that are undefined");
    assert_eq!(desk.read("p.plan"), plan("0, 0, 0, 0"));
    desk.write("p.plan", plan("0, 0, 0, _")).run(bless).exits(0);
    assert_eq!(desk.read("p.plan"), plan("3, 10, 20, _"));
}

#[test]
fn a_binary_is_no_witness_for_itself() {
    let desk = Desk::new();
    let both = "diff bin/table.spv bin/table.spv --plan p.plan";
    desk.write("p.plan", PLAN).run(both).says("comparing identical binaries proves nothing");
    assert_eq!(desk.run(&format!("{both} --json")).json()["coverage"]["values_compared"], 0);
    desk.write("p.plan", format!("{PLAN}EXPECT: v == 0"))
        .run(&format!("{both} --bless"))
        .exits(1)
        .says("nothing was blessed");
}
