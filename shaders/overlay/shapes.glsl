// The UI's triangles. Their colours are sRGB with premultiplied alpha, and blend as such.
#ifndef OVERLAY_SHAPES_GLSL
#define OVERLAY_SHAPES_GLSL

#include "lib/bindless.glsl"

SHARED struct ShapeVertex {
    vec2 position; // In pixels.
    vec2 uv;
    uint color;
    uint padding;
};

SHARED struct DrawShapes {
    vec2 target_size;
    BufferIndex vertices;
    BufferIndex indices;
    SampledIndex image;
    SamplerIndex with;
};

PUSH(DrawShapes);

#endif
