//! The steps from a source to a binary.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::Command;

use wavecheck_llvm_ir::Module;

use crate::scratch::Scratch;
use crate::{
    BadInput, Build, Error, Language, Latitude, MachineFault, Opt, Shader, Source, Target, assemble_spirv,
    optimise_spirv, tool,
};

/// SPIR-V extensions that ordinary compute code needs, each with the first LLVM that knows it by this name.
const SPIRV_EXTENSIONS: [(&str, u32); 24] = [
    ("SPV_INTEL_function_pointers", 0),
    ("SPV_INTEL_subgroups", 0),
    ("SPV_INTEL_variable_length_array", 0),
    ("SPV_EXT_shader_atomic_float_add", 0),
    ("SPV_EXT_shader_atomic_float16_add", 0),
    ("SPV_EXT_shader_atomic_float_min_max", 0),
    ("SPV_KHR_bit_instructions", 0),
    ("SPV_KHR_expect_assume", 0),
    ("SPV_KHR_linkonce_odr", 0),
    ("SPV_KHR_shader_clock", 0),
    ("SPV_KHR_subgroup_rotate", 0),
    ("SPV_KHR_uniform_group_instructions", 0),
    ("SPV_INTEL_bfloat16_conversion", 0),
    ("SPV_INTEL_inline_assembly", 0),
    ("SPV_INTEL_split_barrier", 20),
    ("SPV_KHR_cooperative_matrix", 20),
    ("SPV_KHR_integer_dot_product", 20),
    ("SPV_INTEL_ternary_bitwise_function", 21),
    ("SPV_INTEL_16bit_atomics", 22),
    ("SPV_INTEL_bfloat16_arithmetic", 22),
    ("SPV_INTEL_predicated_io", 22),
    ("SPV_NV_shader_atomic_fp16_vector", 22),
    ("SPV_KHR_bfloat16", 22),
    ("SPV_ALTERA_arbitrary_precision_integers", 22),
];

/// Intrinsics that the translator has no rule for become calls, which the loader knows.
const TRANSLATOR_FLAGS: [&str; 2] = ["--spirv-ext=+all", "--spirv-allow-unknown-intrinsics=llvm."];

/// A build at work in a scratch folder. Each step writes a new file there, which lasts as long as the job.
pub struct Job<'a> {
    pub build: &'a Build,
    folder: Scratch,
    files: Cell<u32>,
}

/// The file that a step wrote, and what the tool said meanwhile.
#[derive(Clone, Debug)]
pub struct Product {
    pub path: PathBuf,
    pub stderr: String,
}

impl Product {
    pub fn bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(std::fs::read(&self.path).map_err(MachineFault::scratch(&self.path))?)
    }

    pub fn text(&self) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }
}

/// A finished binary.
#[derive(Clone, Debug)]
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub latitude: Latitude,
    /// The tools' warnings, and whatever else the user's flags made them print.
    pub stderr: String,
}

