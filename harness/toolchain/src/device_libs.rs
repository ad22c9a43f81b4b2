//! The bitcode libraries that hold HIP's maths and OpenCL's built-ins for AMDGPU.

use std::path::{Path, PathBuf};

use wavecheck_llvm_ir::{Item, Module, Name};

use crate::{
    Build, Error, Gpu, Job, Language, LibraryProblem, Llvm, Product, Target, generic_pointers, portable, tool,
};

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
    pub fn files(&self, build: &Build, gpu: &Gpu, language: Language, module: &Module) -> Vec<PathBuf> {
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
            format!("oclc_abi_version_{}00", portable::code_object_version(build, module)),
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

/// The built-ins that a module declares and does not define.
fn missing(module: &Module, language: Language) -> impl Iterator<Item = &Name> {
    let declared = module.items.iter().filter_map(|item| match item {
        Item::Function(function) if !function.is_defined() => Some(&function.name),
        Item::Global(global) if global.initialiser.is_none() => Some(&global.name),
        _ => None,
    });
    declared.filter(move |name| {
        ["__ocml_", "__ockl_", "__oclc_", "__printf_alloc"].iter().any(|prefix| name.text().starts_with(prefix))
            || language == Language::OpenCl && name.unmangled().is_some()
    })
}

/// The first of those, by its plain name.
pub fn first_missing(module: &Module, language: Language) -> Option<String> {
    let name = missing(module, language).next()?;
    Some(name.unmangled().map_or_else(|| name.text().into(), |(plain, _)| plain.into()))
}

impl Job<'_> {
    /// The names that a library defines, one a line.
    fn symbols(&self, library: &Path) -> Result<String, Error> {
        let mut nm = self.tool("llvm-nm")?;
        Ok(tool::run(nm.args(["--defined-only", "--just-symbol-name"]).arg(library), &self.build.options)?.stdout)
    }

    /// A file that leads from a module's names for some built-ins to the library's, if they differ.
    pub(crate) fn forwarders(&self, module: &Module, library: &Path) -> Result<Option<PathBuf>, Error> {
        let declarations = generic_pointers::declarations(module);
        if declarations.is_empty() {
            return Ok(None);
        }
        let items = generic_pointers::forwarders(&declarations, &self.symbols(library)?);
        let forwarders = Module { triple: Some(self.build.target.triple()), data_layout: None, items };
        (!forwarders.items.is_empty()).then(|| self.bitcode(&forwarders)).transpose()
    }

    pub(crate) fn bitcode(&self, module: &Module) -> Result<PathBuf, Error> {
        Ok(self.step(self.tool("llvm-as")?.arg(self.write("ll", &module.to_string())?), "bc")?.path)
    }

    /// The IR in `file` with the built-ins that it calls linked in, if it is for AMDGPU and the libraries have any.
    /// What they lack stays undefined, since another binary may define it.
    pub(crate) fn with_built_ins(&self, module: &Module, file: &Path) -> Result<Option<Product>, Error> {
        let Target::Amdgpu(gpu) = &self.build.target else { return Ok(None) };
        let wanted: Vec<&Name> = missing(module, Language::OpenCl).collect();
        let libraries =
            (!wanted.is_empty()).then(|| Libraries::find(&self.build.llvm, Language::OpenCl).ok()).flatten();
        let mut files = libraries.map(|it| it.files(self.build, gpu, Language::OpenCl, module)).unwrap_or_default();
        let symbols = match files.first().map(|first| self.symbols(first)) {
            // Such as bitcode that is too new for this toolchain.
            None | Some(Err(Error::BadInput(_))) => return Ok(None),
            Some(symbols) => symbols?,
        };
        let forwarders = self.forwarders(module, &files[0])?;
        let is_there = |name: &&Name| name.unmangled().is_none() || symbols.lines().any(|symbol| **name == *symbol);
        if forwarders.is_none() && !wanted.iter().any(is_there) {
            return Ok(None);
        }
        files.splice(..0, forwarders);
        // The linker would not give the module its target's data layout.
        let laid_out = self.step(self.ir_tool("opt")?.arg(file), "bc")?;
        let mut link = self.tool("llvm-link")?;
        link.args(["-S", "--only-needed", "--internalize", "--suppress-warnings"]).arg(laid_out.path).args(files);
        self.step(&mut link, "ll").map(Some)
    }
}
