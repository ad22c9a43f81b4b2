//! The `abi` check: which registers a function must return as it found them.
//!
//! LLVM sees every call of an internal function whose address is not taken, and lets it save nothing. Any other
//! function follows the calling convention, and so answers for what such a callee changes as well.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use wavecheck_amdgpu_isa::table::Row;
use wavecheck_amdgpu_isa::{Decoded, Encoding, Feature, Field, Inst, Operand, Place, Target, decode, scalar};

use crate::callee::{Convention, Home, Start, USUAL};
use crate::object::{Binding, Image, Symbol};
use crate::program::Linked;
use crate::registers::Register;

/// How many instructions after an address is formed are searched for a use of it as data.
const REACH: usize = 256;

/// What is known of the whole program. Most runs need none of it.
pub struct Facts {
    /// The functions of another convention. Without their signatures, their results cannot be told from damage.
    unusual: BTreeSet<String>,
    address_taken: OnceLock<BTreeSet<u64>>,
    /// The registers that internal functions write.
    unsaved: OnceLock<BTreeSet<Register>>,
}

impl Facts {
    pub fn new(unusual: BTreeSet<String>) -> Facts {
        Facts { unusual, address_taken: OnceLock::new(), unsaved: OnceLock::new() }
    }

    /// The registers to compare when `function` returns. Its own code writes those in `written`.
    pub fn preserved(
        &self,
        program: &Linked,
        target: Target,
        function: &Symbol,
        written: &BTreeSet<Register>,
        makes_calls: bool,
    ) -> BTreeSet<Register> {
        let image = &program.image;
        let (convention, results) = match image.kernels.iter().find(|it| it.name == function.name).map(|it| &it.start) {
            Some(Start::Call(call)) if !call.convention.is_shader() => (call.convention, &call.places.results[..]),
            Some(_) => return BTreeSet::new(),
            None if program.shader_at(function.address).is_some() => return BTreeSet::new(),
            None if self.unusual.contains(&function.name) => return BTreeSet::new(),
            None => (USUAL, &[][..]),
        };
        let is_result =
            |it| results.iter().any(|result| matches!(result.1, Home::Vgpr(n) if Register::vector(n.into()) == it));
        let is_saved = |&it: &Register| is_callee_saved(it, convention, target) && !is_result(it);
        let mut registers: BTreeSet<_> = written.iter().copied().filter(is_saved).collect();
        let is_exempt = || {
            function.binding == Binding::Internal
                && !self.address_taken.get_or_init(|| address_taken(image, target)).contains(&function.address)
        };
        if registers.is_empty() && !makes_calls || is_exempt() {
            return BTreeSet::new();
        }
        if makes_calls {
            registers.extend(self.unsaved.get_or_init(|| unsaved(image, target)).iter().copied().filter(is_saved));
        }
        registers
    }
}

fn is_callee_saved(register: Register, convention: &Convention, target: Target) -> bool {
    match register.place() {
        Place::Scalar(scalar::EXEC) => true,
        Place::Scalar(number) if number == scalar::EXEC + 1 => target.wave64,
        Place::Scalar(scalar::FLAT_SCRATCH..) if target.has(Feature::NamedHighSgprs) => false,
        Place::Scalar(number) => convention.saved_sgprs.iter().any(|saved| saved.contains(&number)),
        Place::Vector(number) => (40..256).contains(&number) && number % 16 >= 8,
        Place::Acc(number) => number >= 32 && target.has(Feature::UnifiedRegisters),
        _ => false,
    }
}

fn instructions(target: Target, mut code: &[u8]) -> impl Iterator<Item = Decoded> {
    std::iter::from_fn(move || decode(target, code).ok().inspect(|decoded| code = &code[decoded.bytes.into()..]))
}

fn registers(operand: Operand) -> impl Iterator<Item = Register> {
    Register::at(operand.place)
        .into_iter()
        .flat_map(move |first| (0..operand.dwords).map(move |at| first.after(at.into())))
}

/// The registers that an instruction may write. A store's data counts, since some loads have theirs in that field.
fn destinations(inst: &Inst) -> impl Iterator<Item = Register> {
    [Field::Dst, Field::MaskDst, Field::Data].into_iter().filter_map(|field| inst.operand(field)).flat_map(registers)
}

fn unsaved(image: &Image, target: Target) -> BTreeSet<Register> {
    let mut written = BTreeSet::new();
    for function in image.functions.values().filter(|function| function.binding == Binding::Internal) {
        for (_, decoded) in image.instructions(target, function) {
            written.extend(decoded.parts().flat_map(destinations));
        }
    }
    written
}

/// The addresses that data holds, and those that code forms and then treats as a value.
fn address_taken(image: &Image, target: Target) -> BTreeSet<u64> {
    let mut taken: BTreeSet<_> = image.function_pointers.values().copied().collect();
    let get_pc = Row::all(target.set).find(|(.., row)| target.set.usual_name(row.mnemonic) == "s_getpc_b64");
    let (Some(layout), Some((_, opcode, _))) = (Encoding::Sop1.layout(target.set), get_pc) else { return taken };
    for section in image.sections.iter().filter(|section| section.is_code) {
        for (word, at) in section.bytes.as_chunks().0.iter().zip((0..).step_by(4)) {
            let word = u32::from_le_bytes(*word);
            if layout.matches(word) && layout.fields.read(Field::Opcode, word.into()) == opcode {
                let offset = offset_used_as_data(instructions(target, &section.bytes[at..]).take(REACH));
                taken.extend(offset.map(|offset| (section.address + at as u64 + 4).wrapping_add_signed(offset.into())));
            }
        }
    }
    taken
}

/// `code` starts with `s_getpc_b64`. Gives the offset that is added to it, if the sum then goes to a VGPR or into a
/// choice. The target of a direct call never does, unless it is spilt to a lane.
fn offset_used_as_data(mut code: impl Iterator<Item = Decoded>) -> Option<i32> {
    let low = code.next()?.first.operand(Field::Dst).and_then(|it| Register::at(it.place))?;
    let mut offset = None;
    for decoded in code {
        for inst in decoded.parts() {
            let (name, reads) =
                (inst.target.set.usual_name(inst.mnemonic()), inst.sources().flat_map(registers).any(|it| it == low));
            let literal = inst.sources().find_map(|it| match it.place {
                Place::Literal(bits) => Some(bits),
                Place::WideLiteral(bits) => Some(bits as u32),
                _ => None,
            });
            if reads && offset.is_none() {
                offset = Some(literal.filter(|_| name.starts_with("s_add_"))? as i32);
            } else if reads && (name.starts_with("v_") && name != "v_writelane_b32" || name.starts_with("s_cselect")) {
                return offset;
            } else if destinations(inst).any(|it| it == low)
                || ["s_branch", "s_endpgm", "s_setpc_b64", "s_swappc_b64"].contains(&name)
            {
                return None;
            }
        }
    }
    None
}
