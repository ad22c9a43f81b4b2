//! The files under `cases/`, whose format `cases/README.md` gives, and what it takes for a case to hold.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use wavecheck_device::Error;

use crate::kernel::{self, Form};
use crate::value::Type;
use crate::{Assembled, Ran, Setup, assemble, run};

#[derive(Clone, Default)]
pub struct Case {
    /// Its file and its heading.
    pub name: String,
    pub inputs: Vec<Type>,
    pub outputs: Vec<Type>,
    pub code: Vec<String>,
    /// For each work-item, its inputs and then its outputs.
    pub rows: Vec<Vec<String>>,
    /// Whether it is a single instruction that looks at no other work-item.
    is_pure: bool,
    ulps: Option<u64>,
    setup: Setup,
    pub pointer_bits: u32,
    /// Each is a word such as `unsupported`, and a text that the message must hold.
    outcomes: Vec<(String, String)>,
}

/// The cases of every file in a folder.
pub fn cases(folder: &Path) -> Result<Vec<Case>> {
    let mut paths = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "cases"));
    paths.sort();
    let mut cases: Vec<Case> = Vec::new();
    for path in paths {
        let (file, text) = (path.file_stem().unwrap_or_default().to_string_lossy(), std::fs::read_to_string(&path)?);
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            let parsed = match (line.strip_prefix("  "), cases.last_mut()) {
                (Some(line), Some(case)) => case.add(line.trim()),
                _ => Case::new(&file, line).map(|case| cases.push(case)),
            };
            parsed.with_context(|| format!("{}:{number}", path.display()))?;
        }
    }
    Ok(cases)
}

impl Case {
    fn new(file: &str, heading: &str) -> Result<Case> {
        let (title, rest) = heading.split_once(": ").context("a heading needs a colon")?;
        let mut parts = rest.split(", ");
        let signature = parts.next().unwrap_or_default();
        let (inputs, outputs) = signature.split_once("->").context("a heading needs an arrow")?;
        let types = |names: &str| names.split_whitespace().map(str::parse).collect::<Result<Vec<Type>>>();
        let (name, inputs, outputs) = (format!("{file}::{title}: {signature}"), types(inputs)?, types(outputs)?);
        let mut case = Case { name, inputs, outputs, pointer_bits: 64, setup: Setup::line(1, 0), ..Case::default() };
        if let Some(instruction) = title.strip_prefix("= ") {
            (case.code, case.is_pure) = (kernel::single(instruction, &case), true);
        }
        for option in parts {
            match option.split_whitespace().collect::<Vec<_>>()[..] {
                ["within", ulps, "ulp"] => case.ulps = Some(ulps.parse()?),
                ["subgroup", size] => case.setup.subgroup_size = Some(size.parse()?),
                ["pointers", bits] => case.pointer_bits = bits.parse()?,
                ["races"] => case.setup.check_races = true,
                ["grid", x, y, z] => case.setup.grid = [x.parse()?, y.parse()?, z.parse()?],
                ["group", x, y, z] => case.setup.group = [x.parse()?, y.parse()?, z.parse()?],
                ["offset", x, y, z] => case.setup.offset = [x.parse()?, y.parse()?, z.parse()?],
                ["set", id, value] => drop(case.setup.specialisations.insert(id.parse()?, value.into())),
                _ => bail!("`{option}` is no option"),
            }
        }
        Ok(case)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        if let Some((word, text)) = line.strip_prefix("=> ").and_then(|outcome| outcome.split_once(' ')) {
            self.outcomes.push((word.into(), text.into()));
        } else if line.starts_with('%') || line.starts_with("Op") {
            self.code.push(line.into());
        } else {
            for row in line.split(" | ") {
                let row: Vec<String> = row.split_whitespace().filter(|&word| word != "->").map(String::from).collect();
                ensure!(row.len() == self.inputs.len() + self.outputs.len(), "{row:?} has the wrong length");
                self.rows.push(row);
            }
        }
        Ok(())
    }

    /// The opcodes, OpenCL.std instructions and imports that it runs and checks.
    pub fn covers(&self) -> Result<BTreeSet<String>> {
        let is_refused =
            self.name.starts_with("refusals::") || self.outcomes.iter().any(|(word, _)| word == "malformed");
        let module = assemble(&kernel::text(self, Form::PerLane), self.pointer_bits)?;
        Ok(if is_refused { BTreeSet::new() } else { module.contents })
    }

