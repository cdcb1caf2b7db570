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

// Of two that coincide, the later in the scene lies on top, as a decal does.
bool is_in_front(Fragment a, Fragment b) {
    if (!coincide(a.depth, b.depth)) return a.depth < b.depth;
    return a.instance != b.instance ? a.instance > b.instance : a.triangle > b.triangle;
}

// Returns the list's new head.
uint insert(uint head, uint link, Fragment fragment) {
    uint before = NONE;
    for (fragment.next = head; fragment.next != NONE; fragment.next = FRAGMENT(before).next) {
        if (is_in_front(fragment, FRAGMENT(fragment.next))) break;
        before = fragment.next;
    }
    FRAGMENT(link) = fragment;
    if (before == NONE) return link;
    FRAGMENT(before).next = link;
    return head;
}

// One instance is one layer at one depth: a ray along an edge may have hit both of its triangles.
void remove_doubles(uint link) {
    while (link != NONE && FRAGMENT(link).next != NONE) {
        Fragment first = FRAGMENT(link), second = FRAGMENT(first.next);
        if (first.instance == second.instance && coincide(first.depth, second.depth)) {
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
    uint head = NONE;
    while (link != NONE) {
        Fragment fragment = FRAGMENT(link);
        fragment.depth = depth_of(view, pixel, uvec2(fragment.instance, fragment.triangle));
        if (fragment.depth < hidden_from || coincide(fragment.depth, hidden_from)) head = insert(head, link, fragment);
        link = fragment.next;
    }
    remove_doubles(head);
    AT(new_links, push.lists.heads, head_index(push.lists, pixel)) = head;
}
