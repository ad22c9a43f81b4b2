//! Kernels by the names that people write.

use cpp_demangle::{DemangleOptions, Symbol};
use wavecheck_ir::Kernel;

/// A symbol's demangled name, without its parameters.
pub fn readable(symbol: &str) -> String {
    demangled(symbol, DemangleOptions::new().no_params().no_return_type()).unwrap_or_else(|| symbol.into())
}

/// A symbol's demangled name with its parameters, if it is mangled.
pub fn signature(symbol: &str) -> Option<String> {
    demangled(symbol, DemangleOptions::new().no_return_type())
}

fn demangled(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Substitutions can make a demangled name exponentially longer than its symbol.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0 += text;
            if self.0.len() > 1 << 16 { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut name = Bounded(String::new());
    Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?.structured_demangle(&mut name, &options).ok()?;
    Some(name.0)
}

/// The index of the kernel that a plan calls `name`: its symbol, or its demangled name with or without parameters.
pub fn find(kernels: &[Kernel], name: &str) -> Result<usize, Unknown> {
    if let Some(index) = kernels.iter().position(|kernel| kernel.name == name) {
        return Ok(index);
    }
    let squeezed = |name: &str| {
        name.replace("unsigned int", "unsigned").replace("(anonymous namespace)::", "").replace([' ', '\t'], "")
    };
    let answers = |&index: &usize| {
        let symbol = &kernels[index].name;
        [Some(readable(symbol)), signature(symbol)].iter().flatten().any(|known| squeezed(known) == squeezed(name))
    };
    match (0..kernels.len()).filter(answers).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        [] => {
            let mut known: Vec<(bool, String)> =
                kernels.iter().map(|kernel| (kernel.is_entry_point, readable(&kernel.name))).collect();
            known.sort_by_cached_key(|(is_entry_point, known)| (!is_entry_point, strsim::levenshtein(known, name)));
            Err(Unknown::Absent { name: name.into(), known: known.into_iter().map(|(_, known)| known).collect() })
        }
        ref several => {
            let signatures: Vec<String> = several.iter().filter_map(|&index| signature(&kernels[index].name)).collect();
            Err(Unknown::Ambiguous { name: name.into(), signatures })
        }
    }
}

/// A name that is not that of exactly one kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unknown {
    /// The most likely of the `known` names come first.
    #[error("there is no kernel `{name}`{}", others(known))]
    Absent { name: String, known: Vec<String> },
    #[error("`{name}` could be any of {}; write one of those", signatures.join(", "))]
    Ambiguous { name: String, signatures: Vec<String> },
}

fn others(known: &[String]) -> String {
    const SHOWN: usize = 8;
    match known.len() {
        0 => ", nor any other".into(),
        1..=SHOWN => format!("; there is {}", known.join(", ")),
        _ => format!("; there is {}, ...", known[..SHOWN].join(", ")),
    }
}

impl crate::Failure for Unknown {
    fn class(&self) -> crate::Class {
        crate::Class::BadInput
    }
}
