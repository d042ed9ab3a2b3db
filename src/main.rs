//! The `solver` command.

fn main() -> std::process::ExitCode {
    solver::__main()
}
