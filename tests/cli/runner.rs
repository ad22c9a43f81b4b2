//! `wavecheck test`. What a passing test can do is tested in `corpus/runner`.

use std::os::unix::fs::PermissionsExt;

use crate::desk::Desk;

const PASSED: &str = "1 passed; 0 failed; 0 ignored";
const FAILED: &str = "0 passed; 1 failed; 0 ignored";
const IGNORED: &str = "0 passed; 0 failed; 1 ignored";

#[test]
fn each_header_gets_its_verdict() {
    let desk = Desk::new();
    for (text, verdict, message) in [
        ("RUN: true\nRUN: false\nRUN: true", FAILED, "a.test:2: this RUN line failed"),
        ("nothing", FAILED, "there is no RUN line and no plan"),
        ("RUN: not no-such-program || true", FAILED, "a.test:1: no-such-program: command not found"),
        ("RUN: cat < absent", FAILED, "cannot open"),
        ("RUN: cd . | cat", FAILED, "cannot be part of a pipeline"),
        ("RUN: sh -c 'kill -KILL $$'", FAILED, "sh ended with signal 9"),
        ("RUN: true \\", FAILED, "no RUN: line continues it"),
        ("RUN: %if a %{ true", FAILED, "`%if` lacks its `%}`"),
        ("DEFINE: %{a} = 1\nDEFINE: %{a} = 2\nRUN: true", FAILED, "a.test:2: `%{a}` is already defined"),
        ("REDEFINE: %{a} = 1\nRUN: true", FAILED, "is not defined yet"),
        ("XFAIL: *\nRUN: false", PASSED, ""),
        ("XFAIL: *\nRUN: wavecheck run absent", PASSED, "because wavecheck met bad input"),
        ("RUN: true\nEXPECT: v == 1", FAILED, "a.test:2: no RUN line reads this EXPECT"),
        ("RUN: echo v == 1 | FileCheck %s -check-prefix=EXPECT\nEXPECT: v == 1", PASSED, ""),
        ("XFAIL: *\nRUN: wavecheck run absent --json > /dev/full", FAILED, "wavecheck or the machine failed"),
        ("XFAIL: absent\nRUN: false", FAILED, ""),
        ("XFAIL: absent, given\nRUN: true", FAILED, "it passed, in spite of `XFAIL: given`"),
        ("XFAIL: *\nRUN: echo 'unclosed", FAILED, "a ' is never closed"),
        ("REQUIRES: given, absent\nRUN: false", IGNORED, "ignored (REQUIRES: absent)"),
        ("REQUIRES: given &&\nRUN: true", FAILED, "a.test:1: in the condition `given &&`"),
        ("UNSUPPORTED: absent, giv{{.*}}\nRUN: false", IGNORED, "UNSUPPORTED: giv{{.*}}"),
        ("RUN: not llc-1 --version", IGNORED, "needs llc-1, which is not installed"),
        ("RUN: wavecheck cross %s --llvm 1", IGNORED, "needs LLVM 1"),
        ("RUN: true\nREQUIRE: absent", PASSED, "a.test:2: warning: `REQUIRE:` is not a directive"),
        ("RUN: echo a | FileCheck %s\nCHECK: a\nCHECK-NXET: b", PASSED, "did you mean `CHECK-NEXT:`?"),
        ("RUN: echo a | FileCheck %s -check-prefix=A\nA: a\nCHECK: b", PASSED, "no RUN line uses the prefix `CHECK`"),
    ] {
        for ending in ["\n", "\r\n"] {
            let ran = desk.write("a.test", text.replace('\n', ending)).run("test a.test --feature given");
            ran.exits(if verdict == FAILED { 101 } else { 0 }).says(verdict).says(message);
        }
    }
}

#[test]
fn strict_fails_on_a_missing_tool_or_a_warning() {
    let desk = Desk::new();
    desk.write("a.test", "RUN: llc-1").run("test a.test --strict").exits(101).says("it needs llc-1");
    desk.write("a.test", "RUN: true\nRUN : false").run("test a.test --strict").exits(101).says("did you mean `RUN:`");
}

#[test]
fn a_test_that_loads_spirv_text_is_ignored_without_the_assembler() {
    let desk = Desk::new();
    for command in ["run %s --plan %s", "diff %s %s --plan %s", "inspect %s"] {
        desk.write("a.spvasm", format!("; RUN: wavecheck {command}"));
        desk.run_with(&[("PATH", "nowhere")], &["test", "a.spvasm"]).exits(0).says("ignored (needs spirv-as");
    }
}

