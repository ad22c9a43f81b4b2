//! The memory that compiled code works on.

use wavecheck_ir::{RegData, Shape, Ty, WaveRoutine};

/// The lanes that a plane has room for. A narrower wave uses the first of them.
pub const LANES: usize = 64;

/// How many words [`Context::garbage`] points at.
pub const GARBAGE_WORDS: usize = 1024;

pub const REMARK_SLOTS: usize = 1024;

/// The most operands that one instruction may pass to a handler.
pub(crate) const MAX_OPERANDS: usize = 256;

pub(crate) const PLANE_BYTES: u32 = size_of::<Plane>() as u32;

/// One 32-bit word for each lane. Narrower values are zero-extended, and an `I64` takes two planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Plane(pub [u32; LANES]);

impl Plane {
    pub const ZERO: Plane = Plane([0; LANES]);
}

pub static LANE_IDS: Plane = {
    let (mut ids, mut lane) = (Plane::ZERO, 0);
    while lane < LANES {
        ids.0[lane] = lane as u32;
        lane += 1;
    }
    ids
};

/// Where a set of registers lies in a run of planes.
#[derive(Clone, Debug)]
pub struct Layout {
    pub slots: Vec<Slot>,
    /// The length of the run.
    pub planes: usize,
}

/// Where one register lies. Registers of one type and shape that were declared in a row lie in a row.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// In bytes.
    pub offset: u32,
    pub ty: Ty,
    pub shape: Shape,
    /// Zero for a uniform value or a mask, which takes eight bytes, of which only those that its type needs count.
    pub planes: u32,
}

impl Layout {
    pub fn new(registers: &[RegData]) -> Layout {
        let planes_of = |data: &RegData| plane_count(data.ty, data.shape);
        let scalars = registers.iter().filter(|data| planes_of(data) == 0).count() as u32;
        let (mut next_scalar, mut next_plane) = (0, (scalars * 8).next_multiple_of(PLANE_BYTES));
        let place = |data: &RegData| {
            let planes = planes_of(data);
            let (next, bytes) =
                if planes == 0 { (&mut next_scalar, 8) } else { (&mut next_plane, planes * PLANE_BYTES) };
            let offset = std::mem::replace(next, *next + bytes);
            Slot { offset, ty: data.ty, shape: data.shape, planes }
        };
        let slots = registers.iter().map(place).collect();
        Layout { slots, planes: (next_plane / PLANE_BYTES) as usize }
    }
}

impl Slot {
    /// The 32-bit words that hold the register, counted from the start of the run.
    #[inline]
    pub fn words(&self) -> std::ops::Range<usize> {
        let start = self.offset as usize / 4;
        start..start + if self.planes == 0 { 2 } else { self.planes as usize * LANES }
    }
}

pub(crate) fn plane_count(ty: Ty, shape: Shape) -> u32 {
    match (shape, ty) {
        (Shape::Uniform, _) | (_, Ty::I1) => 0,
        (Shape::Lanes, Ty::I64) => 2,
        (Shape::Lanes, _) => 1,
    }
}

/// What compiled code and its handlers share. One host thread uses one for all of its waves.
#[repr(C)]
pub struct Context {
    /// Steps that the wave may still take. When it is negative at a loop's back edge, the code yields.
    pub budget: i64,
    /// The wave's clock when `budget` is zero.
    pub clock: i64,
    pub builtins: Builtins,
    /// Three planes, one for each axis.
    pub local_ids: *const Plane,
    /// [`GARBAGE_WORDS`] words.
    pub garbage: *const u32,
    /// What [`Runtime::fixed_block`](crate::Runtime::fixed_block) numbers.
    pub blocks: [Block; 2],
    /// How many blocks have been entered for the first time in this `epoch`, which starts from 1.
    pub new_blocks: u64,
    pub epoch: u64,
    /// For the runtime's handlers.
    pub host: *mut (),
    /// The operands of the terminator that ended the last run, with masks as bits.
    pub exit: [u64; 3],
    /// A handler's results and operands, two words for each. See [`crate::Site`].
    pub(crate) results: [[u64; 2]; WaveRoutine::MAX_RESULTS],
    pub(crate) operands: [[u64; 2]; MAX_OPERANDS],
    /// Set to 1 when the remark with that slot is reached.
    pub remarks: [u8; REMARK_SLOTS],
    pub(crate) temporaries: Vec<Plane>,
    /// Where interpreted code keeps what compiled code has in host registers.
    pub(crate) slots: Vec<u64>,
}

/// Guest memory that nothing writes during a launch, and that compiled code may read for itself.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Block {
    pub start: *const u8,
    pub bytes: u64,
}

/// The uniform [`Builtin`](wavecheck_ir::Builtin)s.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Builtins {
    pub live_lanes: u64,
    pub global_offset: [u64; 3],
    pub wave_index: u32,
    pub waves_per_group: u32,
    pub barrier_arrivals: u32,
    pub group_id: [u32; 3],
    pub group_count: [u32; 3],
    pub group_size: [u32; 3],
    pub work_dimensions: u32,
    pub private_bytes: u32,
    pub shared_bytes: u32,
}

impl Default for Context {
    fn default() -> Context {
        Context {
            budget: 0,
            clock: 0,
            builtins: Builtins::default(),
            local_ids: std::ptr::null(),
            garbage: std::ptr::null(),
            blocks: [Block { start: std::ptr::null(), bytes: 0 }; 2],
            new_blocks: 0,
            epoch: 1,
            host: std::ptr::null_mut(),
            exit: [0; 3],
            results: [[0; 2]; WaveRoutine::MAX_RESULTS],
            operands: [[0; 2]; MAX_OPERANDS],
            remarks: [0; REMARK_SLOTS],
            temporaries: Vec::new(),
            slots: Vec::new(),
        }
    }
}

// SAFETY: a plane is 256 bytes of `u32`s, with no padding.
unsafe impl bytemuck::Zeroable for Plane {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Plane {}
