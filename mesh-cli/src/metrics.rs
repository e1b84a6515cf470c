//! Counters over HTTP, in Prometheus's text format.

use std::net::SocketAddr;
use std::{io, thread};

use anyhow::{Context, Result, anyhow};
use tiny_http::{Header, Method, Response, Server};

const PORT: u16 = 9778;

/// A name, a line of help, and a value. One whose name ends in `_total` is a counter, and any other a gauge.
pub type Metric = (&'static str, &'static str, u64);

pub struct Endpoint(Server);

impl Endpoint {
    pub fn bind(text: &str) -> Result<Endpoint> {
        let address = crate::address::local_on(text, PORT)?;
        let server = Server::http(address).map_err(|error| anyhow!(error));
        server.map(Endpoint).with_context(|| format!("cannot serve --metrics on {address}"))
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.0.server_addr().to_ip()
    }

    /// Answers `GET /metrics` with what `read` gives, each name after `prefix`, for as long as `work` takes.
    pub fn serve_during<T>(
        &self,
        prefix: &str,
        read: impl Fn() -> io::Result<Vec<Metric>> + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        thread::scope(|scope| {
            scope.spawn(move || {
                for request in self.0.incoming_requests() {
                    let is_ours = *request.method() == Method::Get
                        && request.url().split('?').next() == Some("/metrics");
                    let response = match is_ours.then(&read) {
                        Some(Ok(metrics)) => Response::from_string(exposition(prefix, &metrics)),
                        Some(Err(error)) => Response::from_string(error.to_string()).with_status_code(500),
                        None => Response::from_string("the counters are at /metrics\n").with_status_code(404),
                    };
                    let kind = Header::from_bytes("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
                    // A scraper that has gone asks again.
                    let _ = request.respond(response.with_header(kind.expect("the header is ASCII")));
                }
            });
            let result = work();
            self.0.unblock();
            result
        })
    }
}

fn exposition(prefix: &str, metrics: &[Metric]) -> String {
    let lines = |(name, help, value): &Metric| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# HELP {prefix}_{name} {help}\n# TYPE {prefix}_{name} {kind}\n{prefix}_{name} {value}\n")
    };
    metrics.iter().map(lines).collect()
}
