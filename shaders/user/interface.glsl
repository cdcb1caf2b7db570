// What every user's pass is given. docs/passes.md is the manual of this folder.
//
// A user's code sees each name that starts with `api_`, without that prefix, and no other; see
// crates/pass/src/library.rs. Stored passes depend on those names, and stored SPIR-V on the layouts of
// `PassPush` and `PassFrame`, so none of them may change.
#ifndef USER_INTERFACE_GLSL
#define USER_INTERFACE_GLSL

#include "lib/view.glsl"
#include "user/language.glsl"

SHARED struct PassPush {
    uvec2 size;              // Of the first image that the pass writes.
    BufferIndex frame;
    BufferIndex params;      // A uvec4 for each parameter, and then for each texture.
    AccelIndex tlas;
    BufferIndex scene;       // A `PassScene`, whose layout may change.
    BufferIndex view;
    SamplerIndex with;       // A trilinear sampler that repeats.
    StorageIndex images[24]; // Those of `reads`, of `history` and of `writes`.
};

// The frame and its camera, in world space.
SHARED struct PassFrame {
    uvec2 size;
    vec2 mouse;
    vec3 eye;
    float time;
    vec3 forward;
    uint index;
    vec3 right;        // Half the picture's width: at unit depth, or at any depth when orthographic.
    uint has_history;
    vec3 up;           // Half its height, likewise.
    uint is_orthographic;
    vec3 scene_centre; // The sphere that is scene space's unit sphere.
    float scene_radius;
    mat4 clip_from_world;
};

PUSH(PassPush);
READS(PassFrame, pass_frames);
READS(uvec4, uvec4s);

#define PASS_FRAME AT(pass_frames, push.frame, 0)

struct api_Frame {
    ivec2 size;
    ivec2 target_size;
    float time;
    uint index;
    vec2 mouse;
    bool has_history;
    float scene_radius;
};

struct api_Camera {
    vec3 eye;
    vec3 forward;
    vec3 right;
    vec3 up;
    bool is_orthographic;
};

api_Frame load_frame() {
    PassFrame own = PASS_FRAME;
    return api_Frame(ivec2(own.size), ivec2(push.size), own.time, own.index, own.mouse, own.has_history != 0, own.scene_radius);
}

api_Camera load_camera() {
    PassFrame own = PASS_FRAME;
    return api_Camera(own.eye, own.forward, own.right, own.up, own.is_orthographic != 0);
}

GLOBAL api_Frame api_frame = load_frame();
GLOBAL api_Camera api_camera = load_camera();

uvec4 param_words(uint index) {
    return AT(uvec4s, push.params, index);
}

bool is_in_target(ivec2 pixel) {
    return all(lessThan(uvec2(pixel), push.size));
}

vec2 api_pixel_uv(ivec2 pixel) {
    return (vec2(pixel) + 0.5) / vec2(push.size);
}

vec3 api_scene_from_world(vec3 point) {
    return (point - PASS_FRAME.scene_centre) / PASS_FRAME.scene_radius;
}

vec3 world_from_scene(vec3 point) {
    return point * PASS_FRAME.scene_radius + PASS_FRAME.scene_centre;
}

vec4 api_clip_from_world(vec3 point) {
    View view = load_view(push.view);
    return view.clip_from_eye * vec4(api_scene_from_world(point) - view.eye, 1);
}

vec2 api_uv_from_world(vec3 point) {
    vec4 clip = api_clip_from_world(point);
    return 0.5 + 0.5 * clip.xy / clip.w;
}

vec3 api_world_from_uv(vec2 uv, float depth) {
    PassFrame own = PASS_FRAME;
    vec3 offset = (2 * uv.x - 1) * own.right + (1 - 2 * uv.y) * own.up;
    return own.eye + own.forward * depth + offset * (own.is_orthographic != 0 ? 1 : depth);
}

vec4 api_sample_texture(uint image, vec2 uv, float level) {
    return image == NONE ? vec4(1) : sample_level(image, push.with, uv, level);
}

// The body of a function that filters a storage image, which has no sampler.
#define BILINEAR(load, size, uv) \
    vec2 at = uv * vec2(size) - 0.5, part = fract(at); \
    ivec2 low = ivec2(floor(at)); \
    return mix(mix(load(low), load(low + ivec2(1, 0)), part.x), mix(load(low + ivec2(0, 1)), load(low + 1), part.x), part.y)

#endif
