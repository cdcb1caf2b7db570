#version 460
// Appends the CPU pipeline's OIT fragments to their pixels' lists.

#include "lib/blend.glsl"

SHARED const uint ADOPT_GROUP = 64;

SHARED struct AdoptFragments {
    OitWriter oit;
    BufferIndex cpu_fragments;
    uint count;
};

PUSH(AdoptFragments);
READS(OitFragment, oit_fragments);
layout(local_size_x = ADOPT_GROUP) in;

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < push.count; i += gl_NumWorkGroups.x * ADOPT_GROUP) {
        OitFragment item = AT(oit_fragments, push.cpu_fragments, i);
        append_fragment(push.oit, item.pixel, uvec2(item.fragment.instance, item.fragment.triangle),
                        item.fragment.alpha);
    }
}
