//! Attributes, and the other words that qualify a function, a global or a call.

use crate::{FloatKind, Operand, Type};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(pub Vec<Attribute>);

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// Any keyword, known to us or not.
    Word(String, Argument),
    /// `"key"`, or `"key"="value"`.
    String(String, Option<String>),
    /// `#0`. [`Module::expanded`](crate::Module::expanded) puts its members in its place.
    Group(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    None,
    /// `align 4`, `cc 10`.
    Number(u64),
    /// `align=4`, in a group.
    Assigned(u64),
    /// `section "name"`.
    String(Vec<u8>),
    /// `byval(i32)`.
    Type(Type),
    /// `range(i32 0, 8)`.
    Range(Box<[Operand; 2]>),
    /// `personality ptr @f`.
    Operand(Box<Operand>),
    /// Whatever else stands in parentheses, as it is spelt.
    Text(String),
}

/// What becomes of a subnormal number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flush {
    #[default]
    Never,
    PreserveSign,
    PositiveZero,
    /// As the environment has it when the function runs.
    Dynamic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Denormals {
    pub results: Flush,
    pub inputs: Flush,
}

impl Attribute {
    pub fn word(word: &str) -> Attribute {
        Attribute::Word(word.into(), Argument::None)
    }

    /// The keyword, or the key.
    pub fn name(&self) -> Option<&str> {
        match self {
            Attribute::Word(name, _) | Attribute::String(name, _) => Some(name),
            Attribute::Group(_) => None,
        }
    }
}

impl Attributes {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|attribute| attribute.name() == Some(name))
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|attribute| attribute.name() != Some(name));
    }

    pub fn argument(&self, name: &str) -> Option<&Argument> {
        self.0.iter().rev().find_map(|attribute| match attribute {
            Attribute::Word(word, argument) if word == name => Some(argument),
            _ => None,
        })
    }

    /// The number in `align 4` or `dereferenceable(8)`.
    pub fn number(&self, name: &str) -> Option<u64> {
        match self.argument(name)? {
            Argument::Number(number) | Argument::Assigned(number) => Some(*number),
            Argument::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    /// The type in `byval(i32)`.
    pub fn ty(&self, name: &str) -> Option<&Type> {
        match self.argument(name)? {
            Argument::Type(ty) => Some(ty),
            _ => None,
        }
    }

    /// Every string attribute. One with no value has an empty one.
    pub fn strings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|attribute| match attribute {
            Attribute::String(key, value) => Some((key.as_str(), value.as_deref().unwrap_or(""))),
            _ => None,
        })
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.strings().filter(|(name, _)| *name == key).last().map(|(_, value)| value)
    }

    /// The classes that `nofpclass` rules out, as the mask that `llvm.is.fpclass` takes.
    pub fn excluded_classes(&self) -> u32 {
        let Some(Argument::Text(text)) = self.argument("nofpclass") else { return 0 };
        let class = |word: &str| match word {
            "all" => 0x3ff,
            "nan" => 0x3,
            "inf" => 0x204,
            "norm" => 0x108,
            "sub" => 0x90,
            "zero" => 0x60,
            _ => ["snan", "qnan", "ninf", "nnorm", "nsub", "nzero", "pzero", "psub", "pnorm", "pinf"]
                .iter()
                .position(|name| *name == word)
                .map_or_else(|| word.parse().unwrap_or(0), |bit| 1 << bit),
        };
        text.split_whitespace().map(class).fold(0, |all, class| all | class)
    }

    /// How a function with these attributes treats a format's subnormals, in LLVM 23's spelling or the earlier one.
    pub fn denormals(&self, kind: FloatKind) -> Denormals {
        let is_float = kind == FloatKind::Float;
        let mode = if let Some(Argument::Text(text)) = self.argument("denormal_fpenv") {
            let of_float = text.split(',').find_map(|part| Some(part.split_once(':')?.1));
            of_float.filter(|_| is_float).or(text.split(',').find(|part| !part.contains(':')))
        } else {
            self.string("denormal-fp-math-f32").filter(|_| is_float).or(self.string("denormal-fp-math"))
        };
        let mut flushes = mode.unwrap_or("").split([',', '|']).map(|word| match word.trim() {
            "preserve-sign" | "preservesign" => Flush::PreserveSign,
            "positive-zero" | "positivezero" => Flush::PositiveZero,
            "dynamic" => Flush::Dynamic,
            _ => Flush::Never,
        });
        let results = flushes.next().unwrap_or_default();
        Denormals { results, inputs: flushes.next().unwrap_or(results) }
    }

    /// Respells `denormal_fpenv` as the strings that LLVM 22 and earlier read, and later versions still take.
    pub fn respell_denormals(&mut self) {
        if !self.has("denormal_fpenv") {
            return;
        }
        for (key, kind) in [("denormal-fp-math", FloatKind::Double), ("denormal-fp-math-f32", FloatKind::Float)] {
            let Denormals { results, inputs } = self.denormals(kind);
            let word = |flush| ["ieee", "preserve-sign", "positive-zero", "dynamic"][flush as usize];
            self.0.push(Attribute::String(key.into(), Some(format!("{},{}", word(results), word(inputs)))));
        }
        self.remove("denormal_fpenv");
    }
}
