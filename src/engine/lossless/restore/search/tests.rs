//! For each pass, a write that it alone decides.

use serde_json::{Value, json};

use super::{passes::Pass, *};
use crate::{
    Converter, Rules,
    engine::lossless::{Pace, budget::Budget, decode_all, without_kept},
    yaml::{self, Dialect},
};

/// The rules from v1 to v2, and the properties of `spec` in each, all in YAML.
fn things(rules: &str, v1: &str, v2: &str) -> Converter {
    let parse = |text: &str| yaml::value(text, Dialect::Kubectl).unwrap();
    let version = |name: &str, properties: &str| {
        let spec = json!({"type": "object", "properties": parse(properties)});
        json!({"name": name, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}})
    };
    let metadata = json!({"name": "things.example.com"});
    let versions = [version("v1", v1), version("v2", v2)];
    let crd = json!({"metadata": metadata, "spec": {"group": "example.com", "names": {"kind": "Thing"}, "versions": versions}});
    let spec = json!({"hub": "v2", "spokes": {"v1": {"rules": parse(rules)}}});
    let document = json!({"apiVersion": "hubspoke.dev/v1", "kind": "Conversion", "metadata": metadata, "spec": spec});
    let rules = Rules::from_yaml(&document.to_string()).unwrap();
    Converter::builder().rules(rules).crd(crd).build().unwrap()
}

/// What v2 shows of a v1 object with this spec.
fn shown(converter: &Converter, spec: Value) -> Value {
    let object =
        json!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {}, "spec": spec});
    converter.convert(&object, "example.com/v2").unwrap()
}

/// Writes `spec` over a v2 object, and gives the verdicts before the pass and after it.
fn around(
    pass: Pass,
    converter: &Converter,
    mut object: Value,
    spec: Value,
) -> [Vec<Restoration>; 2] {
    object["spec"] = spec;
    let object = Node::from(&object);
    let records = decode_all(&object)
        .into_iter()
        .map(|(.., record)| record.unwrap());
    let mut edits: Vec<Edit> = records.flat_map(|record| record.edits).collect();
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    let edits: Vec<&Edit> = edits.iter().collect();

    let hop = converter.routes().next().unwrap().hops("v2", "v1").unwrap()[0];
    let sent = without_kept(&object, None);
    let converted = hop.there(&sent).unwrap();
    let views = Views::new(hop, &sent, &converted);
    let pace = Pace::leisurely();
    let budget = Budget::for_trials(1000, &pace);
    let context = TrialContext {
        hop,
        sent: &sent,
        converted: &converted,
        trial_size: 1000,
        budget: &budget,
    };
    let mut search = Search::new(context, &edits, hop.back(&converted).unwrap());
    for earlier in PASSES.into_iter().take_while(|earlier| *earlier != pass) {
        search.run(earlier, &views).unwrap();
    }
    let before = search.verdicts.clone();
    search.run(pass, &views).unwrap();
    [before, search.verdicts]
}

use Restoration::{Restored, Stale, Undecided};

const DURATION: &str = "[{at: spec.wait, as: durationSeconds}]";

#[test]
fn all_are_restored_beside_a_spelling_of_the_writers() {
    let rules = "[{at: spec.wait, as: {reverse: durationSeconds}}]";
    let converter = things(
        rules,
        "{wait: {type: integer}, own: {type: string}}",
        "{wait: {type: string}}",
    );
    let object = shown(&converter, json!({"own": "x"}));
    let verdicts = around(Pass::All, &converter, object, json!({"wait": "90s"}));
    assert_eq!(verdicts, [[Undecided], [Restored]]);
}

#[test]
fn an_item_alone_shows_which_of_its_values_is_stale() {
    let map = |fields: &str| {
        format!(
            "{{all: {{type: object, additionalProperties: {{type: object, properties: {fields}}}}}}}"
        )
    };
    let converter = things(
        "[{at: 'spec.all.*', rules: [{spoke: [a, b], hub: c, as: coalesce}]}]",
        &map("{a: {type: string}, b: {type: string}}"),
        &map("{c: {type: string}}"),
    );
    let both = json!({"a": "1", "b": "2"});
    let object = shown(&converter, json!({"all": {"p": both, "q": both}}));
    let verdicts = around(
        Pass::EachItemAlone,
        &converter,
        object,
        json!({"all": {"p": {"c": "1"}, "q": {}}}),
    );
    assert_eq!(verdicts, [[Undecided, Undecided], [Undecided, Stale]]);
}

#[test]
fn halving_finds_the_one_stale_value() {
    let converter = things(
        DURATION,
        "{wait: {type: string}, own: {type: string}}",
        "{wait: {type: integer}}",
    );
    let object = shown(&converter, json!({"own": "x", "wait": "90s"}));
    let verdicts = around(Pass::AlongPaths, &converter, object, json!({"wait": 5}));
    assert_eq!(verdicts, [[Undecided, Undecided], [Restored, Stale]]);
}

#[test]
fn a_zero_or_a_default_gives_way_to_a_hidden_value_and_nothing_else_does() {
    let converter = things(
        DURATION,
        "{wait: {type: string}}",
        "{wait: {type: integer, default: 30}}",
    );
    for (written, expected) in [(0, Restored), (30, Restored), (5, Stale)] {
        let object = shown(&converter, json!({"wait": "Never"}));
        let verdicts = around(
            Pass::OverPassingValues,
            &converter,
            object,
            json!({"wait": written}),
        );
        assert_eq!(verdicts, [[Stale], [expected]], "{written}");
    }
}

