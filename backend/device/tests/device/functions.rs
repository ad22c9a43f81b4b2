//! Random functions of many blocks, through the passes and the JIT, against the interpreter on the function as it was
//! written. This covers what no single op shows: identities, computing in place, values that outlive their register,
//! lanes that are skipped, and addresses that are taken apart.

use proptest::prelude::*;
use wavecheck_ir::interpret::{Frame, Stop, World};
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::*;

use crate::ops::instances;
use crate::rig::{self, Rig};

/// Those of the wave, and then as many local ones. The first four lie in a row.
const REGISTERS: [&str; 11] = ["i32x", "i32x", "i32x", "i32x", "i64x", "i64x", "i16x", "i1x", "i1x", "i32", "i64"];
/// The bytes that random accesses may touch. Each register has 64 elements of 8 bytes after them.
const PLAYGROUND: u64 = 1024;
const ROUNDS: u32 = 24;

/// The numbers pick among what exists when the step is taken.
#[derive(Clone, Debug)]
enum Step {
    Op(usize, [usize; 3]),
    Constant(Ty, u64),
    Read(usize),
    Write(usize, [usize; 2]),
    AcrossLanes(u8, Ty, [usize; 3]),
    Indexed(bool, [usize; 3]),
    Access(u8, u32, [usize; 3]),
    /// Ends the block in one of several ways, with these targets.
    End(u8, [usize; 3]),
}

fn steps() -> impl Strategy<Value = Step> {
    let (recent, ty) = (|| prop_oneof![0..2usize, 0..8usize], || prop::sample::select(&Ty::ALL[..]));
    let three = move || [recent(), recent(), recent()];
    prop_oneof![
        16 => (0..10_000usize, three()).prop_map(|(op, operands)| Step::Op(op, operands)),
        3 => ty().prop_flat_map(|ty| rig::edgy(ty).prop_map(move |bits| Step::Constant(ty, bits))),
        10 => (0..2 * REGISTERS.len()).prop_map(Step::Read),
        10 => (0..2 * REGISTERS.len(), [recent(), recent()]).prop_map(|(register, ages)| Step::Write(register, ages)),
        3 => (0..5u8, ty(), three()).prop_map(|(kind, ty, ages)| Step::AcrossLanes(kind, ty, ages)),
        1 => (any::<bool>(), three()).prop_map(|(writes, ages)| Step::Indexed(writes, ages)),
        3 => (0..3u8, prop::sample::select(&[1, 2, 4, 8][..]), three()).prop_map(|(kind, bytes, ages)| Step::Access(kind, bytes, ages)),
        3 => (0..4u8, any::<[usize; 3]>()).prop_map(|(kind, targets)| Step::End(kind, targets)),
    ]
}

/// Writes the text form, so that no builder has a hand in what the interpreter runs.
#[derive(Default)]
struct Writer {
    lines: Vec<String>,
    /// The current block's values, with their types.
    values: Vec<(String, String)>,
}

impl Writer {
    /// A value that later steps do not see.
    fn hidden(&mut self, ty: &str, inst: String) -> String {
        let name = format!("%{}", self.lines.len());
        self.lines.push(format!("{name}:{ty} = {inst}"));
        name
    }

    fn define(&mut self, ty: &str, inst: String) {
        let name = self.hidden(ty, inst);
        self.values.push((name, ty.into()));
    }

    /// A value, and `x` if it is per-lane.
    fn pick(&self, ty: impl ToString, age: usize) -> (String, &'static str) {
        let ty = ty.to_string();
        let found = self.values.iter().rev().filter(|value| value.1.trim_end_matches('x') == ty).nth(age);
        found.map_or((format!("0x1:{ty}"), ""), |(name, ty)| (name.clone(), if ty.ends_with('x') { "x" } else { "" }))
    }

    fn uniform(&mut self, ty: &str, age: usize) -> String {
        match self.pick(ty, age) {
            (value, "") => value,
            (value, _) => self.hidden(ty, format!("ReadLane {value}, 0x1:i32")),
        }
    }

    fn write(&mut self, register: usize, value: &str, mask: &str) {
        let (name, ty) = named(register);
        let mask = if ty.ends_with('x') && ty != "i1x" { format!("if {mask}") } else { String::new() };
        self.lines.push(format!("Write {name}, {value} {mask}"));
    }

