//! Each row of "Limits and sizing" in `docs/operations.md`. A server's peak memory is held to a cap,
//! and every read gives up after 90 seconds. The timeouts are in `abandoned`.

use std::{net::TcpStream, thread};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{http::Connection, process::*, served::*, things::*, *};

fn with_steps(step: Value, count: usize) -> Value {
    thing("v2", "t", json!({"steps": vec![step; count]}))
}

/// An annotation that holds `value`, compressed.
fn deflated(value: Value) -> Value {
    let record = json!({"v": 1, "value": value, "noPlace": true});
    let bytes = miniz_oxide::deflate::compress_to_vec(record.to_string().as_bytes(), 9);
    json!({"v": 1, "deflate": BASE64_STANDARD.encode(bytes)})
        .to_string()
        .into()
}

fn admission(object: &str) -> String {
    let request = json!({"uid": "u", "operation": "CREATE", "object": "OBJECT"});
    let review =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    review.to_string().replace("\"OBJECT\"", object)
}

#[test]
fn a_body_past_its_limit_is_refused() {
    let fixture = Fixture::start(&RULES);
    let mut connection = fixture.connect();
    let head = format!(
        "POST /convert HTTP/1.1\r\nHost: a\r\nContent-Length: {}\r\n\r\n",
        256 * MIB + 1
    );
    connection.write(&head).unwrap();
    assert_eq!(connection.response().unwrap().status, 413);

    for (object, limit) in [
        (format!("{{\"a\":\"{}\"}}", "x".repeat(8 * MIB)), "8 MiB"),
        (
            format!("{{\"a\":[{}1]}}", "1,".repeat(1_000_000)),
            "a million values",
        ),
    ] {
        let mut connection = fixture.connect();
        let refusal = connection.request("POST", "/hubspoke-guard/mutate", "", &admission(&object));
        let refusal = refusal.unwrap();
        assert!(
            refusal.status == 400 && refusal.body.contains(limit),
            "{refusal:?}"
        );
    }
    fixture.stayed_under(LITTLE);
}

#[test]
fn twenty_dear_reviews_at_once_take_the_memory_of_about_one() {
    let fixture = Fixture::start(&["-c", THINGS]);
    let dear = review(&[with_steps(json!({"user": 1}), 127_000)], "v1");
    assert!(dear.len() > 1_390_000);
    thread::scope(|scope| {
        let all: Vec<_> = (0..20)
            .map(|_| scope.spawn(|| fixture.convert(&dear).status))
            .collect();
        let batch = review(&vec![thing("v1", "t", json!({"size": 1})); 2], "v2");
        assert_eq!(fixture.convert(&batch).status, 200);
        let statuses: Vec<u16> = all.into_iter().map(|one| one.join().unwrap()).collect();
        assert!(
            statuses.contains(&200) && statuses.iter().all(|status| matches!(status, 200 | 429))
        );
    });
    fixture.stayed_under(320 * MIB);
}

#[test]
fn small_reviews_that_inflate_take_turns_too() {
    let fixture = Fixture::start(&["-c", THINGS]);
    let mut bomb = thing("v1", "t", json!({}));
    bomb["metadata"]["annotations"]["v2.thing.hubspoke.dev/spec.steps"] =
        deflated(vec![json!({}); 200_000].into());
    let plain = review(&[bomb], "v2");
    for body in [plain.replace("deflate", "\\u0064eflate"), plain] {
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert!(matches!(fixture.convert(&body).status, 200 | 429)));
            }
        });
    }
    fixture.stayed_under(200 * MIB);
}

#[test]
fn stalled_uploads_make_room_oldest_first() {
    let fixture = Fixture::start(&[RULES[0], RULES[1], "--max-in-flight=16Mi"]);
    let padded = |size: usize| small() + &" ".repeat(size - small().len());
    let mut stalled: Vec<Connection> = (0..64).map(|_| fixture.announce(MIB / 4)).collect();

    assert_eq!(fixture.convert(&small()).status, 200);
    let evicted = stalled[0].response().unwrap();
    assert!(evicted.status == 429 && evicted.head.contains("retry-after: 1"));
    stalled[1].write(&padded(MIB / 4)).unwrap();
    assert_eq!(stalled[1].response().unwrap().status, 200);

    wait_for("room for a large review", || {
        fixture.convert(&padded(4 * MIB)).status == 200
    });
    fixture.stayed_under(LITTLE);
}

