//! The `CALL` statement: one call of a function, in LLVM's own syntax, with the result that is expected of it.
//!
//! ```text
//! CALL: @quotient(i32 -2147483648, i32 -1) == i64 2147483648
//! CALL: @kernel<<<1, 2>>>([2 x float] [float 1.0, float 2.0], i32 7)
//! ```
//!
//! An array in a pointer's place is the memory that it points to.

use std::fmt;

use num_bigint::{BigInt, BigUint};
use wavecheck_ir::callee::Element;
use wavecheck_llvm_ir::{Brackets, Layout, Name, Op, Operand, Type, Value};
use wavecheck_plan::Place;
use wavecheck_reference::{Allowed, Argument, Geometry, Program, Region, Stop};
use wavecheck_session::{Class, Error, Failure};

use crate::input::{Input, Object, Rooms};
use crate::signature::{Kind, Signature, element, type_of};

/// Zeros follow a pointer's array up to this size, so that a call need not spell them out.
const LEAST_BYTES: [u64; 3] = [1 << 16, 4096, 512];

#[derive(Clone, Debug)]
pub struct Call {
    place: Option<Place>,
    pub function: Name,
    /// A kernel's work-groups and their size.
    pub launch: Option<[[u32; 3]; 2]>,
    pub arguments: Vec<Operand>,
    pub expected: Option<Operand>,
}

#[derive(Debug, thiserror::Error)]
pub enum BadCall {
    #[error("{0}; a call reads `CALL: @f(i32 1, float 2.0) == i32 3`")]
    Syntax(wavecheck_llvm_ir::Problem),
    #[error(
        "a launch reads `<<<GROUPS, SIZE>>>`, each a number or as `(2, 2)`, with at most 1024 work-items in a group and 4096 groups"
    )]
    Launch,
    #[error("the file defines no function @{0}")]
    NoSuchFunction(Name),
    #[error("@{function} takes {wanted} arguments, not {given}")]
    Count { function: Name, wanted: usize, given: usize },
    #[error("`{given}` is no constant for `{wanted}`; a pointer takes an array, which is the memory that it points to")]
    Type { given: Operand, wanted: Type },
    #[error("there is no room for the memory of `{0}`")]
    NoRoom(Name),
    #[error("the source gives this call no meaning: {0}")]
    Unanswered(String),
}

impl Failure for BadCall {
    fn class(&self) -> Class {
        Class::BadInput
    }
}

impl Call {
    /// Reads what follows `CALL:`.
    pub fn parse(place: Place, text: &str) -> Result<Call, Error> {
        let within = |cause: BadCall| Error::from(cause).within(&place);
        let syntax = |error: wavecheck_llvm_ir::Error| within(BadCall::Syntax(error.problem));
        let (mut text, expected) =
            text.rsplit_once("==").map_or((text.to_owned(), None), |(call, result)| (call.into(), Some(result)));
        let mut launch = None;
        if let Some((name, (sizes, rest))) =
            text.split_once("<<<").and_then(|(name, rest)| Some((name, rest.split_once(">>>")?)))
        {
            (launch, text) =
                (Some(read_launch(sizes).ok_or_else(|| within(BadCall::Launch))?), format!("{name}{rest}"));
        }
        let Op::Call(call) = format!("call void {text}").parse().map_err(syntax)? else {
            return Err(within(BadCall::Launch));
        };
        let function = call.name().cloned().ok_or_else(|| within(BadCall::NoSuchFunction("".into())))?;
        let (arguments, expected) = (
            call.arguments.into_iter().map(|it| it.operand).collect(),
            expected.map(str::parse).transpose().map_err(syntax)?,
        );
        Ok(Call { place: Some(place), function, launch, arguments, expected })
    }

    pub fn refuse(&self, cause: BadCall) -> Error {
        self.place.iter().fold(cause.into(), Error::within)
    }

    pub(crate) fn unanswered(&self, stop: Option<Stop>) -> Error {
        self.refuse(BadCall::Unanswered(
            stop.map_or("it needs too much memory".into(), |stop| format!("line {}: {}", stop.line, stop.cause)),
        ))
    }

