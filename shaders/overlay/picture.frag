#version 460
/* triptych
blend = "premultiplied"
*/
// Shows the tone-mapped picture in the window: as it is, or stretched when it was drawn smaller.

#include "lib/bindless.glsl"

SHARED struct ShowPicture {
    vec2 corner; // In the window's pixels.
    vec2 scale;  // The picture's pixels in one of the window's.
    uvec2 last_pixel;
    StorageIndex picture;
    uint padding;
};

PUSH(ShowPicture);
layout(constant_id = 0) const bool STRETCHED = false;
layout(location = 0) out vec4 color;

vec4 texel(ivec2 pixel) {
    return load_rgba8(push.picture, uvec2(clamp(pixel, ivec2(0), ivec2(push.last_pixel))));
}

vec4 bilinear(vec2 position) {
    ivec2 low = ivec2(floor(position - 0.5));
    vec2 weight = position - 0.5 - vec2(low);
    return mix(mix(texel(low), texel(low + ivec2(1, 0)), weight.x),
               mix(texel(low + ivec2(0, 1)), texel(low + 1), weight.x), weight.y);
}

void main() {
    vec2 position = gl_FragCoord.xy - push.corner;
    vec4 picture = STRETCHED ? bilinear(position * push.scale) : texel(ivec2(position));
    // A chequerboard stands for a transparent background.
    uvec2 square = uvec2(position) / 12;
    float behind = ((square.x ^ square.y) & 1) == 0 ? 0.4 : 0.5;
    color = vec4(mix(vec3(behind), picture.rgb, picture.a), 1);
}
