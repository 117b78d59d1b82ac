//! A few numbers with arithmetic that compiles to vector instructions.

use std::ops::{Add, AddAssign, Div, Index, Mul, Sub};

/// The lanes of the widest register, and so the most states of a chain.
pub(crate) const LANES: usize = 16;

pub(crate) type Lanes = Vector<LANES>;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Vector<const N: usize>(pub [f32; N]);

impl<const N: usize> Vector<N> {
    #[inline(always)]
    pub(crate) fn all(number: f32) -> Self {
        Self([number; N])
    }

    /// `number` of each of the first `count` lanes, and 0 for the rest.
    pub(crate) fn of(count: usize, number: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(|lane| if lane < count { number(lane) } else { 0.0 }))
    }

    /// The first of `numbers`.
    #[inline(always)]
    pub(crate) fn load(numbers: &[f32]) -> Self {
        let mut vector = Self::default();
        vector.0.copy_from_slice(&numbers[..N]);
        vector
    }

    /// Each lane's own number: 0, 1, 2 and so on.
    #[inline(always)]
    pub(crate) fn ramp() -> Self {
        let mut vector = Self::default();
        for lane in 0..N {
            vector.0[lane] = lane as f32;
        }
        vector
    }

    #[inline(always)]
    pub(crate) fn map(self, change: impl Fn(f32) -> f32) -> Self {
        self.with(self, |number, _| change(number))
    }

    /// The greater number in each lane, or this one's beside a NaN.
    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        self.with(other, |own, other| if other > own { other } else { own })
    }

    /// The closures of `array::map` and `from_fn` are not always inlined, and this loop is.
    #[inline(always)]
    pub(crate) fn with(mut self, other: Self, combine: impl Fn(f32, f32) -> f32) -> Self {
        for lane in 0..N {
            self.0[lane] = combine(self.0[lane], other.0[lane]);
        }
        self
    }

    /// The sum, by halves.
    #[inline(always)]
    pub(crate) fn total(self) -> f32 {
        self.reduce(f32::add)
    }

    /// Combines eight lanes or sixteen, by halves.
    #[inline(always)]
    pub(crate) fn reduce(self, combine: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
        const { assert!(N == 8 || N == 16) };
        let part = |quarter: usize| Vector::<4>::load(&self.0[quarter * 4 % N..]);
        let [a, b, c, d] = match N {
            8 => part(0).with(part(1), combine).0,
            _ => part(0).with(part(2), combine).with(part(1).with(part(3), combine), combine).0,
        };
        combine(combine(a, c), combine(b, d))
    }

    /// The sum of the `rows`, each times its weight.
    #[inline(always)]
    pub(crate) fn mix(rows: &[Self], weights: &[f32]) -> Self {
        let mut sum = Self::default();
        for (row, weight) in rows.iter().zip(weights) {
            by_lanes();
            sum += *row * *weight;
        }
        sum
    }

    /// The first of `states` with the greatest number.
    pub(crate) fn likeliest(&self, states: usize) -> usize {
        (0..states).fold(0, |best, state| if self[state] > self[best] { state } else { best })
    }
}

/// Keeps the compiler from vectorising across the turns of a loop over vectors, which is far slower.
#[inline(always)]
pub(crate) fn by_lanes() {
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
