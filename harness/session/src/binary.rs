//! Reading binaries, and telling them apart by their content.

use std::io::Read;
use std::path::Path;

use wavecheck_ir::{Frontend, Input, LoadOptions, Program};
use wavecheck_toolchain::{Options, assemble_spirv, is_spirv_text};

use crate::{Class, Error, Failure, container};

/// Every guest format.
const FRONTENDS: &[&dyn Frontend] = &[&wavecheck_amdgpu::Amdgpu, &wavecheck_spirv::Spirv];

/// The most bytes in a binary.
pub const MAX_BINARY_BYTES: u64 = 1 << 30;

/// Device code for one target, not yet loaded.
#[derive(Clone, Debug)]
pub struct Binary {
    /// What messages call it.
    pub name: String,
    /// More than one when a host program holds the device code of several sources.
    pub modules: Vec<Vec<u8>>,
}

/// Why some files give no program.
#[derive(Debug, thiserror::Error)]
pub enum BadBinary {
    #[error("cannot read it: {0}")]
    Unreadable(std::io::Error),
    #[error("the file is over the limit of {} MiB", MAX_BINARY_BYTES >> 20)]
    TooLarge,
    #[error(transparent)]
    Container(container::Damage),
    #[error("it holds no AMDGPU or SPIR-V code")]
    NoDeviceCode,
    #[error("it has code for {}, but not for {}", held.join(", "), wanted.join(" or "))]
    OtherTargets { held: Vec<String>, wanted: Vec<String> },
    #[error("choose one of {} with --target", .0.join(", "))]
    SeveralTargets(Vec<String>),
    #[error("{} is {} and {} is {}, so they cannot be linked; `wavecheck diff` compares them", .0.0, .0.1, .1.0, .1.1)]
    TwoFormats((String, &'static str), (String, &'static str)),
    #[error("there is no binary to load")]
    Nothing,
    #[error("{0} is empty")]
    Empty(String),
    #[error("{0} is LLVM bitcode, not a binary; build it with `wavecheck compile`, or use `wavecheck cross`")]
    Bitcode(String),
    #[error(
        "{0} is text, not a binary; a source goes to `wavecheck compile` or `wavecheck cross`, and a plan after --plan"
    )]
    Text(String),
    #[error("{0} is not an AMDGPU code object, a SPIR-V module, an offload bundle or a host object")]
    Unknown(String),
}

impl Failure for BadBinary {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

impl Binary {
    pub fn load(self, options: &LoadOptions) -> Result<Box<dyn Program>, Error> {
        load(&[self], options)
    }

    /// The functions that it calls and does not define. A damaged binary has none.
    pub fn imported_functions(&self) -> Vec<String> {
        self.modules.iter().filter_map(|bytes| Some(frontend(bytes)?.imported_functions(bytes))).flatten().collect()
    }

    /// Reads a file, or standard input for `-`. A bundle gives one binary for each of its targets that `targets`
    /// names, or for all of them when it names none.
    pub fn read(path: &Path, targets: &[String]) -> Result<Vec<Binary>, Error> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "<stdin>".into() } else { path.display().to_string() };
        let mut bytes = Vec::new();
        let mut read = |reader: &mut dyn Read| reader.take(MAX_BINARY_BYTES + 1).read_to_end(&mut bytes);
        let outcome = if is_stdin {
            read(&mut std::io::stdin())
        } else {
            std::fs::File::open(path).and_then(|mut file| read(&mut file))
        };
        let refuse = |why: BadBinary| Error::from(why).within(&name);
        if outcome.map_err(|error| refuse(BadBinary::Unreadable(error)))? as u64 > MAX_BINARY_BYTES {
            return Err(refuse(BadBinary::TooLarge));
        }
        Binary::unpack(name, bytes, targets)
    }

    /// As [`Binary::read`], for the contents of a file that is called `name`.
    pub fn unpack(name: String, mut bytes: Vec<u8>, targets: &[String]) -> Result<Vec<Binary>, Error> {
        let refuse = |why: BadBinary| Error::from(why).within(&name);
        if is_spirv_text(&bytes) {
            bytes = assemble_spirv(&String::from_utf8_lossy(&bytes), &name, &Options::default())?;
        }
        let members = if frontend(&bytes).is_some() { None } else { container::members(&bytes) };
        let Some(members) = members.transpose().map_err(|damage| refuse(BadBinary::Container(damage)))? else {
            return Ok(vec![Binary { name, modules: vec![bytes] }]);
        };

        let mut held: Vec<String> = members.iter().map(|member| member.target.clone()).collect();
        held.sort();
        held.dedup();
        let is_named =
            |held: &str| targets.iter().any(|target| held == target || held.split(':').next() == Some(target));
        let binary = |target: &String| Binary {
            name: format!("{name}[{target}]"),
            modules: members
                .iter()
                .filter(|member| member.target == *target)
                .map(|member| member.bytes.clone())
                .collect(),
        };
        let binaries: Vec<Binary> =
            held.iter().filter(|held| targets.is_empty() || is_named(held)).map(binary).collect();
        match (held.is_empty(), binaries.is_empty()) {
            (true, _) => Err(refuse(BadBinary::NoDeviceCode)),
            (_, true) => Err(refuse(BadBinary::OtherTargets { held, wanted: targets.into() })),
            _ => Ok(binaries),
        }
    }

    /// As [`Binary::read`], where a bundle must come down to one target.
    pub fn read_one(path: &Path, target: Option<&String>) -> Result<Binary, Error> {
        Binary::only(Binary::read(path, target.map_or(&[], std::slice::from_ref))?)
    }

    /// The one binary that a bundle came down to.
    pub fn only(binaries: Vec<Binary>) -> Result<Binary, Error> {
        <[Binary; 1]>::try_from(binaries)
            .map(|[binary]| binary)
            .map_err(|all| BadBinary::SeveralTargets(all.into_iter().map(|binary| binary.name).collect()).into())
    }
}

fn frontend(bytes: &[u8]) -> Option<&'static dyn Frontend> {
    FRONTENDS.iter().copied().find(|frontend| frontend.recognises(bytes))
}

/// Loads and links binaries of one format.
pub fn load(binaries: &[Binary], options: &LoadOptions) -> Result<Box<dyn Program>, Error> {
    let inputs: Vec<Input> = binaries
        .iter()
        .flat_map(|binary| binary.modules.iter().map(|bytes| Input { name: &binary.name, bytes }))
        .collect();
    let mut chosen: Option<(&dyn Frontend, &str)> = None;
    for input in &inputs {
        let this = frontend(input.bytes).ok_or_else(|| unrecognised(input))?;
        let (first, first_name) = *chosen.get_or_insert((this, input.name));
        if first.name() != this.name() {
            return Err(
                BadBinary::TwoFormats((first_name.into(), first.name()), (input.name.into(), this.name())).into()
            );
        }
    }
    let (frontend, _) = chosen.ok_or(BadBinary::Nothing)?;
    let _span = tracing::info_span!("load", format = frontend.name()).entered();
    Ok(frontend.load(&inputs, options)?)
}

fn unrecognised(&Input { name, bytes }: &Input) -> BadBinary {
    let kind = if bytes.is_empty() {
        BadBinary::Empty
    } else if bytes.starts_with(b"BC\xc0\xde") {
        BadBinary::Bitcode
    } else if std::str::from_utf8(bytes).is_ok_and(|text| text.contains('\n') && !text.contains('\0')) {
        BadBinary::Text
    } else {
        BadBinary::Unknown
    };
    kind(name.into())
}
