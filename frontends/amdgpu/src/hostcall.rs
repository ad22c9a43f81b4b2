//! The host's end of ROCm's hostcall protocol, by which HIP's `printf` and Triton's prints and asserts work.
//!
//! The layouts are those that the device libraries' `hostcall_impl.cl` and `services.cl` use. A wave pops a packet off
//! the free stack, fills in a slot for each active lane, pushes it on the ready stack, and spins until the host has
//! cleared its flag. A *message* is the words of several such calls by one lane, between a first and a last.

use std::collections::HashMap;

use wavecheck_ir::printf::{self, BadFormat, Piece};
use wavecheck_ir::{Host, Refusal, Segment};

use crate::launch::MAP;
use crate::object::Image;

/// Past any section, since the image is far smaller than its room.
pub const ADDRESS: u64 = MAP.image.end - (1 << 32);

/// One for each wave of the largest work-group. A power of two.
const PACKETS: usize = 32;

// The buffer's own fields.
const HEADERS_FIELD: usize = 0;
const PAYLOADS_FIELD: usize = 8;
const DOORBELL_FIELD: usize = 16;
const FREE_STACK: usize = 24;
const READY_STACK: usize = 32;
const INDEX_MASK: usize = 40;

/// A signal with no mailbox, which a wave therefore rings without an interrupt.
const DOORBELL: usize = 64;
/// Each has the next packet, the active lanes, and then the service and the flag as two halves.
const HEADERS: usize = 128;
const HEADER_BYTES: usize = 24;
const PAYLOADS: usize = 1024;
const SLOT_BYTES: usize = 64;
const PAYLOAD_BYTES: usize = 64 * SLOT_BYTES;

const SERVICE_PRINTF: u32 = 2;
/// The most words in all the messages that have not ended.
const MOST_WORDS: usize = 1 << 21;

#[derive(Debug, thiserror::Error)]
enum Lack {
    #[error("the host call service {0}; only printf's is there, and not the device heap's or the sanitizer's")]
    Service(u32),
    #[error("a host call that continues no message")]
    NoMessage,
    #[error("printf calls of over {} MiB at once", (MOST_WORDS * 8) >> 20)]
    TooLong,
    #[error(transparent)]
    Format(#[from] BadFormat),
}

/// The buffer, if the image makes host calls. Any kernel that calls a function is given its address, so the sign is the
/// `s_sendmsg sendmsg(MSG_INTERRUPT)` with which the library can ring a doorbell.
pub fn segment(image: &Image) -> Option<Segment> {
    /// Its encodings before gfx11, and since.
    const INTERRUPTS: [u32; 2] = [0xbf90_0001, 0xbfb6_0001];
    let mut arguments = image.kernels.iter().flat_map(|it| &it.metadata).flat_map(|it| &it.arguments);
    let code = image.sections.iter().filter(|section| section.is_code);
    let mut words = code.flat_map(|section| section.bytes.as_chunks().0).map(|word| u32::from_le_bytes(*word));
    let size = (PAYLOADS + PACKETS * PAYLOAD_BYTES) as u64;
    (arguments.any(|it| it.kind == "hidden_hostcall_buffer") && words.any(|word| INTERRUPTS.contains(&word))).then(
        || Segment { name: "the hostcall buffer".into(), address: ADDRESS, bytes: Vec::new(), size, writable: true },
    )
}

#[derive(Default)]
pub struct Runtime {
    has_started: bool,
    messages: HashMap<u64, Vec<u64>>,
    begun: u64,
    words: usize,
}

fn get(memory: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| memory[at + byte]))
}

fn set(memory: &mut [u8], at: usize, value: u64) {
    memory[at..at + 8].copy_from_slice(&value.to_le_bytes());
}

impl Host for Runtime {
    fn address(&self) -> u64 {
        ADDRESS
    }

