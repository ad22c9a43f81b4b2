//! FileCheck: its flags, its directives and its exit statuses, as a function.

mod directives;
mod matcher;
mod numeric;
mod options;
mod pattern;
mod posix;
mod text;
mod variables;

use std::ffi::OsString;
use std::io::Read;
use std::path::Path;

pub use directives::unused_prefixes;
use options::{Dump, Options, USAGE};
use text::Text;
use variables::{Declarations, Values};

/// The most bytes in the check file, and in the input.
const MAX_FILE_BYTES: u64 = 1 << 30;

const MISMATCH: u8 = 1;
const BAD_FILE: u8 = 2;
/// FileCheck gives a wrong flag the status of a mismatch.
const BAD_FLAG: u8 = 1;

#[derive(Debug, Default)]
pub struct Outcome {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
    /// Messages about what looks like a directive and is none. They do not change the status.
    pub warnings: Vec<String>,
}

/// Runs FileCheck with `args`, whose paths are relative to `directory`.
pub fn run(args: &[OsString], directory: &Path, stdin: &mut dyn Read) -> Outcome {
    match Options::parse(args) {
        Ok(options) if options.help => Outcome { stdout: USAGE.into(), ..Outcome::default() },
        Ok(options) => check(options, directory, stdin).unwrap_or_else(|stderr| Outcome {
            status: BAD_FILE,
            stderr,
            ..Outcome::default()
        }),
        Err(why) => Outcome { status: BAD_FLAG, stderr: format!("error: {why}\n"), ..Outcome::default() },
    }
}

fn check(mut options: Options, directory: &Path, stdin: &mut dyn Read) -> Result<Outcome, String> {
    options.settle_prefixes().map_err(|why| format!("error: {why}\n"))?;
    let (mut values, mut declared) = (Values::default(), Declarations::default());
    for definition in &options.definitions {
        values.define(definition, &mut declared).map_err(|why| format!("error: -D{definition}: {why}\n"))?;
    }
    let mut read = |path: Option<&Path>| {
        let name = path.map_or("<stdin>".into(), |path| path.display().to_string());
        let mut raw = Vec::new();
        let mut fill = |reader: &mut dyn Read| reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut raw);
        let filled = match path {
            Some(path) => std::fs::File::open(directory.join(path)).and_then(|mut file| fill(&mut file)),
            None => fill(stdin),
        };
        if filled.map_err(|error| format!("error: cannot read {name}: {error}\n"))? as u64 > MAX_FILE_BYTES {
            return Err(format!("error: {name} is over the limit of {} MiB\n", MAX_FILE_BYTES >> 20));
        }
        Ok(Text::new(name, &raw, options.strict_whitespace))
    };
    let file = read(Some(options.check_file.as_path()).filter(|path| *path != "-"))?;
    let checks = directives::parse(&file, &options, &mut declared)?;
    let input = read(options.input_file.as_deref())?;
    if input.bytes.is_empty() && !options.allow_empty {
        return Err(format!("error: {} is empty; --allow-empty accepts that\n", input.name));
    }
    let findings = matcher::check(&checks, &file, &input, &options, values);
    let mut stderr = findings.messages;
    match options.dump {
        Dump::Always => stderr += &input.excerpt(&findings.lines, None),
        Dump::OnFailure if findings.failures > 0 => stderr += &input.excerpt(&findings.lines, options.context),
        _ => {}
    }
    Ok(Outcome {
        status: if findings.failures > 0 { MISMATCH } else { 0 },
        stdout: String::new(),
        stderr,
        warnings: checks.warnings,
    })
}
