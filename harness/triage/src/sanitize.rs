//! Making undefined behaviour and poison show when IR runs.
//!
//! Reduction breeds both, and a compiler may do anything with them. So each instruction that can go wrong gets a test,
//! and a failed test loads from a null pointer. That needs no new block, and every target reports it.
//!
//! Correct code often makes poison and discards it, so a [`Hazard`] may be tracked instead. Each value then has a shadow
//! that says whether it is poison, and the test moves to where poison does harm: a branch, a call or an access. One lane
//! of a vector is not followed that way, so the poison also has every bit flipped, to change the output if it gets that
//! far. `undef` and `poison` operands become junk for the same reason.

use std::collections::HashMap;

use crate::syntax::tokens;

use crate::syntax::{Instruction, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Shift,
    /// `nsw`, `nuw`, `exact`, `disjoint`, `nneg` or `samesign`.
    Flag,
    Conversion,
    /// `ctlz` or `cttz` of zero, or `abs` of the least integer.
    Intrinsic,
    Index,
    /// `nnan` or `ninf`.
    FastMath,
    Division,
    Alignment,
    Unreachable,
}

impl Hazard {
    pub const ALL: [Hazard; 9] = {
        use Hazard::*;
        [Shift, Flag, Conversion, Intrinsic, Index, FastMath, Division, Alignment, Unreachable]
    };

    /// Poison does no harm unless it is used. The others are undefined behaviour at once.
    pub fn is_poison(self) -> bool {
        self < Hazard::Division
    }

    /// What the kernel does, to follow "it".
    pub fn description(self) -> &'static str {
        match self {
            Hazard::Shift => "shifts by the width of the type or more",
            Hazard::Flag => "breaks the promise of a flag such as `nsw`, as signed overflow in C does",
            Hazard::Conversion => "converts a float to an integer that cannot hold it",
            Hazard::Intrinsic => "counts the zeros of zero, or takes the magnitude of the least integer",
            Hazard::Index => "indexes past the end of a vector",
            Hazard::FastMath => "has a NaN or an infinity under `nnan` or `ninf`",
            Hazard::Division => "divides by zero, or divides the least integer by -1",
            Hazard::Alignment => "accesses memory at a misaligned address",
            Hazard::Unreachable => "reaches `unreachable`, or breaks an `llvm.assume`",
        }
    }
}

/// What becomes of a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Fault,
    /// Only for poison.
    Track,
    Ignore,
}

/// Instruments a module that LLVM has printed.
pub fn sanitize(ir: &str, treatment: &dyn Fn(Hazard) -> Treatment) -> String {
    let mut writer = Writer { out: String::new(), temporaries: 0, treatment, shadows: HashMap::new() };
    let is_tracking = Hazard::ALL.into_iter().any(|hazard| treatment(hazard) == Treatment::Track);
    let mut lines = ir.lines();
    while let Some(line) = lines.next() {
        if is_tracking && line.starts_with("define ") {
            let body = lines.clone().take_while(|line| *line != "}");
            let results = body.filter_map(|line| Instruction::parse(line)?.result).enumerate();
            writer.shadows = results.map(|(nth, result)| (result, format!("%wavecheck.shadow.{nth}"))).collect();
        }
        match Instruction::parse(line) {
            Some(instruction) => writer.instruction(&without_undefined_operands(instruction)),
            None => writer.out.extend([line, "\n"]),
        }
    }
    writer.out + "@wavecheck.sound = internal addrspace(1) global i32 1\n"
}

fn without_undefined_operands(mut it: Instruction) -> Instruction {
    let shared_type = it.operand(0).0.to_string();
    // A shuffle's mask must stay a constant of indices.
    let values = if it.opcode == "shufflevector" { 2 } else { usize::MAX };
    it.operands.iter_mut().take(values).for_each(|operand| *operand = with_junk(operand, &shared_type));
    it
}

