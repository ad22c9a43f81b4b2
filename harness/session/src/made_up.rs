//! A plan made up from the kernels' signatures, for when there is none.

use std::fmt::Write;
use std::path::Path;

use wavecheck_ir::{Kernel, Param, ParamKind};
use wavecheck_plan::{Plan, Syntax, Type};

use crate::{Class, Error, Excuse, Failure, Kind, Variant, names};

const GROUPS: u32 = 2;
const GROUP_SIZE: u32 = 64;
/// Enough for a kernel that treats a buffer as a square whose side is its count of work-items.
const ELEMENTS: u32 = (GROUPS * GROUP_SIZE).pow(2);
const SHARED_BYTES: u32 = 4096;

/// Why a made-up plan gives no verdict.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BadGuess {
    #[error("there is no plan, and no kernel to make one up for")]
    NoKernel,
    #[error("no plan could be made up ({0}); write one")]
    Unwritable(wavecheck_plan::Error),
    #[error("{UNSUITED}: it faults in every variant ({}: {message}). {ADVICE}", kind.name())]
    Faults { kind: Kind, message: String },
    #[error("{UNSUITED}: the variants differ, but {0}. {ADVICE}")]
    Excused(Excuse),
    #[error("{UNSUITED}: it wrote no value that could be compared. {ADVICE}")]
    NothingCompared,
}

const UNSUITED: &str = "the made-up plan does not suit the kernel";
const ADVICE: &str =
    "Write a plan, perhaps starting from that one, and give it with --plan or in the source's comments";

