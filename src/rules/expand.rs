//! Flattens nested rules and named sets into one list of rules for each scope.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{
    ListKey, NamedFunctions, Rule, RuleMapping, Sides, Transform,
    plan::Plan,
    read,
    sets::{Params, Set, Sets},
    syntax,
};
use crate::{
    json::{Pattern, Segment},
    problem::{Position, Problem},
    yaml::Tree,
};

/// Sets that use sets can multiply.
const MAX_EXPANDED_NODES: usize = 200_000;
const MAX_DEPTH: usize = 64;

/// Where in a spoke's rules the expansion stands.
#[derive(Clone, Default)]
pub(super) struct Site {
    scope: usize,
    /// What the paths of rules start with, within the scope.
    prefix: Sides<Pattern>,
    /// Where the scope lies in the object, if that is known.
    root: Sides<Option<Pattern>>,
    pub(super) params: Arc<Value>,
    /// The sets being expanded, each with the number of steps that had been taken when it began.
    open: Vec<(String, Sides<usize>)>,
    /// The steps taken into the object by enclosing scopes.
    outer_steps: Sides<usize>,
    depth: usize,
}

pub(super) struct Expander<'a> {
    sets: &'a Sets<'a>,
    pub(super) functions: &'a NamedFunctions,
    pub(super) problems: &'a mut Vec<Problem>,
    scopes: Vec<Vec<Arc<Rule>>>,
    /// The scope of each set that uses itself, by its name and parameters.
    recursive: HashMap<String, usize>,
    dropped: Sides<Vec<(Pattern, Position)>>,
    list_keys: Sides<Vec<ListKey>>,
    pub(super) reads_siblings: bool,
    pub(super) has_changed_since_first_release: bool,
    pub(super) may_be_slow: bool,
    nodes: usize,
}

pub(super) fn spoke(
    tree: &Tree,
    sets: &Sets<'_>,
    functions: &NamedFunctions,
    problems: &mut Vec<Problem>,
) -> RuleMapping {
    let mut expander = Expander::new(sets, functions, problems);
    let root = Sides {
        spoke: Some(Pattern::default()),
        hub: Some(Pattern::default()),
    };
    expander.rules(
        tree.get("rules"),
        &Site {
            root,
            ..Site::default()
        },
    );
    expander.finish()
}

/// A set that nothing uses yet gets its mistakes reported too, unless it needs parameters.
pub(super) fn check_unused(
    sets: &Sets<'_>,
    functions: &NamedFunctions,
    problems: &mut Vec<Problem>,
) {
    for set in sets.0.values().filter(|set| !set.used.get()) {
        if let Some(params) = set.bind(&set.entry.value, &mut Vec::new()) {
            let mut expander = Expander::new(sets, functions, problems);
            expander.set(set, &params, Site::default());
            expander.finish();
        }
    }
}

impl Site {
    fn steps(&self) -> Sides<usize> {
        self.outer_steps
            .zip(&self.prefix, |outer, prefix| outer + prefix.0.len())
    }

