//! Writes a formula as LLVM IR on each lane's inputs, and has `opt` fold that to the expected values.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hasher};
use std::process::Command;

use amdgpu_tables::llvm_mc;
use anyhow::{Context, Result, bail, ensure};

use super::case::{Functions, Question};
use super::parse::{self, Expression};
use super::state::{EXEC, LANES, Scalar, State, Variable};
use amdgpu_tables::random::Random;

/// The formulas for a launch that does not finish.
const ENDS: [&str; 2] = ["trap", "unsupported"];

pub struct Experiment {
    question: Question,
    pub before: State,
    /// The body of a function that passes each result to `@result`.
    code: String,
    /// The lane and the element that each result is for.
    results: Vec<(usize, Variable, usize)>,
}

impl Experiment {
    pub fn new(question: Question, functions: &Functions) -> Result<Self> {
        let mut hasher = DefaultHasher::new();
        hasher.write(question.formula.as_bytes());
        let variables: Vec<_> = question.variables.values().copied().filter(|it| !it.is_mask()).collect();
        let before =
            State::sample(&variables, question.uniform, question.all_active, &mut Random::seeded(hasher.finish()));
        let statements =
            question.formula.split(';').map(str::trim).filter(|text| !text.is_empty() && !ENDS.contains(text));
        let mut writer =
            Writer { question: &question, before: &before, functions, code: String::new(), values: 0, lane: 0 };
        let mut results = Vec::new();
        for statement in statements {
            let (left, right) = parse::statement(statement)?;
            let (variable, indices) = writer.elements(&left)?;
            for (lane, index) in (0..LANES).flat_map(|lane| indices.clone().map(move |index| (lane, index))) {
                writer.lane = lane;
                let value = writer.evaluate(&right, &[("i", Value::number(index))])?;
                let value = writer.typed(value, variable.element)?;
                ensure!(
                    value.ty.is_some_and(|ty| ty.bits == variable.element.bits),
                    "`{statement}` has the wrong width"
                );
                let value = writer.cast(value, Scalar::integer(variable.element.bits), "bitcast")?;
                writeln!(writer.code, "call void @result(i{} {})", variable.element.bits, value.text)?;
                results.push((lane, variable, index));
            }
        }
        Ok(Self { code: writer.code, results, before, question })
    }

    /// `answers` are the folded results. Without `has_result` the instruction leaves `d` alone.
    pub fn check(&self, answers: &[u64], has_result: bool, after: Result<State, String>) -> Result<()> {
        let after = match (after, ENDS.into_iter().find(|end| *end == self.question.formula.trim())) {
            (Ok(after), None) => after,
            (Err(found), Some(end)) if found.starts_with(end) => return Ok(()),
            (Err(found), _) => bail!(found),
            (Ok(_), Some(end)) => bail!("it ran to its end, with no {end}"),
        };
        let mut expected = self.before.clone();
        for (&(lane, variable, index), &answer) in self.results.iter().zip(answers) {
            let is_active = self.before.get(lane, EXEC, 0) != 0;
            if !is_active && !variable.is_mask() || !has_result && self.question.variables.get("d") == Some(&variable) {
                continue;
            }
            let ty = variable.element;
            let (wanted, found) = (if is_active { answer & ty.ones() } else { 0 }, after.get(lane, variable, index));
            let is_near = wanted.abs_diff(found) <= 1 || (wanted | found) & ty.ones() >> 1 == 0;
            let is_right =
                wanted == found || ty.is_nan(wanted) && ty.is_nan(found) || self.question.is_loose && is_near;
            ensure!(
                is_right,
                "lane {lane} has {found:#x} and not {wanted:#x} in element {index}, from {}",
                self.inputs(lane)
            );
            expected.set(lane, variable, index, found);
            // What becomes of the other half of a register has cases of its own.
            if variable.is_register() && variable.count as u32 * ty.bits == 16 {
                let half = Variable { element: Scalar::integer(16), ..variable };
                expected.set(lane, half, 1, after.get(lane, half, 1));
            }
        }
        match expected.first_difference(&after) {
            Some((lane, name, byte)) => bail!("lane {lane} has changed byte {byte} of {name}"),
            None => Ok(()),
        }
    }

    fn inputs(&self, lane: usize) -> String {
        let show = |(name, &variable): (_, &Variable)| {
            let values: Vec<_> =
                (0..variable.count.min(4)).map(|index| self.before.get(lane, variable, index)).collect();
            format!("{name}={values:x?}")
        };
        self.question.variables.iter().map(show).collect::<Vec<_>>().join(" ")
    }
}

