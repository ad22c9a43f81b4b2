//! Buffers that stay in the caller's memory.

#[derive(Debug)]
pub struct Loan<'a> {
    pub name: String,
    pub memory: LoanMemory<'a>,
    /// Whether its guest address is its host address, so that pointers to it can be kept in data.
    pub is_pinned: bool,
}

#[derive(Debug)]
pub enum LoanMemory<'a> {
    Writable(&'a mut [u8]),
    ReadOnly(&'a [u8]),
}

impl LoanMemory<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            LoanMemory::Writable(bytes) => bytes,
            LoanMemory::ReadOnly(bytes) => bytes,
        }
    }
}
