//! The bitcode libraries that hold HIP's maths and OpenCL's built-ins for AMDGPU.

use std::path::{Path, PathBuf};

use crate::{Build, Gpu, Language, LibraryProblem, Llvm, portable};

pub enum Libraries {
    /// The directory of ROCm's device libraries.
    Rocm(PathBuf),
    /// libclc's one file. Its work-item functions are wrong for recent code objects, but ours are linked first.
    Libclc(PathBuf),
}

impl Libraries {
    /// The libraries for a language.
    pub fn find(llvm: &Llvm, language: Language) -> Result<Libraries, LibraryProblem> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        if let Some(named) = variable("WAVECHECK_DEVICE_LIBS") {
            return Libraries::at(&named, language).ok_or(LibraryProblem::WrongVariable(named));
        }
        let data_home = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(".local/share")));
        let prefixes = [
            variable("ROCM_PATH"),
            variable("CONDA_PREFIX"),
            Some("/opt/rocm".into()),
            data_home.map(|home| home.join("wavecheck/rocm")),
            Some(llvm.bin().join("..")),
            Some("/usr".into()),
        ];
        let prefixes = prefixes.into_iter().flatten();
        let rocm = prefixes.flat_map(|prefix| ["amdgcn/bitcode", "lib/amdgcn/bitcode"].map(|tail| prefix.join(tail)));
        let mut places = variable("HIP_DEVICE_LIB_PATH")
            .into_iter()
            .chain(rocm)
            .chain(["/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc"].map(PathBuf::from));
        let problem = LibraryProblem::NotInstalled { libclc_would_do: language == Language::OpenCl };
        places.find_map(|place| Libraries::at(&place, language)).ok_or(problem)
    }

    /// What to say of a built-in that they do not have.
    pub fn lack(self) -> LibraryProblem {
        match self {
            Libraries::Rocm(directory) => LibraryProblem::NotInRocm(directory),
            Libraries::Libclc(file) => LibraryProblem::NotInLibclc(file),
        }
    }

    fn at(directory: &Path, language: Language) -> Option<Libraries> {
        let libclc = directory.join("amdgcn-amd-amdhsa.bc");
        if directory.join("ocml.bc").is_file() {
            Some(Libraries::Rocm(directory.into()))
        } else {
            (language == Language::OpenCl && libclc.is_file()).then_some(Libraries::Libclc(libclc))
        }
    }

    /// The files to link, users before the things that they use.
    pub fn files(&self, build: &Build, gpu: &Gpu, language: Language) -> Vec<PathBuf> {
        let directory = match self {
            Libraries::Rocm(directory) => directory,
            Libraries::Libclc(file) => return vec![file.clone()],
        };
        let switch = |on| if on { "on" } else { "off" };
        let given = |flags: &[&str]| switch(build.options.clang_args.iter().any(|arg| flags.contains(&arg.as_str())));
        let names = [
            if language == Language::OpenCl { "opencl" } else { "hip" }.into(),
            "ocml".into(),
            "ockl".into(),
            format!("oclc_abi_version_{}00", portable::code_object_version(build, "")),
            format!("oclc_isa_version_{}", gpu.processor.trim_start_matches("gfx")),
            format!("oclc_wavefrontsize64_{}", switch(gpu.wave_size() == 64)),
            format!("oclc_daz_opt_{}", given(&["-cl-denorms-are-zero", "-fgpu-flush-denormals-to-zero"])),
            format!("oclc_finite_only_{}", given(&["-cl-finite-math-only", "-cl-fast-relaxed-math", "-ffast-math"])),
            format!(
                "oclc_unsafe_math_{}",
                given(&["-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math", "-ffast-math"])
            ),
            "oclc_correctly_rounded_sqrt_on".into(),
        ];
        // Releases differ in which switches they have. One that is needed and absent shows as a missing name.
        names.iter().map(|name: &String| directory.join(format!("{name}.bc"))).filter(|file| file.is_file()).collect()
    }
}

impl Llvm {
    /// Whether ROCm's device libraries are installed where a build with this toolchain would find them.
    pub fn has_device_libraries(&self) -> bool {
        Libraries::find(self, Language::Hip).is_ok()
    }
}

/// The first built-in that clang's output uses and does not define.
pub fn first_missing(ir: &str, language: Language) -> Option<String> {
    let declarations = ir.lines().filter(|line| line.starts_with("declare ") || line.contains(" = external "));
    let mut names = declarations.filter_map(|line| line.split_once('@')?.1.split(['(', ' ']).next());
    let name = names.find(|name| {
        ["__ocml_", "__ockl_", "__oclc_", "__printf_alloc"].iter().any(|prefix| name.starts_with(prefix))
            || language == Language::OpenCl && name.starts_with("_Z")
    })?;
    Some(portable::unmangled(name).unwrap_or(name).into())
}
