//! The `periodik` command.

mod allocator;

use std::process::ExitCode;

fn main() -> ExitCode {
    periodik::cli::main()
}
