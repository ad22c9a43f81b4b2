//! Why two right builds of a function may still give different results.

use crate::flow::{part, size};
use crate::{Function, Instruction, Operand};

/// The generic opcodes, after `G_`, that have one result for any operands that are ordinary numbers.
const TOTAL: &str = "CONSTANT FCONSTANT ADD SUB MUL AND OR XOR ZEXT SEXT TRUNC SEXT_INREG BITCAST PTR_ADD PTRTOINT \
    INTTOPTR ICMP FCMP SELECT PHI BR BRCOND SMIN SMAX UMIN UMAX ABS CTLZ CTTZ CTPOP BSWAP BITREVERSE FSHL FSHR ROTL \
    ROTR UMULH SMULH UADDO USUBO UADDE USUBE SADDO SSUBO UADDSAT USUBSAT SADDSAT SSUBSAT MERGE_VALUES UNMERGE_VALUES \
    BUILD_VECTOR BUILD_VECTOR_TRUNC CONCAT_VECTORS STORE ZEXTLOAD SEXTLOAD FADD FSUB FMUL FMA FNEG FABS FPEXT FPTRUNC \
    SITOFP UITOFP FCANONICALIZE FMINNUM FMAXNUM FMINNUM_IEEE FMAXNUM_IEEE";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Latitude {
    /// The first opcode whose result may be open. If there is one, no difference proves anything.
    pub open: Option<String>,
    /// Whether it has floats, whose NaNs and zeros passes treat freely.
    pub has_floats: bool,
    /// Whether it has 16-bit operations, which may leave anything in the upper half of a register.
    pub has_halves: bool,
}

impl Latitude {
    pub fn of(function: &Function) -> Latitude {
        let (defined, all) = (function.definitions(), &function.instructions);
        let has = |marks: &[&str]| all.iter().any(|it| marks.iter().any(|mark| it.opcode.contains(mark)));
        let is_small_count = |shift: &Instruction| {
            let width: u32 = shift.results.first()?.ty.as_deref()?.strip_prefix('s')?.parse().ok()?;
            let count =
                defined.get(&*shift.operands.get(1)?.register()?.name).filter(|it| it.opcode == "G_CONSTANT")?;
            Some(count.operands.first()?.text()?.split_once(' ')?.1.parse::<u32>().ok()? < width)
        };
        let is_whole = |sequence: &Instruction| {
            let parts = sequence.operands.iter().filter_map(Operand::text);
            let halves = parts.map(|name| Some(part(name.strip_prefix("%subreg.")?)?.len())).sum::<Option<usize>>()?;
            Some(halves == size(sequence.results.first()?.class.as_deref()?)?)
        };
        // What a memory operand promises, such as that nothing else writes there, need not hold for our inputs.
        let promises = |memory: &str| {
            memory.contains('!')
                || has(&["STORE", "WRITE", "ATOMIC"]) && ["invariant", "%ir."].iter().any(|it| memory.contains(it))
        };
        let is_open = |it: &&Instruction| {
            let mut registers = it.results.iter().chain(it.operands.iter().filter_map(Operand::register));
            let is_total = match (&*it.opcode, it.opcode.strip_prefix("G_")) {
                ("IMPLICIT_DEF" | "SUBREG_TO_REG" | "INLINEASM", _) => false,
                // Tests use it to say that a register has some new value.
                ("S_NOP", _) => !it.operands.iter().filter_map(Operand::register).any(|it| it.is_written),
                ("REG_SEQUENCE", _) => is_whole(it) == Some(true),
                (_, Some("SHL" | "LSHR" | "ASHR" | "USHLSAT" | "SSHLSAT")) => is_small_count(it) == Some(true),
                (_, Some("LOAD")) => {
                    it.results.iter().flat_map(|it| &it.ty).any(|ty| it.memory.contains(&format!("({ty})")))
                }
                (_, Some(name)) => TOTAL.split(' ').any(|total| total == name),
                (_, None) => true,
            };
            !is_total
                || registers.any(|it| it.is_undefined)
                || it.flags.iter().any(|flag| flag != "nofpexcept")
                || promises(&it.memory)
        };
        Latitude {
            open: all.iter().find(is_open).map(|it| it.opcode.clone()),
            has_floats: has(&["F16", "F32", "F64", "G_F", "TOFP"]),
            has_halves: has(&["16", "sdwa"]),
        }
    }
}
