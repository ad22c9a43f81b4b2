//! Installed LLVM toolchains.

use std::cmp::Reverse;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::process::Deadline;
use crate::{BadInput, Error, Target, tool};

/// How long `llc --version` may take. A debug build on a network disk needs seconds.
const VERSION_TIME_LIMIT: Duration = Duration::from_secs(20);

/// The `bin` directory of an LLVM build.
#[derive(Clone, Debug)]
pub struct Llvm {
    bin: PathBuf,
    /// How the command line names it: a major version or a directory.
    name: String,
    /// What `llc --version` prints. Asking takes tens of milliseconds, so it is done late and once.
    banner: Arc<OnceLock<Result<String, Error>>>,
}

impl Llvm {
    /// The toolchain that `--llvm` names, or else `WAVECHECK_LLVM`, or else the newest one installed.
    pub fn choose(name: Option<&str>) -> Result<Llvm, Error> {
        let from_environment = std::env::var("WAVECHECK_LLVM").ok().filter(|name| !name.is_empty());
        match name.or(from_environment.as_deref()) {
            Some(name) => Llvm::named(name),
            None => Llvm::installed().into_iter().next().ok_or(BadInput::NoLlvm.into()),
        }
    }

    /// A major version, or the directory of a build or of its tools.
    pub fn named(name: &str) -> Result<Llvm, Error> {
        if let Ok(major) = name.parse::<u32>() {
            let installed = Llvm::installed();
            return installed.iter().find(|llvm| llvm.major() == major).cloned().ok_or_else(|| {
                BadInput::NoSuchVersion { major, found: installed.iter().map(Llvm::major).collect() }.into()
            });
        }
        let bin = [Path::new(name), &Path::new(name).join("bin")].into_iter().find_map(Llvm::at);
        bin.ok_or_else(|| BadInput::NotAToolchain(name.into()).into())
    }

    /// Stands in where none is installed, for a job that may need no tool. Asking it for one says what to install.
    pub fn absent() -> Llvm {
        Llvm { name: "none".into(), bin: PathBuf::new(), banner: Arc::new(Err(BadInput::NoLlvm.into()).into()) }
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
        self.asked().as_deref().unwrap_or_default()
    }

    /// Fails if `llc --version` could not be had, which is then why the toolchain seems to have no back end.
    pub fn check(&self) -> Result<(), Error> {
        self.asked().as_ref().map(drop).map_err(Error::clone)
    }

    fn asked(&self) -> &Result<String, Error> {
        self.banner.get_or_init(|| {
            let (llc, deadline) = (self.bin.join("llc"), Deadline::after(VERSION_TIME_LIMIT));
            let output = deadline.output(Command::new(&llc).arg("--version"));
            let output = output.map_err(|cause| tool::not_started(&llc, cause))?;
            if deadline.has_passed() {
                return Err(BadInput::Unresponsive { llc, limit: VERSION_TIME_LIMIT }.into());
            } else if !output.status.success() || output.stdout.is_empty() {
                tool::blame_the_machine("llc", output.status, &String::from_utf8_lossy(&output.stderr))?;
            }
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        })
    }

    /// The architectures that `llc` has a back end for, such as `amdgcn` and `spirv64`.
    pub fn architectures(&self) -> impl Iterator<Item = &str> {
        let list = self.banner().split_once("Registered Targets:").map_or("", |(_, list)| list);
        list.lines().filter_map(|line| line.split_whitespace().next())
    }

    /// Whether `llc` has the back end that `target` needs.
    pub fn supports(&self, target: &Target) -> bool {
        if matches!(target, Target::Khronos { .. }) {
            return self.translator().is_ok();
        }
        let triple = target.triple();
        !target.has_binary()
            || *target == Target::Vulkan
            || self.architectures().any(|architecture| triple.starts_with(architecture))
    }

    /// Whether it also knows the target's processor. One that does not compiles for another, and may never finish.
    pub fn knows(&self, target: &Target) -> bool {
        let Target::Amdgpu(gpu) = target else { return self.supports(target) };
        let mut list = Command::new(self.bin.join("llc"));
        let listed = Deadline::after(VERSION_TIME_LIMIT).output(list.args(["-mtriple=amdgcn", "-mcpu=help"]));
        listed.is_ok_and(|it| String::from_utf8_lossy(&it.stderr).split_whitespace().any(|word| word == gpu.processor))
    }

    /// The path of one of its tools.
    pub fn tool(&self, name: &str) -> Result<PathBuf, Error> {
        if self.bin.as_os_str().is_empty() {
            return Err(BadInput::NoLlvm.into());
        }
        Some(self.bin.join(name)).filter(|path| path.is_file()).ok_or_else(|| {
            let package = match name {
                "clang" => "clang",
                "ld.lld" => "lld",
                _ => "llvm",
            };
            let package = format!("{package}-{}", self.major());
            BadInput::NoTool { tool: name.into(), bin: self.bin.clone(), package }.into()
        })
    }

    /// The Khronos translator that reads its bitcode. Debian and conda-forge put that outside its directory.
    pub fn translator(&self) -> Result<PathBuf, Error> {
        let versioned = || find_on_path(&format!("llvm-spirv-{}", self.major()));
        let missing = || BadInput::NoTranslator { bin: self.bin.clone(), major: self.major() }.into();
        self.tool("llvm-spirv").ok().or_else(versioned).ok_or_else(missing)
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
