//! Tables of edges and of hops.

mod changes;
mod columns;
mod edges;
mod hops;
mod traced;

pub(crate) use changes::Changes;
pub use edges::{GraphOptions, GraphReport, graph};
pub(crate) use edges::{graph_source, read_graph};
pub use hops::TraceOptions;
pub(crate) use traced::Traced;
pub use traced::trace;