    /// Its module, and how to launch it.
    pub fn prepare(&self, form: Form) -> Result<(Assembled, Setup, Vec<Vec<u8>>)> {
        let (mut setup, rows) = (self.setup.clone(), self.rows.len() as u32);
        match form {
            Form::Uniform => (setup.grid, setup.group) = ([rows, 1, 1], [1; 3]),
            Form::Constant => setup.group = [1; 3],
            Form::PerLane if setup.group[0] == 0 => setup.group[0] = rows.max(1) / setup.grid[0],
            Form::PerLane => {}
        }
        let mut buffers = Vec::new();
        for (column, ty) in self.inputs.iter().chain(&self.outputs).enumerate() {
            let mut bytes = vec![0xcd; ty.stride() * self.rows.len().max(1)];
            for (row, value) in
                self.rows.iter().zip(bytes.chunks_mut(ty.stride())).filter(|_| column < self.inputs.len())
            {
                for (text, place) in ty.components(&row[column])? {
                    value[place].copy_from_slice(&ty.encode(text)?);
                }
            }
            buffers.push(bytes);
        }
        Ok((assemble(&kernel::text(self, form), self.pointer_bits)?, setup, buffers))
    }

    pub fn check(&self) -> Result<()> {
        let forms = if self.is_pure { &[Form::PerLane, Form::Uniform, Form::Constant][..] } else { &[Form::PerLane] };
        forms.iter().try_for_each(|&form| self.check_as(form).with_context(|| format!("with {form:?} operands")))
    }

    fn check_as(&self, form: Form) -> Result<()> {
        let (module, setup, buffers) = self.prepare(form)?;
        let ran = run(&module.bytes, &setup, &buffers);
        let mut said = said(&ran);
        for (word, text) in &self.outcomes {
            let text = with_numbers(text, &module).replace("\\n", "\n");
            let found = said.iter().position(|(kind, message)| kind == word && message.contains(&text));
            said.remove(found.with_context(|| format!("wanted {word} {text:?}, and got {said:?}"))?);
        }
        ensure!(said.is_empty(), "did not expect {said:?}");
        match ran {
            Ok(ran) if ran.outcome.completed && ran.outcome.findings.is_empty() => {
                let again = run(&module.bytes, &Setup { other_garbage: true, ..setup }, &buffers)?;
                self.compare(&ran, &again)
            }
            _ => Ok(()),
        }
    }

    /// Checks two runs that had different garbage against the rows.
    fn compare(&self, ran: &Ran, again: &Ran) -> Result<()> {
        let mut wrong = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            for (column, ty) in (self.inputs.len()..).zip(&self.outputs) {
                for (text, place) in ty.components(&row[column])? {
                    let [found, other] =
                        [ran, again].map(|ran| &ran.buffers[column][index * ty.stride()..][place.clone()]);
                    let holds = match text {
                        "_" => true,
                        "?" => found != other,
                        _ => found == other && ty.matches(&ty.encode(text)?, found, self.ulps),
                    };
                    let bits: String = found.iter().rev().map(|byte| format!("{byte:02x}")).collect();
                    wrong.extend(
                        (!holds).then(|| format!("row {index}, `{}`: wanted {text}, got 0x{bits}", row.join(" "))),
                    );
                }
            }
        }
        ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
        Ok(())
    }
}

/// Everything but values that came of a run, each with the word that a case expects it by.
fn said(ran: &Result<Ran, Error>) -> Vec<(&'static str, String)> {
    let Ran { outcome, warnings, .. } = match ran {
        Err(Error::BadInput(text)) => return vec![("malformed", text.to_string())],
        Err(Error::Unsupported(text)) => return vec![("unsupported", text.to_string())],
        Err(Error::Internal(error)) => return vec![("internal", error.to_string())],
        Ok(ran) => ran,
    };
    let mut said: Vec<_> = warnings.iter().map(|warning| ("warning", warning.clone())).collect();
    said.extend(outcome.unsupported.iter().map(|unsupported| ("unsupported", unsupported.what.clone())));
    for finding in &outcome.findings {
        let source = finding.actor.location.source.as_ref();
        let source = source.map(|source| format!(" at {}:{}", source.file, source.line)).unwrap_or_default();
        said.push(("finding", format!("{:?}{source}: {}", finding.kind, finding.message)));
    }
    if !outcome.output.is_empty() {
        said.push(("output", format!("[{}]", String::from_utf8_lossy(&outcome.output))));
    }
    said
}

/// Replaces each `%name` by the id's number.
fn with_numbers(text: &str, module: &Assembled) -> String {
    let word = |word: &str| module.ids.get(word).map_or_else(|| word.into(), |number| format!("%{number}"));
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