impl Failure for BadGuess {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

/// Makes up a plan for the kernels of the first variant, and gives its text too. `source` may tell their types.
pub fn plan(variants: &[Variant], source: &str, seed: u64) -> Result<(Plan, String), Error> {
    let all = variants.first().map_or(&[][..], |variant| variant.executable.kernels());
    let mut kernels: Vec<&Kernel> = all.iter().filter(|kernel| kernel.is_entry_point).collect();
    kernels.sort_by_key(|kernel| &kernel.name);
    let mut text = String::new();
    for (number, kernel) in kernels.iter().enumerate() {
        let views =
            variants.iter().flat_map(|variant| variant.executable.kernels()).filter(|view| view.name == kernel.name);
        let readable = names::readable(&kernel.name);
        let name = if names::find(all, &readable).is_ok() { &readable } else { &kernel.name };
        let prefix = if kernels.len() > 1 { format!("k{number}_") } else { String::new() };
        let seed = seed.wrapping_mul(1000).wrapping_add(number as u64 * 32);
        write_kernel(&mut text, name, &views.collect::<Vec<_>>(), source, &prefix, seed);
    }
    let parsed = Plan::parse(&text, Path::new("<made-up plan>"), Syntax::Bare);
    Ok((parsed.map_err(BadGuess::Unwritable)?.ok_or(BadGuess::NoKernel)?, text))
}

/// Writes buffers and launches for a kernel, of which `views` are the descriptions in each variant.
fn write_kernel(text: &mut String, name: &str, views: &[&Kernel], source: &str, prefix: &str, seed: u64) {
    let kernel = views[0];
    let declared = names::signature(&kernel.name).and_then(|signature| parameters(&signature, name));
    let declared =
        [declared, parameters(source, name)].into_iter().flatten().find(|list| list.len() == kernel.params.len());
    // The first launch covers every work-item, if a scalar is a count. The second leaves some out.
    let mut launches = [Vec::new(), Vec::new()];
    for (nth, param) in kernel.params.iter().enumerate() {
        let same = || views.iter().filter_map(|view| view.params.get(nth));
        let spellings =
            declared.iter().map(|list| &list[nth]).chain(same().filter_map(|param| param.type_name.as_ref()));
        let ty = spellings.filter_map(|spelling| element_type(spelling)).next();
        let ty = ty.or(same()
            .find(|param| param.kind == ParamKind::Float)
            .and_then(|param| Type::float(param.bytes as usize)));
        let arguments = match param.kind {
            ParamKind::Pointer | ParamKind::Descriptor { .. } => {
                let (buffer, seed) = (format!("{prefix}arg{nth}"), seed.wrapping_add(nth as u64));
                let _ = writeln!(text, "BUFFER: {buffer} {}[{ELEMENTS}] = edges({seed})", ty.unwrap_or(Type::U32));
                [buffer.clone(), buffer]
            }
            ParamKind::Shared { .. } => [0, 1].map(|_| format!("local({SHARED_BYTES})")),
            _ => [by_value(param, ty, GROUPS * GROUP_SIZE), by_value(param, ty, 37 + 2 * (nth as u32 % 32))],
        };
        std::iter::zip(&mut launches, arguments).for_each(|(launch, argument)| launch.push(argument));
    }
    let most = views.iter().filter_map(|view| view.max_group_size).fold(GROUP_SIZE, u32::min);
    let block = kernel.required_group_size.map_or(most.to_string(), |[x, y, z]| format!("({x}, {y}, {z})"));
    let shared = if source.contains("extern __shared__") { format!(", {SHARED_BYTES}") } else { String::new() };
    let distinct = if launches[0] == launches[1] { 1 } else { 2 };
    for arguments in &launches[..distinct] {
        let _ = writeln!(text, "LAUNCH: {name}<<<{GROUPS}, {block}{shared}>>>({})", arguments.join(", "));
    }
}

/// A scalar, or fields that fill the parameter, made from `number`.
fn by_value(param: &Param, ty: Option<Type>, number: u32) -> String {
    let size = param.bytes as usize;
    let whole = Type::unsigned(size).or([Type::U32].into_iter().find(|_| size.is_multiple_of(4)));
    let ty = ty.filter(|ty| size.is_multiple_of(ty.size())).or(whole).unwrap_or(Type::U8);
    let scalar = match ty {
        _ if ty.is_float() => format!("{:?}{ty}", f64::from(number) / 16.0 - 3.0),
        // A byte may well be a bool.
        Type::U8 => format!("{}{ty}", number % 2),
        Type::I8 => format!("{}{ty}", number.min(127)),
        _ => format!("{number}{ty}"),
    };
    if ty.size() == size { scalar } else { format!("{{{}}}", vec![scalar; (size / ty.size()).min(1 << 16)].join(", ")) }
}

/// The declarations between the parentheses that follow `name` in C.
fn parameters(text: &str, name: &str) -> Option<Vec<String>> {
    let follows = |(at, _): (usize, &str)| {
        let is_whole_word = !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
        text[at + name.len()..].trim_start().strip_prefix('(').filter(|_| is_whole_word)
    };
    let (mut list, mut depth) = (vec![String::new()], 0);
    for c in text.match_indices(name).find_map(follows)?.chars() {
        match c {
            ')' if depth == 0 => break,
            ',' if depth == 0 => list.push(String::new()),
            _ => {
                depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
                list.last_mut()?.push(c);
            }
        }
    }
    Some(list)
}

/// The scalar type in a declaration such as `const unsigned char *in`, `float4` or `i16 %x`.
fn element_type(declaration: &str) -> Option<Type> {
    let words: Vec<&str> = declaration.split(|c: char| !c.is_alphanumeric() && !"_%".contains(c)).collect();
    let named = words.iter().find_map(|word| {
        let exact_width = word.strip_suffix("_t").map(|word| word.replace("uint", "u").replace("int", "i"));
        Type::from_name(exact_width.as_deref().unwrap_or(word)).or(
            match word.trim_end_matches(|c: char| c.is_ascii_digit()) {
                "char" => Some(Type::I8),
                "uchar" | "bool" => Some(Type::U8),
                "short" => Some(Type::I16),
                "ushort" => Some(Type::U16),
                "int" => Some(Type::I32),
                "uint" => Some(Type::U32),
                "long" | "longlong" => Some(Type::I64),
                "ulong" | "ulonglong" | "size_t" => Some(Type::U64),
                "half" | "__half" | "_Float" => Some(Type::F16),
                "bfloat" | "__bf" => Some(Type::Bf16),
                "float" => Some(Type::F32),
                "double" => Some(Type::F64),
                _ => None,
            },
        )
    });
    if words.contains(&"unsigned") { Type::unsigned(named.map_or(4, Type::size)) } else { named }
}
