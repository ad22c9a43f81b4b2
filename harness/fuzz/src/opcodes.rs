//! Which of a processor's opcodes a campaign has met, and with which modifiers.

use std::collections::{BTreeMap, BTreeSet};

use wavecheck_amdgpu_isa::Processor;
use wavecheck_amdgpu_isa::table::Row;
use wavecheck_session::Binary;

const ENCODINGS: [&str; 4] = ["_dpp", "_sdwa", "_e32", "_e64"];

/// Forms by the name of the function that has them. A form is a mnemonic, alone or with a space and one modifier.
pub type Forms = BTreeMap<String, BTreeSet<String>>;

/// Every mnemonic of a processor. One that is unknown has none.
pub fn all(processor: &str) -> BTreeSet<&'static str> {
    Processor::from_name(processor)
        .into_iter()
        .flat_map(|it| Row::all(it.set))
        .map(|(_, _, row)| row.mnemonic)
        .collect()
}

/// Those that a code object holds.
pub fn used(processor: &str, bytes: &[u8]) -> Forms {
    let binary = Binary { name: processor.into(), modules: vec![bytes.into()] };
    forms(&binary.load(&Default::default()).map(|program| program.disassemble()).unwrap_or_default(), &all(processor))
}

fn forms(listing: &str, mnemonics: &BTreeSet<&str>) -> Forms {
    let (mut forms, mut function) = (Forms::new(), "");
    for line in listing.lines() {
        function = line.strip_suffix(':').unwrap_or(function);
        let mut mnemonic = None;
        // A line has an address, and then one instruction or the two that are issued together.
        for word in line.split_whitespace().skip(1) {
            let bare = ENCODINGS.iter().fold(word, |word, encoding| word.trim_end_matches(encoding));
            let form = if mnemonics.contains(bare) {
                mnemonic.insert(bare).to_string()
            } else if let Some((mnemonic, modifier)) = mnemonic.zip(modifier(word.trim_end_matches(','))) {
                format!("{mnemonic} {modifier}")
            } else {
                continue;
            };
            forms.entry(function.into()).or_default().insert(form);
        }
    }
    forms
}

/// The kind of modifier that a word of an instruction is or has. Its value is left out, since some have thousands.
fn modifier(word: &str) -> Option<&str> {
    let is_name = |name: &&str| name.len() > 1 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match word.as_bytes() {
        [b'-', b'|', ..] => Some("-|x|"),
        [b'|', ..] => Some("|x|"),
        [b'-', b'a'..=b'z', ..] => Some("-x"),
        _ if word.ends_with(".h") => Some(".h"),
        _ if word == "clamp" => Some(word),
        _ => word.split_once([':', '(']).map(|(name, _)| name).filter(is_name),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn forms_are_noted_by_function() {
        let listing =
            "a:\n 0x10  v_add_f32_e64 v0, -v1, |s[2:3]| clamp mul:2\n\nb:\n 0x18  v_mov_b32_dpp v0, v1 row_shl:1\n";
        let forms = super::forms(listing, &["v_add_f32", "v_mov_b32"].into());
        let of_a = ["v_add_f32", "v_add_f32 -x", "v_add_f32 clamp", "v_add_f32 mul", "v_add_f32 |x|"];
        assert_eq!(Vec::from_iter(&forms["a"]), of_a);
        assert_eq!(Vec::from_iter(&forms["b"]), ["v_mov_b32", "v_mov_b32 row_shl"]);
    }
}
