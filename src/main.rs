//! The `wavecheck` command.

/// Lifting and compiling make many small allocations, which took a fifth of the fuzzer's own time with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    wavecheck::cli::main(std::env::current_exe().unwrap_or_else(|_| "wavecheck".into()), std::env::args_os().collect())
}
