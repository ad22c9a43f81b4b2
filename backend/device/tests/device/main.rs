//! The IR, the JIT and the device together, on kernels that the tests build by hand.

mod checks;
mod control;
mod functions;
mod memory;
mod ops;
mod reference;
mod rig;
mod threads;
