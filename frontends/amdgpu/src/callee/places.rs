//! Cuts arguments and results into words, and gives each its register or its place on the stack.

use wavecheck_ir::callee::{Copied, Element, Extension, Passed, Piece};

use super::Uncallable;
use super::convention::{Convention, Kind, Stage};
use super::source::Source;

/// Private memory below this is left to whoever makes the call.
const FIRST_PRIVATE: u32 = 4096;
/// The most bytes of arguments and results. Each word of them costs some code.
const MAX_BYTES: u32 = 16 << 10;
const STACK_ALIGN: u32 = 16;
/// Buffer fat pointers and strided ones, which LLVM rewrites into structs.
const FAT_POINTERS: [u32; 2] = [7, 9];
/// With more results than this in VGPRs, LLVM's choice between them and memory depends on the occupancy.
const FEWEST_VGPRS: usize = 64;

/// What one register holds of a record.
#[derive(Clone, Copy)]
pub struct Word {
    pub offset: u32,
    /// How many of its low bits are defined.
    pub bits: u32,
    /// The element in the high half, if it is a pair of 16-bit ones.
    pub high: Option<u32>,
    pub extension: Option<Extension>,
    /// Whether LLVM gives the register an integer type. A shader returns those in SGPRs.
    is_integer: bool,
}

#[derive(Clone, Copy)]
pub enum Home {
    Sgpr(u8),
    Vgpr(u8),
    /// This many bytes at an address in private memory.
    Private(u32, u32),
}

#[derive(Default)]
pub struct Places {
    /// Each word, with whether it is the same in all lanes.
    pub arguments: Vec<(Word, Home, bool)>,
    /// Arguments that are addresses in private memory.
    pub pointers: Vec<(u32, Home)>,
    pub results: Vec<(Word, Home)>,
    /// In bytes of one lane's private memory.
    pub stack_pointer: u32,
    /// Where the arguments on the stack end.
    pub private_bytes: u32,
    /// The lowest SGPR that nothing has taken.
    pub free_sgpr: u8,
}

/// `getVectorTypeBreakdownForCallingConv`: 16-bit elements go in pairs, and any other has registers of its own.
fn words(piece: Piece, extension: Option<Extension>) -> Result<Vec<Word>, Uncallable> {
    let (element, count) = (piece.element, piece.vector.unwrap_or(1));
    let (bits, stride) = (element.bits(), element.bytes());
    let is_fat = matches!(element, Element::Pointer { space, .. } if FAT_POINTERS.contains(&space));
    let is_buffer = matches!((element, piece.vector), (Element::Pointer { space: 7, .. }, None));
    if is_fat && !is_buffer || piece.vector.is_some() && bits > 32 && bits % 32 != 0 {
        return Err(Uncallable::Type(piece));
    }
    let is_integer = !matches!((element, piece.vector), (Element::Half | Element::Float, _) | (Element::BFloat, None));
    let word = |offset, bits| Word { offset: piece.offset + offset, bits, high: None, extension, is_integer };
    // `AMDGPULowerBufferFatPointers` makes it a struct of the descriptor and then the offset, which is its low word.
    if is_buffer {
        return Ok([4, 8, 12, 16, 0].map(|at| word(at, 32)).into());
    }
    if bits == 16 && piece.vector.is_some() {
        let pair = |at| Word { high: (at + 1 < count).then(|| piece.offset + 4 * at + 4), ..word(4 * at, 16) };
        return Ok((0..count).step_by(2).map(pair).collect());
    }
    Ok((0..count * stride).step_by(4).map(|at| word(at, (bits - 8 * (at % stride)).min(32))).collect())
}

