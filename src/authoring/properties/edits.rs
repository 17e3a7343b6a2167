//! Laws of objects that a client of another version edits.

use super::{field, holds};
use crate::{
    authoring::{
        check::laws::{Law, Test},
        generate::{Generator, Style},
    },
    engine::trace::with,
    json::Node,
};

#[test]
fn an_edit_wins() {
    holds(Style::Valid, |trip, object, case| {
        match trip.some_edit(object, &mut Generator::new(trip.subject, case)) {
            Some(edit) => trip.edit_wins(object, &edit),
            None => Ok(Test::Skipped),
        }
    })
    .expect_tested(70);
}

#[test]
fn an_edit_leaves_unrelated_hidden_fields_in_place() {
    holds(Style::Valid, |trip, object, _| {
        let object = trip.from.without_dropped(object);
        let shown = trip.go(&with_anchor(&object, "old"), trip.to)?;
        let stored = trip.go(&with_anchor(&shown, "new"), trip.from)?;
        trip.same(Law::EditWins, &with_anchor(&object, "new"), &stored)
    })
    .expect_tested(100);
}

#[test]
fn gos_zero_values_and_spellings_remove_no_hidden_field() {
    holds(Style::Valid, |trip, object, case| {
        trip.passing_is_no_edit(object, case)
    })
    .expect_tested(70);
}

#[test]
fn the_defaults_of_three_versions_remove_no_hidden_field() {
    holds(Style::Valid, |trip, object, case| {
        trip.defaults_are_no_edit(object, case)
    })
    .expect_tested(20);
}

#[test]
fn hidden_fields_stay_with_their_items_through_edits_inserts_removals_and_moves() {
    holds(Style::Valid, |trip, object, case| {
        trip.hidden_fields_stay_with_items(object, case)
    })
    .expect_tested(5);
}

/// Sets the one field that every version has and no rule touches.
fn with_anchor(object: &Node, text: &str) -> Node {
    let anchor = field(&["spec", "anchor"]);
    with(object, &anchor, Some(Node::string(text)))
}
