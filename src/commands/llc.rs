//! `wavecheck llc`: the real `llc`, with a verdict on the side. Nothing that is done on the side may show.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use wavecheck_session::{Checks, Error, Settings};
use wavecheck_toolchain::scratch::Scratch;
use wavecheck_toolchain::{Build, Llvm, MachineFault, Source, Target};
use wavecheck_validate::{Recipe, Request};

use crate::commands::validate::{judge, read_ir};
use crate::guard::guarded;
use crate::output::Format;
use crate::summary::Summary;
use crate::usage::Usage;

/// What the name of each file in the log ends in.
pub const LOG_SUFFIX: &str = ".wavecheck.json";

pub fn run(words: &[OsString]) -> ExitCode {
    // They are flags and not variables, since lit gives its tests a bare environment.
    let own = |name: &str| {
        words
            .iter()
            .rev()
            .find_map(|word| word.to_str()?.strip_prefix("--wavecheck-")?.strip_prefix(name)?.strip_prefix('='))
    };
    let arguments: Vec<&OsString> =
        words.iter().filter(|word| !word.as_encoded_bytes().starts_with(b"--wavecheck-")).collect();
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let log = own("log").map_or_else(|| cache.unwrap_or_else(std::env::temp_dir).join("wavecheck/llc"), PathBuf::from);
    let texts: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into()).collect();
    let input = wavecheck_validate::llc_input(&texts).map(PathBuf::from);
    let ran = Llvm::choose(own("llvm")).map_err(Error::from).and_then(|llvm| {
        Ok((run_llc(&llvm, &arguments, input.is_none() && wavecheck_validate::llc_compiles(&texts))?, llvm))
    });
    let ((status, piped), llvm) = match ran {
        Ok(ran) => ran,
        Err(error) => return Format { json: false }.conclude(Err(error)),
    };
    if status.success() && (input.is_some() || piped.is_some()) {
        let summary = guarded(|| validate(llvm, &texts, input.as_deref(), piped.as_deref()));
        let summary = summary.unwrap_or_else(|error| Summary { errors: vec![error], ..Summary::default() });
        let _ = write_log(&log, summary);
    }
    status.signal().into_iter().for_each(|signal| _ = signal_hook::low_level::emulate_default_handler(signal));
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// Runs it with our own streams, and gives a copy of its standard input if that is wanted.
fn run_llc(llvm: &Llvm, arguments: &[&OsString], keeps_input: bool) -> Result<(ExitStatus, Option<Vec<u8>>), Error> {
    let (program, mut input) = (llvm.tool("llc")?, Vec::new());
    let mut llc = Command::new(&program);
    if keeps_input {
        std::io::stdin().read_to_end(&mut input).map_err(Usage::file("read", "standard input"))?;
        llc.stdin(Stdio::piped());
    }
    let status = llc.args(arguments).spawn().and_then(|mut child| {
        // It may well end before it has read everything.
        child.stdin.take().into_iter().for_each(|mut pipe| _ = pipe.write_all(&input));
        child.wait()
    });
    Ok((status.map_err(|cause| wavecheck_toolchain::tool::not_started(&program, cause))?, keeps_input.then_some(input)))
}

fn validate(llvm: Llvm, arguments: &[String], named: Option<&Path>, piped: Option<&[u8]>) -> Result<Summary, Error> {
    if !wavecheck_validate::llc_compiles(arguments)
        || named.is_some_and(|path| path.extension().is_some_and(|suffix| suffix == "mir"))
    {
        return Ok(Summary::default());
    }
    let bytes = named
        .map_or(Ok(piped.unwrap_or_default().into()), |path| std::fs::read(path).map_err(Usage::file("read", path)))?;
    let scratch = Scratch::new("wavecheck-")?;
    let copy = scratch.path().join(if bytes.starts_with(b"BC") { "input.bc" } else { "input.ll" });
    std::fs::write(&copy, bytes).map_err(MachineFault::scratch(&copy))?;
    let base = Build { llvm, target: Target::Spirv64, opt: Default::default(), options: Default::default() };
    let mut source = Source::open(&copy)?;
    let Some(module) = read_ir(&source, &base)? else { return Ok(Summary::default()) };
    // After `< %s`, the system still knows the file's name.
    source.path = named
        .map(PathBuf::from)
        .or_else(|| std::fs::read_link("/proc/self/fd/0").ok().filter(|path| path.is_file()))
        .unwrap_or("<stdin>".into());
    let settings = Settings { checks: Checks { hazards: true, ..Checks::default() }, ..Settings::default() };
    let request = Request {
        source: &source,
        module: &module,
        functions: &[],
        calls: &[],
        effort: 1,
        keeps_unused: false,
        wraps: false,
        settings: &settings,
    };
    Ok(Summary {
        entries: judge(&request, &Vec::from_iter(Recipe::of_llc(arguments, Vec::new(), &module, &base)))?,
        ..Summary::default()
    })
}

/// Each run has a file of its own, which appears whole.
fn write_log(folder: &Path, summary: Summary) -> std::io::Result<()> {
    if summary.entries.is_empty() && summary.errors.is_empty() {
        return Ok(());
    }
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().prefix("llc-").tempfile_in(folder)?;
    file.write_all(summary.into_report(true).to_json().as_bytes())?;
    let name = file.path().with_added_extension(&LOG_SUFFIX[1..]);
    file.persist_noclobber(name).map(drop).map_err(Into::into)
}
