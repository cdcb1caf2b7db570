// Surfaces that can be seen through. A pipeline does not draw them: it appends each of their
// fragments to its pixel's list, which blend/sort.comp then puts in order for shading.
#ifndef LIB_BLEND_GLSL
#define LIB_BLEND_GLSL

#include "lib/mask.glsl"

SHARED struct Fragment {
    uint instance;
    uint triangle;
    float alpha;
    float depth; // Known once the list is sorted.
    uint next;
};

// For the rows from `first_row` on. `heads` is NONE in a frame that keeps no lists.
SHARED struct FragmentLists {
    BufferIndex heads;
    BufferIndex fragments;
    uint width;
    uint first_row;
};

SHARED struct Gather {
    FragmentLists lists;
    BufferIndex count; // Of the fragments so far, room or not.
    uint capacity;
    uint kinds;        // The flags of the materials that are gathered.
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

void append(Gather gather, uvec2 pixel, uvec2 ids, float alpha) {
    uint slot = atomicAdd(AT(new_links, gather.count, 0), 1);
    if (slot >= gather.capacity) return;
    uint next = atomicExchange(AT(new_links, gather.lists.heads, head_index(gather.lists, pixel)), slot);
    AT(new_fragments, gather.lists.fragments, slot) = Fragment(ids.x, ids.y, alpha, 0, next);
}

// Whether this point of a masked instance hides what is behind it. If it only veils that, it is
// gathered instead. A pipeline may ask twice: sorting removes the double.
bool hides(Gather gather, Material material, vec3 point, uvec2 pixel, uvec2 ids) {
    uint kinds = material.flags & gather.kinds;
    float alpha = opacity_at(material, point, (kinds & MATERIAL_BLENDED) != 0);
    if (alpha <= 0) return false;
    if (alpha >= 1 && (kinds & MATERIAL_TRANSMITS) == 0) return true;
    append(gather, pixel, ids, alpha);
    return false;
}

#endif
