#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(set = 0, binding = 2, rgba32f) uniform image2D images[];
layout(set = 0, binding = 3) readonly buffer Params { vec4 values[]; } buffers[];
layout(push_constant) uniform Push { uvec2 size; uint frame, params, tlas, reserved[2], with; uint images[24]; } push;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, push.size))) return;
    vec4 color = imageLoad(images[push.images[0]], pixel);
    float depth = imageLoad(images[push.images[1]], pixel).x, density = buffers[push.params].values[0].x;
    imageStore(images[push.images[2]], pixel, vec4(color.rgb * exp(-density * depth), color.a));
}
