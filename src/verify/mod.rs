//! The exhaustive check of the κ theorem, on every small digraph and map.
//!
//! ```
//! use periodik::verify::{Claim, Verifier};
//!
//! let report = Verifier::new().graph_n(3).map_n(4).run()?;
//! assert_eq!((report.total, report.counterexamples), (355, 0));
//!
//! let report = Verifier::new().claim(Claim::CycleRank).graph_n(3).run()?;
//! assert_eq!(report.counterexamples, 6);
//! # Ok::<(), periodik::Error>(())
//! ```

mod bit_graph;
mod claim;
mod cut_table;
mod digraphs;
mod maps;
mod report;
mod sweep;
mod verifier;

pub use claim::Claim;
pub use report::{Counterexample, CrossCheck, DigraphCounts, MapCounts, Report};
pub use verifier::Verifier;
