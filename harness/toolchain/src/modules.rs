//! From a source to the model of its IR, and from that to a file for `opt` and `llc`.

use std::path::Path;

use wavecheck_llvm_ir::Module;

use crate::{BadInput, Error, Job, Language, Product, Source, Unsupported, portable};

impl Job<'_> {
    /// A source's IR as it was written, or for HIP and OpenCL C as clang makes it for this job's target before any pass.
    /// Bitcode, and text that the model cannot read, go through `opt -S` first.
    pub fn module(&self, source: &Source) -> Result<Module, Error> {
        let _span = tracing::debug_span!("read IR").entered();
        let printed = match source.language {
            Language::Hip | Language::OpenCl => self.source_to_bare_ir(source)?,
            Language::Bitcode => self.print(&source.path)?,
            Language::LlvmText => match Module::read(&source.text) {
                Ok(module) => return Ok(module),
                Err(_) => {
                    let copy = self.write("ll", &source.text)?;
                    self.print(&copy).map_err(|error| error.naming(&copy, &source.path))?
                }
            },
            Language::AmdgpuAssembly | Language::SpirvAssembly | Language::Shader(_) => {
                return Err(BadInput::NoIr(source.path.clone()).into());
            }
        };
        printed.module(&source.path)
    }

    /// A target's verifier refuses some of what portable kernels do, so that is left for later.
    fn print(&self, ir: &Path) -> Result<Product, Error> {
        self.step(self.tool("opt")?.args(["-S", "-disable-verify"]).arg(Path::new(".").join(ir)), "ll")
    }

    /// A source in IR, made to suit the target.
    pub(crate) fn retargeted(&self, source: &Source) -> Result<Product, Error> {
        if !self.build.target.has_binary() {
            return Err(Unsupported::NoBinary(self.build.target.clone()).into());
        }
        let mut module = match self.module(source) {
            // IR from a later LLVM than the model knows may still suit the target as it is.
            Err(Error::Unsupported(Unsupported::Syntax { .. }) | Error::BadInput(BadInput::NoTool { .. }))
                if source.language == Language::LlvmText =>
            {
                return Ok(Product { path: self.write("ll", &source.text)?, stderr: String::new() });
            }
            outcome => outcome?,
        };
        portable::retarget(&mut module, self.build)
            .map_err(|obstacle| Unsupported::NotPortable { path: source.path.clone(), obstacle })?;
        let path = self.write("ll", &module.on_its_lines())?;
        let finished = match module.data_layout {
            // Printing the module spells out what its layout implies, before llc replaces that layout.
            Some(_) => self.step(self.tool("opt")?.arg("-S").arg(&path), "ll").map(Some),
            None => self.with_built_ins(&module, &path),
        };
        let finished = finished.map_err(|error| source.naming(error, &path))?;
        Ok(finished.unwrap_or(Product { path, stderr: String::new() }))
    }
}

impl Product {
    /// The IR that a tool printed for the source at `path`.
    pub fn module(&self, path: &Path) -> Result<Module, Error> {
        Ok(Module::read(&self.text()?).map_err(|error| Unsupported::Syntax { path: path.into(), error })?)
    }
}
