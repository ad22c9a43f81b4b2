//! `wavecheck check`. Its verdicts are compared with FileCheck's in the filecheck crate.

use crate::desk::Desk;

#[test]
fn it_has_the_flags_and_statuses_of_filecheck() {
    let desk = Desk::new();
    desk.write("checks", "A: one [[X]]\n").write("input", "one two\n");
    desk.run("check -check-prefix A checks --input-file=input -DX=two").exits(0);
    desk.run("check --check-prefix=A -input-file input -DX=three checks").exits(1);
    desk.run("check checks --input-file input").exits(2).says("no check strings found with prefix 'CHECK:'");
    desk.run("check --help").exits(0).says("--implicit-check-not");
}

#[test]
fn a_failure_shows_the_directive_the_start_the_nearest_match_and_the_variables() {
    let desk = Desk::new();
    desk.write("checks", "CHECK: load [[R:v.]]\nCHECK: store_dword [[R]]\n");
    desk.write("input", "load v1\nnop\nstore_dword v2\n");
    desk.run("check checks --input-file input")
        .exits(1)
        .says("checks:2:8: error: CHECK: expected string not found")
        .says("input:1:8: note: scanning from here")
        .says("input:3:1: note: possible intended match here")
        .says("with \"R\" equal to \"v1\"");
}

#[test]
fn a_misspelt_directive_gets_a_warning() {
    let desk = Desk::new();
    desk.write("checks", "CHECK: a\nCHECK-NXET: b\nCHECK : c\n").write("input", "a");
    let ran = desk.run("check checks --input-file input").exits(0);
    ran.says("checks:2:1: warning").says("did you mean `CHECK-NEXT:`?").says("checks:3:1: warning");
}