    /// The address of byte `offset << shift` of the buffer.
    fn address(&mut self, offset: &str, x: &str, shift: u32) -> String {
        let (ty, start) = (format!("i64{x}"), AddressMap::WIDE.place_buffer(0, None, buffer_bytes()));
        let wide = self.hidden(&ty, format!("ZeroExtend(I64) {offset}"));
        let scaled = self.hidden(&ty, format!("Shl {wide}, {shift:#x}:i32"));
        self.hidden(&ty, format!("Add {scaled}, {start:#x}:i64"))
    }

    /// The address of each lane's element for a register, and the two accesses of its words.
    fn slot(&mut self, register: usize) -> (String, [String; 2]) {
        let lane = self.hidden("i32x", "LaneId".into());
        let access = |word| format!("Global, 4 bytes, at {}", PLAYGROUND + 512 * register as u64 + word);
        (self.address(&lane, "x", 3), [0, 4].map(access))
    }

    fn start_registers(&mut self) {
        for register in 0..2 * REGISTERS.len() {
            let ((address, accesses), (_, ty)) = (self.slot(register), named(register));
            let [low, high] = accesses.map(|access| self.hidden("i32x", format!("Load({access}) {address} if 0x1:i1")));
            let (narrow, mut value) = (ty.trim_end_matches('x'), self.hidden("i64x", format!("Pack {low}, {high}")));
            if narrow != "i64" {
                value = self.hidden(&format!("{narrow}x"), format!("Truncate({}) {value}", narrow.to_uppercase()));
            }
            if narrow == ty {
                value = self.hidden(ty, format!("ReadLane {value}, 0x0:i32"));
            }
            self.write(register, &value, "0x1:i1");
        }
    }

    fn store_registers(&mut self) {
        for register in 0..2 * REGISTERS.len() {
            let ((address, accesses), (name, ty)) = (self.slot(register), named(register));
            let (x, mut value) = (if ty.ends_with('x') { "x" } else { "" }, self.hidden(ty, format!("Read {name}")));
            if !ty.starts_with("i64") {
                value = self.hidden(&format!("i64{x}"), format!("ZeroExtend(I64) {value}"));
            }
            for (access, half) in accesses.iter().zip(["Truncate(I32)", "High"]) {
                let word = self.hidden(&format!("i32{x}"), format!("{half} {value}"));
                self.lines.push(format!("Store({access}) {address}, {word} if 0x1:i1"));
            }
        }
    }

