//! Loads and stores of every size, space and pattern, against an array of bytes.

use proptest::prelude::*;
use wavecheck_device::FindingKind;
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::*;

use crate::rig::{self, Rig};

/// The size of the memory under test: all of shared memory, or a buffer that crosses a 4 GiB boundary.
const SIZE: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Memory {
    Buffer,
    Shared,
    Private,
}

#[derive(Clone, Debug)]
struct Pattern {
    bytes: u32,
    shift: u32,
    offset: i64,
    /// Lane `l` accesses `offset + bias + (indices[l] << shift)`.
    bias: i64,
    indices: Vec<i64>,
    mask: u64,
    is_generic: bool,
    is_narrow: bool,
}

fn patterns(size: i64) -> impl Strategy<Value = Pattern> {
    let sizes = prop::sample::select(&[1u32, 2, 4, 4, 8, 12, 16, 32][..]);
    (sizes, 0..3u32, -2..3i64, 0..2i64, rig::masks(), any::<[bool; 2]>()).prop_flat_map(
        move |(bytes, shift, offset, middle, mask, flags)| {
            let (offset, bias) = (4 * offset, middle * size / 2);
            let (least, most) = ((-offset - bias) >> shift, (size - i64::from(bytes) - offset - bias) >> shift);
            let step = i64::from(bytes >> shift);
            let indices = prop_oneof![
                (0..4i64).prop_map(move |start| (0..64).map(|lane| least + start + lane * step).collect()),
                (least - 1..=most + 1).prop_map(|index| vec![index; 64]),
                // Tiles: each eight lanes take a run or one place, which often ends at the edge or just past it.
                prop::collection::vec(
                    (prop_oneof![20 => least..=most, 4 => Just(most), 1 => Just(most + 1)], 0..2i64),
                    8
                )
                .prop_map(move |tiles| {
                    let tile = |&(last, rises): &(i64, i64)| (0..8).map(move |nth| last - (7 - nth) * step * rises);
                    tiles.iter().flat_map(tile).map(|index| index.max(least)).collect()
                }),
                prop::collection::vec(least..=most, 64),
                prop::collection::vec((least..=most).prop_map(|index| index & !3), 64),
                prop::collection::vec(prop_oneof![100 => least..=most, 1 => Just(most + 1), 1 => Just(least - 1)], 64),
            ];
            indices.prop_map(move |indices| Pattern {
                bytes,
                shift,
                offset,
                bias,
                indices,
                mask,
                is_generic: flags[0],
                is_narrow: flags[1],
            })
        },
    )
}

impl Pattern {
    /// The active lanes with their bytes, unless one is out of bounds.
    fn ranges(&self, size: usize, lanes: usize) -> Option<Vec<(usize, std::ops::Range<usize>)>> {
        let range = |lane: usize| {
            let start = usize::try_from(self.offset + self.bias + (self.indices[lane] << self.shift)).ok()?;
            (start + self.bytes as usize <= size).then(|| (lane, start..start + self.bytes as usize))
        };
        (0..lanes).filter(|lane| self.mask >> lane & 1 != 0).map(range).collect()
    }

    /// Whether a generic address is outside its aperture until the offset is added, which makes it a global one.
    fn leaves_aperture(&self) -> bool {
        self.is_generic && self.indices.iter().any(|index| self.bias + (index << self.shift) < 0)
    }

    fn build(&self, b: &mut Builder, memory: Memory, indices: u64) -> (Access, Value, Value) {
        let (all, lane, bits) = (b.bool(true), b.builtin(Builtin::LaneId), b.i64(self.mask));
        let (space, start) = match (memory, self.is_generic) {
            (Memory::Buffer, false) => (Space::Global, rig::buffer(b, 0)),
            (Memory::Buffer, true) => (Space::Generic, rig::buffer(b, 0)),
            (Memory::Shared, false) => (Space::Shared, b.i32(0)),
            (Memory::Shared, true) => (Space::Generic, b.i64(AddressMap::WIDE.shared_aperture)),
            (Memory::Private, false) => (Space::Private, b.i32(0)),
            (Memory::Private, true) => (Space::Generic, b.i64(AddressMap::WIDE.private_aperture)),
        };
        let address = rig::element(b, indices, lane);
        let index = rig::load(b, if self.is_narrow { Ty::I32 } else { Ty::I64 }, address, all);
        let (base, index) = (b.op_imm(Op::Add, start, self.bias as u64), b.resize_signed(index, space.address_type()));
        let scaled = b.op_imm(Op::Shl, index, self.shift.into());
        (Access::new(space, self.bytes).at(self.offset), b.add(base, scaled), b.bits_to_mask(bits))
    }
}

