//! The function that runs one opcode on the driver's registers.

use anyhow::{Result, ensure};
use wavecheck_amdgpu_isa::table::{Class, Shape, Trait};
use wavecheck_amdgpu_isa::{Encoding, Feature, Field, Target};

use super::Opcode;
use super::case::Case;
use super::state::{State, Variable};

/// Each variable in registers: its name, its first VGPR, and its first SGPR and their number in a scalar case.
const REGISTERS: [(&str, u8, u8, u8); 4] = [("a", 0, 4, 4), ("b", 32, 8, 2), ("c", 48, 10, 2), ("d", 64, 16, 16)];
/// The VGPR and the SGPR from which an atomic that returns in place has its data.
const SPARE: (u8, u8) = (100, 52);

pub struct Code {
    pub text: String,
    /// The part of it that the case is about.
    pub core: String,
    /// False for an atomic that returns nothing.
    pub has_result: bool,
}

pub fn is_scalar(Opcode { encoding, row, .. }: &Opcode) -> bool {
    *encoding <= Encoding::Smem || row.mnemonic.starts_with("v_s_")
}

/// Fills in the names that depend on the wave's size, and the last word of a plain buffer's descriptor.
pub fn for_wave_size(text: &str, target: Target) -> String {
    let names = [
        ("$vcc", ["vcc_lo", "vcc"]),
        ("$exec", ["exec_lo", "exec"]),
        ("$mask", ["s46", "s[46:47]"]),
        ("$b", ["b32", "b64"]),
        ("$lanes", ["32", "64"]),
    ];
    let text = text.replace("$buffer_flags", if target.has(Feature::WideDescriptors) { "0" } else { "0x30027fac" });
    names.into_iter().fold(text, |text, (name, texts)| text.replace(name, texts[usize::from(target.wave64)]))
}

pub fn code(case: &Case, opcode: &Opcode, before: &State) -> Result<Code> {
    let Opcode { target, encoding, row } = opcode;
    let is_atomic = row.mnemonic.contains("_atomic_");
    let returns = is_atomic
        && (row.has(Trait::MayReturn) || in_place(opcode) && row.allowed(Field::Glc) | row.allowed(Field::Hint) != 0);
    let has_destination = row.operands.iter().any(|shape| shape.field == Field::Dst);
    let template = case.template.as_deref().unwrap_or("$inst");
    let mut core = template.replace("$op", row.mnemonic);
    if template.contains("$inst") {
        core = core.replace("$inst", &instruction(opcode, returns, before)?);
    }
    ensure!(
        [row.mnemonic, target.set.usual_name(row.mnemonic)].iter().any(|name| core.contains(name)),
        "the code does not have the opcode"
    );
    let mut text = core.clone();
    if returns && in_place(opcode) {
        let (file, mover, a, spare, d) =
            if is_scalar(opcode) { ("s", "s_mov_b32", 4, SPARE.1, 16) } else { ("v", "v_mov_b32", 0, SPARE.0, 64) };
        let copy = |to: u8, from: u8, count| {
            (0..count).map(|at| format!("{mover} {file}{}, {file}{};", to + at, from + at)).collect::<String>()
        };
        let words = row.operands[0].dwords >> u8::from(row.mnemonic.contains("cmpswap"));
        text = format!("{}{text};{}", copy(spare, a, 4), copy(d, spare, words));
    }
    if is_scalar(opcode) && !case.has("whole") {
        text = for_each_lane(&text, if *encoding == Encoding::Smem { 16 } else { 2 });
    }
    let text = for_wave_size(&format!("{text};s_setpc_b64 s[40:41]"), *target).replace(';', "\n");
    let has_result =
        case.template.is_some() || if is_atomic { returns } else { *encoding != Encoding::Ds || has_destination };
    Ok(Code { text, core: for_wave_size(&core, *target), has_result })
}

/// Whether its data register is also where its result goes.
fn in_place(opcode: &Opcode) -> bool {
    matches!(opcode.encoding, Encoding::Smem | Encoding::Buffer | Encoding::TypedBuffer)
}

/// Runs scalar code once for each lane, on that lane's values, with its flag in SCC. `words` is for `d`.
fn for_each_lane(code: &str, words: u8) -> String {
    let sizes = REGISTERS.map(|(_, vector, scalar, count)| (vector, scalar, count.min(words)));
    let mut pairs: Vec<_> =
        sizes.iter().flat_map(|&(v, s, count)| (0..count).map(move |at| (v + at, s + at))).collect();
    pairs.push((60, 43));
    let addresses = [(56, 12), (57, 13), (55, 14)];
    let reads: String =
        pairs.iter().chain(&addresses).map(|(v, s)| format!("v_readlane_b32 s{s}, v{v}, s42;")).collect();
    let writes: String = pairs.iter().map(|(v, s)| format!("v_writelane_b32 v{v}, s{s}, m0;")).collect();
    format!(
        "s_mov_b32 s42, 0; 9: {reads} s_cmp_lg_u32 s43, 0; {code}; s_cselect_b32 s43, 1, 0; s_mov_$b $exec, -1;\
         s_mov_b32 m0, s42; {writes} s_add_u32 s42, s42, 1; s_cmp_lt_u32 s42, $lanes; s_cbranch_scc1 9b;\
         v_cmp_ne_u32 $vcc, 0, v60"
    )
}