fn all_words(passed: &Passed) -> Result<Vec<Word>, Uncallable> {
    let pieces = passed.pieces.iter().map(|&piece| words(piece, passed.extension));
    Ok(pieces.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The registers and the stack, as arguments take them in turn.
struct Allocator<'a> {
    convention: &'a Convention,
    sgprs: Vec<u8>,
    next_vgpr: u8,
    places: Places,
}

/// `taken` are the SGPRs that hold something else. `pixel_inputs` is SPI_PS_INPUT_ADDR, if the object has it.
pub fn assign(
    source: Source,
    convention: &Convention,
    taken: &[u8],
    pixel_inputs: Option<u32>,
) -> Result<Places, Uncallable> {
    let callee = source.callee;
    let bytes = callee.argument_bytes.saturating_add(callee.result_bytes);
    if bytes > MAX_BYTES {
        return Err(Uncallable::Huge { bytes, limit: MAX_BYTES });
    }
    let sgprs = convention.argument_sgprs.clone().rev().filter(|sgpr| !taken.contains(sgpr)).collect();
    let places = Places { private_bytes: FIRST_PRIVATE, ..Places::default() };
    let mut all = Allocator { convention, sgprs, next_vgpr: convention.argument_vgprs.start, places };

    // What is passed by its address lies below the stack.
    let result = all.results(&callee.result)?;
    let by_address = |passed: &Passed| passed.by_value.filter(|_| convention.kind != Kind::Compute);
    let copies: Vec<_> = callee.params.iter().map(|it| by_address(it).map(|copied| all.copy(copied))).collect();
    let align = callee.params.iter().filter_map(|it| it.by_value).fold(STACK_ALIGN, |most, it| most.max(it.align));
    // It is aligned no better than it must be, so that a frame which needs more has to see to that.
    all.places.stack_pointer = all.places.private_bytes.next_multiple_of(2 * align) + align;
    all.places.private_bytes = all.places.stack_pointer;
    if let Some(address) = result {
        all.pointer(address, false)?;
    }

    let mut inputs = PixelInputs::new(source, convention, pixel_inputs);
    all.next_vgpr += inputs.forced_vgprs;
    for (passed, copy) in callee.params.iter().zip(copies) {
        match (copy, passed.by_value) {
            (Some(_), _) if convention.is_shader() => return Err(Uncallable::ShaderMemory),
            (Some(address), _) => all.pointer(address, passed.in_register)?,
            (None, Some(copied)) => _ = all.copy(copied),
            (None, None) => {
                for &piece in passed.pieces.iter().filter(|_| passed.in_register || inputs.next_has_registers()) {
                    for mut word in words(piece, passed.extension)? {
                        let home = match (convention.kind, piece.element.bits(), piece.vector) {
                            // CC_SI_Gfx has no rule that gives an `i1` a register.
                            (Kind::Graphics, 1, None) => Home::Private(all.reserve(4, 4), 4),
                            _ => all.home(passed.in_register)?,
                        };
                        // An `i1` is read from the stack as from any memory, where it is a byte that is 0 or 1.
                        if matches!(home, Home::Private(..)) && word.bits == 1 {
                            let is_promoted = convention.kind == Kind::Compute;
                            word.extension = word.extension.filter(|_| is_promoted).or(Some(Extension::Zero));
                        }
                        all.places.arguments.push((word, home, passed.in_register));
                    }
                }
            }
        }
    }
    Ok(Places { free_sgpr: all.sgprs.last().copied().unwrap_or(convention.argument_sgprs.end), ..all.places })
}

impl Allocator<'_> {
    fn home(&mut self, in_register: bool) -> Result<Home, Uncallable> {
        if in_register && let Some(sgpr) = self.sgprs.pop() {
            return Ok(Home::Sgpr(sgpr));
        }
        if (!in_register || self.convention.kind == Kind::Compute)
            && self.next_vgpr < self.convention.argument_vgprs.end
        {
            self.next_vgpr += 1;
            return Ok(Home::Vgpr(self.next_vgpr - 1));
        }
        if self.convention.is_shader() {
            return Err(Uncallable::ShaderMemory);
        }
        Ok(Home::Private(self.reserve(4, 4), 4))
    }

    fn reserve(&mut self, bytes: u32, align: u32) -> u32 {
        let address = self.places.private_bytes.next_multiple_of(align.clamp(4, MAX_BYTES));
        self.places.private_bytes = address + bytes.next_multiple_of(4);
        address
    }

    fn pointer(&mut self, address: u32, in_register: bool) -> Result<(), Uncallable> {
        let home = self.home(in_register)?;
        self.places.pointers.push((address, home));
        Ok(())
    }

    /// Makes room for a `byval` argument, and returns its address.
    fn copy(&mut self, Copied { offset, bytes, align }: Copied) -> u32 {
        let address = self.reserve(bytes.max(4), align);
        for at in (0..bytes).step_by(4) {
            let word = Word { offset: offset + at, bits: 32, high: None, extension: None, is_integer: true };
            self.places.arguments.push((word, Home::Private(address + at, 4), false));
        }
        address
    }

    /// Places the result. If it goes to memory, returns its address, which is then the first argument.
    fn results(&mut self, result: &Passed) -> Result<Option<u32>, Uncallable> {
        let (words, convention) = (all_words(result)?, self.convention);
        let in_sgprs = |word: &Word| word.is_integer && convention.result_sgprs != 0;
        let sgprs = words.iter().filter(|word| in_sgprs(word)).count();
        let vgprs = words.len() - sgprs;
        let fits = sgprs <= convention.result_sgprs.into() && vgprs <= convention.result_vgprs.into();
        if convention.kind == Kind::Graphics && (fits && vgprs > FEWEST_VGPRS || result.in_register) {
            return Err(Uncallable::UnknownResult);
        } else if fits {
            let (mut sgprs, mut vgprs) = ((0..).map(Home::Sgpr), (0..).map(Home::Vgpr));
            let home = |word| Some((word, if in_sgprs(&word) { sgprs.next()? } else { vgprs.next()? }));
            self.places.results = words.into_iter().filter_map(home).collect();
            return Ok(None);
        } else if convention.is_shader() {
            return Err(Uncallable::ShaderMemory);
        }
        // No value is aligned to more than its size, rounded up.
        let size = |piece: &Piece| piece.element.bits().div_ceil(8) * piece.vector.unwrap_or(1);
        let bytes = result.pieces.iter().map(|it| it.in_memory + size(it)).max().unwrap_or(0).next_power_of_two();
        let address = self.reserve(bytes, bytes);
        for &piece in &result.pieces {
            let (bits, stride) = (piece.element.bits(), piece.element.bytes());
            if piece.vector.is_some() && bits % 8 != 0 {
                return Err(Uncallable::Type(piece));
            }
            for (index, at) in
                (0..piece.vector.unwrap_or(1)).flat_map(|index| (0..stride).step_by(4).map(move |at| (index, at)))
            {
                let (offset, left) = (piece.offset + index * stride + at, (bits - 8 * at).min(32));
                let word = Word { offset, bits: left, high: None, extension: None, is_integer: true };
                let place = address + piece.in_memory + index * bits / 8 + at;
                self.places.results.push((word, Home::Private(place, left.div_ceil(8).next_power_of_two())));
            }
        }
        Ok(Some(address))
    }
}

