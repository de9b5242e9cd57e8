//! The `argand` binary.

use std::process::ExitCode;

/// Reading Parquet makes and frees large buffers all the time, which the system's allocator hands back to the
/// kernel and faults in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    argand::cli::main(std::env::args_os()).into()
}
