//! A pipeline's `Results`: how one buffer must compare with another.

use wavecheck_plan::{Place, Type};
use wavecheck_session::{Error, Finding};

use super::Description;
use super::yaml::Node;
use crate::number;

#[derive(Debug)]
pub struct Rule {
    place: Place,
    name: String,
    actual: usize,
    expected: usize,
    /// `None` compares bytes.
    closeness: Option<Closeness>,
    /// Whether a zero of the same sign may stand for an expected subnormal.
    may_flush: bool,
}

#[derive(Debug)]
enum Closeness {
    /// Near zero, an absolute error may count in their place.
    Ulps {
        most: u64,
        near_zero: f64,
    },
    Within(f64),
}

impl Rule {
    pub fn parse(node: &Node, description: &Description) -> Result<Rule, Error> {
        let (rule, real) = (node.need("Rule")?, |node: &Node| node.parsed("a number", number::real));
        let closeness = match &*rule.text {
            "BufferExact" => None,
            "BufferFloatEpsilon" => Some(Closeness::Within(real(node.need("Epsilon")?)?)),
            "BufferFloatULP" => Some(Closeness::Ulps {
                most: node.need("ULPT")?.count()?.into(),
                near_zero: node.get("ZeroTolerance").map_or(Ok(0.0), real)?,
            }),
            _ => rule.parsed("BufferExact, BufferFloatULP or BufferFloatEpsilon", |_| None)?,
        };
        let (actual, expected) = (description.find(node.need("Actual")?)?, description.find(node.need("Expected")?)?);
        let [ty, other] = [actual, expected].map(|buffer| description.buffers[buffer].format.1);
        if closeness.is_some() && (ty != other || !ty.is_float()) {
            return rule.parsed("BufferExact, since the buffers are not of one float format", |_| None);
        }
        let may_flush = node.get("DenormMode").is_none_or(|mode| mode.text == "Any");
        Ok(Rule {
            place: node.place.clone(),
            name: node.need("Result")?.text.clone(),
            actual,
            expected,
            closeness,
            may_flush,
        })
    }

    pub fn check(&self, description: &Description) -> Option<Finding> {
        let [actual, expected] = [self.actual, self.expected].map(|buffer| &description.buffers[buffer]);
        let ty = actual.format.1;
        let contents =
            |buffer: &super::Buffer| buffer.elements.iter().map(|&it| &description.memory.0[it].1).collect::<Vec<_>>();
        let values = |buffer: &super::Buffer| {
            buffer.elements.iter().flat_map(|&it| description.values(ty, it)).collect::<Vec<_>>()
        };
        let (got, wanted) = (contents(actual), contents(expected));
        let wrong =
            std::iter::zip(values(actual), values(expected)).enumerate().find(|&(_, (x, y))| !self.agree(ty, x, y));
        let problem = match wrong {
            _ if !got.iter().map(|it| it.len()).eq(wanted.iter().map(|it| it.len())) => "has another size than".into(),
            Some((index, (x, y))) => format!("has {} at element {index}, and {} is in", ty.show(x), ty.show(y)),
            None if self.closeness.is_none() && got != wanted => "ends in other bytes than".into(),
            None => return None,
        };
        Some(Finding {
            message: format!("result {}: `{}` {problem} `{}`", self.name, actual.name, expected.name),
            statement: Some(self.place.to_string()),
            buffer: Some(actual.name.clone()),
            ..Finding::default()
        })
    }

    pub fn failure(&self, description: &Description) -> String {
        let rule = match self.closeness {
            None => "BufferExact".into(),
            Some(Closeness::Ulps { most, .. }) => format!("BufferFloatULP\nULP: {most}"),
            Some(Closeness::Within(epsilon)) => {
                format!("BufferFloatEpsilon\nEpsilon: {}", super::print::general(epsilon))
            }
        };
        let sides = [self.expected, self.actual].map(|buffer| &description.buffers[buffer]);
        let [expected, got] = sides.map(|buffer| std::fmt::from_fn(|f| description.print_buffer(f, buffer, "")));
        let [expected_bits, got_bits] = sides.map(|buffer| {
            let start = if buffer.elements.len() > 1 { " - " } else { "" };
            let line = |&element: &usize| {
                let bits = description.values(buffer.format.1, element).map(|bits| format!("{bits:#x}"));
                format!("{start}[ {} ]\n", Vec::from_iter(bits).join(", "))
            };
            buffer.elements.iter().map(line).collect::<String>()
        });
        format!(
            "Test failed: {}\nComparison Rule: {rule}\nExpected:\n---\n{expected}...\nGot:\n---\n{got}...\n\
             Full Hex representation of Expected Buffer Values:\n{expected_bits}\
             Full Hex representation of Actual Buffer Values:\n{got_bits}",
            self.name
        )
    }

    fn agree(&self, ty: Type, got: u64, wanted: u64) -> bool {
        let Some(closeness) = &self.closeness else { return got == wanted };
        let [x, y] = [got, wanted].map(|bits| number::to_real(ty, bits));
        let is_subnormal = ty == Type::F32 && (y as f32).is_subnormal() || ty == Type::F64 && y.is_subnormal();
        match *closeness {
            _ if x.is_nan() || y.is_nan() => x.is_nan() && y.is_nan(),
            _ if x == y || self.may_flush && is_subnormal && x == 0.0 && x.signum() == y.signum() => true,
            Closeness::Within(epsilon) => (x - y).abs() < epsilon,
            Closeness::Ulps { near_zero, .. } if near_zero > 0.0 && x.abs().min(y.abs()) <= near_zero => {
                (x - y).abs() <= near_zero
            }
            Closeness::Ulps { most, .. } => ty.steps_between(got, wanted) <= most,
        }
    }
}
