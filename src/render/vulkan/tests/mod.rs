//! Tests of the shaders that need a device.

mod lobes;
mod portability;
