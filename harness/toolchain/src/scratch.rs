//! Folders for intermediate files, which go however wavecheck ends.

use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::MachineFault;
use crate::janitor::{self, Chore};

pub struct Scratch(Option<TempDir>, PathBuf);

impl Scratch {
    pub fn new(prefix: &str) -> Result<Scratch, MachineFault> {
        let parent = std::env::temp_dir();
        let mut janitor = janitor::lock();
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(&parent);
        let folder = folder.map_err(MachineFault::scratch(&parent))?;
        let path = folder.path().to_owned();
        janitor.add(Chore::Remove(&path));
        Ok(Scratch(Some(folder), path))
    }

    pub fn path(&self) -> &Path {
        &self.1
    }

    /// Leaves the folder for the user to look at.
    pub fn keep(&mut self) {
        if let Some(folder) = self.0.take() {
            janitor::lock().cancel(Chore::Remove(&folder.keep()));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.0.take().is_some() {
            janitor::lock().cancel(Chore::Remove(&self.1));
        }
    }
}

/// Fails if no scratch file can be written. A search that takes a failed build for an answer asks this first.
pub fn probe() -> Result<(), MachineFault> {
    // A tool that met a full disk has removed its output by now, so a few bytes would fit again.
    const ROOM: u64 = 256 << 10;
    let allowed = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    let bytes = vec![0; allowed.map_or(ROOM, |allowed| allowed.min(ROOM)) as usize];
    let written = tempfile::tempfile().and_then(|mut file| file.write_all(&bytes));
    written.map_err(MachineFault::scratch(&std::env::temp_dir()))
}
