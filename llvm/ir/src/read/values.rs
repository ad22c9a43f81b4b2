//! Reading types, constants, metadata and attributes.

use num_bigint::BigInt;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::instructions::is_opcode;
use super::{Problem, Reader, Result, Token};
use crate::{
    Argument, Attribute, Attributes, Brackets, FloatKind, FunctionType, InlineAsm, MAX_DEPTH, Metadata, Operand, Type,
    Value,
};

/// LLVM's own limit.
const MAX_INTEGER_BITS: u32 = 1 << 23;
/// Reading a decimal number takes quadratic time, so its length is bounded. This many digits hold 66,000 bits.
const MAX_DIGITS: usize = 20_000;

const VALUE_WORDS: [&str; 14] = [
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "none",
    "c",
    "splat",
    "asm",
    "blockaddress",
    "dso_local_equivalent",
    "no_cfi",
    "ptrauth",
];

/// Words that are never attributes, since they start something else.
const STOP_WORDS: [&str; 13] = [
    "declare",
    "define",
    "attributes",
    "module",
    "source_filename",
    "uselistorder",
    "uselistorder_bb",
    "to",
    "global",
    "constant",
    "alias",
    "ifunc",
    "externally_initialized",
];

fn plain_type(word: &str) -> Option<Type> {
    let width = |prefix| word.strip_prefix(prefix)?.parse().ok().filter(|bits| (1..=MAX_INTEGER_BITS).contains(bits));
    match word {
        "void" => Some(Type::Void),
        "label" => Some(Type::Label),
        "metadata" => Some(Type::Metadata),
        "token" | "opaque" | "x86_amx" | "x86_mmx" => Some(Type::Other(word.into())),
        _ if width('b').is_some() => Some(Type::Other(word.into())),
        _ => width('i').map(Type::Int).or_else(|| FloatKind::named(word).map(Type::Float)),
    }
}

