//! The lines of a file of cases.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use wavecheck_amdgpu_isa::{Encoding, Field};

use super::Opcode;
use super::parse::{self, Expression};
use super::state::{Scalar, Variable};

pub struct File {
    pub cases: Vec<Case>,
    pub functions: Functions,
}

/// Each function's parameters and body.
pub type Functions = BTreeMap<String, (Vec<Expression>, Expression)>;

/// A line, for one of the mnemonics that it names.
pub struct Case {
    pub line: usize,
    mnemonic: String,
    options: Vec<String>,
    pub template: Option<String>,
    formula: String,
}

/// All that the inputs and the expected values depend on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub formula: String,
    pub variables: BTreeMap<&'static str, Variable>,
    pub uniform: Option<Variable>,
    pub all_active: bool,
    pub is_loose: bool,
    pub wave_size: usize,
}

impl File {
    pub fn parse(text: &str) -> Result<Self> {
        let mut file = Self { cases: Vec::new(), functions: Functions::new() };
        let mut abbreviations = BTreeMap::<String, String>::new();
        for (line, text) in entries(include_str!("cases/common.txt")).chain(entries(text)) {
            // In this order a name comes before any that begins it.
            let text = abbreviations.iter().rev().fold(text, |text, (name, long)| text.replace(name, long));
            if let Some((head, formula)) = text.split_once("=>") {
                file.cases.extend(cases(line, head, formula).with_context(|| format!("line {line}"))?);
            } else if let Some((name, long)) = text.split_once(" = ").filter(|_| text.starts_with('@')) {
                abbreviations.insert(name.into(), long.trim().into());
            } else if let (Expression::Call(name, parameters), body) = parse::statement(&text)? {
                file.functions.insert(name, (parameters, body));
            }
        }
        Ok(file)
    }
}

/// The lines that are not comments, each with its number and with the indented lines that follow it.
fn entries(text: &str) -> impl Iterator<Item = (usize, String)> {
    let mut entries = Vec::<(usize, String)>::new();
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.is_empty() && !text.starts_with('#')) {
        match entries.last_mut() {
            Some((_, entry)) if text.starts_with(' ') => *entry += text,
            _ => entries.push((line, text.into())),
        }
    }
    entries.into_iter()
}

fn cases(line: usize, head: &str, formula: &str) -> Result<Vec<Case>> {
    let (words, template) = head.split_once('`').map_or((head, None), |(words, rest)| (words, rest.split('`').next()));
    let is_pattern = |word: &&str| word.contains(['_', '{']) && !word.starts_with("if=");
    let (patterns, options): (Vec<_>, Vec<_>) = words.split_whitespace().partition(is_pattern);
    let mut cases = Vec::new();
    for pattern in patterns {
        for (mnemonic, captures) in expand(pattern)? {
            let fill = |text: &str| {
                (1..).zip(&captures).fold(text.to_owned(), |text, (n, it)| text.replace(&format!("${n}"), it))
            };
            let options = options.iter().map(|option| fill(option)).collect();
            cases.push(Case { line, mnemonic, options, template: template.map(fill), formula: fill(formula) });
        }
    }
    Ok(cases)
}

/// Each way to choose within the braces, with what each choice stands for.
fn expand(pattern: &str) -> Result<Vec<(String, Vec<&str>)>> {
    let Some((start, rest)) = pattern.split_once('{') else { return Ok(vec![(pattern.into(), Vec::new())]) };
    let (choices, rest) = rest.split_once('}').context("a brace is not closed")?;
    let (tails, mut all) = (expand(rest)?, Vec::new());
    for choice in choices.split(',') {
        let (text, meaning) = choice.split_once('=').unwrap_or((choice, choice));
        all.extend(tails.iter().map(|(tail, more)| (format!("{start}{text}{tail}"), [&[meaning], &more[..]].concat())));
    }
    Ok(all)
}

impl Case {
    pub fn mnemonic(&self) -> &str {
        &self.mnemonic
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|it| it == option)
    }

    fn option(&self, prefix: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter_map(move |option| option.strip_prefix(prefix))
    }

    pub fn admits(&self, Opcode { target, encoding, row }: &Opcode) -> bool {
        let is_true = |tag: &str| {
            let names = [target.generation().name(), target.set.name(), encoding.name()];
            let has_extension = row.extensions.iter().any(|it| it.name() == tag);
            let has_modifier = Field::from_name(tag).is_some_and(|field| row.allowed(field) != 0);
            names.contains(&tag)
                || has_extension
                || has_modifier
                || tag == if target.wave64 { "wave64" } else { "wave32" }
        };
        let holds = |tag: &str| tag.strip_prefix('!').map_or_else(|| is_true(tag), |tag| !is_true(tag));
        self.option("if=").all(|tags| tags.split('/').any(holds))
    }

    pub fn depends_on_wave_size(&self) -> bool {
        self.template.is_some() || self.formula.contains("lane")
    }

    /// The type that the mnemonic ends with.
    fn usual_type(&self) -> &str {
        let last = self.mnemonic.rsplit('_').next().unwrap_or_default();
        self.option("T:").next().unwrap_or(match last {
            "x2" => "u64",
            _ if Scalar::parse(last).is_some_and(|it| it.bits <= 64) => last,
            _ => "u32",
        })
    }

    pub fn question(&self, opcode: &Opcode) -> Result<Question> {
        let data = opcode.row.operands.iter().find(|shape| matches!(shape.field, Field::Dst | Field::Data));
        let words = data.map_or(1, |shape| shape.dwords).to_string();
        let usual = &self.usual_type().replace("$W", &words);
        let bits = Variable::new("a", usual)?.element.bits.to_string();
        let sign = if usual.starts_with('i') { "s" } else { "u" };
        let fill =
            |text: &str| text.replace("$T", usual).replace("$N", &bits).replace("$W", &words).replace("$s", sign);
        let memory = match opcode.encoding {
            Encoding::Ds => "lds",
            Encoding::Scratch => "private",
            _ => "global",
        };
        let packing = if self.mnemonic.starts_with("v_pk_") { "2x" } else { "" };
        let (formula, mut variables) = (fill(&self.formula), BTreeMap::new());
        let mentions = |name| formula.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        for name in
            ["a", "b", "c", "d", "m", "lds", "private", "flag", "exec"].into_iter().filter(|name| mentions(*name))
        {
            let ty = match self.option(&format!("{name}:")).next() {
                Some(ty) => fill(ty),
                None if name == "flag" || name == "exec" => "i1".into(),
                None => format!("{packing}{usual}"),
            };
            variables.insert(name, Variable::new(if name == "m" { memory } else { name }, &ty)?);
        }
        let uniform = match self.option("const=").next() {
            Some(name) if !variables.contains_key(name) => bail!("the formula has no {name}"),
            name => name.map(|name| variables[name]),
        };
        Ok(Question {
            uniform,
            variables,
            all_active: self.has("all") || super::assembly::is_scalar(opcode),
            is_loose: self.has("loose"),
            wave_size: if self.depends_on_wave_size() { opcode.target.lanes() as usize } else { 64 },
            formula,
        })
    }
}
