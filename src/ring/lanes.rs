//! A number for each state of a chain, with arithmetic that compiles to vector instructions.

use std::ops::{Add, AddAssign, Div, Index, Mul, Sub};

/// The most states of a chain.
pub(super) const LANES: usize = 16;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub(super) fn all(number: f32) -> Self {
        Self([number; LANES])
    }

    /// `number` of each of the first `states`, and 0 for the rest.
    pub(super) fn of(states: usize, number: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(|state| if state < states { number(state) } else { 0.0 }))
    }

    /// The closures of `array::map` and `from_fn` are not always inlined, and this loop is.
    #[inline(always)]
    pub(super) fn with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..LANES {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    #[inline(always)]
    pub(super) fn total(self) -> f32 {
        let quarter = |i: usize| (self[i] + self[i + 8]) + (self[i + 4] + self[i + 12]);
        (quarter(0) + quarter(2)) + (quarter(1) + quarter(3))
    }

    /// The sum of the `rows`, each times its own lane.
    #[inline(always)]
    pub(super) fn mix(&self, rows: &[Self]) -> Self {
        let mut sum = Self::default();
        for (row, weight) in rows.iter().zip(&self.0) {
            sum += *row * *weight;
        }
        sum
    }

    /// The first of `states` with the greatest number.
    pub(super) fn likeliest(&self, states: usize) -> usize {
        (0..states).fold(0, |best, state| if self[state] > self[best] { state } else { best })
    }
}

impl Index<usize> for Lanes {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(other, f32::$method)
            }
        }

        impl $name<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, number: f32) -> Self {
                self.with(Self::all(number), f32::$method)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
