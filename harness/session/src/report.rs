//! The outcome of a command, as data. Its serialised form is the output of `--json`.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, Serializer};
use wavecheck_ir::Location;
use wavecheck_toolchain::Crash;

use crate::{Class, Error, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass = 0,
    Finding = 1,
    BadInput = 2,
    Unsupported = 3,
    InternalError = 4,
}

/// Everything that a command found out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub findings: Vec<Finding>,
    /// What stopped the command, or one of its variants.
    #[serde(rename = "message", skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The plan, when it was made up.
    #[serde(rename = "plan", skip_serializing_if = "Option::is_none")]
    pub made_up_plan: Option<String>,
    /// What `PRINT` and the kernels' `printf` wrote.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    /// Present when a plan was started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// The edits that would make failed expectations hold, where all variants agree.
    #[serde(skip)]
    pub corrections: Vec<Correction>,
    /// Further members of the JSON object, which belong to one command.
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

impl Report {
    /// A finding stands even if something else could not be run.
    pub fn verdict(&self) -> Verdict {
        match self.error.as_ref().map(Error::class) {
            _ if !self.findings.is_empty() => Verdict::Finding,
            Some(Class::BadInput | Class::Compiler) => Verdict::BadInput,
            Some(Class::Unsupported) => Verdict::Unsupported,
            Some(Class::Machine | Class::Internal) => Verdict::InternalError,
            None => Verdict::Pass,
        }
    }

    /// The report as one JSON object.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            schema: u32,
            verdict: Verdict,
            #[serde(flatten)]
            report: &'a Report,
        }
        serde_json::to_string(&Versioned { schema: 1, verdict: self.verdict(), report: self })
            .expect("a report has only strings for keys")
    }

    /// Records what stopped a variant. The gravest such error decides the verdict, and the others become warnings.
    pub fn stop(&mut self, error: Error) {
        let lesser = match &mut self.error {
            Some(first) if first.class() < error.class() => std::mem::replace(first, error),
            Some(_) => error,
            None => return self.error = Some(error),
        };
        self.warn(lesser.to_string());
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Makes warnings of the hazards, unless `checks` ask for them. Then they come last, since they explain nothing
    /// that happened here.
    pub(crate) fn excuse_hazards(&mut self, checks: crate::Checks) {
        self.findings.sort_by_key(|finding| finding.kind == Kind::Hazard);
        let is_excused = |finding: &mut Finding| finding.kind == Kind::Hazard && !checks.hazards;
        for hazard in self.findings.extract_if(.., is_excused).collect::<Vec<_>>() {
            let sites: Vec<_> =
                [hazard.other, hazard.place].into_iter().flatten().map(|it| it.site.to_string()).collect();
            self.warn(format!("hazard between {}: {}", sites.join(" and "), hazard.message));
        }
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Report {
        Report { error: Some(error), ..Report::default() }
    }
}

impl From<Finding> for Report {
    fn from(finding: Finding) -> Report {
        Report { findings: vec![finding], ..Report::default() }
    }
}

/// What the traced wave did in one launch of one variant.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    pub variant: String,
    pub statement: String,
    pub steps: Vec<Step>,
}

/// New text for some bytes of the plan's file.
#[derive(Clone, Debug, PartialEq)]
pub struct Correction {
    pub span: std::ops::Range<usize>,
    pub text: String,
}

/// What a verdict rests on.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    pub variants: Vec<String>,
    /// The plan's launches that ran, each counted once however many variants there are.
    pub launches: u64,
    /// Elements checked against an `EXPECT`, over all variants.
    pub values_expected: u64,
    /// Elements that a launch wrote, and that were compared with the reference or between variants, over all launches.
    pub values_compared: u64,
    /// Elements that were not compared, since the source allows them any value.
    #[serde(skip_serializing_if = "is_default")]
    pub values_free: u64,
    /// Whether some variant was held to the reference.
    #[serde(skip_serializing_if = "is_default")]
    pub by_reference: bool,
    /// Variants that had nothing to be compared with.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: BTreeSet<String>,
    pub checks: Vec<&'static str>,
    /// Instructions that ran, and that hardware only approximates.
    pub approximated: BTreeSet<String>,
}

