//! An object's declared fields.

use std::sync::Arc;

use super::Schema;

/// Sorted by name. Pruning looks up every field of every object, and a scan that compares lengths
/// first beats a tree at the sizes that schemas have.
#[derive(Debug, Default)]
pub(crate) struct Properties(Vec<(Arc<str>, Schema)>);

impl Properties {
    #[inline]
    pub(crate) fn get_key_value(&self, name: &str) -> Option<&(Arc<str>, Schema)> {
        if self.0.len() <= 48 {
            return self.0.iter().find(|(own, _)| **own == *name);
        }
        self.0.binary_search_by(|(own, _)| (**own).cmp(name)).ok().map(|at| &self.0[at])
    }

    #[inline]
    pub(crate) fn get(&self, name: &str) -> Option<&Schema> {
        self.get_key_value(name).map(|(_, schema)| schema)
    }

    pub(crate) fn contains_key(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Arc<str>, &Schema)> {
        self.0.iter().map(|(name, schema)| (name, schema))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Arc<str>> {
        self.iter().map(|(name, _)| name)
    }

    pub(super) fn insert(&mut self, name: Arc<str>, schema: Schema) {
        match self.0.binary_search_by(|(own, _)| own.cmp(&name)) {
            Ok(at) => self.0[at].1 = schema,
            Err(at) => self.0.insert(at, (name, schema)),
        }
    }
}

impl FromIterator<(Arc<str>, Schema)> for Properties {
    fn from_iter<I: IntoIterator<Item = (Arc<str>, Schema)>>(fields: I) -> Self {
        let mut fields: Vec<_> = fields.into_iter().collect();
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.shrink_to_fit();
        Self(fields)
    }
}
