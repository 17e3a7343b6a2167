//! Connections that a client abandons at each step.
//!
//! The test sleeps for two minutes. Its name sorts first, so that the others run meanwhile.

use std::{
    io::Read,
    net::TcpStream,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::support::{process::wait_for, served::*, *};

#[test]
fn every_wait_for_a_client_ends() {
    let fixture = Fixture::start(&RULES);
    let mut idle = fixture.connect();
    assert_eq!(
        idle.request("POST", "/convert", "", &small())
            .unwrap()
            .status,
        200
    );
    let idle_since = Instant::now();
    let mut no_handshake = TcpStream::connect(&fixture.server.address).unwrap();
    no_handshake
        .set_read_timeout(Some(Duration::from_secs(90)))
        .unwrap();
    let mut no_body = fixture.announce(100);

    let one = object("Backup", "v1", "b", json!({"volume": "x".repeat(MIB)}));
    let large = review(&vec![one; 30], "v2");
    let mut unread = fixture.announce(large.len());
    unread.write(&large).unwrap();

    assert_eq!(no_handshake.read(&mut [0]).unwrap(), 0);
    assert_eq!(no_body.response().unwrap().status, 408);
    // A batch needs the whole workroom, so it passes only when the unread answer is gone.
    wait_for("the unread answer to go", || {
        fixture.convert(&large).status == 200
    });
    wait_for("the idle connection to close", || {
        let ending = idle.response().unwrap_err().kind();
        !matches!(
            ending,
            std::io::ErrorKind::WouldBlock | std::io::ErrorKind::TimedOut
        )
    });
    assert!(
        idle_since.elapsed() > Duration::from_secs(90),
        "the API server must close first"
    );
    fixture.stayed_under(4 * LITTLE);
}
