//! The format strings of C's `printf`, with OpenCL's vectors. Each guest finds the arguments in its own way.

/// The widest field and the longest precision.
const MAX_FIELD: usize = 4096;

#[derive(Clone, Debug, thiserror::Error)]
pub enum BadFormat {
    #[error("a printf field of more than {MAX_FIELD} characters")]
    Wide,
    #[error("`{}` in a printf conversion", .0.escape_ascii())]
    Letter(u8),
    #[error("a printf format that ends inside a conversion")]
    Unfinished,
}

type Result<T> = std::result::Result<T, BadFormat>;

pub enum Piece {
    Text(Vec<u8>),
    Conversion(Conversion),
}

pub struct Conversion {
    flags: Vec<u8>,
    width: usize,
    pub precision: Option<usize>,
    /// Whether the width and the precision are `*`, and so come from arguments.
    stars: [bool; 2],
    /// The number of elements: 1 but for `%v4f` and the like.
    pub count: usize,
    /// The width that a length modifier gives an integer.
    bits: u32,
    pub letter: u8,
}

pub fn parse(mut format: &[u8]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::new();
    while !format.is_empty() {
        let text = take_while(&mut format, |byte| byte != b'%');
        pieces.push(Piece::Text(text.to_vec()));
        if take(&mut format, b"%%") {
            pieces.push(Piece::Text(b"%".to_vec()));
        } else if take(&mut format, b"%") {
            pieces.push(Piece::Conversion(Conversion::parse(&mut format)?));
        }
    }
    Ok(pieces)
}

fn take(rest: &mut &[u8], prefix: &[u8]) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn take_while<'a>(rest: &mut &'a [u8], keep: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().position(|&byte| !keep(byte)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn take_number(rest: &mut &[u8]) -> Result<usize> {
    let digits = take_while(rest, |byte| byte.is_ascii_digit());
    let append = |sum: usize, digit: &u8| Some(sum * 10 + usize::from(digit - b'0')).filter(|&sum| sum <= MAX_FIELD);
    digits.iter().try_fold(0, append).ok_or(BadFormat::Wide)
}

impl Conversion {
    fn parse(rest: &mut &[u8]) -> Result<Self> {
        let flags = take_while(rest, |byte| b"-+ #0".contains(&byte)).to_vec();
        let (width_star, width) = (take(rest, b"*"), take_number(rest)?);
        let precision_star = take(rest, b".*");
        let precision = take(rest, b".").then(|| take_number(rest)).transpose()?;
        let count = if take(rest, b"v") { take_number(rest)? } else { 1 };
        let lengths: [(&[u8], u32); 8] =
            [(b"hh", 8), (b"hl", 32), (b"h", 16), (b"ll", 64), (b"l", 64), (b"z", 64), (b"j", 64), (b"t", 64)];
        let bits = lengths.into_iter().find(|(length, _)| take(rest, length)).map_or(32, |(_, bits)| bits);
        match rest.split_off_first() {
            Some(&letter) if b"diouxXfFeEgGaAcsp".contains(&letter) => {
                Ok(Conversion { flags, width, precision, stars: [width_star, precision_star], count, bits, letter })
            }
            Some(&other) => Err(BadFormat::Letter(other)),
            None => Err(BadFormat::Unfinished),
        }
    }

    pub fn takes_float(&self) -> bool {
        b"fFeEgGaA".contains(&self.letter)
    }

    pub fn has_star(&self) -> bool {
        self.stars.contains(&true)
    }

    /// Gives each `*` the value of the next argument.
    pub fn fill_stars(&mut self, mut next: impl FnMut() -> i32) -> Result<()> {
        if self.stars[0] {
            let width = next();
            self.flags.extend((width < 0).then_some(b'-'));
            self.width = width.unsigned_abs() as usize;
        }
        if self.stars[1] {
            self.precision = next().try_into().ok();
        }
        if self.width.max(self.precision.unwrap_or(0)) > MAX_FIELD { Err(BadFormat::Wide) } else { Ok(()) }
    }

    fn flag(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// The text of an integer, a character or a pointer that has so many bits.
    pub fn of_integer(&self, value: u64, bits: u32) -> Vec<u8> {
        self.cased(match self.letter {
            b'c' => self.pad("", &[value as u8], false),
            b'p' => self.pad("0x", format!("{value:x}").as_bytes(), false),
            _ => self.integer(value, self.bits.min(bits)),
        })
    }

    pub fn of_float(&self, value: f64) -> Vec<u8> {
        self.cased(self.float(value))
    }

    pub fn of_string(&self, text: &[u8]) -> Vec<u8> {
        self.pad("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false)
    }

    fn cased(&self, mut text: Vec<u8>) -> Vec<u8> {
        if self.letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        text
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [(negative, "-"), (self.flag(b'+'), "+"), (self.flag(b' '), " ")];
        signs.into_iter().find(|(wanted, _)| *wanted).map_or("", |(_, sign)| sign)
    }

    fn integer(&self, value: u64, bits: u32) -> Vec<u8> {
        let high = value << (64 - bits);
        let (unsigned, signed) = (high >> (64 - bits), high as i64 >> (64 - bits));
        let (prefix, mut digits) = match self.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            _ => (if self.flag(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        digits = format!("{:0>1$}", digits.trim_start_matches('0'), self.precision.unwrap_or(1));
        if self.letter == b'o' && self.flag(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Vec<u8> {
        let (sign, size) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { b"nan" } else { b"inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => with_exponent(scientific(size, precision)),
            b'a' => hexadecimal(size, self.precision),
            _ => general(size, precision.max(1) - 1, self.flag(b'#')),
        };
        if self.flag(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        let radix = if self.letter.eq_ignore_ascii_case(&b'a') { "0x" } else { "" };
        self.pad(&format!("{sign}{radix}"), (digits + &exponent).as_bytes(), true)
    }

    fn pad(&self, prefix: &str, body: &[u8], zeros_allowed: bool) -> Vec<u8> {
        let fill = |byte| vec![byte; self.width.saturating_sub(prefix.len() + body.len())];
        match (self.flag(b'-'), self.flag(b'0') && zeros_allowed) {
            (true, _) => [prefix.as_bytes(), body, &fill(b' ')].concat(),
            (false, true) => [prefix.as_bytes(), &fill(b'0'), body].concat(),
            (false, false) => [&fill(b' '), prefix.as_bytes(), body].concat(),
        }
    }
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("`{:e}` writes an exponent");
    (digits.into(), exponent.parse().expect("`{:e}` writes a decimal exponent"))
}

fn with_exponent((digits, exponent): (String, i32)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

/// `%g`, with `precision` digits after the first.
fn general(size: f64, precision: usize, keep_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(size, precision);
    let (digits, exponent) = match usize::try_from(precision as i32 - exponent) {
        Ok(places) if exponent >= -4 => (format!("{size:.places$}"), String::new()),
        _ => with_exponent((digits, exponent)),
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn without_trailing_zeros(digits: &str) -> String {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.into()
}

/// `%a`, without its `0x`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (field, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { field.max(1) as i64 - 1023 };
    let kept = precision.unwrap_or(FRACTION_DIGITS).min(FRACTION_DIGITS);
    let significand = (u64::from(field != 0) << 52 | fraction) as f64;
    let rounded = (significand / (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1);
    if precision != Some(0) {
        digits.insert(1, '.');
    }
    match precision {
        Some(precision) => digits += &"0".repeat(precision - kept),
        None => digits = without_trailing_zeros(&digits),
    }
    (digits, format!("p{exponent:+}"))
}
