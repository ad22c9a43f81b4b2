//! NumPy's `.npy` format, for `file("...")`.

use crate::Type;

const MAGIC: &[u8] = b"\x93NUMPY";

/// The elements in a file: all of a raw one, or what follows the header of a `.npy` one that holds `ty`.
pub fn elements(file: &[u8], ty: Type) -> Result<&[u8], String> {
    let Some(rest) = file.strip_prefix(MAGIC) else { return Ok(file) };
    let (header, data) = split_header(rest).ok_or("its .npy header is cut short or of an unknown version")?;
    let header = String::from_utf8_lossy(header).replace(' ', "").replace('"', "'");
    let after_key = header.split_once("'descr':'").map(|(_, rest)| rest);
    let found = after_key.and_then(|rest| rest.split('\'').next()).ok_or("its elements are not plain numbers")?;
    // NumPy has no bfloat16, so such arrays are saved as 16-bit integers or as opaque pairs of bytes.
    let kinds = match ty {
        Type::Bf16 => "uV",
        Type::U8 => "ub",
        _ if ty.is_float() => "f",
        _ if ty.is_signed() => "i",
        _ => "u",
    };
    if !kinds.chars().any(|kind| found.trim_start_matches(['<', '|', '=']) == format!("{kind}{}", ty.size())) {
        return Err(format!("it holds `{found}` elements, which are not little-endian {ty}"));
    }
    if header.contains("'fortran_order':True") {
        return Err("it is in Fortran order; save numpy.ascontiguousarray of it".into());
    }
    Ok(data)
}

fn split_header(after_magic: &[u8]) -> Option<(&[u8], &[u8])> {
    match *after_magic {
        [1, _, a, b, ref rest @ ..] => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        [2 | 3, _, a, b, c, d, ref rest @ ..] => rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    }
}