impl Coverage {
    /// Whether no value was checked against anything.
    pub fn is_hollow(&self) -> bool {
        self.values_compared + self.values_expected == 0
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! kinds {
    ($($kind:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        /// What sort of thing is wrong. `docs/commands.md` explains each.
        #[non_exhaustive]
        pub enum Kind {
            #[default]
            $($kind,)*
        }

        impl Kind {
            #[doc(hidden)]
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn named(name: &str) -> Option<Kind> {
                match name { $($name => Some(Kind::$kind),)* _ => None }
            }
        }
    };
}

kinds! {
    Mismatch "mismatch",
    OutOfBounds "out-of-bounds",
    BadIndirectCall "bad-indirect-call",
    Trap "trap",
    StackOverflow "stack-overflow",
    Timeout "timeout",
    BarrierDivergence "barrier-divergence",
    DataRace "data-race",
    MissingWait "missing-wait",
    AbiViolation "abi-violation",
    UndefinedValue "undefined-value",
    CompilerCrash "compiler-crash",
    InvalidModule "invalid-module",
    Approximation "approximation",
    Hazard "hazard",
    MemoryOrder "memory-order",
}

impl Kind {
    /// As the JSON spells it.
    pub fn name(self) -> &'static str {
        Kind::NAMES[self as usize]
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Something wrong with the code under test, or with its compiler. Whatever does not apply is left out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub message: String,
    /// The variants that are at fault. It is empty when they only disagree.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
    /// The plan's statement, as `FILE:LINE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<String>,
    /// The element of `buffer`. It is negative before the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<i64>,
    /// The address that was accessed or called, in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_address: Option<String>,
    /// The instruction at fault, or the one that stored the first wrong value.
    #[serde(flatten)]
    pub place: Option<Place>,
    /// The other instruction, where it takes two to make the fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// With [`Settings::histories`](crate::Settings::histories), the instructions that led to the first wrong value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Step>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Why a mismatch may be none. It is among the notes too.
    #[serde(skip)]
    pub excuse: Option<Excuse>,
    /// Whether `kernel` is any function that `validate` called, and `statement` the line of its definition.
    #[serde(skip)]
    pub is_of_function: bool,
    /// Whether the source rules the values out. It knows what is undefined and what races, so there is no excuse then.
    #[serde(skip)]
    pub is_by_reference: bool,
    /// Whether [`Report::corrections`] would remove it.
    #[serde(skip)]
    pub is_correctable: bool,
}

/// An innocent explanation of a mismatch.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Excuse {
    /// The buffer's type may be wrong, and hide that the elements are NaNs of this one.
    #[error("read as {0}, every differing element is a NaN on all sides")]
    OnlyNans(wavecheck_plan::Type),
    #[error("these values depend on undefined state in {}: {cause}", variants.join(", "))]
    Undefined { variants: Vec<String>, cause: String },
    #[error("these values may depend on a data race in {}: a work-item {cause}; --check races shows where", variants.join(", "))]
    Race { variants: Vec<String>, cause: String },
    #[error("the source itself is at fault, at {place}: {cause}")]
    UndefinedSource { place: String, cause: wavecheck_reference::Cause },
}

impl Finding {
    pub fn add_excuse(&mut self, excuse: Excuse) {
        self.notes.push(excuse.to_string());
        self.excuse.get_or_insert(excuse);
    }

    /// The finding for a compiler that crashed while it built `variant`.
    pub fn crash(variant: String, crash: &Crash) -> Finding {
        let notes = vec![format!("the command was: {}", crash.command)];
        Finding {
            kind: Kind::CompilerCrash,
            message: crash.to_string(),
            variants: vec![variant],
            notes,
            ..Finding::default()
        }
    }
}

/// An instruction, and who ran it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place {
    pub work_group: [u32; 3],
    pub work_item: [u32; 3],
    pub wave: u32,
    pub lane: u32,
    #[serde(flatten)]
    pub site: Site,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Place { work_group: [x, y, z], work_item: [i, j, k], wave, lane, .. } = self;
        write!(f, "work-group ({x}, {y}, {z}), work-item ({i}, {j}, {k}), wave {wave}, lane {lane}")
    }
}

/// A guest instruction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Site {
    pub instruction: String,
    pub address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// `FILE:LINE`, when the binary has debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A SPIR-V result is its own address.
        if !self.instruction.starts_with(&format!("{} = ", self.address)) {
            write!(f, "{}: ", self.address)?;
        }
        f.write_str(&self.instruction)?;
        let context: Vec<&str> = [&self.function, &self.source].into_iter().flatten().map(String::as_str).collect();
        if context.is_empty() { Ok(()) } else { write!(f, "  ({})", context.join(", ")) }
    }
}

impl From<Location> for Site {
    fn from(Location { instruction, address, function, source }: Location) -> Site {
        let function = function.map(|symbol| crate::names::readable(&symbol));
        Site { instruction, address, function, source: source.map(|source| format!("{}:{}", source.file, source.line)) }
    }
}

/// The first few elements on which some sides differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// How many elements differ in all.
    pub count: usize,
    pub indices: Vec<usize>,
    pub sides: Vec<Side>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<String>,
}

/// Variants that agree with one another, and their elements at [`Difference::indices`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Side {
    pub names: Vec<String>,
    pub values: Vec<String>,
    pub bits: Vec<String>,
}
