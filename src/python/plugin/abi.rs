//! The C interface of a Polars expression plug-in, version 0.1. No panic crosses it.
//!
//! It is Arrow's C data interface in a thin wrapper, so the wheel needs none of Polars' crates.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use arrow::array::ArrayRef;
use arrow::datatypes::Field;
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema};

use super::Function;
use crate::table::chunked::Chunked;
use crate::{Error, Result};

/// Polars' `SeriesExport`. The receiver moves the arrays out, and `release` frees the rest.
#[repr(C)]
struct Series {
    field: *mut FFI_ArrowSchema,
    arrays: *mut *mut FFI_ArrowArray,
    len: usize,
    release: Option<unsafe extern "C" fn(*mut Series)>,
    private_data: *mut c_void,
}

/// What a [`Series`] of ours points into.
struct Exported {
    field: FFI_ArrowSchema,
    array: std::mem::ManuallyDrop<FFI_ArrowArray>,
    pointer: *mut FFI_ArrowArray,
}

impl Series {
    fn new(field: &Field, cells: &ArrayRef) -> Result<Self> {
        let field = FFI_ArrowSchema::try_from(field)?;
        let array = std::mem::ManuallyDrop::new(FFI_ArrowArray::new(&cells.to_data()));
        let own = Box::into_raw(Box::new(Exported { field, array, pointer: ptr::null_mut() }));
        // SAFETY: `own` is live until `release`, and `ManuallyDrop` has the layout of its content.
        let (field, arrays) = unsafe {
            (*own).pointer = (&raw mut (*own).array).cast();
            (&raw mut (*own).field, &raw mut (*own).pointer)
        };
        Ok(Self { field, arrays, len: 1, release: Some(release), private_data: own.cast() })
    }

    /// # Safety
    /// It must come from Polars, and not have been read before.
    unsafe fn take(&mut self) -> Result<Chunked> {
        // SAFETY: Polars gives `len` arrays of the type `field`, and does not release them itself.
        unsafe {
            let arrays = (0..self.len).map(|chunk| ptr::read(*self.arrays.add(chunk))).collect();
            let column = Chunked::import(&*self.field, arrays);
            if let Some(release) = self.release {
                release(self);
            }
            column
        }
    }
}

unsafe extern "C" fn release(series: *mut Series) {
    // SAFETY: Polars calls this once, on what `Series::new` made.
    unsafe {
        drop(Box::from_raw((*series).private_data.cast::<Exported>()));
        (*series).release = None;
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Writes the result to `out`. If that is left empty, Polars asks the same thread for the error.
unsafe fn answer<T>(out: *mut T, work: impl FnOnce() -> Result<T>) {
    let bug = |_| Err(Error::data("a bug in periodik stopped this expression"));
    match catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug) {
        // SAFETY: `out` holds an empty value, which needs no release.
        Ok(result) => unsafe { out.write(result) },
        Err(error) => {
            LAST_ERROR.set(CString::new(error.to_string().replace('\0', " ")).unwrap_or_default());
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn _polars_plugin_get_version() -> u32 {
    // The major version is in the upper half.
    1
}

#[unsafe(no_mangle)]
extern "C" fn _polars_plugin_get_last_error_message() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

/// Exports a [`Function`] twice: for its cells, and for their type.
macro_rules! export {
    ($function:expr, $cells:ident, $field:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $cells(
            inputs: *mut Series,
            count: usize,
            arguments: *const u8,
            length: usize,
            out: *mut Series,
            _context: *const c_void,
        ) {
            // SAFETY: Polars passes two slices, and hands over what is in the first.
            unsafe {
                answer(out, || {
                    // All are taken before any error is, so that none is leaked.
                    let inputs = slice::from_raw_parts_mut(inputs, count).iter_mut();
                    let columns: Vec<_> = inputs.map(|series| series.take()).collect();
                    let columns = columns.into_iter().collect::<Result<_>>()?;
                    let arguments = slice::from_raw_parts(arguments, length);
                    let (field, cells) = $function.cells(columns, arguments)?;
                    Series::new(&field, &cells)
                });
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $field(
            inputs: *const FFI_ArrowSchema,
            count: usize,
            out: *mut FFI_ArrowSchema,
            arguments: *const u8,
            length: usize,
        ) {
            // SAFETY: Polars lends two slices.
            unsafe {
                answer(out, || {
                    let inputs = slice::from_raw_parts(inputs, count).iter();
                    let columns = inputs.map(Chunked::empty).collect::<Result<_>>()?;
                    let field =
                        $function.field(columns, slice::from_raw_parts(arguments, length))?;
                    Ok(FFI_ArrowSchema::try_from(field)?)
                });
            }
        }
    };
}

export!(Function::Detect, _polars_plugin_detect, _polars_plugin_field_detect);
export!(Function::Unpack, _polars_plugin_unpack, _polars_plugin_field_unpack);
export!(Function::Annotate, _polars_plugin_annotate, _polars_plugin_field_annotate);
export!(Function::QValue, _polars_plugin_q_value, _polars_plugin_field_q_value);
