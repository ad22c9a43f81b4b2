//! Source files and their languages.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::{BadInput, Error, ShaderLanguage, Target, is_spirv_text};

/// The most bytes in a source file.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Hip,
    OpenCl,
    LlvmText,
    Bitcode,
    AmdgpuAssembly,
    SpirvAssembly,
    Shader(ShaderLanguage),
}

/// A source file that has been read.
#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    /// Its text without a byte-order mark. Bitcode has none.
    pub text: String,
}

impl Source {
    pub fn open(path: &Path) -> Result<Source, Error> {
        let bytes = read(path)?;
        let language = match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
            "cl" | "c" | "cpp" if is_opencl(path, &String::from_utf8_lossy(&bytes)) => Language::OpenCl,
            "hip" | "cu" | "cpp" | "cc" | "cxx" | "c" => Language::Hip,
            "ll" => Language::LlvmText,
            "bc" => return Ok(Source { path: path.into(), language: Language::Bitcode, text: String::new() }),
            "comp" => Language::Shader(ShaderLanguage::Glsl),
            "hlsl" => Language::Shader(ShaderLanguage::Hlsl),
            "slang" => Language::Shader(ShaderLanguage::Slang),
            "spvasm" => Language::SpirvAssembly,
            _ if is_spirv_text(&bytes) => Language::SpirvAssembly,
            "s" => Language::AmdgpuAssembly,
            _ => return Err(BadInput::UnknownSuffix(path.into()).into()),
        };
        Ok(Source { path: path.into(), language, text: text_of(&bytes) })
    }

    /// Only the text, for a file in none of the languages that a [`Job`](crate::Job) builds.
    pub fn read_text(path: &Path) -> Result<String, Error> {
        Ok(text_of(&read(path)?))
    }

    /// Puts the source's name in place of that of our copy, if their lines have the same numbers.
    pub(crate) fn naming(&self, error: Error, copy: &Path) -> Error {
        let is_copy = matches!(self.language, Language::LlvmText | Language::AmdgpuAssembly);
        if is_copy { error.naming(copy, &self.path) } else { error }
    }

    /// The triple of IR that is written for Vulkan.
    pub(crate) fn vulkan_triple(&self) -> Option<String> {
        let triple = (self.language == Language::LlvmText).then(|| wavecheck_llvm_ir::stated_triple(&self.text))?;
        triple.filter(|triple| triple.starts_with("spirv") && triple.contains("vulkan"))
    }

    /// The text in which its kernels' declarations can be looked for. LLVM IR has its model for that.
    pub fn declarations(&self) -> &str {
        if self.language == Language::LlvmText { "" } else { &self.text }
    }

    /// The one target that a shader or an assembly source is written for, if it says.
    pub fn fixed_target(&self) -> Option<Target> {
        match self.language {
            Language::Shader(_) => Some(Target::Vulkan),
            Language::LlvmText => self.vulkan_triple().map(|_| Target::Vulkan),
            Language::SpirvAssembly if self.text.contains("OpEntryPoint GLCompute") => Some(Target::Vulkan),
            Language::SpirvAssembly if self.text.contains("Physical32") => Some(Target::Spirv32),
            Language::SpirvAssembly => Some(Target::Spirv64),
            Language::AmdgpuAssembly => {
                let operands =
                    |directive| self.text.lines().filter_map(move |line| line.trim().strip_prefix(directive));
                let (_, id) = operands(".amdgcn_target").next()?.split('"').nth(1)?.split_once("-gfx")?;
                let wave64 = operands(".amdhsa_wavefront_size32").any(|value| value.trim().starts_with('0'));
                format!("gfx{id}{}", if wave64 { ":wave64" } else { "" }).parse().ok()
            }
            _ => None,
        }
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| BadInput::Unreadable { path: path.into(), cause: cause.into() })?;
    if bytes.len() as u64 > MAX_SOURCE_BYTES {
        return Err(BadInput::TooLarge { path: path.into(), limit: MAX_SOURCE_BYTES }.into());
    }
    Ok(bytes)
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').into()
}

/// Whether a source in C's syntax is OpenCL C, by its suffix or else by how it marks its kernels.
fn is_opencl(path: &Path, text: &str) -> bool {
    let words = || text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let has_kernel = || words().zip(words().skip(1)).any(|pair| matches!(pair, ("__kernel", _) | ("kernel", "void")));
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("cl"))
        || has_kernel() && !words().any(|word| word == "__global__")
}
