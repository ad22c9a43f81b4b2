//! The folder that the results go to.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use wavecheck_session::Error;

use crate::error::{BadFolder, Refusal};

/// Lists the files that triage wrote, which alone a later triage may replace.
const MANIFEST: &str = ".wavecheck-triage";

pub struct Folder {
    path: PathBuf,
    /// What an earlier triage left. It goes when the first new file comes.
    stale: Vec<PathBuf>,
    written: BTreeSet<String>,
    /// Keeps another triage out.
    _lock: File,
    is_new: bool,
}

impl Drop for Folder {
    /// Where there was nothing to report, the folder that was made for the lock goes again.
    fn drop(&mut self) {
        if self.is_new && self.written.is_empty() {
            let _ = std::fs::remove_dir(&self.path);
        }
    }
}

impl Folder {
    /// Makes sure that nothing of the user's would be lost, and changes no file yet.
    pub fn claim(path: &Path, source: &Path) -> Result<Folder, Error> {
        let refuse = |problem| Error::from(Refusal::Out { path: path.into(), problem });
        let unusable = |error| refuse(BadFolder::Unusable(error));
        let is_new = !path.exists();
        let lock = std::fs::create_dir_all(path).and_then(|()| File::open(path)).map_err(unusable)?;
        if matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            return Err(refuse(BadFolder::Busy));
        }
        let entries: Vec<_> = std::fs::read_dir(path).and_then(Iterator::collect).map_err(unusable)?;
        let manifest = std::fs::read_to_string(path.join(MANIFEST)).unwrap_or_default();
        let stale: Vec<PathBuf> = entries.iter().map(std::fs::DirEntry::path).collect();
        for file in &stale {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if file.canonicalize().is_ok_and(|file| source.canonicalize().is_ok_and(|source| source == file)) {
                return Err(refuse(BadFolder::HoldsSource));
            }
            let is_as_written = || {
                let entry = std::fs::read(file).map(|contents| manifest_line(&name, &contents));
                entry.is_ok_and(|entry| manifest.lines().any(|line| line == entry))
            };
            if name != MANIFEST && !(file.is_file() && is_as_written()) {
                return Err(refuse(BadFolder::Foreign(name.into())));
            }
        }
        Ok(Folder { path: path.into(), stale, written: BTreeSet::new(), _lock: lock, is_new })
    }

    /// Replaces a file atomically. A name that ends in `.sh` is made executable.
    pub fn write(&mut self, name: &str, contents: &[u8]) -> Result<(), Error> {
        self.written.insert(name.into());
        let written = std::fs::create_dir_all(&self.path)
            .and_then(|()| self.stale.drain(..).try_for_each(std::fs::remove_file))
            .and_then(|()| self.replace(name, contents))
            .and_then(|()| self.write_manifest());
        written.map_err(|cause| Refusal::Unwritable { path: self.path.join(name), cause }.into())
    }

    /// Removes the files that are no longer wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.written.retain(|name| is_wanted(name) || std::fs::remove_file(self.path.join(name)).is_err());
    }

    pub fn files(&self) -> Vec<PathBuf> {
        self.written.iter().map(|name| self.path.join(name)).collect()
    }

    fn replace(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let mode = PermissionsExt::from_mode(if name.ends_with(".sh") { 0o777 } else { 0o666 });
        let mut draft = tempfile::Builder::new().permissions(mode).tempfile_in(&self.path)?;
        draft.write_all(contents)?;
        Ok(draft.persist(self.path.join(name)).map(drop)?)
    }

    fn write_manifest(&self) -> io::Result<()> {
        let line = |name: &String| Ok(manifest_line(name, &std::fs::read(self.path.join(name))?) + "\n");
        self.replace(MANIFEST, self.written.iter().map(line).collect::<io::Result<String>>()?.as_bytes())
    }
}

/// With a checksum (FNV-1a), so that a report that the user has edited is not overwritten.
fn manifest_line(name: &str, contents: &[u8]) -> String {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x} {name}", contents.iter().fold(0xcbf2_9ce4_8422_2325, step))
}
