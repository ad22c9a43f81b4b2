//! A process that cleans up after this one, since no handler of ours runs after `kill -9`.
//!
//! It is a shell that reads a list of chores from a pipe. When the pipe closes, as it does however we end, it kills
//! the process groups and removes the folders that are still on the list.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A chore is a process group's id with a minus sign, or the name of a folder in `$1`.
const SCRIPT: &str = r#"trap '' HUP INT TERM; list=' '
while read -r change chore; do
  case $change$list in
    +*) list="$list$chore " ;;
    *" $chore "*) list="${list%% "$chore" *} ${list#* "$chore" }" ;;
  esac
done
for chore in $list; do case $chore in -*) kill -s KILL -- "$chore" ;; esac; done
for chore in $list; do case $chore in wavecheck-*) rm -rf -- "$1/$chore" || { sleep 1; rm -rf -- "$1/$chore"; } ;; esac; done"#;

#[derive(Clone, Copy)]
pub enum Chore<'a> {
    /// The group that this process leads.
    Kill(u32),
    Remove(&'a Path),
}

/// It starts with the first chore. If it cannot, there is only the usual cleaning up.
pub struct Janitor(Option<(Child, PathBuf)>);

pub fn lock() -> MutexGuard<'static, Janitor> {
    static JANITOR: Mutex<Janitor> = Mutex::new(Janitor(None));
    JANITOR.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Janitor {
    pub fn add(&mut self, chore: Chore) {
        if self.0.is_none() {
            self.0 = start();
        }
        self.tell('+', chore);
    }

    pub fn cancel(&mut self, chore: Chore) {
        self.tell('-', chore);
    }

    /// Has the chores done now, and waits for that.
    pub fn finish(&mut self) {
        if let Some((mut shell, _)) = self.0.take() {
            let _ = shell.wait();
        }
    }

    fn tell(&mut self, change: char, chore: Chore) {
        let Some((Child { stdin: Some(pipe), .. }, parent)) = &mut self.0 else { return };
        let word = match chore {
            Chore::Kill(leader) => format!("-{leader}"),
            Chore::Remove(folder) if folder.parent() == Some(parent) => {
                folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
            }
            Chore::Remove(_) => return,
        };
        let _ = pipe.write_all(format!("{change} {word}\n").as_bytes());
    }
}

fn start() -> Option<(Child, PathBuf)> {
    let parent = std::path::absolute(std::env::temp_dir()).ok()?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "wavecheck-janitor"]).arg(&parent).env("PATH", "/usr/bin:/bin").current_dir("/");
    // In a group of its own it outlives whatever kills ours, and with no output it holds nobody's pipe open.
    shell.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    Some((shell.spawn().ok()?, parent))
}