    fn serve(&mut self, memory: &mut [u8], output: &mut Vec<u8>) -> Result<(), Refusal> {
        if !std::mem::replace(&mut self.has_started, true) {
            lay_out(memory);
        }
        let mut top = get(memory, READY_STACK);
        set(memory, READY_STACK, 0);
        // A wrong binary could have tied the stack into a ring.
        for _ in 0..PACKETS {
            if top == 0 {
                break;
            }
            let packet = top as usize % PACKETS;
            let header = HEADERS + packet * HEADER_BYTES;
            let (active, service) = (get(memory, header + 8), get(memory, header + 16) as u32);
            if service != SERVICE_PRINTF {
                return Err(Refusal::new(Lack::Service(service)));
            }
            for lane in (0..64).filter(|lane| active >> lane & 1 == 1) {
                let slot = &mut memory[PAYLOADS + packet * PAYLOAD_BYTES + lane * SLOT_BYTES..][..SLOT_BYTES];
                self.receive(slot, output).map_err(Refusal::new)?;
            }
            set(memory, header + 16, service.into());
            top = get(memory, header);
        }
        Ok(())
    }
}

/// Every packet starts free, even if the last launch ended while a wave had it.
fn lay_out(memory: &mut [u8]) {
    memory[..PAYLOADS].fill(0);
    for (field, place) in [(HEADERS_FIELD, HEADERS), (PAYLOADS_FIELD, PAYLOADS), (DOORBELL_FIELD, DOORBELL)] {
        set(memory, field, ADDRESS + place as u64);
    }
    set(memory, INDEX_MASK, PACKETS as u64 - 1);
    // A packet is named by its index under a tag, which keeps the first from being null.
    let name = |packet: usize| if packet < PACKETS { (PACKETS + packet) as u64 } else { 0 };
    (0..PACKETS).for_each(|packet| set(memory, HEADERS + packet * HEADER_BYTES, name(packet + 1)));
    set(memory, FREE_STACK, name(0));
}

impl Runtime {
    /// A slot's first word has a flag for a message's start and one for its end, the count of words, and its id.
    fn receive(&mut self, slot: &mut [u8], output: &mut Vec<u8>) -> Result<(), Lack> {
        let mut descriptor = get(slot, 0);
        if descriptor & 1 == 1 {
            descriptor = descriptor & 0xfe | self.begun << 8;
            self.messages.insert(self.begun, Vec::new());
            self.begun += 1;
        }
        let (id, count) = (descriptor >> 8, descriptor as usize >> 5 & 7);
        self.messages.get_mut(&id).ok_or(Lack::NoMessage)?.extend((1..=count).map(|word| get(slot, 8 * word)));
        self.words += count;
        if self.words + self.messages.len() > MOST_WORDS {
            return Err(Lack::TooLong);
        }
        if descriptor & 2 == 2 {
            let (message, before) = (self.messages.remove(&id).unwrap_or_default(), output.len());
            self.words -= message.len();
            // The first word chooses between the host's two streams.
            print(message.get(1..).unwrap_or_default(), output)?;
            descriptor = (output.len() - before) as u64;
        }
        set(slot, 0, descriptor);
        Ok(())
    }
}

/// The format and each string stand in the message itself, padded to whole words. Any other argument is one word.
fn print(mut words: &[u64], output: &mut Vec<u8>) -> Result<(), BadFormat> {
    fn string(words: &mut &[u64]) -> Vec<u8> {
        let text: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        *words = words.get(text.len() / 8 + 1..).unwrap_or_default();
        text
    }
    let word = |words: &mut &[u64]| words.split_off_first().copied().unwrap_or(0);
    for piece in printf::parse(&string(&mut words))? {
        output.extend(match piece {
            Piece::Text(text) => text,
            Piece::Conversion(conversion) if conversion.count != 1 => return Err(BadFormat::Letter(b'v')),
            // The output stops where the arguments do.
            Piece::Conversion(_) if words.is_empty() => break,
            Piece::Conversion(mut conversion) => {
                conversion.fill_stars(|| word(&mut words) as i32)?;
                match conversion.letter {
                    b's' => conversion.of_string(&string(&mut words)),
                    _ if conversion.takes_float() => conversion.of_float(f64::from_bits(word(&mut words))),
                    _ => conversion.of_integer(word(&mut words), 64),
                }
            }
        });
    }
    Ok(())
}
