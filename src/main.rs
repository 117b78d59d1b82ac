//! The `periodik` command.

use std::process::ExitCode;

// Readers and workers free each other's buffers, which the system allocator handles slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    periodik::cli::main()
}
