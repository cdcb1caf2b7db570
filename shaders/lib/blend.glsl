// Order-independent transparency (OIT) with per-pixel linked lists. A pipeline does not draw a
// blended or transmissive surface: it appends each fragment to its pixel's list, which
// blend/sort.comp then sorts for shading.
#ifndef LIB_BLEND_GLSL
#define LIB_BLEND_GLSL

#include "lib/mask.glsl"
#include "shared/oit.glsl"

// The OIT lists of the rows from `first_row` on. `heads` is NONE in a frame without OIT.
SHARED struct FragmentLists {
    BufferIndex heads;
    BufferIndex fragments;
    uint width;
    uint first_row;
};

// What a pass needs to append to the OIT lists.
SHARED struct OitWriter {
    FragmentLists lists;
    BufferIndex count;   // The fragments so far, including those that did not fit.
    uint capacity;
    uint material_flags; // Materials with one of these flags go to the lists.
};

READS(Fragment, fragments);
WRITES(Fragment, new_fragments);
WRITES(uint, new_links);

uint head_index(FragmentLists lists, uvec2 pixel) {
    return (pixel.y - lists.first_row) * lists.width + pixel.x;
}

uint first_fragment(FragmentLists lists, uvec2 pixel) {
    return lists.heads == NONE ? NONE : AT(uints, lists.heads, head_index(lists, pixel));
}

void append_fragment(OitWriter oit, uvec2 pixel, uvec2 ids, float alpha) {
    uint slot = atomicAdd(AT(new_links, oit.count, 0), 1);
    if (slot >= oit.capacity) return;
    uint next = atomicExchange(AT(new_links, oit.lists.heads, head_index(oit.lists, pixel)), slot);
    AT(new_fragments, oit.lists.fragments, slot) = Fragment(ids.x, ids.y, alpha, 0, next);
}

// Returns whether this point of a masked instance is opaque. If it is partly transparent, it is
// appended to the OIT lists instead. A pipeline may ask twice: sorting removes the duplicate.
bool resolve_alpha(OitWriter oit, Material material, vec3 point, uvec2 pixel, uvec2 ids) {
    uint material_flags = material.flags & oit.material_flags;
    float alpha = opacity_at(material, point, (material_flags & MATERIAL_BLENDED) != 0);
    if (alpha <= 0) return false;
    if (alpha >= 1 && (material_flags & MATERIAL_TRANSMITS) == 0) return true;
    append_fragment(oit, pixel, ids, alpha);
    return false;
}

#endif
