//! The passes of a search, each with the write that it is there for.
//!
//! The first three apply the law as it stands, and decide nearly every write. The others are second
//! chances. Each knows one way in which a value fails a trial although the writer has not
//! overridden it, and tries the edits that fit that description again, with that cause taken away.
//!
//! | Pass | In | Is for | Tries |
//! |---|---|---|---|
//! | `All` | [`strict`] | a write that the round trip respells | all edits at once |
//! | `EachItemAlone` | [`strict`] | stale values in thousands of items | each item in isolation |
//! | `AlongPaths` | [`strict`] | a few stale values among many | halves |
//! | `OverPassingValues` | [`passing`] | a zero or default that was added in a hidden value's place | against a baseline without it |
//! | `NewlyPlaced` | [`older`] | a value that the rules have since given a place | letting it show in blanks |
//! | `UnderPassingChanges` | [`passing`] | a zero that was dropped, or an amount respelled | letting that be undone |
//! | `WithParents` | [`parents`] | a constant that comes with the value's struct | against a baseline with the struct |
//! | `WithoutParents` | [`parents`] | a constant that goes with it | against a baseline without the struct |
//! | `AtTheFront` | [`siblings`] | a hidden item that would show at its position | another position |
//! | `AsFirstReleased` | [`older`] | a value that release 0.1 kept | that release's reading of the rules |
//! | `Parted` | [`siblings`] | values that only hide each other | them together again |
//!
//! Each is explained at the method that it runs, and has a test beside [`Search`]. In the examples,
//! `kept` is in the annotations, `sent` is the write, `shown` is what the writer's version shows
//! with the kept value restored, and `baseline` what it shows without.

mod older;
mod parents;
mod passing;
mod siblings;
mod strict;

use super::Search;
use crate::engine::{MapError, lossless::identity::Views};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pass {
    All,
    EachItemAlone,
    AlongPaths,
    OverPassingValues,
    NewlyPlaced,
    UnderPassingChanges,
    WithParents,
    WithoutParents,
    AtTheFront,
    AsFirstReleased,
    Parted,
}

/// The last can use up the budget on values that are stale after all, so nothing comes after it.
pub(super) const PASSES: [Pass; 11] = [
    Pass::All,
    Pass::EachItemAlone,
    Pass::AlongPaths,
    Pass::OverPassingValues,
    Pass::NewlyPlaced,
    Pass::UnderPassingChanges,
    Pass::WithParents,
    Pass::WithoutParents,
    Pass::AtTheFront,
    Pass::AsFirstReleased,
    Pass::Parted,
];

impl Search<'_> {
    pub(super) fn run(&mut self, pass: Pass, views: &Views<'_>) -> Result<(), MapError> {
        match pass {
            Pass::All => self.restore_all(),
            Pass::EachItemAlone => self.set_aside_what_shows_in_its_item(),
            Pass::AlongPaths => self.restore_along_paths(),
            Pass::OverPassingValues => self.restore_over_passing_values(views),
            Pass::NewlyPlaced => self.restore_newly_placed(),
            Pass::UnderPassingChanges => self.restore_under_passing_changes(),
            Pass::WithParents => self.restore_with_parents(),
            Pass::WithoutParents => self.restore_without_parents(),
            Pass::AtTheFront => self.restore_at_the_front(),
            Pass::AsFirstReleased => self.restore_as_first_released()?,
            Pass::Parted => self.restore_parted(),
        }
        // This undoes a rebase. And what one pass has tolerated is not held against the next.
        self.baseline = self.restored.round_trip.clone();
        Ok(())
    }
}
