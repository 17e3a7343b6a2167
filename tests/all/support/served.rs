//! A server of Backups, without a cluster.

use serde_json::json;

use super::{http::Connection, install::serve_by_url, process::*, *};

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
}

pub(crate) const RULES: [&str; 2] = ["-c", "examples/quickstart/conversion.yaml"];

pub(crate) fn small() -> String {
    review(&[object("Backup", "v1", "b", json!({"keep": 1}))], "v2")
}
