//! The verdict on one function in one build.

use serde::{Deserialize, Serialize, Serializer};
use wavecheck_device as device;
use wavecheck_ir::LoadError;
use wavecheck_llvm_ir::Function;
use wavecheck_reference::{Cause, Lack, Misdeed};
use wavecheck_session::{Error, Finding};

use crate::{Recipe, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Finding,
    /// No input gave a result that is defined and can be seen.
    Undecided,
    Unsupported,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub file: String,
    pub name: String,
    pub line: u32,
    pub build: String,
    pub verdict: Verdict,
    /// The work-items that ran on both sides, and the values of theirs that were compared.
    pub calls: u64,
    pub values: u64,
    pub blocks: Blocks,
    /// Why there is no pass and no finding. In JSON it is `reason`, with `category` to sum such rows up by.
    #[serde(flatten, serialize_with = "with_category")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<Finding>,
    /// A `CALL` statement that shows the finding, if one can.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    pub wrapped: Option<crate::Wrapped>,
}

/// The blocks of the source that those calls reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Blocks {
    pub reached: usize,
    pub total: usize,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Reason {
    #[error("{tool} cannot compile it: {complaint}")]
    Refused { tool: String, complaint: String },
    #[error("it cannot be made to suit the target: {0}")]
    NotPortable(wavecheck_toolchain::Obstacle),
    #[error("the binary cannot be loaded: {0}")]
    Unloadable(String),
    #[error("the binary needs what wavecheck lacks: {0}")]
    Binary(String),
    #[error("the compiler's output is not valid: {0}")]
    Invalid(String),
    #[error("no argument or result of type `{0}` can be made")]
    Type(String),
    #[error("it cannot be called alone, since {0}")]
    Uncallable(&'static str),
    /// What stopped the reference on every input, and the line where it did.
    #[error("line {line}: {cause}")]
    Reference { cause: Cause, line: u32 },
    #[error("it returns nothing and writes nothing that can be seen")]
    NothingObservable,
    #[error("the source allows any value for all that it returns and writes")]
    AllFree,
    /// Why a function in machine IR has no two builds to compare.
    #[error("{0}")]
    Machine(&'static str),
    #[error("it differs with the passes, but {0} may leave its result open")]
    Open(String),
}

impl Reason {
    /// For a binary that cannot be loaded or run. `lacking` makes the reason if that is for want of something.
    pub(crate) fn of_binary(error: &Error, lacking: fn(String) -> Reason) -> Reason {
        let is_malformed = matches!(error.cause(), Some(LoadError::Malformed(_)))
            || matches!(error.cause(), Some(device::Error::BadInput(device::BadInput::Binary(_))));
        if is_malformed { Reason::Invalid(error.to_string()) } else { lacking(error.to_string()) }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Reason::Reference { cause: Cause::Unsupported(_) | Cause::Invalid(_), .. } => Verdict::Unsupported,
            Reason::Reference { .. } | Reason::NothingObservable | Reason::AllFree => Verdict::Undecided,
            Reason::Machine(_) | Reason::Open(_) => Verdict::Undecided,
            _ => Verdict::Unsupported,
        }
    }

    /// The kind of reason, without what is particular to one function.
    pub fn category(&self) -> &'static str {
        match self {
            Reason::Refused { .. } => "the toolchain cannot compile it",
            Reason::NotPortable(_) => "it does not suit the target",
            Reason::Unloadable(_) | Reason::Binary(_) => "the binary needs what wavecheck lacks",
            Reason::Invalid(_) => "the compiler's output is not valid",
            Reason::Type(_) | Reason::Reference { cause: Cause::Unsupported(Lack::Type(_)), .. } => {
                "it has a type that wavecheck lacks"
            }
            Reason::Uncallable(_) => "it cannot be called alone",
            Reason::NothingObservable => "it has no result that can be seen",
            Reason::AllFree => "the source allows any result",
            Reason::Machine(why) => why,
            Reason::Open(_) => "it differs with the passes, but its result may be open",
            Reason::Reference { cause, .. } => match cause {
                Cause::Unsupported(Lack::Function(_)) => "the reference lacks an intrinsic or a built-in",
                Cause::Unsupported(Lack::Assembly) => "it has inline assembly",
                Cause::Unsupported(_) | Cause::Invalid(_) => "the reference cannot run it",
                Cause::Undefined(Misdeed::OutOfBounds { .. } | Misdeed::Wild { .. }) => {
                    "no input kept its accesses in bounds"
                }
                Cause::Undefined(_) => "it is undefined on every input",
                Cause::Undecided(_) => "its path depends on a value that the source does not fix",
                Cause::Trap | Cause::Killed | Cause::TooLong(_) => "it traps or does not end",
            },
        }
    }
}

fn with_category<S: Serializer>(reason: &Option<Reason>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer
        .collect_map(reason.iter().flat_map(|it| [("reason", it.to_string()), ("category", it.category().into())]))
}

impl Row {
    /// A pass that has compared nothing yet.
    pub(crate) fn new(request: &Request, recipe: &Recipe, function: &Function) -> Row {
        Row {
            file: request.source.path.display().to_string(),
            name: function.name.text().into(),
            line: function.line,
            build: recipe.name.clone(),
            verdict: Verdict::Pass,
            calls: 0,
            values: 0,
            blocks: Blocks { reached: 0, total: function.blocks.len() },
            reason: None,
            finding: None,
            call: None,
            notes: Vec::new(),
            wrapped: None,
        }
    }

    pub(crate) fn because(self, reason: Reason) -> Row {
        Row { verdict: reason.verdict(), reason: Some(reason), ..self }
    }

    pub(crate) fn with(self, finding: Finding) -> Row {
        let (kernel, statement) = (Some(self.name.clone()), Some(format!("{}:{}", self.file, self.line)));
        let finding = Finding { variants: vec![self.build.clone()], kernel, statement, ..finding };
        Row { verdict: Verdict::Finding, finding: Some(finding), ..self }
    }
}
