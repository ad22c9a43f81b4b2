//! A source, compiled for one build and not yet loaded.

use std::sync::Arc;

use wavecheck_host::Program;
use wavecheck_ir::LoadOptions;
use wavecheck_toolchain::{Build, Compiled, Job, Latitude, Source, Target};

use crate::emulated::Emulated;
use crate::{Binary, Error, Executable, Reference, Settings, Variant};

#[derive(Clone)]
pub enum Built {
    Binary(Compiled),
    Host(Arc<Program>),
    Reference(Reference),
}

impl Built {
    pub fn compile(source: &Source, build: &Build) -> Result<Built, Error> {
        Ok(match build.target {
            Target::Host => Built::Host(Program::compile(source, build)?.into()),
            Target::Reference => Built::Reference(Reference::of(source, build)?),
            _ => Built::Binary(Job::new(build)?.compile(source)?),
        })
    }

    pub fn latitude(&self) -> &Latitude {
        match self {
            Built::Binary(compiled) => &compiled.latitude,
            Built::Host(program) => &program.latitude,
            Built::Reference(reference) => &reference.latitude,
        }
    }

    pub fn is_same_binary(&self, other: &Built) -> bool {
        matches!((self, other), (Built::Binary(a), Built::Binary(b)) if a.bytes == b.bytes)
    }

    pub fn load(self, name: String, settings: &Settings) -> Result<Variant, Error> {
        match self {
            Built::Binary(Compiled { bytes, latitude: Latitude { unusual_functions, .. }, .. }) => {
                let binary = Binary { name: name.clone(), modules: vec![bytes] };
                let options = LoadOptions { unusual_functions, ..settings.load_options() };
                Ok(Variant::new(name, Box::new(Emulated::load([binary].into(), options)?)))
            }
            Built::Host(program) => Ok(Variant::native(name, program)),
            Built::Reference(reference) => {
                let sized = settings.subgroup_size.and_then(|size| reference.with_wave_size(size));
                Ok(Variant::new(name, sized.unwrap_or(Box::new(reference))))
            }
        }
    }
}
