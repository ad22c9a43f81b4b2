//! Calls, barriers, limits and threads.

use wavecheck_device::{Error, FindingKind};
use wavecheck_ir::*;

use crate::rig::{self, FUNCTION, Rig};

const RETURN_ADDRESS: u64 = 0x1234;

pub fn call(b: &mut Builder, address: u64) {
    let (target, context, lanes, next) = (b.i64(address), b.i32(0), b.bool(true), b.new_block());
    b.terminate(Terminator::Call { target, context, lanes, return_address: RETURN_ADDRESS, next });
    b.switch_to(next);
}

pub fn barrier(b: &mut Builder, rendezvous: Rendezvous, lanes: Option<Value>) {
    let next = b.new_block();
    b.terminate(Terminator::Barrier { rendezvous, lanes, next });
    b.switch_to(next);
}

/// Goes on in a block that only waves or groups whose `id` is `which` run, and returns the block after it.
pub fn only(b: &mut Builder, id: Builtin, which: u64) -> Block {
    let id = b.builtin(id);
    let (is_it, then, after) = (b.op_imm(Op::Cmp(IntCmp::Eq), id, which), b.new_block(), b.new_block());
    b.branch(is_it, then, after);
    b.switch_to(then);
    after
}

pub fn go_on(b: &mut Builder, block: Block) {
    b.jump(block);
    b.switch_to(block);
}

/// Loops until the first element of the first buffer is not zero.
pub fn spin(b: &mut Builder) {
    let (top, after) = (b.new_block(), b.new_block());
    go_on(b, top);
    let (address, all) = (rig::buffer(b, 0), b.bool(true));
    let flag = rig::load(b, Ty::I1, address, all);
    b.branch(flag, after, top);
    b.switch_to(after);
}

fn factorial(n: u64) -> (Vec<FindingKind>, u64) {
    let (mut rig, mut data) = (Rig::new(32), [n]);
    let passed = rig.register(Ty::I64, Shape::Uniform);
    let outcome = rig.run(&mut [&mut data], move |b, entry| {
        let all = b.bool(true);
        if entry.kind == EntryKind::Call {
            let (kept, n, one) = (b.local("n", Ty::I64, Shape::Uniform), b.read(passed), b.i64(1));
            let (is_last, less, deeper, done) =
                (b.cmp(IntCmp::Eq, n, one), b.sub(n, one), b.new_block(), b.new_block());
            b.write(kept, n);
            b.write(passed, less);
            b.branch(is_last, done, deeper);
            b.switch_to(done);
            b.write(passed, one);
            b.terminate(Terminator::Return);
            b.switch_to(deeper);
            call(b, FUNCTION);
            let (n, rest) = (b.read(kept), b.read(passed));
            let (product, target, context) = (b.mul(n, rest), b.i64(RETURN_ADDRESS), b.i32(0));
            b.write(passed, product);
            return b.terminate(Terminator::Leave { target, context, lanes: all });
        }
        let address = rig::buffer(b, 0);
        let n = rig::load(b, Ty::I64, address, all);
        b.write(passed, n);
        call(b, FUNCTION);
        let (address, result) = (rig::buffer(b, 0), b.read(passed));
        rig::store(b, address, result, all);
    });
    (rig::kinds(&outcome), data[0])
}

#[test]
fn each_call_has_its_own_frame() {
    assert_eq!(factorial(20), (vec![], 2_432_902_008_176_640_000));
}

#[test]
fn endless_recursion_overflows_the_stack() {
    assert_eq!(factorial(u64::MAX).0, [FindingKind::StackOverflow]);
}

#[test]
fn a_call_to_anything_but_a_function_is_a_finding() {
    let outcome = Rig::new(32).run::<u8>(&mut [], |b, _| call(b, FUNCTION + 4));
    assert_eq!(rig::kinds(&outcome), [FindingKind::BadIndirectCall]);
}