fn stored_word(lane: usize, word: usize) -> u32 {
    (lane as u32).wrapping_mul(0x0101_0305).wrapping_add(0x8040_2011 + 77 * word as u32)
}

fn cases() -> impl Strategy<Value = (Memory, Pattern, Pattern)> {
    prop::sample::select(&[Memory::Buffer, Memory::Shared, Memory::Private][..]).prop_flat_map(|memory| {
        let size = if memory == Memory::Private { 64 } else { SIZE as i64 };
        (Just(memory), patterns(size), patterns(size))
    })
}

proptest! {
    #![proptest_config(rig::seeded(2500))]

    #[test]
    fn a_store_and_a_load_act_as_on_an_array_of_bytes(
        (memory, store, load) in cases(),
        lanes in prop::sample::select(&[8usize, 32, 64][..]),
        set in prop::sample::select(rig::instruction_sets().to_vec()),
        is_watched in prop::bool::weighted(0.2),
    ) {
        prop_assume!(memory == Memory::Buffer || !store.leaves_aperture() && !load.leaves_aperture());
        let mut rig = Rig::new(lanes as u32);
        (rig.options.instruction_set, rig.options.watched_address) = (set, is_watched.then_some(0));
        let (size, copies) = if memory == Memory::Private { (64, lanes) } else { (SIZE, 1) };
        let mut model = vec![vec![0u8; size]; copies];
        let wanted = store.ranges(size, lanes).zip(load.ranges(size, lanes)).map(|(stores, loads)| {
            for (lane, range) in stores {
                range.zip((0..).flat_map(|word| stored_word(lane, word).to_le_bytes())).for_each(|(at, byte)| model[lane % copies][at] = byte);
            }
            let mut loaded = vec![0u8; 64 * 32];
            loads.into_iter().for_each(|(lane, range)| loaded[lane * 32..][..range.len()].copy_from_slice(&model[lane % copies][range]));
            loaded
        });

        let (mut data, mut output) = (vec![0i64; SIZE / 8], vec![0i64; 64 * 4]);
        let (mut store_indices, mut load_indices) = (store.indices.clone(), load.indices.clone());
        let outcome = rig.run(&mut [&mut data, &mut store_indices, &mut load_indices, &mut output], move |b, _| {
            let (all, zero, lane) = (b.bool(true), b.i32(0), b.builtin(Builtin::LaneId));
            for (space, size) in [(Space::Shared, SIZE as i64), (Space::Private, 64)] {
                (0..size).step_by(64).for_each(|offset| b.store(Access::new(space, 64).at(offset), zero, &[zero; 16], all));
            }
            let (access, address, mask) = store.build(b, memory, 1);
            let spread = b.op_imm(Op::Mul, lane, (stored_word(1, 0) - stored_word(0, 0)).into());
            let words: Vec<_> = (0..access.words()).map(|word| b.op_imm(Op::Add, spread, stored_word(0, word).into())).collect();
            b.store(access, address, &words, mask);
            let (access, address, mask) = load.build(b, memory, 2);
            let (words, row) = (b.load(access, address, mask), b.op_imm(Op::Shl, lane, 2));
            let address = rig::element(b, 3, row);
            b.store(Access::new(Space::Global, 4 * words.len() as u32), address, &words, mask);
        });
        match wanted {
            Some(loaded) => {
                prop_assert_eq!(rig::kinds(&outcome), []);
                prop_assert_eq!(bytemuck::cast_slice::<_, u8>(&output), loaded);
            }
            None => prop_assert_eq!(rig::kinds(&outcome), [FindingKind::OutOfBounds]),
        }
    }
}

#[test]
fn a_widened_load_may_finish_its_block_and_finds_garbage_there() {
    let run = |offset, overrun_block| {
        let mut data = [1u32, 2, 3];
        let outcome = Rig::new(32).run(&mut [&mut data], move |b, _| {
            let (address, all) = (rig::buffer(b, 0), b.bool(true));
            let words = b.load(Access { overrun_block, ..Access::new(Space::Global, 16).at(offset) }, address, all);
            b.store(Access::new(Space::Global, 8), address, &[words[2], words[3]], all);
        });
        (rig::kinds(&outcome), data)
    };
    let (findings, [third, past_the_end, _]) = run(0, 16);
    assert_eq!((findings, third), (vec![], 3));
    assert!(!past_the_end.to_le_bytes().contains(&0));
    assert_eq!(run(0, 0).0, [FindingKind::OutOfBounds]);
    assert_eq!(run(4, 16).0, [FindingKind::OutOfBounds]);
}