/// The results of each experiment.
pub fn fold(experiments: &[Experiment]) -> Result<Vec<Vec<u64>>> {
    let mut module = "declare void @result(...)\n".to_owned();
    for (index, experiment) in experiments.iter().enumerate() {
        writeln!(module, "define void @f{index}() {{\n{}ret void\n}}", experiment.code)?;
    }
    let mut opt = Command::new("opt-22");
    opt.args([
        "-S",
        "-mtriple=amdgcn-amd-amdhsa",
        "-mcpu=gfx906",
        "-passes=instsimplify,instcombine<no-verify-fixpoint>",
    ]);
    let folded = String::from_utf8(llvm_mc::filter(&mut opt, &module)?)?;
    let answers = |(function, experiment): (&str, &Experiment)| {
        let lines = function.lines().skip(1).take_while(|line| !line.contains("ret void"));
        let answer = |line: &str| {
            let number = line.strip_prefix("  call void").and_then(|it| it.rsplit(' ').next()?.strip_suffix(')'));
            let number = number.and_then(|it| it.parse::<bool>().map_or(it.parse::<i64>().ok(), |it| Some(it.into())));
            Ok(number.with_context(|| format!("`{}` does not fold: {line}", experiment.question.formula))? as u64)
        };
        let answers = lines.map(answer).collect::<Result<Vec<_>>>()?;
        ensure!(answers.len() == experiment.results.len(), "`{}` has lost results", experiment.question.formula);
        Ok(answers)
    };
    let all = folded.split("\ndefine ").skip(1).zip(experiments).map(answers).collect::<Result<Vec<_>>>()?;
    ensure!(all.len() == experiments.len(), "opt has dropped a function");
    Ok(all)
}

/// An operand in LLVM's text. A number has no type until it meets one.
#[derive(Clone)]
struct Value {
    ty: Option<Scalar>,
    text: String,
}

impl Value {
    fn number(number: impl ToString) -> Self {
        Self { ty: None, text: number.to_string() }
    }

    fn as_integer(&self) -> Option<i128> {
        self.text.strip_prefix("0x").map_or_else(|| self.text.parse(), |hex| i128::from_str_radix(hex, 16)).ok()
    }
}

const I1: Scalar = Scalar::integer(1);
const I32: Scalar = Scalar::integer(32);
const F64: Scalar = Scalar { bits: 64, fraction_bits: 52 };
const PREDICATES: [&str; 21] = [
    "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "ueq", "une", "uno", "olt", "ole", "ogt",
    "oge", "oeq", "one", "ord", "false",
];

type Scope<'s> = [(&'s str, Value)];

struct Writer<'a> {
    question: &'a Question,
    before: &'a State,
    functions: &'a Functions,
    code: String,
    values: usize,
    lane: usize,
}

