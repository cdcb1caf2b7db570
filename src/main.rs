//! The `triptych` program.

fn main() -> std::process::ExitCode {
    triptych::cli::main(std::env::args_os().collect()).into()
}
