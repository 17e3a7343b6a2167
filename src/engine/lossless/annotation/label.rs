//! The label on an object that was served without its kept values, since they did not fit.
//!
//! Converting such an object back would delete those values, so the label makes the engine refuse
//! it.

use super::DOMAIN;
use crate::{
    engine::metadata,
    json::{Node, Text},
};

/// It is a label because the annotations may have no room left.
pub(crate) const OVERFLOW_LABEL: &str = "hubspoke.dev/overflow";

pub(crate) fn is_marked(object: &Node) -> bool {
    let Some(labels) = object.at(&["metadata", "labels"]) else {
        return false;
    };
    // Searching the text first spares nearly every object from having its labels parsed.
    labels.may_mention(DOMAIN) && labels.get(OVERFLOW_LABEL).is_some()
}

pub(crate) fn mark(object: &mut Node) {
    let path = ["metadata", "labels", OVERFLOW_LABEL].map(Text::from);
    object.set_at(&path, Node::string("true"));
}

pub(crate) fn unmark(object: &mut Node) {
    let mut labels = metadata::entries(object, "labels").to_vec();
    labels.retain(|(key, _)| key.as_str() != OVERFLOW_LABEL);
    metadata::set_entries(object, "labels", labels);
}