impl Reader<'_> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let mut ty = self.nested(Self::base_type)?;
        for _ in self.depth..MAX_DEPTH {
            ty = match self.text() {
                "*" => self.expect("*").map(|()| Type::Pointer(0))?,
                "addrspace" => {
                    let space = self.address_space()?.unwrap_or(0);
                    self.expect("*").map(|()| Type::Pointer(space))?
                }
                "(" if !matches!(ty, Type::Function(_)) => self.nested(|reader| reader.function_type(ty))?,
                _ => return Ok(ty),
            };
        }
        self.fail(Problem::TooDeep)
    }

    fn function_type(&mut self, result: Type) -> Result<Type> {
        self.expect("(")?;
        let params = self.list(")", |reader| if reader.eat("...") { Ok(None) } else { reader.ty().map(Some) })?;
        let is_variadic = params.last() == Some(&None);
        Ok(Type::Function(FunctionType { result, params: params.into_iter().flatten().collect(), is_variadic }.into()))
    }

    fn base_type(&mut self) -> Result<Type> {
        if let Some(ty) = self.optional(plain_type) {
            return Ok(ty);
        } else if self.token == Token::Local {
            return Ok(Type::Named(self.name(Token::Local)?));
        }
        let opening =
            self.required("a type", |text| ["ptr", "target", "[", "{", "<"].contains(&text).then_some(text))?;
        let (ty, close) = match (opening, self.text()) {
            ("ptr", _) => return Ok(Type::Pointer(self.address_space()?.unwrap_or(0))),
            ("target", _) => return Ok(Type::Other(format!("target({})", self.parenthesised()?).into())),
            ("{", _) => return Ok(Type::structure(self.list("}", Self::ty)?)),
            ("[", _) => (Type::array(self.number()?, self.expect("x").and_then(|()| self.ty())?), "]"),
            (_, "{") => {
                self.take();
                (Type::Struct { is_packed: true, fields: self.list("}", Self::ty)?.into() }, ">")
            }
            (_, "vscale") => (Type::Other(format!("<{}>", self.verbatim(&[">"])?).into()), ">"),
            _ => (Type::vector(self.number()?, self.expect("x").and_then(|()| self.ty())?), ">"),
        };
        self.expect(close).map(|()| ty)
    }

    pub(super) fn address_space(&mut self) -> Result<Option<u32>> {
        self.eat("addrspace").then(|| self.within("(", Self::number, ")")).transpose()
    }

    pub(super) fn operand(&mut self) -> Result<Operand> {
        let ty = self.ty()?;
        self.operand_of(&ty)
    }

    pub(super) fn operand_of(&mut self, ty: &Type) -> Result<Operand> {
        Ok(Operand::new(ty.clone(), self.nested(|reader| reader.value(ty))?))
    }

    fn value(&mut self, ty: &Type) -> Result<Value> {
        match (self.token, ty) {
            (_, Type::Metadata) => return Ok(Value::Metadata(self.metadata()?.into())),
            (Token::Local, _) => return self.name(Token::Local).map(Value::Local),
            (Token::Global, _) => return self.name(Token::Global).map(Value::Global),
            (Token::Integer, _) => {
                return self.required("an integer of at most 20,000 digits", integer).map(Value::Int);
            }
            (Token::Float, &Type::Float(kind)) => {
                return self
                    .required(&format!("a constant of type {kind}"), |text| float(text, kind))
                    .map(Value::Float);
            }
            (Token::Word, _) if is_opcode(self.text()) => return Ok(Value::Expression(self.expression()?.into())),
            _ => {}
        }
        let starts_value = |text: &str| VALUE_WORDS.contains(&text) || ["[", "{", "<"].contains(&text);
        let first = self.required(&format!("a value of type {ty}"), |text| starts_value(text).then_some(text))?;
        Ok(match first {
            "true" | "false" => Value::Int(u8::from(first == "true").into()),
            "null" => Value::Null,
            "undef" => Value::Undef,
            "poison" => Value::Poison,
            "zeroinitializer" => Value::Zero,
            "none" => Value::Other(first.into()),
            "c" => Value::Bytes(self.bytes()?),
            "splat" => Value::Splat(self.within("(", Self::operand, ")")?.into()),
            "[" => Value::Aggregate(Brackets::Array, self.list("]", Self::operand)?),
            "{" => Value::Aggregate(Brackets::Struct, self.list("}", Self::operand)?),
            "<" if self.text() == "{" => {
                Value::Aggregate(Brackets::PackedStruct, self.within("{", |r| r.list("}", Self::operand), ">")?)
            }
            "<" => Value::Aggregate(Brackets::Vector, self.list(">", Self::operand)?),
            "asm" => {
                let mut qualifiers = Vec::new();
                while self.token == Token::Word {
                    qualifiers.push(self.take().into());
                }
                Value::Asm(InlineAsm { qualifiers, text: self.string()?, constraints: self.then(Self::string)? }.into())
            }
            "blockaddress" | "ptrauth" => Value::Other(format!("{first}({})", self.parenthesised()?)),
            _ => Value::Other(format!("{first} @{}", self.name(Token::Global)?)),
        })
    }

    pub(super) fn metadata(&mut self) -> Result<Metadata> {
        self.nested(|reader| match (reader.token, reader.text()) {
            (Token::Node, _) => reader.numbered(Token::Node).map(Metadata::Node),
            (Token::MetadataName, _) => {
                let kind = reader.take()[1..].to_owned();
                reader.expect("(")?;
                if kind == "DIArgList" {
                    return reader.list(")", Self::metadata).map(Metadata::ArgList);
                }
                let field = |reader: &mut Self| {
                    let name = (reader.token == Token::Label).then(|| reader.take().trim_end_matches(':').into());
                    Ok((name, reader.verbatim(&[")", ","])?))
                };
                Ok(Metadata::Special { kind, fields: reader.list(")", field)? })
            }
            (_, "null") => reader.expect("null").map(|()| Metadata::Null),
            (_, "!") => {
                reader.take();
                match reader.eat("{") {
                    true => reader.list("}", Self::metadata).map(Metadata::Tuple),
                    false => reader.bytes().map(Metadata::String),
                }
            }
            _ => reader.operand().map(Metadata::Value),
        })
    }

    pub(super) fn attachment(&mut self) -> Result<(String, Metadata)> {
        Ok((self.token_of(Token::MetadataName, "metadata such as `!dbg`")?[1..].into(), self.metadata()?))
    }

    /// Attributes, for as long as `goes_on` holds. Any word that can start nothing else is one, so those of later
    /// versions are read too.
    pub(super) fn attributes_while(&mut self, goes_on: impl Fn(&str) -> bool) -> Result<Attributes> {
        let starts_something_else = |word: &str| {
            let starts_type = plain_type(word).is_some() || word == "ptr" || word == "target";
            starts_type || is_opcode(word) || VALUE_WORDS.contains(&word) || STOP_WORDS.contains(&word)
        };
        let mut attributes = Vec::new();
        while goes_on(self.text()) {
            attributes.push(match self.token {
                Token::Word if starts_something_else(self.text()) => break,
                Token::Word | Token::String | Token::Group => self.attribute()?,
                _ => break,
            });
        }
        Ok(Attributes(attributes))
    }

    pub(super) fn attributes(&mut self) -> Result<Attributes> {
        self.attributes_while(|_| true)
    }

    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        if self.token == Token::Group {
            return self.numbered(Token::Group).map(Attribute::Group);
        } else if self.token == Token::String {
            return Ok(Attribute::String(self.string()?, self.eat("=").then(|| self.string()).transpose()?));
        }
        let word = self.token_of(Token::Word, "an attribute")?;
        let argument = match (word, self.text()) {
            (_, "=") => self.expect("=").and_then(|()| self.number()).map(Argument::Assigned)?,
            ("byval" | "byref" | "sret" | "inalloca" | "preallocated" | "elementtype", "(") => {
                Argument::Type(self.within("(", Self::ty, ")")?)
            }
            ("range", "(") => {
                let low = self.within("(", Self::operand, ",")?;
                let high = self.operand_of(&low.ty)?;
                self.expect(")").map(|()| Argument::Range([low, high].into()))?
            }
            (_, "(") => Argument::Text(self.parenthesised()?),
            ("align", _) => Argument::Number(self.number()?),
            ("section" | "partition" | "gc" | "code_model", _) => Argument::String(self.bytes()?),
            ("prefix" | "prologue" | "personality", _) => Argument::Operand(self.operand()?.into()),
            _ => Argument::None,
        };
        Ok(Attribute::Word(word.into(), argument))
    }

    /// A calling convention, if one comes next.
    pub(super) fn convention(&mut self) -> Result<Option<String>> {
        const FAMILIES: [&str; 7] = ["amdgpu_", "spir_", "ptx_", "hhvm", "aarch64_", "riscv_", "cheriot_"];
        let word = self.text();
        let is_numbered = word.strip_prefix("cc").is_some_and(|number| number.parse::<u32>().is_ok());
        if self.eat("cc") {
            return Ok(Some(format!("cc {}", self.number::<u32>()?)));
        }
        let is_named = word.ends_with("cc") || FAMILIES.iter().any(|family| word.starts_with(family));
        Ok((self.token == Token::Word && (is_numbered || is_named)).then(|| self.take().into()))
    }
}

