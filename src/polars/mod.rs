//! [`table::scan`] and [`table::annotate`] on a Polars [`DataFrame`], whose memory they share.
//!
//! Name Polars' types through [`polars_core`], or use the release of `polars` that has the same
//! version as it.
//!
//! ```
//! use periodik::polars::polars_core::df;
//! use periodik::table::ScanOptions;
//!
//! let load: Vec<f64> = (0..200).map(|row| f64::from(row % 5)).collect();
//! let found = periodik::polars::scan(&df!("load" => load)?, &ScanOptions::new())?;
//! assert_eq!(found.frame["period"].f64()?.get(0), Some(5.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bridge;
#[cfg(test)]
mod tests;

pub use polars_core;
pub use polars_core::frame::DataFrame;

use crate::table::{self, AnnotateOptions, ScanOptions};
use crate::{Error, Result};

/// A frame of results.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Results {
    /// The columns that the same call of [`table`] gives.
    pub frame: DataFrame,
    /// Sentences for the user: what was inferred, and what could not be read.
    pub remarks: Vec<String>,
}

/// Judges every series of `frame`, and gives a row for each, sorted by id.
///
/// # Errors
/// As for [`table::scan`].
pub fn scan(frame: &DataFrame, options: &ScanOptions) -> Result<Results> {
    let (schema, batches) = bridge::to_arrow(frame)?;
    let found = table::scan(schema, &batches, options)?;
    let mut columns = bridge::to_polars(&found.table.schema(), &[found.table], 0)?;
    // An id that went in as a category comes out as text.
    for id in &mut columns[..found.id_columns] {
        if let Ok(own) = frame.column(id.name()) {
            *id = id.cast(own.dtype()).map_err(refused)?;
        }
    }
    let frame = DataFrame::new_infer_height(columns).map_err(refused)?;
    Ok(Results { frame, remarks: found.remarks })
}

/// Gives every row of `frame` back, with the cycles taken out and the anomalies flagged.
///
/// # Errors
/// As for [`table::annotate`].
pub fn annotate(frame: &DataFrame, options: &AnnotateOptions) -> Result<Results> {
    let (schema, batches) = bridge::to_arrow(frame)?;
    let found = table::annotate(schema.clone(), &batches, options)?;
    let names = |schema: &arrow::datatypes::Schema| -> Vec<String> {
        schema.fields().iter().map(|field| field.name().clone()).collect()
    };
    // A table whose time runs across the columns comes back in long form.
    let annotated = match names(&found.schema).starts_with(&names(&schema)) {
        true => frame.hstack(&bridge::to_polars(&found.schema, &found.batches, frame.width())?),
        false => DataFrame::new_infer_height(bridge::to_polars(&found.schema, &found.batches, 0)?),
    };
    Ok(Results { frame: annotated.map_err(refused)?, remarks: found.remarks })
}

fn refused(cause: polars_core::error::PolarsError) -> Error {
    Error::data(format!("Polars cannot hold the results: {cause}"))
}
