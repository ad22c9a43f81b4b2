//! HIP as people have it: with no `#include`, or with a `main` that calls libraries which are not installed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::host_code::{self, Objection};
use crate::{BadInput, Error, Job, MachineFault, Product, Source};

macro_rules! headers {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../include/hip/", $name)))),*] };
}

/// What stands in for ROCm's headers.
const HEADERS: [(&str, &str); 10] = headers![
    "hip_runtime.h",
    "hip_runtime_api.h",
    "hip_cooperative_groups.h",
    "hip_fp16.h",
    "hip_vector_types.h",
    "wavecheck_target.h",
    "wavecheck_atomics.h",
    "wavecheck_math.h",
    "wavecheck_prelude.h",
    "wavecheck_warp.h"
];

/// Other names for those, by which CUDA and the rest of HIP know them.
const ALIASES: [(&str, &str); 11] = [
    ("hip/hip_common.h", "hip_runtime.h"),
    ("hip/hip_version.h", "hip_runtime.h"),
    ("hip/hip_ext.h", "hip_runtime.h"),
    ("hip/device_functions.h", "hip_runtime.h"),
    ("hip/math_functions.h", "hip_runtime.h"),
    ("cuda.h", "hip_runtime.h"),
    ("cuda_runtime.h", "hip_runtime.h"),
    ("cuda_runtime_api.h", "hip_runtime.h"),
    ("device_launch_parameters.h", "hip_runtime.h"),
    ("cuda_fp16.h", "hip_fp16.h"),
    ("cooperative_groups.h", "hip_cooperative_groups.h"),
];

/// Each cut can leave later statements without a declaration. After so many rounds whole bodies go.
const PATIENT_ROUNDS: usize = 5;
/// Clang stops at the first header that it cannot find, so each takes a round.
const MOST_ROUNDS: usize = 24;

/// What it took to make clang accept a source.
#[derive(Default)]
pub(crate) struct Mending {
    has_prelude: bool,
    /// For each file that was cut, the copy that clang reads in its place.
    copies: BTreeMap<PathBuf, PathBuf>,
    missing_headers: Vec<String>,
    /// How many statements were cut, and where the first was.
    cuts: Option<(usize, String)>,
}

impl Mending {
    pub fn apply<'c>(&self, clang: &'c mut Command) -> &'c mut Command {
        if self.has_prelude {
            clang.args(["-include", "hip/wavecheck_prelude.h"]);
        }
        for (file, copy) in &self.copies {
            clang.args(["-Xclang", "-remap-file", "-Xclang", &format!("{};{}", file.display(), copy.display())]);
        }
        // What is left of the host code has unused variables and functions that return nothing.
        clang.args((!self.copies.is_empty()).then_some("-w"))
    }

    pub fn warning(&self) -> String {
        let headers = self.missing_headers.iter().map(|name| format!("`{name}`, which was not found"));
        let cuts = self
            .cuts
            .iter()
            .map(|(count, first)| format!("host code that does not compile here ({count} in all, from {first})"));
        let parts: Vec<String> = headers.chain(cuts).collect();
        if parts.is_empty() {
            String::new()
        } else {
            format!("warning: the kernels were built without {}\n", parts.join(", and without "))
        }
    }
}

impl Job<'_> {
    /// Writes our headers, and gives the folder to search for them.
    pub(crate) fn hip_headers(&self) -> Result<PathBuf, Error> {
        let include = self.folder().join("include");
        if include.exists() {
            return Ok(include);
        }
        let write = || {
            std::fs::create_dir_all(include.join("hip"))?;
            HEADERS.iter().try_for_each(|(name, text)| std::fs::write(include.join("hip").join(name), text))?;
            ALIASES
                .iter()
                .try_for_each(|(name, ours)| std::fs::write(include.join(name), format!("#include <hip/{ours}>\n")))
        };
        write().map_err(MachineFault::scratch(&include))?;
        Ok(include)
    }

    /// Runs the command that `clang` makes, with whatever more it takes for the device code to compile.
    pub(crate) fn mended(
        &self,
        source: &Source,
        clang: impl Fn() -> Result<Command, Error>,
    ) -> Result<(Product, Mending), Error> {
        let mut mending = Mending::default();
        let mut refusal = match self.step(&mut clang()?, "ll") {
            Err(refusal @ Error::BadInput(BadInput::Rejected { .. })) => refusal,
            outcome => return Ok((outcome?, mending)),
        };
        // A source that declares HIP's names for itself, as LLVM's tests do, would clash with ours.
        mending.has_prelude = !source.text.contains("define __global__") && !source.text.contains("Inputs/cuda.h");
        for round in 0..MOST_ROUNDS {
            let mut terse = clang()?;
            let complaints =
                match self.step(mending.apply(terse.args(["-ferror-limit=0", "-fno-caret-diagnostics"])), "ll") {
                    Err(Error::BadInput(BadInput::Rejected { stderr, .. })) => stderr,
                    outcome => return Ok((outcome?, mending)),
                };
            let is_users =
                |file: &Path| !file.starts_with(self.folder()) && (!file.starts_with("/usr") || file == source.path);
            let objections = host_code::objections(&complaints, is_users);
            if objections.is_empty() || !self.cut(&objections, round >= PATIENT_ROUNDS, &mut mending)? {
                // A header that is missing says more than the names that are missing with it.
                if mending.missing_headers.is_empty() {
                    refusal = self.step(mending.apply(&mut clang()?), "ll").err().unwrap_or(refusal);
                }
                break;
            }
        }
        Err(refusal)
    }

    /// Cuts out what clang objects to, and says whether that was all host code.
    fn cut(&self, objections: &[Objection], is_impatient: bool, mending: &mut Mending) -> Result<bool, Error> {
        let mut by_file: BTreeMap<&Path, Vec<&Objection>> = BTreeMap::new();
        objections.iter().for_each(|objection| by_file.entry(&objection.file).or_default().push(objection));
        let mut is_all_cut = true;
        for (file, objections) in by_file {
            let current = mending.copies.get(file).map_or(file, PathBuf::as_path);
            let text = std::fs::read(current).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            let cut = text
                .ok()
                .and_then(|text| host_code::without(&text, &objections, is_impatient).filter(|new| *new != text));
            let Some(new) = cut else {
                is_all_cut = false;
                continue;
            };
            mending.copies.insert(file.into(), self.write("hip", &new)?);
            for Objection { line, missing_header, .. } in objections {
                match missing_header {
                    Some(name) => mending.missing_headers.push(name.clone()),
                    None => mending.cuts.get_or_insert_with(|| (0, format!("{}:{line}", file.display()))).0 += 1,
                }
            }
        }
        Ok(is_all_cut)
    }
}
