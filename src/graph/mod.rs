//! κ, cuts and topology of any directed graph.
//!
//! κ of a strongly connected component is the fewest edges that cross, in one direction, any split
//! of its nodes in two. A graph has κ > 0 exactly when it has a directed cycle.
//!
//! ```
//! use periodik::graph::Graph;
//!
//! let graph = Graph::from_edges([("price", "demand"), ("demand", "price"), ("demand", "stock")])?;
//! let topology = graph.topology();
//! assert_eq!(topology.kappa, 1.0);
//! assert_eq!(topology.sccs[0].nodes, ["price", "demand"]);
//! assert_eq!(topology.dag_nodes, ["stock"]);
//! # Ok::<(), periodik::Error>(())
//! ```

mod cut;
mod digraph;
mod dot;
mod flow;
mod link;
mod live;
mod named;
mod preview;
mod topology;
mod trace;

pub(crate) use digraph::Digraph;
pub(crate) use dot::quoted as dot_quoted;
pub use live::LiveGraph;
pub use named::Graph;
pub(crate) use named::{GraphBuilder, Names, check_ends};
pub use preview::{Change, Preview};
pub use topology::{Budget, Component, Edge, Routing, Topology};
pub(crate) use trace::{Hop, HopVerdict, Rules, Trace, digest};
