//! What is installed: the chosen LLVM, and the features that follow from it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use wavecheck_toolchain::{Llvm, find_on_path, tool};

use crate::condition::Features;
use crate::{BLESS_LOG_VARIABLE, BLESS_VARIABLE, Error, Options};

/// The oldest version that has a feature such as `llvm-15+`.
const OLDEST_LLVM: u32 = 10;

/// Starting an LLVM tool takes longer than many a test, so each question is asked late and once.
pub struct Machine {
    pub llvm: Option<Llvm>,
    /// What every command starts with.
    pub environment: BTreeMap<OsString, OsString>,
    features: OnceLock<Features>,
    clang_headers: OnceLock<PathBuf>,
}

impl Machine {
    /// It is no error to have no LLVM, but it is one to name an LLVM that is not there.
    pub fn new(options: &Options) -> Result<Machine, Error> {
        let named = options.llvm.as_deref().map(Llvm::named).transpose()?;
        let llvm = named.or_else(|| Llvm::installed().into_iter().next());
        let mut environment: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        for own in [BLESS_VARIABLE, BLESS_LOG_VARIABLE, "WAVECHECK_STRICT"] {
            environment.remove(&OsString::from(own));
        }
        let ours = llvm.iter().map(Llvm::bin).chain(options.wavecheck.parent()).map(Path::to_owned);
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(ours.chain(std::env::split_paths(&inherited))).unwrap_or(inherited);
        environment.insert("PATH".into(), path);
        environment.extend(llvm.iter().map(|llvm| ("WAVECHECK_LLVM".into(), llvm.to_string().into())));
        Ok(Machine { llvm, environment, features: OnceLock::new(), clang_headers: OnceLock::new() })
    }

    pub fn features(&self) -> &Features {
        self.features.get_or_init(|| {
            let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
            let mut features = Features::from([format!("system-{system}")]);
            if ["spirv-val", "spirv-as", "spirv-dis"].into_iter().all(|tool| find_on_path(tool).is_some()) {
                features.insert("spirv-tools".into());
            }
            features.extend(self.llvm.iter().flat_map(llvm_features));
            features
        })
    }

    /// The triple that the chosen LLVM compiles for when it is told none.
    pub fn default_triple(&self) -> &str {
        self.llvm.as_ref().and_then(default_triple).unwrap_or_default()
    }

    /// The folder of clang's own headers, which `-cc1` does not find by itself.
    pub fn clang_headers(&self) -> &Path {
        self.clang_headers.get_or_init(|| {
            let clang = self.llvm.as_ref().and_then(|llvm| llvm.tool("clang").ok());
            let ask = |clang| tool::run(Command::new(clang).arg("-print-resource-dir"), &Default::default()).ok();
            Path::new(clang.and_then(ask).map(|printed| printed.stdout).unwrap_or_default().trim_end()).join("include")
        })
    }
}

fn llvm_features(llvm: &Llvm) -> Vec<String> {
    let mut features = vec!["llvm".into(), "object-emission".into(), format!("llvm-{}", llvm.major())];
    features.extend((OLDEST_LLVM..=llvm.major()).map(|major| format!("llvm-{major}+")));
    features.extend(llvm.architectures().map(|name| format!("{}-registered-target", back_end(name))));
    if let Some(triple) = default_triple(llvm) {
        features.extend(["default_triple".into(), format!("target={triple}")]);
    }
    let optional = [
        ("asserts", llvm.banner().contains("with assertions")),
        ("clang", llvm.tool("clang").is_ok()),
        ("lld", llvm.tool("ld.lld").is_ok()),
        ("device-libs", llvm.has_device_libraries()),
    ];
    features.extend(optional.into_iter().filter(|(_, is_there)| *is_there).map(|(name, _)| name.into()));
    features
}

fn default_triple(llvm: &Llvm) -> Option<&str> {
    let (_, rest) = llvm.banner().split_once("Default target:")?;
    rest.lines().next().map(str::trim).filter(|triple| !triple.is_empty())
}

/// The back end of an architecture that `llc --version` lists, as LLVM's own suites spell it.
fn back_end(architecture: &str) -> &str {
    const RENAMED: [(&str, &str); 6] = [
        ("amdgcn", "amdgpu"),
        ("r600", "amdgpu"),
        ("arm64", "aarch64"),
        ("thumb", "arm"),
        ("ppc", "powerpc"),
        ("wasm", "webassembly"),
    ];
    const FAMILIES: [&str; 10] =
        ["aarch64", "arm", "bpf", "loongarch", "mips", "nvptx", "riscv", "sparc", "spirv", "x86"];
    let mut known = RENAMED.into_iter().chain(FAMILIES.map(|family| (family, family)));
    known.find(|(prefix, _)| architecture.starts_with(prefix)).map_or(architecture, |(_, name)| name)
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}