fn integer(text: &str) -> Option<BigInt> {
    if text.len() > MAX_DIGITS {
        return None;
    }
    let Some((sign, digits)) = text.split_once("0x") else { return text.parse().ok() };
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), 16)?;
    // LLVM drops the leading zeros, so with `s` the highest bit that is set is the sign.
    let is_negative = sign == "s" && magnitude.bits() > 0;
    Some(if is_negative { &magnitude - (BigInt::from(1) << magnitude.bits()) } else { magnitude })
}

fn float(text: &str, kind: FloatKind) -> Option<u128> {
    let hexadecimal = |digits| u128::from_str_radix(digits, 16).ok();
    let own_letter = match kind {
        FloatKind::Half => Some("0xH"),
        FloatKind::BFloat => Some("0xR"),
        FloatKind::X87 => Some("0xK"),
        FloatKind::Quad => Some("0xL"),
        FloatKind::DoubleDouble => Some("0xM"),
        FloatKind::Float | FloatKind::Double => None,
    };
    let bits = match (text.strip_prefix("f0x"), own_letter.and_then(|prefix| text.strip_prefix(prefix)), kind) {
        // These two have their low half first after a letter.
        (Some(digits), _, FloatKind::DoubleDouble) | (_, Some(digits), FloatKind::Quad) => {
            hexadecimal(digits)?.rotate_left(64)
        }
        (Some(digits), ..) | (_, Some(digits), _) => hexadecimal(digits)?,
        (.., FloatKind::Half) => spelt::<Half>(text)?,
        (.., FloatKind::BFloat) => spelt::<BFloat>(text)?,
        (.., FloatKind::Float) => spelt::<Single>(text)?,
        (.., FloatKind::Double) => spelt::<Double>(text)?,
        (.., FloatKind::Quad) => spelt::<Quad>(text)?,
        (.., FloatKind::X87) => spelt::<X87DoubleExtended>(text)?,
        (.., FloatKind::DoubleDouble) => spelt::<Double>(text)? << 64,
    };
    (bits.checked_shr(kind.bits()).unwrap_or(0) == 0).then_some(bits)
}

/// A float that is written as a number, as a special value, or as the bits of a double.
fn spelt<F: Float>(text: &str) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let payload = |rest: &str| u128::from_str_radix(rest.trim_end_matches(')'), 16).ok();
    let with_sign = |value: F, is_negative| if is_negative { -value } else { value }.to_bits();
    let unsigned = text.trim_start_matches(['+', '-']);
    let value = match unsigned.split_once("(0x") {
        Some(("nan", rest)) => F::qnan(Some(payload(rest)?)),
        Some((_, rest)) => F::snan(Some(payload(rest)?)),
        None if unsigned == "inf" => F::INFINITY,
        None if unsigned == "qnan" => F::NAN,
        None if text.contains('.') => unsigned.parse().ok().filter(|_| text.len() <= MAX_DIGITS)?,
        None => {
            let double = Double::from_bits(u64::from_str_radix(text.strip_prefix("0x")?, 16).ok()?.into());
            let mut loses = false;
            let converted: F = double.convert(&mut loses).value;
            // Converting makes a NaN quiet, and the constant is not.
            let quiet_bit = if double.is_signaling() { 1 << (F::PRECISION - 2) } else { 0 };
            return (!loses).then(|| converted.to_bits() & !quiet_bit);
        }
    };
    Some(with_sign(value, text.starts_with('-')))
}
