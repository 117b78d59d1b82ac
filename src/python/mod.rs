//! The extension module `periodik._native`. The Python package wraps it; nothing here is public.

mod column;
mod frame;
mod graphs;
mod json;
mod live;
mod matrix;
mod options;
mod plugin;
mod series;
mod stream;
mod watcher;
mod work;

use pyo3::prelude::*;

use crate::{Error, ErrorKind};

pyo3::import_exception!(periodik._errors, DataError);
pyo3::import_exception!(periodik._errors, FileError);
pyo3::import_exception!(periodik._errors, ModelError);
pyo3::import_exception!(periodik._errors, UsageError);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error.kind() {
            ErrorKind::Usage => UsageError::new_err(message),
            ErrorKind::Data => DataError::new_err(message),
            ErrorKind::Io => FileError::new_err(message),
            ErrorKind::Model => ModelError::new_err(message),
            ErrorKind::Interrupted => pyo3::exceptions::PyKeyboardInterrupt::new_err(message),
        }
    }
}

fn to_json(value: &impl serde::Serialize) -> crate::Result<String> {
    serde_json::to_string(value).map_err(|cause| Error::io("cannot write JSON", cause))
}

#[pymodule(module = "periodik")]
mod _native {
    #[pymodule_export]
    use super::column::Column;
    #[pymodule_export]
    use super::frame::Table;
    #[pymodule_export]
    use super::graphs::{graph, trace, verify};
    #[pymodule_export]
    use super::live::LiveGraph;
    #[pymodule_export]
    use super::series::{
        Explanation, Model, alerts, annotate, annotate_schema, cycles, explain, fit, latest,
        layout, report, scan, scan_order, scan_schema, segment,
    };
    #[pymodule_export]
    use super::watcher::Watcher;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