impl Writer<'_> {
    fn variable(&self, name: &Expression) -> Result<Variable> {
        let Expression::Word(name) = name else { bail!("{name:?} is not a variable") };
        self.question.variables.get(name.as_str()).copied().with_context(|| format!("there is no {name}"))
    }

    /// What the left of a statement names.
    fn elements(&mut self, left: &Expression) -> Result<(Variable, std::ops::Range<usize>)> {
        let Expression::Call(_, parts) = left else { return self.variable(left).map(|it| (it, 0..it.count)) };
        let index = self.index(&parts[1], &[])?;
        Ok((self.variable(&parts[0])?, index..index + 1))
    }

    fn index(&mut self, expression: &Expression, scope: &Scope) -> Result<usize> {
        Ok(self.evaluate(expression, scope)?.as_integer().context("an index must be a number")?.try_into()?)
    }

    fn emit(&mut self, ty: Scalar, instruction: std::fmt::Arguments) -> Result<Value> {
        self.values += 1;
        writeln!(self.code, "%v{} = {instruction}", self.values)?;
        Ok(Value { ty: Some(ty), text: format!("%v{}", self.values) })
    }

    fn constant(&mut self, ty: Scalar, bits: u64) -> Result<Value> {
        self.cast(Value { ty: Some(Scalar::integer(ty.bits)), text: bits.to_string() }, ty, "bitcast")
    }

    /// Gives a number the type `ty`.
    fn typed(&mut self, value: Value, ty: Scalar) -> Result<Value> {
        match value.ty {
            Some(_) => Ok(value),
            None if ty.is_float() => {
                let double = self.constant(F64, value.text.parse::<f64>()?.to_bits())?;
                self.cast(double, ty, "fptrunc")
            }
            None => Ok(Value { ty: Some(ty), text: value.as_integer().context("not an integer")?.to_string() }),
        }
    }

    fn cast(&mut self, value: Value, to: Scalar, how: &str) -> Result<Value> {
        match value.ty {
            Some(from) if from != to => self.emit(to, format_args!("{how} {from} {} to {to}", value.text)),
            _ => self.typed(value, to),
        }
    }

    fn evaluate(&mut self, expression: &Expression, scope: &Scope) -> Result<Value> {
        let bound = |name: &str| scope.iter().rfind(|it| it.0 == name).map(|it| it.1.clone());
        let (name, arguments) = match expression {
            Expression::Call(name, arguments) => (name.as_str(), arguments),
            Expression::Word(word) if let Some(value) = bound(word) => return Ok(value),
            Expression::Word(word) if word == "lane" => return Ok(Value::number(self.lane % self.question.wave_size)),
            Expression::Word(word) if word == "lanes" => return Ok(Value::number(self.question.wave_size)),
            Expression::Word(word) if !self.question.variables.contains_key(word.as_str()) => {
                return Ok(Value::number(word));
            }
            Expression::Word(_) => {
                let variable = self.variable(expression)?;
                let index = bound("i").and_then(|it| it.as_integer()).unwrap_or(0) as usize % variable.count;
                return self.constant(variable.element, self.before.get(self.lane, variable, index));
            }
        };
        match (name, &arguments[..]) {
            ("[", [variable, index]) => {
                let (variable, index) = (self.variable(variable)?, self.index(index, scope)?);
                self.constant(variable.element, self.before.get(self.lane, variable, index))
            }
            ("from", [element, lane]) => {
                let (variable, indices) = self.elements(element)?;
                let lane = self.evaluate(lane, scope)?;
                self.in_other_lane(variable, indices.start, lane)
            }
            ("fold", [count, start, step]) => {
                let mut so_far = self.evaluate(start, scope)?;
                for index in 0..self.index(count, scope)? {
                    so_far = self.evaluate(step, &[scope, &[("i", Value::number(index)), ("it", so_far)]].concat())?;
                }
                Ok(so_far)
            }
            _ => {
                let values = arguments.iter().map(|it| self.evaluate(it, scope)).collect::<Result<Vec<_>>>()?;
                let Some((parameters, body)) = self.functions.get(name) else { return self.apply(name, values) };
                let names =
                    parameters.iter().map(|it| if let Expression::Word(name) = it { name.as_str() } else { "" });
                self.evaluate(body, &names.zip(values).collect::<Vec<_>>())
            }
        }
    }

    fn in_other_lane(&mut self, variable: Variable, index: usize, lane: Value) -> Result<Value> {
        let (ty, size) = (variable.element, self.question.wave_size);
        let values: Vec<_> =
            (0..size).map(|at| self.before.get(self.lane / size * size + at, variable, index)).collect();
        if let Some(lane) = lane.as_integer() {
            return self.constant(ty, values[lane.rem_euclid(size as i128) as usize]);
        }
        let items = values.iter().map(|value| format!("{ty} {value}")).collect::<Vec<_>>().join(",");
        self.emit(ty, format_args!("extractelement <{size} x {ty}> <{items}>, i32 {}", lane.text))
    }

    /// An instruction, an intrinsic or a cast. A result's type may follow the name.
    fn apply(&mut self, name: &str, values: Vec<Value>) -> Result<Value> {
        if let [first, second] = &values[..]
            && let (None, None, Some(a), Some(b)) = (first.ty, second.ty, first.as_integer(), second.as_integer())
            && let Some(number) = on_numbers(name, a, b)
        {
            return Ok(Value::number(number));
        }
        let (name, result) = name.split_once(':').map_or((name, None), |(name, ty)| (name, Scalar::parse(ty)));
        let ty = values[usize::from(name == "select")..].iter().find_map(|value| value.ty).unwrap_or(I32);
        let cast = match (Scalar::parse(name), result) {
            (Some(to), _) if to.is_float() => Some((to, if to.bits < ty.bits { "fptrunc" } else { "fpext" })),
            (Some(to), _) if to.bits < ty.bits => Some((to, "trunc")),
            (Some(to), _) => Some((to, if name.starts_with('s') { "sext" } else { "zext" })),
            (_, Some(to)) if !name.starts_with("llvm.") => Some((to, name)),
            _ if name == "bits" => Some((Scalar::integer(ty.bits), "bitcast")),
            _ => None,
        };
        if let Some((to, how)) = cast {
            return self.cast(values[0].clone(), to, how);
        }
        let values = values.into_iter().map(|value| self.typed(value, ty)).collect::<Result<Vec<_>>>()?;
        let plain = values.iter().map(|value| value.text.as_str()).collect::<Vec<_>>().join(", ");
        let typed =
            values.iter().map(|it| format!("{} {}", it.ty.unwrap_or(ty), it.text)).collect::<Vec<_>>().join(", ");
        let (float, result) = (if ty.is_float() { "f" } else { "" }, result.unwrap_or(ty));
        let signs = [
            ("+", "add"),
            ("-", "sub"),
            ("*", "mul"),
            ("/", "div"),
            ("&", "and"),
            ("|", "or"),
            ("^", "xor"),
            ("<<", "shl"),
            (">>", "lshr"),
        ];
        match signs.into_iter().find(|it| it.0 == name) {
            Some((_, word)) => self.emit(ty, format_args!("{float}{word} {ty} {plain}")),
            None if name == "select" => self.emit(ty, format_args!("select {typed}")),
            None if name.starts_with("llvm.") => self.emit(result, format_args!("call {result} @{name}({typed})")),
            None if !PREDICATES.contains(&name) => self.emit(ty, format_args!("{name} {ty} {plain}")),
            None => self.emit(I1, format_args!("{}cmp {name} {ty} {plain}", if ty.is_float() { "f" } else { "i" })),
        }
    }
}

/// The arithmetic of indices and widths.
fn on_numbers(sign: &str, a: i128, b: i128) -> Option<i128> {
    Some(match sign {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a << b,
        ">>" => a >> b,
        _ => return None,
    })
}
