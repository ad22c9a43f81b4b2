//! Narrowing a pass down to one of its steps, by LLVM's debug counters and GlobalISel's combiner rules.

use std::fmt;
use std::ops::Range;

use wavecheck_toolchain::Target;

use crate::lab::Outcome;

/// The counter of SelectionDAG's combiner.
pub const DAG_COMBINE: &str = "dagcombine";
/// More than any combiner has.
const MOST_RULES: usize = 1023;

/// Something that a pass does many times, and that a flag can stop it doing after so many.
#[derive(Clone, Debug, PartialEq)]
pub enum Dial {
    /// With the counts that belong to the pass.
    Counter(String, Range<usize>),
    /// The rules of the combiner that is this pass.
    Rules(&'static str),
}

/// The step that brings the finding in.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub dial: Dial,
    /// From 0, as LLVM counts.
    pub number: usize,
}

impl Dial {
    /// The counters that a run advanced, from what `-print-debug-counter` printed without it and with it.
    pub fn counters(without: &str, with: &str) -> Vec<Dial> {
        let advanced = |(name, end): (&str, usize)| {
            let start = counts(without).find(|(other, _)| *other == name).map_or(0, |(_, count)| count);
            (start < end).then(|| Dial::Counter(name.into(), start..end))
        };
        counts(with).filter_map(advanced).collect()
    }

    pub fn combiners(target: &Target) -> Vec<Dial> {
        let amdgpu = ["amdgpu-prelegalizer-combiner", "amdgpu-postlegalizer-combiner", "amdgpu-regbank-combiner"];
        let passes: &[_] = if target.is_spirv() { &["spirv-prelegalizer-combiner"] } else { &amdgpu };
        passes.iter().copied().map(Dial::Rules).collect()
    }

    pub fn is_counter(&self, wanted: &str) -> bool {
        matches!(self, Dial::Counter(name, _) if name == wanted)
    }

    /// The flag that lets only the first `count` steps happen.
    fn flag(&self, count: usize) -> String {
        match (self, count) {
            // A list of counts cannot be empty.
            (Dial::Counter(name, _), 0) => format!("-debug-counter={name}={}", i32::MAX),
            (Dial::Counter(name, _), 1) => format!("-debug-counter={name}=0"),
            (Dial::Counter(name, _), _) => format!("-debug-counter={name}=0-{}", count - 1),
            (Dial::Rules(pass), _) => format!("-{}-disable-rule={count}-{}", pass.replace('-', ""), MOST_RULES + 1),
        }
    }

    /// A step with which the code is wrong, and without which it is right. `judge` builds with one more flag.
    pub fn search(self, judge: impl Fn(&str) -> Outcome) -> Option<Step> {
        let Range { start: mut good, end: mut bad } = match &self {
            Dial::Counter(_, counts) => counts.clone(),
            Dial::Rules(_) => 0..MOST_RULES,
        };
        // Selection may fail with too few combines, so an outcome that says nothing is taken to lie before the step.
        let mut before = judge(&self.flag(good));
        if before.is_wrong() || !judge(&self.flag(bad)).is_wrong() {
            return None;
        }
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            match judge(&self.flag(middle)) {
                Outcome::Wrong(_) => bad = middle,
                other => (good, before) = (middle, other),
            }
        }
        before.is_right().then_some(Step { dial: self, number: good })
    }
}

fn counts(stderr: &str) -> impl Iterator<Item = (&str, usize)> {
    stderr.lines().skip_while(|line| *line != "Counters and values:").filter_map(|line| {
        let (name, rest) = line.split_once(": {")?;
        Some((name.trim_end(), rest.split(',').next()?.parse().ok()?))
    })
}

impl Step {
    /// The flags that stop just before it and just after it.
    pub fn flags(&self) -> [String; 2] {
        [self.number, self.number + 1].map(|count| self.dial.flag(count))
    }

    pub fn evidence(&self) -> String {
        let [before, after] = self.flags();
        let naming = match self.dial {
            Dial::Counter(..) => "",
            Dial::Rules(_) => {
                " `getRuleIdxForIdentifier`, in the tables that LLVM's build generates, has the rule's name."
            }
        };
        format!("One step brings it in: the code is right with `{before}` and wrong with `{after}`.{naming}")
    }

    /// What `-debug-only=dagcombine -print-debug-counter-queries` says of it. Only a build with assertions takes those.
    pub fn node(&self, stderr: &str) -> Option<String> {
        let (before, after) = stderr.split_once(&format!("DebugCounter {self} execute\n"))?;
        let node = before.rsplit_once("Combining: ")?.1.lines().next()?;
        let into = after.split("Combining: ").next()?.lines().find_map(|line| line.strip_prefix(" ... into: "));
        Some(format!("It combines `{node}`{}.", into.map_or(String::new(), |new| format!(" into `{new}`"))))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.dial {
            Dial::Counter(name, _) => write!(f, "{name}={}", self.number),
            Dial::Rules(pass) => write!(f, "{pass} rule {}", self.number),
        }
    }
}

impl serde::Serialize for Step {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_counts_of_one_run_are_searched() {
        let printed = |visits| format!("Counters and values:\nearly-cse   : {{3,empty}}\nvisit: {{{visits},empty}}\n");
        assert_eq!(Dial::counters(&printed(4), &printed(9)), [Dial::Counter("visit".into(), 4..9)]);
    }

    #[test]
    fn the_node_is_read_from_the_debug_output() {
        let stderr = "\nCombining: t4: i32 = mul t1, t2\nDebugCounter dagcombine=1 execute\n\n\
            Combining: t5: i32 = add t4, t3\nDebugCounter dagcombine=2 execute\n ... into: t9: i32 = or t4, t3\n";
        let node = |number| Step { dial: Dial::Counter(DAG_COMBINE.into(), 0..3), number }.node(stderr).unwrap();
        assert_eq!(node(1), "It combines `t4: i32 = mul t1, t2`.");
        assert_eq!(node(2), "It combines `t5: i32 = add t4, t3` into `t9: i32 = or t4, t3`.");
    }
}