fn register(Shape { class, dwords, .. }: Shape, (vector, scalar): (u8, u8)) -> String {
    let (file, first) = if class == Class::Scalar { ("s", scalar) } else { ("v", vector) };
    match (class, dwords) {
        (Class::Half, _) => format!("v{first}.l"),
        (_, 1) => format!("{file}{first}"),
        _ => format!("{file}[{first}:{}]", first + dwords - 1),
    }
}

/// The opcode with plain operands. Its sources are `a`, `b` and `c`, in the order of the text.
fn instruction(opcode: &Opcode, returns: bool, before: &State) -> Result<String> {
    let Opcode { target, encoding, row } = opcode;
    let ([a, .., d], mut sources) = (REGISTERS.map(|it| (it.1, it.2)), REGISTERS.into_iter());
    let mut operands = Vec::new();
    for &shape in &row.operands {
        operands.push(match (shape.field, *encoding) {
            _ if matches!(shape.class, Class::Mask | Class::Vcc) => "$vcc".into(),
            (Field::Data, _) if returns && in_place(opcode) => register(shape, SPARE),
            (Field::Data, _) if row.mnemonic.contains("_load_") => register(shape, d),
            (Field::Dst, _) => register(shape, d),
            (Field::Data, _) => register(shape, a),
            (Field::Data1, _) => register(shape, (shape.dwords, 0)),
            (Field::Addr, Encoding::Ds) => "v58".into(),
            (Field::Addr, Encoding::Scratch) => "v59".into(),
            (Field::Addr, Encoding::Flat | Encoding::Global) => "v[56:57]".into(),
            (Field::Addr, _) => "v55".into(),
            (Field::Base, _) if shape.dwords == 4 => "s[36:39]".into(),
            (Field::Base, Encoding::Smem) => "s[12:13]".into(),
            (Field::Base, Encoding::Flat) => continue,
            (Field::Base, _) => "off".into(),
            (Field::ScalarOffset, Encoding::Smem) if row.mnemonic.starts_with("s_buffer") => "s14".into(),
            (Field::ScalarOffset, Encoding::Buffer) if target.has(Feature::SignedOffsets) => "null".into(),
            (Field::ScalarOffset, _) => "0".into(),
            _ => {
                let (name, vector, scalar, _) = sources.next().expect("no opcode has five sources");
                let width = match row.mnemonic {
                    _ if shape.field == Field::Imm || row.mnemonic.ends_with("16") => "u16",
                    "v_fmaak_f64" | "v_fmamk_f64" => "u64",
                    _ => "u32",
                };
                match shape.class {
                    Class::Hex | Class::Decimal => format!("{:#x}", before.get(0, Variable::new(name, width)?, 0)),
                    _ => register(shape, (vector, scalar)),
                }
            }
        });
    }
    let suffix = match encoding {
        _ if !row.has(Trait::Suffixed) => "",
        Encoding::Vop3 => "_e64",
        _ => "_e32",
    };
    let mut text = format!("{}{suffix} {}", row.mnemonic, operands.join(", "));
    if row.mnemonic.contains("_format_") {
        text = with_float_format(opcode, &text);
    }
    text += if row.allowed(Field::Offen) != 0 { " offen" } else { "" };
    text += match returns {
        false => "",
        _ if row.allowed(Field::Hint) != 0 => " th:TH_ATOMIC_RETURN",
        _ if target.has(Feature::ScopeBits) && *encoding != Encoding::Smem => " sc0",
        _ => " glc",
    };
    Ok(match encoding {
        Encoding::DualX => format!("{text} :: v_dual_mov_b32 v97, v1"),
        Encoding::DualY => format!("v_dual_mov_b32 v97, v1 :: {text}"),
        // Only the long encoding has this partner.
        Encoding::LongDualX => format!("{text} :: v_dual_fma_f32 v97, v2, v34, v50"),
        Encoding::LongDualY => format!("v_dual_fma_f32 v97, v2, v34, v50 :: {text}"),
        _ => text,
    })
}

/// Gives the buffer as many single-precision components as the instruction moves.
fn with_float_format(Opcode { target, row, .. }: &Opcode, text: &str) -> String {
    let components = row.mnemonic.rsplit('_').next().map_or(1, str::len);
    let code = match (target.has(Feature::UnifiedFormats), target.has(Feature::FewerFormats)) {
        (false, _) => [0x74, 0x7b, 0x7d, 0x7e],
        (true, false) => [22, 64, 74, 77],
        _ => [22, 50, 60, 63],
    }[components - 1];
    let in_descriptor = if target.has(Feature::UnifiedFormats) { code } else { (code & 15) << 3 | code >> 4 };
    match row.allowed(Field::Format) {
        0 => format!("s_mov_b32 s39, {:#x}; {text}", 0x3000_0fac | in_descriptor << 12),
        _ => format!("{text} format:{code}"),
    }
}
