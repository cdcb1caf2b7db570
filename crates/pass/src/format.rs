//! Image formats, under the names of GLSL's layout qualifiers.

use half::f16;
use rspirv::spirv::ImageFormat;

/// How a format stores each channel.
#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Unorm8,
    Unorm16,
    Float16,
    Float32,
    Uint32,
    Int32,
    /// Unsigned floats of 11, 11 and 10 bits, in one word.
    PackedFloat,
    /// Normalised integers of 10, 10, 10 and 2 bits, in one word.
    PackedUnorm,
}

macro_rules! formats {
    ($($(#[$internal:meta])? $format:ident: $name:literal, $channels:literal, $encoding:ident, $spirv:ident;)*) => {
        /// An image format. A block may name any that a storage image can have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, strum::Display)]
        pub enum Format {
            $($(#[$internal])? #[serde(rename = $name)] #[strum(serialize = $name)] $format,)*
        }

        impl Format {
            fn layout(self) -> (usize, Encoding, ImageFormat) {
                match self {
                    $(Self::$format => ($channels, Encoding::$encoding, ImageFormat::$spirv),)*
                }
            }
        }
    };
}

formats! {
    R8: "r8", 1, Unorm8, R8;
    Rg8: "rg8", 2, Unorm8, Rg8;
    Rgba8: "rgba8", 4, Unorm8, Rgba8;
    R16: "r16", 1, Unorm16, R16;
    Rg16: "rg16", 2, Unorm16, Rg16;
    Rgba16: "rgba16", 4, Unorm16, Rgba16;
    Rgb10A2: "rgb10_a2", 4, PackedUnorm, Rgb10A2;
    R11G11B10Float: "r11f_g11f_b10f", 3, PackedFloat, R11fG11fB10f;
    R16Float: "r16f", 1, Float16, R16f;
    Rg16Float: "rg16f", 2, Float16, Rg16f;
    Rgba16Float: "rgba16f", 4, Float16, Rgba16f;
    R32Float: "r32f", 1, Float32, R32f;
    Rg32Float: "rg32f", 2, Float32, Rg32f;
    Rgba32Float: "rgba32f", 4, Float32, Rgba32f;
    R32Uint: "r32ui", 1, Uint32, R32ui;
    Rg32Uint: "rg32ui", 2, Uint32, Rg32ui;
    Rgba32Uint: "rgba32ui", 4, Uint32, Rgba32ui;
    R32Int: "r32i", 1, Int32, R32i;
    Rg32Int: "rg32i", 2, Int32, Rg32i;
    Rgba32Int: "rgba32i", 4, Int32, Rgba32i;
    #[serde(skip)] Bgra8: "bgra8", 4, Unorm8, Unknown;
    #[serde(skip)] Bgr10A2: "bgr10_a2", 4, PackedUnorm, Unknown;
    #[serde(skip)] Rgba8Srgb: "srgb8_alpha8", 4, Unorm8, Unknown;
    #[serde(skip)] Depth: "depth32f", 1, Float32, Unknown;
}

impl Format {
    pub fn channels(self) -> usize {
        self.layout().0
    }

    pub fn bytes_per_texel(self) -> u64 {
        match self.layout() {
            (channels, Encoding::Unorm8, _) => channels as u64,
            (channels, Encoding::Unorm16 | Encoding::Float16, _) => 2 * channels as u64,
            (channels, Encoding::Float32 | Encoding::Uint32 | Encoding::Int32, _) => {
                4 * channels as u64
            }
            (_, Encoding::PackedFloat | Encoding::PackedUnorm, _) => 4,
        }
    }

    /// SPIR-V's number for the format.
    pub fn spirv(self) -> u32 {
        self.layout().2 as u32
    }

    /// The prefix of GLSL's types for the format: `u`, `i`, or none for floats.
    pub fn type_prefix(self) -> &'static str {
        match self.layout().1 {
            Encoding::Uint32 => "u",
            Encoding::Int32 => "i",
            _ => "",
        }
    }

    pub fn is_integer(self) -> bool {
        !self.type_prefix().is_empty()
    }

    /// The value of a texel, as a shader loads it: a missing colour is 0, and a missing alpha 1.
    pub fn decode(self, texel: &[u8]) -> [f64; 4] {
        let (channels, encoding, _) = self.layout();
        let short =
            |channel: usize| bytemuck::pod_read_unaligned::<u16>(&texel[2 * channel..][..2]);
        let word = |channel: usize| bytemuck::pod_read_unaligned::<u32>(&texel[4 * channel..][..4]);
        std::array::from_fn(|channel| match encoding {
            _ if channel >= channels => f64::from(channel == 3),
            Encoding::Unorm8 => f64::from(texel[channel]) / 255.0,
            Encoding::Unorm16 => f64::from(short(channel)) / 65535.0,
            Encoding::Float16 => f16::from_bits(short(channel)).into(),
            Encoding::Float32 => f32::from_bits(word(channel)).into(),
            Encoding::Uint32 => word(channel).into(),
            Encoding::Int32 => (word(channel) as i32).into(),
            // These have the exponent of a half float, and fewer bits of its mantissa.
            Encoding::PackedFloat => {
                let bits = [word(0) << 4, word(0) >> 11 << 4, word(0) >> 22 << 5][channel];
                f16::from_bits(bits as u16 & 0x7fff).into()
            }
            Encoding::PackedUnorm => {
                f64::from(word(0) >> (10 * channel) & 1023)
                    / if channel == 3 { 3.0 } else { 1023.0 }
            }
        })
    }
}
