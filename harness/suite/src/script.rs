//! From a test's file to the commands that it runs, or to the reason why it does not.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use wavecheck_plan::{MAX_TEXT_BYTES, Plan, Syntax};

use crate::condition::{self, Features};
use crate::directives::{Directive, Header};
use crate::discover::Test;
use crate::machine::Machine;
use crate::shell::{self, List};
use crate::substitute::Substitutions;
use crate::{Mistake, Options, needs};

/// What a file with a plan and no RUN line does.
const PLAN_ONLY: &str = "wavecheck cross %s";

/// What a script for Amber does.
const AMBER: &str = "wavecheck amber %s";

/// A test that is ready to run.
pub struct Script {
    /// Each RUN line's number and commands.
    pub lines: Vec<(usize, List)>,
    /// Why it should not run here.
    pub skip: Option<Skip>,
    /// The XFAIL condition that holds.
    pub xfail: Option<String>,
    pub retries: u32,
    pub is_plan_only: bool,
    /// Such a script is ignored if it needs what we lack, as Amber skips it on a device that does.
    pub is_amber: bool,
    /// The line of its first EXPECT or CALL, if some command ought to read that.
    pub first_expect: Option<usize>,
    pub warnings: Vec<String>,
}

pub enum Skip {
    /// The test says so itself.
    Condition(String),
    MissingTool(String),
}

impl Script {
    /// An error names the file and the line.
    pub fn read(test: &Test, scratch: &Path, options: &Options, machine: &Machine) -> Result<Script, String> {
        let text = read_text(&test.path).map_err(|why| format!("{}: {why}", test.path.display()))?;
        let located = |Mistake { line, message }| format!("{}:{line}: {message}", test.path.display());
        let mut header = Header::parse(&text).map_err(located)?;
        let is_plan_only = !header.has_run_line();
        let is_amber = is_plan_only && test.path.extension().is_some_and(|suffix| suffix == "amber");
        if is_amber {
            header.script.push(Directive { keyword: "RUN:", line: 1, text: AMBER.into() });
        } else if is_plan_only {
            let plan = Plan::parse(&text, &test.path, Syntax::of(&test.path, &text)).map_err(|it| it.to_string())?;
            let line = plan.as_ref().and_then(|plan| plan.launches().next()).map(|launch| launch.place.line);
            let line = line.or(wavecheck_plan::calls(&text).next().map(|(line, _)| line)).ok_or_else(|| {
                let advice = "a file that only serves other tests belongs in a folder named Inputs";
                format!("{}: there is no RUN line and no plan; {advice}", test.path.display())
            })?;
            header.script.push(Directive { keyword: "RUN:", line, text: PLAN_ONLY.into() });
        }
        let features = LazyLock::new(|| -> Features {
            machine.features().iter().chain(&test.config.features).chain(&options.features).cloned().collect()
        });
        let holds = |condition: &str| condition::holds(condition, &features);
        let (config, source) = (&*test.config, &*test.path);
        let substitutions = Substitutions { machine, config, source, scratch, holds: &holds, defined: Vec::new() };
        let mut script = Script::new(&header, substitutions).map_err(located)?;
        (script.is_plan_only, script.is_amber) = (is_plan_only, is_amber);
        if is_amber {
            return Ok(script);
        }
        let as_warning = |Mistake { line, message }| Mistake { line, message: format!("warning: {message}\n") };
        script.warnings.extend(std::mem::take(&mut header.near_misses).into_iter().map(as_warning).map(located));
        let prefixes = script.prefixes(&header);
        // The command that reads the plan may be in a branch that is not taken here.
        let may_be_elsewhere =
            |directive: &Directive| directive.text.contains("%if") && directive.text.contains("wavecheck");
        if !prefixes.contains("EXPECT") && !header.script.iter().any(may_be_elsewhere) {
            script.first_expect = wavecheck_plan::first_expect(&text, Syntax::of(&test.path, &text))
                .or(wavecheck_plan::calls(&text).next().map(|(line, _)| line).filter(|_| !prefixes.contains("CALL")));
        }
        let name = test.path.to_string_lossy();
        script.warnings.extend(wavecheck_filecheck::unused_prefixes(&name, &text, |it| prefixes.contains(it)));
        Ok(script)
    }

    fn new(header: &Header, mut substitutions: Substitutions) -> Result<Script, Mistake> {
        let first_that_is = |wanted: bool, conditions: &[Directive]| {
            let mut first = None;
            for Directive { keyword, line, text } in conditions {
                let is_always = *keyword == "XFAIL:" && text == "*";
                if (is_always || (substitutions.holds)(text).map_err(Mistake::at(*line))?) == wanted {
                    first.get_or_insert_with(|| format!("{keyword} {text}"));
                }
            }
            Ok::<_, Mistake>(first)
        };
        let (unmet, unsupported) = (first_that_is(false, &header.requires)?, first_that_is(true, &header.unsupported)?);
        let xfail = first_that_is(true, &header.xfails)?;
        let mut skip = unmet.or(unsupported).map(Skip::Condition);
        let mut lines = Vec::new();
        for directive in &header.script {
            let outcome = match directive.keyword {
                "RUN:" => substitutions.expand(&directive.text).and_then(|line| shell::parse(&line)).map(Some),
                _ => substitutions.define(directive).map(|()| None),
            };
            match outcome {
                Ok(list) => lines.extend(list.map(|list| (directive.line, list))),
                // A test for another system may be written for another shell.
                Err(_) if skip.is_some() => break,
                Err(message) => return Err(Mistake { line: directive.line, message }),
            }
        }
        let mut commands = lines.iter().flat_map(|(_, list)| shell::commands(list));
        skip = skip.or_else(|| {
            let missing = commands.find_map(|command| needs::missing(&command, substitutions.machine))?;
            Some(Skip::MissingTool(format!("needs {missing}")))
        });
        drop(commands);
        let retries = header.retries.unwrap_or(0);
        Ok(Script {
            lines,
            skip,
            xfail,
            retries,
            is_plan_only: false,
            is_amber: false,
            first_expect: None,
            warnings: Vec::new(),
        })
    }

    /// Whatever could be a FileCheck prefix in use. The header counts too, for the `%if` branches not taken here.
    fn prefixes(&self, header: &Header) -> HashSet<String> {
        let commands = self.lines.iter().flat_map(|(_, list)| shell::commands(list));
        let commands = commands.map(|words| words.join(" ".as_ref()).to_string_lossy().into_owned());
        let branches = header.script.iter().filter(|directive| directive.text.contains("%if"));
        let branches = branches.flat_map(|directive| directive.text.split(['|', '}'])).map(String::from);
        let mut prefixes = HashSet::new();
        for text in commands.chain(branches) {
            let is_check = text.contains("FileCheck") || text.contains("wavecheck check");
            prefixes.extend((is_check && !text.contains("-check-prefix")).then(|| "CHECK".to_owned()));
            prefixes.extend(text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).map(String::from));
        }
        prefixes
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read it: {error}"))? as u64 > MAX_TEXT_BYTES {
        return Err(format!("the file is over the limit of {} MiB", MAX_TEXT_BYTES >> 20));
    }
    if bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]) {
        return Err("the file is UTF-16; save it as UTF-8".into());
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}
