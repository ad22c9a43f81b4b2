//! Cooperative matrices. A subgroup deals out a matrix's elements row by row, one to each lane in turn.

use spirv::{CooperativeMatrixLayout as Layout, CooperativeMatrixOperands as Flags, Op as Spv};
use wavecheck_ir::{Builtin, Fault, IntCmp, Op, RemarkKind, Round, Ty, Value};

use super::Lifter;
use super::memory::Address;
use crate::constant::Evaluator;
use crate::error::{Result, malformed, unsupported};
use crate::float::Format;
use crate::parse::Inst;
use crate::pure::{self, Leaves, Operand};
use crate::types::{Leaf, Role, Scalar, Type};

/// Its rows and its columns.
fn shape(ty: &Type) -> Result<(u64, u64)> {
    match ty.supported().map(|()| ty.role)? {
        Role::Cooperative { rows, columns } => Ok((rows.into(), columns.into())),
        _ => Err(malformed!("a cooperative matrix is needed")),
    }
}

impl Lifter<'_, '_> {
    pub(super) fn cooperative_instruction(&mut self, inst: &Inst) -> Result<Leaves> {
        let size = self.module.subgroup_size;
        if size != self.entry.wave_size {
            return Err(unsupported!("cooperative matrices in a module with several sizes of subgroup"));
        }
        if inst.op == Spv::CooperativeMatrixLengthKHR {
            let ty = self.module.ty(inst.word(0)?)?;
            shape(ty)?;
            self.sees_wave_size(inst.name());
            let length = self.b.i64(ty.leaf_count);
            return self.integer_result(inst, length);
        }
        let running = self.b.mask_to_bits(self.mask);
        let is_partial = self.b.op_imm(Op::Cmp(IntCmp::Ne), running, u64::MAX >> (64 - size));
        let what = format!("Op{} in fewer than a subgroup's {size} work-items (see --subgroup-size)", inst.name());
        let lanes = self.b.and(self.mask, is_partial);
        self.b.report(Fault::unsupported_case(what), lanes);
        match inst.op {
            Spv::CooperativeMatrixLoadKHR => {
                let ty = self.module.ty(inst.ty)?;
                let (places, leaf) = (self.places(inst, 1, ty)?, [Leaf { scalar: ty.scalar()?, offset: 0 }]);
                Ok(places.into_iter().flat_map(|place| self.load_leaves(place, &leaf)).collect())
            }
            Spv::CooperativeMatrixStoreKHR => {
                let matrix = self.operand(inst.word(1)?)?;
                let leaf = [Leaf { scalar: matrix.ty.scalar()?, offset: 0 }];
                for (place, value) in self.places(inst, 2, matrix.ty)?.into_iter().zip(matrix.leaves) {
                    self.store_leaves(place, &leaf, &[value]);
                }
                Ok(Leaves::new())
            }
            Spv::CooperativeMatrixMulAddKHR => self.multiply_add(inst),
            op => Err(unsupported!(Opcode(op))),
        }
    }

    /// The row and the column of each lane's `component`.
    fn position(&mut self, component: u64, columns: u64) -> [Value; 2] {
        let lane = self.b.builtin(Builtin::LaneId);
        let element = self.b.op_imm(Op::Add, lane, component * u64::from(self.entry.wave_size));
        [Op::UDiv, Op::URem].map(|op| self.b.op_imm(op, element, columns))
    }

    /// Where each component lies in memory. The operand after the layout is the stride, in what the pointer points to.
    fn places(&mut self, inst: &Inst, layout: usize, ty: &Type) -> Result<Vec<Address>> {
        let is_by_rows = match Layout::from_u32(Evaluator::number(self.module, inst.word(layout)?)? as u32) {
            Some(Layout::RowMajorKHR) => true,
            Some(Layout::ColumnMajorKHR) => false,
            _ => return Err(unsupported!("a cooperative matrix that is stored neither by rows nor by columns")),
        };
        let (start, stride) = (self.address(inst.word(0)?)?, self.operand(inst.word(layout + 1)?)?.integer()?);
        let unit = self.module.pointee(self.module.type_of(inst.word(0)?)?)?;
        let (stride, columns, bytes) = (self.b.resize(stride, Ty::I64), shape(ty)?.1, ty.scalar()?.bytes());
        let unit = if self.module.is_shader { unit.leaf_count * u64::from(unit.scalar()?.bytes()) } else { unit.size };
        let place = |component| {
            let [row, column] = self.position(component, columns);
            let (line, within) = if is_by_rows { (row, column) } else { (column, row) };
            let line = self.b.resize(line, Ty::I64);
            let units = self.b.mul(line, stride);
            let line = self.advance(start, units, unit);
            self.advance(line, within, bytes.into())
        };
        Ok((0..ty.leaf_count).map(place).collect())
    }

