//! The sRGB transfer function (IEC 61966-2-1).

/// Converts an sRGB value between 0 and 1 to linear.
pub fn decode(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

/// Converts an 8-bit sRGB value to linear.
pub fn decode_level(level: u8) -> f32 {
    decode(f64::from(level) / 255.0) as f32
}

pub fn encode(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}