/// Replaces each `undef` and `poison` of a number or a vector of them. One with no type before it has `shared_type`.
fn with_junk(operand: &str, shared_type: &str) -> String {
    let mut text = String::new();
    for token in tokens(operand) {
        let before = text.trim_end().trim_end_matches(" noundef");
        let ty = match before.chars().last() {
            _ if !matches!(token, "undef" | "poison") => "",
            None | Some('[') => shared_type,
            Some('>') => before.rfind('<').map_or("", |start| &before[start..]),
            _ => before.rsplit([' ', '(', '<']).next().unwrap_or_default(),
        };
        let junk = match (Type(ty).bits(), Type(ty).element()) {
            (Some(bits), _) => Some(Type(ty).splat(0x5a5a_5a5a_5a5a_5a5b_u64 & u64::MAX >> 64u32.saturating_sub(bits))),
            (None, "half" | "bfloat" | "float" | "double") => Some(Type(ty).splat("1.25e+01")),
            _ => None,
        };
        text += junk.as_deref().unwrap_or(token);
    }
    text
}

struct Writer<'a> {
    out: String,
    temporaries: usize,
    treatment: &'a dyn Fn(Hazard) -> Treatment,
    /// For each result in this function, the `i1` that says whether it is poison. It is empty if nothing is tracked.
    shadows: HashMap<&'a str, String>,
}

/// A hazard, and an `i1` or a vector of them that says where it has happened, with its count of lanes.
type Test = (Hazard, String, Option<usize>);

