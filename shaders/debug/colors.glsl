// The colours of the debug views, in sRGB, which their legends show too.
#ifndef DEBUG_COLORS_GLSL
#define DEBUG_COLORS_GLSL

#include "shared/indices.glsl"

// Each is 0xRRGGBB.
const uint DEBUG_NOTHING = 0x101418u;
SHARED const uint DEBUG_BLUE = 0x2c6fd6u;
SHARED const uint DEBUG_GREEN = 0x2fb457u;
SHARED const uint DEBUG_YELLOW = 0xf2d43du;
SHARED const uint DEBUG_ORANGE = 0xf0832au;
SHARED const uint DEBUG_RED = 0xe0282eu;
SHARED const uint DEBUG_MAGENTA = 0xff00ffu;
SHARED const uint DEBUG_WHITE = 0xffffffu;

vec3 debug_color(uint rgb) {
    return unpackUnorm4x8(rgb).zyx;
}

#endif
