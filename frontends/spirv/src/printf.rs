//! OpenCL C's `printf`.

use wavecheck_ir::Printer;
use wavecheck_ir::printf::{Piece, parse};

use crate::error::{Result, unsupported};
use crate::types::Scalar;

/// The longest format or string.
const MAX_STRING: u64 = 1 << 20;

/// One call. Its values are the address of the format, and then the components of each argument.
#[derive(Debug)]
pub struct Printf {
    /// The type and the length of each argument.
    pub arguments: Vec<(Scalar, usize)>,
}

type Reader<'a> = &'a mut dyn FnMut(u64) -> Option<u8>;

impl Printer for Printf {
    fn print(&self, values: &[u64], read: Reader, out: &mut Vec<u8>) -> u32 {
        match self.text(values, read) {
            Ok(text) => out.extend(text),
            Err(what) => {
                out.extend(format!("printf failed: {what}\n").bytes());
                return u32::MAX;
            }
        }
        0
    }
}

impl Printf {
    fn text(&self, values: &[u64], read: Reader) -> Result<Vec<u8>> {
        let (mut text, mut types, mut rest) = (Vec::new(), self.arguments.iter(), &values[1..]);
        for piece in parse(&string(read, values[0], MAX_STRING)).map_err(|error| unsupported!("{error}"))? {
            let conversion = match piece {
                Piece::Conversion(conversion) => conversion,
                Piece::Text(plain) => {
                    text.extend(plain);
                    continue;
                }
            };
            let suitable = types.next().filter(|&&(scalar, count)| {
                conversion.takes_float() == matches!(scalar, Scalar::Float(_))
                    && !conversion.has_star()
                    && conversion.count == count
            });
            let &(scalar, count) =
                suitable.ok_or_else(|| unsupported!("no argument suits %{}", conversion.letter as char))?;
            let element = |&value: &u64| match (conversion.letter, scalar) {
                (b's', _) => conversion.of_string(&string(
                    read,
                    value,
                    conversion.precision.map_or(MAX_STRING, |most| most as u64),
                )),
                (_, Scalar::Float(format)) => conversion.of_float(format.decode(value)),
                _ => conversion.of_integer(value, scalar.bits()),
            };
            text.extend(
                rest.split_off(..count).unwrap_or_default().iter().map(element).collect::<Vec<_>>().join(&b','),
            );
        }
        Ok(text)
    }
}

fn string(read: Reader, address: u64, most: u64) -> Vec<u8> {
    (0..most).map_while(|index| read(address.wrapping_add(index)).filter(|&byte| byte != 0)).collect()
}
