//! Values, as sets of what the source allows, and the pure operations on them.
//!
//! Every operation gives a superset of what any choice of its operands could give. So nothing that is allowed is ever
//! left out, at the price of forgetting that two uses of a value agree.

pub mod bits;
mod extent;
pub mod float;
pub mod format;
pub mod integer;
mod linear;
pub mod loose;
pub mod scalar;
