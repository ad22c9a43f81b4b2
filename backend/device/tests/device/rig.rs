//! A frontend whose programs are closures, and seeded inputs for them.

use std::cell::RefCell;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wavecheck_device::{Argument, Device, Error, FindingKind, Images, InstructionSet, Launch, Options, Outcome};
use wavecheck_ir::layout::AddressMap;
use wavecheck_ir::*;

type Body = dyn Fn(&mut Builder, Entry) + Send + Sync;

pub struct Rig {
    pub info: ProgramInfo,
    pub options: Options,
    pub groups: u32,
    pub group_size: u32,
    pub lockstep: bool,
    pub images: Images,
    /// The kernel, in place of what a body builds.
    pub function: Option<Function>,
    /// For each buffer of the last run, the offsets of the bytes that it wrote.
    pub written: RefCell<Vec<Vec<usize>>>,
}

struct Closure {
    info: ProgramInfo,
    lockstep: bool,
    body: Box<Body>,
    function: Option<Function>,
}

/// The one address, besides the kernel, that holds code.
pub const FUNCTION: u64 = AddressMap::WIDE.image.start;

impl Rig {
    /// One group of one wave, with 1 KiB of shared memory and 64 bytes of private memory.
    pub fn new(wave_size: u32) -> Rig {
        let kernel = Kernel {
            name: "test".into(),
            is_entry_point: true,
            params: Vec::new(),
            argument_bytes: 64,
            wave_size,
            shared_bytes: 1024,
            private_bytes: 64,
            dynamic_stack: false,
            max_group_size: None,
            required_group_size: None,
            details: Vec::new(),
        };
        let info = ProgramInfo {
            target: "test".into(),
            details: Vec::new(),
            map: AddressMap::WIDE,
            registers: Registers::default(),
            kernels: vec![kernel],
            segments: Vec::new(),
            function_tables: Vec::new(),
            warnings: Vec::new(),
        };
        Rig {
            info,
            options: Options::default(),
            groups: 1,
            group_size: wave_size,
            lockstep: true,
            images: Images::default(),
            function: None,
            written: RefCell::default(),
        }
    }

    pub fn register(&mut self, ty: Ty, shape: Shape) -> Reg {
        let name = format!("r{}", self.info.registers.all().len());
        self.info.registers.declare(name, ty, shape)
    }

    /// Launches `body`, which gets the buffers through [`buffer`], and updates them.
    pub fn run<T: bytemuck::Pod>(
        &self,
        buffers: &mut [&mut [T]],
        body: impl Fn(&mut Builder, Entry) + Send + Sync + 'static,
    ) -> Outcome {
        self.try_run(buffers, body).unwrap()
    }

    pub fn try_run<T: bytemuck::Pod>(
        &self,
        buffers: &mut [&mut [T]],
        body: impl Fn(&mut Builder, Entry) + Send + Sync + 'static,
    ) -> Result<Outcome, Error> {
        let mut info = self.info.clone();
        let param =
            |index| Param { name: None, type_name: None, kind: ParamKind::Pointer, offset: 8 * index, bytes: 8 };
        info.kernels[0].params = (0..buffers.len() as u32).map(param).collect();
        let program = Closure { info, lockstep: self.lockstep, body: Box::new(body), function: self.function.clone() };
        let mut device = Device::new(Arc::new(program), self.options.clone()).unwrap();
        let ids: Vec<_> =
            buffers.iter().map(|data| device.allocate("data", bytemuck::cast_slice(data).to_vec()).unwrap()).collect();
        let launch = Launch {
            kernel: 0,
            grid: [self.groups, 1, 1],
            group: [self.group_size, 1, 1],
            offset: [0; 3],
            dimensions: 1,
            dynamic_shared_bytes: 0,
            cluster: None,
            arguments: ids.iter().map(|&id| Argument::Buffer(id)).collect(),
        };
        let outcome = device.launch_with(&launch, &self.images)?;
        let written = |&id| (0..device.contents(id).len()).filter(|&at| device.written(id).any(at..at + 1)).collect();
        self.written.replace(ids.iter().map(written).collect());
        for (data, id) in buffers.iter_mut().zip(ids) {
            bytemuck::cast_slice_mut(data).copy_from_slice(device.contents(id));
        }
        Ok(outcome)
    }
}