#[test]
fn silent_connections_make_room_and_proven_ones_stay() {
    let fixture = Fixture::start(&RULES);
    let mut proven = fixture.connect();
    assert_eq!(
        proven
            .request("POST", "/convert", "", &small())
            .unwrap()
            .status,
        200
    );
    let mut unfinished = fixture.announce(100);
    let silent: Vec<Connection> = (0..520).map(|_| fixture.connect()).collect();
    assert_eq!(fixture.convert(&small()).status, 200);
    assert!(unfinished.response().is_err());
    assert_eq!(
        proven
            .request("POST", "/convert", "", &small())
            .unwrap()
            .status,
        200
    );
    drop(silent);

    let health = &fixture.server.health;
    let _silent: Vec<TcpStream> = (0..270)
        .map(|_| TcpStream::connect(health).unwrap())
        .collect();
    assert_eq!(http::get(health, "/healthz").unwrap().status, 200);
    fixture.stayed_under(LITTLE + 512 * MIB / 8);
}

#[test]
fn nesting_an_object_and_an_answer_past_their_limits_are_refused() {
    let fixture = Fixture::start(&RULES);
    let nested = |levels: usize| {
        let value = "[".repeat(levels) + &"]".repeat(levels);
        fixture
            .convert(&small().replace("\"keep\"", &format!("\"deep\":{value},\"keep\"")))
            .status
    };
    assert_eq!([9_990, 10_001, 1_000_000].map(nested), [200, 400, 400]);

    let large = object("Backup", "v1", "b", json!({"volume": "x".repeat(4 * MIB)}));
    contains(
        &fixture.convert(&review(&[large], "v2")).body,
        &["Failure", "larger than 4 MiB"],
    );

    let mut growing = object("Backup", "v1", "b", json!({}));
    growing["metadata"]["annotations"]["v2.backup.hubspoke.dev/spec.volume"] =
        deflated("x".repeat(MIB).into());
    let answer = fixture.convert(&review(&vec![growing; 500], "v2"));
    assert!(
        answer.body.contains("more than twice the review"),
        "{:.300}",
        answer.body
    );
    fixture.stayed_under(2 * LITTLE);
}

#[test]
fn headers_are_held_to_64_kib() {
    let fixture = Fixture::start(&RULES);
    let status = |size: usize| {
        let header = format!("X-Large: {}\r\n", "x".repeat(size));
        let response = fixture
            .connect()
            .request("POST", "/convert", &header, &small());
        response.ok().map(|response| response.status)
    };
    assert_eq!(status(63 << 10), Some(200));
    // The connection may close before its answer is read.
    for size in [64 << 10, 100 << 10, MIB] {
        assert!(matches!(status(size), Some(431) | None), "{size}");
    }
    fixture.stayed_under(LITTLE);
}

#[test]
fn managed_fields_with_a_long_key_above_many_leaves_are_not_spelled_out() {
    let fixture = Fixture::start(&["-c", THINGS]);
    let leaves: Value = (0..10_000)
        .map(|leaf| (format!("f:{leaf}"), json!({})))
        .collect();
    let fields = json!({"f:spec": {format!("f:{}", "k".repeat(100_000)): leaves}});
    let mut sent = thing("v1", "t", json!({}));
    sent["metadata"]["managedFields"] =
        json!([{"manager": "m", "apiVersion": "example.com/v1", "fieldsV1": fields}]);
    let mut stored = sent.clone();
    stored["metadata"]["annotations"][ZONE_KEY] = r#"{"v":1,"value":"z"}"#.into();
    let update = admission(&format!("{sent},\"oldObject\":{stored}")).replace("CREATE", "UPDATE");
    let answer = fixture
        .connect()
        .request("POST", "/hubspoke-guard/mutate", "", &update);
    contains(&answer.unwrap().body, &["hubspoke undid"]);
    fixture.stayed_under(LITTLE);
}
