//! The references that the builds of one source need.
//!
//! Macros and pointer widths may give each target other IR, and a build can only be held to its own. Most often they
//! are all alike, and then one run serves for all.

use wavecheck_toolchain::process::in_parallel;
use wavecheck_toolchain::{Build, Gpu, Source, Target};

use crate::{Error, Reference};

pub struct References {
    pub all: Vec<Result<Reference, Error>>,
    /// One build for each target and toolchain, with the index of its reference.
    numbers: Vec<(Build, usize)>,
}

fn is_alike(a: &Build, b: &Build) -> bool {
    a.target == b.target && a.gpu() == b.gpu() && a.llvm.bin() == b.llvm.bin()
}

impl References {
    pub fn of(source: &Source, builds: &[Build], is_asked: bool) -> References {
        let is_alone = builds.iter().all(|build| build.target == Target::Reference);
        let mut distinct: Vec<Build> = Vec::new();
        for build in builds.iter().filter(|build| is_alone || build.target != Target::Reference) {
            distinct.extend((!distinct.iter().any(|known| is_alike(known, build))).then(|| build.clone()));
        }
        let mut references = References { all: Vec::new(), numbers: Vec::new() };
        for (made, build) in in_parallel(&distinct, |build| Reference::of(source, build)).into_iter().zip(distinct) {
            let made = made.map(|reference| reference.asked(is_asked).alone(is_alone));
            let is_same = |known: &Result<Reference, Error>| matches!((known, &made), (Ok(known), Ok(made)) if known.is_like(made));
            let number = references.all.iter().position(is_same).unwrap_or(references.all.len());
            references.all.extend((number == references.all.len()).then_some(made));
            references.numbers.push((build, number));
        }
        references.notice_folded_wave_sizes(source);
        references
    }

    /// Clang may put the wave size into the IR as a plain number, which shows only beside the IR for the other size.
    fn notice_folded_wave_sizes(&mut self, source: &Source) {
        let of_gpus = self.numbers.iter().filter(|(build, _)| matches!(build.target, Target::Amdgpu(_)));
        let is_uniform = of_gpus.clone().all(|(_, number)| *number == self.numbers[0].1);
        let is_folded = |(build, number): &(Build, usize)| {
            let Target::Amdgpu(gpu) = &build.target else { return false };
            let other = Gpu { wave64: !gpu.wave64, ..gpu.clone() };
            let has_both = other.wave_size() != gpu.wave_size();
            let other =
                has_both.then(|| Reference::of(source, &Build { target: Target::Amdgpu(other), ..build.clone() }));
            matches!((other, &self.all[*number]), (Some(Ok(other)), Ok(own)) if !own.has_code_of(&other))
        };
        // Later versions of clang have no macro for it.
        if !is_uniform && of_gpus.filter(|(build, _)| build.llvm.major() < 22).any(is_folded) {
            self.all.iter_mut().flatten().for_each(|reference| reference.latitude.sees_wave_size = true);
        }
    }

    pub fn number_of(&self, build: &Build) -> usize {
        self.numbers.iter().find(|(known, _)| is_alike(known, build)).map_or(0, |(_, number)| *number)
    }
}
