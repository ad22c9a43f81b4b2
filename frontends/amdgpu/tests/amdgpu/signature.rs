//! Random signatures, as a [`Callee`] and as LLVM IR that shows what a function got.

use std::fmt::Write;

use amdgpu_tables::random::Random;
use wavecheck_ir::callee::{Callee, Copied, Element, Extension, Passed, Piece};

const INTEGERS: [u32; 11] = [1, 7, 8, 16, 24, 32, 32, 48, 64, 64, 128];
const POINTERS: [(u32, u32); 5] = [(0, 64), (1, 64), (3, 32), (5, 32), (8, 128)];
const BYVAL_WORDS: u32 = 3;

/// Its last parameter points to the lane's *mirror*: an argument record that the function fills with what it got, and
/// then a result record that it reads and returns.
pub fn random(symbol: String, convention: &str, allows_inreg: bool, random: &mut Random) -> Callee {
    let (is_shader, mut end) = (convention.ends_with('s'), 0);
    let mut params = Vec::new();
    let (mut sgprs_left, count) = (if is_shader { 30 } else { u32::MAX }, random.pick(&[1, 3, 6, 12]));
    while params.len() < count && (end < 300 || !is_shader) {
        let start = end;
        let mut passed = if !is_shader && random.one_in(10) {
            end += 4 * BYVAL_WORDS;
            let copied = Copied { offset: start, bytes: 4 * BYVAL_WORDS, align: random.pick(&[4, 16]) };
            Passed { by_value: Some(copied), ..Passed::default() }
        } else {
            value(&mut end, &[2, 3, 4, 5], random)
        };
        passed.in_register =
            allows_inreg && passed.by_value.is_none() && (end - start) / 4 < sgprs_left && random.one_in(3);
        sgprs_left -= u32::from(passed.in_register) * (end - start) / 4;
        passed.is_used = !random.one_in(5);
        params.push(passed);
    }
    let mirror = Piece { offset: end, in_memory: 0, element: Element::Pointer { space: 1, bits: 64 }, vector: None };
    params.push(Passed { pieces: vec![mirror], is_used: true, ..Passed::default() });
    let mut result_bytes = 0;
    let result = match random.below(8) {
        0 => Passed::default(),
        // Too many for the registers of some conventions, or of all.
        1 | 2 if !is_shader => {
            let (element, count) = random.pick(&[
                (Element::Float, 33),
                (Element::Double, 24),
                (Element::Half, 300),
                (Element::Float, 140),
            ]);
            result_bytes = count * element.bytes();
            Passed {
                pieces: vec![Piece { offset: 0, in_memory: 0, element, vector: Some(count) }],
                ..Passed::default()
            }
        }
        _ => value(&mut result_bytes, &[2, 3], random),
    };
    // LLVM cannot return a bare `i1` from a shader.
    let is_bare = |it: &Piece| it.element.bits() == 1 && it.vector.is_none() && result.extension.is_none();
    let result = if is_shader && result.pieces.iter().any(is_bare) { Passed::default() } else { result };
    Callee {
        symbol,
        convention: convention.into(),
        attributes: Vec::new(),
        params,
        result,
        argument_bytes: end + 8,
        result_bytes,
    }
}

fn value(end: &mut u32, lengths: &[u32], random: &mut Random) -> Passed {
    let pieces: Vec<_> = (0..random.pick(&[1, 1, 1, 2])).map(|_| piece(end, lengths, random)).collect();
    let is_narrow = matches!(pieces[..], [Piece { element: Element::Integer { bits: ..32 }, vector: None, .. }]);
    let extension = random.pick(&[None, Some(Extension::Sign), Some(Extension::Zero)]).filter(|_| is_narrow);
    Passed { pieces, extension, ..Passed::default() }
}

