//! What one object may cost.
//!
//! Anyone who can write an object can write its annotations, and every replica converts every
//! stored object when it starts. So each kind of work has an allowance that grows with the object's
//! size, up to a ceiling. Work past it is not done: a value then stays in its annotation.
//!
//! There are two limits. A [`Budget`] depends only on the object, so every replica gives the same
//! result. The [`Pace`] never changes a result: it only decides which thread does the work.

use std::cell::Cell;

use crate::json::{Node, Step};

/// The memory that an edit takes without its path, with the copies that a search makes of it.
const EDIT_WEIGHT: usize = 256;

/// Compressed, an edit takes at least a byte. This allows each such edit a path of twenty steps.
const WEIGHT_PER_BYTE: usize = 1024;

/// Enough for the 100,000 short edits that fit in the 4 MiB to which annotations may inflate.
const MAX_WEIGHT: usize = 48 << 20;

/// Halving finds about thirty stale values among a thousand in this many trials.
const USUAL_TRIALS: usize = 512;

/// Converting this many bytes takes a few tenths of a second.
const MAX_TRIAL_BYTES: usize = 16 << 20;

/// Even the largest object gets one trial for each pass of the search, and one for each item.
const FEWEST_TRIALS: usize = 16;

/// A conversion costs about as much as this many bytes before it reads the first.
const TRIAL_OVERHEAD: usize = 128;

/// A list is hashed once for itself and once for each list around it, and containers open to this
/// depth.
const MAX_LIST_NESTING: usize = 256;

/// What a conversion in a hurry may work through: a millisecond or two.
const HURRIED_BYTES: usize = 256 << 10;

/// Whether a conversion may take its time.
///
/// A connection's thread serves other reviews too, so it converts in a hurry. If that falls short,
/// the result is thrown away, and another thread starts again at leisure.
pub(crate) struct Pace {
    /// The bytes that may still be worked through. `None` at leisure.
    left: Cell<Option<usize>>,
    fell_short: Cell<bool>,
}

impl Pace {
    pub(crate) fn leisurely() -> Self {
        Self {
            left: Cell::new(None),
            fell_short: Cell::new(false),
        }
    }

    pub(crate) fn hurried() -> Self {
        Self {
            left: Cell::new(Some(HURRIED_BYTES)),
            fell_short: Cell::new(false),
        }
    }

    pub(crate) fn is_hurried(&self) -> bool {
        self.left.get().is_some()
    }

    /// Whether some work was left out for lack of time, which makes the result worthless.
    pub(crate) fn fell_short(&self) -> bool {
        self.fell_short.get()
    }

    /// Takes the time to work through this many bytes. After one `false`, every answer is `false`.
    pub(super) fn allows(&self, bytes: usize) -> bool {
        let Some(left) = self.left.get() else {
            return true;
        };
        self.left.set(Some(left.saturating_sub(bytes)));
        self.fell_short.set(self.fell_short.get() || bytes > left);
        !self.fell_short.get()
    }

    /// Whether there is time for work whose cost is not known beforehand.
    pub(super) fn allows_slow_work(&self) -> bool {
        self.allows(usize::MAX)
    }
}

/// The allowance for one kind of work on one object, in bytes.
pub(super) struct Budget<'a> {
    left: Cell<usize>,
    pace: &'a Pace,
}

impl<'a> Budget<'a> {
    /// For the edits that are made of `size` bytes, by their [`weight`].
    pub(super) fn for_edits(size: usize, pace: &'a Pace) -> Self {
        Self::new(max_weight(size), pace)
    }

    /// For trial conversions of an object of this size, or of its parts.
    pub(super) fn for_trials(size: usize, pace: &'a Pace) -> Self {
        let one = size.saturating_add(TRIAL_OVERHEAD);
        let usual = one.saturating_mul(USUAL_TRIALS).min(MAX_TRIAL_BYTES);
        Self::new(usual.max(one.saturating_mul(FEWEST_TRIALS)), pace)
    }