impl<'a> Job<'a> {
    pub fn new(build: &'a Build) -> Result<Job<'a>, Error> {
        Ok(Job { build, folder: build.options.scratch_folder()?, files: Cell::new(0) })
    }

    /// Runs every step.
    pub fn compile(&self, source: &Source) -> Result<Compiled, Error> {
        self.compile_then(source, Job::link)
    }

    /// Runs every step but the linker, which takes as long as `llc` does on a small kernel.
    pub fn compile_unlinked(&self, source: &Source) -> Result<Compiled, Error> {
        self.compile_then(source, |_, object| Ok(Product { path: object.into(), stderr: String::new() }))
    }

    fn compile_then(
        &self,
        source: &Source,
        link: fn(&Self, &Path) -> Result<Product, Error>,
    ) -> Result<Compiled, Error> {
        let _span = tracing::info_span!("compile", build = %self.build).entered();
        let mut latitude = Latitude::default();
        let mut stderr = String::new();
        let mut path_of = |product: Product| {
            stderr += &product.stderr;
            product.path
        };
        let object = match (source.language, &self.build.target) {
            (_, Target::Vulkan) => return Ok(Compiled { bytes: self.shader(source)?, latitude, stderr }),
            (Language::Shader(_), target) => {
                return Err(BadInput::OtherKindOfSource { path: source.path.clone(), target: target.clone() }.into());
            }
            (Language::SpirvAssembly, target) if target.is_spirv() => {
                let bytes = assemble_spirv(&source.text, &source.path.display().to_string(), &self.build.options)?;
                return Ok(Compiled { bytes, latitude, stderr });
            }
            (Language::AmdgpuAssembly, Target::Amdgpu(_)) => path_of(self.assemble(source)?),
            (Language::SpirvAssembly | Language::AmdgpuAssembly, target) => {
                return Err(BadInput::OtherAssembly { path: source.path.clone(), target: target.clone() }.into());
            }
            _ => {
                let ir = self.source_to_ir(source, &[])?;
                latitude = Latitude::of(&Module::read(&ir.text()?).unwrap_or_default());
                let first = path_of(ir);
                let named = |error| source.naming(error, &first);
                let ir = match &self.build.options.passes {
                    Some(passes) => path_of(self.middle_end(&first, passes, &[]).map_err(named)?),
                    None => first.clone(),
                };
                path_of(self.codegen(&ir, &[]).map_err(named)?)
            }
        };
        let binary = link(self, &object)?;
        Ok(Compiled { bytes: binary.bytes()?, latitude, stderr: stderr + &binary.stderr })
    }

    /// Makes a Vulkan module, and runs `spirv-opt` on it if there are passes.
    fn shader(&self, source: &Source) -> Result<Vec<u8>, Error> {
        let (Source { path, text, .. }, options) = (source, &self.build.options);
        let module = match (source.language, source.vulkan_triple()) {
            (Language::Shader(language), _) => {
                Shader { language, text, path, environment: Shader::DEFAULT_ENVIRONMENT }.compile(options)?
            }
            (Language::SpirvAssembly, _) => assemble_spirv(text, &path.display().to_string(), options)?,
            (_, Some(triple)) => {
                let (copy, mut llc) = (self.write("ll", text)?, self.tool("llc")?);
                llc.arg(format!("-mtriple={triple}")).args(["-O0", "-filetype=obj"]).args(&options.llc_args).arg(&copy);
                self.step(&mut llc, "spv").map_err(|error| source.naming(error, &copy))?.bytes()?
            }
            _ => return Err(BadInput::OtherKindOfSource { path: path.clone(), target: Target::Vulkan }.into()),
        };
        options
            .passes
            .as_ref()
            .map_or_else(|| Ok(module.clone()), |passes| optimise_spirv(&module, passes, path, options))
    }

    /// Gives LLVM IR text for the target. HIP and OpenCL C go through clang, with `clang_args` and its middle end;
    /// IR is only retargeted.
    pub fn source_to_ir(&self, source: &Source, clang_args: &[&str]) -> Result<Product, Error> {
        match source.language {
            Language::Hip | Language::OpenCl => self.clang(source, clang_args),
            _ => self.retargeted(source),
        }
    }

    /// As [`Job::source_to_ir`], but no pass has run. [`Job::default_pipeline`] stands for what was left out.
    pub fn source_to_unoptimised_ir(&self, source: &Source, clang_args: &[&str]) -> Result<Product, Error> {
        self.source_to_ir(source, &[&["-Xclang", "-disable-llvm-passes"], clang_args].concat())
    }

    /// The pipeline that clang runs at this level. It runs none for `amdgcnspirv`.
    pub fn default_pipeline(&self) -> Option<String> {
        (self.build.target != Target::AmdgcnSpirv).then(|| format!("default<{}>", self.build.opt))
    }

    /// Runs `opt`, and gives IR text.
    pub fn middle_end(&self, ir: &Path, passes: &str, opt_args: &[&str]) -> Result<Product, Error> {
        self.step(self.opt_command(passes)?.args(opt_args).arg(ir), "ll")
    }

    /// That command, with no input or output yet.
    pub fn opt_command(&self, passes: &str) -> Result<Command, Error> {
        let mut opt = self.ir_tool("opt")?;
        opt.args(["-S", &format!("-passes={passes}")]);
        Ok(opt)
    }

    /// Runs `llc`, and gives an object unless `llc_args` ask for something else.
    pub fn codegen(&self, ir: &Path, llc_args: &[&str]) -> Result<Product, Error> {
        if matches!(self.build.target, Target::Khronos { .. }) {
            return self.translate(ir);
        }
        self.step(self.llc_command(llc_args)?.arg(ir), "o")
    }

    /// Runs the Khronos translator, which reads only bitcode and takes the module's own triple for its target.
    fn translate(&self, ir: &Path) -> Result<Product, Error> {
        let mut translator = Command::new(self.build.llvm.translator()?);
        let bitcode = self.step(self.ir_tool("opt")?.arg(ir), "bc")?;
        self.step(translator.args(TRANSLATOR_FLAGS).arg(bitcode.path), "spv")
    }

    /// That command, with no input or output yet.
    pub fn llc_command(&self, llc_args: &[&str]) -> Result<Command, Error> {
        let Build { llvm, target, opt, options } = self.build;
        let given: Vec<&str> = options.llc_args.iter().map(String::as_str).chain(llc_args.iter().copied()).collect();
        let lacks =
            |flag| !given.iter().any(|arg| arg.starts_with('-') && arg.trim_start_matches('-').starts_with(flag));
        let mut llc = self.ir_tool("llc")?;
        if lacks("O") {
            let level = if target.is_spirv() { Opt::O0 } else { *opt };
            llc.arg(format!("-{}", if level == Opt::Os { Opt::O2 } else { level }));
        }
        if matches!(target, Target::Spirv64 | Target::Spirv32) && lacks("spirv-ext") {
            let known = SPIRV_EXTENSIONS.iter().filter(|(_, since)| llvm.major() >= *since);
            llc.arg(format!("--spirv-ext={}", known.map(|(name, _)| format!("+{name}")).collect::<Vec<_>>().join(",")));
        }
        if lacks("filetype") {
            llc.arg("-filetype=obj");
        }
        llc.args(&given);
        Ok(llc)
    }

    /// Turns an AMDGPU object into a loadable one. SPIR-V needs no linking.
    pub fn link(&self, object: &Path) -> Result<Product, Error> {
        if self.build.target.is_spirv() {
            return Ok(Product { path: object.into(), stderr: String::new() });
        }
        let link = |flags: &[&str]| self.step(Command::new(self.build.llvm.linker()?).args(flags).arg(object), "co");
        match link(&["-shared"]) {
            // llc takes `dso_local` at its word, but leaves the symbol for the linker to think it can be preempted.
            Err(Error::BadInput(BadInput::Rejected { .. })) => link(&["-shared", "-Bsymbolic"]),
            outcome => outcome,
        }
    }

    fn assemble(&self, source: &Source) -> Result<Product, Error> {
        let target = &self.build.target;
        let path = self.write("s", &source.text)?;
        let mut assembler = self.tool("llvm-mc")?;
        assembler.arg(format!("-triple={}", target.triple())).args(target.machine_flags()).arg("-filetype=obj");
        assembler.arg("-I").arg(source.path.with_file_name("."));
        self.step(assembler.arg(&path), "o").map_err(|error| source.naming(error, &path))
    }

    /// A command for one of the toolchain's programs.
    pub fn tool(&self, name: &str) -> Result<Command, Error> {
        let mut command = Command::new(self.build.llvm.tool(name)?);
        if matches!(name, "opt" | "llc" | "llvm-as" | "llvm-link") && matches!(self.build.llvm.major(), 14 | 15) {
            command.arg("-opaque-pointers");
        }
        Ok(command)
    }

    pub(crate) fn ir_tool(&self, name: &str) -> Result<Command, Error> {
        let mut command = self.tool(name)?;
        command.arg(format!("-mtriple={}", self.build.target.triple())).args(self.build.target.machine_flags());
        Ok(command)
    }

    /// The scratch folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn fresh_path(&self, extension: &str) -> PathBuf {
        self.folder().join(format!("{}.{extension}", self.files.replace(self.files.get() + 1)))
    }

