//! HIP and OpenCL C, through clang.

use std::path::PathBuf;
use std::process::Command;

use wavecheck_llvm_ir::Module;

use crate::device_libs::{self, Libraries};
use crate::hip::Mending;
use crate::{BadInput, Build, Error, Job, Language, Product, Source, Target, Unsupported, portable};

impl Job<'_> {
    /// What clang makes of HIP or OpenCL C before any pass runs, with no library linked in.
    pub fn source_to_bare_ir(&self, source: &Source) -> Result<Product, Error> {
        Ok(self.first_attempt(source, &["-Xclang", "-disable-llvm-passes"])?.0)
    }

    fn first_attempt(&self, source: &Source, extra: &[&str]) -> Result<(Product, Mending), Error> {
        let clang = || self.clang_command(source, extra, &[]);
        match source.language {
            Language::Hip => self.mended(source, clang),
            _ => Ok((self.step(&mut clang()?, "ll")?, Mending::default())),
        }
    }

    pub(crate) fn clang(&self, source: &Source, extra: &[&str]) -> Result<Product, Error> {
        let (mut ir, mending) = self.first_attempt(source, extra)?;
        // What a later clang prints may be beyond the model, and then goes to llc as it is.
        let read = |ir: &Product| Ok::<_, Error>(Module::read(&ir.text()?).unwrap_or_default());
        let mut module = read(&ir)?;
        if self.build.target.is_spirv() {
            if portable::size_dynamic_shared_memory(&mut module) {
                ir.path = self.write("ll", &module.to_string())?;
            }
        } else if let Target::Amdgpu(gpu) = &self.build.target
            && let Some(wanted) = device_libs::first_missing(&module, source.language)
        {
            // The libraries take longer to read than most kernels take to compile, so they are a second attempt.
            let missing = |name, problem| BadInput::BuiltIn { path: source.path.clone(), name, problem };
            let libraries =
                Libraries::find(&self.build.llvm, source.language).map_err(|problem| missing(wanted, problem))?;
            let mut files = libraries.files(self.build, gpu, source.language, &module);
            if let (Language::OpenCl, Some(built_ins)) = (source.language, files.first()) {
                files.splice(..0, self.forwarders(&module, built_ins)?);
            }
            ir = self.step(mending.apply(&mut self.clang_command(source, extra, &files)?), "ll")?;
            if let Some(wanted) = device_libs::first_missing(&read(&ir)?, source.language) {
                return Err(missing(wanted, libraries.lack()).into());
            }
        }
        ir.stderr += &mending.warning();
        Ok(ir)
    }

    fn clang_command(&self, source: &Source, extra: &[&str], libraries: &[PathBuf]) -> Result<Command, Error> {
        let Build { target, opt, options, .. } = self.build;
        let mut clang = self.tool("clang")?;
        if !target.has_binary() {
            return Err(Unsupported::NoBinary(target.clone()).into());
        } else if source.language == Language::Hip {
            self.hip_flags(&mut clang)?;
        } else {
            self.opencl_flags(&mut clang)?;
        }
        if let Target::Amdgpu(gpu) = target {
            clang.args(gpu.wave64.then_some("-mwavefrontsize64"));
            clang.args(options.line_tables.then_some("-gline-tables-only"));
        }
        for library in libraries {
            clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(library);
        }
        clang.args([&format!("-{opt}"), "-ffp-contract=off", "-fno-crash-diagnostics", "-S", "-emit-llvm"]);
        // A leading `./` keeps a name such as `-x.hip` from being read as a flag.
        let dot = if source.path.to_string_lossy().starts_with(['-', '@']) { "." } else { "" };
        clang.args(&options.clang_args).args(extra).arg(PathBuf::from(dot).join(&source.path));
        Ok(clang)
    }

    fn hip_flags(&self, clang: &mut Command) -> Result<(), Error> {
        let include = self.hip_headers()?;
        clang.args(["-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc"]);
        clang.args(["-std=c++17", "-fdeclspec", "-fuse-cuid=none", "-isystem"]).arg(include);
        match self.build.target.dialect() {
            // Left to itself, clang flushes on gfx8 alone, and a source would mean something else there.
            Target::Amdgpu(gpu) => {
                // With a later version, LLVM 22 miscompiles any function on gfx8 that takes a local's address.
                clang.args((gpu.generation() == 8).then_some("-mcode-object-version=4"));
                clang.arg(format!("--offload-arch={}", gpu.target_id())).arg("-fno-gpu-flush-denormals-to-zero")
            }
            Target::AmdgcnSpirv => clang.args(["--offload-arch=amdgcnspirv", "-use-spirv-backend"]),
            Target::Spirv32 => clang.args(["--offload=spirv32", "--target=i386-unknown-linux-gnu", "-ffreestanding"]),
            _ => clang.arg("--offload=spirv64"),
        };
        Ok(())
    }

    fn opencl_flags(&self, clang: &mut Command) -> Result<(), Error> {
        clang.args(["-x", "cl", "-cl-std=CL2.0", "-cl-fp32-correctly-rounded-divide-sqrt"]);
        clang.arg(format!("--target={}", self.build.target.triple()));
        if let Target::Amdgpu(gpu) = &self.build.target {
            let ids = self.bitcode(&portable::opencl_ids_module(self.build))?;
            clang.args([&format!("-mcpu={}", gpu.target_id()), "-nogpulib", "-Wno-linker-warnings"]);
            clang.args(["-Xclang", "-mlink-builtin-bitcode", "-Xclang"]).arg(ids);
        }
        Ok(())
    }
}
