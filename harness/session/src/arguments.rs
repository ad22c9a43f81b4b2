//! Binding a launch's arguments to a kernel's parameters.

use wavecheck_ir::{Kernel, Param, ParamKind};
use wavecheck_plan::{Argument, Launch, Literal, Plan, Type};

use crate::{Class, Error, Failure, names};

/// A launch whose kernel exists and whose arguments fit it.
pub struct Bound {
    /// An index into the program's kernels.
    pub kernel: usize,
    /// One for each parameter.
    pub values: Vec<Value>,
}

pub enum Value {
    /// An index into the plan's buffers.
    Buffer(usize),
    Null,
    /// So many bytes of work-group memory.
    Shared(u32),
    /// All the bytes of the parameter.
    Bytes(Vec<u8>),
}

/// What the pointers of one run look like.
pub struct Pointers<'a> {
    pub bytes: usize,
    /// The address of each of the plan's buffers.
    pub buffers: &'a [u64],
}

/// Why a launch does not fit its kernel. Parameters are as [`describe`] gives them.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Misfit {
    #[error("`{kernel}` has the parameter `{parameter}`")]
    Opaque { kernel: String, parameter: String },
    #[error(
        "`{kernel}` takes {} argument{} ({}), not {given}",
        parameters.len(),
        if parameters.len() == 1 { "" } else { "s" },
        parameters.join(", ")
    )]
    Count { kernel: String, parameters: Vec<String>, given: usize },
    #[error("`{kernel}` has no parameter `{label}`; it takes ({})", parameters.join(", "))]
    Unknown { kernel: String, label: String, parameters: Vec<String> },
    #[error("`{kernel}` is given two arguments for `{parameter}`")]
    Twice { kernel: String, parameter: String },
    #[error("argument {} of `{kernel}` ({parameter}) cannot be `{argument}`: {problem}", index + 1)]
    Argument { kernel: String, index: usize, parameter: String, argument: String, problem: Problem },
}

impl Failure for Misfit {
    fn class(&self) -> Class {
        if matches!(self, Misfit::Opaque { .. }) { Class::Unsupported } else { Class::BadInput }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Problem {
    #[error("the parameter is over the limit of {MOST_BYTES} bytes")]
    Huge,
    #[error("it needs local(BYTES) or null")]
    WantsShared,
    #[error("it is not a pointer to work-group memory")]
    NotShared,
    #[error("it needs a buffer or null")]
    WantsBuffer,
    #[error("it needs a buffer, null, or {{BUFFER, BYTES, WIDTH, HEIGHT, ...}}")]
    WantsResource,
    #[error("it needs a number")]
    WantsNumber,
    #[error("it is a float, so write {0}.0")]
    WantsFloat(Literal),
    #[error("it is an integer")]
    WantsInteger,
    #[error("no such number has {0} bytes; write {{A, B, ...}}")]
    WantsFields(usize),
    #[error(
        "that is {given} bytes, and the parameter has {wanted}{}",
        if *has_bare_field { "; a bare field has 4 bytes, so give each its type, as in 3i16" } else { "" }
    )]
    Size { given: usize, wanted: usize, has_bare_field: bool },
    #[error("local(BYTES) cannot be a field")]
    SharedField,
    #[error("{0}")]
    Literal(String),
}

/// No real kernel has this many bytes of arguments, but a damaged one may say so.
const MOST_BYTES: usize = 1 << 20;

/// Checks a launch against the kernel that it names, and lays its arguments out.
pub fn bind(plan: &Plan, launch: &Launch, kernels: &[Kernel], pointers: &Pointers) -> Result<Bound, Error> {
    let refuse = |misfit: Misfit| Error::from(misfit).within(&launch.place);
    let index = names::find(kernels, &launch.kernel).map_err(|unknown| Error::from(unknown).within(&launch.place))?;
    let (params, kernel) = (&kernels[index].params, launch.kernel.clone());
    if let Some(param) = params.iter().find(|param| param.kind == ParamKind::Unsupported) {
        return Err(refuse(Misfit::Opaque { kernel, parameter: describe(param) }));
    }
    let values = std::iter::zip(params, in_order(params, launch).map_err(refuse)?).enumerate().map(
        |(index, (param, argument))| {
            value(param, argument, pointers).map_err(|problem| {
                let (parameter, argument) = (describe(param), plan.argument_text(argument));
                refuse(Misfit::Argument { kernel: kernel.clone(), index, parameter, argument, problem })
            })
        },
    );
    Ok(Bound { kernel: index, values: values.collect::<Result<_, _>>()? })
}

