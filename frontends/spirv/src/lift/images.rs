//! Storage images, texel buffers and fetches. An image is rows of texels in a buffer, with one level of detail.
//!
//! A descriptor may give the format, so texels are converted by routines that take it as an operand.

use smallvec::smallvec;
use spirv::{Dim, ImageOperands, Op as Spv};
use wavecheck_ir::{Access, Descriptor, Fault, FaultKind, IntCmp, Op, Routine, Space, Ty, Value};

use super::Lifter;
use crate::error::{Result, malformed, unsupported};
use crate::frame::contents;
use crate::parse::{Id, Inst};
use crate::pure::{self, Leaves};
use crate::texel::TexelFormat;
use crate::types::{Image, Role, Scalar};

/// What a descriptor says, with its defaults filled in.
struct View {
    image: Image,
    address: Value,
    format: Value,
    texel_bytes: Value,
    /// Width, height, depth and samples.
    extent: [Value; 4],
}

/// The accesses that move a texel: its least and greatest size for each, and their offset and size.
const PIECES: [(u64, u64, i64, u32); 5] = [(1, 1, 0, 1), (2, 2, 0, 2), (4, 16, 0, 4), (8, 16, 4, 4), (16, 16, 8, 8)];

impl Lifter<'_, '_> {
    pub(super) fn image_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        let first = inst.word(0)?;
        match inst.op {
            Spv::Image | Spv::SampledImage => Ok(self.operand(first)?.leaves),
            Spv::ImageRead | Spv::ImageFetch => self.read_texel(inst),
            Spv::ImageWrite => self.write_texel(inst).map(|()| smallvec![]),
            Spv::ImageTexelPointer => {
                let (view, sample) =
                    (self.view(first, contents(self.module, first)?.role)?, self.operand(inst.word(2)?)?.integer()?);
                let mut place = self.coordinates(&view, inst.word(1)?)?;
                place[3] = self.b.resize(sample, Ty::I32);
                let (address, lanes) = self.texel(&view, place);
                let outside = self.b.and_not(self.mask, lanes);
                self.b.report(Fault::unsupported("a pointer to a texel outside its image"), outside);
                Ok(smallvec![address])
            }
            Spv::ImageQuerySamples => {
                let view = self.view_of_value(first)?;
                self.integer_result(inst, view.extent[3])
            }
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                let (view, ty) = (self.view_of_value(first)?, self.module.ty(inst.ty)?);
                inst.rest(1).iter().try_for_each(|&level| self.only_level_zero(level))?;
                let (mut extent, scalar) = (view.extent, ty.scalar()?);
                if view.image.dimensions == Dim::DimCube {
                    extent[2] = self.b.op_imm(Op::UDiv, extent[2], 6);
                }
                let sizes = extent[..3].iter().take(ty.leaf_count as usize);
                Ok(sizes.map(|&size| self.b.resize(size, scalar.ty())).collect())
            }
            op => Err(unsupported!(Opcode(op))),
        }
    }

    fn read_texel(&mut self, inst: &Inst) -> Result<Leaves> {
        let (ty, view) = (self.module.ty(inst.ty)?, self.view_of_value(inst.word(0)?)?);
        let (scalar, (address, lanes)) = (ty.scalar()?, self.texel_of(inst, &view, 2)?);
        self.check_numbers(&view, scalar);
        let zero = self.b.i32(0);
        let mut words = [zero; 4];
        for (least, most, offset, bytes) in PIECES {
            let mask = self.of_size(&view, least, most, lanes);
            let loaded = self.b.load(Access::new(Space::Global, bytes).at(offset), address, mask);
            for (word, loaded) in words[offset as usize / 4..].iter_mut().zip(loaded) {
                *word = self.b.select(mask, loaded, *word);
            }
        }
        let args = [view.format, self.b.pack(words[0], words[1]), self.b.pack(words[2], words[3])];
        // Robust access reads a texel of zeros. Otherwise what lies outside an image is undefined.
        let is_defined = if self.module.resources.is_robust { self.b.bool(true) } else { lanes };
        let component = |component| {
            let decode = move |[format, low, high, _]: [u64; 4]| {
                let texel = u128::from(high) << 64 | u128::from(low);
                TexelFormat::new(format).map_or(0, |format| format.decode(texel, component, scalar.format()))
            };
            let value = self.b.routine(Routine::new("a texel's component", scalar.ty(), decode), &args);
            pure::or_garbage(self.b, is_defined, value)
        };
        Ok((0..ty.leaves()?.len()).map(component).collect())
    }

    fn write_texel(&mut self, inst: &Inst) -> Result<()> {
        let (value, view) = (self.operand(inst.word(2)?)?, self.view_of_value(inst.word(0)?)?);
        let (scalar, (address, lanes)) = (value.ty.scalar()?, self.texel_of(inst, &view, 3)?);
        self.check_numbers(&view, scalar);
        let [low, high] = [0, 64].map(|shift| {
            let zero = self.b.i64(0);
            value.leaves.iter().enumerate().fold(zero, |sum, (component, &leaf)| {
                let encode = move |[format, value, ..]: [u64; 4]| {
                    let bits = TexelFormat::new(format).map_or(0, |it| it.encode(value, component, scalar.format()));
                    (bits >> shift) as u64
                };
                let bits = self.b.routine(Routine::new("a texel's bits", Ty::I64, encode), &[view.format, leaf]);
                self.b.or(sum, bits)
            })
        });
        let words = [self.b.low(low), self.b.high(low), self.b.low(high), self.b.high(high)];
        for (least, most, offset, bytes) in PIECES {
            let (access, mask) =
                (Access::new(Space::Global, bytes).at(offset), self.of_size(&view, least, most, lanes));
            self.b.store(access, address, &words[offset as usize / 4..][..access.words()], mask);
        }
        Ok(())
    }

    fn of_size(&mut self, view: &View, least: u64, most: u64, lanes: Value) -> Value {
        let above = self.b.op_imm(Op::Sub, view.texel_bytes, least);
        let fits = self.b.op_imm(Op::Cmp(IntCmp::ULe), above, most - least);
        self.b.and(lanes, fits)
    }

    fn check_numbers(&mut self, view: &View, scalar: Scalar) {
        let differs = move |[format, ..]: [u64; 4]| {
            TexelFormat::new(format).is_some_and(|it| it.holds_floats() != scalar.format().is_some()).into()
        };
        let differs = self.b.routine(Routine::new("a format's kind", Ty::I8, differs), &[view.format]);
        let differs = self.b.resize(differs, Ty::I1);
        let lanes = self.b.and(self.mask, differs);
        self.b.report(Fault::unsupported("an image of floats that is used for integers, or the reverse"), lanes);
    }

    fn view_of_value(&mut self, id: Id) -> Result<View> {
        self.view(id, self.module.type_of(id)?.role)
    }

    fn view(&mut self, id: Id, role: Role) -> Result<View> {
        let Role::Handle(Some(image)) = role else { return Err(malformed!(WrongKind { id, wanted: "an image" })) };
        let handle = self.operand(id)?.single()?;
        let words = self.b.load(Access::new(Space::Global, Descriptor::BYTES), handle, self.mask);
        let declared = self.b.i32(image.format);
        let format = self.or_default(words[7], declared);
        let size = |[format, ..]: [u64; 4]| TexelFormat::new(format).map_or(0, TexelFormat::bytes);
        let texel_bytes = self.b.routine(Routine::new("a texel's size", Ty::I32, size), &[format]);
        let is_unknown = self.b.op_imm(Op::Cmp(IntCmp::Eq), texel_bytes, 0);
        let lanes = self.b.and(self.mask, is_unknown);
        self.b.report(Fault::unsupported("an image whose format neither the shader nor its descriptor gives"), lanes);
        let (row, one) = (self.b.op(Op::UDiv, &[words[2], texel_bytes]), self.b.i32(1));
        let extent =
            [(3, row), (4, one), (5, one), (6, one)].map(|(word, default)| self.or_default(words[word], default));
        Ok(View { image, address: self.b.pack(words[0], words[1]), format, texel_bytes, extent })
    }

    fn or_default(&mut self, word: Value, default: Value) -> Value {
        let is_unset = self.b.op_imm(Op::Cmp(IntCmp::Eq), word, 0);
        self.b.select(is_unset, default, word)
    }

    fn only_level_zero(&mut self, level: Id) -> Result<()> {
        let level = self.operand(level)?.integer()?;
        let is_other = self.b.op_imm(Op::Cmp(IntCmp::Ne), level, 0);
        let lanes = self.b.and(self.mask, is_other);
        self.b.report(Fault::unsupported("a level of detail other than 0"), lanes);
        Ok(())
    }

    /// Those that the image has, as `I32`s, and then zeros. The fourth is the sample.
    fn coordinates(&mut self, view: &View, id: Id) -> Result<[Value; 4]> {
        let count = match view.image.dimensions {
            Dim::Dim1D | Dim::DimBuffer => 1 + usize::from(view.image.is_arrayed),
            Dim::Dim2D | Dim::DimRect => 2 + usize::from(view.image.is_arrayed),
            Dim::Dim3D | Dim::DimCube => 3,
            other => return Err(unsupported!("an image of the kind {other:?}")),
        };
        let (given, mut place) = (self.operand(id)?, [self.b.i32(0); 4]);
        if !matches!(given.ty.scalar()?, Scalar::Int(_)) {
            return Err(malformed!("its coordinates are no integers"));
        }
        place.iter_mut().zip(given.leaves).take(count).for_each(|(to, leaf)| *to = self.b.resize_signed(leaf, Ty::I32));
        Ok(place)
    }

    /// The texel that an instruction names. Its optional operands start at number `optional`.
    fn texel_of(&mut self, inst: &Inst, view: &View, optional: usize) -> Result<(Value, Value)> {
        type Mask = ImageOperands;
        let (mut place, mut ids) = (self.coordinates(view, inst.word(1)?)?, inst.rest(optional + 1).iter().copied());
        let mut next = || ids.next().ok_or_else(|| malformed!("an image operand is missing"));
        let mask = inst.operands.get(optional).copied().unwrap_or(0);
        let hints =
            Mask::NON_PRIVATE_TEXEL | Mask::VOLATILE_TEXEL | Mask::SIGN_EXTEND | Mask::ZERO_EXTEND | Mask::NONTEMPORAL;
        for operand in (0..32).map(|bit| Mask::from_bits_retain(mask & 1 << bit)).filter(|&it| !hints.contains(it)) {
            match operand {
                Mask::LOD => self.only_level_zero(next()?)?,
                Mask::CONST_OFFSET | Mask::OFFSET => {
                    let offset = self.coordinates(view, next()?)?;
                    place = std::array::from_fn(|axis| self.b.add(place[axis], offset[axis]));
                }
                Mask::SAMPLE => {
                    let sample = self.operand(next()?)?.integer()?;
                    place[3] = self.b.resize_signed(sample, Ty::I32);
                }
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => _ = next()?,
                other => return Err(unsupported!("the image operand {other:?}")),
            }
        }
        Ok(self.texel(view, place))
    }

    /// A texel's address, and the running lanes in which it exists. Vulkan drops a write outside an image, but a texel
    /// buffer is a buffer.
    fn texel(&mut self, view: &View, place: [Value; 4]) -> (Value, Value) {
        let (mut index, mut lanes) = (self.b.i64(0), self.mask);
        for axis in [2, 1, 0, 3] {
            let inside = self.b.cmp(IntCmp::ULt, place[axis], view.extent[axis]);
            let [size, at] = [view.extent[axis], place[axis]].map(|word| self.b.resize(word, Ty::I64));
            (index, lanes) = (self.b.op(Op::MulAdd, &[index, size, at]), self.b.and(lanes, inside));
        }
        if view.image.dimensions == Dim::DimBuffer && !self.module.resources.is_robust {
            let outside = self.b.and_not(self.mask, lanes);
            self.b.report(Fault::new(FaultKind::OutOfBounds, "accesses a texel outside its buffer"), outside);
        }
        let bytes = self.b.resize(view.texel_bytes, Ty::I64);
        (self.b.op(Op::MulAdd, &[index, bytes, view.address]), lanes)
    }
}
