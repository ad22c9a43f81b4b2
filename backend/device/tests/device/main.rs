//! The IR, the JIT and the device together, on kernels that the tests build by hand.

mod blocks;
mod checks;
mod control;
mod memory;
mod ops;
mod reference;
mod rig;
mod threads;
