//! The names of imported functions that wavecheck supplies itself.

/// What an import's name says.
#[derive(Debug, PartialEq, Eq)]
pub enum Import<'a> {
    /// An LLVM intrinsic, with `_` for each `.` and without the leading `llvm`: `amdgcn_workitem_id_x`, `ctlz_i32`.
    Intrinsic(String),
    /// An OpenCL C or C function.
    Function { name: &'a str, unsigned: bool },
}

impl<'a> Import<'a> {
    pub fn new(symbol: &'a str) -> Self {
        let bare = symbol.strip_prefix("spirv.").unwrap_or(symbol);
        if let Some(intrinsic) = bare.strip_prefix("llvm.").or(bare.strip_prefix("llvm_")) {
            return Import::Intrinsic(intrinsic.replace('.', "_"));
        }
        let (name, parameters) = symbol.strip_prefix("_Z").and_then(source_name).unwrap_or((symbol, ""));
        Import::Function { name, unsigned: first_scalar(parameters).is_some_and(|code| "hjmty".contains(code)) }
    }
}

/// An intrinsic's name without the suffixes that give its types, such as `_i32`, `_v2f16` and `_p4`.
pub fn without_types(mut name: &str) -> &str {
    let is_type = |word: &str| {
        let size = ["i", "f", "bf", "p", "v"].iter().find_map(|kind| word.strip_prefix(kind));
        size.is_some_and(|size| size.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_own = |rest: &str, word| (rest, word) == ("amdgcn_mul", "i24");
    while let Some((rest, _)) = name.rsplit_once('_').filter(|&(rest, word)| is_type(word) && !is_own(rest, word)) {
        name = rest;
    }
    name
}

/// Splits an Itanium `<source-name>`, a length and that many bytes, from what follows it.
fn source_name(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The Itanium code of the scalar that the first parameter is, holds or points to.
fn first_scalar(mut parameters: &str) -> Option<char> {
    loop {
        parameters = match parameters.as_bytes() {
            [b'P' | b'K' | b'V' | b'r', ..] => &parameters[1..],
            [b'U', ..] => source_name(&parameters[1..])?.1,
            [b'D', b'v', ..] => parameters.split_once('_')?.1,
            _ => return parameters.chars().next(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_signs() {
        let function = |name, unsigned| Import::Function { name, unsigned };
        assert_eq!(Import::new("_Z8atom_minPU3AS1Vjj"), function("atom_min", true));
        assert_eq!(Import::new("_Z8atom_minPU3AS3Vll"), function("atom_min", false));
        assert_eq!(Import::new("_Z3maxDv4_hS_"), function("max", true));
        assert_eq!(Import::new("_Z16atomic_fetch_maxPU3AS4VU7_Atomicjj"), function("atomic_fetch_max", true));
        assert_eq!(without_types("memcpy_p4_p2_i64"), "memcpy");
        assert_eq!(without_types("vector_reduce_fadd_v4bf16"), "vector_reduce_fadd");
        assert_eq!(Import::new("_Z99cut"), function("_Z99cut", false));
        assert_eq!(Import::new("spirv.llvm_ctlz_i32"), Import::Intrinsic("ctlz_i32".into()));
        assert_eq!(Import::new("llvm.amdgcn.s.barrier"), Import::Intrinsic("amdgcn_s_barrier".into()));
    }
}