    /// The call that one lane of an input makes.
    pub(crate) fn of(program: &Program, signature: &Signature, input: &Input, lane: usize) -> Call {
        let array = |element: Element, bytes: &[u8]| {
            let element = if matches!(element, Element::Pointer { .. }) || ![8, 16, 32, 64].contains(&element.bits()) {
                Element::Integer { bits: 8 }
            } else {
                element
            };
            let size = element.bits() as usize / 8;
            let count = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last / size + 1);
            constant(
                &Type::array(count as u64, type_of(element)),
                program.layout(),
                &mut bytes.chunks(size).map(Vec::from),
            )
        };
        let argument = |(param, argument): (&wavecheck_llvm_ir::Param, &Argument)| match argument {
            Argument::Elements(elements) if matches!(param.ty, Type::Pointer(_)) => {
                input.pointee(lane, &elements[0]).map_or(Operand::new(param.ty.clone(), Value::Null), |it| {
                    array(it.element, &it.bytes[it.start as usize..])
                })
            }
            Argument::Elements(elements) => constant(&param.ty, program.layout(), &mut elements.iter().cloned()),
            Argument::Bytes(bytes) => array(Element::Integer { bits: 8 }, bytes),
            Argument::Shared(_) => Operand::new(param.ty.clone(), Value::Null),
        };
        let arguments =
            signature.function.params.iter().zip(input.lanes[lane].iter().flatten()).map(argument).collect();
        let launch = (signature.kind == Kind::Kernel).then_some([input.geometry.grid, input.geometry.group]);
        Call { place: None, function: signature.function.name.clone(), launch, arguments, expected: None }
    }

    /// The input that makes this call in the first lane, and the result that it expects.
    pub(crate) fn input(
        &self,
        program: &Program,
        signature: &Signature,
    ) -> Result<(Input, Option<Vec<Allowed>>), Error> {
        let (function, layout) = (signature.function, program.layout());
        if self.arguments.len() != function.params.len() {
            return Err(self.refuse(BadCall::Count {
                function: function.name.clone(),
                wanted: function.params.len(),
                given: self.arguments.len(),
            }));
        }
        let unfit = |given: &Operand, wanted: &Type| {
            self.refuse(BadCall::Type { given: given.clone(), wanted: wanted.clone() })
        };
        let record = |it: &crate::habits::Record| {
            let element = element(&it.ty, layout).unwrap_or(Element::Integer { bits: 32 });
            Object {
                name: it.name.clone(),
                region: it.region,
                address: it.address,
                start: 0,
                lane: None,
                element,
                bytes: vec![0; it.bytes as usize],
            }
        };
        let (mut objects, mut rooms, mut arguments) =
            (Vec::from_iter(signature.survey.records.iter().map(record)), Rooms::new(program), Vec::new());
        for ((param, passed), given) in function.params.iter().zip(&signature.callee.params).zip(&self.arguments) {
            let elements = program.allowed(given).ok_or_else(|| unfit(given, &param.ty))?;
            let mut bytes: Vec<u8> = elements.iter().flat_map(Allowed::typical).collect();
            arguments.push(match (&given.ty, &param.ty, passed.by_value) {
                (Type::Array(..), _, Some(copied)) => {
                    bytes.resize(copied.bytes as usize, 0);
                    Argument::Bytes(bytes)
                }
                (Type::Array(_, member), &Type::Pointer(space), None)
                    if layout.pointer_bits(space) <= 64 && element(member, layout).is_some() =>
                {
                    let region = program.dialect().region(space).unwrap_or(Region::Global);
                    bytes.resize(bytes.len().max(LEAST_BYTES[region as usize] as usize), 0);
                    let address = rooms
                        .take(region, bytes.len() as u64)
                        .ok_or_else(|| self.refuse(BadCall::NoRoom(param.name.clone())))?;
                    let element = element(member, layout).unwrap_or(Element::Integer { bits: 8 });
                    objects.push(Object {
                        name: format!("%{}", param.name),
                        region,
                        address,
                        start: 0,
                        lane: None,
                        element,
                        bytes,
                    });
                    Argument::Elements(vec![address.to_le_bytes()[..layout.pointer_bits(space) as usize / 8].into()])
                }
                (ty, wanted, None) if layout.resolve(ty) == layout.resolve(wanted) => {
                    Argument::Elements(elements.iter().map(Allowed::typical).collect())
                }
                _ => return Err(unfit(given, &param.ty)),
            });
        }
        let is_kernel = signature.kind == Kind::Kernel;
        let [grid, group] =
            if is_kernel { self.launch.unwrap_or([[1; 3]; 2]) } else { [[1; 3], [signature.wave_size, 1, 1]] };
        let dimensions = (0..3).rfind(|&axis| grid[axis] > 1 || group[axis] > 1).map_or(1, |axis| axis as u32 + 1);
        let mut lanes = vec![None; if is_kernel { 1 } else { signature.wave_size as usize }];
        lanes[0] = Some(arguments);
        let stated = |given: &Operand| {
            program
                .allowed(given)
                .filter(|_| layout.resolve(&given.ty) == layout.resolve(&function.result))
                .ok_or_else(|| unfit(given, &function.result))
        };
        let geometry = Geometry { grid, group, offset: [0; 3], dimensions, dynamic_shared_bytes: 0 };
        Ok((Input { geometry, lanes, objects }, self.expected.as_ref().map(stated).transpose()?))
    }

    pub(crate) fn without_keyword(&self) -> String {
        let sizes = |[x, y, z]: [u32; 3]| if y * z == 1 { x.to_string() } else { format!("({x}, {y}, {z})") };
        let launch =
            self.launch.map(|[grid, group]| format!("<<<{}, {}>>>", sizes(grid), sizes(group))).unwrap_or_default();
        let arguments: Vec<String> = self.arguments.iter().map(Operand::to_string).collect();
        format!(
            "@{}{launch}({}){}",
            self.function,
            arguments.join(", "),
            self.expected.as_ref().map(|result| format!(" == {result}")).unwrap_or_default()
        )
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "CALL: {}", self.without_keyword())
    }
}

