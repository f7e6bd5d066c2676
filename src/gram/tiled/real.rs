//! The two float widths behind one trait, so that each vector loop is written once.

use fearless_simd::prelude::*;

const IN_STEP: usize = 8;

/// The processor's widest vector of `T`.
pub(super) type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

pub(crate) trait Real: SimdFloatElement + Send + Sync + 'static {
    const MANTISSA_BITS: u32;
    /// `2^−UNDERFLOW` stands for anything smaller, which keeps slow subnormals out of products.
    const UNDERFLOW: f64;
    /// `2^x` on [−½, ½] to within a rounding: a Chebyshev fit, highest power first.
    const EXP2: &'static [f64];

    fn of(value: f64) -> Self;
    fn widen(self) -> f64;
}

impl Real for f32 {
    const MANTISSA_BITS: u32 = 23;
    const UNDERFLOW: f64 = 60.0;
    const EXP2: &'static [f64] =
        &[0.001_339_086_3, 0.009_676_032, 0.055_503_571, 0.240_221_075, 0.693_147_188, 1.000_000_075];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }
}

impl Real for f64 {
    const MANTISSA_BITS: u32 = 52;
    const UNDERFLOW: f64 = 900.0;
    const EXP2: &'static [f64] = &[
        4.455_817_908_336_064_5e-10,
        7.074_194_297_288_521e-9,
        1.017_805_708_773_394_1e-7,
        1.321_543_253_591_237_5e-6,
        1.525_273_384_155_677_3e-5,
        1.540_353_046_372_435_3e-4,
        1.333_355_814_640_647e-3,
        9.618_129_107_587_256e-3,
        5.550_410_866_482_162_5e-2,
        0.240_226_506_959_101_58,
        std::f64::consts::LN_2,
        1.0,
    ];

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self
    }
}

/// `e^(−rate·x)`, with `x` taken as 0 where it is negative.
#[derive(Clone, Copy)]
pub(super) struct Decay<T> {
    to_exponent: T,
    pub limit: T,
}

impl<T: Real> Decay<T> {
    pub fn new(rate: f64) -> Self {
        let halvings = rate * std::f64::consts::LOG2_E;
        Self { to_exponent: T::of(-halvings), limit: T::of(T::UNDERFLOW / halvings) }
    }

    /// Works on several vectors in step, since one alone would wait on each multiply-add.
    #[inline(always)]
    pub fn apply<S: Simd>(self, simd: S, values: &mut [Vector<T, S>]) {
        // Adding this rounds to a whole number, and leaves that number in the lowest bits.
        let rounder = Vector::<T, S>::splat(simd, T::of((3_u64 << (T::MANTISSA_BITS - 1)) as f64));
        for values in values.as_chunks_mut::<IN_STEP>().0 {
            let (mut wholes, mut fractions) = (*values, *values);
            for k in 0..IN_STEP {
                let x = values[k].max(T::default()).min(self.limit);
                wholes[k] = x.mul_add(self.to_exponent, rounder);
                fractions[k] = x.mul_add(self.to_exponent, rounder - wholes[k]);
                values[k] = Vector::<T, S>::splat(simd, T::of(T::EXP2[0]));
            }
            for &coefficient in &T::EXP2[1..] {
                for k in 0..IN_STEP {
                    values[k] = values[k].mul_add(fractions[k], T::of(coefficient));
                }
            }
            for k in 0..IN_STEP {
                values[k] = Vector::<T, S>::from_bits(values[k].to_bits() + (wholes[k].to_bits() << T::MANTISSA_BITS));
            }
        }
    }
}