    /// The element that each lane's `index` names. `model` gives that index from a lane's number.
    fn element(&mut self, components: &[Value], index: Value, model: impl Fn(u64) -> u64) -> Value {
        let size = u64::from(self.entry.wave_size);
        let mut wanted: Vec<u64> = (0..size).map(|lane| model(lane) / size).collect();
        wanted.sort_unstable();
        wanted.dedup();
        self.attempt.work += wanted.len() as u64;
        let [component, lane] = [Op::UDiv, Op::URem].map(|op| self.b.op_imm(op, index, size));
        let first = self.b.shuffle(components[wanted[0] as usize], lane);
        wanted[1..].iter().fold(first, |others, &at| {
            let is_it = self.b.op_imm(Op::Cmp(IntCmp::Eq), component, at);
            let value = self.b.shuffle(components[at as usize], lane);
            self.b.select(is_it, value, others)
        })
    }

    /// The components as doubles, or as 64-bit integers.
    fn widened(&mut self, matrix: &Operand, is_signed: bool) -> Result<Leaves> {
        let scalar = matrix.ty.scalar()?;
        let widen = |&value: &Value| match scalar {
            Scalar::Float(format) => format.convert(self.b, value, Format::F64, Round::NearestEven),
            _ => {
                let wide = self.b.resize(value, Ty::I64);
                if is_signed { pure::sign_extend(self.b, wide, scalar.bits()) } else { wide }
            }
        };
        Ok(matrix.leaves.iter().map(widen).collect())
    }

    /// Floats are summed in double precision and rounded once. The order and the precision are a device's to choose.
    fn multiply_add(&mut self, inst: &Inst) -> Result<Leaves> {
        let flags = Flags::from_bits(inst.operands.get(3).copied().unwrap_or(0));
        let flags = flags.ok_or_else(|| unsupported!("an unknown operand of a cooperative matrix product"))?;
        let (operands, ty) = (self.operands(&inst.operands[..3])?, self.module.ty(inst.ty)?);
        let ([a, b, c], result) = (pure::exactly(&operands)?, ty.scalar()?);
        let ((rows, depth), columns) = (shape(a.ty)?, shape(b.ty)?.1);
        if [shape(b.ty)?, shape(c.ty)?, shape(ty)?] != [(depth, columns), (rows, columns), (rows, columns)] {
            return Err(malformed!("the sizes of its operands do not match"));
        }
        let is_float = result.format().is_some();
        for operand in &operands {
            if operand.ty.scalar()?.format().is_some() != is_float {
                return Err(unsupported!("a cooperative matrix product that mixes integers and floats"));
            }
        }
        let saturates = flags.contains(Flags::SATURATING_ACCUMULATION_KHR);
        if saturates && (is_float || result.bits() > 32) || rows * columns * depth > 1 << 18 {
            return Err(unsupported!("a cooperative matrix product of this size or with this saturation"));
        }
        if is_float {
            self.b.remark(RemarkKind::MayVary, inst.name());
        }
        let a = self.widened(a, flags.contains(Flags::MATRIX_A_SIGNED_COMPONENTS_KHR))?;
        let b = self.widened(b, flags.contains(Flags::MATRIX_B_SIGNED_COMPONENTS_KHR))?;
        let c = self.widened(c, flags.contains(Flags::MATRIX_C_SIGNED_COMPONENTS_KHR))?;
        let (size, is_signed) = (self.entry.wave_size, flags.contains(Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR));
        let (times, plus) = if is_float { (Op::FMul, Op::FAdd) } else { (Op::Mul, Op::Add) };
        let component = |(component, addend): (u64, Value)| {
            let ([row, column], first) = (self.position(component, columns), component * u64::from(size));
            let (row, mut sum) = (self.b.op_imm(Op::Mul, row, depth), addend);
            for k in 0..depth {
                let (left, right) = (self.b.op_imm(Op::Add, row, k), self.b.op_imm(Op::Add, column, k * columns));
                let left = self.element(&a, left, |lane| (first + lane) / columns * depth + k);
                let right = self.element(&b, right, |lane| (first + lane) % columns + k * columns);
                let product = self.b.op(times, &[left, right]);
                sum = self.b.op(plus, &[sum, product]);
            }
            if let Some(format) = result.format() {
                return Format::F64.convert(self.b, sum, format, Round::NearestEven);
            }
            if saturates {
                let most = (1 << (result.bits() - u32::from(is_signed))) - 1;
                let below = self.b.op_imm(Op::SMin, sum, most);
                sum = self.b.op_imm(Op::SMax, below, if is_signed { !most } else { 0 });
            }
            let narrow = self.b.resize(sum, result.ty());
            pure::wrap(self.b, narrow, result.bits())
        };
        Ok((0..).zip(c).map(component).collect())
    }
}
