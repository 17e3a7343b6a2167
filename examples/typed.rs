//! The whole command line, with typed Rust functions in place of rules.
//!
//!     cargo run --example typed -- check
//!     cargo run --example typed -- serve

mod widget;

use std::{error::Error, process::ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    Ok(hubspoke::Cli::new()
        .conversion(widget::conversion()?)
        .main())
}
