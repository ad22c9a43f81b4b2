//! The modules of the cases, with words changed, dropped and repeated.

use anyhow::{Result, anyhow};
use proptest::prelude::*;
use proptest::sample::Index;
use spirv_cases::{Case, Form, run};
use wavecheck_ir::{Frontend, Input};
use wavecheck_spirv::Spirv;

#[derive(Clone, Debug)]
enum Damage {
    FlipBit(u32),
    /// An operand becomes another id, or a small literal. The module still parses, so this gets furthest.
    Operand(u32),
    Opcode(Index),
    DropInstruction,
    MoveInstruction(Index),
}

pub fn check(cases: &[Case]) -> Result<()> {
    // Most cases are one instruction in the same kernel, so the longer ones are taken more often.
    let weighted: Vec<&Case> = cases.iter().flat_map(|case| vec![case; case.code.len().min(12)]).collect();
    let opcodes: Vec<u32> = rspirv::grammar::INSTRUCTION_TABLE.iter().map(|it| it.opcode as u32).collect();
    let damage = prop_oneof![
        1 => (0..32u32).prop_map(Damage::FlipBit),
        6 => any::<u32>().prop_map(Damage::Operand),
        2 => any::<Index>().prop_map(Damage::Opcode),
        1 => Just(Damage::DropInstruction),
        1 => any::<Index>().prop_map(Damage::MoveInstruction),
    ];
    let strategy = (any::<Index>(), prop::collection::vec((any::<Index>(), any::<Index>(), damage), 1..3));
    let outcome = crate::seeded(3000).run(&strategy, |(case, damages)| {
        let (module, setup, buffers) = case.get(&weighted).prepare(Form::PerLane).expect("the case assembles");
        let (header, mut insts) = split(&module.bytes);
        for (inst, word, damage) in damages {
            // Those at the start only declare capabilities.
            let at = 10 + inst.index(insts.len() - 10);
            let word = word.index(insts[at].len());
            match damage {
                Damage::FlipBit(bit) => insts[at][word] ^= 1 << bit,
                Damage::Operand(id) => {
                    insts[at].iter_mut().skip(word.max(1)).take(1).for_each(|it| *it = id % header[3])
                }
                Damage::Opcode(opcode) => insts[at][0] = insts[at][0] & !0xffff | opcode.get(&opcodes[..350]),
                Damage::DropInstruction => drop(insts.remove(at)),
                Damage::MoveInstruction(to) => {
                    let moved = insts.remove(at);
                    insts.insert(to.index(insts.len()), moved);
                }
            }
        }
        let bytes: Vec<u8> = header.iter().chain(insts.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect();
        if let Ok(program) = Spirv.load(&[Input { name: "", bytes: &bytes }], &Default::default()) {
            prop_assert!(program.disassemble().contains("OpMemoryModel"));
        }
        if let Err(error) = run(&bytes, &setup, &buffers) {
            // Damage is the module's fault, so it must be refused before it gets to the IR's verifier.
            prop_assert!(!matches!(error, wavecheck_device::Error::Internal(_)), "{error}");
        }
        Ok(())
    });
    outcome.map_err(|error| anyhow!("{error}"))
}

fn split(bytes: &[u8]) -> (Vec<u32>, Vec<Vec<u32>>) {
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (header, mut rest) = words.split_at(5);
    let insts = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize).map(<[u32]>::to_vec));
    (header.to_vec(), insts.collect())
}
