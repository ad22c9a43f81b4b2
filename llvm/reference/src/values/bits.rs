//! Cutting elements apart and joining them, as casts and memory do. The first piece is the lowest.

use num_bigint::BigUint;

use super::scalar::{Partial, Row, Scalar, lift, ones};

/// `width` bits of a value of `bits` bits, starting at bit `from`.
pub fn extract(value: &Scalar, bits: u32, from: u32, width: u32) -> Scalar {
    match value {
        _ if width == bits => value.clone(),
        Scalar::Known(known) => Scalar::Known(known.checked_shr(from).unwrap_or(0) & ones(width)),
        Scalar::Wide(number) => (&**number >> from & ((BigUint::from(1u8) << width) - 1u8)).into(),
        Scalar::Undef | Scalar::Poison | Scalar::Unknown => value.clone(),
        _ if value.members().is_some() => lift([value], |[known]| extract(known, bits, from, width)),
        _ => value.partial(bits).map_or(Scalar::Unknown, |partial| {
            let cut = |word: u64| word >> from & ones(width);
            Partial { bits: cut(partial.bits), open: cut(partial.open), ..partial }.into()
        }),
    }
}

/// One value from pieces, each with its width.
pub fn join(pieces: &[(Scalar, u32)]) -> Scalar {
    let values = || pieces.iter().map(|(value, _)| value);
    if let [(only, _)] = pieces {
        return only.clone();
    } else if values().all(|value| *value == Scalar::Undef) {
        return Scalar::Undef;
    } else if values().any(|value| *value == Scalar::Poison) {
        return Scalar::Poison;
    }
    let append = |(low, low_bits): (Scalar, u32), (high, high_bits): &(Scalar, u32)| {
        let bits = low_bits + high_bits;
        let joined = match (&low, high) {
            (Scalar::Known(low), Scalar::Known(high)) if bits <= 64 => Scalar::Known(low | high << low_bits),
            _ => lift([&low, high], |[low, high]| {
                (low.number().unwrap_or_default() | high.number().unwrap_or_default() << low_bits).into()
            }),
        };
        let by_bits = || {
            let (low, high) = (low.partial(low_bits)?, high.partial(*high_bits).filter(|_| bits <= 64)?);
            let (bits, open) = (low.bits | high.bits << low_bits, low.open | high.open << low_bits);
            Some(Partial { bits, open, is_undef: low.is_undef || high.is_undef }.into())
        };
        (
            if matches!(joined, Scalar::Unknown | Scalar::Undef) {
                by_bits().unwrap_or(Scalar::Unknown)
            } else {
                joined
            },
            bits,
        )
    };
    pieces.iter().fold((Scalar::Known(0), 0), append).0
}

/// The same bits as a row of elements of another width. The last is cut short if they run out.
pub fn regroup(elements: &[Scalar], from: u32, to: u32) -> Row {
    let (from, to) = (u64::from(from), u64::from(to));
    let total = from * elements.len() as u64;
    let element = |nth: u64| {
        let (start, end) = (nth * to, total.min((nth + 1) * to));
        let piece = |index: u64| {
            let (low, high) = (start.max(index * from), end.min((index + 1) * from));
            let width = (high - low) as u32;
            (extract(&elements[index as usize], from as u32, (low - index * from) as u32, width), width)
        };
        join(&(start / from..end.div_ceil(from)).map(piece).collect::<smallvec::SmallVec<[_; 4]>>())
    };
    (0..total.div_ceil(to)).map(element).collect()
}
