//! `wavecheck offloader`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use wavecheck_session::{Binary, Error, Report, Verdict};
use wavecheck_vulkan::Problem;
use wavecheck_vulkan::offload::Description;

use crate::flags::RunFlags;
use crate::output::{to_stderr, to_stdout};
use crate::render;
use crate::usage::Usage;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// A pipeline, a shader, and the flags of offload-test-suite's offloader
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    args: Vec<OsString>,
}

/// Stands in for the runner of LLVM's offload-test-suite. As there, a long flag needs only one dash.
#[derive(Parser)]
#[command(name = "wavecheck offloader")]
struct Flags {
    pipeline: PathBuf,
    shaders: Vec<PathBuf>,
    /// Where to print the pipeline
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Do not print the pipeline
    #[arg(long)]
    quiet: bool,
    #[arg(long, value_parser = ["vk"])]
    api: Option<String>,
    /// Write this resource as a picture, which is not supported
    #[arg(short, value_name = "NAME")]
    resource: Option<String>,
    /// Ignored
    #[arg(long)]
    debug_layer: bool,
    /// Ignored
    #[arg(long)]
    validation_layer: bool,
    /// Ignored
    #[arg(long, value_name = "REGEX")]
    adapter_regex: Option<String>,
    #[command(flatten)]
    running: RunFlags,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let respelt = |word: &OsString| match word.to_str().and_then(|word| word.strip_prefix('-')) {
        Some(name) if !name.starts_with('-') && name.split('=').next().is_some_and(|name| name.len() > 1) => {
            format!("--{name}").into()
        }
        _ => word.clone(),
    };
    let flags = Flags::parse_from(["wavecheck offloader".into()].into_iter().chain(args.args.iter().map(respelt)));
    let text = wavecheck_vulkan::read_text(&flags.pipeline)?;
    let mut description = match Description::parse(&text, &flags.pipeline.display().to_string()) {
        Ok(description) => description,
        Err(error) => {
            // The suite's tests look for the name that its runner goes by.
            to_stderr(&format!("gpu-exec: {}", render::error(&error)));
            return Ok((Report::from(error).verdict() as u8).into());
        }
    };
    let [shader] = &flags.shaders[..] else {
        return Err(Usage::Flags(format!("the pipeline has one shader, and {} were given", flags.shaders.len())).into());
    };
    if flags.resource.is_some() {
        return Err(Problem::Unsupported("writing a picture (-r)".into()).into());
    }
    let module = Binary { name: shader.display().to_string(), modules: vec![wavecheck_vulkan::read(shader)?] };
    if flags.api.is_none() {
        to_stdout(b"Using Vulkan API\n");
    }
    let report = description.run(&module, &flags.running.settings()?);
    render::warnings(&report.warnings).iter().for_each(|warning| to_stderr(warning));
    report.output.lines().for_each(to_stderr);
    report.findings.iter().for_each(|finding| to_stderr(render::finding(finding).trim_end()));
    report.error.iter().for_each(|error| to_stderr(&render::error(error)));
    match report.verdict() {
        Verdict::Pass if flags.quiet => {}
        Verdict::Pass if flags.output.as_os_str() == "-" => to_stdout(description.to_string().as_bytes()),
        Verdict::Pass => {
            std::fs::write(&flags.output, description.to_string()).map_err(Usage::file("write", &flags.output))?
        }
        _ => {}
    }
    Ok((report.verdict() as u8).into())
}
