#version 460
// Moves each workgroup's entries to their places by one digit, and keeps the order of equal digits.

#include "splats/radix.glsl"
#include "splats/scan.glsl"

const uint WORDS = SPLAT_THREADS / 32;

// Each digit's next place, and a bit for each thread whose entry has that digit.
shared uint places[RADIX];
shared uint match_masks[RADIX * WORDS];

void find_first_places() {
    uint start = 0;
    for (uint digit = gl_LocalInvocationID.x; digit < RADIX; digit += SPLAT_THREADS) {
        uint before = 0, total = 0;
        for (uint group = 0; group < gl_NumWorkGroups.x; group++) {
            uint count = AT(uints, push.histograms, group * RADIX + digit);
            before += group < gl_WorkGroupID.x ? count : 0;
            total += count;
        }
        uvec2 sums = scan_workgroup(total);
        places[digit] = start + sums.x + before;
        start += sums.y;
        for (uint word = 0; word < WORDS; word++) match_masks[digit * WORDS + word] = 0;
    }
}

void main() {
    find_first_places();
    uint thread = gl_LocalInvocationID.x, own_word = thread / 32, own_bit = 1u << thread % 32;
    uvec2 own = own_entries();
    for (uint first = own.x; first < own.y; first += SPLAT_THREADS) {
        bool has_entry = first + thread < own.y;
        uvec2 entry = AT(uvec2s, push.from, min(first + thread, own.y - 1));
        uint digit = digit_of(entry);
        barrier();
        if (has_entry) atomicOr(match_masks[digit * WORDS + own_word], own_bit);
        barrier();
        uint rank = 0, count = 0, place = places[digit];
        for (uint word = 0; word < WORDS; word++) {
            uint bits = match_masks[digit * WORDS + word];
            rank += bitCount(word < own_word ? bits : word == own_word ? bits & (own_bit - 1) : 0);
            count += bitCount(bits);
        }
        barrier();
        if (has_entry) AT(new_uvec2s, push.to, place + rank) = entry;
        if (has_entry && rank == 0) {
            places[digit] = place + count;
            for (uint word = 0; word < WORDS; word++) match_masks[digit * WORDS + word] = 0;
        }
    }
}