#[test]
fn a_wave_that_spins_lets_the_others_run() {
    let mut rig = Rig::new(32);
    rig.group_size = 64;
    let outcome = rig.run(&mut [&mut [0u64]], |b, _| {
        let after = only(b, Builtin::WaveIndex, 1);
        let (address, all) = (rig::buffer(b, 0), b.bool(true));
        rig::store(b, address, all, all);
        go_on(b, after);
        spin(b);
    });
    assert!(outcome.completed);
}

#[test]
fn an_endless_loop_ends_at_the_same_step_every_time() {
    let mut rig = Rig::new(32);
    rig.options.max_steps = Some(100_000);
    let [first, second] = [(); 2].map(|()| rig.run(&mut [&mut [0u64]], |b, _| spin(b)));
    assert_eq!(rig::kinds(&first), [FindingKind::Timeout]);
    assert_eq!(first.steps, second.steps);
}

#[test]
fn the_lowest_group_that_faults_is_the_one_reported() {
    let mut rig = Rig::new(32);
    (rig.groups, rig.options.threads) = (5000, Some(4.try_into().unwrap()));
    let outcome = rig.run(&mut [&mut [0u64; 1234]], |b, _| {
        let (group, all) = (b.builtin(Builtin::GroupId(0)), b.bool(true));
        let address = rig::element(b, 0, group);
        rig::store(b, address, group, all);
    });
    assert_eq!(outcome.findings.iter().map(|finding| finding.actor.group[0]).collect::<Vec<_>>(), [1234]);
}

#[test]
fn a_barrier_whole_or_split_shows_each_wave_the_stores_of_all() {
    for halves in [&[Rendezvous::ArriveAndWait][..], &[Rendezvous::Arrive, Rendezvous::Wait]] {
        let (mut rig, mut output) = (Rig::new(32), [0u64; 128]);
        rig.group_size = 128;
        rig.run(&mut [&mut output], move |b, _| {
            let (all, access, id) = (b.bool(true), Access::new(Space::Shared, 4), b.builtin(Builtin::LocalId(0)));
            let offset = b.op_imm(Op::Shl, id, 2);
            b.store(access, offset, &[id], all);
            halves.iter().for_each(|&half| barrier(b, half, None));
            let id = b.builtin(Builtin::LocalId(0));
            let mirror = b.op_imm(Op::Xor, id, 127);
            let offset = b.op_imm(Op::Shl, mirror, 2);
            let (words, address) = (b.load(access, offset, all), rig::element(b, 0, id));
            rig::store(b, address, words[0], all);
        });
        assert!(output.into_iter().eq((0..128).rev()));
    }
}

#[test]
fn a_barrier_that_a_wave_skips_is_a_finding_only_where_all_must_arrive() {
    for (wave, is_strict) in [(0, true), (1, true), (0, false), (1, false)] {
        let mut rig = Rig::new(32);
        rig.group_size = 64;
        let outcome = rig.run::<u8>(&mut [], move |b, _| {
            let (after, all) = (only(b, Builtin::WaveIndex, wave), b.bool(true));
            barrier(b, Rendezvous::ArriveAndWait, is_strict.then_some(all));
            go_on(b, after);
        });
        assert_eq!(rig::kinds(&outcome), Vec::from_iter(is_strict.then_some(FindingKind::BarrierDivergence)));
    }
}

#[test]
fn waiting_without_arriving_is_a_deadlock() {
    let mut rig = Rig::new(32);
    rig.group_size = 64;
    let outcome = rig.run::<u8>(&mut [], |b, _| barrier(b, Rendezvous::Wait, None));
    assert!(outcome.findings[0].message.starts_with("deadlock"));
}

#[test]
fn ir_that_breaks_the_contract_never_runs() {
    let ran = Rig::new(32).try_run::<u8>(&mut [], |b, _| {
        let (lane, next) = (b.builtin(Builtin::LaneId), b.new_block());
        go_on(b, next);
        b.add(lane, lane);
    });
    let Err(Error::Internal(InternalError::InvalidIr(error))) = ran else { panic!("{ran:?}") };
    assert!(error.problem.contains("a value from another block"));
}
