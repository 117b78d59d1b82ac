//! Statistics and numerical kernels that know nothing of series or periods.

pub(crate) mod fft;
pub(crate) mod nufft;
pub(crate) mod peaks;
mod smooth;
pub(crate) mod tails;
pub(crate) mod vector;

pub(crate) use smooth::{Fold, bin_of, detrended, median, quantile, tamed};
