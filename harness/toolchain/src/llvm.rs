//! Installed LLVM toolchains.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::{Error, Target};

/// The `bin` directory of an LLVM build.
#[derive(Clone, Debug)]
pub struct Llvm {
    bin: PathBuf,
    /// How the command line names it: a major version or a directory.
    name: String,
    /// What `llc --version` prints. Asking takes tens of milliseconds, so it is done late and once.
    banner: Arc<OnceLock<String>>,
}

impl Llvm {
    /// The toolchain that `--llvm` names, or else `WAVECHECK_LLVM`, or else the newest one installed.
    pub fn choose(name: Option<&str>) -> Result<Llvm, Error> {
        let from_environment = std::env::var("WAVECHECK_LLVM").ok().filter(|name| !name.is_empty());
        match name.or(from_environment.as_deref()) {
            Some(name) => Llvm::named(name),
            None => Llvm::installed().into_iter().next().ok_or_else(|| {
                let advice =
                    "install it (on Debian: apt-get install clang-22 lld-22 llvm-22) or name a build with --llvm DIR";
                Error::BadInput(format!("no LLVM was found; {advice}"))
            }),
        }
    }

    /// A major version, or the directory of a build or of its tools.
    pub fn named(name: &str) -> Result<Llvm, Error> {
        if let Ok(major) = name.parse::<u32>() {
            let installed = Llvm::installed();
            return installed.iter().find(|llvm| llvm.major() == major).cloned().ok_or_else(|| {
                let found: Vec<_> = installed.iter().map(|llvm| llvm.major().to_string()).collect();
                let found = if found.is_empty() { "none".into() } else { found.join(", ") };
                Error::BadInput(format!("LLVM {major} is not installed (found: {found})"))
            });
        }
        let bin = [Path::new(name), &Path::new(name).join("bin")].into_iter().find_map(Llvm::at);
        bin.ok_or_else(|| Error::BadInput(format!("{name} is not an LLVM toolchain: there is no llc in it")))
    }

    fn at(directory: &Path) -> Option<Llvm> {
        let bin = std::path::absolute(directory).ok().filter(|bin| bin.join("llc").is_file())?;
        Some(Llvm { name: bin.display().to_string(), bin, banner: Arc::default() })
    }

    /// Every toolchain in the usual places and on `PATH`, newest first, one for each major version.
    pub fn installed() -> Vec<Llvm> {
        let on_path = search_path().into_iter().filter_map(|directory| {
            let llc = directory.join("llc").canonicalize().ok()?;
            Some(if llc.ends_with("llc") { llc.parent()?.to_owned() } else { directory })
        });
        let versioned = ["/usr/lib", "/usr/lib64", "/usr/lib/llvm", "/opt/homebrew/opt", "/usr/local/opt"]
            .into_iter()
            .flat_map(|parent| std::fs::read_dir(parent).into_iter().flatten().flatten())
            .map(|entry| entry.path())
            .filter(|path| path.to_string_lossy().contains("/llvm"))
            .map(|path| path.join("bin"));
        let mut found: Vec<Llvm> =
            on_path.chain(versioned).chain(["/opt/rocm/llvm/bin".into()]).filter_map(|bin| Llvm::at(&bin)).collect();
        found.sort_by_cached_key(|llvm| Reverse(llvm.major()));
        found.dedup_by_key(|llvm| llvm.major());
        found.into_iter().map(|llvm| Llvm { name: llvm.major().to_string(), ..llvm }).collect()
    }

    pub fn bin(&self) -> &Path {
        &self.bin
    }

    /// The major version, or 0 when `llc` does not tell.
    pub fn major(&self) -> u32 {
        let in_path = || self.bin.to_str()?.strip_prefix("/usr/lib/llvm-")?.strip_suffix("/bin")?.parse().ok();
        let in_banner = || self.banner().split_once("LLVM version ")?.1.split('.').next()?.parse().ok();
        in_path().or_else(in_banner).unwrap_or(0)
    }

    /// What `llc --version` prints.
    pub fn banner(&self) -> &str {
        self.banner.get_or_init(|| {
            let output = Command::new(self.bin.join("llc")).arg("--version").output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        })
    }

    /// The architectures that `llc` has a back end for, such as `amdgcn` and `spirv64`.
    pub fn architectures(&self) -> impl Iterator<Item = &str> {
        let list = self.banner().split_once("Registered Targets:").map_or("", |(_, list)| list);
        list.lines().filter_map(|line| line.split_whitespace().next())
    }

    /// Whether `llc` has the back end that `target` needs.
    pub fn supports(&self, target: &Target) -> bool {
        let triple = target.triple();
        *target == Target::Host || self.architectures().any(|architecture| triple.starts_with(architecture))
    }

    /// The path of one of its tools.
    pub fn tool(&self, name: &str) -> Result<PathBuf, Error> {
        Some(self.bin.join(name)).filter(|path| path.is_file()).ok_or_else(|| {
            let package = match name {
                "clang" => "clang",
                "ld.lld" => "lld",
                _ => "llvm",
            };
            let (bin, major) = (self.bin.display(), self.major());
            Error::BadInput(format!("there is no {name} in {bin}; build it, or install {package}-{major}"))
        })
    }

    /// Its linker. A developer's build often has none, and then any other will do.
    pub fn linker(&self) -> Result<PathBuf, Error> {
        self.tool("ld.lld").or_else(|missing| {
            let other = Llvm::installed().iter().find_map(|llvm| llvm.tool("ld.lld").ok());
            other.or_else(|| find_on_path("ld.lld")).ok_or(missing)
        })
    }
}

impl fmt::Display for Llvm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

/// The program called `name` on `PATH`.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|directory| directory.join(name)).find(|path| path.is_file())
}
