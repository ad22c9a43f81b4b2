//! What the name and the constant arguments of a matrix intrinsic say.

use super::layout::{Spread, Unit};
use super::sum::Kind;
use crate::Chip;
use crate::builtins::Site;
use crate::values::format::Format;

pub struct Form {
    pub spread: Spread,
    pub depth: usize,
    pub factors: [Factor; 2],
    pub addend: Factor,
    pub is_absolute: bool,
    pub result: Kind,
    pub saturates: bool,
    /// On gfx11: which half of each register has the 16-bit results, and whether the other is kept.
    pub half: Option<(usize, bool)>,
    /// In each group of so many blocks, as a power of two, which block's `A` serves them all.
    pub broadcast: (usize, usize),
    /// MFMA's `blgp`.
    pattern: usize,
    pub scales: [Option<Scale>; 2],
    pub indices: Option<Indices>,
}

#[derive(Clone, Copy)]
pub struct Factor {
    pub operand: usize,
    /// Of an element of the argument, which may hold several of the matrix's.
    pub operand_bits: u32,
    pub kind: Kind,
    pub elements: usize,
    pub sign: f64,
}

#[derive(Clone, Copy)]
pub struct Scale {
    pub operand: usize,
    pub bytes: usize,
    pub select: usize,
    /// `None` for a power of two.
    pub kind: Option<Kind>,
}

#[derive(Clone, Copy)]
pub struct Indices {
    pub operand: usize,
    pub operand_bits: u32,
    pub bits: u32,
    pub first: u32,
}

/// In the order of the numbers that choose among them.
const CHOSEN: [&str; 5] = ["fp8", "bf8", "fp6", "bf6", "f4"];

pub fn kind(name: &str, chip: Chip) -> Option<Kind> {
    let small = |exponent, fraction, bias, special| Kind::Small { exponent, fraction, bias, special };
    Some(match (name, chip) {
        ("f64", _) => Kind::Ieee(Format::Double),
        ("f32" | "bf16f32", _) => Kind::Ieee(Format::Single),
        ("xf32", _) => Kind::Short,
        ("f16", _) => Kind::Ieee(Format::Half),
        ("bf16", _) => Kind::Ieee(Format::BFloat),
        ("fp8", Chip::Gfx942) => small(4, 3, 8, 128),
        ("bf8", Chip::Gfx942) => small(5, 2, 16, 128),
        ("fp8" | "f8f6f4", _) => small(4, 3, 7, 127),
        ("bf8", _) => small(5, 2, 15, 124),
        ("fp6", _) => small(2, 3, 1, 32),
        ("bf6", _) => small(3, 2, 3, 32),
        ("f4" | "fp4", _) => small(2, 1, 1, 8),
        ("i32", _) => Kind::Int { bits: 32, is_signed: true },
        ("i8" | "iu8", _) => Kind::Int { bits: 8, is_signed: true },
        ("iu4", _) => Kind::Int { bits: 4, is_signed: true },
        _ => return None,
    })
}

impl Form {
    /// Reads a name such as `mfma.f32.32x32x4bf16.1k` or `wmma.scale16.f32.16x16x128.f8f6f4.v8f32`.
    pub fn of(site: &Site) -> Option<Form> {
        let (name, options) = (site.call.name()?.text(), site.setting.options);
        let mut words = name.split('.').skip(3).peekable();
        let is_scaled = words.next_if(|word| word.starts_with("scale")).is_some();
        let total = words.next()?;
        let mut sizes = words.next()?.splitn(3, 'x');
        let (rows, columns, last): (usize, usize, _) =
            (sizes.next()?.parse().ok()?, sizes.next()?.parse().ok()?, sizes.next()?);
        let (depth, joined) = last.split_at(last.bytes().take_while(u8::is_ascii_digit).count());
        let first = if joined.is_empty() { words.next()? } else { joined };
        let second = words.next_if(|word| ["fp8", "bf8"].contains(word)).unwrap_or(first);
        let unit = match options.generation {
            _ if site.name.contains("mfma") => Unit::Mfma,
            _ if options.chip == Chip::Gfx1250 => Unit::Gfx1250,
            11 if site.name == "wmma"
                && site.shapes.iter().find(|it| it.bits() > 1)?.bytes * 8
                    == 16 * u64::from(kind(first, options.chip)?.bits()) =>
            {
                Unit::Gfx11
            }
            11 | 12 => Unit::Gfx12,
            _ => return None,
        };
        let (wave, is_sparse) = (options.wave_size as usize, site.name.starts_with('s'));
        let blocks = if unit == Unit::Mfma { site.result.count * 64 / (rows * columns).max(1) } else { 1 };
        let is_known = [4, 16, 32].contains(&rows)
            && [4, 16, 32].contains(&columns)
            && (unit != Unit::Mfma || wave == 64 && (1..=64 / rows).contains(&blocks));
        let depth: usize =
            depth.parse().ok().filter(|depth: &usize| is_known && depth.is_power_of_two() && *depth <= 128)?;
        let factor = |operand: usize, name: &str| {
            let (kind, shape) = (kind(name, options.chip)?, site.shapes.get(operand)?);
            let elements = shape.count * site.element(operand)?.bits() as usize / kind.bits() as usize;
            Some(Factor { operand, operand_bits: site.element(operand)?.bits(), kind, elements, sign: 1.0 })
        };
        // WMMA may have a sign or a format before each factor, and modifiers before `C`.
        let is_prefixed = unit != Unit::Mfma && (site.shapes.first()?.bits() == 1 || first == "f8f6f4");
        let [a, b] = if is_prefixed { [1, 3] } else { [0, 1] };
        let has_modifiers = site.shapes.get(b + 1)?.count == 1 && site.shapes[b + 1].bits() == 16;
        let c = b + 1 + usize::from(has_modifiers);
        let mut form = Form {
            spread: Spread { unit, wave, rows, columns, blocks, is_sparse },
            depth,
            factors: [factor(a, first)?, factor(b, second)?],
            addend: factor(c, total).filter(|it| it.elements == site.result.count)?,
            is_absolute: false,
            result: kind(total.trim_end_matches("f32"), options.chip)
                .or(kind(total, options.chip))
                .filter(|it| it.bits() == site.result.element().bits())?,
            saturates: false,
            half: None,
            broadcast: (0, 0),
            pattern: 0,
            scales: [None; 2],
            indices: None,
        };
        let chosen = |operand: usize, by: usize| factor(operand, CHOSEN.get(site.literal(by)? as usize)?);
        if first == "f8f6f4" {
            form.factors = if is_prefixed { [chosen(1, 0)?, chosen(3, 2)?] } else { [chosen(0, 3)?, chosen(1, 4)?] };
        }
        if is_sparse {
            let (operand_bits, count) = (site.element(c + 1)?.bits(), site.shapes[c + 1].count as u32);
            // LLVM 22 lets 32 bits stand for the 64 that eight-bit factors need on gfx1250.
            (unit != Unit::Gfx1250 || operand_bits * count >= 2 * form.factors[0].elements as u32).then_some(())?;
            form.indices = Some(Indices { operand: c + 1, operand_bits, bits: operand_bits * count, first: 0 });
        }
        match unit {
            Unit::Mfma => form.with_mfma_modifiers(site, is_scaled),
            _ => form.with_wmma_modifiers(site, is_scaled, has_modifiers, name.contains(".tied")),
        }
    }

