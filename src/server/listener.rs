//! Accepts connections, and stops without failing a request.
//!
//! The API server retries no conversion whose connection broke. So a server goes through the
//! [`Stage`]s: it first asks each client to close, by a header on an answer, and only later closes
//! what is still open. An error in accepting is logged and survived.

use std::{cell::Cell, convert::Infallible, time::Duration};

use axum::{
    http::{HeaderValue, Request, StatusCode, header},
    response::{IntoResponse, Response},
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
    sync::watch,
};
use tokio_rustls::TlsAcceptor;

use super::{
    lanes::Lanes,
    seats::{Proof, Seats},
};
use crate::throttle::warn_rarely;

/// As long as the API server waits for one.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The API server closes an idle connection after 90 seconds, and must be the one to do it: a
/// request that meets a closing connection fails and is not retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// A client that stops reading must not hold its answer's memory for ever. The API server has given
/// up by then.
#[cfg(target_os = "linux")]
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

/// Out of file descriptors, accepting fails at once and would spin.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// The request line and the headers. The API server's take a few hundred bytes.
const MAX_HEAD_BYTES: usize = 64 * 1024;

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

/// What is served, and how.
pub(crate) struct Port<R> {
    pub(crate) routes: R,
    /// Without it, each connection closes after one answer. A probe needs no more.
    pub(crate) tls: Option<TlsAcceptor>,
    pub(crate) lanes: Lanes,
    pub(crate) max_connections: u32,
}

/// Returns once the stage is `Closing` and the last connection has ended.
pub(crate) async fn serve(
    listener: TcpListener,
    port: Port<impl Routes>,
    mut stage: watch::Receiver<Stage>,
) {
    let mut seats = Seats::new(port.max_connections);
    loop {
        // While one connection waits for a seat, the rest wait in the kernel's queue.
        let accepting = async {
            let (stream, _) = listener.accept().await?;
            Ok::<_, std::io::Error>((stream.into_std()?, seats.take().await))
        };
        let accepted = tokio::select! {
            biased;
            next = accepting => next,
            () = closing(&mut stage) => break,
        };
        match accepted {
            Ok((stream, seat)) => {
                let service = service(port.routes.clone(), seat.proof.clone(), stage.clone());
                let connection = open(stream, port.tls.clone(), service, stage.clone());
                port.lanes.spawn(async move {
                    tokio::select! {
                        biased;
                        () = connection => {}
                        () = seat.evicted() => warn_rarely!((), "closed a silent connection to make room"),
                    }
                });
            }
            Err(error) => {
                warn_rarely!((), %error, "cannot accept a connection");
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            }
        }
        if *stage.borrow() == Stage::Closing {
            break;
        }
    }
    drop(listener);
    seats.all_free().await;
}

/// The routes, with what depends on the connection.
fn service(routes: impl Routes, proof: Proof, stage: watch::Receiver<Stage>) -> impl Routes {
    let is_unproven = Cell::new(true);
    service_fn(move |mut request: Request<Incoming>| {
        is_unproven.set(is_unproven.get() && proof.is_needed());
        if is_unproven.get() {
            request.extensions_mut().insert(proof.clone());
        }
        let answering = (head_size(&request) <= MAX_HEAD_BYTES).then(|| routes.call(request));
        let must_close = answering.is_none() || *stage.borrow() != Stage::Serving;
        async move {
            let mut response = match answering {
                Some(answering) => answering.await?,
                None => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE.into_response(),
            };
            if must_close {
                let close = HeaderValue::from_static("close");
                response.headers_mut().insert(header::CONNECTION, close);
            }
            Ok(response)
        }
    })
}

/// hyper checks its buffer only between reads, and so lets up to twice the limit through.
fn head_size(request: &Request<Incoming>) -> usize {
    let target = request.uri().path_and_query();
    let mut size = target.map_or(0, |target| target.as_str().len());
    for (name, value) in request.headers() {
        size += name.as_str().len() + ": \r\n".len() + value.len();
    }
    size
}

async fn closing(stage: &mut watch::Receiver<Stage>) {
    _ = stage.wait_for(|stage| *stage == Stage::Closing).await;
}

/// Serves one connection, on the lane that it was given to.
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
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(WRITE_TIMEOUT));
    let mut builder = http1::Builder::new();
    let Some(tls) = tls else {
        builder.keep_alive(false);
        return exchange(stream, routes, builder, stage).await;
    };
    let handshake = tls.accept(BufReader::with_capacity(RECORD_BYTES, stream));
    match tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await {
        Ok(Ok(stream)) => exchange(stream, routes, builder, stage).await,
        // Probes of the port connect and leave.
        Ok(Err(error)) if error.kind() != std::io::ErrorKind::InvalidData => {}
        Ok(Err(error)) => warn_rarely!(error.to_string(), %error, "a TLS handshake failed"),
        Err(_) => warn_rarely!((), "a TLS handshake took more than 10 seconds"),
    }
}

/// Answers requests until the client leaves, or the server closes and the last answer is written.
async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: impl Routes,
    mut builder: http1::Builder,
    mut stage: watch::Receiver<Stage>,
) {
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(MAX_HEAD_BYTES)
        .auto_date_header(false);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = closing(&mut stage) => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}
