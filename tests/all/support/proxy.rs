//! Stands in for kube-proxy.

use std::{
    io,
    net::{Shutdown, TcpListener, TcpStream},
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use super::http;

/// Spreads new connections over the replicas that were ready at any time in the last second.
pub(crate) fn proxy(address: &str, hosts: &[String], goes_on: &(dyn Fn() -> bool + Sync)) {
    let listener = TcpListener::bind(address).unwrap();
    listener.set_nonblocking(true).unwrap();
    let mut ready_at = vec![None::<Instant>; hosts.len()];
    let mut probed = Instant::now();
    let mut turn = 0;
    while goes_on() {
        if probed.elapsed() > Duration::from_millis(100) {
            probed = Instant::now();
            for (host, ready_at) in hosts.iter().zip(&mut ready_at) {
                if http::get(&format!("{host}:8081"), "/readyz")
                    .is_ok_and(|probe| probe.status == 200)
                {
                    *ready_at = Some(Instant::now());
                }
            }
        }
        let Ok((client, _)) = listener.accept() else {
            sleep(Duration::from_millis(2));
            continue;
        };
        let ready: Vec<_> = hosts
            .iter()
            .zip(&ready_at)
            .filter(|(_, at)| at.is_some_and(|at| at.elapsed() < Duration::from_secs(1)))
            .collect();
        turn += 1;
        let Some(Ok(server)) = ready
            .get(turn % ready.len().max(1))
            .map(|(host, _)| TcpStream::connect(format!("{host}:9443")))
        else {
            continue;
        };
        for (mut from, mut to) in [
            (client.try_clone().unwrap(), server.try_clone().unwrap()),
            (server, client),
        ] {
            to.set_nodelay(true).unwrap();
            thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
        }
    }
}

/// Ends the loops of a test, also if it fails.
pub(crate) struct Stop<'a>(pub(crate) &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(false, SeqCst);
    }
}
