//! Statistics and numerical kernels that know nothing of series or periods.

mod basis;
pub(crate) mod fft;
mod fold;
mod gram;
pub(crate) mod lanes;
pub(crate) mod matrix;
pub(crate) mod nufft;
pub(crate) mod peaks;
mod smooth;
mod summary;
pub(crate) mod tails;
pub(crate) mod vector;

pub(crate) use basis::Basis;
pub(crate) use fold::{Fold, bin_of};
pub(crate) use gram::{Gram, Nested};
pub(crate) use smooth::{detrended, detrended_with, tamed};
pub(crate) use summary::{
    mean_and_error, mean_and_variance, median, quantile, upper_quantile, variance,
};