#[test]
fn a_fault_names_its_lane_and_its_buffer() {
    let outcome = Rig::new(64).run(&mut [&mut [0u64; 40]], |b, _| {
        b.begin(Origin(7));
        let (lane, all) = (b.builtin(Builtin::LaneId), b.bool(true));
        let address = rig::element(b, 0, lane);
        rig::store(b, address, lane, all);
    });
    let [finding] = &outcome.findings[..] else { panic!("{outcome:?}") };
    assert_eq!((finding.actor.lane, finding.actor.location.address.as_str()), (40, "7"));
    assert_eq!(finding.buffer.as_ref().map(|buffer| buffer.offset), Some(320));
}

#[test]
fn scratch_is_private_memory_interleaved_by_words() {
    let mut output = [0u64; 32];
    Rig::new(32).run(&mut [&mut output], |b, _| {
        let (lane, all, eight) = (b.builtin(Builtin::LaneId), b.bool(true), b.i32(8));
        b.store(Access::new(Space::Private, 4), eight, &[lane], all);
        let (wide, third_row) = (b.resize(lane, Ty::I64), b.i64(AddressMap::WIDE.scratch + 2 * 4 * 32));
        let offset = b.op_imm(Op::Shl, wide, 2);
        let address = b.add(third_row, offset);
        let (words, address) = (b.load(Access::new(Space::Global, 4), address, all), rig::element(b, 0, lane));
        rig::store(b, address, words[0], all);
    });
    assert!(output.into_iter().eq(0..32));
}

#[test]
fn atomics_lose_no_update_on_any_number_of_threads() {
    for threads in [None, Some(4.try_into().unwrap())] {
        let (mut rig, mut total) = (Rig::new(64), [0u64]);
        (rig.groups, rig.options.threads) = (3000, threads);
        rig.run(&mut [&mut total], |b, _| {
            let (address, three, all) = (rig::buffer(b, 0), b.i64(3), b.bool(true));
            b.atomic(Access::new(Space::Global, 8), Update::Op(Op::Add), address, &[three], all);
        });
        assert_eq!(total, [3000 * 64 * 3]);
    }
}

#[test]
fn only_the_bytes_that_lanes_store_to_count_as_written() {
    for (bytes, stride, lanes) in
        [(4, 4, u32::MAX), (4, 12, u32::MAX), (1, 3, 0xf0f1), (8, 8, 1 << 31), (2, 0, 6), (4, 4, 0)]
    {
        let rig = Rig::new(32);
        rig.run(&mut [&mut [0u8; 400]], move |b, _| {
            let (lane, start, zero, bits) = (b.builtin(Builtin::LaneId), rig::buffer(b, 0), b.i32(0), b.i32(lanes));
            let (offset, mask) = (b.op_imm(Op::Mul, lane, stride), b.bits_to_mask(bits));
            let offset = b.resize(offset, Ty::I64);
            let (address, access) = (b.add(start, offset), Access::new(Space::Global, bytes).at(5));
            b.load(Access::new(Space::Global, 4), start, mask);
            b.store(access, address, &vec![zero; access.words()], mask);
        });
        let starts = (0..32).filter(|lane| lanes >> lane & 1 != 0).map(|lane| 5 + lane * stride as usize);
        let mut expected: Vec<usize> = starts.flat_map(|start| start..start + bytes as usize).collect();
        expected.truncate(if stride == 0 { bytes as usize } else { usize::MAX });
        assert_eq!(rig.written.take(), [expected]);
    }
}

#[test]
fn preset_images_are_read_and_come_back_with_what_was_stored() {
    let mut rig = Rig::new(4);
    rig.group_size = 6;
    let private = |first: fn(u8) -> u8| (0..6).map(|item| vec![first(item), item, 9]).collect();
    rig.images = wavecheck_device::Images {
        shared_offset: 2001,
        shared: vec![40, 41],
        private_offset: 103,
        private: private(|_| 0),
    };
    let body = |b: &mut Builder, _| {
        let (byte, all) = (|space, offset| Access::new(space, 1).at(offset), b.bool(true));
        let zero = b.i32(0);
        let (common, own) =
            (b.load(byte(Space::Shared, 2001), zero, all)[0], b.load(byte(Space::Private, 104), zero, all)[0]);
        let sum = b.add(common, own);
        b.store(byte(Space::Private, 103), zero, &[sum], all);
        b.store(byte(Space::Shared, 2002), zero, &[zero], all);
    };
    let expected =
        wavecheck_device::Images { shared: vec![40, 0], private: private(|item| 40 + item), ..rig.images.clone() };
    assert_eq!(rig.run::<u8>(&mut [], body).images, expected);

    rig.groups = 2;
    let refusal = rig.try_run::<u8>(&mut [], body).unwrap_err().to_string();
    assert!(refusal.contains("2 work-groups with preset images"), "{refusal}");
}
