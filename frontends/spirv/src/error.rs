//! Why a module, or a part of one, cannot be run.

use crate::parse::Inst;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    /// The module has no plain meaning.
    Malformed(String),
    /// The text names what wavecheck lacks.
    Unsupported(String),
}

macro_rules! malformed {
    ($($text:tt)*) => { $crate::error::Error::Malformed(format!($($text)*)) };
}

macro_rules! unsupported {
    ($($text:tt)*) => { $crate::error::Error::Unsupported(format!($($text)*)) };
}

pub(crate) use {malformed, unsupported};

/// Says where an error arose.
pub trait Context: Sized {
    /// Names the file or the thing that holds the fault.
    fn within(self, place: &str) -> Self;

    /// Names the malformed instruction. What is unsupported is better reported where it is reached.
    fn at(self, inst: &Inst) -> Self;
}

impl<T> Context for Result<T> {
    fn within(self, place: &str) -> Self {
        self.map_err(|error| match error {
            Error::Malformed(text) => malformed!("{place}: {text}"),
            Error::Unsupported(text) => unsupported!("{place}: {text}"),
        })
    }

    fn at(self, inst: &Inst) -> Self {
        match self {
            Err(Error::Malformed(_)) => self.within(&inst.place()),
            _ => self,
        }
    }
}
