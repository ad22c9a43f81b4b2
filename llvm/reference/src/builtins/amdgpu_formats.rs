//! AMDGPU's buffer intrinsics that convert by a format, for the formats whose components are words.

use rustc_apfloat::Round;

use super::Site;
use super::amdgpu_memory::{Address, GLOBAL};
use crate::code::Action;
use crate::shape::{Element, Shape};
use crate::stop::{Cause, stop};
use crate::values::float::Rules;
use crate::values::format::Format;
use crate::values::scalar::{Row, Scalar};

builtins! { site;
    "raw.buffer.load.format" | "raw.ptr.buffer.load.format" | "struct.buffer.load.format" | "struct.ptr.buffer.load.format"
    | "raw.tbuffer.load" | "raw.ptr.tbuffer.load" | "struct.tbuffer.load" | "struct.ptr.tbuffer.load" => transfer(site, false),
    "raw.buffer.store.format" | "raw.ptr.buffer.store.format" | "struct.buffer.store.format" | "struct.ptr.buffer.store.format"
    | "raw.tbuffer.store" | "raw.ptr.tbuffer.store" | "struct.tbuffer.store" | "struct.ptr.tbuffer.store" => transfer(site, true),
}

/// An element of a buffer that is so many words.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct WordFormat {
    /// From 1 to 4.
    pub components: usize,
    /// They are unsigned integers otherwise.
    pub is_float: bool,
}

impl WordFormat {
    /// The selectors of a descriptor that leave each component in its place.
    const IN_ORDER: u64 = 0xfac;

    /// As an instruction has it, by the tables in LLVM's `SIDefines.h`.
    fn code(self, generation: u32) -> u64 {
        let (nth, float) = (self.components - 1, u64::from(self.is_float));
        match generation {
            ..=9 => [4, 11, 13, 14][nth] | (4 + 3 * float) << 4,
            10 => [20, 62, 72, 75][nth] + 2 * float,
            _ => [20, 48, 58, 61][nth] + 2 * float,
        }
    }

    /// The low bits of the last word of a descriptor that has it.
    pub fn flags(self, generation: u32) -> u64 {
        let code = self.code(generation);
        Self::IN_ORDER | if generation <= 9 { (code >> 4) << 12 | (code & 15) << 15 } else { code << 12 }
    }

    fn all() -> impl Iterator<Item = WordFormat> {
        (1..=4).flat_map(|components| [false, true].map(|is_float| WordFormat { components, is_float }))
    }
}

fn transfer(site: &Site, stores: bool) -> Option<Action> {
    let (data, generation) =
        (if stores { site.shapes.first()? } else { &site.result }, site.setting.options.generation);
    let (count, is_half) = (data.count, data.element() == Element::Float(Format::Half));
    let (words, address) = (Shape::row(Element::Int(32), count), Address::new(site, stores.into(), data)?);
    let stated = match site.name.contains("tbuffer") {
        true => Some(WordFormat::all().find(|it| Some(it.code(generation)) == site.literal(site.shapes.len() - 2))?),
        false => None,
    };
    let widens = Rules::from(Format::Half).giving(Some(Format::Single)).perhaps_flushing();
    let narrows = Rules::from(Format::Single).giving(Some(Format::Half)).perhaps_flushing();
    let action = Action::Effect(Box::new(move |context, x| {
        let flags = address.descriptor(context, x)?.flags & 0x7_ffff;
        let format = stated.or_else(|| WordFormat::all().find(|it| it.flags(generation) == flags));
        let fits =
            |it: &WordFormat| (it.components == count || it.components > count && !stores) && (it.is_float || !is_half);
        // Processors differ on an element that is only partly in range.
        let pointer = match format.filter(fits) {
            Some(format) => address.of_words(format.components).inside(context, x)?,
            None => return stop(Cause::Undecided("how a buffer's format converts")),
        };
        if stores {
            let row: Row = x[0].iter().map(|it| if is_half { widens.convert(it) } else { it.clone() }).collect();
            return context.port.store(&pointer, GLOBAL, &words, 4, &row).map(|()| Row::new());
        }
        // AMD's guides do not say how it rounds.
        let narrowed = |it: &Scalar| narrows.convert(it).or(&Rules { round: Round::TowardZero, ..narrows }.convert(it));
        let row = context.port.load(&pointer, GLOBAL, &words, 4)?;
        Ok(if is_half { row.iter().map(narrowed).collect() } else { row })
    }));
    (is_half || data.bits() == 32).then_some(action)
}
