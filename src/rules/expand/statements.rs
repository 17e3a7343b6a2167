//! Reads `drop` and `key`, which tell the engine how to keep hidden fields.
//!
//! The engine sees whole objects and no scopes, so both need a path from the root of the object.

use super::{Expander, Paths, Site};
use crate::{json::Segment, rules::ListKey, yaml::Tree};

impl Expander<'_> {
    pub(super) fn drop(&mut self, tree: &Tree, paths: &Paths, site: &Site) -> Option<()> {
        let whole = self.locate(tree, paths, site)?;
        if whole.item_count() < paths.item_count() {
            return self.refuse(
                tree,
                "`drop` cannot be used in a set that uses itself, or inside a conversion",
                "drop the field that holds all of it",
            );
        }
        for path in whole.all_items() {
            if !matches!(path.0.last(), Some(Segment::Field(_))) {
                let help = "leave out the `[]` or `*` at the end";
                return self.refuse(tree, "`drop` names a field", help);
            }
        }

        if tree.get("drop")?.to_value() == true {
            for path in whole.spoke {
                self.dropped.spoke.push((path, tree.position.clone()));
            }
            for path in whole.hub {
                self.dropped.hub.push((path, tree.position.clone()));
            }
        }
        Some(())
    }

    pub(super) fn list_key(&mut self, tree: &Tree, paths: &Paths, site: &Site) -> Option<()> {
        if paths.item_count() == 0 || paths.spoke.len() > 1 || paths.hub.len() > 1 {
            let help = "name it with `at`, `spoke` or `hub`: `{at: spec.steps, key: id}`";
            return self.refuse(tree, "`key` is for one list", help);
        }
        let lists = self.locate(tree, paths, site)?;
        if lists.item_count() < paths.item_count() {
            return self.refuse(
                tree,
                "`key` cannot be used in a set that uses itself, or inside a conversion",
                "state it for the list's whole path, in a rule of its own",
            );
        }

        let fields = self.paths(tree.get("key"))?;
        if let Err(mistake) = ListKey::check_fields(&fields) {
            let help = "write `key: id`, or `key: [port, protocol]`";
            return self.refuse(tree, &mistake.to_string(), help);
        }

        let key_of = |list| ListKey::new(list, fields.clone(), Some(tree.position.clone()));
        for list in lists.spoke {
            self.list_keys.spoke.push(key_of(list));
        }
        for list in lists.hub {
            self.list_keys.hub.push(key_of(list));
        }
        Some(())
    }
}
