//! Prometheus as a source: a real one, and a mock for what goes wrong.

mod mock;
mod real;

/// Seconds since 1970.
fn now() -> i64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}