/// A pixel shader's first sixteen inputs have registers only if their bits are set in SPI_PS_INPUT_ADDR.
struct PixelInputs {
    address: u32,
    next: u32,
    /// The hardware hangs with no interpolated input, so LLVM then asks for the first, and leaves its registers unused.
    forced_vgprs: u8,
}

impl PixelInputs {
    fn new(source: Source, convention: &Convention, recorded: Option<u32>) -> Self {
        if convention.kind != Kind::Shader(Stage::Pixel) {
            return Self { address: u32::MAX, next: 0, forced_vgprs: 0 };
        }
        let inputs = source.callee.params.iter().filter(|it| !it.in_register);
        let used = inputs.flat_map(|it| it.pieces.iter().map(|_| u32::from(it.is_used))).zip(0..16);
        let initial = source.attribute("InitialPSInputAddr").and_then(|it| match it.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => it.parse().ok(),
        });
        let expected = used.fold(initial.unwrap_or(0), |bits, (is_used, at)| bits | is_used << at);
        let needs_first = |address: u32| address & 0x7f == 0 || address & 0xf == 0 && address >> 11 & 1 != 0;
        // What is recorded is exact, but does not say why its first bit is set.
        let address = recorded.map_or(expected, |it| if needs_first(it & !1) { it & (expected | !1) } else { it });
        Self { address, next: 0, forced_vgprs: if needs_first(address) { 2 } else { 0 } }
    }

    fn next_has_registers(&mut self) -> bool {
        self.next += 1;
        self.next > 16 || self.address >> (self.next - 1) & 1 != 0
    }
}
