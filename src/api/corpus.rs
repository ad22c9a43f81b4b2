//! A folder of test files under `cargo test`.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use wavecheck_session::Error;
use wavecheck_suite::{BLESS_VARIABLE, LibtestFlags, Options};
use wavecheck_toolchain::MachineFault;
use wavecheck_toolchain::scratch::Scratch;

use crate::commands::test::{TEST_FAILED, show_notes};
use crate::output::Format;
use crate::usage::Usage;
use crate::{cli, guard};

/// Runs the files of `docs/writing-tests.md` as the tests of a crate, under `cargo test` or `cargo nextest`.
///
/// Give the test `harness = false` in `Cargo.toml`, and make this its `main`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     wavecheck::Corpus::new("tests/corpus").substitute("%flags", "--target gfx1100").feature("ours").run()
/// }
/// ```
///
/// No `wavecheck` command need be installed: a RUN line that names it starts the test's own executable again. So `main`
/// should do nothing else that is slow or that prints.
#[derive(Clone, Debug)]
#[must_use]
pub struct Corpus {
    paths: Vec<PathBuf>,
    substitutions: BTreeMap<String, String>,
    features: Vec<String>,
}

impl Corpus {
    /// The tests in a folder. Cargo starts a test in its package's directory.
    pub fn new(folder: impl Into<PathBuf>) -> Corpus {
        Corpus { paths: vec![folder.into()], substitutions: BTreeMap::new(), features: Vec::new() }
    }

    /// Has RUN lines replace `name`, which starts with `%`, by some shell text. That may use other substitutions.
    pub fn substitute(mut self, name: &str, text: &str) -> Corpus {
        self.substitutions.insert(name.into(), text.into());
        self
    }

    /// Has them replace `name` by a path, which stays one word whatever is in it. For a compiler in the same package,
    /// that is `env!("CARGO_BIN_EXE_NAME")`.
    pub fn tool(self, name: &str, path: impl AsRef<Path>) -> Corpus {
        self.substitute(name, &wavecheck_suite::inert(path.as_ref().as_os_str().as_bytes()))
    }

    /// Adds a feature for `REQUIRES`, `UNSUPPORTED`, `XFAIL` and `%if`.
    pub fn feature(mut self, name: &str) -> Corpus {
        self.features.push(name.into());
        self
    }

    /// Runs the tests that the process's arguments select, as libtest would. `WAVECHECK_LLVM`, `WAVECHECK_BLESS` and
    /// `WAVECHECK_STRICT` apply.
    pub fn run(self) -> ExitCode {
        let words: Vec<_> = std::env::args_os().collect();
        if let Some(program) = words.first().map(PathBuf::from).filter(|program| program.ends_with("wavecheck")) {
            return cli::main(program, words);
        }
        guard::note_panics();
        wavecheck_toolchain::process::own_signals();
        let flags = LibtestFlags::parse_from(words.into_iter().skip(1));
        guard::guarded(|| self.run_suite(&flags)).unwrap_or_else(|error| Format { json: false }.conclude(Err(error)))
    }

    fn run_suite(self, flags: &LibtestFlags) -> Result<ExitCode, Error> {
        if let Some(name) = self.substitutions.keys().find(|name| name.len() < 2 || !name.starts_with('%')) {
            return Err(Usage::Value { what: "a substitution must be a `%` and a name", why: name.clone() }.into());
        }
        let harness = std::env::current_exe().map_err(Usage::file("find", "this program"))?;
        let folder = Scratch::new("wavecheck-")?;
        let wavecheck = folder.path().join("wavecheck");
        std::os::unix::fs::symlink(&harness, &wavecheck).map_err(MachineFault::scratch(folder.path()))?;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let is_set = |name| {
            variable(name).is_some_and(|it| !["0", "n", "no", "f", "false", "off"].contains(&&*it.to_lowercase()))
        };
        let Corpus { paths, substitutions, features } = self;
        let options = Options {
            paths,
            wavecheck,
            harness: Some(harness),
            substitutions,
            llvm: variable("WAVECHECK_LLVM"),
            features,
            time_limit: None,
            bless: is_set(BLESS_VARIABLE),
            strict: is_set("WAVECHECK_STRICT"),
        };
        let results = wavecheck_suite::run(options, flags)?;
        show_notes(&results);
        Ok(if results.has_failure() { TEST_FAILED.into() } else { ExitCode::SUCCESS })
    }
}
