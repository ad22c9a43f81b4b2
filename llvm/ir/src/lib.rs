//! Internal to wavecheck, with no stable API: reading, editing and printing LLVM IR text.
//!
//! [`Module::read`] takes what LLVM 15 and every later version print, and what people write by hand. It checks syntax
//! and nothing else: a module may name a value that is never defined, or add a float to a pointer. So whoever uses one
//! must expect that, or have LLVM verify it first.
//!
//! A module prints in the oldest spelling that means the same, so a test from a new LLVM suits an older one. Typed
//! pointers are read as opaque ones. Numbered values are renumbered in printing, so an edit may add or remove any.
//! [`Module::on_its_lines`] keeps each thing on the line that it came from, so that a tool's messages fit the user's file.

/// Declares an enum of keywords, with both directions of the mapping.
macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub fn named(word: &str) -> Option<$name> {
                match word { $($word => Some($name::$variant),)* _ => None }
            }

            pub fn word(self) -> &'static str {
                match self { $($name::$variant => $word),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }
    };
}

mod attributes;
mod body;
mod instruction;
mod layout;
mod module;
mod name;
mod print;
mod read;
mod shader;
mod types;
mod value;
mod visit;

pub use attributes::{Argument, Attribute, Attributes, Denormals, Flush};
pub use body::Body;
pub use instruction::{
    Atomic, BinaryOp, Call, CallArgument, CastOp, Flags, FloatPredicate, Fragment, Instruction, IntPredicate, Op,
    Ordering, RmwOp,
};
pub use layout::Layout;
pub use module::{Alias, Block, Function, Global, Item, Linkage, Module, Param};
pub use name::Name;
pub use read::{Error, MAX_BYTES, MAX_DEPTH, Problem, stated_triple};
pub use shader::{StorageBuffer, shader_attributes};
pub use types::{FloatKind, FunctionType, TargetType, Type};
pub use value::{Attachments, Brackets, InlineAsm, Metadata, Operand, Value};
pub use visit::Editor;