impl Writer<'_> {
    fn line(&mut self, text: &str) {
        self.out.extend(["  ", text, "\n"]);
    }

    fn emit(&mut self, text: String) -> String {
        self.temporaries += 1;
        let name = format!("%wavecheck.{}", self.temporaries);
        self.line(&format!("{name} = {text}"));
        name
    }

    fn instruction(&mut self, it: &Instruction) {
        for (hazard, failed, lanes) in self.undefined_behaviour(it).unwrap_or_default() {
            if (self.treatment)(hazard) == Treatment::Fault {
                self.require_none(&failed, lanes);
            }
        }
        let is_call = it.opcode == "call" && it.intrinsic().is_none();
        let sinks = ["br", "switch", "ret", "load", "store", "atomicrmw", "cmpxchg"];
        if let Some(poison) = (is_call || sinks.contains(&it.opcode)).then(|| self.shadow_of(&it.operands)).flatten() {
            self.require_none(&poison, None);
        }
        self.probe_last_byte(it);
        let Some(result) = it.result else { return self.line(&it.plain()) };
        let made = self.define(it, result);
        if let Some(shadow) = self.shadows.get(result).cloned() {
            let definition = self.shadow(it, made);
            self.line(&format!("{shadow} = {definition}"));
        }
    }

    /// Writes an instruction that has a result. Gives the `i1`s that say whether it has made tracked poison.
    fn define(&mut self, it: &Instruction, result: &str) -> Vec<String> {
        let (start, raw, mut made) = (self.out.len(), self.emit(it.plain()), Vec::new());
        let Some((ty, tests)) = self.poison(it, &raw).filter(|(_, tests)| !tests.is_empty()) else {
            self.out.truncate(start);
            self.line(&format!("{result} = {}", it.plain()));
            return made;
        };
        let (ty, mut value) = (Type(&ty), raw.clone());
        for (hazard, failed, lanes) in tests {
            match (self.treatment)(hazard) {
                Treatment::Ignore => {}
                Treatment::Fault => self.require_none(&failed, lanes),
                Treatment::Track => {
                    let junk = match ty.bits() {
                        Some(_) => self.emit(format!("xor {ty} {raw}, {}", ty.splat(-1))),
                        None => with_junk("poison", ty.0),
                    };
                    let condition = lanes.map_or("i1".into(), |lanes| format!("<{lanes} x i1>"));
                    value = self.emit(format!("select {condition} {failed}, {ty} {junk}, {ty} {value}"));
                    made.extend(lanes.is_none().then_some(failed));
                }
            }
        }
        self.line(&format!("{result} = bitcast {ty} {value} to {ty}"));
        made
    }

    /// The instruction that gives a result's shadow.
    fn shadow(&mut self, it: &Instruction, mut causes: Vec<String>) -> String {
        let clean = || "false".to_owned();
        match it.opcode {
            "phi" => {
                let incoming = |pair: &String| {
                    let (value, block) = pair.rsplit_once("[ ")?.1.rsplit_once(", ")?;
                    Some(format!("[ {}, {block}", self.shadows.get(value).cloned().unwrap_or_else(clean)))
                };
                return format!("phi i1 {}", it.operands.iter().filter_map(incoming).collect::<Vec<_>>().join(", "));
            }
            "select" if it.operand(0).0.0 == "i1" => {
                let [condition, a, b] =
                    [0, 1, 2].map(|nth| self.shadow_of(&it.operands[nth..=nth]).unwrap_or_else(clean));
                causes.extend([condition, self.emit(format!("select {}, i1 {a}, i1 {b}", it.operands[0]))]);
            }
            "freeze" | "select" | "insertelement" | "insertvalue" | "shufflevector" => {}
            _ => causes.extend(self.shadow_of(&it.operands)),
        }
        format!("or i1 false, {}", self.any(causes).unwrap_or_else(clean))
    }

    /// Whether any value in some operands is poison.
    fn shadow_of(&mut self, operands: &[String]) -> Option<String> {
        let names = operands.iter().flat_map(|operand| tokens(operand));
        self.any(names.filter_map(|name| self.shadows.get(name).cloned()).collect())
    }

    fn any(&mut self, bits: Vec<String>) -> Option<String> {
        bits.into_iter().reduce(|a, b| self.emit(format!("or i1 {a}, {b}")))
    }

    /// AMDGPU code may load a little past the end of a buffer, as LLVM widens loads. It may not start there.
    fn probe_last_byte(&mut self, it: &Instruction) -> Option<String> {
        let ((ty, _), (pointer_type, pointer)) = (it.operand(0), it.operand(1));
        let bits = match ty.element() {
            "half" | "bfloat" => 16,
            "float" => 32,
            "double" => 64,
            _ => ty.bits()? as usize,
        };
        let last = (bits * ty.parts().0.unwrap_or(1)).div_ceil(8) - 1;
        if it.opcode != "load" || it.has("atomic") {
            return None;
        }
        let address = self.emit(format!("getelementptr i8, {pointer_type} {pointer}, i32 {last}"));
        Some(self.emit(format!("load volatile i8, {pointer_type} {address}")))
    }

    fn require_none(&mut self, failed: &str, lanes: Option<usize>) {
        let extract = |lanes| (0..lanes).map(move |lane| format!("extractelement <{lanes} x i1> {failed}, i32 {lane}"));
        let each = lanes.into_iter().flat_map(extract).map(|text| self.emit(text)).collect();
        let any = self.any(each).unwrap_or(failed.into());
        let address = self.emit(format!("select i1 {any}, ptr addrspace(1) null, ptr addrspace(1) @wavecheck.sound"));
        self.emit(format!("load volatile i32, ptr addrspace(1) {address}"));
    }

    fn compare(&mut self, hazard: Hazard, predicate: &str, ty: Type, a: &str, b: &str) -> Test {
        let opcode = if ty.bits().is_some() { "icmp" } else { "fcmp" };
        (hazard, self.emit(format!("{opcode} {predicate} {ty} {a}, {b}")), ty.parts().0)
    }

    /// Whether a value is the least of its type: the one that is not zero, and is its own negation.
    fn is_least(&mut self, ty: Type, value: &str) -> Option<String> {
        let least = self.emit(format!("shl {ty} {}, {}", ty.splat(1), ty.splat(ty.bits()? - 1)));
        Some(self.emit(format!("icmp eq {ty} {value}, {least}")))
    }

    /// The tests that must pass before the instruction runs.
    fn undefined_behaviour(&mut self, it: &Instruction) -> Option<Vec<Test>> {
        let (ty, a) = it.operand(0);
        Some(match it.opcode {
            "udiv" | "urem" | "sdiv" | "srem" => {
                let b = it.operands.get(1)?;
                let mut tests = vec![self.compare(Hazard::Division, "eq", ty, b, &ty.splat(0))];
                if it.opcode.starts_with('s') {
                    let (least, (_, minus_one, lanes)) =
                        (self.is_least(ty, a)?, self.compare(Hazard::Division, "eq", ty, b, &ty.splat(-1)));
                    tests.push((
                        Hazard::Division,
                        self.emit(format!("and {} {least}, {minus_one}", ty.of("i1"))),
                        lanes,
                    ));
                }
                tests
            }
            "load" | "store" => {
                let align: u64 = it.operands.last()?.strip_prefix("align ")?.parse().ok().filter(|it| *it > 1)?;
                let (ty, pointer) = it.operand(1);
                let pointer = pointer.split(' ').next().filter(|name| name.starts_with('%') && !name.contains('"'))?;
                let address = self.emit(format!("ptrtoint {ty} {pointer} to i32"));
                let low = self.emit(format!("and i32 {address}, {}", align - 1));
                vec![self.compare(Hazard::Alignment, "ne", Type("i32"), &low, "0")]
            }
            "unreachable" => vec![(Hazard::Unreachable, "true".into(), None)],
            "call" => {
                let (_, condition) = *it.intrinsic().filter(|(name, _)| *name == "assume")?.1.first()?;
                vec![(Hazard::Unreachable, self.emit(format!("xor i1 {condition}, true")), None)]
            }
            _ => return None,
        })
    }

    /// The type of the result, and the tests for poison in it. `raw` is what the instruction gives with no flags.
    fn poison(&mut self, it: &Instruction, raw: &str) -> Option<(String, Vec<Test>)> {
        let (ty, a) = it.operand(0);
        match it.opcode {
            "add" | "sub" | "mul" | "shl" | "lshr" | "ashr" | "udiv" | "sdiv" | "or" => {
                Some((ty.to_string(), self.arithmetic(it, raw)?))
            }
            "zext" | "uitofp" | "trunc" | "fptosi" | "fptoui" => self.conversion(it, raw),
            "icmp" if it.has("samesign") => {
                ty.bits()?;
                let signs = self.emit(format!("xor {ty} {a}, {}", it.operands.get(1)?));
                Some((ty.of("i1"), vec![self.compare(Hazard::Flag, "slt", ty, &signs, &ty.splat(0))]))
            }
            "extractelement" | "insertelement" => {
                let is_extract = it.opcode == "extractelement";
                let ((index_type, index), lanes) = (it.operand(if is_extract { 1 } else { 2 }), ty.parts().0?);
                if index.parse().is_ok_and(|index: usize| index < lanes)
                    || lanes as u128 >> index_type.bits()?.min(64) > 0
                {
                    return None;
                }
                let test = self.compare(Hazard::Index, "uge", index_type, index, &lanes.to_string());
                Some((if is_extract { ty.element() } else { ty.0 }.into(), vec![test]))
            }
            "fadd" | "fsub" | "fmul" | "fdiv" | "frem" | "fneg" => {
                let values: Vec<&str> = [a, raw].into_iter().chain(it.operands.get(1).map(String::as_str)).collect();
                Some((ty.to_string(), self.fast_math(it, ty, &values)))
            }
            "fcmp" => Some((ty.of("i1"), self.fast_math(it, ty, &[a, it.operands.get(1)?]))),
            "select" => {
                let (ty, _) = it.operand(1);
                Some((ty.to_string(), self.fast_math(it, ty, &[raw])))
            }
            "call" => self.intrinsic(it, raw),
            _ => None,
        }
    }

    fn arithmetic(&mut self, it: &Instruction, raw: &str) -> Option<Vec<Test>> {
        let ((ty, a), b) = (it.operand(0), it.operands.get(1)?);
        let (bits, mut tests) = (ty.bits()?, Vec::new());
        let is_shift = matches!(it.opcode, "shl" | "lshr" | "ashr");
        if is_shift && !b.parse().is_ok_and(|count: u32| count < bits) {
            tests.push(self.compare(Hazard::Shift, "ugt", ty, b, &ty.splat(bits - 1)));
        }
        for flag in &it.flags {
            let mut op = |opcode: &str, x: &str, y: &str| self.emit(format!("{opcode} {ty} {x}, {y}"));
            let (predicate, x, y) = match (it.opcode, *flag) {
                ("add", "nuw") => ("ult", raw.into(), a.into()),
                ("sub", "nuw") => ("ult", a.into(), b.into()),
                ("add" | "sub", "nsw") => {
                    let (first, second) = (op("xor", raw, a), op("xor", if it.opcode == "add" { raw } else { a }, b));
                    ("slt", op("and", &first, &second), ty.splat(0))
                }
                ("shl", "nuw") => ("ne", op("lshr", raw, b), a.into()),
                ("shl", "nsw") => ("ne", op("ashr", raw, b), a.into()),
                (_, "exact") => ("ne", op(if is_shift { "shl" } else { "mul" }, raw, b), a.into()),
                ("or", "disjoint") => ("ne", op("and", a, b), ty.splat(0)),
                ("mul", "nuw" | "nsw") => {
                    let (wide, extend) =
                        (ty.of(&format!("i{}", 2 * bits)), if *flag == "nuw" { "zext" } else { "sext" });
                    let [a, b, raw] = [a, b, raw].map(|value| self.emit(format!("{extend} {ty} {value} to {wide}")));
                    let product = self.emit(format!("mul {wide} {a}, {b}"));
                    tests.push(self.compare(Hazard::Flag, "ne", Type(&wide), &product, &raw));
                    continue;
                }
                _ => continue,
            };
            let (x, y): (String, String) = (x, y);
            tests.push(self.compare(Hazard::Flag, predicate, ty, &x, &y));
        }
        Some(tests)
    }

    fn conversion(&mut self, it: &Instruction, raw: &str) -> Option<(String, Vec<Test>)> {
        let (ty, rest) = it.operand(0);
        let (a, to) = rest.rsplit_once(" to ")?;
        let mut tests = Vec::new();
        for flag in &it.flags {
            tests.push(match *flag {
                "nneg" => self.compare(Hazard::Flag, "slt", ty, a, &ty.splat(0)),
                "nuw" | "nsw" => {
                    let back =
                        self.emit(format!("{} {to} {raw} to {ty}", if *flag == "nuw" { "zext" } else { "sext" }));
                    self.compare(Hazard::Flag, "ne", ty, &back, a)
                }
                _ => continue,
            });
        }
        if it.opcode.starts_with("fpto") {
            let (wide, is_signed) = (ty.of("double"), it.opcode == "fptosi");
            let extend = if ty.element() == "double" { "bitcast" } else { "fpext" };
            let value = self.emit(format!("{extend} {ty} {a} to {wide}"));
            // The values that fit lie strictly between these.
            let high = 2f64.powi(Type(to).bits()? as i32 - i32::from(is_signed));
            let low = if is_signed { (-high - 1.0).min((-high).next_down()) } else { -1.0 };
            for (predicate, bound) in [("ule", low), ("uge", high)] {
                let bound = Type(&wide).splat(format!("0x{:016X}", bound.to_bits()));
                tests.push(self.compare(Hazard::Conversion, predicate, Type(&wide), &value, &bound));
            }
        }
        Some((to.into(), tests))
    }

    fn fast_math(&mut self, it: &Instruction, ty: Type, values: &[&str]) -> Vec<Test> {
        let mut tests = Vec::new();
        for value in values.iter().filter(|_| matches!(ty.element(), "half" | "bfloat" | "float" | "double")) {
            tests.extend(it.has("nnan").then(|| self.compare(Hazard::FastMath, "uno", ty, value, value)));
            for infinity in ["0x7FF0000000000000", "0xFFF0000000000000"].into_iter().filter(|_| it.has("ninf")) {
                tests.push(self.compare(Hazard::FastMath, "oeq", ty, value, &ty.splat(infinity)));
            }
        }
        tests
    }

    fn intrinsic(&mut self, it: &Instruction, raw: &str) -> Option<(String, Vec<Test>)> {
        let (name, arguments) = it.intrinsic()?;
        let (&(ty, value), is_strict) = (arguments.first()?, arguments.get(1).is_some_and(|(_, flag)| *flag == "true"));
        let tests = match name {
            "ctlz" | "cttz" if is_strict => vec![self.compare(Hazard::Intrinsic, "eq", ty, value, &ty.splat(0))],
            "abs" if is_strict => vec![(Hazard::Intrinsic, self.is_least(ty, value)?, ty.parts().0)],
            _ if it.returns(ty) => {
                let alike = arguments.iter().filter(|(other, _)| other.0 == ty.0).map(|(_, value)| *value);
                self.fast_math(it, ty, &alike.chain([raw]).collect::<Vec<_>>())
            }
            _ => return None,
        };
        Some((ty.to_string(), tests))
    }
}
