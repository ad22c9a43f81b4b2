//! A module that we read and print must assemble to the module that its text does.
//!
//! By default this takes a sample. `WAVECHECK_ROUND_TRIP=all` takes every module of libclc and of ROCm's device
//! libraries, and 2,000 from `llvm-stress`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use wavecheck_llvm_ir::Module;
use wavecheck_toolchain::Llvm;
use wavecheck_toolchain::process::in_parallel;

fn main() -> ExitCode {
    let with = |name: &str, version: &'static str, test: fn(&Llvm) -> Result<Completion, Failed>| {
        Trial::ignorable_test(format!("{name}_of_llvm_{version}"), move || match Llvm::named(version) {
            Ok(llvm) => test(&llvm),
            Err(_) => Ok(Completion::ignored_with(format!("needs LLVM {version}"))),
        })
    };
    let trials = vec![
        with("syntax", "22", |llvm| all([holds(llvm, "syntax.ll", include_str!("syntax.ll"))])),
        with("libraries", "22", libraries),
        with("stress", "22", stress),
        with("stress", "15", stress),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn takes_all() -> bool {
    std::env::var("WAVECHECK_ROUND_TRIP").is_ok_and(|value| value == "all")
}

fn all(outcomes: impl IntoIterator<Item = Result<(), Failed>>) -> Result<Completion, Failed> {
    outcomes.into_iter().collect::<Result<(), _>>().map(|()| Completion::Completed)
}

fn output(command: &mut Command) -> Result<String, Failed> {
    let output = command.output()?;
    if output.status.success() {
        Ok(String::from_utf8(output.stdout)?)
    } else {
        Err(String::from_utf8(output.stderr)?.into())
    }
}

fn holds(llvm: &Llvm, name: &str, text: &str) -> Result<(), Failed> {
    let module = Module::read(text).map_err(|error| format!("{name}:{error}"))?;
    let file = tempfile::NamedTempFile::new()?;
    let assembled = |text: &str| {
        std::fs::write(&file, text)?;
        output(
            Command::new(llvm.tool("opt")?)
                .args(["-S", "-opaque-pointers"].iter().take(1 + usize::from(llvm.major() == 15)))
                .arg(file.path()),
        )
    };
    let wanted = assembled(text)?;
    for printed in [module.to_string(), module.on_its_lines()] {
        let got = assembled(&printed)?;
        if let Some((wanted, got)) = std::iter::zip(wanted.lines(), got.lines()).find(|(wanted, got)| wanted != got) {
            return Err(format!("{name}: `{wanted}` became `{got}`").into());
        } else if got.len() != wanted.len() {
            return Err(format!("{name}: the end of the module is lost").into());
        }
    }
    Ok(())
}

fn stress(llvm: &Llvm) -> Result<Completion, Failed> {
    let seeds: Vec<u32> = (0..if takes_all() { 2000 } else { 20 }).collect();
    all(in_parallel(&seeds, |seed| {
        let text = output(Command::new(llvm.tool("llvm-stress")?).args([format!("-seed={seed}"), "-size=300".into()]))?;
        holds(llvm, &format!("seed {seed}"), &text)
    }))
}

fn libraries(llvm: &Llvm) -> Result<Completion, Failed> {
    let data = std::env::var_os("XDG_DATA_HOME").map(PathBuf::from);
    let data = data.or_else(|| Some(std::env::home_dir()?.join(".local/share"))).unwrap_or_default();
    let mut files = BTreeSet::new();
    for folder in [Path::new("/usr/lib/clc"), &data.join("wavecheck/rocm/lib/amdgcn/bitcode")] {
        let Ok(entries) = folder.read_dir() else {
            return Ok(Completion::ignored_with("needs libclc and ROCm's device libraries"));
        };
        for entry in entries {
            let path = entry?.path().canonicalize()?;
            if path.extension().is_some_and(|suffix| suffix == "bc") && (takes_all() || path.ends_with("ocml.bc")) {
                files.insert(path);
            }
        }
    }
    all(in_parallel(&Vec::from_iter(files), |path| {
        let text = output(Command::new(llvm.tool("llvm-dis")?).arg(path).args(["-o", "-"]))?;
        holds(llvm, &path.display().to_string(), &text)
    }))
}