    /// For hashing the lists of an object of this size.
    pub(super) fn for_lists(size: usize, pace: &'a Pace) -> Self {
        Self::new(size.saturating_mul(MAX_LIST_NESTING), pace)
    }

    fn new(bytes: usize, pace: &'a Pace) -> Self {
        Self {
            left: Cell::new(bytes),
            pace,
        }
    }

    pub(super) fn pace(&self) -> &'a Pace {
        self.pace
    }

    /// `false` if there is not that much left. The budget is then spent for good, so that nothing
    /// more need even be measured.
    pub(super) fn spend(&self, bytes: usize) -> bool {
        let Some(left) = self.left.get().checked_sub(bytes) else {
            self.left.set(0);
            return false;
        };
        self.left.set(left);
        self.pace.allows(bytes)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.left.get() == 0 || self.pace.fell_short()
    }

    /// Pays for going through a value once.
    pub(super) fn spend_on(&self, value: &Node) -> bool {
        !self.is_spent() && self.spend(value.approximate_size())
    }

    /// Pays for one conversion of this object.
    pub(super) fn spend_trial_on(&self, object: &Node) -> bool {
        !self.is_spent() && self.spend_trial(object.approximate_size())
    }

    /// Pays for one conversion of this many bytes.
    pub(super) fn spend_trial(&self, bytes: usize) -> bool {
        self.spend(bytes.saturating_add(TRIAL_OVERHEAD))
    }
}

/// What the edits that are made of `size` bytes may weigh together.
pub(super) fn max_weight(size: usize) -> usize {
    size.saturating_mul(WEIGHT_PER_BYTE).min(MAX_WEIGHT)
}

/// The cost of holding, comparing and spelling an edit with this path.
pub(super) fn weight(path: &[Step]) -> usize {
    EDIT_WEIGHT + path.iter().map(step_weight).sum::<usize>()
}

/// The share of one step in the [`weight`] of a path.
pub(super) fn step_weight(step: &Step) -> usize {
    match step {
        Step::Field(text) | Step::Item(text) => size_of::<Step>() + text.raw_bytes().len(),
        Step::Index(_) => size_of::<Step>(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{Converter, Rules, engine::Report};

    /// Whether a hurried write of a v2 object with these annotations falls short.
    fn falls_short(converter: &Converter, spec: Value, annotations: Value) -> bool {
        let metadata = json!({"annotations": annotations});
        let object = json!({"apiVersion": "example.com/v2", "kind": "Thing", "metadata": metadata, "spec": spec});
        let route = converter.routes().next().unwrap();
        let pace = Pace::hurried();
        _ = route.convert_at(
            &pace,
            &Node::from(&object),
            "example.com/v1",
            &mut Report::default(),
        );
        pace.fell_short()
    }

    #[test]
    fn only_an_ordinary_object_is_converted_in_a_hurry() {
        let rules = Rules::from_yaml(include_str!(
            "../../../testdata/golden/annotations-format-1.yaml"
        ));
        let converter = Converter::builder().rules(rules.unwrap()).build().unwrap();
        let spelling = json!({"v1.thing.hubspoke.dev/spec.timeout": r#"{"v":1,"value":"90s"}"#});
        assert!(!falls_short(&converter, json!({"seconds": 5}), spelling));

        let compressed = json!({"v1.thing.hubspoke.dev/spec.own": r#"{"v":1,"deflate":"AwA="}"#});
        assert!(falls_short(&converter, json!({}), compressed));

        let parts = [r#"{"path":[],"absent":true,"for":"0"}"#; 300].join(",");
        let hashes =
            json!({"v1.thing.hubspoke.dev/spec.steps": format!(r#"{{"v":1,"parts":[{parts}]}}"#)});
        assert!(falls_short(
            &converter,
            json!({"steps": vec![json!({"run": "a"}); 1000]}),
            hashes
        ));
    }
}
