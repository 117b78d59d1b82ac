//! The server behind `--listen`.

use std::io::Cursor;
use std::sync::{Arc, Mutex};

use tiny_http::{Header, Method, Request, Response, Server};

use crate::cli::shared::{now, remark};
use crate::table::Watcher;
use crate::table::parallel::lock;
use crate::{Error, Result};

/// So that a scraper that stalls does not keep out the others.
const THREADS: usize = 4;

/// What `/metrics` shows.
#[derive(Clone)]
pub(super) struct Page(Arc<Mutex<Arc<[u8]>>>);

impl Page {
    pub(super) fn serve(address: &str, first: String) -> Result<Self> {
        let port = address.strip_prefix(':').unwrap_or(address).parse::<u16>();
        let address = port.map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"));
        let failed = |cause: &dyn std::fmt::Display| {
            Error::io(format_args!("cannot listen at {address}"), cause)
        };
        let server = Arc::new(Server::http(&address).map_err(|cause| failed(&cause))?);
        let page = Self(Arc::new(Mutex::new(first.into_bytes().into())));
        for _ in 0..THREADS {
            let (server, page) = (server.clone(), page.clone());
            let serve = move || server.incoming_requests().for_each(|request| page.answer(request));
            std::thread::Builder::new().spawn(serve).map_err(|cause| failed(&cause))?;
        }
        remark(format_args!("serving http://{}/metrics", server.server_addr()));
        Ok(page)
    }

    pub(super) fn publish(&self, watcher: &Watcher) {
        const NAME: &str = "periodik_last_update_timestamp_seconds";
        let text = format!(
            "{}# HELP {NAME} When this page last took in new rows or an answer of Prometheus.\n# TYPE {NAME} gauge\n{NAME} {}\n",
            watcher.metrics(),
            now() / 1000
        );
        *lock(&self.0) = text.into_bytes().into();
    }

    fn answer(&self, request: Request) {
        let (status, body): (u16, Arc<[u8]>) =
            match (request.method(), request.url().split('?').next()) {
                (Method::Get | Method::Head, Some("/metrics")) => (200, lock(&self.0).clone()),
                (_, Some("/metrics")) => (405, Arc::new(*b"Use GET.\n")),
                _ => (404, Arc::new(*b"See /metrics.\n")),
            };
        let kind = Header::from_bytes("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        let length = Some(body.len());
        // A scraper that has gone will ask again.
        let _ = request.respond(Response::new(
            status.into(),
            Vec::from_iter(kind),
            Cursor::new(body),
            length,
            None,
        ));
    }
}
