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
