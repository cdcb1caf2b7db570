// The `SHARED` marker and the descriptor index types.
//
// This folder declares what the shaders share with the CPU pipeline too, and holds no code: an edit
// here rebuilds every crate.
#ifndef SHARED_INDICES_GLSL
#define SHARED_INDICES_GLSL

// Marks a struct or constant that build.rs translates to Rust.
#define SHARED

// Slots of the bindless arrays. The host sees a distinct type for each.
#define SampledIndex uint
#define SamplerIndex uint
#define StorageIndex uint
#define BufferIndex uint
#define AccelIndex uint

// An index or offset that names nothing.
SHARED const uint NONE = 0xffffffffu;

#endif
