//! Reads the Arrow streams that Python objects export.

use std::ffi::CStr;

use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::Error;

pub(super) const STREAM: &CStr = c"arrow_array_stream";

pub(super) fn unreadable(cause: ArrowError) -> Error {
    Error::from(cause).context("cannot read the data")
}

pub(super) fn take_stream(producer: &Bound<'_, PyAny>) -> PyResult<FFI_ArrowArrayStream> {
    // Early releases of Polars have no default for `requested_schema`.
    let capsule = producer.call_method1("__arrow_c_stream__", (producer.py().None(),))?;
    let capsule = capsule.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(STREAM))?;
    // SAFETY: a capsule of this name holds an ArrowArrayStream. `from_raw` moves it out, and
    // leaves a released one for the capsule's destructor.
    Ok(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) })
}

/// Ctrl-C in a producer that runs Python code is spent there. All that crosses the interface is
/// text, in which the last line of the traceback names the exception.
fn failed(cause: ArrowError) -> PyErr {
    let is_interrupt = |line: &str| {
        let exception = line.rsplit("Python exception: ").next().unwrap_or(line);
        exception.trim_end_matches([':', ' ']) == "KeyboardInterrupt"
    };
    match cause.to_string().lines().any(is_interrupt) {
        true => PyKeyboardInterrupt::new_err(()),
        false => unreadable(cause).into(),
    }
}

/// Reads a stream to its end without the GIL, since its producer may be running a query.
pub(super) fn drain<T: Send>(
    py: Python<'_>,
    mut stream: impl Iterator<Item = Result<T, ArrowError>> + Send,
) -> PyResult<Vec<T>> {
    let mut pieces = Vec::new();
    while let Some(piece) = py.detach(|| stream.next()) {
        py.check_signals()?;
        pieces.push(piece.map_err(failed)?);
    }
    Ok(pieces)
}