/// The argument of each parameter. Those with no name go to the parameters that are left, in order. Once any has a
/// name, resources may be left out, and are null.
fn in_order<'a>(params: &[Param], launch: &'a Launch) -> Result<Vec<&'a Argument>, Misfit> {
    static NULL: Argument = Argument::Null;
    let (kernel, parameters) = (|| launch.kernel.clone(), || params.iter().map(describe).collect());
    let (mut slots, mut unnamed) = (vec![None; params.len()], Vec::new());
    for argument in &launch.arguments {
        let Argument::Named(label, value) = argument else {
            unnamed.push(argument);
            continue;
        };
        let Some(index) = params.iter().position(|param| answers_to(param, label)) else {
            return Err(Misfit::Unknown { kernel: kernel(), label: label.clone(), parameters: parameters() });
        };
        if slots[index].replace(&**value).is_some() {
            return Err(Misfit::Twice { kernel: kernel(), parameter: describe(&params[index]) });
        }
    }
    let open = |slots: &[Option<_>]| slots.iter().filter(|slot| slot.is_none()).count();
    if unnamed.len() < launch.arguments.len() && unnamed.len() < open(&slots) {
        let resources = slots.iter_mut().zip(params).filter(|(_, it)| matches!(it.kind, ParamKind::Descriptor { .. }));
        resources.for_each(|(slot, _)| *slot = slot.or(Some(&NULL)));
    }
    if unnamed.len() != open(&slots) {
        return Err(Misfit::Count { kernel: kernel(), parameters: parameters(), given: launch.arguments.len() });
    }
    let mut unnamed = unnamed.into_iter();
    Ok(slots.into_iter().filter_map(|slot| slot.or_else(|| unnamed.next())).collect())
}

fn answers_to(param: &Param, label: &str) -> bool {
    let is_at_binding = matches!(param.kind, ParamKind::Descriptor { set, binding, element }
        if label == format!("{set}:{binding}[{element}]") || element == 0 && label == format!("{set}:{binding}"));
    is_at_binding || param.name.as_deref() == Some(label)
}

/// A parameter as its source might declare it.
pub fn describe(param: &Param) -> String {
    let ty = param.type_name.clone().unwrap_or_else(|| match param.kind {
        ParamKind::Pointer => "pointer".into(),
        ParamKind::Shared { .. } => "local pointer".into(),
        ParamKind::Descriptor { .. } => "descriptor".into(),
        ParamKind::Integer => format!("i{}", 8 * u64::from(param.bytes)),
        ParamKind::Float => format!("f{}", 8 * u64::from(param.bytes)),
        ParamKind::Bytes => format!("{} bytes", param.bytes),
        ParamKind::Unsupported => "opaque".into(),
    });
    param.name.as_ref().map_or_else(|| ty.clone(), |name| format!("{name}: {ty}"))
}