impl Program for Closure {
    fn info(&self) -> &ProgramInfo {
        &self.info
    }

    fn lift(&self, entry: Entry) -> Result<Function, LiftError> {
        if !matches!(entry.kind, EntryKind::Kernel(_)) && entry.address != FUNCTION {
            return Err(LiftError::NotCode("nothing is there".into()));
        }
        let mut b = Builder::new("test", entry.wave_size, &self.info.registers);
        (self.body)(&mut b, entry);
        b.terminate(Terminator::Return);
        Ok(self.function.clone().unwrap_or_else(|| b.finish()))
    }

    fn may_use_global_atomics(&self) -> bool {
        false
    }

    fn is_lockstep(&self) -> bool {
        self.lockstep
    }

    fn describe(&self, origin: Origin) -> Location {
        Location { address: origin.0.to_string(), ..Location::default() }
    }

    fn disassemble(&self) -> String {
        String::new()
    }

    fn functions(&self) -> Vec<Entry> {
        Vec::new()
    }
}

/// The address of the launch's `index`th buffer.
pub fn buffer(b: &mut Builder, index: u64) -> Value {
    let (address, all) = (b.i64(AddressMap::WIDE.arguments + 8 * index), b.bool(true));
    load(b, Ty::I64, address, all)
}

/// The address of an 8-byte element.
pub fn element(b: &mut Builder, buffer_index: u64, index: Value) -> Value {
    let (start, index) = (buffer(b, buffer_index), b.resize(index, Ty::I64));
    let offset = b.op_imm(Op::Shl, index, 3);
    b.add(start, offset)
}

/// The low bits of a global 8-byte element.
pub fn load(b: &mut Builder, ty: Ty, address: Value, mask: Value) -> Value {
    let words = b.load(Access::new(Space::Global, 8), address, mask);
    let whole = b.pack(words[0], words[1]);
    b.resize(whole, ty)
}

/// Stores a value, zero-extended, as a global 8-byte element.
pub fn store(b: &mut Builder, address: Value, value: Value, mask: Value) {
    let whole = b.resize(value, Ty::I64);
    let words = [b.low(whole), b.high(whole)];
    b.store(Access::new(Space::Global, 8), address, &words, mask);
}

pub fn kinds(outcome: &Outcome) -> Vec<FindingKind> {
    assert!(outcome.unsupported.is_none(), "{:?}", outcome.unsupported);
    outcome.findings.iter().map(|finding| finding.kind).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub fn instruction_sets() -> [InstructionSet; 2] {
    [InstructionSet::BASELINE, InstructionSet::best()]
}

/// Full, nearly empty and ragged masks.
pub fn masks() -> impl Strategy<Value = u64> {
    prop_oneof![
        Just(u64::MAX),
        any::<u64>(),
        (0..64).prop_map(|lane| 1u64 << lane),
        (0..64).prop_map(|lanes| u64::MAX >> lanes)
    ]
}

/// Bits that lean on the edges of a type, read as an integer or as a float.
pub fn edgy(ty: Ty) -> impl Strategy<Value = u64> {
    let fraction_bits = match ty {
        Ty::I64 => 52,
        Ty::I32 => 23,
        _ => 10 % ty.bits(),
    };
    let top = (ty.sign_bit() - 1) >> fraction_bits;
    let exponent =
        prop_oneof![0..=2u64, top.saturating_sub(2)..=top, (top / 2).saturating_sub(26)..=top / 2 + 66, 0..=top];
    let fraction = prop_oneof![Just(0), Just(u64::MAX), (0..52).prop_map(|bit| 1u64 << bit), any::<u64>()];
    let float = (any::<bool>(), exponent, fraction).prop_map(move |(negative, exponent, fraction)| {
        (u64::from(negative) * ty.sign_bit()) | exponent << fraction_bits | fraction & ((1 << fraction_bits) - 1)
    });
    let near_power =
        (0..=ty.bits(), -2..=2i64).prop_map(|(bit, step)| 1u64.unbounded_shl(bit).wrapping_add_signed(step));
    prop_oneof![3 => float, 2 => near_power, 1 => (-70..70i64).prop_map(|small| small as u64), 1 => any::<u64>()]
        .prop_map(move |bits| bits & ty.ones())
}
