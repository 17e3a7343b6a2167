//! Accepts connections, and stops without failing a request.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    http::{HeaderValue, Request, header},
    response::Response,
};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
};
use tokio_rustls::TlsAcceptor;

use super::lanes::Lanes;
use crate::throttle::warn_rarely;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The API server closes an idle connection after 90 seconds, and must be the one to do it: a
/// request that meets a closing connection fails and is not retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// Bounds a connection's buffer, and so the size of its headers.
const BUFFER_BYTES: usize = 64 * 1024;

/// rustls asks for 4 KiB at a time. This makes a whole TLS record one system call.
const RECORD_BYTES: usize = 17 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Stage {
    Serving,
    /// Unready, but still accepting. Answers close their connection.
    Draining,
    /// Only finishing what is in flight.
    Closing,
}

/// Answers every request of a listener.
pub(crate) trait Routes:
    Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
    + Clone
    + Send
    + 'static
{
}

impl<T> Routes for T where
    T: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + 'static
{
}

/// Returns once the stage is `Closing` and the last connection has ended.
pub(crate) async fn serve(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: impl Routes,
    lanes: Lanes,
    most: u32,
    mut stage: watch::Receiver<Stage>,
) {
    let connections = Arc::new(Semaphore::new(most as usize));
    loop {
        // At the limit, new connections wait in the kernel's queue.
        let accepting = async {
            (
                Arc::clone(&connections).acquire_owned().await,
                listener.accept().await,
            )
        };
        let (permit, accepted) = tokio::select! {
            biased;
            next = accepting => next,
            () = closing(&mut stage) => break,
        };
        match accepted.and_then(|(stream, _)| stream.into_std()) {
            Ok(stream) => {
                let connection = open(stream, tls.clone(), routes.clone(), stage.clone());
                lanes.spawn(async move { (connection.await, permit) });
            }
            Err(error) => {
                warn_rarely!((), %error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        }
        if *stage.borrow() == Stage::Closing {
            break;
        }
    }
    drop(listener);
    _ = connections.acquire_many(most).await;
}

async fn closing(stage: &mut watch::Receiver<Stage>) {
    _ = stage.wait_for(|stage| *stage == Stage::Closing).await;
}

async fn open(
    stream: std::net::TcpStream,
    tls: Option<TlsAcceptor>,
    routes: impl Routes,
    stage: watch::Receiver<Stage>,
) {
    let stream = match TcpStream::from_std(stream) {
        Ok(stream) => stream,
        Err(error) => return warn_rarely!((), %error, "cannot accept a connection"),
    };
    _ = stream.set_nodelay(true);
    // A client that stops reading must not hold its answer's memory for ever.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_secs(30)));
    let Some(tls) = tls else {
        return exchange(stream, routes, stage).await;
    };
    match tokio::time::timeout(
        HANDSHAKE_TIMEOUT,
        tls.accept(BufReader::with_capacity(RECORD_BYTES, stream)),
    )
    .await
    {
        Ok(Ok(stream)) => exchange(stream, routes, stage).await,
        // Probes of the port connect and leave.
        Ok(Err(error)) if error.kind() != std::io::ErrorKind::InvalidData => {}
        Ok(Err(error)) => warn_rarely!(error.to_string(), %error, "a TLS handshake failed"),
        Err(_) => warn_rarely!((), "a TLS handshake took more than 10 seconds"),
    }
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: impl Routes,
    mut stage: watch::Receiver<Stage>,
) {
    let seen = stage.clone();
    let service = service_fn(move |request| {
        let (answering, draining) = (routes.call(request), *seen.borrow() != Stage::Serving);
        async move {
            let mut response = answering.await;
            if let (Ok(response), true) = (&mut response, draining) {
                response
                    .headers_mut()
                    .insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            response
        }
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(BUFFER_BYTES)
        .auto_date_header(false);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = closing(&mut stage) => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