fn value(param: &Param, argument: &Argument, pointers: &Pointers) -> Result<Value, Problem> {
    let size = param.bytes as usize;
    if size > MOST_BYTES {
        return Err(Problem::Huge);
    }
    let mut bytes = match (param.kind, argument) {
        (ParamKind::Shared { .. }, Argument::Local(bytes)) => return Ok(Value::Shared(*bytes)),
        (ParamKind::Shared { .. } | ParamKind::Pointer, Argument::Null) => return Ok(Value::Null),
        (ParamKind::Pointer, Argument::Buffer(index)) => return Ok(Value::Buffer(*index)),
        (ParamKind::Descriptor { .. }, Argument::Buffer(index)) => return Ok(Value::Buffer(*index)),
        (ParamKind::Descriptor { .. }, Argument::Null) => return Ok(Value::Null),
        (ParamKind::Descriptor { .. }, Argument::Fields(fields))
            if matches!(fields[..], [Argument::Buffer(_) | Argument::Inside { .. }, _, ..]) =>
        {
            let mut bytes = lay_out(argument, pointers)?.bytes;
            bytes.resize(bytes.len().max(size), 0);
            bytes
        }
        (ParamKind::Descriptor { .. }, _) => return Err(Problem::WantsResource),
        (ParamKind::Shared { .. }, _) => return Err(Problem::WantsShared),
        (_, Argument::Local(_)) => return Err(Problem::NotShared),
        (ParamKind::Pointer, Argument::Bare(_) | Argument::Typed(..)) => return Err(Problem::WantsBuffer),
        (ParamKind::Float, Argument::Buffer(_) | Argument::Inside { .. } | Argument::Null) => {
            return Err(Problem::WantsNumber);
        }
        (ParamKind::Float, Argument::Bare(literal @ Literal::Decimal(..=-1 | 1..))) => {
            return Err(Problem::WantsFloat(literal.clone()));
        }
        (ParamKind::Integer, Argument::Bare(Literal::Float(_))) => return Err(Problem::WantsInteger),
        (_, Argument::Bare(literal)) => {
            let ty = literal.type_of_size(size).ok_or(Problem::WantsFields(size))?;
            scalar(ty, literal.encode(ty).map_err(Problem::Literal)?).bytes
        }
        _ => lay_out(argument, pointers)?.bytes,
    };
    // Padding is guesswork when the fields' widths are guesses too.
    let may_pad =
        matches!(argument, Argument::Fields(fields) if !has_bare_field(fields) || is_bare_triple(fields, size));
    if bytes.len() > size || bytes.len() < size && !may_pad {
        let has_bare_field = matches!(argument, Argument::Fields(fields) if has_bare_field(fields));
        return Err(Problem::Size { given: bytes.len(), wanted: size, has_bare_field });
    }
    bytes.resize(size, 0);
    Ok(Value::Bytes(bytes))
}

fn has_bare_field(fields: &[Argument]) -> bool {
    fields.iter().any(|field| match field {
        Argument::Fields(inner) => has_bare_field(inner),
        _ => matches!(field, Argument::Bare(_)),
    })
}

/// A vector of three words takes the room of four.
fn is_bare_triple(fields: &[Argument], size: usize) -> bool {
    size == 16 && matches!(fields, [Argument::Bare(_), Argument::Bare(_), Argument::Bare(_)])
}

struct Laid {
    bytes: Vec<u8>,
    align: usize,
}

fn scalar(ty: Type, bits: u64) -> Laid {
    Laid { bytes: bits.to_le_bytes()[..ty.size()].into(), align: ty.size() }
}

/// Lays a value out by C's rules.
fn lay_out(argument: &Argument, pointers: &Pointers) -> Result<Laid, Problem> {
    let pointer = |address| scalar(if pointers.bytes == 4 { Type::U32 } else { Type::U64 }, address);
    Ok(match argument {
        Argument::Buffer(index) => pointer(pointers.buffers[*index]),
        Argument::Inside { buffer, bytes } => pointer(pointers.buffers[*buffer] + *bytes as u64),
        Argument::Null => pointer(0),
        Argument::Named(_, value) => lay_out(value, pointers)?,
        Argument::Local(_) => return Err(Problem::SharedField),
        Argument::Typed(ty, bits) => scalar(*ty, *bits),
        Argument::Bare(literal) => {
            let ty = literal.type_of_size(4).unwrap_or(Type::U32);
            scalar(ty, literal.encode(ty).map_err(Problem::Literal)?)
        }
        Argument::Fields(fields) => {
            let mut whole = Laid { bytes: Vec::new(), align: 1 };
            for field in fields {
                let Laid { bytes, align } = lay_out(field, pointers)?;
                whole.bytes.resize(whole.bytes.len().next_multiple_of(align), 0);
                whole.bytes.extend(bytes);
                whole.align = whole.align.max(align);
            }
            whole.bytes.resize(whole.bytes.len().next_multiple_of(whole.align), 0);
            whole
        }
    })
}
