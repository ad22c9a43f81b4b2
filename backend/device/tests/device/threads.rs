//! Work-groups on several threads give what they would in order.

use wavecheck_device::FindingKind;
use wavecheck_ir::*;

use crate::control::{go_on, only};
use crate::rig::{self, Rig};

/// Takes long enough for other threads to start meanwhile.
fn dawdle(b: &mut Builder) {
    let (counter, zero, top, after) = (b.local("n", Ty::I32, Shape::Uniform), b.i32(0), b.new_block(), b.new_block());
    b.write(counter, zero);
    go_on(b, top);
    let count = b.read(counter);
    let next = b.op_imm(Op::Add, count, 1);
    b.write(counter, next);
    let is_done = b.op_imm(Op::Cmp(IntCmp::Eq), next, 20_000);
    b.branch(is_done, after, top);
    b.switch_to(after);
}

/// Given a group, the element that it reads and the one that it writes.
type Pattern = fn(u64) -> (u64, u64);

#[test]
fn groups_that_depend_on_each_other_run_as_if_in_order() {
    let patterns: [Pattern; 6] = [
        |group| (group, group),
        |_| (0, 0),
        |group| (group, group + 1),
        |group| (group + 1, group),
        |group| (group * 7 % 1000, group * 13 % 1000),
        |group| (if group == 900 { 901 } else { group }, if group == 905 { 899 } else { group }),
    ];
    for (pattern, groups) in patterns.into_iter().flat_map(|pattern| [(pattern, 8), (pattern, 1000)]) {
        let (mut rig, mut data) = (Rig::new(32), Vec::from_iter(1..=1024u64));
        rig.groups = groups;
        let mut expected = data.clone();
        for (group, (from, to)) in (0..groups.into()).map(|group| (group, pattern(group))) {
            expected[to as usize] = expected[from as usize].wrapping_mul(3).wrapping_add(group);
        }
        let outcome = rig.run(&mut [&mut data], move |b, _| {
            dawdle(b);
            let (group, all) = (b.builtin(Builtin::GroupId(0)), b.bool(true));
            let from = b.routine(Routine::new("from", Ty::I64, move |[group, ..]| pattern(group).0), &[group]);
            let to = b.routine(Routine::new("to", Ty::I64, move |[group, ..]| pattern(group).1), &[group]);
            let (from, to) = (rig::element(b, 0, from), rig::element(b, 0, to));
            let (old, three, group) = (rig::load(b, Ty::I64, from, all), b.i64(3), b.resize(group, Ty::I64));
            let new = b.op(Op::MulAdd, &[old, three, group]);
            rig::store(b, to, new, all);
        });
        assert!(outcome.completed);
        assert_eq!(data, expected);
    }
}

#[test]
fn a_store_that_running_in_order_never_makes_leaves_no_trace() {
    // Each group stores to its own element only if the one before it has not yet cleared its flag.
    let (mut rig, mut flags, mut marks) = (Rig::new(1), [1u64; 9], [0u64; 8]);
    (rig.groups, flags[0]) = (8, 0);
    rig.run(&mut [&mut flags, &mut marks], |b, _| {
        let (group, all) = (b.builtin(Builtin::GroupId(0)), b.bool(true));
        let (flag, mark) = (rig::element(b, 0, group), rig::element(b, 1, group));
        let is_set = rig::load(b, Ty::I1, flag, all);
        rig::store(b, mark, all, is_set);
        (0..100).for_each(|_| dawdle(b));
        let (group, zero) = (b.builtin(Builtin::GroupId(0)), b.i64(0));
        let next = b.op_imm(Op::Add, group, 1);
        let flag = rig::element(b, 0, next);
        rig::store(b, flag, zero, all);
    });
    assert_eq!(marks, [0; 8]);
    assert_eq!(rig.written.take(), [Vec::from_iter(8..72), Vec::new()]);
}

#[test]
fn a_buffer_that_only_a_late_group_writes_is_seen_by_those_after_it() {
    let (mut rig, mut flag, mut seen) = (Rig::new(1), [0u64], [9u64; 1000]);
    rig.groups = 1000;
    rig.run(&mut [&mut flag, &mut seen], |b, _| {
        dawdle(b);
        let (after, all) = (only(b, Builtin::GroupId(0), 700), b.bool(true));
        let flag = rig::buffer(b, 0);
        rig::store(b, flag, all, all);
        go_on(b, after);
        let (flag, group) = (rig::buffer(b, 0), b.builtin(Builtin::GroupId(0)));
        let (value, own) = (rig::load(b, Ty::I64, flag, all), rig::element(b, 1, group));
        rig::store(b, own, value, all);
    });
    assert!(seen.into_iter().eq((0..1000).map(|group| u64::from(group >= 700))));
}

#[test]
fn threads_that_the_user_asks_for_let_a_group_wait_for_a_later_one() {
    for (threads, findings) in [(2, vec![]), (1, vec![FindingKind::Timeout])] {
        let mut rig = Rig::new(1);
        (rig.groups, rig.options.threads) = (2, std::num::NonZero::new(threads));
        rig.options.max_steps = (threads == 1).then_some(100_000);
        let outcome = rig.run(&mut [&mut [0u64]], |b, _| {
            let (after, all) = (only(b, Builtin::GroupId(0), 1), b.bool(true));
            let flag = rig::buffer(b, 0);
            rig::store(b, flag, all, all);
            go_on(b, after);
            crate::control::spin(b);
        });
        assert_eq!(rig::kinds(&outcome), findings);
    }
}
