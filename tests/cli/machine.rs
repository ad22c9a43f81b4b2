//! The machine's faults are not the compiler's, and nothing outlives wavecheck.

use crate::desk::{Desk, Ran};

const COMPILE: &str = "$wavecheck compile k.ll --target gfx906 --llvm fake -o k.co";

/// A desk with a kernel, and a toolchain whose `llc` runs `script` when it is asked to compile.
fn with_llc(script: &str) -> Desk {
    let desk = Desk::new();
    let banner = "LLVM version 22.0.0\\nRegistered Targets:\\n amdgcn - AMD";
    desk.write("llc.txt", format!("#!/bin/sh\n[ \"$1\" = --version ] && exec printf '{banner}'\n{script}\n"));
    // A program that this process wrote could still be open for writing in a child that another test is starting.
    desk.shell("mkdir fake tmp && cp llc.txt fake/llc && chmod +x fake/llc").exits(0);
    desk.write("k.ll", "define amdgpu_kernel void @k() {\n  ret void\n}\n");
    desk
}

#[test]
fn a_tool_that_the_machine_stops_has_not_crashed() {
    for (script, message) in [
        ("kill -XFSZ $$", "ulimit -f"),
        ("kill -KILL $$", "SIGKILL"),
        ("echo 'LLVM ERROR: IO failure on output stream: No space left on device' >&2; kill -ABRT $$", "No space left"),
        ("rm -r \"$TMPDIR\"; exit 1", "for scratch files"),
    ] {
        let desk = with_llc(script);
        let report = desk.shell(&format!("ulimit -c 0; {COMPILE} --json")).exits(4).says(message).json();
        assert_eq!(report["verdict"], "internal-error");
        desk.shell(&format!("ulimit -c 0; {COMPILE} --exit-for git-bisect")).exits(125);
    }
}

#[test]
fn a_sanitizers_report_is_a_crash() {
    for report in [
        "==12==ERROR: AddressSanitizer: heap-use-after-free on address 0x60",
        "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior APInt.h:12:3",
    ] {
        let ran = with_llc(&format!("echo '{report}' >&2; exit 1")).shell(COMPILE);
        ran.exits(1).says("compiler-crash: llc crashed: ").says("Sanitizer: ");
    }
    with_llc("echo 'error: expected type' >&2; exit 1").shell(COMPILE).exits(2);
}

#[test]
fn without_a_temporary_folder_nothing_runs() {
    let desk = with_llc("exit 0");
    desk.write("a.test", "RUN: true");
    for command in
        [COMPILE, "$wavecheck test a.test", "$wavecheck fuzz --llvm fake --target gfx906 --seeds 0..9 --out c"]
    {
        desk.shell(&format!("TMPDIR=$PWD/gone {command}")).exits(4).says("gone for scratch files");
    }
}

#[test]
fn a_limit_on_our_own_files_or_memory_is_named() {
    let desk = with_llc("exit 0");
    desk.shell(&format!("ulimit -f 0; {COMPILE}")).exits(4).says("File too large");
    let plan = "-e 'BUFFER: a u32[40000000]' -e 'LAUNCH: apply<<<1, 1>>>(a)'";
    let run = format!("ulimit -d 500000; $wavecheck run bin/table.gfx906.co --check all {plan}");
    desk.shell(&run).exits(4).says("4 copies of the buffers take 610 MiB");
}

#[test]
fn lost_output_is_no_pass() {
    let desk = Desk::new();
    desk.write("a.test", "RUN: true");
    let run = "$wavecheck run bin/table.gfx906.co --plan bin/table.hip";
    for command in [&format!("{run} --json"), run, "$wavecheck test a.test", "$wavecheck fuzz --print 1"] {
        let Ran { stderr, .. } = desk.shell(&format!("{command} > /dev/full")).exits(4);
        assert_eq!(stderr, "error: cannot write to standard output: No space left on device (os error 28)\n");
    }
    desk.shell(&format!("{run} --exit-for git-bisect > /dev/full")).exits(125);
}

/// Starts a command whose `llc` hangs, sends wavecheck a signal, and waits until neither `llc` nor any folder is left.
fn interrupt(command: &str, signal: &str) {
    let desk = with_llc("");
    desk.shell(r#"echo "echo \$\$ > '$PWD/pid'; exec sleep 100" >> fake/llc"#).exits(0);
    desk.write("a.test", "RUN: llc");
    let is_alive = "grep -qs '^State:.[RS]' /proc/$(cat pid)/status";
    let script = format!(
        "TMPDIR=$PWD/tmp {command} & until [ -s pid ]; do sleep 0.02; done; [ -n \"$(ls tmp)\" ] || exit 9; kill -{signal} $!
        for _ in $(seq 400); do {is_alive} || [ -n \"$(ls tmp)\" ] || exit 0; sleep 0.05; done; exit 1"
    );
    desk.shell(&script).exits(0);
}

#[test]
fn tools_and_folders_go_however_wavecheck_ends() {
    for signal in ["TERM", "KILL"] {
        interrupt(COMPILE, signal);
        interrupt("$wavecheck test a.test --llvm fake", signal);
    }
}

#[test]
fn a_hang_up_that_is_to_be_ignored_is() {
    let desk = with_llc("kill -HUP $PPID; sleep 0.3; echo 'error: still here' >&2; exit 1");
    desk.shell(&format!("trap '' HUP; {COMPILE}")).exits(2).says("still here");
}

#[test]
fn the_log_says_where_the_time_went() {
    let ran = Desk::new().shell("WAVECHECK_LOG=info $wavecheck run bin/table.spv --plan bin/table.hip --json").exits(0);
    assert_eq!(ran.json()["verdict"], "pass");
    assert!(ran.stderr.lines().any(|line| line.contains("launch{kernel=\"apply\"}") && line.contains("time.busy=")));
}
