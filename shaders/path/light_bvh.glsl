// Picks one of many lights by its estimated contribution, with a light BVH: Conty Estevez and Kulla,
// "Importance Sampling of Many Lights with Adaptive Tree Splitting" (2018).
//
// crates/scene/src/sampling/light_bvh.rs builds the nodes, and walks them for the CPU.
#ifndef PATH_LIGHT_BVH_GLSL
#define PATH_LIGHT_BVH_GLSL

#include "lib/bindless.glsl"
#include "shared/lights.glsl"

SHARED struct LightBvh {
    BufferIndex nodes;
    uint light_count;
};

READS(LightNode, light_nodes);

// A point that is to be lit.
struct Receiver {
    vec3 position;
    vec3 normal; // The geometric normal, or zero for a surface that is lit from both sides.
};

// An estimate of what a node's lights give to a receiver. It is 0 only if they give nothing.
float light_importance(LightNode node, Receiver receiver) {
    vec3 offset = node.centre - receiver.position;
    float distance = max(length(offset), 1e-7), sine = node.radius / distance;
    vec3 wi = offset / distance;
    // The unit vector towards any light of the node is within this distance of `wi`.
    float slack = sine < 1 ? sine * (1 + 0.42 * sine * sine) : 2;
    float cosine = receiver.normal == vec3(0) ? 1 : dot(receiver.normal, wi);
    float received = cosine + slack > 0 ? max(cosine, 0) + LIGHT_SLACK_WEIGHT * min(slack, 1) + LIGHT_COSINE_BIAS : 0;
    float emitted = clamp(dot(node.cone_axis, wi) + length(node.cone_axis) * slack + node.cone_offset, 0, 1);
    float range_ratio = min(max(distance - node.radius, 0) * node.inverse_range, 1);
    return node.intensity * emitted * received * (1 - range_ratio * range_ratio * range_ratio * range_ratio)
         / (distance * distance + 0.25 * node.radius * node.radius);
}

// Picks a light, by weighted reservoir sampling among each node's children. Its probability is 0 if
// no light can reach the receiver.
uint pick_light(LightBvh bvh, Receiver receiver, float choice, out float probability) {
    probability = 1;
    if (bvh.light_count == 1) return 0;
    uint first = 1, child_count = AT(light_nodes, bvh.nodes, 0).child_count;
    while (child_count > 0) {
        float total = 0, picked_importance = 0;
        uint picked = first;
        for (uint child = first; child < first + child_count; child++) {
            float importance = light_importance(AT(light_nodes, bvh.nodes, child), receiver);
            total += importance;
            float share = importance / max(total, 1e-37);
            if (choice < share) {
                picked = child;
                picked_importance = importance;
            }
            choice = min(choice < share ? choice / share : (choice - share) / (1 - share), 0.99999994);
        }
        probability *= picked_importance / max(total, 1e-37);
        first = AT(light_nodes, bvh.nodes, picked).first;
        child_count = AT(light_nodes, bvh.nodes, picked).child_count;
    }
    return first;
}

// The probability with which `pick_light` reaches a leaf.
float light_probability(LightBvh bvh, Receiver receiver, uint leaf) {
    float probability = 1;
    for (uint node = bvh.light_count == 1 ? 0 : leaf; node != 0;) {
        uint parent = AT(light_nodes, bvh.nodes, node).parent, first = AT(light_nodes, bvh.nodes, parent).first;
        uint end = first + AT(light_nodes, bvh.nodes, parent).child_count;
        float total = 0, own = 0;
        for (uint child = first; child < end; child++) {
            float importance = light_importance(AT(light_nodes, bvh.nodes, child), receiver);
            total += importance;
            own = child == node ? importance : own;
        }
        probability *= own / max(total, 1e-37);
        node = parent;
    }
    return probability;
}

#endif
