#version 460
// Links the fragments that the CPU pipeline has gathered into their pixels' lists.

#include "lib/blend.glsl"

SHARED const uint ADOPT_GROUP = 64;

SHARED struct OitFragment {
    uvec2 pixel;
    Fragment fragment;
    uint padding;
};

SHARED struct AdoptFragments {
    Gather gather;
    BufferIndex loose;
    uint count;
};

PUSH(AdoptFragments);
READS(OitFragment, loose_fragments);
layout(local_size_x = ADOPT_GROUP) in;

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < push.count; i += gl_NumWorkGroups.x * ADOPT_GROUP) {
        OitFragment loose = AT(loose_fragments, push.loose, i);
        append(push.gather, loose.pixel, uvec2(loose.fragment.instance, loose.fragment.triangle), loose.fragment.alpha);
    }
}