    fn with_mfma_modifiers(mut self, site: &Site, is_scaled: bool) -> Option<Form> {
        let literal = |nth| site.literal(nth).map(|value| value as usize);
        if let Some(indices) = &mut self.indices {
            indices.first = if literal(4)? == 0 { (literal(5)? * 2 * self.factors[0].elements) as u32 } else { 0 };
        } else if is_scaled {
            // With both scales a constant zero, LLVM picks the instruction that has none.
            if [6, 8].map(literal) != [Some(0); 2] {
                let scale = |operand: usize| {
                    Some(Scale { operand, bytes: 4, select: literal(operand - 1).filter(|&it| it < 4)?, kind: None })
                };
                self.scales = [Some(scale(6)?), Some(scale(8)?)];
            }
        } else if self.result.bits() == 64 {
            // What the three modifiers do to doubles differs from one processor to the next.
            return ([3, 4, 5].map(literal) == [Some(0); 3]).then_some(self);
        } else {
            (self.broadcast, self.pattern) =
                ((literal(3).filter(|&it| it <= 4)?, literal(4)?), literal(5).filter(|&it| it < 8)?);
        }
        (1 << self.broadcast.0 <= self.spread.blocks && self.broadcast.1 >> self.broadcast.0 == 0).then_some(self)
    }

    fn with_wmma_modifiers(mut self, site: &Site, is_scaled: bool, has_modifiers: bool, is_tied: bool) -> Option<Form> {
        let c = self.addend.operand;
        for factor in self.factors.iter_mut().filter(|it| it.operand % 2 == 1 && site.shapes[0].bits() == 1) {
            match (&mut factor.kind, site.literal(factor.operand - 1)? != 0) {
                (Kind::Int { is_signed, .. }, flag) => *is_signed = flag,
                (_, negates) => factor.sign = if negates { -1.0 } else { 1.0 },
            }
        }
        if has_modifiers {
            let modifiers = site.literal(c - 1)?;
            (self.addend.sign, self.is_absolute) = (if modifiers & 1 == 0 { 1.0 } else { -1.0 }, modifiers & 2 != 0);
        }
        // gfx1250 has two hints before its last flag.
        let flag = c + 1 + usize::from(self.spread.is_sparse) + if self.spread.unit == Unit::Gfx1250 { 2 } else { 0 };
        let flag = !is_scaled && site.literal(flag).is_some_and(|flag| flag != 0);
        match (self.spread.unit, self.result) {
            (_, Kind::Int { .. }) => self.saturates = flag,
            (Unit::Gfx11, result) if result.bits() == 16 => self.half = Some((flag.into(), is_tied)),
            _ if flag => return None,
            _ => {}
        }
        for (which, operand) in [c + 3, c + 6].into_iter().enumerate().filter(|_| is_scaled) {
            let kind = match site.literal(operand - 1)? {
                0 => None,
                1 => Some(Kind::Small { exponent: 5, fraction: 3, bias: 15, special: 255 }),
                _ => kind("fp8", Chip::Usual),
            };
            // A scale that is the same in every lane may go in an SGPR or become a constant, which the hardware reads differently.
            site.literal(operand).is_none().then_some(())?;
            let (bytes, select) =
                (site.shapes.get(operand)?.bytes as usize, site.literal(operand - 2).filter(|&it| it < 2)? as usize);
            self.scales[which] = Some(Scale { operand, bytes, select, kind });
        }
        Some(self)
    }

    /// The lane whose part of `B` stands in for that of `lane`.
    pub fn lane_of_b(&self, lane: usize) -> usize {
        match self.pattern {
            0 => lane,
            1 => lane & 31,
            2 => lane | 32,
            3 => (lane + 16) & 63,
            quarter => lane & 15 | (quarter & 3) << 4,
        }
    }
}