fn piece(end: &mut u32, lengths: &[u32], random: &mut Random) -> Piece {
    let (space, bits) = random.pick(&POINTERS);
    let integer = Element::Integer { bits: random.pick(&INTEGERS) };
    let floats = [Element::Half, Element::BFloat, Element::Float, Element::Double];
    let float = random.pick(&floats);
    let element = random.pick(&[integer, integer, integer, float, float, Element::Pointer { space, bits }]);
    let vector = (random.one_in(3) && [1, 8, 16, 32, 64].contains(&element.bits())).then(|| random.pick(lengths));
    let piece = Piece { offset: *end, in_memory: 0, element, vector };
    *end += element.bytes() * vector.unwrap_or(1);
    piece
}

/// Each element's place in a record.
pub fn elements(piece: Piece) -> impl Iterator<Item = u32> {
    (0..piece.vector.unwrap_or(1)).map(move |index| piece.offset + index * piece.element.bytes())
}

fn element_type(element: Element) -> String {
    match element {
        Element::Integer { bits } => format!("i{bits}"),
        Element::Pointer { space, .. } => format!("ptr addrspace({space})"),
        float => format!("{float:?}").to_lowercase(),
    }
}

fn piece_type(piece: Piece) -> String {
    let element = element_type(piece.element);
    piece.vector.map_or(element.clone(), |count| format!("<{count} x {element}>"))
}

fn value_type(passed: &Passed) -> String {
    match &passed.pieces[..] {
        _ if passed.by_value.is_some() => "ptr addrspace(5)".into(),
        [] => "void".into(),
        &[piece] => piece_type(piece),
        pieces => format!("{{{}}}", pieces.iter().map(|&it| piece_type(it)).collect::<Vec<_>>().join(", ")),
    }
}

fn attributes(passed: &Passed) -> String {
    let extension = passed.extension.map_or("", |it| if it == Extension::Sign { "signext " } else { "zeroext " });
    let by_value =
        passed.by_value.map_or(String::new(), |it| format!("byval([{BYVAL_WORDS} x i32]) align {} ", it.align));
    format!("{extension}{by_value}{}", if passed.in_register { "inreg " } else { "" })
}

/// `CONVENTION RESULT @name(ARGUMENTS)`.
fn head(callee: &Callee, arguments: &[String]) -> String {
    let param = |(passed, name)| format!("{} {}{name}", value_type(passed), attributes(passed));
    let params: Vec<_> = callee.params.iter().zip(arguments).map(param).collect();
    let Callee { convention, result, symbol, .. } = callee;
    format!("{convention} {}{} @{symbol}({})", attributes(result), value_type(result), params.join(", "))
}

#[derive(Default)]
struct Body(String);

impl Body {
    fn value(&mut self, text: String) -> String {
        let name = format!("%t{}", self.0.len());
        writeln!(self.0, "  {name} = {text}").unwrap();
        name
    }

    fn at(&mut self, record: &str, offset: u32) -> String {
        format!("ptr addrspace(1) {}", self.value(format!("getelementptr i8, ptr addrspace(1) {record}, i32 {offset}")))
    }

    fn read(&mut self, passed: &Passed, record: &str) -> String {
        let (ty, mut whole) = (value_type(passed), "poison".to_owned());
        if let Some(copied) = passed.by_value {
            let (at, slot) = (
                self.at(record, copied.offset),
                self.value(format!("alloca [{BYVAL_WORDS} x i32], align 16, addrspace(5)")),
            );
            let words = self.value(format!("load [{BYVAL_WORDS} x i32], {at}"));
            writeln!(self.0, "  store [{BYVAL_WORDS} x i32] {words}, ptr addrspace(5) {slot}").unwrap();
            return slot;
        }
        for (field, &piece) in passed.pieces.iter().enumerate() {
            let (element, own, mut value) = (element_type(piece.element), piece_type(piece), "poison".to_owned());
            for (index, offset) in elements(piece).enumerate() {
                let at = self.at(record, offset);
                let loaded = self.value(format!("load {element}, {at}, align 4"));
                value = match piece.vector {
                    Some(_) => self.value(format!("insertelement {own} {value}, {element} {loaded}, i32 {index}")),
                    None => loaded,
                };
            }
            whole = match passed.pieces.len() {
                1 => value,
                _ => self.value(format!("insertvalue {ty} {whole}, {own} {value}, {field}")),
            };
        }
        whole
    }

