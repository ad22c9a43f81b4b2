//! Exit statuses, JSON and messages of `run`, `diff` and `inspect`.

use serde_json::json;

use crate::desk::Desk;

const TABLES: [&str; 3] = ["bin/table.spv", "bin/table.gfx906.co", "bin/table.gfx1100.co"];
/// Operation 3 divides by three.
const PLAN: &str = "BUFFER: op u32[2] = 3\nBUFFER: v u32[2] = [9, 30]\nLAUNCH: apply<<<1, 2>>>(op, v, v)\n";

#[test]
fn a_pass_says_what_it_covered() {
    let desk = Desk::new();
    desk.write("p.plan", format!("{PLAN}EXPECT: v == [3, 10]\nPRINT: v[1..2]"));
    for binary in TABLES {
        let ran = desk.run(&format!("run {binary} --plan p.plan")).exits(0);
        let expected =
            format!("v[1..2] = [10]\npass: 1 launch on {binary}; 2 values as expected; checks: waits, abi\n");
        assert_eq!(ran.stdout, expected);
    }
}

#[test]
fn a_finding_says_where_in_json() {
    let desk = Desk::new();
    desk.write("p.plan", format!("{PLAN}EXPECT: v == [3, 11]"));
    let report = desk.run("run bin/table.gfx906.co --plan p.plan --json").exits(1).json();
    assert_eq!((&report["schema"], &report["verdict"]), (&json!(1), &json!("finding")));
    let finding = &report["findings"][0];
    let members =
        json!({"kind": "mismatch", "kernel": "apply", "buffer": "v", "index": 1, "lane": 1, "statement": "p.plan:4"});
    members.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&finding[name], value, "{name}"));
    assert!(finding["instruction"].as_str().unwrap().starts_with("global_store_dword"));
    assert!(finding["source"].as_str().unwrap().contains("table.hip:"));
}

#[test]
fn a_wild_access_is_a_finding_on_every_target() {
    let desk = Desk::new();
    desk.write("p.plan", PLAN.replace("= 3", "= 1000000"));
    for binary in TABLES {
        let report = desk.run(&format!("run {binary} --plan p.plan --json")).exits(1).json();
        assert_eq!(report["findings"][0]["kind"], "out-of-bounds");
    }
}

#[test]
fn wrong_input_is_named() {
    let desk = Desk::new();
    desk.write("p.plan", PLAN).write("empty", "").write("typo.plan", format!("{PLAN}EXPCT: v == 0"));
    desk.write("short.plan", PLAN.replace(", v)", ")")).write("name.plan", PLAN.replace("apply", "aply"));
    for (line, message) in [
        ("run absent --plan p.plan", "absent: cannot read it"),
        ("run empty --plan p.plan", "empty is empty"),
        ("run bin --plan p.plan", "bin: cannot read it"),
        ("run bin/table.hip", "is text, not a binary"),
        ("run bin/table.spv bin/table.gfx906.co", "cannot be linked"),
        ("run bin/table.spv --plan typo.plan", "typo.plan:4: `EXPCT` is not a statement; did you mean `EXPECT:`?"),
        ("run bin/table.spv --plan short.plan", "short.plan:3: `apply` takes 3 arguments"),
        ("run bin/table.spv --plan name.plan", "`aply`"),
        ("run bin/table.spv --plan bin/table.spv", "must be UTF-8 text"),
        ("run bin/table.spv --check race", "`race` is not"),
        ("run bin/table.spv --threads 0", "--threads"),
        ("diff bin/table.spv", "diff needs two binaries"),
        ("cross bin/table.spv", "a source's name must end in"),
        ("cross bin/table.hip --llvm nowhere", "nowhere is not an LLVM toolchain"),
        ("cross bin/table.hip --target sm_90", "a target is a gfx name"),
        ("compile bin/table.hip -o bin/table.hip", "will not be overwritten"),
    ] {
        assert_eq!(desk.run(line).exits(2).says(message).stdout, "", "{line}");
        let report = desk.run(&format!("{line} --json")).exits(2).json();
        assert_eq!(report["verdict"], "bad-input", "{line}");
        assert!(report["message"].as_str().unwrap().contains(message), "{line}");
    }
}

#[test]
fn a_damaged_binary_gets_a_verdict() {
    let desk = Desk::new();
    desk.write("p.plan", PLAN);
    for binary in &TABLES[..2] {
        let whole = std::fs::read(desk.path(binary)).unwrap();
        for step in 0..60 {
            let mut bent = whole.clone();
            bent[step * 7919 % whole.len()] ^= 1 << (step % 8);
            let ran = desk.write("bent", bent).run("run bent --plan p.plan --max-steps 100000");
            assert!(matches!(ran.status, Some(0..=3)), "{binary}, step {step}: {}", ran.stderr);
        }
        desk.write("cut", &whole[..whole.len() / 2]).run("run cut --plan p.plan").exits(2).says("cut");
    }
}

#[test]
fn other_tools_get_the_statuses_that_they_expect() {
    let desk = Desk::new();
    desk.write("good.plan", PLAN).write("bad.plan", format!("{PLAN}EXPECT: v == 0"));
    for (flags, statuses) in [
        // With no `EXPECT` it compares nothing, so it cannot show that a wrong value has gone.
        ("git-bisect", [125, 1, 125]),
        ("git-bisect --finding trap", [0, 125, 125]),
        ("llvm-reduce", [1, 0, 1]),
        ("llvm-reduce --finding mismatch", [1, 0, 1]),
        ("llvm-reduce --finding trap", [1, 1, 1]),
    ] {
        for (plan, status) in std::iter::zip(["good", "bad", "absent"], statuses) {
            desk.run(&format!("run bin/table.spv --plan {plan}.plan --exit-for {flags}")).exits(status);
        }
    }
    desk.run("run bin/table.spv --plan bin/table.hip --exit-for git-bisect").exits(0);
}

#[test]
fn a_trace_shows_what_a_lane_wrote() {
    let desk = Desk::new();
    desk.write("p.plan", PLAN);
    for (binary, divide) in [(TABLES[0], "OpUDiv"), (TABLES[1], "v_lshrrev_b32")] {
        let ran = desk.run(&format!("run {binary} --plan p.plan --trace-lane 1")).exits(0);
        assert!(ran.stdout.lines().any(|line| line.contains(divide) && line.contains("= 0xa")), "{}", ran.stdout);
    }
}

#[test]
fn the_same_input_gives_the_same_report() {
    let desk = Desk::new();
    let report = || desk.run("diff bin/checksum.spv bin/checksum.gfx906.co --plan bin/checksum.hip --json").exits(1);
    assert_eq!(report().stdout, report().stdout);
}

#[test]
fn inspect_lists_kernels_and_code() {
    let desk = Desk::new();
    let report = desk.run("inspect bin/table.gfx1100.co --json").exits(0).json();
    assert_eq!(report["binaries"][0]["kernels"][0]["wave_size"], 32);
    desk.run("inspect bin/table.gfx906.co --disasm").exits(0).says("s_swappc_b64");
    desk.run("inspect bin/table.spv --disasm").exits(0).says("OpFunctionPointerCallINTEL");
}
