//! What a step can see of its work-item and its launch.

use std::rc::Rc;

use crate::memory::{Memory, Port};
use crate::shape::{Element, Shape};
use crate::stop::Result;
use crate::values::integer;
use crate::values::scalar::{Row, Scalar};
use crate::{Geometry, Region};

/// Variadic arguments lie one after another, each on a boundary of this many bytes, as on AMDGPU.
pub const VARIADIC_ALIGN: u64 = 4;

pub struct Context<'a> {
    pub port: Port<'a>,
    pub group: &'a Surroundings,
    /// The work-item's live `alloca`s, oldest first.
    pub stack: &'a mut Vec<u32>,
    /// The variadic arguments of the current call.
    pub variadic: &'a Scalar,
    pub saw_waves: &'a mut bool,
}

/// What the work-items of a group have in common.
#[derive(Clone)]
pub struct Surroundings {
    pub geometry: Geometry,
    pub id: [u32; 3],
    pub wave_size: u32,
    /// Pointers to AMDGPU's dispatch packet, and to its hidden arguments.
    pub dispatch: Scalar,
    pub hidden: Scalar,
}

/// A number that says where a work-item is. Those before [`Id::Dimensions`] have a value for each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Local,
    Group,
    Global,
    GroupSize,
    Groups,
    GlobalSize,
    Offset,
    Dimensions,
    LocalLinear,
    GlobalLinear,
    Lane,
    Wave,
    Waves,
    WaveSize,
    /// How many work-items this wave has.
    Lanes,
}

impl Surroundings {
    pub fn items(&self) -> u32 {
        self.geometry.group.iter().product()
    }

    pub fn id(&self, id: Id, axis: u64, item: u32) -> u64 {
        let (Geometry { grid, group, offset, dimensions, .. }, width) = (self.geometry, self.wave_size);
        let along =
            |values: [u32; 3], otherwise| values.get(axis as usize).map_or(otherwise, |&value| u64::from(value));
        let of = |id, axis| self.id(id, axis, item);
        match id {
            Id::Local => along([item % group[0], item / group[0] % group[1], item / group[0] / group[1]], 0),
            Id::Group => along(self.id, 0),
            Id::Global => {
                (of(Id::Group, axis) * of(Id::GroupSize, axis) + of(Id::Local, axis)).wrapping_add(of(Id::Offset, axis))
            }
            Id::GroupSize => along(group, 1),
            Id::Groups => along(grid, 1),
            Id::GlobalSize => along(group, 1) * along(grid, 1),
            Id::Offset => offset.get(axis as usize).copied().unwrap_or(0),
            Id::Dimensions => dimensions.into(),
            Id::LocalLinear => item.into(),
            Id::GlobalLinear => (0..3).rev().fold(0, |above: u64, axis| {
                above
                    .wrapping_mul(of(Id::GlobalSize, axis))
                    .wrapping_add(of(Id::Global, axis).wrapping_sub(of(Id::Offset, axis)))
            }),
            Id::Lane => (item % width).into(),
            Id::Wave => (item / width).into(),
            Id::Waves => self.items().div_ceil(width).into(),
            Id::WaveSize => width.into(),
            Id::Lanes => (self.items() - item / width * width).min(width).into(),
        }
    }
}

impl Context<'_> {
    /// A context for a constant expression, which looks only at where objects are.
    pub fn outside_any_launch<T>(memory: &mut Memory, run: impl FnOnce(&mut Context) -> T) -> T {
        let geometry = Geometry { grid: [1; 3], group: [1; 3], offset: [0; 3], dimensions: 1, dynamic_shared_bytes: 0 };
        let group =
            &Surroundings { geometry, id: [0; 3], wave_size: 1, dispatch: Scalar::Poison, hidden: Scalar::Poison };
        let port = Port::unwatched(memory);
        run(&mut Context { port, group, stack: &mut Vec::new(), variadic: &Scalar::Poison, saw_waves: &mut false })
    }

    pub fn id(&mut self, id: Id, axis: u64) -> u64 {
        *self.saw_waves |= id >= Id::Lane;
        self.group.id(id, axis, self.port.actor.item.into())
    }

    /// Private memory that lasts until the current function returns.
    pub fn allocate(&mut self, name: &Rc<str>, size: u64, align: u64) -> Result<Scalar> {
        let pointer = self.port.memory.allocate(name, Region::Private, size, align)?;
        self.stack.push(pointer.object);
        Ok(Scalar::Pointer(pointer))
    }

    /// A `va_list` is one flat pointer.
    pub fn list_shape(&self) -> (u32, Shape) {
        let space = if self.port.memory.dialect.is_amdgpu { 0 } else { 4 };
        (space, Shape::row(Element::Pointer { space, bits: 64 }, 1))
    }

    pub fn next_variadic(&mut self, list: &Scalar, space: u32, shape: &Shape) -> Result<Row> {
        let (flat, pointer) = self.list_shape();
        let next = self.port.load(list, space, &pointer, 1)?.remove(0);
        let size = Scalar::Known(shape.bytes.next_multiple_of(VARIADIC_ALIGN));
        let after = integer::offset(64, &next, &size);
        self.port.store(list, space, &pointer, 1, &[after])?;
        self.port.load(&next, flat, shape, 1)
    }
}