    fn take(&mut self, step: &Step, ops: &[(Op, meaning::Signature)]) {
        match *step {
            Step::Op(op, ages) => {
                let (op, signature) = ops[op % ops.len()];
                let (args, shapes): (Vec<_>, Vec<_>) =
                    signature.operands.iter().flatten().zip(ages).map(|(ty, age)| self.pick(ty, age)).unzip();
                self.define(
                    &format!("{}{}", signature.result, shapes.iter().max().unwrap()),
                    format!("{op:?} {}", args.join(", ")),
                );
            }
            Step::Constant(ty, bits) => self.values.push((format!("{bits:#x}:{ty}"), ty.to_string())),
            Step::Read(register) => self.define(named(register).1, format!("Read {}", named(register).0)),
            Step::Write(register, [value, mask]) => {
                let ty = named(register).1;
                let value =
                    ty.strip_suffix('x').map(|ty| self.pick(ty, value).0).unwrap_or_else(|| self.uniform(ty, value));
                self.write(register, &value, &self.pick("i1", mask).0);
            }
            Step::AcrossLanes(kind, ty, [value, other, mask]) => {
                let (ty, lane, mask) = (ty.max(Ty::I8), self.pick("i32", other).0, self.pick("i1", mask).0);
                let (value, lanes) = (self.pick(ty, value).0, format!("{ty}x"));
                match kind {
                    0 => {
                        let value = self.uniform(&ty.to_string(), other);
                        self.values.push((value, ty.to_string()));
                    }
                    1 => self.define(&lanes, format!("Shuffle {value}, {lane}")),
                    2 => self.define(&lanes, format!("Scatter {value}, {lane} if {mask}")),
                    3 => self.define(&lanes, format!("Scan Add, {value}, 0x0:{ty} if {mask}")),
                    _ => {
                        self.define("i64", format!("MaskToBits {mask}"));
                        let bits = self.uniform("i64", other);
                        self.define("i1x", format!("BitsToMask {bits}"));
                    }
                }
            }
            Step::Indexed(writes, [index, value, mask]) => {
                let (index, value, mask) =
                    (self.uniform("i32", index), self.pick("i32", value).0, self.pick("i1", mask).0);
                let index = self.hidden("i32", format!("URem {index}, 0x5:i32"));
                match writes {
                    true => self.lines.push(format!("WriteIndexed w0, 4, {value}, {index} if {mask}")),
                    false => self.define("i32x", format!("ReadIndexed w0, 4, {index}")),
                }
            }
            Step::Access(kind, bytes, [index, value, mask]) => {
                let ((index, x), value, mask) =
                    (self.pick("i32", index), self.pick("i32", value).0, self.pick("i1", mask).0);
                let index = self.hidden(&format!("i32{x}"), format!("And {index}, {:#x}:i32", PLAYGROUND / 8 - 1));
                let (address, small) = (self.address(&index, x, bytes.max(4).ilog2()), bytes.min(4));
                let words = vec![&*value; bytes.div_ceil(4) as usize].join(", ");
                let got = match kind {
                    0 => return self.lines.push(format!("Store(Global, {bytes} bytes) {address}, {words} if {mask}")),
                    1 => self.hidden(&format!("i32{x}"), format!("Load(Global, {small} bytes) {address} if {mask}")),
                    _ => self
                        .hidden("i32x", format!("Atomic(Global, 4 bytes, atomic) Add, {address}, {value} if {mask}")),
                };
                // The lanes that an access skips must not reach a result.
                self.write(bytes as usize % 4, &got, &mask);
            }
            Step::End(..) => {}
        }
    }
}

fn named(register: usize) -> (String, &'static str) {
    let (is_local, index) = (register >= REGISTERS.len(), register % REGISTERS.len());
    (format!("{}{index}", if is_local { 'l' } else { 'w' }), REGISTERS[index])
}

fn buffer_bytes() -> u64 {
    PLAYGROUND + 1024 * REGISTERS.len() as u64
}

/// Each random block comes after one that counts rounds, and goes to the last block when there have been enough.
fn function(steps: &[Step], wave_size: u32) -> String {
    // The ops that have identities, or that only rename planes, come up most.
    static OPS: std::sync::LazyLock<Vec<(Op, meaning::Signature)>> = std::sync::LazyLock::new(|| {
        use Op::*;
        let is_common = |op: &Op| {
            matches!(
                op,
                Add | Sub
                    | Mul
                    | And
                    | Or
                    | Xor
                    | Shl
                    | LShr
                    | AShr
                    | Select
                    | Pack
                    | High
                    | ZeroExtend(_)
                    | SignExtend(_)
                    | Truncate(_)
            )
        };
        // In a chain, these pass NaNs to each other in a way of their own.
        let is_chained = |op: &Op| matches!(op, FAdd | FMul | Fma | FSubPassing | FmaPassing | FMin | FMax | FCmp(_));
        let is_float = |op: &Op| format!("{op:?}").contains('F') && !is_chained(op);
        let weight = |(op, signature): &(Op, meaning::Signature)| match () {
            () if is_common(op) && signature.result >= Ty::I32 => 16,
            () if is_common(op) => 3,
            () => usize::from(!is_float(op)),
        };
        instances().into_iter().flat_map(|instance| std::iter::repeat_n(instance, weight(&instance))).collect()
    });
    let blocks: Vec<&[Step]> = steps.split_inclusive(|step| matches!(step, Step::End(..))).collect();
    let (mut w, count, rounds) = (Writer::default(), blocks.len(), format!("l{}", REGISTERS.len()));
    let gate = |number: usize| format!("block{}", 2 * (number % (count + 1)) + 1);
    w.lines.push(format!("function \"random\" {wave_size}\nregister {rounds} i32"));
    w.lines.extend((0..2 * REGISTERS.len()).map(named).map(|(name, ty)| format!("register {name} {ty}")));
    w.lines.push(format!("block0\nWrite {rounds}, 0x0:i32"));
    w.start_registers();
    w.lines.push(format!("Jump {}", gate(0)));
    for (number, steps) in blocks.into_iter().enumerate() {
        w.lines.push(gate(number));
        let done = w.hidden("i32", format!("Read {rounds}"));
        let (next, is_over) = (
            w.hidden("i32", format!("Add {done}, 0x1:i32")),
            w.hidden("i1", format!("Cmp(Eq) {done}, {ROUNDS:#x}:i32")),
        );
        w.lines.push(format!(
            "Write {rounds}, {next}\nBranch {}, block{1}, {is_over}\nblock{1}",
            gate(count),
            2 * number + 2
        ));
        w.values.clear();
        [0, 4, 7].map(|first| Step::Read(first + number % 2)).iter().chain(steps).for_each(|step| w.take(step, &OPS));
        let (next, condition, index) = (gate(number + 1), w.uniform("i1", 0), w.uniform("i32", 0));
        let index = w.hidden("i32", format!("And {index}, 0x3:i32"));
        w.lines.push(match steps.last() {
            Some(&Step::End(0, [target, ..])) => format!("Branch {}, {next}, {condition}", gate(target)),
            Some(&Step::End(1, targets)) => format!("Switch {}, {next}, {index}", targets.map(gate).join(", ")),
            Some(Step::End(2, _)) => format!("Barrier {next}, ArriveAndWait"),
            _ => format!("Jump {next}"),
        });
    }
    w.lines.push(gate(count));
    w.store_registers();
    w.lines.join("\n") + "\nExit"
}

