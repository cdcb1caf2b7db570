//! GLSL's built-in functions in SIMD, the transcendental ones as minimax polynomials.
//!
//! They use only operations that IEEE 754 rounds exactly, so every instruction set agrees.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8};

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// Evaluates a polynomial by Horner's rule. Coefficients run from the constant term up.
#[inline(always)]
pub fn polynomial<S: Simd, const N: usize>(x: f32x8<S>, coefficients: [f32; N]) -> f32x8<S> {
    let mut sum = f32x8::splat(x.simd, coefficients[N - 1]);
    for term in 2..=N {
        sum = sum * x + coefficients[N - term];
    }
    sum
}

/// Clamps `x`. The result is never NaN, whatever `x` is.
#[inline(always)]
pub fn clamp<S: Simd>(x: f32x8<S>, min: f32, max: f32) -> f32x8<S> {
    x.simd_gt(min).select(x, f32x8::splat(x.simd, min)).min(max)
}

#[inline(always)]
pub fn one_minus<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    f32x8::splat(x.simd, 1.0) - x
}

#[inline(always)]
pub fn mix<S: Simd>(from: f32x8<S>, to: f32x8<S>, t: f32x8<S>) -> f32x8<S> {
    from + (to - from) * t
}

/// The base-2 logarithm of a positive, normal number, to within 2e-5.
#[inline(always)]
pub fn log2<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    let (bits, one): (i32x8<S>, _) = (x.bitcast(), 1_f32.to_bits() as i32);
    let exponent: f32x8<S> = ((bits - one) >> MANTISSA_BITS).to_float();
    let fraction = ((bits & ((1 << MANTISSA_BITS) - 1)) | one).bitcast::<f32x8<S>>() - 1.0;
    exponent
        + fraction
            * polynomial(fraction, [1.4419646, -0.7096538, 0.41756994, -0.1962395, 0.046373034])
}

/// Two to a power from -126 to 127, with a relative error under 3e-6.
#[inline(always)]
pub fn exp2<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    let whole = x.floor();
    let power: f32x8<S> = ((whole.to_int::<i32x8<S>>() + 127) << MANTISSA_BITS).bitcast();
    power * polynomial(x - whole, [1.0000026, 0.6930039, 0.24144263, 0.052011468, 0.013534242])
}

/// e to any power. The result stays between 2⁻¹²⁶ and 2¹²⁷.
#[inline(always)]
pub fn exp<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    exp2(clamp(x * std::f32::consts::LOG2_E, -126.0, 127.0))
}

/// A positive number to any power.
#[inline(always)]
pub fn pow<S: Simd>(x: f32x8<S>, power: f32x8<S>) -> f32x8<S> {
    exp2(clamp(log2(x) * power, -126.0, 127.0))
}

/// The sine and the cosine of an angle in whole turns, to within 3e-7, by Taylor's series.
#[inline(always)]
pub fn sin_cos_turns<S: Simd>(turns: f32x8<S>) -> [f32x8<S>; 2] {
    const SINE: [f32; 6] =
        [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0, -1.0 / 39_916_800.0];
    let folded = turns - turns.round_ties_even();
    let complement = 0.25 - folded.abs();
    let mut values = [(0.25 - complement.abs()).copysign(folded), complement];
    for value in &mut values {
        let angle = *value * std::f32::consts::TAU;
        *value = angle * polynomial(angle * angle, SINE);
    }
    values
}

/// `x` in the lanes of `mask`, and zero in the others.
#[inline(always)]
pub fn or_zero<S: Simd>(mask: mask32x8<S>, x: f32x8<S>) -> f32x8<S> {
    mask.select(x, f32x8::splat(x.simd, 0.0))
}

/// `atan2(y, x)` in whole turns, to within 2e-6; 0 at the origin.
#[inline(always)]
pub fn atan2_turns<S: Simd>(y: f32x8<S>, x: f32x8<S>) -> f32x8<S> {
    const ATAN: [f32; 5] = [0.15913368, -0.052569743, 0.028673467, -0.013553217, 0.0033176255];
    let (abs_x, abs_y) = (x.abs(), y.abs());
    let slope = abs_x.min(abs_y) / abs_x.max(abs_y).max(f32::MIN_POSITIVE);
    let octant = slope * polynomial(slope * slope, ATAN);
    let quadrant = abs_y.simd_gt(abs_x).select(f32x8::splat(x.simd, 0.25) - octant, octant);
    x.simd_lt(0.0).select(f32x8::splat(x.simd, 0.5) - quadrant, quadrant).copysign(y)
}

/// Converts an sRGB code, 0 to 255, to linear, to within 1/16 of a code.
#[inline(always)]
pub fn decode_srgb<S: Simd>(code: f32x8<S>) -> f32x8<S> {
    const CURVE: [f32; 5] = [0.0010792799, 1.0833033e-4, 8.694794e-6, 3.110773e-8, -2.598999e-11];
    code.simd_lt(10.5).select(code * (1.0 / (255.0 * 12.92)), polynomial(code, CURVE))
}

/// Converts a linear value, 0 to 1, to an unrounded sRGB code, to within 1/100 of a code.
#[inline(always)]
pub fn encode_srgb<S: Simd>(linear: f32x8<S>) -> f32x8<S> {
    const CURVE: [f32; 5] = [-16.475756, 50.01352, 286.28604, -85.55451, 20.739462];
    let curve = polynomial(linear.sqrt().sqrt(), CURVE);
    linear.simd_le(0.0031308).select(linear * (255.0 * 12.92), curve)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use fearless_simd::Level;
    use triptych_base::srgb;

    use super::*;

    macro_rules! scalar {
        ($function:ident($($x:expr),*)) => {
            f64::from(dispatch!(Level::new(), simd => $function($(f32x8::splat(simd, $x as f32)),*)[0]))
        };
    }

    #[test]
    fn logarithms_powers_and_angles_are_as_close_as_they_claim() {
        for step in -1000..=1000 {
            let (power, angle) = (f64::from(step) / 97.0, f64::from(step) / 2001.0);
            assert!((scalar!(log2(power.exp2())) - power).abs() < 2e-5, "{power}");
            assert!((scalar!(exp2(power)) / power.exp2() - 1.0).abs() < 3e-6, "{power}");
            let (y, x) = (angle * TAU).sin_cos();
            let [sine, cosine] = dispatch!(Level::new(), simd => sin_cos_turns(f32x8::splat(simd, angle as f32)).map(|lanes| lanes[0]));
            assert!(
                (f64::from(sine) - y).abs().max((f64::from(cosine) - x).abs()) < 3e-7,
                "{angle}"
            );
            assert!((scalar!(atan2_turns(3.0 * y, 3.0 * x)) - angle).abs() < 2e-6, "{angle}");
        }
        assert_eq!(scalar!(atan2_turns(0, 0)), 0.0);
    }

    #[test]
    fn every_srgb_code_survives_decoding_and_encoding() {
        for code in 0..=255_u8 {
            let encoded = scalar!(encode_srgb(srgb::decode_level(code)));
            assert!((encoded - f64::from(code)).abs() < 0.01, "{code} is encoded as {encoded}");
            let decoded = scalar!(decode_srgb(code));
            let again = scalar!(encode_srgb(decoded));
            assert!((again - f64::from(code)).abs() < 1.0 / 16.0, "{code} comes back as {again}");
        }
        assert!(scalar!(decode_srgb(0)) == 0.0 && (scalar!(decode_srgb(255)) - 1.0).abs() < 2e-6);
    }
}