#[test]
fn tools_and_features_come_from_the_chosen_llvm() {
    let desk = Desk::new();
    let banner = "LLVM version 7.0.0\\nRegistered Targets:\\n amdgcn - AMD\\n x86-64 - X86";
    desk.write("fake/llc", format!("#!/bin/sh\nprintf '{banner}'"));
    std::fs::set_permissions(desk.path("fake/llc"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let requires =
        "REQUIRES: llvm-7, amdgpu-registered-target, x86-registered-target, !spirv-registered-target, !clang";
    desk.write("t/a.test", format!("{requires}\nRUN: llc | grep 7.0.0")).write("t/b.test", "RUN: opt --version");
    desk.run("test t --llvm fake").exits(0).says("1 passed; 0 failed; 1 ignored").says("needs opt, which LLVM");
    desk.run("test t --llvm nowhere").exits(2).says("nowhere is not an LLVM toolchain");
}

#[test]
fn a_path_stays_one_word_and_the_printed_command_repeats_the_failure() {
    let desk = Desk::new();
    let name = "d* [x] %s/it's \"a\" $(b) ; `c` > %t\\.test";
    desk.write(name, "RUN: cp %s %t && cmp '%s' \"%t\" && cat %S/*.test | cmp %t\nRUN: false");
    let ran = desk.run_words(&["test", name]).exits(101).says(".test:2: this RUN line failed");
    let (_, command) = ran.stdout.lines().find_map(|line| line.split_once("to repeat it: ")).unwrap();
    let again = std::process::Command::new("sh").args(["-c", command]).env("TMPDIR", desk.path("")).output().unwrap();
    assert!(String::from_utf8_lossy(&again.stdout).contains(".test:2: this RUN line failed"));
}

#[test]
fn a_test_leaves_nothing_beside_its_source() {
    let desk = Desk::new();
    desk.write("t/a.test", "RUN: touch relative %t").run("test t").exits(0);
    assert_eq!(desk.path("t").read_dir().unwrap().count(), 1);
    assert_eq!(desk.path("").read_dir().unwrap().count(), 2, "only `t` and `bin`");
}

#[test]
fn the_time_limit_ends_every_process_of_a_test() {
    let desk = Desk::new();
    // The grandchild ignores SIGTERM, and holds the pipe that the runner reads to its end.
    desk.write("a.test", "XFAIL: *\nRUN: sh -c 'trap \"\" TERM; echo started; sleep 1000 & wait' | cat");
    let ran = desk.run("test a.test --timeout 0.3").exits(101);
    ran.says("a.test:2: it was stopped at the time limit of 0.3 s");
}

#[test]
fn retries_stop_at_the_first_pass() {
    let desk = Desk::new();
    let test = |retries| format!("ALLOW_RETRIES: {retries}\nRUN: echo >> %s.log && count 3 < %s.log");
    desk.write("a.test", test(5)).run("test a.test").exits(0).says("it passed only at attempt 3");
    desk.write("b.test", test(1)).run("test b.test").exits(101);
    assert_eq!((desk.read("a.test.log").len(), desk.read("b.test.log").len()), (3, 2));
}

#[test]
fn definitions_cannot_grow_without_bound() {
    let doubling: String = (0..64).map(|n| format!("DEFINE: %{{a{}}} = %{{a{n}}} %{{a{n}}}\n", n + 1)).collect();
    Desk::new().write("a.test", doubling + "RUN: %{a64}").run("test a.test").exits(101).says("past the limit");
}

fn suite() -> Desk {
    let desk = Desk::new();
    let settings = "suffixes = ['.t']\nexcludes = ['old']\nfeatures = ['ours']\n\
        [substitutions]\n'%greet' = 'echo %{who} from %{s:basename}'\n'%{who}' = 'hello'\n[environment]\nWORD = 'set'";
    desk.write("s/wavecheck.toml", settings);
    desk.write("s/one/a.t", "REQUIRES: ours\nRUN: %greet | grep 'hello from a.t' && printenv WORD");
    desk.write("s/one/ab.t", "RUN: %if new %{ false %} %else %{ true %}");
    desk.write("s/two/b.t", "RUN: echo -e '<&\\x01\\xef\\xbf\\xbf]]>' && %if new %{ true %} %else %{ false %}");
    desk.write("s/two/c.t", "REQUIRES: new\nRUN: true");
    ["s/Inputs/x.t", "s/old/x.t", "s/.hidden/x.t", "s/x.ll"].iter().for_each(|name| _ = desk.write(name, ""));
    desk
}

#[test]
fn libtest_flags_select_tests_by_their_names_in_the_suite() {
    let desk = suite();
    let listed = |line: &str| desk.run(line).exits(0).stdout.replace(": test\n", " ");
    assert_eq!(listed("test s s/one -- --list"), "one/a.t one/ab.t two/b.t two/c.t ");
    assert_eq!(listed("test s/two/b.t -- --list"), "two/b.t ");
    assert_eq!(listed("test s -- --list one/ c.t --skip ab"), "one/a.t two/c.t ");
    assert_eq!(listed("test s -- --list --exact one/a"), "");
    assert_eq!(listed("test s -- --list --format terse --ignored"), "two/c.t ");
    desk.run("test s -- --exact one/a.t").exits(0).says("1 passed; 0 failed; 0 ignored; 0 measured; 3 filtered out");
    desk.run("test s -- --test-threads 0").exits(2);
    desk.run("test s/Inputs/none.t").exits(2).says("cannot read s/Inputs/none.t");
    desk.write("s/wavecheck.toml", "\nsufixes = []").run("test s").exits(2).says("line 2").says("`sufixes`");
}

#[test]
fn junit_holds_any_output_as_text() {
    let desk = suite();
    desk.run("test s --junit out/report.xml").exits(101);
    let xml = desk.read("out/report.xml");
    assert!(xml.contains(r#"tests="4""#) && xml.contains(r#"failures="1""#) && xml.contains("<skipped"), "{xml}");
    assert!(xml.contains("&lt;&amp;\u{fffd}]]&gt;"), "{xml}");
}

#[test]
fn saved_results_show_what_changed() {
    let desk = suite();
    desk.run("test s --save old.json").exits(101);
    let changes = "newly fails: 1\n    one/ab.t (passed, now failed)\nnewly passes: 1\n    two/b.t (failed, now passed)\n\
        ran on one side only: 1\n    two/c.t (ignored, now passed)\n";
    desk.run("test s --feature new --baseline old.json --save old.json").exits(101).says(changes);
    desk.run("test s --feature new --baseline old.json").says("newly fails: 0\nnewly passes: 0\n");
    desk.run("test s --baseline s/two/c.t").exits(2).says("is not a file that --save wrote");
    desk.run("test --save s/one/a.t s/one/ab.t").exits(2).says("will not be overwritten");
}
