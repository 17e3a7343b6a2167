use fastrand::Rng;
use serde_json::{Value, json};

use super::Node;

fn written(node: &Node) -> String {
    let mut text = String::new();
    node.write(&mut text);
    text
}

fn some_value(rng: &mut Rng, depth: usize) -> Value {
    let text = |rng: &mut Rng| -> String {
        (0..rng.usize(..40))
            .map(|_| {
                rng.choice([
                    'a', 'b', 'c', 'é', '😀', '"', '\\', '\n', '\u{1f}', '\u{7f}',
                ])
                .unwrap()
            })
            .collect()
    };
    match rng.u8(..if depth == 0 { 4 } else { 8 }) {
        0 => rng
            .choice([json!(null), json!(true), json!(false), json!(-1.5e-7)])
            .unwrap(),
        1 => rng.i64(..).into(),
        2 | 3 => text(rng).into(),
        4 | 5 => (0..rng.usize(..4))
            .map(|_| some_value(rng, depth - 1))
            .collect(),
        6 => (0..rng.usize(..4))
            .map(|_| (text(rng), some_value(rng, depth - 1)))
            .collect(),
        _ => (0..rng.usize(..40)).fold(some_value(rng, 0), |inner, _| {
            if rng.bool() {
                json!([inner])
            } else {
                json!({"a": inner})
            }
        }),
    }
}

#[test]
fn any_text_means_what_it_means_to_serde_json_however_deep_it_is_opened() {
    let mut counts = [0, 0];
    for seed in 0..4000 {
        let mut rng = Rng::with_seed(seed);
        let value = (0..rng.usize(..40)).fold(
            some_value(&mut rng, 3),
            |inner, _| json!([{"metadata": inner}]),
        );
        let mut text: Vec<char> = if rng.bool() {
            format!("{value:#}")
        } else {
            value.to_string()
        }
        .chars()
        .collect();
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..text.len());
            text[at] = rng
                .choice("{}[]\",:\\u0-.e \0".chars().collect::<Vec<_>>())
                .unwrap();
        }
        let text: String = text.into_iter().collect();
        let expected = serde_json::from_str::<Value>(&text);
        if expected.as_ref().is_err_and(|error| {
            ["range", "recursion"]
                .iter()
                .any(|limit| error.to_string().contains(limit))
        }) {
            continue;
        }
        counts[usize::from(expected.is_ok())] += 1;
        for levels in [0, 3, 200] {
            let node = Node::parse(text.clone(), levels).ok();
            assert_eq!(
                node.as_ref().map(Node::to_value).as_ref(),
                expected.as_ref().ok(),
                "{text}"
            );
            for rewritten in node.iter().flat_map(|node| [written(node), node.compact()]) {
                assert_eq!(
                    &serde_json::from_str::<Value>(&rewritten).unwrap(),
                    expected.as_ref().unwrap()
                );
            }
        }
    }
    assert!(counts.iter().all(|count| *count > 1000), "{counts:?}");
}

#[test]
fn half_a_surrogate_pair_reads_as_it_does_in_go() {
    let node = Node::parse(r#""\ud83d\ude00 \ud800 \udc00\u0041""#.to_owned(), 0).unwrap();
    assert_eq!(node.as_str(), Some("😀 \u{fffd} \u{fffd}A"));
}

#[test]
fn what_is_too_deep_to_open_is_carried_as_text() {
    let nested = |depth: usize, inner: &str| {
        format!(
            "{}{inner}{}",
            "[{\"a\":".repeat(depth / 2),
            "}]".repeat(depth / 2)
        )
    };
    let [one, other] = ["1", "2"].map(|inner| Node::parse(nested(10_000, inner), 8).unwrap());
    assert!(one.compact() == nested(10_000, "1") && one != other);
    // Where the text begins depends on how deep the value lies in its document.
    let moved = Node::parse(format!("[{}]", nested(9_000, "1")), 8)
        .unwrap()
        .items()
        .unwrap()[0]
        .clone();
    let unmoved = Node::parse(nested(9_000, "1"), 0).unwrap();
    assert!(moved == unmoved && moved.fingerprint() == unmoved.fingerprint());
    assert!(
        Node::parse(nested(10_000, "[]"), 8)
            .unwrap_err()
            .to_string()
            .contains("10,000 levels")
    );
}
