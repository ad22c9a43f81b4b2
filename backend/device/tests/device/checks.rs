//! The watchers, each on a planted bug and on the correct code nearest to it.

use proptest::prelude::*;
use wavecheck_device::{FindingKind, GarbageSource, TraceFocus};
use wavecheck_ir::*;

use crate::control::{barrier, call, go_on, only};
use crate::rig::{self, FUNCTION, Rig};

/// What one of two agents does, to the data (element 0) or to the flag (element 1).
#[derive(Clone, Copy, Debug)]
enum Act {
    Read,
    Write(u64),
    WriteByte(i64),
    AddToData,
    AddToFlag,
    Barrier,
}

fn races(between: Builtin, lockstep: bool, acts: [&'static [Act]; 2]) -> bool {
    let mut rig = Rig::new(1);
    (rig.options.check_races, rig.lockstep) = (true, lockstep);
    *(if between == Builtin::WaveIndex { &mut rig.group_size } else { &mut rig.groups }) = 2;
    let outcome = rig.run(&mut [&mut [0u64; 2]], move |b, _| {
        for (agent, acts) in (0..).zip(acts) {
            let after = only(b, between, agent);
            for &act in acts {
                let (data, all, one) = (rig::buffer(b, 0), b.bool(true), b.i32(1));
                let word = Access::new(Space::Global, 4);
                match act {
                    Act::Read => {
                        let (value, own) = (b.load(word, data, all)[0], b.i32(4 * agent as u32));
                        b.store(Access::new(Space::Shared, 4), own, &[value], all);
                    }
                    Act::Write(value) => {
                        let value = b.i64(value);
                        rig::store(b, data, value, all);
                    }
                    Act::WriteByte(offset) => b.store(Access::new(Space::Global, 1).at(offset), data, &[one], all),
                    Act::AddToData => _ = b.atomic(word, Update::Op(Op::Add), data, &[one], all),
                    Act::AddToFlag => _ = b.atomic(word.at(8), Update::Op(Op::Add), data, &[one], all),
                    Act::Barrier => barrier(b, Rendezvous::ArriveAndWait, None),
                }
            }
            go_on(b, after);
        }
    });
    rig::kinds(&outcome) == [FindingKind::DataRace]
}

#[test]
fn unordered_accesses_race_and_ordered_ones_do_not() {
    use Act::*;
    let rows: [([&[Act]; 2], bool); 11] = [
        ([&[Write(1)], &[Read]], true),
        ([&[Read], &[Write(1)]], true),
        ([&[Read], &[Read, Write(1)]], true),
        ([&[Write(1)], &[Write(2)]], true),
        ([&[Write(1)], &[Write(1)]], false),
        ([&[Read], &[Read]], false),
        ([&[WriteByte(0)], &[WriteByte(1)]], false),
        ([&[AddToData], &[AddToData]], false),
        ([&[Write(1), AddToFlag], &[AddToFlag, Read]], false),
        ([&[AddToFlag, Write(1)], &[AddToFlag, Read]], true),
        ([&[Write(1), AddToFlag], &[Read, AddToFlag]], true),
    ];
    for (acts, is_race) in rows {
        for (between, lockstep) in
            [(Builtin::WaveIndex, true), (Builtin::GroupId(0), true), (Builtin::GroupId(0), false)]
        {
            assert_eq!(races(between, lockstep, acts), is_race, "{acts:?} between {between:?}");
        }
    }
}

/// One instruction, in which lane `l` of wave `w` of group `g` has the element `start + strides · (l / share, w, g)`.
#[derive(Clone, Debug)]
struct Strided {
    access: Access,
    kind: u8,
    start: u64,
    strides: [u64; 3],
    share: u64,
    mask: u64,
    then_barrier: bool,
}

fn strided() -> impl Strategy<Value = Strided> {
    let (space, bytes) = (prop_oneof![Just(Space::Global), Just(Space::Shared)], 0..4u32);
    let strides = (0..3u64, prop_oneof![Just(0), Just(32u64)], prop_oneof![Just(0), Just(64u64)]);
    (space, bytes, 0..4u8, 0..40u64, strides, 0..2u64, rig::masks(), any::<bool>()).prop_map(
        |(space, bytes, kind, start, strides, share, mask, then_barrier)| {
            let access = Access::new(space, if kind == 3 { 4 } else { 1 << bytes });
            Strided { access, kind, start, strides: strides.into(), share: 3 * share, mask, then_barrier }
        },
    )
}

fn perform(b: &mut Builder, step: &Strided) {
    let ids = [Builtin::LaneId, Builtin::WaveIndex, Builtin::GroupId(0)].map(|id| b.builtin(id));
    let mut index = b.i32(step.start as u32);
    for (id, stride) in [b.op_imm(Op::LShr, ids[0], step.share), ids[1], ids[2]].into_iter().zip(step.strides) {
        let term = b.op_imm(Op::Mul, id, stride);
        index = b.add(index, term);
    }
    let mut address = b.op_imm(Op::Shl, index, step.access.bytes.ilog2().into());
    if step.access.space == Space::Global {
        let (start, offset) = (rig::buffer(b, 0), b.resize(address, Ty::I64));
        address = b.add(start, offset);
    }
    let bits = b.i64(step.mask);
    let (mask, words) = (b.bits_to_mask(bits), step.access.words());
    match step.kind {
        0 => {
            let (value, all) = (b.load(step.access, address, mask)[0], b.bool(true));
            let own = b.op_imm(Op::And, value, 0x3c);
            b.store(Access::new(Space::Private, 4), own, &[value], all);
        }
        1 => b.store(step.access, address, &[index; 2][..words], mask),
        2 => b.store(step.access, address, &[ids[0]; 2][..words], mask),
        _ => _ = b.atomic(step.access, Update::Op(Op::Add), address, &[index], mask),
    }
    if step.then_barrier {
        barrier(b, Rendezvous::ArriveAndWait, None);
    }
}

proptest! {
    #![proptest_config(rig::seeded(300))]

    #[test]
    fn a_whole_wave_races_as_its_lanes_do(steps in prop::collection::vec(strided(), 1..5), lockstep: bool) {
        // Looking for the last store to an address makes every access go lane by lane.
        let [together, apart] = [None, Some(0)].map(|watched_address| {
            let (mut rig, steps) = (Rig::new(32), steps.clone());
            (rig.groups, rig.group_size, rig.lockstep, rig.info.kernels[0].shared_bytes) = (2, 64, lockstep, 2048);
            (rig.options.check_races, rig.options.watched_address) = (true, watched_address);
            let outcome = rig.run(&mut [&mut [0u64; 256]], move |b, _| {
                for (nth, step) in (1..).zip(&steps) {
                    b.begin(Origin(nth));
                    perform(b, step);
                }
            });
            assert!(outcome.completed);
            Vec::from_iter(outcome.findings.into_iter().map(|it| format!("{} {:?} {:?}", it.message, it.actor, it.other.map(|it| it.location))))
        });
        prop_assert_eq!(together, apart);
    }
}

/// The last of three waves overwrites the word that all of them load. `body` is what the others do with it, as `%2`.
fn racing_load_is_reported(body: &str) -> bool {
    let data = layout::AddressMap::WIDE.place_buffer(0, None, 64);
    let text = format!(
        "function \"f\" 4\nregister w0 i32x\nblock0\n@0x1\n%0:i32x = LaneId\n%1:i32 = WaveIndex
        %2:i32x = Load(Generic, 4 bytes) {data:#x}:i64 if 0x1:i1\n%3:i1x = Cmp(Eq) %0, 0x2:i32\n%4:i1x = Not %3
        %5:i1 = Cmp(Eq) %1, 0x2:i32\n%6:i1 = Cmp(Eq) %1, 0x0:i32\n@0x2\n{}\n@0x3
        Store(Global, 4 bytes) {data:#x}:i64, 0x7:i32 if %5\nExit",
        body.replace("USE", "Store(Shared, 1 bytes) %1,").replace("; ", "\n")
    );
    let (function, registers) = read(&text, &|_, _| None).unwrap();
    let mut rig = Rig::new(4);
    (rig.group_size, rig.options.check_races, rig.info.registers, rig.function) = (12, true, registers, Some(function));
    rig::kinds(&rig.run(&mut [&mut [0u8; 64]], |_, _| ())) == [FindingKind::DataRace]
}

#[test]
fn a_load_races_only_if_its_value_is_used() {
    for (body, is_race) in [
        ("", false),
        ("USE %2 if %5", false),
        ("USE %2 if %6", true),
        ("%10:i32x = Select %3, %2, %0; USE %10 if %4", false),
        ("%10:i32x = Select %3, %2, %0; USE %10 if %3", true),
        ("Write w0, %2 if 0x1:i1; Write w0, %0 if %3; %10:i32x = Read w0; USE %10 if %3", false),
        (
            "Write w0, %2 if 0x1:i1; Write w0, %0 if %3; %10:i32x = Read w0; %11:i32 = ReadLane %10, 0x1:i32; USE %11 if %3",
            true,
        ),
        (
            "Store(Private, 4 bytes) 0x0:i32, %2 if %3; %10:i32x = Load(Private, 4 bytes) 0x0:i32 if 0x1:i1; USE %10 if %4",
            false,
        ),
        (
            "Store(Private, 4 bytes) 0x0:i32, %2 if %3; %10:i32x = Load(Private, 4 bytes) 0x0:i32 if 0x1:i1; USE %10 if %3",
            true,
        ),
        // A test for a value that the load does not see in this run.
        ("%10:i1x = Cmp(Eq) %2, 0x7:i32; USE %0 if %10", true),
        ("%10:i1x = Cmp(Eq) %2, 0x7:i32; %11:i1x = And %10, %5; USE %0 if %11", false),
    ] {
        assert_eq!(racing_load_is_reported(body), is_race, "{body}");
    }
}

#[test]
fn a_race_is_still_found_after_old_accesses_have_been_forgotten() {
    let mut rig = Rig::new(1);
    (rig.groups, rig.options.check_races) = (300_000, true);
    let outcome = rig.run(&mut [&mut [0u64]], |b, _| {
        let (group, data) = (b.builtin(Builtin::GroupId(0)), rig::buffer(b, 0));
        let [first, last] = [1, 299_999].map(|which| b.op_imm(Op::Cmp(IntCmp::Eq), group, which));
        let either = b.or(first, last);
        rig::store(b, data, group, either);
    });
    let groups = outcome.findings.iter().map(|race| (race.other.as_ref().unwrap().group[0], race.actor.group[0]));
    assert_eq!(Vec::from_iter(groups), [(1, 299_999)]);
}

#[test]
fn a_barrier_orders_the_waves_of_one_group_only() {
    let acts: [&[Act]; 2] = [&[Act::Write(1), Act::Barrier], &[Act::Barrier, Act::Read]];
    assert!(!races(Builtin::WaveIndex, true, acts));
    assert!(races(Builtin::GroupId(0), true, acts));
}

#[test]
fn a_plain_read_races_with_an_atomic_only_where_it_cannot_be_an_atomic_load() {
    let acts: [&[Act]; 2] = [&[Act::AddToData], &[Act::Read]];
    assert!(races(Builtin::GroupId(0), false, acts));
    assert!(!races(Builtin::GroupId(0), true, acts));
}

#[test]
fn a_function_must_restore_what_it_promises_to_preserve() {
    for flips in [1, 2] {
        let mut rig = Rig::new(32);
        let saved = rig.register(Ty::I32, Shape::Lanes);
        let outcome = rig.run::<u8>(&mut [], move |b, entry| {
            if entry.kind != EntryKind::Call {
                return (0..2).for_each(|_| call(b, FUNCTION));
            }
            b.preserve(saved);
            for _ in 0..flips {
                let (old, bits) = (b.read(saved), b.i32(1 << 9));
                let (new, mask) = (b.not(old), b.bits_to_mask(bits));
                b.write_masked(saved, new, mask);
            }
        });
        let found: Vec<_> = outcome.findings.iter().map(|finding| (finding.kind, finding.actor.lane)).collect();
        assert_eq!(found, Vec::from_iter((flips == 1).then_some((FindingKind::AbiViolation, 9))));
    }
}

#[test]
fn a_store_in_flight_at_a_barrier_is_a_missing_wait_when_another_wave_reads_it() {
    for landed in [0, 1] {
        let mut rig = Rig::new(32);
        rig.group_size = 64;
        let outcome = rig.run::<u8>(&mut [], move |b, _| {
            let (access, zero, one, all) = (Access::new(Space::Shared, 4), b.i32(0), b.i32(1), b.bool(true));
            let (after, landed) = (only(b, Builtin::WaveIndex, 0), b.i32(landed));
            b.store(access, zero, &[one], all);
            b.store_in_flight(access, zero, one, all);
            b.stores_landed(landed);
            go_on(b, after);
            barrier(b, Rendezvous::ArriveAndWait, None);
            b.load(access, zero, all);
        });
        assert_eq!(rig::kinds(&outcome), Vec::from_iter((landed == 0).then_some(FindingKind::MissingWait)));
    }
}

#[test]
fn each_source_of_garbage_is_never_zero_and_changes_alone() {
    let sample = |change: Option<GarbageSource>| {
        let (mut rig, mut output) = (Rig::new(1), [0u32; 4]);
        rig.options.garbage = change.map_or(rig.options.garbage, |source| rig.options.garbage.inverted(source));
        let unset = rig.register(Ty::I32, Shape::Lanes);
        rig.run(&mut [&mut output], move |b, _| {
            let (zero, all, address) = (b.i32(0), b.bool(true), rig::buffer(b, 0));
            let [shared, private] =
                [Space::Shared, Space::Private].map(|space| b.load(Access::new(space, 4), zero, all)[0]);
            let words = [b.read(unset), shared, private, b.garbage(Ty::I32, Shape::Lanes)];
            b.store(Access::new(Space::Global, 16), address, &words, all);
        });
        output
    };
    let plain = sample(None);
    assert!(!bytemuck::bytes_of(&plain).contains(&0));
    for (index, &source) in GarbageSource::ALL[..4].iter().enumerate() {
        let mut wanted = plain;
        wanted[index] = !wanted[index];
        assert_eq!(sample(Some(source)), wanted);
    }
}

#[test]
fn a_trace_follows_a_value_through_registers_and_memory() {
    let mut rig = Rig::new(32);
    rig.options.trace = Some(TraceFocus { lane: Some(5), ..TraceFocus::default() });
    let [first, second] = [(); 2].map(|()| rig.register(Ty::I32, Shape::Lanes));
    let outcome = rig.run::<u8>(&mut [], move |b, _| {
        let (access, zero, all) = (Access::new(Space::Private, 4), b.i32(0), b.bool(true));
        b.begin(Origin(10));
        let lane = b.builtin(Builtin::LaneId);
        let tripled = b.op_imm(Op::Mul, lane, 3);
        b.write(first, tripled);
        b.begin(Origin(11));
        let value = b.read(first);
        b.store(access, zero, &[value], all);
        b.begin(Origin(12));
        let words = b.load(access, zero, all);
        b.write(second, words[0]);
    });
    let steps: Vec<_> = outcome
        .trace
        .iter()
        .map(|step| (step.origin.0, &step.values[0].name[..], &step.values[0].lanes[..], &step.inputs[..]))
        .collect();
    let fifteen = &[(Some(5), 15)][..];
    assert_eq!(steps, [(10, "r0", fifteen, &[][..]), (11, "stored", fifteen, &[0]), (12, "r1", fifteen, &[1])]);
}

#[test]
fn the_idle_lanes_of_a_partial_wave_keep_their_garbage() {
    let mut rig = Rig::new(32);
    rig.group_size = 20;
    let (exec, data) = (rig.register(Ty::I64, Shape::Uniform), rig.register(Ty::I32, Shape::Lanes));
    let mut out = [0u64; 32];
    rig.run(&mut [&mut out], move |b, _| {
        let live = b.builtin(Builtin::LiveLanes);
        let (bits, next) = (b.mask_to_bits(live), b.new_block());
        b.write(exec, bits);
        b.jump(next);
        b.switch_to(next);
        let (bits, zero, all, lane) = (b.read(exec), b.i32(0), b.bool(true), b.builtin(Builtin::LaneId));
        let mask = b.bits_to_mask(bits);
        b.write_masked(data, zero, mask);
        let (address, seen) = (rig::element(b, 0, lane), b.read(data));
        b.store(Access::new(Space::Global, 4), address, &[seen], all);
    });
    assert_eq!(out.map(|word| word == 0), std::array::from_fn(|lane| lane < 20));
}
