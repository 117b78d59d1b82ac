//! Tables cross to and from Python by the Arrow PyCapsule interface.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow::compute::concat;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::ffi::FFI_ArrowSchema;
use arrow::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyCapsule};

use super::column::Column;
use super::json::cell;
use super::stream::{STREAM, drain, take_stream, unreadable};
use super::{matrix, to_json};
use crate::Result;
use crate::table::InMemory;

const SCHEMA: &CStr = c"arrow_schema";

/// Arrow batches. Any library that speaks the Arrow PyCapsule interface can read them.
#[pyclass(frozen, from_py_object, module = "periodik._native")]
#[derive(Clone)]
pub(super) struct Table {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

impl From<RecordBatch> for Table {
    fn from(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), batches: vec![batch] }
    }
}

impl From<SchemaRef> for Table {
    fn from(schema: SchemaRef) -> Self {
        RecordBatch::new_empty(schema).into()
    }
}

impl Table {
    pub(super) fn new(schema: SchemaRef, batches: Vec<RecordBatch>) -> Self {
        // Some readers take their columns from the first batch.
        if batches.is_empty() { schema.into() } else { Self { schema, batches } }
    }

    pub(super) fn source(&self) -> Result<InMemory> {
        InMemory::new(self.schema.clone(), &self.batches)
    }

    fn column(&self, name: &str) -> Result<ArrayRef> {
        let place = self.schema.index_of(name)?;
        let chunks: Vec<_> = self.batches.iter().map(|batch| &**batch.column(place)).collect();
        Ok(concat(&chunks)?)
    }

    fn to_ipc(&self) -> Result<Vec<u8>> {
        let mut writer = StreamWriter::try_new(Vec::new(), &self.schema)?;
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(writer.into_inner()?)
    }
}

#[pymethods]
impl Table {
    /// Reads what `__getnewargs__` gave to pickle.
    #[new]
    fn from_ipc(ipc: &[u8]) -> PyResult<Self> {
        let reader = StreamReader::try_new(ipc, None).map_err(unreadable)?;
        Ok(Self::new(reader.schema(), reader.collect::<Result<_, _>>().map_err(unreadable)?))
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &self.to_ipc()?),))
    }

    /// Shares the memory of anything that has `__arrow_c_stream__`.
    #[staticmethod]
    fn from_arrow(frame: &Bound<'_, PyAny>) -> PyResult<Self> {
        let reader = RecordBatchStreamReader::try_new(take_stream(frame)?).map_err(unreadable)?;
        Ok(Self::new(reader.schema(), drain(frame.py(), reader)?))
    }

    /// Each column comes after its name, and before whether it is the row labels of pandas.
    #[staticmethod]
    fn from_columns(columns: Vec<(String, Column, bool)>) -> PyResult<Self> {
        let field = |(name, Column(cells), is_index): (String, Column, bool)| {
            let mark = is_index.then(|| ("periodik:index".to_owned(), "true".to_owned()));
            let field = Field::new(name, cells.data_type().clone(), true);
            (field.with_metadata(HashMap::from_iter(mark)), cells)
        };
        let (fields, columns): (Vec<Field>, Vec<ArrayRef>) = columns.into_iter().map(field).unzip();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), columns).map_err(unreadable)?.into())
    }

    /// Shares the memory of a NumPy matrix in C order: the ids `row`, and a list in `value`.
    #[staticmethod]
    fn from_matrix(matrix: &Bound<'_, PyAny>) -> PyResult<Self> {
        matrix::table(matrix)
    }

    /// NumPy's name for the type of a column of numbers or flags, and their bytes. With `unnests`,
    /// a column of lists gives their items.
    fn numbers<'py>(
        &self,
        py: Python<'py>,
        name: &str,
        unnests: bool,
    ) -> Result<Option<(&'static str, Bound<'py, PyByteArray>)>> {
        let numbers = matrix::numbers(&self.column(name)?, unnests);
        Ok(numbers.map(|(kind, bytes)| (kind, PyByteArray::new(py, &bytes))))
    }

    /// A column of results, as JSON.
    fn json(&self, name: &str) -> Result<String> {
        let cells = self.column(name)?;
        to_json(&(0..cells.len()).map(|row| cell(&cells, row)).collect::<Vec<_>>())
    }

    #[getter]
    fn column_names(&self) -> Vec<&str> {
        self.schema.fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// All but the first `count` columns.
    fn without_first(&self, count: usize) -> PyResult<Self> {
        let kept: Vec<usize> = (count..self.schema.fields().len()).collect();
        let schema = Arc::new(self.schema.project(&kept).map_err(unreadable)?);
        let batches = self.batches.iter().map(|batch| batch.project(&kept));
        Ok(Self::new(schema, batches.collect::<Result<_, _>>().map_err(unreadable)?))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let schema = FFI_ArrowSchema::try_from(self.schema.as_ref()).map_err(unreadable)?;
        PyCapsule::new_with_value(py, schema, SCHEMA)
    }

    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The interface lets a producer keep to its own schema.
        drop(requested_schema);
        let batches = self.batches.clone().into_iter().map(Ok);
        let reader = RecordBatchIterator::new(batches, self.schema.clone());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(reader)), STREAM)
    }
}
