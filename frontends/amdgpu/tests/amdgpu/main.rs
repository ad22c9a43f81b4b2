//! Tests of what AMDGPU code means, against LLVM.

mod conventions;
mod meanings;
mod noise;
mod signature;
mod systems;

use amdgpu_tables::trials::{trial, with_llvm};
use libtest_mimic::Arguments;

fn main() {
    let mut trials = vec![
        with_llvm("random instructions lift to valid IR or are refused", noise::lifts),
        trial("every opcode that runs has a formula", meanings::all_are_covered),
    ];
    for (name, text) in meanings::FILES {
        trials.push(with_llvm(format!("the meanings in {name} agree with LLVM"), move || meanings::agree(name, text)));
    }
    for (index, conventions::Build { triple, processor, .. }) in conventions::BUILDS.into_iter().enumerate() {
        trials.push(with_llvm(format!("conventions of {processor} on {triple}"), move || {
            conventions::agree_with_llvm(index)
        }));
        trials.push(with_llvm(format!("entries of {processor} on {triple}"), move || systems::start(index)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
