//! Instructions. A constant expression is an [`Op`] too.

use crate::{Attachments, Attributes, FunctionType, Metadata, Name, Operand, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// Whatever gives a value has one, even if its text has none.
    pub result: Option<Name>,
    pub op: Op,
    pub metadata: Attachments,
    /// Its line in the text, counted from 1, or 0 if an edit made it.
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Binary {
        op: BinaryOp,
        flags: Flags,
        a: Operand,
        b: Operand,
    },
    FNeg {
        flags: Flags,
        value: Operand,
    },
    Cast {
        op: CastOp,
        flags: Flags,
        value: Operand,
        to: Type,
    },
    ICmp {
        flags: Flags,
        predicate: IntPredicate,
        a: Operand,
        b: Operand,
    },
    FCmp {
        flags: Flags,
        predicate: FloatPredicate,
        a: Operand,
        b: Operand,
    },
    Select {
        flags: Flags,
        condition: Operand,
        a: Operand,
        b: Operand,
    },
    Freeze(Operand),
    Phi {
        flags: Flags,
        ty: Type,
        incoming: Vec<(Operand, Name)>,
    },
    ExtractElement {
        vector: Operand,
        index: Operand,
    },
    InsertElement {
        vector: Operand,
        element: Operand,
        index: Operand,
    },
    ShuffleVector {
        a: Operand,
        b: Operand,
        mask: Operand,
    },
    ExtractValue {
        aggregate: Operand,
        path: Vec<u32>,
    },
    InsertValue {
        aggregate: Operand,
        element: Operand,
        path: Vec<u32>,
    },
    Alloca {
        flags: Flags,
        ty: Type,
        count: Option<Operand>,
        align: Option<u64>,
        space: u32,
    },
    Load {
        flags: Flags,
        ty: Type,
        pointer: Operand,
        atomic: Option<Atomic>,
        align: Option<u64>,
    },
    Store {
        flags: Flags,
        value: Operand,
        pointer: Operand,
        atomic: Option<Atomic>,
        align: Option<u64>,
    },
    Fence(Atomic),
    CmpXchg {
        flags: Flags,
        pointer: Operand,
        expected: Operand,
        new: Operand,
        atomic: Atomic,
        failure: Ordering,
        align: Option<u64>,
    },
    AtomicRmw {
        flags: Flags,
        op: RmwOp,
        pointer: Operand,
        value: Operand,
        atomic: Atomic,
        align: Option<u64>,
    },
    /// `in_range` is the text of `inrange(...)`, which only a constant has.
    GetElementPtr {
        flags: Flags,
        in_range: Option<String>,
        ty: Type,
        base: Operand,
        indices: Vec<Operand>,
    },
    Call(Box<Call>),
    VaArg {
        list: Operand,
        ty: Type,
    },
    Ret(Option<Operand>),
    Br(Name),
    CondBr {
        condition: Operand,
        then: Name,
        otherwise: Name,
    },
    Switch {
        value: Operand,
        default: Name,
        cases: Vec<(Operand, Name)>,
    },
    Unreachable,
    /// `#dbg_value(...)` and its kin. The kind has no `#`.
    DebugRecord {
        kind: String,
        arguments: Vec<Metadata>,
    },
    /// `indirectbr`, and the instructions of exception handling, which no GPU has.
    Other {
        opcode: String,
        rest: Vec<Fragment>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fragment {
    Text(String),
    Local(Name),
}

/// A `call`, an `invoke` or a `callbr`.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// `call`, `invoke` or `callbr`, after any `tail`, `musttail` or `notail`.
    pub opcode: String,
    pub flags: Flags,
    pub convention: Option<String>,
    pub result_attributes: Attributes,
    /// The callee's address space, if the call states it.
    pub space: Option<u32>,
    pub result: Type,
    /// How many of the arguments are the callee's named parameters, if it is variadic.
    pub fixed: Option<usize>,
    pub callee: Value,
    pub arguments: Vec<CallArgument>,
    pub attributes: Attributes,
    pub bundles: Vec<(String, Vec<Operand>)>,
    /// For `invoke` and `callbr`: where it goes on to, and then where else it may go.
    pub destinations: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallArgument {
    pub operand: Operand,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Atomic {
    pub scope: Option<String>,
    pub ordering: Ordering,
}

keywords!(BinaryOp {
    Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
    Shl "shl", LShr "lshr", AShr "ashr", And "and", Or "or", Xor "xor",
    FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem",
});

keywords!(CastOp {
    Trunc "trunc", ZExt "zext", SExt "sext", FPTrunc "fptrunc", FPExt "fpext",
    FPToUI "fptoui", FPToSI "fptosi", UIToFP "uitofp", SIToFP "sitofp",
    PtrToInt "ptrtoint", PtrToAddr "ptrtoaddr", IntToPtr "inttoptr", BitCast "bitcast", AddrSpaceCast "addrspacecast",
});

keywords!(IntPredicate {
    Eq "eq", Ne "ne", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Sgt "sgt", Sge "sge", Slt "slt", Sle "sle",
});

keywords!(
    /// In LLVM's order, so each one's number has a bit for equal (1), greater (2), less (4) and unordered (8).
    FloatPredicate {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
);

keywords!(Ordering {
    Unordered "unordered", Monotonic "monotonic", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst",
});

keywords!(RmwOp {
    Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
    Max "max", Min "min", UMax "umax", UMin "umin",
    FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin", FMaximum "fmaximum", FMinimum "fminimum",
    FMaximumNum "fmaximumnum", FMinimumNum "fminimumnum",
    UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
});

/// The keywords that may follow an opcode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

macro_rules! flags {
    ($($name:ident $word:literal $bit:literal),* $(,)?) => {
        impl Flags {
            $(pub const $name: Flags = Flags(1 << $bit);)*
            /// In the order in which LLVM wants them.
            const WORDS: &[(&str, Flags)] = &[$(($word, Flags::$name)),*];
        }
    };
}

flags! {
    INBOUNDS "inbounds" 0, NUSW "nusw" 1, NUW "nuw" 2, NSW "nsw" 3, EXACT "exact" 4, DISJOINT "disjoint" 5, NNEG "nneg" 6,
    SAMESIGN "samesign" 7, REASSOC "reassoc" 8, NNAN "nnan" 9, NINF "ninf" 10, NSZ "nsz" 11, ARCP "arcp" 12,
    CONTRACT "contract" 13, AFN "afn" 14, WEAK "weak" 15, VOLATILE "volatile" 16, INALLOCA "inalloca" 17,
    SWIFTERROR "swifterror" 18, ELEMENTWISE "elementwise" 19, NONNULL "nonnull" 20,
}

impl Flags {
    pub const NONE: Flags = Flags(0);
    /// Every fast-math flag.
    pub const FAST: Flags = Flags(0x7f << 8);

    pub fn named(word: &str) -> Option<Flags> {
        let listed = || Flags::WORDS.iter().find(|(name, _)| *name == word).map(|&(_, flag)| flag);
        if word == "fast" { Some(Flags::FAST) } else { listed() }
    }

    /// Whether it has all of `others`.
    pub fn has(self, others: Flags) -> bool {
        self.0 & others.0 == others.0
    }

    pub fn has_any(self, others: Flags) -> bool {
        self.0 & others.0 != 0
    }

    pub fn without(self, others: Flags) -> Flags {
        Flags(self.0 & !others.0)
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        let is_fast = self.has(Flags::FAST);
        let rest = if is_fast { self.without(Flags::FAST) } else { self };
        let listed = Flags::WORDS.iter().filter(move |(_, flag)| rest.has(*flag)).map(|(word, _)| *word);
        is_fast.then_some("fast").into_iter().chain(listed)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl Instruction {
    pub fn new(result: Option<Name>, op: Op) -> Instruction {
        Instruction { result, op, metadata: Vec::new(), line: 0 }
    }

    pub fn attachment(&self, kind: &str) -> Option<&Metadata> {
        self.metadata.iter().find(|(name, _)| name == kind).map(|(_, node)| node)
    }
}

impl Call {
    /// A plain call of a function by its name.
    pub fn new(result: Type, callee: impl Into<Name>, arguments: impl IntoIterator<Item = Operand>) -> Call {
        let argument = |operand| CallArgument { operand, attributes: Attributes::default() };
        Call {
            opcode: "call".into(),
            flags: Flags::NONE,
            convention: None,
            result_attributes: Attributes::default(),
            space: None,
            result,
            fixed: None,
            callee: Value::Global(callee.into()),
            arguments: arguments.into_iter().map(argument).collect(),
            attributes: Attributes::default(),
            bundles: Vec::new(),
            destinations: Vec::new(),
        }
    }

    /// The callee, unless the call is indirect or is inline assembly.
    pub fn name(&self) -> Option<&Name> {
        match &self.callee {
            Value::Global(name) => Some(name),
            _ => None,
        }
    }

    pub fn function_type(&self) -> FunctionType {
        let params = self.arguments.iter().take(self.fixed.unwrap_or(usize::MAX));
        let params = params.map(|argument| argument.operand.ty.clone()).collect();
        FunctionType { result: self.result.clone(), params, is_variadic: self.fixed.is_some() }
    }
}

impl Op {
    pub fn flags(&self) -> Flags {
        match self {
            Op::Binary { flags, .. }
            | Op::FNeg { flags, .. }
            | Op::Cast { flags, .. }
            | Op::ICmp { flags, .. }
            | Op::FCmp { flags, .. }
            | Op::Select { flags, .. }
            | Op::Phi { flags, .. }
            | Op::Alloca { flags, .. }
            | Op::Load { flags, .. }
            | Op::Store { flags, .. }
            | Op::CmpXchg { flags, .. }
            | Op::AtomicRmw { flags, .. }
            | Op::GetElementPtr { flags, .. } => *flags,
            Op::Call(call) => call.flags,
            _ => Flags::NONE,
        }
    }

    pub fn call(&self) -> Option<&Call> {
        match self {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn has_result(&self) -> bool {
        match self {
            Op::Store { .. } | Op::Fence(_) | Op::DebugRecord { .. } => false,
            Op::Call(call) => call.result != Type::Void,
            Op::Other { opcode, .. } => opcode.ends_with("pad") || opcode == "catchswitch",
            other => !other.is_terminator(),
        }
    }

    pub fn is_terminator(&self) -> bool {
        match self {
            Op::Ret(_) | Op::Br(_) | Op::CondBr { .. } | Op::Switch { .. } | Op::Unreachable => true,
            Op::Call(call) => !call.destinations.is_empty(),
            Op::Other { opcode, .. } => !opcode.ends_with("pad"),
            _ => false,
        }
    }

    /// The blocks that it may go to, except those of [`Op::Other`].
    pub fn successors(&self) -> Vec<&Name> {
        match self {
            Op::Br(next) => vec![next],
            Op::CondBr { then, otherwise, .. } => vec![then, otherwise],
            Op::Switch { default, cases, .. } => [default].into_iter().chain(cases.iter().map(|(_, to)| to)).collect(),
            Op::Call(call) => call.destinations.iter().collect(),
            _ => Vec::new(),
        }
    }
}
