//! The `solver` command.

fn main() -> std::process::ExitCode {
    solver::bindings::main(std::env::args_os().collect()).into()
}
