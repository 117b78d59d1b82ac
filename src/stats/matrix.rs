//! The rows of a matrix as slices, whose loops vectorise as those of views do not.

use ndarray::Array2;

/// The matrix must be in ndarray's standard layout, and have a column.
#[inline(always)]
pub(crate) fn rows<T>(matrix: &Array2<T>) -> impl Iterator<Item = &[T]> {
    matrix.as_slice().unwrap_or_default().chunks_exact(matrix.ncols())
}

#[inline(always)]
pub(crate) fn rows_mut<T>(
    matrix: &mut Array2<T>,
) -> impl DoubleEndedIterator<Item = &mut [T]> + ExactSizeIterator {
    let columns = matrix.ncols();
    matrix.as_slice_mut().unwrap_or_default().chunks_exact_mut(columns)
}
