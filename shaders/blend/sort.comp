#version 460
// Puts each pixel's fragments in order, front to back, and drops those that cannot be seen.
//
// Depth is the one that shading derives, so the order is the same whichever pipeline gathered them.

#include "lib/blend.glsl"
#include "lib/pixels.glsl"
#include "lib/surface.glsl"

// Depths within this share of each other coincide: rounding alone would decide between them.
SHARED const float COINCIDENT_DEPTH = 2e-6;

SHARED struct SortFragments {
    SceneTables scene;
    BufferIndex view;
    StorageIndex visibility;
    FragmentLists lists;
};

PUSH(SortFragments);

#define FRAGMENT(link) AT(new_fragments, push.lists.fragments, link)

float depth_of(View view, uvec2 pixel, uvec2 ids) {
    return dot(find_hit(push.scene, view, pixel, ids).position, view.forward);
}

bool coincide(float a, float b) {
    return abs(a - b) <= COINCIDENT_DEPTH * a;
}

// Front to back. At one depth the later in the scene lies on top, as a decal does.
bool is_in_front(Fragment a, Fragment b) {
    if (a.depth != b.depth) return a.depth < b.depth;
    return a.instance != b.instance ? a.instance > b.instance : a.triangle > b.triangle;
}

// Bottom-up merge sort of a linked list: O(n log n), with no storage. Returns the new head.
uint merge_sort(uint head, uint count) {
    for (uint width = 1; width < count; width *= 2) {
        uint left = head, tail = NONE;
        while (left != NONE) {
            uint right = left, left_count = 0, right_count = width;
            for (; left_count < width && right != NONE; left_count++) right = FRAGMENT(right).next;
            while (left_count > 0 || (right_count > 0 && right != NONE)) {
                bool takes_right = right_count > 0 && right != NONE;
                if (takes_right && left_count > 0) takes_right = is_in_front(FRAGMENT(right), FRAGMENT(left));
                uint taken = takes_right ? right : left, next = FRAGMENT(taken).next;
                if (takes_right) {
                    right = next;
                    right_count--;
                } else {
                    left = next;
                    left_count--;
                }
                if (tail == NONE) head = taken; else FRAGMENT(tail).next = taken;
                tail = taken;
            }
            left = right;
        }
        FRAGMENT(tail).next = NONE;
    }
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

// One instance is one layer at one depth: a ray along an edge may have hit both of its triangles.
void remove_doubles(uint link) {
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

    uvec2 solid = load_rg32ui(push.visibility, pixel);
    float hidden_from = solid.x == NONE ? 1e30 : depth_of(view, pixel, solid);
    uint head = NONE, count = 0;
    while (link != NONE) {
        Fragment fragment = FRAGMENT(link);
        float depth = depth_of(view, pixel, uvec2(fragment.instance, fragment.triangle));
        if (depth < hidden_from || coincide(depth, hidden_from)) {
            FRAGMENT(link).depth = depth;
            FRAGMENT(link).next = head;
            head = link;
            count++;
        }
        link = fragment.next;
    }
    // The second round, if there is one, orders the runs that snapping has made.
    do {
        head = merge_sort(head, count);
    } while (snap_depths(head));
    remove_doubles(head);
    AT(new_links, push.lists.heads, head_index(push.lists, pixel)) = head;
}
