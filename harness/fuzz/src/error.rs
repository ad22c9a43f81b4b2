//! Why a campaign cannot start or go on.

use std::io;

use wavecheck_session::{Class, Failure, class_of_io};

/// Whoever meets one adds the file or the folder.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("a flag with a line break cannot stand in a RUN line")]
    LineBreak,
    #[error("interrupted")]
    Interrupted,
    #[error("cannot {action} it: {cause}")]
    File { action: &'static str, cause: io::Error },
    #[error("another campaign is running in this folder")]
    Busy,
    #[error("this folder has no {}, so it holds no campaign", crate::record::RECORD)]
    NoRecord,
    #[error(transparent)]
    Damaged(serde_json::Error),
    #[error("its format is {found}, and this wavecheck reads {known}")]
    Format { found: u32, known: u32 },
    #[error("`{0}` cannot be the name of a group")]
    GroupName(String),
    #[error("its kernels are from generator {found}, not {wanted}")]
    Generator { found: u32, wanted: u32 },
    #[error("this campaign ran {}, not {}", found.join("; "), wanted.join("; "))]
    Setup { found: Vec<String>, wanted: Vec<String> },
    #[error("some of its seeds {0:?} would be counted twice")]
    Overlap(std::ops::Range<u64>),
}

impl Failure for Refusal {
    fn class(&self) -> Class {
        if let Refusal::File { cause, .. } = self { class_of_io(cause) } else { Class::BadInput }
    }
}