    /// Writes a new file in the scratch folder.
    pub fn write(&self, extension: &str, text: &str) -> Result<PathBuf, Error> {
        let path = self.fresh_path(extension);
        std::fs::write(&path, text).map_err(MachineFault::scratch(&path))?;
        Ok(path)
    }

    /// Runs a tool with `-o` and a new file.
    pub fn step(&self, command: &mut Command, extension: &str) -> Result<Product, Error> {
        let Build { llvm, target, options, .. } = self.build;
        let path = self.fresh_path(extension);
        // A tool that crashes leaves its reproducers in the temporary directory.
        let outcome = tool::run(command.arg("-o").arg(&path).env("TMPDIR", self.folder()), options);
        let said = match &outcome {
            Ok(printed) => &printed.stderr,
            Err(Error::Machine(fault)) => return Err(fault.clone().into()),
            Err(error) => error.stderr(),
        };
        if outcome.is_err() && !self.folder().is_dir() {
            return Err(MachineFault::scratch(self.folder())(std::io::ErrorKind::NotFound.into()).into());
        }
        // llc only warns about an unknown processor, and then compiles for another.
        if said.contains("is not a recognized processor") || outcome.is_err() && !llvm.supports(target) {
            llvm.check()?;
            return Err(BadInput::NoBackEnd { llvm: llvm.to_string(), target: target.clone() }.into());
        }
        Ok(Product { path, stderr: outcome?.stderr })
    }
}
