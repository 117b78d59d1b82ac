//! Polars' columns, each in chunks of its own, as Arrow batches that share their memory.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, RecordBatch, make_array};
use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};

use crate::{Error, Result};

/// The type in which a column of nothing but nulls is read.
const NULLS: DataType = DataType::Float64;

/// One column.
pub(crate) struct Chunked {
    pub field: Field,
    pub chunks: Vec<ArrayRef>,
}

impl Chunked {
    /// A column with no rows, of the type in which `schema` is read.
    pub(crate) fn empty(schema: &FFI_ArrowSchema) -> Result<Self> {
        let name = schema.name().unwrap_or_default();
        let kind = data_type(schema, &NULLS).map_err(|cause| unreadable(name, cause))?;
        Ok(Self { field: Field::new(name, kind, true), chunks: Vec::new() })
    }

    /// Takes over the chunks of a column.
    ///
    /// # Safety
    /// Each of `arrays` must be valid under Arrow's C data interface, and of the type `schema`.
    pub(crate) unsafe fn import(
        schema: &FFI_ArrowSchema,
        arrays: Vec<FFI_ArrowArray>,
    ) -> Result<Self> {
        let field = Self::empty(schema)?.field;
        let kind = field.data_type();
        let import = |array: FFI_ArrowArray| {
            // Polars gives an array of nulls one empty buffer. Arrow refuses that, but for a struct.
            let data = match schema.format() {
                "n" => Ok(ArrayData::new_null(kind, array.len())),
                "+L" | "+s" if schema.children().any(|child| child.format() == "n") => {
                    let stand_in = DataType::Struct(Fields::empty());
                    let mend = |(cells, child): (&ArrayData, &FFI_ArrowSchema)| match child.format()
                    {
                        "n" => ArrayData::new_null(&NULLS, cells.len()),
                        _ => cells.clone(),
                    };
                    // SAFETY: as below; a struct with no fields has only that buffer.
                    data_type(schema, &stand_in)
                        .and_then(|layout| unsafe { from_ffi_and_data_type(array, layout) })
                        .and_then(|data| {
                            let children = data.child_data().iter().zip(schema.children());
                            let children = children.map(mend).collect();
                            data.into_builder().data_type(kind.clone()).child_data(children).build()
                        })
                }
                // SAFETY: the caller vouches for the array, and `kind` has the layout of `schema`.
                _ => unsafe { from_ffi_and_data_type(array, kind.clone()) },
            };
            data.map(make_array).map_err(|cause| unreadable(field.name(), cause))
        };
        let chunks = arrays.into_iter().map(import).collect::<Result<_>>()?;
        Ok(Self { field, chunks })
    }

    fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }
}

/// The types that are Polars' own are read in a column, or in its lists or fields, and no deeper.
fn data_type(schema: &FFI_ArrowSchema, nulls: &DataType) -> Result<DataType, ArrowError> {
    let of_cells = |schema: &FFI_ArrowSchema| match schema.format() {
        "n" => Ok(nulls.clone()),
        // 128-bit integers lie in memory as decimals do.
        "_pli128" => Ok(DataType::Decimal128(38, 0)),
        _ => DataType::try_from(schema),
    };
    let field = |child: &FFI_ArrowSchema| {
        of_cells(child).map(|kind| Field::new(child.name().unwrap_or_default(), kind, true))
    };
    match schema.format() {
        "+L" => Ok(DataType::new_large_list(of_cells(schema.child(0))?, true)),
        "+s" => schema.children().map(field).collect::<Result<_, _>>().map(DataType::Struct),
        _ => of_cells(schema),
    }
}

fn unreadable(name: &str, cause: ArrowError) -> Error {
    Error::from(cause).context(format_args!("column `{name}` is of a type that cannot be read"))
}

/// The error for two columns, each with its number of rows.
pub(super) fn unequal(a: (&Field, usize), b: (&Field, usize)) -> Error {
    let (first, second) = (a.0.name(), b.0.name());
    Error::usage(format!(
        "`{first}` has {} rows but `{second}` has {}; each value needs one time",
        a.1, b.1
    ))
}

/// The columns side by side. A batch ends wherever a chunk does.
pub(crate) fn batches(columns: Vec<Chunked>) -> Result<(SchemaRef, Vec<RecordBatch>)> {
    if let Some([a, b]) = columns.windows(2).find(|pair| pair[0].rows() != pair[1].rows()) {
        return Err(unequal((&a.field, a.rows()), (&b.field, b.rows())));
    }
    let backwards = |Chunked { field, chunks }| {
        (field, chunks.into_iter().rev().filter(|chunk| !chunk.is_empty()).collect())
    };
    let (fields, mut stacks): (Vec<_>, Vec<Vec<_>>) = columns.into_iter().map(backwards).unzip();
    let (schema, mut batches) = (Arc::new(Schema::new(fields)), Vec::new());
    while let Some(rows) = stacks.iter().filter_map(|stack| Some(stack.last()?.len())).min() {
        let take = |stack: &mut Vec<ArrayRef>| {
            let chunk = stack.pop()?;
            stack.extend((chunk.len() > rows).then(|| chunk.slice(rows, chunk.len() - rows)));
            Some(chunk.slice(0, rows))
        };
        let columns = stacks.iter_mut().filter_map(take).collect();
        batches.push(RecordBatch::try_new(schema.clone(), columns)?);
    }
    Ok((schema, batches))
}