    /// An integer with an extension is written as a whole word, which LLVM then takes from the register as it is.
    fn write(&mut self, passed: &Passed, whole: &str, record: &str) {
        if let Some(copied) = passed.by_value {
            let (at, words) = (
                self.at(record, copied.offset),
                self.value(format!("load [{BYVAL_WORDS} x i32], ptr addrspace(5) {whole}")),
            );
            writeln!(self.0, "  store [{BYVAL_WORDS} x i32] {words}, {at}").unwrap();
        }
        for (field, &piece) in passed.pieces.iter().enumerate() {
            let value = match passed.pieces.len() {
                1 => whole.to_owned(),
                _ => self.value(format!("extractvalue {} {whole}, {field}", value_type(passed))),
            };
            for (index, offset) in elements(piece).enumerate() {
                let (mut ty, mut value) = (element_type(piece.element), value.clone());
                if piece.vector.is_some() {
                    value = self.value(format!("extractelement {} {value}, i32 {index}", piece_type(piece)));
                }
                if let Element::Integer { bits: ..32 } = piece.element {
                    let cast = if passed.extension == Some(Extension::Sign) { "sext" } else { "zext" };
                    (value, ty) = (self.value(format!("{cast} {ty} {value} to i32")), "i32".into());
                }
                let at = self.at(record, offset);
                writeln!(self.0, "  store {ty} {value}, {at}, align 4").unwrap();
            }
        }
    }
}

pub fn definition(callee: &Callee) -> String {
    let (names, mut body): (Vec<_>, _) =
        ((0..callee.params.len()).map(|index| format!("%a{index}")).collect(), Body::default());
    let mirror = names.last().expect("the mirror is a parameter");
    callee
        .params
        .iter()
        .zip(&names)
        .filter(|it| it.0.is_used)
        .for_each(|(passed, name)| body.write(passed, name, mirror));
    let record = body.value(format!("getelementptr i8, ptr addrspace(1) {mirror}, i32 {}", callee.argument_bytes));
    let result = if callee.result.pieces.is_empty() { String::new() } else { body.read(&callee.result, &record) };
    let attributes: String = callee.attributes.iter().map(|(name, value)| format!(" {name:?}={value:?}")).collect();
    format!(
        "define {}{attributes} {{\n{}  ret {} {result}\n}}\n",
        head(callee, &names),
        body.0,
        value_type(&callee.result)
    )
}

/// A kernel that takes the same two buffers as the frontend's own, and makes the call as LLVM does.
pub fn caller(callee: &Callee) -> String {
    let mut body = Body::default();
    let lane = body.value("call i32 @llvm.amdgcn.workitem.id.x()".into());
    let [arguments, results] =
        [("%in", callee.argument_bytes), ("%out", callee.result_bytes)].map(|(buffer, bytes)| {
            body.value(format!("getelementptr [{bytes} x i8], ptr addrspace(1) {buffer}, i32 {lane}"))
        });
    let values: Vec<_> =
        callee.params.iter().map(|it| body.read(it, if it.in_register { "%in" } else { &arguments })).collect();
    let call = format!("call {}", head(callee, &values));
    if callee.result.pieces.is_empty() {
        writeln!(body.0, "  {call}").unwrap();
    } else {
        let result = body.value(call);
        body.write(&callee.result, &result, &results);
    }
    let declaration = head(callee, &vec![String::new(); values.len()]);
    let kernel = format!("amdgpu_kernel void @calls_{}(ptr addrspace(1) %in, ptr addrspace(1) %out)", callee.symbol);
    format!("declare {declaration}\ndefine {kernel} {{\n{}  ret void\n}}\n", body.0)
}