    fn inside(&self, paths: &Sides<Pattern>) -> Self {
        Self {
            prefix: self.prefix.zip(paths, Pattern::join),
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    /// The same place, with the sides that `keep` rejects no longer known to a schema.
    pub(super) fn known(&self, keep: Sides<bool>) -> Self {
        Self {
            root: self
                .root
                .zip(&keep, |root, keep| root.clone().filter(|_| *keep)),
            ..self.clone()
        }
    }
}

impl<'a> Expander<'a> {
    fn new(
        sets: &'a Sets<'a>,
        functions: &'a NamedFunctions,
        problems: &'a mut Vec<Problem>,
    ) -> Self {
        Self {
            sets,
            functions,
            problems,
            scopes: vec![Vec::new()],
            recursive: HashMap::new(),
            dropped: Sides::default(),
            list_keys: Sides::default(),
            reads_siblings: false,
            has_changed_since_first_release: false,
            may_be_slow: false,
            nodes: 0,
        }
    }

    fn finish(self) -> RuleMapping {
        let plans = self
            .scopes
            .iter()
            .map(|rules| Plan::pair(rules, self.problems))
            .collect();
        let rules = self.scopes.concat();
        let mut constants = Sides::<Vec<Pattern>>::default();
        for rule in &rules {
            if matches!(
                rule.transform,
                Transform::Constant(_) | Transform::Computed(_)
            ) {
                constants.spoke.extend_from_slice(&rule.whole.spoke);
                constants.hub.extend_from_slice(&rule.whole.hub);
            }
        }
        RuleMapping {
            plans,
            rules,
            constants,
            list_keys: self.list_keys,
            has_changed_since_first_release: self.has_changed_since_first_release,
            dropped: self.dropped,
            reads_siblings: self.reads_siblings,
            may_be_slow: self.may_be_slow,
        }
    }

    pub(super) fn refuse<T>(&mut self, tree: &Tree, message: &str, help: &str) -> Option<T> {
        self.problems.push(tree.problem(message).with_help(help));
        None
    }

    fn rules(&mut self, list: Option<&Tree>, site: &Site) {
        for tree in list.and_then(Tree::items).unwrap_or_default() {
            // An unknown field has been reported, and would only cause more messages here.
            let known = |name: &str| syntax::RULE.keys.iter().any(|key| key.name == name);
            if tree
                .entries()
                .unwrap_or_default()
                .iter()
                .all(|entry| known(&entry.key))
            {
                self.rule(tree, site);
            }
        }
    }

    fn rule(&mut self, tree: &Tree, site: &Site) -> Option<()> {
        let has = |names: &[&str]| names.iter().any(|name| tree.get(name).is_some());
        if has(&["at"]) && has(&["spoke", "hub"]) {
            return self.refuse(
                tree,
                "`at` stands for both `spoke` and `hub`",
                "write either `at`, or `spoke` and `hub`",
            );
        }
        let [spoke, hub] =
            ["spoke", "hub"].map(|side| self.paths(tree.get(side).or(tree.get("at"))));
        let paths = Sides {
            spoke: spoke?,
            hub: hub?,
        };
        let (nests, converts) = (has(&["rules", "use"]), has(&["as", "whenAbsent"]));
        let one_sided = ["value", "cel", "drop"]
            .iter()
            .filter(|name| tree.get(name).is_some())
            .count();
        if has(&["with"]) && !has(&["use"]) {
            return self.refuse(tree, "`with` gives parameters to a set", "add `use`");
        }
        if has(&["key"]) {
            self.list_key(tree, &paths, site)?;
            // Under `spoke` and `hub` the list also moves. Under one path, the key may be all there is.
            let moves = has(&["spoke"]) && has(&["hub"]);
            if !moves && !nests && !converts && one_sided == 0 {
                return Some(());
            }
        }
        match (&paths.spoke[..], &paths.hub[..]) {
            _ if one_sided > 1 || (one_sided == 1 && (nests || converts)) => self.refuse(
                tree,
                "`value`, `cel` and `drop` each stand alone with a path",
                "write separate rules",
            ),
            ([_, ..], _) | (_, [_, ..]) if has(&["drop"]) => self.drop(tree, &paths, site),
            ([_], []) | ([], [_]) if one_sided == 1 => self.constant(tree, paths, site),
            _ if one_sided == 1 => self.refuse(
                tree,
                "`value` and `cel` are for one path that only one version has",
                "to convert a value, write `as: {cel: {toHub: ..., toSpoke: ...}}`",
            ),
            ([], []) if nests && !converts => self.nested(tree, &site.inside(&Sides::default())),
            ([], _) | (_, []) => self.refuse(
                tree,
                "a rule needs both `spoke` and `hub`, or `at`",
                "a field that only one version has needs no rule: it is kept in an annotation",
            ),
            _ if nests && has(&["as"]) => self.refuse(
                tree,
                "a rule has either `as` or nested rules",
                "nest them in the conversion: `as: [json, {rules: [...]}]`",
            ),
            ([_, _, ..], _) | (_, [_, _, ..]) if !has(&["as"]) => self.refuse(
                tree,
                "several paths form a list, which needs a conversion",
                "add `as`, such as `{split: ':'}` or `coalesce`",
            ),
            _ if has(&["at"]) && !nests && !converts => self.refuse(
                tree,
                "this rule does nothing",
                "a field that no rule names is copied",
            ),
            _ => self.pair(tree, paths, site, nests),
        }
    }

    fn paths(&mut self, tree: Option<&Tree>) -> Option<Vec<Pattern>> {
        let paths = tree
            .map_or(&[][..], Tree::one_or_more)
            .iter()
            .map(|path| read::path(path, self.problems));
        paths.collect::<Vec<_>>().into_iter().collect()
    }

    fn pair(
        &mut self,
        tree: &Tree,
        paths: Sides<Vec<Pattern>>,
        site: &Site,
        nests: bool,
    ) -> Option<()> {
        let inner = site.inside(&paths.map(|paths| paths[0].clone()));
        if nests {
            self.nested(tree, &inner);
        }
        let transform = match tree.get("as") {
            Some(steps) => {
                self.transform(steps, &inner.known(paths.map(|paths| paths.len() == 1)))?
            }
            None if tree.get("at").is_some() && tree.get("whenAbsent").is_none() => return Some(()),
            None => Transform::Same,
        };
        self.add(tree, &paths, transform, site)
    }

    fn constant(&mut self, tree: &Tree, paths: Sides<Vec<Pattern>>, site: &Site) -> Option<()> {
        let path = paths.spoke.first().or(paths.hub.first())?;
        if path.0.last().is_none_or(|last| last.name().is_none())
            || path.wildcards().next().is_some()
        {
            return self.refuse(
                tree,
                "a constant's path is made of field names",
                "nest it under a rule for the items: `{at: 'list[]', rules: [...]}`",
            );
        }
        let transform = match tree.get("cel") {
            Some(source) => Transform::Computed(self.expression(source, site)?),
            None => Transform::Constant(tree.get("value")?.to_value()),
        };
        self.add(tree, &paths, transform, site)
    }

    fn drop(&mut self, tree: &Tree, paths: &Sides<Vec<Pattern>>, site: &Site) -> Option<()> {
        let whole = self.locate(tree, paths, site)?;
        let all = || whole.spoke.iter().chain(&whole.hub);
        if all().count() < paths.spoke.len() + paths.hub.len() {
            let help = "drop the field that holds all of it";
            return self.refuse(
                tree,
                "`drop` cannot be used in a set that uses itself, or inside a conversion",
                help,
            );
        }
        if all().any(|path| !matches!(path.0.last(), Some(Segment::Field(_)))) {
            return self.refuse(
                tree,
                "`drop` names a field",
                "leave out the `[]` or `*` at the end",
            );
        }
        if tree.get("drop")?.to_value() == true {
            let located = |path: Pattern| (path, tree.position.clone());
            self.dropped
                .spoke
                .extend(whole.spoke.into_iter().map(located));
            self.dropped.hub.extend(whole.hub.into_iter().map(located));
        }
        Some(())
    }

    fn list_key(&mut self, tree: &Tree, paths: &Sides<Vec<Pattern>>, site: &Site) -> Option<()> {
        let count = paths.spoke.len() + paths.hub.len();
        if count == 0 || paths.spoke.len() > 1 || paths.hub.len() > 1 {
            let help = "name it with `at`, `spoke` or `hub`: `{at: spec.steps, key: id}`";
            return self.refuse(tree, "`key` is for one list", help);
        }
        let whole = self.locate(tree, paths, site)?;
        if whole.spoke.len() + whole.hub.len() < count {
            let message = "`key` cannot be used in a set that uses itself, or inside a conversion";
            return self.refuse(
                tree,
                message,
                "state it for the list's whole path, in a rule of its own",
            );
        }
        let fields = self.paths(tree.get("key"))?;
        if let Err(mistake) = ListKey::check_fields(&fields) {
            return self.refuse(
                tree,
                &mistake.to_string(),
                "write `key: id`, or `key: [port, protocol]`",
            );
        }
        let sides = [
            (whole.spoke, &mut self.list_keys.spoke),
            (whole.hub, &mut self.list_keys.hub),
        ];
        for (lists, stated) in sides {
            for list in lists {
                stated.push(ListKey::new(
                    list,
                    fields.clone(),
                    Some(tree.position.clone()),
                ));
            }
        }
        Some(())
    }

    /// The paths from the root of the object, on the sides where that is known.
    fn locate(
        &mut self,
        tree: &Tree,
        paths: &Sides<Vec<Pattern>>,
        site: &Site,
    ) -> Option<Sides<Vec<Pattern>>> {
        let start = site.root.zip(&site.prefix, |root, prefix| {
            root.as_ref().map(|root| root.join(prefix))
        });
        let whole = start.zip(paths, |start, paths| {
            start
                .iter()
                .flat_map(|start| paths.iter().map(|path| start.join(path)))
                .collect::<Vec<_>>()
        });
        match whole
            .spoke
            .iter()
            .chain(&whole.hub)
            .find_map(|path| Some((path, read::reserved(path)?)))
        {
            Some((path, reason)) => {
                self.refuse(tree, &format!("a rule cannot name `{path}`"), reason)
            }
            None => Some(whole),
        }
    }

    fn add(
        &mut self,
        tree: &Tree,
        paths: &Sides<Vec<Pattern>>,
        transform: Transform,
        site: &Site,
    ) -> Option<()> {
        let absent = |side: &str| tree.at(&["whenAbsent", side]).map(Tree::to_value);
        let rule = Rule {
            whole: self.locate(tree, paths, site)?,
            paths: site.prefix.zip(paths, |prefix, paths| {
                paths.iter().map(|path| prefix.join(path)).collect()
            }),
            within: site.prefix.clone(),
            transform,
            when_absent: Sides {
                spoke: absent("spoke"),
                hub: absent("hub"),
            },
            is_parent: tree.get("rules").or(tree.get("use")).is_some(),
            position: tree.position.clone(),
        };
        self.scopes[site.scope].push(Arc::new(rule));
        Some(())
    }

    /// Rules that get a value of their own to work on, not a prefix.
    pub(super) fn scope(&mut self, tree: &Tree, site: &Site) -> usize {
        let site = self.open_scope(site);
        self.nested(tree, &site);
        site.scope
    }

    fn open_scope(&mut self, site: &Site) -> Site {
        self.scopes.push(Vec::new());
        Site {
            scope: self.scopes.len() - 1,
            prefix: Sides::default(),
            root: site.root.zip(&site.prefix, |root, prefix| {
                root.as_ref().map(|root| root.join(prefix))
            }),
            outer_steps: site.steps(),
            ..site.clone()
        }
    }

    fn nested(&mut self, tree: &Tree, site: &Site) -> Option<()> {
        if site.depth > MAX_DEPTH || self.nodes > MAX_EXPANDED_NODES {
            self.nodes = usize::MAX / 2;
            return self.refuse(
                tree,
                "these rules expand too far",
                "rules and sets nest at most 64 deep, and expand to 200,000 values",
            );
        }
        self.rules(tree.get("rules"), site);
        let (sets, mut declared, mut all_found) = (self.sets, Vec::new(), true);
        for name in tree.get("use").map_or(&[][..], Tree::one_or_more) {
            let set = sets.find(name, self.problems);
            all_found &= set.is_some();
            declared.extend(
                set.into_iter()
                    .flat_map(Set::params)
                    .map(|param| param.key.as_str()),
            );
            if let Some((set, params)) =
                set.and_then(|set| Some((set, set.bind(tree, self.problems)?)))
            {
                self.use_set(tree, set, &params, site);
            }
        }
        for given in tree.get("with").and_then(Tree::entries).unwrap_or_default() {
            if all_found && !declared.contains(&given.key.as_str()) {
                let problem =
                    Problem::new(format!("unknown parameter `{}`", given.key)).at(&given.position);
                self.problems
                    .push(problem.suggest(&given.key, declared.iter().copied()));
            }
        }
        Some(())
    }

    fn use_set(&mut self, tree: &Tree, set: &Set<'_>, params: &Params, site: &Site) -> Option<()> {
        let Some((_, began)) = site.open.iter().rfind(|(name, _)| *name == set.entry.key) else {
            return self.set(set, params, site.clone());
        };
        let steps = site.steps();
        if steps.spoke == began.spoke || steps.hub == began.hub {
            let message = format!(
                "the set `{}` uses itself without going deeper",
                set.entry.key
            );
            return self.refuse(
                tree,
                &message,
                "use it under a path in both versions: `{at: 'children[]', use: ...}`",
            );
        }
        let key = format!("{} {}", set.entry.key, values(params));
        if !self.recursive.contains_key(&key) {
            let inner = self.open_scope(&site.known(Sides::default()));
            self.recursive.insert(key.clone(), inner.scope);
            self.set(set, params, inner);
        }
        let here = Sides {
            spoke: vec![Pattern::default()],
            hub: vec![Pattern::default()],
        };
        self.add(tree, &here, Transform::Scope(self.recursive[&key]), site)
    }

    fn set(&mut self, set: &Set<'_>, params: &Params, mut site: Site) -> Option<()> {
        let rules = set.instantiate(params, self.problems)?;
        self.nodes += rules.count();
        site.open.push((set.entry.key.clone(), site.steps()));
        site.params = Arc::new(values(params));
        self.rules(Some(&rules), &site);
        Some(())
    }
}

fn values(params: &Params) -> Value {
    params
        .iter()
        .map(|(name, value)| (name.clone(), value.to_value()))
        .collect()
}
