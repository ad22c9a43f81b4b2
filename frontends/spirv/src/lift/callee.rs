//! The kernel that calls a function which is none, as [`wavecheck_ir::callee`] describes.
//!
//! A pointer in a record has the bits that it would have in memory: its generic address.

use smallvec::smallvec;
use wavecheck_ir::callee::{Callee, Element, Extension, Passed};
use wavecheck_ir::{Builtin, Fault, IntCmp, Op, Space, Terminator, Ty, Value};

use super::Lifter;
use super::memory::Address;
use crate::error::{Result, unsupported};
use crate::float::Format;
use crate::frame::contents;
use crate::parse::Inst;
use crate::pure::{self, Leaves};
use crate::types::{Kind, Leaf, Scalar, Type};

/// Where one leaf of a value is in its record.
struct Field {
    /// Whole words.
    words: Leaf,
    /// How many of their bits the source's type has, and the type that the module has for them.
    bits: u32,
    scalar: Scalar,
}

impl<'p> Lifter<'p, '_> {
    pub(super) fn call_from_records(&mut self, callee: &'p Callee) -> Result<()> {
        let result = fields(&callee.result, &self.function.result).ok_or_else(|| other_type("the result"))?;
        if callee.params.len() != self.function.parameters.len() {
            return Err(other_type("the list of parameters"));
        }
        // The rest of the lifter counts on a lane that runs.
        let (callers, [call, done]) = (self.callers(), [(); 2].map(|()| self.b.new_block()));
        let any = self.b.any(callers);
        self.b.branch(any, call, done);
        self.b.switch_to(done);
        self.b.terminate(Terminator::Return);
        self.b.switch_to(call);

        self.mask = self.callers();
        self.run(|lifter| {
            let params = (1..).zip(&callee.params).zip(&lifter.function.parameters);
            Ok(params.map(|((number, passed), inst)| lifter.recorded_argument(callee, number, passed, inst)).collect())
        })?;
        self.mask = self.callers();
        let (record, leaves) = (self.record(1, callee.result_bytes), self.receive(0, &self.function.result)?);
        for (field, leaf) in result.iter().zip(leaves) {
            let wide = self.b.resize(leaf, field.words.scalar.ty());
            let value = match callee.result.extension {
                Some(Extension::Sign) => pure::sign_extend(self.b, wide, field.bits),
                _ => pure::wrap(self.b, wide, field.bits),
            };
            self.store_leaves(record, &[field.words], &[value]);
        }
        Ok(())
    }

    fn kernel_argument(&mut self, index: u64, bits: u32) -> Value {
        let (block, running) = (self.b.i64(self.map.arguments), self.b.bool(true));
        let leaf = Leaf { scalar: Scalar::Int(bits), offset: 8 * index };
        let running = std::mem::replace(&mut self.mask, running);
        let value = self.load_leaves(Address::new(Space::Global, block), &[leaf])[0];
        self.mask = running;
        self.b.resize(value, Ty::I64)
    }

    fn callers(&mut self) -> Value {
        let (bits, live) = (self.kernel_argument(2, 64), self.b.builtin(Builtin::LiveLanes));
        let chosen = self.b.bits_to_mask(bits);
        self.b.and(chosen, live)
    }

    /// Each lane's own record in the buffer that an argument of the kernel points to.
    fn record(&mut self, argument: u64, bytes: u32) -> Address {
        let (buffer, lane) =
            (self.kernel_argument(argument, self.module.pointer_bits), self.b.builtin(Builtin::LaneId));
        self.advance(Address::new(Space::Global, buffer), lane, bytes.into())
    }

    fn recorded_argument(&mut self, callee: &Callee, number: usize, passed: &Passed, inst: &Inst) -> Result<Leaves> {
        let (ty, record) = (self.module.ty(inst.ty)?, self.record(0, callee.argument_bytes));
        let refusal = || other_type(&format!("parameter {number}"));
        if let Some(copied) = passed.by_value {
            if !self.module.decorations(inst.id).by_value || contents(self.module, inst.id)?.size > copied.bytes.into()
            {
                return Err(refusal());
            }
            let address = self.b.op_imm(Op::Add, record.value, copied.offset.into());
            return Ok(smallvec![self.b.resize(address, ty.scalar()?.ty())]);
        }
        let fields = fields(passed, ty).filter(|_| !self.module.needs_copy(inst.id)).ok_or_else(refusal)?;
        let leaf = |Field { words, bits, scalar }| {
            let mut value = self.load_leaves(record, &[words])[0];
            match passed.extension {
                _ if bits == scalar.bits() => {}
                Some(Extension::Sign) => value = pure::sign_extend(self.b, value, bits),
                Some(Extension::Zero) => {}
                // Either extension gives the same bits unless the value is negative.
                None => {
                    let is_negative = self.b.op_imm(Op::Cmp(IntCmp::UGe), value, 1 << (bits - 1));
                    let (wide, lanes) = (scalar.bits(), self.b.and(self.mask, is_negative));
                    let what =
                        format!("a negative i{bits} that is passed in {wide} bits, with no rule for the rest of them");
                    self.b.report(Fault::unsupported(what), lanes);
                }
            }
            let value = self.b.resize(value, scalar.ty());
            pure::wrap(self.b, value, scalar.bits())
        };
        Ok(fields.into_iter().map(leaf).collect())
    }
}

fn other_type(what: &str) -> crate::error::Error {
    unsupported!("a call in which {what} has another type in the module than in its source")
}

/// The place of each leaf of a `ty`, if that can hold what is passed.
fn fields(passed: &Passed, ty: &Type) -> Option<Vec<Field>> {
    let leaves = if matches!(ty.kind, Kind::Void) { Vec::new() } else { ty.leaves().ok()? };
    let (mut scalars, mut fields) = (leaves.iter().map(|leaf| leaf.scalar), Vec::new());
    for piece in &passed.pieces {
        for start in (0..piece.vector.unwrap_or(1)).map(|index| piece.offset + index * piece.element.bytes()) {
            for done in (0..piece.element.bits()).step_by(64) {
                let (bits, scalar) = ((piece.element.bits() - done).min(64), scalars.next()?);
                let fits = match (piece.element, scalar) {
                    // llc widens an integer to one of the usual widths.
                    (Element::Integer { .. }, Scalar::Bool | Scalar::Int(_)) => {
                        scalar.bits() >= bits && (scalar.bits() > 32) == (bits > 32)
                    }
                    (Element::Pointer { .. }, Scalar::Pointer(_, width)) => width == bits,
                    (Element::Half, Scalar::Float(Format::F16))
                    | (Element::BFloat, Scalar::Float(Format::BF16))
                    | (Element::Float, Scalar::Float(Format::F32))
                    | (Element::Double, Scalar::Float(Format::F64)) => true,
                    _ => false,
                };
                let words = Leaf { scalar: Scalar::Int(bits.next_multiple_of(32)), offset: (start + done / 8).into() };
                fields.push(fits.then_some(Field { words, bits, scalar })?);
            }
        }
    }
    scalars.next().is_none().then_some(fields)
}
