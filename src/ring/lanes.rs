//! A few numbers with arithmetic that compiles to vector instructions.

use std::ops::{Add, AddAssign, Div, Index, Mul, Sub};

/// The most states of a chain.
pub(super) const LANES: usize = 16;

/// A number for each state of a chain.
pub(super) type Lanes = Vector<LANES>;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Vector<const N: usize>(pub [f32; N]);

impl<const N: usize> Vector<N> {
    #[inline(always)]
    pub(super) fn all(number: f32) -> Self {
        Self([number; N])
    }

    /// `number` of each of the first `count` lanes, and 0 for the rest.
    pub(super) fn of(count: usize, number: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(|lane| if lane < count { number(lane) } else { 0.0 }))
    }

    /// The closures of `array::map` and `from_fn` are not always inlined, and this loop is.
    #[inline(always)]
    pub(super) fn with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..N {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// The sum, by halves.
    #[inline(always)]
    pub(super) fn total(mut self) -> f32 {
        for half in [N / 2, N / 4, N / 8, N / 16] {
            for lane in 0..half {
                self.0[lane] += self.0[lane + half];
            }
        }
        self[0]
    }

    /// The sum of the `rows`, each times its weight.
    #[inline(always)]
    pub(super) fn mix(rows: &[Self], weights: &[f32]) -> Self {
        let mut sum = Self::default();
        for (row, weight) in rows.iter().zip(weights) {
            by_lanes();
            sum += *row * *weight;
        }
        sum
    }

    /// The first of `states` with the greatest number.
    pub(super) fn likeliest(&self, states: usize) -> usize {
        (0..states).fold(0, |best, state| if self[state] > self[best] { state } else { best })
    }
}

/// Keeps the compiler from vectorising across the turns of a loop over vectors, which is far slower.
#[inline(always)]
pub(super) fn by_lanes() {
    std::hint::black_box(());
}

impl<const N: usize> Default for Vector<N> {
    #[inline(always)]
    fn default() -> Self {
        Self::all(0.0)
    }
}

impl<const N: usize> Index<usize> for Vector<N> {
    type Output = f32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &f32 {
        &self.0[lane]
    }
}

impl<const N: usize> AddAssign for Vector<N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<const N: usize> $name for Vector<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(other, f32::$method)
            }
        }

        impl<const N: usize> $name<f32> for Vector<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, number: f32) -> Self {
                self.with(Self::all(number), f32::$method)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
