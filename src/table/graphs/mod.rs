//! Tables of edges and of hops.

mod columns;
mod edges;
mod hops;
mod traced;

pub(crate) use edges::graph_source;
pub use edges::{GraphOptions, GraphReport, graph};
pub use hops::TraceOptions;
pub(crate) use traced::Traced;
pub use traced::trace;
