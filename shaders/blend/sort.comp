#version 460
// The OIT sort: orders each pixel's fragments front to back, and drops those that are occluded.
//
// Depth is the one that shading derives, so the order is the same whichever pipeline gathered them.

#include "lib/blend.glsl"
#include "lib/pixels.glsl"
#include "lib/surface.glsl"

SHARED struct SortFragments {
    SceneTables scene;
    BufferIndex view;
    StorageIndex visibility;
    FragmentLists lists;
    BufferIndex count;
    uint capacity;
};

PUSH(SortFragments);

#define FRAGMENT(link) AT(new_fragments, push.lists.fragments, link)

float depth_of(View view, uvec2 pixel, uvec2 ids) {
    return dot(reconstruct_hit(push.scene, view, pixel, ids).position, view.forward);
}

bool coincide(float a, float b) {
    return abs(a - b) <= COINCIDENT_DEPTH * a;
}

// The sort order, front to back. At equal depth the later in the scene lies on top, as a decal
// does.
bool is_in_front(Fragment a, Fragment b) {
    if (a.depth != b.depth) return a.depth < b.depth;
    return a.instance != b.instance ? a.instance > b.instance : a.triangle > b.triangle;
}

// Merges two sorted lists, either of which may be empty, and returns the head.
uint merge(uint left, uint right) {
    uint head = NONE, tail = NONE;
    while (left != NONE && right != NONE) {
        bool takes_right = is_in_front(FRAGMENT(right), FRAGMENT(left));
        uint taken = takes_right ? right : left, next = FRAGMENT(taken).next;
        if (takes_right) right = next; else left = next;
        if (tail == NONE) head = taken; else FRAGMENT(tail).next = taken;
        tail = taken;
    }
    uint rest = min(left, right);
    if (tail == NONE) return rest;
    FRAGMENT(tail).next = rest;
    return head;
}

// Merge sort of a linked list in O(n log n); returns the new head. Sorted runs are kept like the
// bits of a counter, so that short runs are merged while their fragments are still in the cache.
uint merge_sort(uint link) {
    uint runs[32], count = 0; // runs[i] has 2^i fragments if bit i of count is set.
    for (; link != NONE; count++) {
        uint run = link, level = 0;
        link = FRAGMENT(run).next;
        FRAGMENT(run).next = NONE;
        for (; (count >> level & 1) != 0; level++) run = merge(runs[level], run);
        runs[level] = run;
    }
    uint head = NONE;
    for (; count != 0; count &= count - 1) head = merge(runs[findLSB(count)], head);
    return head;
}

// Gives each run of coincident fragments in a sorted list the depth of its first, which makes
// coincidence transitive. Returns whether any depth has changed.
bool snap_depths(uint link) {
    bool has_changed = false;
    for (float run_depth = -1; link != NONE; link = FRAGMENT(link).next) {
        float depth = FRAGMENT(link).depth;
        if (!coincide(run_depth, depth)) run_depth = depth;
        if (depth != run_depth) {
            FRAGMENT(link).depth = run_depth;
            has_changed = true;
        }
    }
    return has_changed;
}

// Keeps one fragment per instance at each depth: a ray along an edge may have hit both triangles.
void remove_duplicates(uint link) {
    while (link != NONE && FRAGMENT(link).next != NONE) {
        Fragment first = FRAGMENT(link), second = FRAGMENT(first.next);
        if (first.instance == second.instance && first.depth == second.depth) {
            FRAGMENT(link).next = second.next;
        } else {
            link = first.next;
        }
    }
}

void main() {
    View view = load_view(push.view);
    uvec2 pixel = view.scissor_min + gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, view.scissor_end))) return;
    uint link = AT(new_links, push.lists.heads, head_index(push.lists, pixel));
    if (link == NONE) return;

    // A frame whose fragments overflowed is drawn again, so its lists are not worth sorting.
    if (AT(uints, push.count, 0) > push.capacity) link = NONE;

    uvec2 opaque_ids = load_rg32ui(push.visibility, pixel);
    float opaque_depth = opaque_ids.x == NONE ? 1e30 : depth_of(view, pixel, opaque_ids);
    uint head = NONE;
    while (link != NONE) {
        Fragment fragment = FRAGMENT(link);
        float depth = depth_of(view, pixel, uvec2(fragment.instance, fragment.triangle));
        if (depth < opaque_depth || coincide(depth, opaque_depth)) {
            FRAGMENT(link).depth = depth;
            FRAGMENT(link).next = head;
            head = link;
        }
        link = fragment.next;
    }
    // The second round, if there is one, orders the runs that snapping has made.
    do {
        head = merge_sort(head);
    } while (snap_depths(head));
    remove_duplicates(head);
    AT(new_links, push.lists.heads, head_index(push.lists, pixel)) = head;
}