struct Buffer(Vec<u8>);

impl World for Buffer {
    fn builtin(&mut self, _: Builtin, _: usize) -> u64 {
        unreachable!("the functions use only the lane's number")
    }

    fn garbage(&mut self) -> u64 {
        unreachable!("the functions use none")
    }

    fn memory(&mut self, access: &Access, address: u64, _: usize) -> Option<&mut [u8]> {
        let offset = address - AddressMap::WIDE.place_buffer(0, None, buffer_bytes()) + access.offset as u64;
        self.0.get_mut(offset as usize..)?.get_mut(..access.bytes as usize)
    }
}

proptest! {
    #![proptest_config(rig::seeded(600))]

    #[test]
    fn the_jit_leaves_memory_and_registers_as_the_interpreter_does(
        steps in prop::collection::vec(steps(), 1..200),
        seed: u64,
        wave_size in prop::sample::select(&[4u32, 32, 64][..]),
        simplifies: bool,
        // Hot from the start, compiled at the first barrier, and interpreted throughout.
        warm_up_steps in prop::sample::select(&[0, 1, u64::MAX][..]),
    ) {
        let text = function(&steps, wave_size);
        let (mut function, registers) = read(&text, &|_, _| None).unwrap();
        let mut data: Vec<u64> = (1..=buffer_bytes() / 8).map(|index| (seed ^ index).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)).collect();

        let (mut expected, mut wave) = (Buffer(bytemuck::cast_slice(&data).to_vec()), vec![[0; 64]; REGISTERS.len()]);
        let mut frame = Frame::new(&function, &registers);
        loop {
            match frame.run(&mut wave, &mut expected, 1000) {
                Stop::Left(Terminator::Exit, _) => break,
                stop => prop_assert!(matches!(stop, Stop::Left(Terminator::Barrier { .. }, _)), "{stop:?}"),
            }
        }

        if simplifies {
            Pass::SIMPLIFY.run(&mut function, &registers).unwrap();
        }
        let mut rig = Rig::new(wave_size);
        (rig.info.registers, rig.function) = (registers, Some(function));
        rig.options.warm_up_steps = warm_up_steps;
        prop_assert_eq!(rig::kinds(&rig.run(&mut [&mut data], |_, _| ())), []);
        let wrong = bytemuck::cast_slice::<u64, u8>(&data).iter().zip(&expected.0).position(|(got, wanted)| got != wanted);
        prop_assert!(wrong.is_none(), "byte {wrong:?} differs after\n{text}");
    }
}
