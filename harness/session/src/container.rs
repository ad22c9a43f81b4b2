//! Offload bundles, and the host objects that hold them.

use std::io::Read;

use object::{Object, ObjectSection};

use crate::binary::MAX_BINARY_BYTES;

const BUNDLE: &str = "__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
const OFFLOAD_BINARY: &[u8] = &[0x10, 0xff, 0x10, 0xad];

/// What is wrong with a container.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Damage {
    #[error("the offload bundle is cut short")]
    CutShort,
    #[error("the ELF file is damaged: {0}")]
    Elf(object::Error),
    #[error("there is something other than an offload bundle where one should start")]
    NoMagic,
    #[error("the {container} has the unknown version {version}")]
    Version { container: &'static str, version: u64 },
    #[error("the bundle cannot be decompressed: its method is the unknown {0}")]
    Method(u64),
    /// In the words of the decompressor.
    #[error("the bundle cannot be decompressed: {0}")]
    Compression(String),
    #[error("unpacked, the bundle is over the limit of {} MiB", (2 * MAX_BINARY_BYTES) >> 20)]
    TooLarge,
}

/// Device code, with the target that its container files it under.
pub struct Member {
    pub target: String,
    pub bytes: Vec<u8>,
}

/// The device code in a bundle or a host object, or `None` when `bytes` are neither.
pub fn members(bytes: &[u8]) -> Option<Result<Vec<Member>, Damage>> {
    let mut unpacker = Unpacker { members: Vec::new(), budget: 2 * MAX_BINARY_BYTES };
    let outcome = if bytes.starts_with(b"\x7fELF") {
        unpacker.host_object(bytes)
    } else if [BUNDLE.as_bytes(), COMPRESSED, OFFLOAD_BINARY].iter().any(|magic| bytes.starts_with(magic)) {
        unpacker.sequence(bytes)
    } else {
        return None;
    };
    Some(outcome.map(|()| unpacker.members))
}

struct Unpacker {
    members: Vec<Member>,
    /// How many more bytes may be copied or decompressed.
    budget: u64,
}

impl Unpacker {
    fn host_object(&mut self, bytes: &[u8]) -> Result<(), Damage> {
        for section in object::File::parse(bytes).map_err(Damage::Elf)?.sections() {
            let name = section.name().map_err(Damage::Elf)?;
            if matches!(name, ".hip_fatbin" | ".llvm.offloading") {
                self.sequence(section.data().map_err(Damage::Elf)?)?;
            } else if let Some(id) = name.strip_prefix(BUNDLE) {
                self.add(id, section.data().map_err(Damage::Elf)?)?;
            }
        }
        Ok(())
    }

    /// A linker joins the containers of several objects, with zeros between them.
    fn sequence(&mut self, mut bytes: &[u8]) -> Result<(), Damage> {
        while let Some(start) = bytes.iter().position(|&byte| byte != 0) {
            bytes = &bytes[start..];
            let length = if bytes.starts_with(COMPRESSED) {
                self.compressed(bytes)?
            } else if bytes.starts_with(OFFLOAD_BINARY) {
                self.offload_binary(bytes)?
            } else {
                self.bundle(bytes)?
            };
            bytes = bytes.get(length.max(1) as usize..).ok_or(Damage::CutShort)?;
        }
        Ok(())
    }

    /// Each of these three reads one container, and gives its length.
    fn bundle(&mut self, bytes: &[u8]) -> Result<u64, Damage> {
        if !bytes.starts_with(BUNDLE.as_bytes()) {
            return Err(Damage::NoMagic);
        }
        let (mut at, mut end) = (32, 32);
        for _ in 0..number(bytes, 24, 8)? {
            let (offset, size) = (number(bytes, at, 8)?, number(bytes, at + 8, 8)?);
            let id = part(bytes, at + 24, number(bytes, at + 16, 8)?)?;
            self.add(&String::from_utf8_lossy(id), part(bytes, offset, size)?)?;
            at += 24 + id.len() as u64;
            end = end.max(at).max(offset + size);
        }
        Ok(end)
    }

    fn compressed(&mut self, bytes: &[u8]) -> Result<u64, Damage> {
        let (length, size, header) = match number(bytes, 4, 2)? {
            1 => (bytes.len() as u64, number(bytes, 8, 4)?, 20),
            2 => (number(bytes, 8, 4)?, number(bytes, 12, 4)?, 24),
            3 => (number(bytes, 8, 8)?, number(bytes, 16, 8)?, 32),
            version => return Err(Damage::Version { container: "compressed bundle", version }),
        };
        self.spend(size)?;
        let packed = part(bytes, header, length.checked_sub(header).ok_or(Damage::CutShort)?)?;
        let plain = match number(bytes, 6, 2)? {
            0 => miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, size as usize)
                .map_err(|why| why.to_string()),
            1 => unzstd(packed, size).map_err(|why| why.to_string()),
            method => return Err(Damage::Method(method)),
        };
        self.bundle(&plain.map_err(Damage::Compression)?)?;
        Ok(length)
    }

    /// The container of clang's new offload driver: a header, one entry, and a table of keys and values.
    fn offload_binary(&mut self, bytes: &[u8]) -> Result<u64, Damage> {
        let version = number(bytes, 4, 4)?;
        if version != 1 {
            return Err(Damage::Version { container: "offload binary", version });
        }
        let bytes = part(bytes, 0, number(bytes, 8, 8)?)?;
        let entry = part(bytes, number(bytes, 16, 8)?, 40)?;
        let table = part(bytes, number(entry, 8, 8)?, number(entry, 16, 8)?.saturating_mul(16))?;
        let string = |pair: &[u8], at| {
            let tail = bytes.get(number(pair, at, 8).ok()? as usize..)?;
            std::ffi::CStr::from_bytes_until_nul(&tail[..tail.len().min(256)]).ok()?.to_str().ok()
        };
        let value = |key| table.chunks(16).find(|pair| string(pair, 0) == Some(key)).and_then(|pair| string(pair, 8));
        let id = format!("offload-{}--{}", value("triple").unwrap_or(""), value("arch").unwrap_or(""));
        self.add(&id, part(bytes, number(entry, 24, 8)?, number(entry, 32, 8)?)?)?;
        Ok(bytes.len() as u64)
    }

    /// `id` is the offload kind, the triple and the processor: `hipv4-amdgcn-amd-amdhsa--gfx906`.
    fn add(&mut self, id: &str, bytes: &[u8]) -> Result<(), Damage> {
        if id.starts_with("host-") || bytes.is_empty() {
            return Ok(());
        }
        self.spend(bytes.len() as u64)?;
        let processor = id.find("-gfx").or(id.find("-amdgcnspirv")).map(|at| &id[at + 1..]);
        let target = processor.or(id.split('-').nth(1)).unwrap_or(id).into();
        self.members.push(Member { target, bytes: bytes.into() });
        Ok(())
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Damage> {
        self.budget = self.budget.checked_sub(bytes).ok_or(Damage::TooLarge)?;
        Ok(())
    }
}

fn unzstd(packed: &[u8], size: u64) -> std::io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(packed)
        .map_err(std::io::Error::other)?
        .take(size)
        .read_to_end(&mut plain)?;
    Ok(plain)
}

fn part(bytes: &[u8], offset: u64, size: u64) -> Result<&[u8], Damage> {
    bytes.get(offset as usize..).and_then(|tail| tail.get(..size as usize)).ok_or(Damage::CutShort)
}

fn number(bytes: &[u8], offset: u64, size: u64) -> Result<u64, Damage> {
    Ok(part(bytes, offset, size)?.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte)))
}
