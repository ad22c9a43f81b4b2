//! A scratch folder in which to run the program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Desk(tempfile::TempDir);

/// How a run ended.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Desk {
    /// It starts with a copy of everything in `corpus/prebuilt`, under `bin/`.
    pub fn new() -> Desk {
        let desk = Desk(tempfile::tempdir().unwrap());
        desk.copy("corpus/prebuilt", "bin");
        desk
    }

    /// Copies a folder of the project.
    pub fn copy(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> &Desk {
        let (from, to) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(from), self.0.path().join(to));
        if from.is_dir() {
            std::fs::create_dir(&to).unwrap();
            for file in from.read_dir().unwrap().map(Result::unwrap) {
                self.copy(file.path(), to.join(file.file_name()));
            }
        } else {
            std::fs::copy(from, to).unwrap();
        }
        self
    }

    /// Runs a shell script, in which `$wavecheck` is the program.
    pub fn shell(&self, script: &str) -> Ran {
        let program = [("wavecheck", env!("CARGO_BIN_EXE_wavecheck"))];
        self.start("/bin/sh", &program, &["-c", script])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Desk {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs a command line whose words hold no spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.run_words(&line.split(' ').collect::<Vec<_>>())
    }

    pub fn run_words(&self, words: &[&str]) -> Ran {
        self.run_with(&[], words)
    }

    /// Runs with these environment variables set.
    pub fn run_with(&self, variables: &[(&str, &str)], words: &[&str]) -> Ran {
        self.start(env!("CARGO_BIN_EXE_wavecheck"), variables, words)
    }

    fn start(&self, program: &str, variables: &[(&str, &str)], words: &[&str]) -> Ran {
        let mut command = Command::new(program);
        for variable in ["WAVECHECK_BLESS", "WAVECHECK_STRICT", "WAVECHECK_LOG", "FILECHECK_OPTS"] {
            command.env_remove(variable);
        }
        command.current_dir(&self.0).env("TMPDIR", self.0.path()).stdin(Stdio::null());
        let output = command.envs(variables.iter().copied()).args(words).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Ran {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "`{text}` is not in:\n{said}");
        self
    }

    /// Standard output, which must be one JSON value and nothing else.
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
