//! The `triptych` program.

fn main() -> std::process::ExitCode {
    triptych::cli::main()
}
