//! Values as the plan language spells them.

use wavecheck_ir::callee::{Element, Passed};
use wavecheck_plan::Type;
use wavecheck_reference::Argument;

/// The plan's type that shows an element best.
pub fn plan_type(element: Element) -> Type {
    match element {
        Element::Half => Type::F16,
        Element::BFloat => Type::Bf16,
        Element::Float => Type::F32,
        Element::Double => Type::F64,
        Element::Integer { bits: bits @ (8 | 16 | 32 | 64) } => Type::signed(bits as usize / 8).unwrap_or(Type::I64),
        other => Type::unsigned(other.bits().div_ceil(8).next_power_of_two() as usize).unwrap_or(Type::U64),
    }
}

/// Each element of some memory. A NaN keeps its payload.
fn values(ty: Type, bytes: &[u8]) -> Vec<String> {
    let value = |index| {
        let bits = ty.load(bytes, index);
        Some(ty.show(bits)).filter(|text| text != "nan").unwrap_or_else(|| format!("bits({})", ty.show_bits(bits)))
    };
    (0..bytes.len() / ty.size()).map(value).collect()
}

/// A `BUFFER` statement for these bytes.
pub fn buffer(name: &str, element: Element, bytes: &[u8]) -> String {
    let ty = Some(plan_type(element)).filter(|ty| bytes.len().is_multiple_of(ty.size())).unwrap_or(Type::U8);
    let values = values(ty, bytes);
    let contents = match values.iter().all(|value| *value == values[0]) {
        true => values.first().cloned().unwrap_or("0".into()),
        false => format!("[{}]", values.join(", ")),
    };
    format!("BUFFER: {name} {ty}[{}] = {contents}\n", values.len().max(1))
}

/// A kernel's argument that is passed by value, and takes `size` bytes.
pub fn by_value(passed: &Passed, argument: &Argument, size: usize) -> String {
    let ty = match &passed.pieces[..] {
        [piece] if size.is_multiple_of(plan_type(piece.element).size()) => plan_type(piece.element),
        _ if size.is_multiple_of(4) => Type::U32,
        _ => Type::U8,
    };
    let typed = |value: String| match value.ends_with(|last: char| last.is_ascii_digit()) {
        true => format!("{value}{ty}"),
        false => format!("{value}_{ty}"),
    };
    let fields: Vec<String> =
        values(ty, &crate::input::in_memory(passed, argument, size)).into_iter().map(typed).collect();
    if let [only] = &fields[..] { only.clone() } else { format!("{{{}}}", fields.join(", ")) }
}

/// A grid or a block, with as many numbers as the launch has dimensions.
pub fn sizes(sizes: [u32; 3], dimensions: u32) -> String {
    let numbers: Vec<String> = sizes[..dimensions.clamp(1, 3) as usize].iter().map(u32::to_string).collect();
    if let [only] = &numbers[..] { only.clone() } else { format!("({})", numbers.join(", ")) }
}
