//! The `hubspoke` command.

fn main() -> std::process::ExitCode {
    hubspoke::Cli::new().main()
}
