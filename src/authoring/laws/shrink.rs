//! The search for the smallest object that breaks a law.

use crate::{
    engine::trace::{is_identity, with},
    json::{Node, Path},
};

/// Each converts the object several times.
const MAX_SHRINK_TRIALS: usize = 3000;

/// Takes out of an object whatever `still_breaks` does not need.
pub(crate) fn shrink(mut object: Node, still_breaks: impl Fn(&Node) -> bool) -> Node {
    let (mut pending, mut trials) = (vec![Path::new()], 0);
    while let Some(path) = pending.pop().filter(|_| trials < MAX_SHRINK_TRIALS) {
        let is_fixed = path.is_empty()
            || (is_identity(&path)
                && !(path.len() == 2
                    && matches!(&path[1], step if step.is_field("labels") || step.is_field("annotations"))));
        if !is_fixed {
            trials += 1;
            let smaller = with(&object, &path, None);
            if still_breaks(&smaller) {
                object = smaller;
                continue;
            }
        }
        // Later items come off the stack first, so removing one leaves the others' positions alone.
        let here = object.find(&path).cloned().unwrap_or_default();
        pending.extend(
            here.children()
                .map(|(step, _)| [&path[..], &[step]].concat()),
        );
    }
    object
}
