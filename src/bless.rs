//! `--bless`: rewriting a plan's expected values to those on which all variants agree.

use std::io::Write;
use std::path::Path;

use wavecheck_plan::{Fill, Plan};
use wavecheck_session::{Checks, Correction, Error, Kind, Report, Settings};
use wavecheck_suite::{BLESS_LOG_VARIABLE, BLESS_VARIABLE};

use crate::usage::Usage;

#[derive(clap::Args)]
pub struct BlessFlag {
    /// Rewrite the EXPECT values that fail, if all variants agree on others
    #[arg(long, env = BLESS_VARIABLE, value_parser = clap::builder::FalseyValueParser::new(), hide_env = true)]
    bless: bool,
}

impl BlessFlag {
    /// Runs `verify` on the plan in `file`, and blesses it if that was asked for and nothing else is wrong.
    pub fn apply(
        &self,
        file: Option<&Path>,
        plan: Option<&Plan>,
        settings: &Settings,
        verify: impl Fn(Option<&Plan>, &Settings) -> Report,
    ) -> Result<Report, Error> {
        let Some((file, plan)) = file.zip(plan).filter(|_| self.bless) else { return Ok(verify(plan, settings)) };
        let failed = |error| Usage::file("bless", file)(error);
        let old = std::fs::read_to_string(file).map_err(failed)?;
        let mut report = verify(Some(plan), settings);
        if report.error.is_some() || !report.findings.iter().all(|finding| finding.is_correctable) {
            report.warnings.push("nothing was blessed, since that needs two variants or more that all agree".into());
        } else if !report.corrections.is_empty() {
            if let Some(why) = why_undefined(&report, plan, settings, verify) {
                report.warnings.push(format!("nothing was blessed, since {why}"));
                return Ok(report);
            }
            let new = corrected(&old, &report.corrections).ok_or_else(changed_meanwhile).map_err(failed)?;
            replace(file, &old, &new).map_err(failed)?;
            let name = file.display().to_string();
            let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().header(&name, &name).to_string();
            match std::env::var_os(BLESS_LOG_VARIABLE) {
                Some(log) => append(Path::new(&log), &diff).map_err(failed)?,
                None => report.output += &diff,
            }
            report.findings.clear();
        }
        Ok(report)
    }
}

/// Why the values in a report's corrections are an accident, if they are. Variants can agree on one.
fn why_undefined(
    report: &Report,
    plan: &Plan,
    settings: &Settings,
    verify: impl Fn(Option<&Plan>, &Settings) -> Report,
) -> Option<String> {
    let checked =
        verify(Some(plan), &Settings { checks: Checks { undefined: true, ..Checks::NONE }, ..settings.clone() });
    if let Some(finding) = checked.findings.iter().find(|finding| finding.kind == Kind::UndefinedValue) {
        return Some(format!("the results are undefined: {}", finding.message));
    }
    let unset = |plan: &Plan| {
        Vec::from_iter((0..plan.buffers.len()).filter(|&at| matches!(plan.buffers[at].fill, Fill::Unset)))
    };
    let changes_with = |indices: &[usize]| {
        let mut other = plan.clone();
        for &index in indices {
            let buffer = &mut other.buffers[index];
            buffer.fill = Fill::Value(buffer.ty.load(&[!Fill::UNSET_BYTE; 8], 0));
        }
        verify(Some(&other), settings).corrections != report.corrections
    };
    let all = Some(unset(plan)).filter(|all| !all.is_empty() && changes_with(all))?;
    let guilty = all.iter().find(|&&index| changes_with(&[index])).unwrap_or(&all[0]);
    Some(format!(
        "the values depend on parts of `{}` that are undefined, since nothing wrote them; fill that BUFFER, or expect `_` there",
        plan.buffers[*guilty].name
    ))
}

fn corrected(old: &str, corrections: &[Correction]) -> Option<String> {
    let (mut new, mut copied) = (String::new(), 0);
    for Correction { span, text } in corrections {
        new.extend([old.get(copied..span.start)?, text]);
        copied = span.end;
    }
    Some(new + old.get(copied..)?)
}

fn append(file: &Path, text: &str) -> std::io::Result<()> {
    std::fs::File::options().create(true).append(true).open(file)?.write_all(text.as_bytes())
}

fn changed_meanwhile() -> std::io::Error {
    std::io::Error::other("it changed while the plan ran")
}

/// Replaces a file atomically, through any symbolic link and with its permissions.
fn replace(file: &Path, old: &str, new: &str) -> std::io::Result<()> {
    let file = file.canonicalize()?;
    let mut draft = tempfile::NamedTempFile::new_in(file.with_file_name("."))?;
    draft.write_all(new.as_bytes())?;
    draft.as_file().set_permissions(file.metadata()?.permissions())?;
    draft.as_file().sync_all()?;
    if std::fs::read(&file)? != old.as_bytes() {
        return Err(changed_meanwhile());
    }
    Ok(draft.persist(file).map(drop)?)
}
