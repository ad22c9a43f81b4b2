//! The Rust types that meanings are written in.

use crate::Ty;

/// A Rust type that stands for a value of the IR.
pub trait Bits: Copy + 'static {
    /// `None` only for [`Absent`].
    const TY: Option<Ty>;

    /// Whether the host's floating-point unit computes on it.
    const IS_HOST_FLOAT: bool;

    /// Takes the low bits of `raw`.
    fn from_raw(raw: u64) -> Self;

    /// The value's bits, zero-extended.
    fn raw(self) -> u64;
}

/// An operand that an op does not have.
#[derive(Clone, Copy)]
pub struct Absent;

/// An IEEE binary16.
#[derive(Clone, Copy)]
pub struct F16(pub u16);

macro_rules! bits {
    ($($T:ty: $ty:expr, |$raw:ident| $from:expr, |$value:ident| $to:expr;)*) => {$(
        impl Bits for $T {
            const TY: Option<Ty> = $ty;
            const IS_HOST_FLOAT: bool = matches!(stringify!($T).as_bytes(), b"f32" | b"f64");

            #[inline(always)]
            fn from_raw($raw: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn raw(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

bits! {
    Absent: None, |_raw| Absent, |_value| 0;
    bool: Some(Ty::I1), |raw| raw & 1 != 0, |value| value.into();
    u8: Some(Ty::I8), |raw| raw as u8, |value| value.into();
    u16: Some(Ty::I16), |raw| raw as u16, |value| value.into();
    u32: Some(Ty::I32), |raw| raw as u32, |value| value.into();
    u64: Some(Ty::I64), |raw| raw, |value| value;
    i8: Some(Ty::I8), |raw| raw as i8, |value| (value as u8).into();
    i16: Some(Ty::I16), |raw| raw as i16, |value| (value as u16).into();
    i32: Some(Ty::I32), |raw| raw as i32, |value| (value as u32).into();
    i64: Some(Ty::I64), |raw| raw as i64, |value| value as u64;
    F16: Some(Ty::I16), |raw| F16(raw as u16), |value| value.0.into();
    f32: Some(Ty::I32), |raw| f32::from_bits(raw as u32), |value| value.to_bits().into();
    f64: Some(Ty::I64), |raw| f64::from_bits(raw), |value| value.to_bits();
}

impl F16 {
    /// The same number, exactly.
    #[inline]
    pub fn to_f64(self) -> f64 {
        half::f16::from_bits(self.0).to_f32().into()
    }

    /// Rounds to nearest even, once. A NaN becomes the canonical one.
    #[inline]
    pub fn from_f64(value: f64) -> F16 {
        if value.is_nan() {
            return F16(0x7e00);
        }
        // Rounding to odd on the way through f32 keeps what the second rounding needs to know.
        let near = value as f32;
        let mut bits = near.to_bits();
        if f64::from(near) != value {
            bits = (bits - u32::from(f64::from(near).abs() > value.abs())) | 1;
        }
        F16(half::f16::from_f32(f32::from_bits(bits)).to_bits())
    }
}