fn read_launch(text: &str) -> Option<[[u32; 3]; 2]> {
    let text = text.trim();
    let (grid, group) = if text.starts_with('(') {
        text.split_once(')').and_then(|(grid, rest)| Some((grid, rest.trim().strip_prefix(',')?)))?
    } else {
        text.split_once(',')?
    };
    let sizes = |text: &str, most: u64| {
        let numbers: Vec<u32> = text
            .trim_matches([' ', '(', ')'])
            .split(',')
            .map(|number| number.trim().parse().ok().filter(|&size| u64::from(size) <= most))
            .collect::<Option<_>>()?;
        let fits = numbers.len() <= 3 && (1..=most).contains(&numbers.iter().map(|&size| u64::from(size)).product());
        fits.then(|| [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(1)))
    };
    Some([sizes(grid, 4096)?, sizes(group, 1024)?])
}

/// A constant of a type, from the bytes of its scalars.
pub(crate) fn constant(ty: &Type, layout: &Layout, scalars: &mut dyn Iterator<Item = Vec<u8>>) -> Operand {
    let mut members = |brackets, types: &mut dyn Iterator<Item = &Type>| {
        Value::Aggregate(brackets, types.map(|ty| constant(ty, layout, scalars)).collect())
    };
    let value = match layout.resolve(ty) {
        Type::Vector(length, member) => {
            members(Brackets::Vector, &mut std::iter::repeat_n(&**member, *length as usize))
        }
        Type::Array(length, member) => members(Brackets::Array, &mut std::iter::repeat_n(&**member, *length as usize)),
        Type::Struct { is_packed, fields } => {
            members(if *is_packed { Brackets::PackedStruct } else { Brackets::Struct }, &mut fields.iter())
        }
        scalar => {
            let number = BigInt::from(BigUint::from_bytes_le(&scalars.next().unwrap_or_default()));
            match *scalar {
                Type::Float(_) => Value::Float(number.try_into().unwrap_or(0)),
                Type::Int(bits @ 2..) if number.bit(u64::from(bits) - 1) => {
                    Value::Int(number - (BigInt::from(1) << bits))
                }
                Type::Int(_) => Value::Int(number),
                _ => Value::Expression(
                    Op::cast(
                        wavecheck_llvm_ir::CastOp::IntToPtr,
                        Operand::int(layout.bits(scalar).unwrap_or(64) as u32, number),
                        scalar.clone(),
                    )
                    .into(),
                ),
            }
        }
    };
    Operand::new(ty.clone(), value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const TEXT: &str =
        "@k<<<(2, 2, 1), 64>>>([2 x float] [float 1.0, float -0.0], <2 x i8> <i8 -1, i8 7>) == { i1 } { i1 true }";

    #[test]
    fn a_call_reads_back() {
        let untidy = TEXT.replace(", ", " ,\t").replace("==", " == ");
        assert_eq!(Call::parse(Place::new("t.ll", 3), &untidy).unwrap().without_keyword(), TEXT);
    }

    #[test]
    fn a_mistake_names_its_line() {
        let error = Call::parse(Place::new("t.ll", 3), "@f(1)").unwrap_err();
        assert!(error.to_string().starts_with("t.ll:3: expected a type, but found `1`"), "{error}");
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn damage_never_panics(at in 0..TEXT.len(), cut in 0..10usize, piece in "[-=@<>(),0-9 é]{0,12}") {
            let _ = Call::parse(Place::new("t.ll", 1), &format!("{}{piece}{}", &TEXT[..at], &TEXT[TEXT.len().min(at + cut)..]));
        }
    }
}
