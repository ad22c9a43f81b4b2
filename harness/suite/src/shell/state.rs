//! What lasts from one command to the next, and the commands that change it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::machine::is_program;

#[derive(Clone, Default)]
pub struct State {
    pub directory: PathBuf,
    pub environment: BTreeMap<OsString, OsString>,
    /// What `pushd` has left.
    saved_directories: Vec<PathBuf>,
    /// The `ulimit` and `umask` commands so far, for `sh` to obey before it becomes the real command.
    prelude: String,
}

impl State {
    pub fn new(directory: PathBuf, environment: BTreeMap<OsString, OsString>) -> State {
        State { directory, environment, ..State::default() }
    }

    pub fn is_changed_by(name: &OsStr) -> bool {
        ["cd", "pushd", "popd", "export", "unset", "ulimit", "umask"].iter().any(|known| name == *known)
    }

    /// Obeys one of those commands.
    pub fn change(&mut self, name: &str, args: &[OsString]) -> Result<(), String> {
        let texts: Vec<&str> = args.iter().map(|arg| arg.to_str().unwrap_or_default()).collect();
        match (name, &texts[..]) {
            ("cd" | "pushd", [_]) => {
                let target = self.directory.join(&args[0]);
                let entered = target.join(".").canonicalize();
                let entered = entered.map_err(|error| format!("{name}: {}: {error}", target.display()))?;
                let left = std::mem::replace(&mut self.directory, entered);
                self.saved_directories.extend((name == "pushd").then_some(left));
            }
            ("popd", []) => self.directory = self.saved_directories.pop().ok_or("popd: no pushd came before it")?,
            ("export", [_, ..]) => self.environment.extend(args.iter().filter_map(|arg| assignment(arg))),
            ("unset", [_, ..]) => self.environment.retain(|name, _| !args.contains(name)),
            ("umask", [mask]) if u16::from_str_radix(mask, 8).is_ok() => self.prelude += &format!("umask {mask} && "),
            ("ulimit", [flag @ ("-v" | "-n" | "-s" | "-f"), limit]) => {
                // lit counts a file's size in bytes, and `sh` in blocks.
                let unit = if *flag == "-f" { 512 } else { 1 };
                let limit = match limit.parse::<u64>() {
                    Ok(number) => number.div_ceil(unit).to_string(),
                    Err(_) if *limit == "unlimited" => limit.to_string(),
                    Err(_) => return Err(format!("ulimit: `{limit}` is not a number")),
                };
                self.prelude += &format!("ulimit -S {flag} {limit} && ");
            }
            _ => return Err(format!("{name}: these are not arguments that it takes")),
        }
        Ok(())
    }

    /// Obeys the arguments of `env`, and gives the command that follows them.
    pub fn apply_env<'a>(&mut self, mut args: &'a [OsString]) -> &'a [OsString] {
        loop {
            args = match args {
                [flag, name, rest @ ..] if flag == "-u" => {
                    self.environment.remove(name);
                    rest
                }
                [flag, rest @ ..] if flag == "-i" => {
                    self.environment.clear();
                    rest
                }
                [word, rest @ ..] if assignment(word).is_some() => {
                    self.environment.extend(assignment(word));
                    rest
                }
                _ => return args,
            };
        }
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.get(OsStr::new(name)).map(OsString::as_os_str)
    }

    pub fn find_program(&self, name: &OsStr) -> Option<PathBuf> {
        if name.as_bytes().contains(&b'/') {
            return Some(self.directory.join(name)).filter(|path| path.exists());
        }
        let folders = std::env::split_paths(self.variable("PATH")?);
        folders.map(|folder| self.directory.join(folder).join(name)).find(|path| is_program(path))
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if !self.prelude.is_empty() {
            command = Command::new("/bin/sh");
            command.arg("-c").arg(format!("{}exec \"$0\" \"$@\"", self.prelude)).arg(program);
        }
        command.current_dir(&self.directory).env_clear().envs(&self.environment);
        command
    }
}

fn assignment(word: &OsStr) -> Option<(OsString, OsString)> {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    Some((parts.next()?.into(), parts.next()?.into()))
}
