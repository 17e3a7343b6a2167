//! A made-up object for a user to try a server with.

use super::{
    Subject,
    generate::{FIXED_SEED, Generator, Style},
};
use crate::{converter::Converter, engine::Route, json::Node};

/// An object with every field of `version`, of the kind that `route` converts.
pub(crate) fn example(converter: &Converter, route: &Route, version: &str) -> Option<Node> {
    let subject = Subject::all(converter).find(|subject| std::ptr::eq(subject.route, route))?;
    let version = route.version(version).ok()?;
    Some(Generator::new(subject, FIXED_SEED).object(version, Style::Full))
}
