//! A source, compiled for one build and not yet loaded.

use std::sync::Arc;

use wavecheck_host::Program;
use wavecheck_toolchain::{Build, Compiled, Job, Latitude, Source, Target};

use crate::{Binary, Error, Settings, Variant};

#[derive(Clone)]
pub enum Built {
    Binary(Compiled),
    Host(Arc<Program>),
}

impl Built {
    pub fn compile(source: &Source, build: &Build) -> Result<Built, Error> {
        Ok(match build.target {
            Target::Host => Built::Host(Program::compile(source, build)?.into()),
            _ => Built::Binary(Job::new(build)?.compile(source)?),
        })
    }

    pub fn latitude(&self) -> &Latitude {
        match self {
            Built::Binary(compiled) => &compiled.latitude,
            Built::Host(program) => &program.latitude,
        }
    }

    pub fn is_same_binary(&self, other: &Built) -> bool {
        matches!((self, other), (Built::Binary(a), Built::Binary(b)) if a.bytes == b.bytes)
    }

    pub fn load(self, name: String, settings: &Settings) -> Result<Variant, Error> {
        match self {
            Built::Binary(compiled) => Variant::load(vec![Binary { name, modules: vec![compiled.bytes] }], settings),
            Built::Host(program) => Ok(Variant::native(name, program)),
        }
    }
}