#[test]
fn a_value_that_has_gained_a_place_fills_it_unless_the_writer_has() {
    let [v1, v2] = ["{zone: {type: string}}", "{region: {type: string}}"];
    let improved = things("[{spoke: spec.zone, hub: spec.region}]", v1, v2);
    for (written, expected) in [(json!({}), Restored), (json!({"region": "b"}), Stale)] {
        let object = shown(&things("[]", v1, v2), json!({"zone": "a"}));
        assert_eq!(
            around(Pass::NewlyPlaced, &improved, object, written),
            [[Stale], [expected]]
        );
    }
}

#[test]
fn a_dropped_zero_takes_its_spelling_along_but_not_a_value_that_was_rounded_to_it() {
    let converter = things(
        DURATION,
        "{wait: {type: string}}",
        "{wait: {type: integer}}",
    );
    for (kept, expected) in [("500ms", Restored), ("0m", Stale)] {
        let object = shown(&converter, json!({"wait": kept}));
        assert_eq!(
            around(Pass::UnderPassingChanges, &converter, object, json!({})),
            [[Stale], [expected]]
        );
    }
}

#[test]
fn a_parent_comes_back_although_it_shows_a_constant() {
    let converter = things(
        "[{at: spec.a, as: {reverse: stringNumber}}, {hub: spec.kind, value: usual}]",
        "{a: {type: integer}, own: {type: string}}",
        "{a: {type: string}, kind: {type: string}}",
    );
    let object = shown(&converter, json!({"a": 1, "own": "x"}));
    let verdicts = around(
        Pass::WithParents,
        &converter,
        object,
        json!({"a": "no number", "kind": "other"}),
    );
    assert_eq!(verdicts, [[Stale], [Restored]]);
}

#[test]
fn a_text_is_judged_as_the_release_that_kept_it_read_it() {
    let converter = things(
        "[{at: spec.text, as: yaml}]",
        "{text: {type: string}}",
        "{text: {x-kubernetes-preserve-unknown-fields: true}}",
    );
    let mut object = shown(&converter, json!({}));
    object["metadata"]["annotations"] =
        json!({"v1.thing.hubspoke.dev/spec.text": r#"{"v":1,"value":"country: NO"}"#});
    for (stored, expected) in [(false, Restored), (true, Stale)] {
        let verdicts = around(
            Pass::AsFirstReleased,
            &converter,
            object.clone(),
            json!({"text": {"country": stored}}),
        );
        assert_eq!(verdicts, [[Stale], [expected]]);
    }
}

#[test]
fn values_that_hide_each_other_come_back_together() {
    let converter = things(
        "[{spoke: [spec.repository, spec.tag], hub: spec.image, as: {reverse: {split: ':'}}}, {at: spec.s, as: durationSeconds}]",
        "{repository: {type: string}, s: {type: string}, tag: {type: string}}",
        "{image: {type: string}, s: {type: integer}}",
    );
    let object = shown(
        &converter,
        json!({"repository": "app", "s": "90s", "tag": "sha256:1f"}),
    );
    let verdicts = around(Pass::Parted, &converter, object, json!({"s": 5}));
    assert_eq!(
        verdicts,
        [[Stale, Stale, Restored], [Restored, Stale, Restored]]
    );
}

#[test]
fn a_hidden_item_that_would_show_at_its_position_goes_to_the_front() {
    let item = "{type: object, properties: {name: {type: string}, value: {type: string}}}";
    let converter = things(
        "[{at: spec.args, as: {listMap: {key: name, value: value}}}]",
        &format!(
            "{{args: {{type: array, items: {item}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name, value]}}}}"
        ),
        "{args: {type: object, additionalProperties: {type: string}}}",
    );
    let args = [("a", "1"), ("b", "1"), ("b", "2")]
        .map(|(name, value)| json!({"name": name, "value": value}));
    for (written, expected) in [(json!({"b": "2"}), Restored), (json!({"a": "1"}), Stale)] {
        let object = shown(&converter, json!({"args": args}));
        assert_eq!(
            around(
                Pass::AtTheFront,
                &converter,
                object,
                json!({"args": written})
            ),
            [[Stale], [expected]]
        );
    }
}

#[test]
fn an_unconvertible_value_comes_back_although_a_constant_then_goes() {
    let converter = things(
        "[{spoke: spec.old, hub: spec.new, rules: [{at: wait, as: durationSeconds}, {hub: kind, value: usual}]}]",
        "{old: {type: object, properties: {wait: {type: string}}}}",
        "{new: {type: object, properties: {wait: {type: integer}, kind: {type: string}}}}",
    );
    let object = shown(&converter, json!({"old": {"wait": "Never"}}));
    let verdicts = around(
        Pass::WithoutParents,
        &converter,
        object,
        json!({"new": {"kind": "other"}}),
    );
    assert_eq!(verdicts, [[Stale], [Restored]]);
}

#[test]
fn a_value_that_stands_for_an_empty_struct_is_no_constant() {
    let converter = things(
        "[{at: spec.tls, as: {cel: {toHub: 'has(self.disabled) ? optional.none() : optional.of(true)', toSpoke: '{}'}}}]",
        "{tls: {type: object, properties: {disabled: {type: boolean}}}}",
        "{tls: {type: boolean}}",
    );
    let object = shown(&converter, json!({"tls": {"disabled": true}}));
    let verdicts = around(
        Pass::WithoutParents,
        &converter,
        object,
        json!({"tls": true}),
    );
    assert_eq!(verdicts, [[Stale], [Stale]]);
}
