//! A server of Backups, without a cluster.

use serde_json::json;

use super::{http::Connection, install::serve_by_url, process::*, *};

pub(crate) const MIB: usize = 1 << 20;

/// An idle server of a debug build takes about half of this.
pub(crate) const LITTLE: usize = 64 * MIB;

pub(crate) struct Fixture {
    pub(crate) server: Server,
    pub(crate) certificate: String,
    pub(crate) folder: Folder,
}

impl Fixture {
    pub(crate) fn start(flags: &[&str]) -> Self {
        let folder = Folder::new();
        let (server, _, certificate) = serve_by_url(
            hubspoke(&[&["serve", "-c", "examples/quickstart/crd.yaml"], flags].concat()),
            &folder,
        );
        Self {
            server,
            certificate,
            folder,
        }
    }

    pub(crate) fn connect(&self) -> Connection {
        Connection::open(
            &self.server.address,
            Some((
                &self.certificate,
                self.server.address.split(':').next().unwrap(),
            )),
        )
        .unwrap()
    }

    pub(crate) fn convert(&self, body: &str) -> http::Response {
        self.connect()
            .request("POST", "/convert?timeout=30s", "", body)
            .unwrap()
    }

    #[track_caller]
    pub(crate) fn stayed_under(&self, cap: usize) {
        let peak = self.server.process.memory("VmHWM");
        assert!(peak < cap, "{} MiB", peak / MIB);
    }

    /// A connection that has announced a body, and has been told to send it.
    pub(crate) fn announce(&self, length: usize) -> Connection {
        let mut connection = self.connect();
        let head = format!(
            "POST /convert HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
        );
        connection.write(&head).unwrap();
        assert_eq!(connection.response().unwrap().status, 100);
        connection
    }
}

pub(crate) const RULES: [&str; 2] = ["-c", "examples/quickstart/conversion.yaml"];

pub(crate) fn small() -> String {
    review(&[object("Backup", "v1", "b", json!({"keep": 1}))], "v2")
}
