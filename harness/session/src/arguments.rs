//! Binding a launch's arguments to a kernel's parameters.

use wavecheck_ir::{Kernel, Param, ParamKind};
use wavecheck_plan::{Argument, Launch, Literal, Plan, Type};

use crate::{Error, names};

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

/// Checks a launch against the kernel that it names, and lays its arguments out.
pub fn bind(plan: &Plan, launch: &Launch, kernels: &[Kernel], pointers: &Pointers) -> Result<Bound, Error> {
    let refuse = |why| Error::BadInput(format!("{}: {why}", launch.place));
    let index = names::find(kernels, &launch.kernel).map_err(refuse)?;
    let (kernel, name) = (&kernels[index], &launch.kernel);
    if let Some(param) = kernel.params.iter().find(|param| param.kind == ParamKind::Unsupported) {
        return Err(Error::Unsupported(format!("{}: `{name}` has the parameter `{}`", launch.place, describe(param))));
    }
    if kernel.params.len() != launch.arguments.len() {
        let params: Vec<String> = kernel.params.iter().map(describe).collect();
        let (wanted, given) = (params.len(), launch.arguments.len());
        let plural = if wanted == 1 { "" } else { "s" };
        return Err(refuse(format!("`{name}` takes {wanted} argument{plural} ({}), not {given}", params.join(", "))));
    }
    let values = std::iter::zip(&kernel.params, &launch.arguments).enumerate().map(|(nth, (param, argument))| {
        value(param, argument, pointers).map_err(|why| {
            let (nth, text) = (nth + 1, plan.argument_text(argument));
            refuse(format!("argument {nth} of `{name}` ({}) cannot be `{text}`: {why}", describe(param)))
        })
    });
    Ok(Bound { kernel: index, values: values.collect::<Result<_, _>>()? })
}

/// A parameter as its source might declare it.
pub fn describe(param: &Param) -> String {
    let ty = param.type_name.clone().unwrap_or_else(|| match param.kind {
        ParamKind::Pointer => "pointer".into(),
        ParamKind::Shared { .. } => "local pointer".into(),
        ParamKind::Integer => format!("i{}", 8 * u64::from(param.bytes)),
        ParamKind::Float => format!("f{}", 8 * u64::from(param.bytes)),
        ParamKind::Bytes => format!("{} bytes", param.bytes),
        ParamKind::Unsupported => "opaque".into(),
    });
    param.name.as_ref().map_or_else(|| ty.clone(), |name| format!("{name}: {ty}"))
}

fn value(param: &Param, argument: &Argument, pointers: &Pointers) -> Result<Value, String> {
    /// No real kernel has this many bytes of arguments, but a damaged one may say so.
    const MOST_BYTES: usize = 1 << 20;
    let size = param.bytes as usize;
    if size > MOST_BYTES {
        return Err(format!("the parameter is over the limit of {MOST_BYTES} bytes"));
    }
    let mut bytes = match (param.kind, argument) {
        (ParamKind::Shared { .. }, Argument::Local(bytes)) => return Ok(Value::Shared(*bytes)),
        (ParamKind::Shared { .. } | ParamKind::Pointer, Argument::Null) => return Ok(Value::Null),
        (ParamKind::Pointer, Argument::Buffer(index)) => return Ok(Value::Buffer(*index)),
        (ParamKind::Shared { .. }, _) => return Err("it needs local(BYTES) or null".into()),
        (_, Argument::Local(_)) => return Err("it is not a pointer to work-group memory".into()),
        (ParamKind::Pointer, Argument::Bare(_) | Argument::Typed(..)) => return Err("it needs a buffer or null".into()),
        (ParamKind::Float, Argument::Buffer(_) | Argument::Null) => return Err("it needs a number".into()),
        (ParamKind::Float, Argument::Bare(literal @ Literal::Decimal(..=-1 | 1..))) => {
            return Err(format!("it is a float, so write {literal}.0"));
        }
        (ParamKind::Integer, Argument::Bare(Literal::Float(_))) => return Err("it is an integer".into()),
        (_, Argument::Bare(literal)) => {
            let ty =
                literal.type_of_size(size).ok_or(format!("no such number has {size} bytes; write {{A, B, ...}}"))?;
            scalar(ty, literal.encode(ty)?).bytes
        }
        _ => lay_out(argument, pointers)?.bytes,
    };
    // Padding is guesswork when the fields' widths are guesses too.
    let may_pad =
        matches!(argument, Argument::Fields(fields) if !has_bare_field(fields) || is_bare_triple(fields, size));
    if bytes.len() > size || bytes.len() < size && !may_pad {
        let hint = if matches!(argument, Argument::Fields(fields) if has_bare_field(fields)) {
            "; a bare field has 4 bytes, so give each its type, as in 3i16"
        } else {
            ""
        };
        return Err(format!("that is {} bytes, and the parameter has {size}{hint}", bytes.len()));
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
fn lay_out(argument: &Argument, pointers: &Pointers) -> Result<Laid, String> {
    let pointer = |address| scalar(if pointers.bytes == 4 { Type::U32 } else { Type::U64 }, address);
    Ok(match argument {
        Argument::Buffer(index) => pointer(pointers.buffers[*index]),
        Argument::Null => pointer(0),
        Argument::Local(_) => return Err("local(BYTES) cannot be a field".into()),
        Argument::Typed(ty, bits) => scalar(*ty, *bits),
        Argument::Bare(literal) => {
            let ty = literal.type_of_size(4).unwrap_or(Type::U32);
            scalar(ty, literal.encode(ty)?)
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
