//! Runs the `cel` crate's parser, within bounds.

use std::thread;

use cel::{common::ast::IdedExpr, parser::Parser};

use super::error::Refusal;

/// Ample for anything that a person writes, and it bounds the parser's time.
pub(super) const MAX_SOURCE_BYTES: usize = 8 * 1024;

/// Bounds the recursion of parsing, compiling and evaluating.
pub(super) const MAX_NESTING: u16 = 96;

/// The parser's frames are large, so it gets a stack of its own. Only what it touches is resident.
const PARSER_STACK_BYTES: usize = 64 << 20;

pub(super) fn parse(source: &str) -> Result<IdedExpr, Refusal> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(Refusal::TooLong);
    }
    thread::scope(|scope| {
        let parser = thread::Builder::new()
            .stack_size(PARSER_STACK_BYTES)
            .spawn_scoped(scope, || parse_on_this_thread(source))
            .map_err(Refusal::NoThread)?;
        parser.join().unwrap_or(Err(Refusal::Unparsable))
    })
}

fn parse_on_this_thread(source: &str) -> Result<IdedExpr, Refusal> {
    let parser = Parser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(MAX_NESTING);
    let errors = match parser.parse(source) {
        Ok(syntax) => return Ok(syntax),
        Err(failure) => failure.errors,
    };
    // Later errors mostly follow from the first.
    let first = errors.first().ok_or(Refusal::Unparsable)?;
    let (_line, column) = first.pos;
    Err(Refusal::Syntax {
        column,
        reason: without_expected_tokens(&first.msg).to_owned(),
    })
}

/// The parser's message goes on to list every token that could have stood there, which helps nobody.
fn without_expected_tokens(message: &str) -> &str {
    match message.split_once(" expecting ") {
        Some((start, _)) => start,
        None => message,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_syntax_error_does_not_list_the_expected_tokens() {
        let message = parse("1 +").unwrap_err().to_string();
        assert!(message.ends_with("'<EOF>'"), "{message}");
    }
}
