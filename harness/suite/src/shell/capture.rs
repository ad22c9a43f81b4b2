//! Collecting what a pipeline prints, in bounded memory.

use std::collections::VecDeque;
use std::io::Read;

/// How many bytes are kept from the start, and as many from the end.
const KEPT: usize = 32 << 10;

/// Reads to the end, and leaves out the middle of a long output.
pub fn capture(mut reader: impl Read) -> String {
    let (mut head, mut tail, mut dropped) = (Vec::new(), VecDeque::new(), 0);
    let mut chunk = Vec::new();
    // A pipe fails only when it is gone, and then what was read is all there is.
    let _ = reader.by_ref().take(KEPT as u64).read_to_end(&mut head);
    while let Ok(1..) = reader.by_ref().take(KEPT as u64).read_to_end(&mut chunk) {
        tail.extend(chunk.drain(..));
        dropped += tail.drain(..tail.len().saturating_sub(KEPT)).len();
    }
    if dropped > 0 {
        head.extend(format!("\n[{dropped} bytes are left out]\n").bytes());
    }
    head.extend(tail);
    String::from_utf8_lossy(&head).into()
}
