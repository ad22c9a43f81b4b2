//! Vulkan's compilers: glslang, DXC or Slang, and `spirv-opt`.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{BadInput, Error, MachineFault, Options, find_on_path, tool};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShaderLanguage {
    Glsl,
    Hlsl,
    Slang,
}

impl ShaderLanguage {
    /// The programs that compile it, in the order of our choice.
    fn compilers(self) -> &'static [&'static str] {
        match self {
            ShaderLanguage::Glsl => &["glslang", "glslangValidator"],
            ShaderLanguage::Hlsl => &["dxc", "clang-dxc", "slangc"],
            ShaderLanguage::Slang => &["slangc"],
        }
    }

    pub fn compiler(self) -> Result<(&'static str, PathBuf), BadInput> {
        let found = self.compilers().iter().find_map(|&name| Some((name, find_on_path(name)?)));
        found.ok_or(BadInput::NoShaderTool(self.compilers()))
    }
}

/// A compute shader whose entry point is `main`.
pub struct Shader<'a> {
    pub language: ShaderLanguage,
    pub text: &'a str,
    /// What messages call it. Its folder is searched for what it includes.
    pub path: &'a Path,
    /// As glslang spells it, such as `vulkan1.1` or `spirv1.3`. The other compilers make their own choice.
    pub environment: &'a str,
}

impl Shader<'_> {
    pub const DEFAULT_ENVIRONMENT: &'static str = "vulkan1.2";

    pub fn compile(&self, options: &Options) -> Result<Vec<u8>, Error> {
        let (name, program) = self.language.compiler()?;
        let suffix = match self.language {
            ShaderLanguage::Glsl => "comp",
            ShaderLanguage::Hlsl => "hlsl",
            ShaderLanguage::Slang => "slang",
        };
        let mut command = Command::new(program);
        command
            .arg(format!("-I{}", Path::new(".").join(self.path).with_file_name(".").display()))
            .args(&options.clang_args);
        let flags: &[&str] = match name {
            "slangc" => &["-target", "spirv", "-stage", "compute", "-entry", "main", "-O0", "-o"],
            "dxc" | "clang-dxc" => &["-spirv", "-fspv-target-env=vulkan1.3", "-T", "cs_6_5", "-E", "main", "-Fo"],
            _ => &["-V", "--target-env", self.environment, "-o"],
        };
        filter(command.args(flags), self.text.as_bytes(), suffix, self.path, options)
    }
}

/// Runs `spirv-opt`. `passes` are its flags, apart by commas or spaces, with or without their dashes.
pub fn optimise_spirv(module: &[u8], passes: &str, name: &Path, options: &Options) -> Result<Vec<u8>, Error> {
    let mut command = Command::new(find_on_path("spirv-opt").ok_or(BadInput::NoShaderTool(&["spirv-opt"]))?);
    let flag = |pass: &str| match pass.trim_start_matches('-') {
        recipe @ ("O" | "Os") => format!("-{recipe}"),
        pass => format!("--{pass}"),
    };
    // A plan's arguments and the user's constants must mean the same before and after.
    command.args(["--preserve-bindings", "--preserve-spec-constants", "--scalar-block-layout"]);
    filter(command.args(spirv_passes(passes).map(flag)).arg("-o"), module, "spv", name, options)
}

pub fn spirv_passes(passes: &str) -> impl Iterator<Item = &str> {
    passes.split([',', ' ', '\n']).filter(|pass| !pass.is_empty())
}

/// Runs a command that ends in its flag for the output.
fn filter(command: &mut Command, input: &[u8], suffix: &str, name: &Path, options: &Options) -> Result<Vec<u8>, Error> {
    let folder = options.scratch_folder()?;
    let (from, to) = (folder.path().join(format!("in.{suffix}")), folder.path().join("out.spv"));
    std::fs::write(&from, input).map_err(MachineFault::scratch(&from))?;
    tool::run(command.arg(&to).arg(&from), options).map_err(|error| error.naming(&from, name))?;
    Ok(std::fs::read(&to).map_err(MachineFault::scratch(&to))?)
}
