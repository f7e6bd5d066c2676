//! The `representer` command.

fn main() -> std::process::ExitCode {
    representer::cli::run(std::env::args_os()).into()
}
